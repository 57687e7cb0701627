"""The space that rays have crossed, in cubes, each with the tick at which one first did."""

from collections.abc import Iterable

import numpy as np

from ipca_ros.maps.scans.chunks import CUBE, SIDE
from ipca_ros.maps.scans.corrections import Correction
from ipca_ros.maps.scans.grid import Grid, Key, by_chunk

# Space is traced along so many rays of a scan, which fills it in within seconds; out to these
# metres, and to so many short of the surface, whose own cube is not free.
_FREE_RAYS, _FREE_REACH, _SHORT_OF_SURFACE = 700, 6.0, 0.2


class FreeSpace:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid

    def cubes(self, keys: Iterable[Key] | None = None) -> np.ndarray:
        """[F, 3] metres: the middles of the cubes that rays have crossed, in all or some chunks."""
        places = [np.zeros((0, 3))]
        for key in self._grid.chunks if keys is None else keys:
            if (free := self._grid.chunks[key].free) is not None:
                places.append((np.argwhere(free) + 0.5) * CUBE + np.multiply(key, SIDE))
        return np.concatenate(places) * self._grid.cell

    def since(self, xyz: np.ndarray) -> np.ndarray:
        """[N] the tick at which a ray first crossed each of [N, 3] places; 0 is never."""
        ticks = np.zeros(len(xyz), np.uint32)
        for key, rows, within in by_chunk(xyz.astype(np.float64) / self._grid.cell):
            if key in self._grid.chunks and (free := self._grid.chunks[key].free) is not None:
                ticks[rows] = free[tuple((within // CUBE).astype(int).T)]
        return ticks

    def mark(self, rays: np.ndarray, eye: np.ndarray, tick: int) -> None:
        """Along [R, 4] rays, as a `RangeImage` takes them. `eye` is the sensor's place in cells."""
        some = rays[np.random.default_rng(tick).integers(len(rays), size=_FREE_RAYS)]
        steps = np.arange(0, _FREE_REACH, CUBE * self._grid.cell)
        ray, step = np.nonzero(steps < some[:, 3:] - _SHORT_OF_SURFACE)
        directions = some[:, :3] / (some[:, 3:] * self._grid.cell)
        places = eye + directions.take(ray, 0) * steps.take(step)[:, None]
        self._set_free(places, np.full(len(places), tick, np.uint32))

    def correct(self, correction: Correction) -> None:
        ticks, places = [np.zeros(0, np.uint32)], [np.zeros((0, 3))]
        for key, chunk in self._grid.chunks.items():
            if chunk.free is not None and (moving := chunk.free >= correction.earliest).any():
                ticks.append(chunk.free[moving])
                places.append(self._grid.metres(key, (np.argwhere(moving) + 0.5) * CUBE))
                chunk.free[moving] = 0
                self._grid.unsaved.add(key)
        moved = correction.apply(np.concatenate(places), np.concatenate(ticks))
        self._set_free(moved / self._grid.cell, np.concatenate(ticks))

    def _set_free(self, places: np.ndarray, ticks: np.ndarray) -> None:
        for key, rows, within in by_chunk(places):
            free, cubes = self._grid.at(key).free_cubes(), tuple(within.astype(np.intp).T // CUBE)
            known = free[cubes]
            if not known.all():
                free[cubes] = np.where(known, known, ticks.take(rows))
                self._grid.unsaved.add(key)
