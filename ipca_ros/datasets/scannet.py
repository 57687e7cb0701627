"""ScanNet v2 (Dai et al., 2017): `scans/<scene>/` and `scans_test/<scene>/`."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ipca_ros.basics.classes import NYU40_IDS, SCANNET
from ipca_ros.cloud import Room
from ipca_ros.datasets.source import Source
from ipca_ros.errors import InputError, blaming, decoding
from ipca_ros.io import fields, ply
from ipca_ros.io.rooms import checked_room, required

_ENDINGS = (
    "_vh_clean_2.ply",
    "_vh_clean_2.labels.ply",
    "_vh_clean_2.0.010000.segs.json",
    ".aggregation.json",
)
# In three scenes, racks and stands have their id among all NYU's classes, not among its 40.
_STRAY_FURNITURE, _OTHER_FURNITURE = 50, 39
# The official split is by space, and is not part of the download. The rest are for training.
_FIRST_TEST = 707
_VALIDATION = {
    11, 15, 19, 25, 30, 46, 50, 63, 64, 77, 81, 84, 86, 88, 95, 100, 131, 139, 144, 146, 149, 153,
    164, 169, 187, 193, 196, 203, 207, 208, 217, 221, 222, 231, 246, 249, 251, 256, 257, 277, 278,
    300, 304, 307, 314, 316, 328, 329, 334, 338, 342, 343, 351, 353, 354, 355, 356, 357, 377, 378,
    382, 389, 406, 412, 414, 423, 426, 427, 430, 432, 435, 441, 458, 461, 462, 474, 488, 490, 494,
    496, 500, 518, 527, 535, 549, 550, 552, 553, 558, 559, 565, 568, 574, 575, 578, 580, 583, 591,
    593, 595, 598, 599, 606, 607, 608, 609, 616, 618, 621, 629, 633, 643, 644, 645, 647, 648, 651,
    652, 653, 655, 658, 660, 663, 664, 665, 670, 671, 678, 684, 685, 686, 689, 690, 693, 695, 696,
    697, 699, 700, 701, 702, 704,
}  # fmt: skip


def split_of(scene: str) -> str:
    space = int(scene[5:9])
    return "test" if space >= _FIRST_TEST else "val" if space in _VALIDATION else "train"


def _files(folder: Path) -> tuple[Path, ...]:
    return tuple(folder / (folder.name + ending) for ending in _ENDINGS)


def recognise(folder: Path) -> Source | None:
    if re.fullmatch(r"scene\d{4}_\d\d", folder.name) and any(map(Path.exists, _files(folder))):
        return Source(folder.name, folder, _files(folder), read, (split_of(folder.name),))
    return None


def read_vertices(path: Path) -> np.ndarray:
    with blaming(path.name):
        return ply.decode(path.read_bytes()).vertices


@contextmanager
def _document(path: Path) -> Iterator[dict]:
    with blaming(path.name):
        data = path.read_bytes()
        with decoding("the data set's JSON"):
            yield json.loads(data)


def read_segments(path: Path, points: int) -> np.ndarray:
    """[N] from Segmentator's file, which 3RScan has too."""
    with _document(path) as document:
        if len(segment := np.array(document["segIndices"], np.int64)) != points:
            raise InputError(f"it has {len(segment)} segment numbers for {points} points")
    return segment


def read(folder: Path) -> Room:
    mesh, labels, segments, aggregation = _files(folder)
    cloud = fields.to_cloud(read_vertices(mesh))
    label, instance = np.full(len(cloud), -1), np.zeros(len(cloud), int)
    if split_of(folder.name) == "test":  # it has no labels, and may have no segments
        segment = read_segments(segments, len(cloud)) if segments.exists() else None
        return checked_room(cloud, label, instance, SCANNET, segment)

    (nyu40,) = required(read_vertices(labels), "label")
    nyu40 = np.where(nyu40 == _STRAY_FURNITURE, _OTHER_FURNITURE, nyu40)
    label = np.select([nyu40 == each for each in NYU40_IDS], range(len(SCANNET)), -1)
    segment = read_segments(segments, len(cloud))
    with _document(aggregation) as document:
        for group in document["segGroups"]:
            instance[np.isin(segment, group["segments"])] = group["objectId"] + 1
    return checked_room(cloud, label, instance, SCANNET, segment)
