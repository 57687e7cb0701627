"""S3DIS (Armeni et al., 2016): `Area_<n>/<room>/Annotations/<class>_<n>.txt`."""

import re
from pathlib import Path

import numpy as np

from ipca_ros.basics.classes import S3DIS
from ipca_ros.cloud import Cloud, Room
from ipca_ros.datasets.source import Source
from ipca_ros.errors import InputError, blaming, decoding
from ipca_ros.io.rooms import checked_room

_CONTROL = bytes(set(range(32)) - set(b"\t\n\r"))


def area_splits(folder: Path) -> tuple[str, ...]:
    """Takes a room's folder. Area 5 is the one that is usually held out."""
    area = folder.absolute().parent.name
    if not re.fullmatch(r"Area_\d", area):
        return ()
    return ("val" if area == "Area_5" else "train", area)


def _files(folder: Path) -> tuple[Path, ...]:
    return tuple(sorted(folder.glob("Annotations/[!.]*_*.txt")))


def recognise(folder: Path) -> Source | None:
    if not (files := _files(folder)):
        return None
    splits = area_splits(folder)
    return Source("_".join([*splits[1:], folder.name]), folder, files, read, splits)


def _points(path: Path) -> np.ndarray:
    """[N, 6] xyz and rgb. A few of the published lines have a control byte, and are left out."""
    with blaming(path.name):
        data = path.read_bytes()
        lines = data.splitlines()
        if len(data.translate(None, _CONTROL)) < len(data):
            lines = [line for line in lines if line.translate(None, _CONTROL) == line]
        with decoding("lines of x y z r g b"):
            return np.loadtxt(lines, np.float32, usecols=range(6), ndmin=2)


def read(folder: Path) -> Room:
    files = _files(folder)
    names = [file.stem.rsplit("_", 1)[0].replace("stairs", "clutter") for file in files]
    if unknown := [file for file, name in zip(files, names, strict=True) if name not in S3DIS]:
        raise InputError(f"{unknown[0].name} is not named after a class of S3DIS")
    objects = [_points(file) for file in files]
    points, sizes = np.vstack(objects), [len(each) for each in objects]
    label = np.repeat([S3DIS.index(name) for name in names], sizes)
    instance = np.repeat(np.arange(len(files)) + 1, sizes)
    return checked_room(Cloud(points[:, :3], points[:, 3:]), label, instance, S3DIS)
