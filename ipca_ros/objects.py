"""From scored masks to objects with boxes."""

import numpy as np

from ipca_ros.cloud import Hypothesis, Instance

MIN_HYPOTHESIS = 0.001  # the paper's least score

_YAWS = np.radians(np.arange(0, 90, 1.0))
_DIRECTIONS = np.stack(
    [np.cos(np.r_[_YAWS, _YAWS + np.pi / 2]), np.sin(np.r_[_YAWS, _YAWS + np.pi / 2])]
)
_OUTLINE_POINTS = 500  # enough to find the turn


def upright_box(xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The centre, size and yaw of a tight box around [N, 3] points. Its x is its longer side."""
    origin = xyz[0].astype(np.float64)
    local = xyz - origin
    extents = np.ptp(local[:: 1 + len(local) // _OUTLINE_POINTS, :2] @ _DIRECTIONS, axis=0)
    along, across = extents.reshape(2, -1)
    # By area alone an L-shaped outline would as soon lie along its diagonal.
    best = np.argmin(along + across)
    yaw = _YAWS[best] - np.pi / 2 * (across[best] > along[best])
    axes = np.array([[np.cos(yaw), np.sin(yaw), 0], [-np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]])
    turned = axes @ local.T
    low, high = turned.min(1), turned.max(1)
    return origin + (low + high) / 2 @ axes, high - low, float(yaw)


def describe(
    xyz: np.ndarray, instance: np.ndarray, scores: np.ndarray, classes: tuple[str, ...], given: int
) -> tuple[Instance, ...]:
    """Objects 1 to L, from [N, 3] points, their [N] ids, and the objects' [L, classes] scores.

    Only the first `given` points are counted; any others were sampled from a mesh's faces.
    """
    counts = np.bincount(instance[:given], minlength=len(scores) + 1)
    rows = np.flatnonzero(instance)
    rows = rows[np.argsort(instance[rows], kind="stable")]
    ends = np.bincount(instance[rows], minlength=len(scores) + 1).cumsum()
    objects = []
    for number, row in enumerate(scores):
        points = xyz[rows[ends[number] : ends[number + 1]]]
        centre, size, yaw = upright_box(points)
        ranked = np.argsort(-row, kind="stable")[: (row >= MIN_HYPOTHESIS).sum()]
        hypotheses = tuple(Hypothesis(classes[c], float(row[c])) for c in ranked)
        objects.append(
            Instance(
                id=number + 1,
                label=hypotheses[0].label,
                score=hypotheses[0].score,
                hypotheses=hypotheses,
                center=tuple(centre.tolist()),
                size=tuple(size.tolist()),
                orientation=(0.0, 0.0, float(np.sin(yaw / 2)), float(np.cos(yaw / 2))),
                points=int(counts[number + 1]),
            )
        )
    return tuple(objects)
