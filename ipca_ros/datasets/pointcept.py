"""Pointcept's layout: a folder of arrays for each room, in which -1 is unlabelled."""

from functools import partial
from pathlib import Path

import numpy as np

from ipca_ros.basics.classes import S3DIS, SCANNET
from ipca_ros.cloud import Cloud, Room
from ipca_ros.datasets.s3dis import area_splits
from ipca_ros.datasets.source import Source
from ipca_ros.errors import InputError, blaming, decoding
from ipca_ros.io.class_list import ClassList
from ipca_ros.io.rooms import checked_room


def recognise(folder: Path, listed: ClassList | None) -> Source | None:
    if not (folder / "coord.npy").is_file():
        return None
    splits, files = area_splits(folder), tuple(folder.glob("*.npy"))
    name = "_".join([*splits[1:], folder.name])
    return Source(name, folder, files, partial(read, listed=listed), splits, cached=False)


def read(folder: Path, listed: ClassList | None = None) -> Room:
    def has(name: str) -> bool:
        return (folder / f"{name}.npy").exists()

    def load(name: str) -> np.ndarray:
        with blaming(f"{name}.npy"), (folder / f"{name}.npy").open("rb") as file:  # noqa: SIM117
            with decoding("an array of numbers"):
                return np.load(file)

    cloud = Cloud(load("coord"), load("color") if has("color") else None)
    if not any(map(has, ("segment20", "segment", "instance"))):  # a test split
        return checked_room(cloud, np.full(len(cloud), -1), np.zeros(len(cloud)), SCANNET)
    instance = load("instance").ravel().astype(np.float64) + 1
    if has("segment20") or not has("segment"):
        return checked_room(cloud, load("segment20").ravel(), instance, SCANNET)
    if not listed and not area_splits(folder):
        raise InputError("segment.npy does not say what its classes are: give them with --classes")
    return checked_room(cloud, load("segment").ravel(), instance, listed or S3DIS)
