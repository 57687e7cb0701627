"""Rooms made fit to train on, and what is learnt from reading them all."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ipca_ros.basics.classes import NO_LABEL
from ipca_ros.cloud import Room
from ipca_ros.datasets.source import Source
from ipca_ros.errors import InputError
from ipca_ros.maps.directions import rotation_to
from ipca_ros.method.voxels import voxelise_cloud

_FINEST = 0.02  # metres, ScanNet's spacing. A denser room is thinned, so that a crop covers as much
_TILT = np.cos(np.radians(10))
_TALLEST = 60  # metres


def _levelled(room: Room) -> Room:
    """Results are in their map's frame, so a corrected one may be tilted. Its floor shows how."""
    some = slice(None, None, 1 + len(room.cloud) // 5000)
    xyz, label = room.cloud.xyz[some].astype(np.float64), room.label[some]
    floor = xyz[np.isin(label, [n for n, c in enumerate(room.classes) if c.lower() == "floor"])]
    if len(floor) < 50:
        return room
    variances, axes = np.linalg.eigh(np.cov(floor.T))
    up = axes[:, 0] * np.sign((xyz.mean(0) - floor.mean(0)) @ axes[:, 0] or axes[2, 0])
    if up[2] > _TILT or variances[0] > min(0.15**2, variances[1] / 25):  # or not one plane
        return room
    pose = np.eye(4)
    pose[:3, :3] = rotation_to(up)
    return replace(room, cloud=room.cloud.moved(pose))


def prepared(source: Source) -> Room:
    """Its finite points, level, and no denser than is of use."""
    room = source.read()
    if not np.isfinite(room.cloud.xyz).all():
        room = room.subset(np.flatnonzero(np.isfinite(room.cloud.xyz).all(1)))
    if not (room.label != NO_LABEL).any():
        raise InputError(f"{source.path}: no point has a label")
    room = _levelled(room)
    if (height := np.ptp(np.quantile(room.cloud.xyz[::10, 2], [0.01, 0.99]))) > _TALLEST:
        raise InputError(f"{source.path}: it is {height:,.0f} high, and must be in metres")
    if len(room.cloud) > 300_000:
        voxels = voxelise_cloud(room.cloud, _FINEST)
        if len(room.cloud) > 1.5 * len(voxels.keys):
            room = room.subset(voxels.of_voxels(np.arange(len(room.cloud))).numpy())
    return room


@dataclass(frozen=True)
class Census:
    classes: tuple[str, ...]  # of all the rooms' lists, in their order
    without_instances: tuple[str, ...]  # those that label points, but never an instance
    without_segments: Source | None  # the first such room

    @classmethod
    def of(cls, sources: Iterable[Source]) -> "Census":
        """Every room is read, so that a bad one is named before training starts."""
        classes: dict[str, None] = {}
        used: set[str] = set()
        counted: set[str] = set()
        bare = None
        for source in sources:
            room = prepared(source)
            classes |= dict.fromkeys(room.classes)
            for names, label in ((used, room.label), (counted, room.label[room.instance > 0])):
                present = np.flatnonzero(np.bincount(label)[: len(room.classes)])
                names.update(room.classes[number] for number in present)
            bare = bare or (source if room.segment is None else None)
        return cls(tuple(classes), tuple(name for name in classes if name in used - counted), bare)
