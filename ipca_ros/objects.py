"""From scored masks to objects with boxes."""

import numpy as np
from numba import njit

from ipca_ros.cloud import Hypothesis, Instance

MIN_HYPOTHESIS = 0.001  # the paper's least score

_YAWS = np.radians(np.arange(0, 90, 1.0))
_TURNS = np.r_[_YAWS, _YAWS + np.pi / 2]
_OUTLINE_POINTS = 500  # enough to find the turn


@njit(cache=True, nogil=True)
def _outlines(xyz: np.ndarray, instance: np.ndarray, strides: np.ndarray) -> np.ndarray:
    """[L + 1, turns] each object's extent along each of `_TURNS`, by every `strides`-th point."""
    cosines, sines = np.cos(_TURNS), np.sin(_TURNS)
    low = np.full((len(strides), len(_TURNS)), np.inf)
    high, waiting = -low, np.ones_like(strides)
    for row, number in enumerate(instance):
        waiting[number] -= 1
        if number and not waiting[number]:
            waiting[number] = strides[number]
            x, y, lows, highs = xyz[row, 0], xyz[row, 1], low[number], high[number]
            for turn in range(len(cosines)):
                along = x * cosines[turn] + y * sines[turn]
                lows[turn], highs[turn] = min(lows[turn], along), max(highs[turn], along)
    return high - low


@njit(cache=True, nogil=True)
def _bounds(xyz: np.ndarray, instance: np.ndarray, axes: np.ndarray) -> tuple[np.ndarray, ...]:
    """[L + 1, 3] least and greatest coordinates of each object along its [L + 1, 3, 3] axes."""
    low = np.full((len(axes), 3), np.inf)
    high = -low
    for row, number in enumerate(instance):
        for axis in range(3 if number else 0):
            along = 0.0
            for each in range(3):
                along += axes[number, axis, each] * xyz[row, each]
            low[number, axis] = min(low[number, axis], along)
            high[number, axis] = max(high[number, axis], along)
    return low, high


def describe(
    xyz: np.ndarray, instance: np.ndarray, scores: np.ndarray, classes: tuple[str, ...], given: int
) -> tuple[Instance, ...]:
    """Objects 1 to L, from [N, 3] points, their [N] ids, and the objects' [L, classes] scores.

    Only the first `given` points are counted; any others were sampled from a mesh's faces.
    A box is upright and tight, and its x is its longer side.
    """
    counts = np.bincount(instance[:given], minlength=len(scores) + 1)
    sizes = counts + np.bincount(instance[given:], minlength=len(scores) + 1)
    along, across = np.split(_outlines(xyz, instance, 1 + sizes // _OUTLINE_POINTS), 2, 1)
    # By area alone an L-shaped outline would as soon lie along its diagonal.
    best = np.argmin(along + across, 1)
    yaws = _YAWS[best] - np.pi / 2 * (across > along)[np.arange(len(best)), best]
    cos, sin, zero = np.cos(yaws), np.sin(yaws), np.zeros_like(yaws)
    axes = np.stack([cos, sin, zero, -sin, cos, zero, zero, zero, zero + 1], 1).reshape(-1, 3, 3)
    low, high = _bounds(xyz, instance, axes)

    objects = []
    for number, row in enumerate(scores, 1):
        ranked = np.argsort(-row, kind="stable")[: (row >= MIN_HYPOTHESIS).sum()]
        hypotheses = tuple(Hypothesis(classes[c], float(row[c])) for c in ranked)
        half = yaws[number] / 2
        objects.append(
            Instance(
                id=number,
                label=hypotheses[0].label,
                score=hypotheses[0].score,
                hypotheses=hypotheses,
                center=tuple(((low[number] + high[number]) / 2 @ axes[number]).tolist()),
                size=tuple((high[number] - low[number]).tolist()),
                orientation=(0.0, 0.0, float(np.sin(half)), float(np.cos(half))),
                points=int(counts[number]),
            )
        )
    return tuple(objects)
