"""Dividing open space at its narrow places: a watershed of the distance from the walls."""

from collections.abc import Iterator

import numpy as np

# Lengths are in metres. A clearance is half of a width.
_WIDEST_DOOR = 0.95  # the clearance in a double door; any wider opening joins two spaces
_NARROWING = 0.75  # a passage divides if its clearance is under this share of that on both sides
_NARROWEST_ROOM = 0.5  # a space with less clearance is a nook of its neighbour


def borders(labels: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The flat indices of the neighbouring cells that have two different labels, neither 0."""
    index = np.arange(labels.size).reshape(labels.shape)
    for first, second in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        differ = (labels[first] != labels[second]) & (labels[first] > 0) & (labels[second] > 0)
        yield index[first][differ], index[second][differ]


def divide(clearance: np.ndarray) -> np.ndarray:
    """[X, Y] a number for each space, from each cell's clearance. Both are 0 outside open space.

    The outermost cells must be 0. Spaces that are only nooks get 0 too.
    """
    basins, peaks = _climb(clearance)
    first, second = (np.concatenate(each) for each in zip(*borders(basins), strict=True))
    saddles = np.minimum(clearance.take(first), clearance.take(second))
    order = np.argsort(-saddles, kind="stable")
    pairs = np.sort(np.c_[basins.take(first), basins.take(second)][order], 1)
    widest = np.sort(np.unique(pairs[:, 0] * len(peaks) + pairs[:, 1], return_index=True)[1])

    parents = list(range(len(peaks)))

    def root(basin: int) -> int:
        while parents[basin] != basin:
            parents[basin] = parents[parents[basin]]
            basin = parents[basin]
        return basin

    for pair, saddle in zip(pairs[widest].tolist(), saddles[order][widest].tolist(), strict=True):
        lesser, greater = sorted(map(root, pair), key=peaks.__getitem__)
        nook = peaks[lesser] < _NARROWEST_ROOM
        if nook or saddle > min(_WIDEST_DOOR, _NARROWING * peaks[lesser]):
            parents[lesser] = greater
    roots = np.array([root(basin) for basin in range(len(peaks))])
    return np.where(np.array(peaks)[roots] < _NARROWEST_ROOM, 0, roots)[basins]


def _climb(clearance: np.ndarray) -> tuple[np.ndarray, list[float]]:
    """[X, Y] the number, from 1, of the peak to which each cell climbs, and each one's height."""
    cells = np.flatnonzero(clearance)
    # Only the four straight steps are taken, since a diagonal one could cross a thin wall.
    steps = np.array([0, -1, 1, -clearance.shape[1], clearance.shape[1]])
    # The slight slope leads all of a flat ridge to one peak.
    heights = clearance.ravel() * (1 + 1e-12 * np.arange(clearance.size))
    uphill = np.zeros(clearance.size, int)
    uphill[cells] = cells + steps[heights[cells + steps[:, None]].argmax(0)]
    while not np.array_equal(further := uphill[uphill], uphill):
        uphill = further
    tops = np.append(0, cells[uphill[cells] == cells])
    return tops.searchsorted(uphill).reshape(clearance.shape), clearance.take(tops).tolist()
