"""The convex polygon that holds an object, seen from above."""

from collections.abc import Sequence

import numpy as np

from ipca_ros.maps.directions import Up, rotation_to

Polygon = tuple[tuple[float, ...], ...]  # x, y, z of each corner, anticlockwise from above

# A polygon's sides face these ways. With 64, it bulges by at most 2.5% of a straight side's length.
_ANGLES = np.arange(64) * (2 * np.pi / 64)
_NORMALS = np.c_[np.cos(_ANGLES), np.sin(_ANGLES)]  # [sides, 2]
# [sides, 2, 2] from the offsets of a side and of the next one to the corner where they meet.
_MEETINGS = np.linalg.inv(np.stack([_NORMALS, np.roll(_NORMALS, -1, 0)], 1))
_SAME_CORNER = 1e-3  # metres; corners that are nearer than this differ only by rounding


def footprints(points: Sequence[np.ndarray], up: Up, voxel: float = 0.05) -> list[Polygon]:
    """A polygon for each object's [P, 3] voxel means, at the height of the lowest of them.

    A point may lie up to `voxel` metres from its voxel's mean along each axis, so the polygon
    reaches that much further. All positions are metres in the map's frame, and P is at least 1.
    """
    if not len(points):
        return []
    rotation = rotation_to(up)
    directions = np.vstack([_NORMALS @ rotation[:2], -rotation[2]]).astype(np.float32)
    # Measuring from a point of the object keeps georeferenced positions exact in float32.
    anchors = np.array([xyz[0] for xyz in points], np.float64)  # [L, 3]
    reaches = np.array(
        [(directions @ (xyz - xyz[0]).astype(np.float32).T).max(1) for xyz in points]
    )
    offsets = reaches[:, :-1] + voxel * np.abs(_NORMALS).sum(1)  # [L, sides]
    following = np.roll(offsets, -1, 1)
    flat = _MEETINGS[:, :, 0] * offsets[..., None] + _MEETINGS[:, :, 1] * following[..., None]
    distinct = np.abs(flat - np.roll(flat, 1, 1)).sum(2) > _SAME_CORNER
    bottoms = anchors - reaches[:, -1:] * rotation[2]
    corners = flat @ rotation[:2] + bottoms[:, None]  # [L, sides, 3]
    return [
        tuple(map(tuple, own[kept].tolist())) for own, kept in zip(corners, distinct, strict=True)
    ]


def footprint(xyz: np.ndarray, up: Up, voxel: float = 0.05) -> Polygon:
    """The polygon of one object. `footprints` is quicker for many."""
    return footprints([xyz], up, voxel)[0]


def holds(corners: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """[N] whether each of [N, 2] points is in a convex polygon of [C, 2] anticlockwise corners."""
    sides = np.roll(corners, -1, 0) - corners
    inward = np.c_[-sides[:, 1], sides[:, 0]]
    return (xy @ inward.T >= (corners * inward).sum(1)).all(1)
