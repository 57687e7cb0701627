"""Places in a grid of chunks. A place is in cells, from the origin of the map's frame."""

from collections.abc import Iterator

import numpy as np

from ipca_ros.maps.scans.chunks import SIDE
from ipca_ros.ops.compiling import compiled

Key = tuple[int, ...]  # x, y and z of a chunk

_BITS = 21  # for each axis of a chunk's number, which repeats only after thousands of kilometres
_LAST = np.nextafter(np.float32(SIDE), np.float32(0))  # Rounding must not leave the chunk.


@compiled(nogil=True)
def _runs(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each run of [N, 3] places that lie in one chunk, and a number for it."""
    starts, numbers = np.empty(len(places), np.int64), np.empty(len(places), np.int64)
    count = 0
    for row in range(len(places)):
        number = 0
        for axis in range(3):
            chunk = int(np.floor(places[row, axis] / SIDE)) & (1 << _BITS) - 1
            number = number << _BITS | chunk
        if not count or number != numbers[count - 1]:
            starts[count], numbers[count] = row, number
            count += 1
    return starts[:count], numbers[:count]


@compiled(nogil=True)
def _gather(
    places: np.ndarray, starts: np.ndarray, order: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """With the runs in this order: the rows, their places in their chunks, and each run's start."""
    rows, within = np.empty(len(places), np.int64), np.empty((len(places), 3), np.float32)
    firsts, count = np.empty(len(order), np.int64), 0
    for number, run in enumerate(order):
        firsts[number] = count
        for row in range(starts[run], starts[run + 1] if run + 1 < len(starts) else len(places)):
            rows[count] = row
            for axis in range(3):
                place = places[row, axis]
                within[count, axis] = min(np.float32(place - np.floor(place / SIDE) * SIDE), _LAST)
            count += 1
    return rows, within, firsts


def by_chunk(places: np.ndarray) -> Iterator[tuple[Key, np.ndarray, np.ndarray]]:
    """Each chunk of some finite [N, 3] float64 places, its [R] rows, and their [R, 3] places in it.

    A scan's neighbouring points mostly share a chunk, so their runs are sorted, which are fewer.
    """
    if not len(places):
        return
    places = np.ascontiguousarray(places)
    starts, numbers = _runs(places)
    order = numbers.argsort(kind="stable")
    rows, within, firsts = _gather(places, starts, order)
    edges = firsts[np.flatnonzero(np.diff(numbers[order], prepend=-1))]
    keys = np.floor(places[rows[edges]] / SIDE).astype(int).tolist()
    ends = [*edges[1:].tolist(), len(rows)]
    for key, start, end in zip(keys, edges.tolist(), ends, strict=True):
        yield tuple(key), rows[start:end], within[start:end]
