"""Dividing open space at its narrow places: a watershed of the distance from the walls."""

from collections import Counter

import numpy as np
from scipy import ndimage
from scipy.cluster.hierarchy import DisjointSet

from ipca_ros.objects.places.kinds import CORRIDOR_SHAPE, CORRIDOR_WIDTH

# Lengths are in metres. A clearance is half of a width.
_WIDEST = 0.95  # the clearance in a double door; rooms that share more opening than this are one
# An opening divides if its clearance is under this share of that on both sides. A corridor narrows
# by less at a pilaster.
_NARROWING = 0.65
_STRAIGHT = 1.4  # a corridor is at most this many times as wide as any stretch of it
_NARROWEST_ROOM = 0.5  # a space with less clearance is a nook of its neighbour


def borders(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where two labels meet, neither 0: [B, 2] flat indices of the cells, and [B, 2] the labels.

    The lesser label comes first.
    """
    index, found = np.arange(labels.size).reshape(labels.shape), []
    for first, second in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        differ = (labels[first] != labels[second]) & (labels[first] > 0) & (labels[second] > 0)
        found.append(np.c_[index[first][differ], index[second][differ]])
    cells = np.vstack(found)
    return cells, np.sort(labels.take(cells), 1)


def divide(clearance: np.ndarray, cell: float) -> np.ndarray:
    """[X, Y] a number for each space, from each cell's clearance. Both are 0 outside open space.

    `cell` is the side of one. The outermost cells must be 0. Spaces that are only nooks get 0 too.
    """
    basins, peaks = _climb(clearance)
    cells, pairs = borders(basins)
    saddles = clearance.take(cells).min(1)
    widest = _greatest_of_each(pairs, saddles)
    groups = DisjointSet(range(len(peaks)))
    for (first, second), saddle in zip(pairs[widest].tolist(), saddles[widest], strict=True):
        lesser, greater = sorted(peaks[groups[each]] for each in (first, second))
        if lesser < _NARROWEST_ROOM or saddle > min(_WIDEST, _NARROWING * lesser):
            groups.merge(first, second)
            peaks[groups[first]] = greater

    # A wall that stands free in a room leaves a narrow way at each end, and those add up.
    spaces = np.array([groups[each] for each in range(len(peaks))])[basins]
    cells, pairs = borders(spaces)
    on_border = np.zeros(spaces.shape, bool)
    on_border.put(cells, True)
    ways = ndimage.label(on_border, np.ones((3, 3)))[0].take(cells[:, 0])
    saddles, totals = clearance.take(cells).min(1), Counter[tuple[int, ...]]()
    for row in _greatest_of_each(np.c_[pairs, ways], saddles):
        totals[tuple(pairs[row].tolist())] += saddles[row]
    members = {
        space: np.stack(index) * cell for space, index in ndimage.value_indices(spaces).items()
    }
    for (first, second), total in totals.items():
        if total > _WIDEST or _one_corridor(members[first], members[second]):
            groups.merge(first, second)

    roots = np.array([groups[each] for each in range(len(peaks))])
    return np.where(np.array(peaks)[roots] < _NARROWEST_ROOM, 0, roots)[basins]


def _one_corridor(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two spaces of [2, N] positions lie end to end as one long and narrow strip."""
    both = np.cov(np.hstack([first, second]))
    spreads, axes = np.linalg.eigh(both)
    # A strip's side is the root of twelve times the variance along it.
    width, length = np.sqrt(12 * spreads.clip(0))
    least = min(np.sqrt(12 * np.var(axes[:, 0] @ each)) for each in (first, second))
    narrow = width < min(CORRIDOR_WIDTH, _STRAIGHT * least)
    return bool(narrow and length > CORRIDOR_SHAPE * width)


def _greatest_of_each(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Among equal [N, K] keys, the row with the greatest of [N] values, greatest first."""
    order = np.argsort(-values, kind="stable")
    flat = np.ravel_multi_index(tuple(keys[order].T), keys.max(0, initial=0) + 1)
    return order[np.sort(np.unique(flat, return_index=True)[1])]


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
