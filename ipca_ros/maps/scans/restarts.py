"""Whether scans are of another map, as when a mapper starts again with a new origin."""

from enum import Enum

import numpy as np

from ipca_ros.maps.scans.voxel_map import VoxelMap

_BINS = 120  # around the sensor; one of 3 degrees has a ray of any lidar that looks that way
_SHORTEST, _LONGEST = 0.7, 12.0  # metres. Someone who stands before the sensor proves nothing.
_SLACK, _SLACK_SHARE = 0.3, 0.1  # metres, and of the range, by which a relocalised mapper is off
_AROUND_THE_END = np.array([0, 0.12, 0.24])  # metres on, since free space is traced sparsely
_FEWEST = 60  # directions that must be known, to give a share to within about 6%
_AT_ODDS = 0.3  # of the directions. Moved furniture, people and edges account for fewer.
_BOTH_WAYS = 0.08  # of them. A person makes rays only shorter, and an opened door only longer.

Fit = Enum("Fit", "GOOD UNKNOWN DOUBTFUL WRONG")


def _nearest_by_direction(rays: np.ndarray) -> np.ndarray:
    """Metres to the nearest of [N, 3] points in each direction, or infinity."""
    x, y, z = rays.T
    lengths = np.linalg.norm(rays, axis=1)
    around = (np.arctan2(y, x) / (2 * np.pi) + 0.5) * _BINS
    up = (np.arctan2(z, np.hypot(x, y)) / np.pi + 0.5) * _BINS / 2
    usable = np.flatnonzero(lengths < _LONGEST)
    nearest = np.full((_BINS + 1) * (_BINS + 1), np.inf)
    bins = up[usable].astype(int) * (_BINS + 1) + around[usable].astype(int)
    np.minimum.at(nearest, bins, lengths[usable])
    return nearest


def _directions(bins: np.ndarray) -> np.ndarray:
    """[B, 3] unit vectors."""
    up, around = (np.array(np.divmod(bins, _BINS + 1)) + 0.5) * 2 * np.pi / _BINS
    return np.stack([-np.sin(up) * np.cos(around), -np.sin(up) * np.sin(around), -np.cos(up)], 1)


def fit_of(known: VoxelMap, xyz: np.ndarray, sensor: np.ndarray, tick: int) -> Fit:
    """How a scan of [N, 3] points in metres fits the cells that a map had at a tick."""
    cut = known.cut(keys=known.grid.near(sensor, _LONGEST))
    surfaces = known.in_metres(cut)[cut.cells["first"] <= tick]
    expected, measured = (_nearest_by_direction(each - sensor) for each in (surfaces, xyz))
    bins = np.flatnonzero(np.isfinite(expected) & np.isfinite(measured) & (measured > _SHORTEST))
    errors = (measured[bins] - expected[bins]) / (_SLACK + _SLACK_SHARE * measured[bins])
    # A nearer surface may be one that was never seen, unless the space at it was seen to be free.
    ranges = measured[bins, None] + _AROUND_THE_END
    ends = sensor + (_directions(bins)[:, None] * ranges[..., None]).reshape(-1, 3)
    since = known.free.since(ends).reshape(ranges.shape)
    was_free = ((since > 0) & (since <= tick)).any(1)
    errors = errors[(errors >= -1) | was_free]
    if len(errors) < _FEWEST:
        return Fit.UNKNOWN
    further, nearer = (errors > 1).mean(), (errors < -1).mean()
    if further + nearer < _AT_ODDS:
        return Fit.GOOD
    return Fit.WRONG if min(further, nearer) > _BOTH_WAYS else Fit.DOUBTFUL
