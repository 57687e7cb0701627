"""Reading a cloud from a file, and writing its result."""

import dataclasses
import json
import mmap
from importlib import import_module
from pathlib import Path

from ipca_ros.basics.atomic import write_atomically
from ipca_ros.cloud import Cloud, Room, Segmentation
from ipca_ros.errors import InputError, blaming
from ipca_ros.io import fields, ply
from ipca_ros.io.recordings.folder import is_bag_file, ros2_files
from ipca_ros.io.rooms import write_room

RESULT_FORMAT = 1


# The module and function for each kind. A library is imported only when its format is met.
_READERS = {
    (".las", ".laz"): ("las", "read"),
    (".e57",): ("e57", "read"),
    (".obj", ".stl", ".off", ".glb", ".gltf"): ("meshes", "read"),
    (".bt", ".ot"): ("octomap", "read"),
    (".xyz", ".xyzrgb", ".pts", ".csv", ".tsv", ".txt", ".asc"): ("text", "read"),
    (".npy",): ("columns", "read_npy"),
    (".cdr", ".bin"): ("bags", "read_message"),
}
_BAGS = (".bag", ".db3", ".mcap")


def is_bag(path: Path) -> bool:
    return path.is_dir() or is_bag_file(path) or path.name == "metadata.yaml"


def looks_like_a_bag(path: Path) -> bool:
    """Where a folder might also be one of rooms."""
    return bool(ros2_files(path)) if path.is_dir() else is_bag(path)


def read_cloud(path: str | Path, topic: str = "") -> Cloud:
    """The points of a file, or the last cloud on a bag's `topic`, which may be its only one."""
    path = Path(path)
    suffix = path.suffix.lower()
    with blaming(path):
        if not path.stat().st_size and not path.is_dir():
            raise InputError("the file is empty")
        if is_bag(path):
            from ipca_ros.io.bags import Bag

            return Bag(path, topic).last_map()
        if suffix == ".pcd":
            from ipca_ros.io import pcd

            return fields.to_cloud(pcd.decode(_mapped(path)))
        if suffix == ".ply":
            file = ply.decode(_mapped(path))
            return dataclasses.replace(fields.to_cloud(file.vertices), faces=file.faces)
        for suffixes, (module, function) in _READERS.items():
            if suffix in suffixes:
                return getattr(import_module(f"ipca_ros.io.{module}"), function)(path)
        known = ", ".join([".ply", ".pcd", *(each for kinds in _READERS for each in kinds), *_BAGS])
        raise InputError(f"only these can be read: {known}, and a bag's folder")


def _mapped(path: Path) -> bytes:
    """Read only as it is used, so that a file past the limit is refused by its header."""
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)  # type: ignore[return-value]


def write_labelled_cloud(path: str | Path, result: Segmentation) -> None:
    """A PLY file, which also serves as training data."""
    room = Room(result.cloud, result.label, result.instance, result.classes)
    write_room(Path(path), room, score=result.score)


def write_objects(path: str | Path, result: Segmentation) -> None:
    """A JSON file."""
    document = {
        "format": RESULT_FORMAT,
        "classes": result.classes,
        "objects": [dataclasses.asdict(each) for each in result.objects],
        "rooms": [dataclasses.asdict(each) for each in result.rooms],
        "frame": result.cloud.frame,
        "stamp": result.cloud.stamp,
        "up": result.up,
        "metres_per_unit": result.metres_per_unit,
        "notes": result.notes,
        "seconds": result.seconds,
    }
    write_atomically(Path(path), json.dumps(document, indent=1).encode() + b"\n")
