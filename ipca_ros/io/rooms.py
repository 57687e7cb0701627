"""Labelled rooms on disk: PLY files in the format of our results, and Pointcept's folders."""

import json
from pathlib import Path

import numpy as np

from ipca_ros.classes import CLASSES, NO_LABEL, SCANNET
from ipca_ros.cloud import Cloud, Room
from ipca_ros.errors import InputError, blaming
from ipca_ros.io import fields, ply
from ipca_ros.io.atomic import write_atomically

_CLASSES_COMMENT = "ipca classes "


def write_room(path: Path, room: Room, **extra: np.ndarray) -> None:
    """A labelled PLY file, which carries its class names in a comment."""
    table = fields.to_table(room.cloud, False, instance=room.instance, label=room.label, **extra)
    write_atomically(path, ply.encode(table, [_CLASSES_COMMENT + json.dumps(room.classes)]))


def find_rooms(data: Path) -> list[Path]:
    """The rooms that a path stands for: itself, or the rooms directly inside it."""
    if data.is_file() or (data / "coord.npy").is_file():
        return [data]
    with blaming(data):
        inside = sorted(data.iterdir())
        folders = [path for path in inside if (path / "coord.npy").is_file()]
        # A PLY file named after a room's folder is another view of that room.
        named = {folder.name for folder in folders}
        files = [p for p in inside if p.suffix.lower() == ".ply" and p.stem not in named]
        if not folders + files:
            raise InputError("no labelled PLY file, and no folder with a coord.npy, is in it")
    return folders + files


def files_of(rooms: list[Path]) -> list[Path]:
    return [file for room in rooms for file in (room.glob("*.npy") if room.is_dir() else [room])]


def read_room(path: Path) -> Room:
    with blaming(path):
        return _read_pointcept(path) if path.is_dir() else _read_labelled_ply(path)


def _read_labelled_ply(path: Path) -> Room:
    file = ply.decode(path.read_bytes())
    table = file.vertices
    # CloudCompare saves every extra field as a float named scalar_<field>.
    found = {name.removeprefix("scalar_"): each for name, each in fields.columns(table).items()}
    if missing := [name for name in ("label", "instance") if name not in found]:
        raise InputError(f"not a labelled room: it has no field {' or '.join(missing)}")
    classes: tuple[str, ...] = CLASSES
    for comment in file.comments:
        if comment.startswith(_CLASSES_COMMENT):
            try:
                classes = tuple(map(str, json.loads(comment.removeprefix(_CLASSES_COMMENT))))
            except (ValueError, TypeError) as error:
                raise InputError(
                    f"the list of classes in its header is damaged: {error}"
                ) from error
    return _checked(fields.to_cloud(table), found["label"], found["instance"], classes)


def _read_pointcept(folder: Path) -> Room:
    def load(name: str) -> np.ndarray:
        with blaming(f"{name}.npy"):
            try:
                return np.load(folder / f"{name}.npy")
            except (ValueError, EOFError) as error:
                raise InputError(f"not an array of numbers: {error}") from error

    cloud = Cloud(load("coord"), load("color") if (folder / "color.npy").exists() else None)
    return _checked(cloud, load("segment20").ravel(), load("instance").ravel() + 1, SCANNET)


def _checked(
    cloud: Cloud, label: np.ndarray, instance: np.ndarray, classes: tuple[str, ...]
) -> Room:
    if not len(cloud) == len(label) == len(instance):
        raise InputError(
            f"{len(cloud)} points have {len(label)} labels and {len(instance)} instances"
        )
    known = (label >= 0) & (label != np.int32(NO_LABEL))
    if (label[known] >= len(classes)).any():
        raise InputError(f"label {label[known].max():g} is out of range for {len(classes)} classes")
    label = np.where(known, label, np.int32(NO_LABEL)).astype(np.uint16)
    return Room(cloud, label, np.where(instance > 0, instance, 0).astype(np.uint32), classes)
