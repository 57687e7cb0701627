"""A grid of chunks. A place is in cells, from the origin of the map's frame."""

from collections.abc import Iterator

import numpy as np

from ipca_ros.maps.columns import Columns
from ipca_ros.maps.scans.chunks import SIDE, Chunk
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


class Grid:
    """The chunks of one map, whose cells are `cell` metres wide."""

    def __init__(self, cell: float) -> None:
        self.cell = cell
        self.chunks: dict[Key, Chunk] = {}
        self.unsaved: set[Key] = set()  # chunks that were changed or dropped since the last save
        self._keys = np.zeros((0, 3), int)  # of the chunks, in their order

    def metres(self, key: Key, within: np.ndarray) -> np.ndarray:
        """[N, 3] in the map's frame, from places in a chunk."""
        return (within + np.multiply(key, float(SIDE))) * self.cell

    def drop(self, key: Key) -> None:
        del self.chunks[key]
        self.unsaved.add(key)
        self._keys = self._keys[:0]

    def at(self, key: Key) -> Chunk:
        """It is made if it is not there."""
        if key not in self.chunks:
            self.chunks[key] = Chunk()
        return self.chunks[key]

    def keys(self) -> np.ndarray:
        """[C, 3]. New chunks come last, so only those are looked at."""
        if len(self._keys) < len(self.chunks):
            self._keys = np.vstack([self._keys, list(self.chunks)[len(self._keys) :]])
        return self._keys

    def within(self, bounds: Columns) -> list[Key]:
        """The chunks that may reach into some columns."""
        keys = self.keys()
        reach = SIDE * self.cell / 2 * np.abs(bounds.axes).sum(1)
        near = bounds.grown(reach).hold((keys + 0.5) * SIDE * self.cell)
        return list(map(tuple, keys[near].tolist()))

    def near(self, place: np.ndarray, reach: float) -> list[Key]:
        """The chunks that come within so many metres of a place."""
        keys, side = self.keys(), SIDE * self.cell
        gaps = (np.abs((keys + 0.5) * side - place) - side / 2).clip(0)
        return list(map(tuple, keys[np.einsum("ij,ij->i", gaps, gaps) < reach**2].tolist()))
