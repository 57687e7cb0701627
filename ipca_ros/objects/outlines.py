"""Boxes for objects whose voxels are not those of any one look."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from ipca_ros.objects.description import describe
from ipca_ros.objects.occupancy import Occupancy
from ipca_ros.objects.tracks import Track

_OVERHANG = 0.6  # voxels by which the points reach beyond their voxels' means, both sides together


def with_new_boxes(
    tracks: list[Track], rows: Mapping[int, np.ndarray], occupancy: Occupancy,
    points: Callable[[np.ndarray], np.ndarray], classes: tuple[str, ...],
) -> list[Track]:  # fmt: skip
    """`rows` has the voxels of some of the tracks, by their places in the list.

    `points` is that of a `Look`.
    """
    instance = np.zeros_like(occupancy.instance)
    scores = np.zeros((len(rows), len(classes)), np.float32)
    for number, (place, own) in enumerate(rows.items()):
        label = tracks[place].seen.label
        instance[own] = number + 1
        scores[number, classes.index(label) if label in classes else 0] = 1
    voxels = np.flatnonzero(instance)
    boxes = describe(
        occupancy.placed(voxels), 1.0, voxels, len(voxels), replace(occupancy, instance=instance),
        scores, classes,
    )  # fmt: skip
    tracks = list(tracks)
    for place, box, count in zip(rows, boxes, points(instance)[1:].tolist(), strict=True):
        size = tuple(side + _OVERHANG * occupancy.size for side in box.size)
        track = tracks[place].with_seen(center=box.center, size=size, orientation=box.orientation)
        tracks[place] = track.with_seen(points=count)
    return tracks
