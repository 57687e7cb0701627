"""A map of bounded size from registered scans, which forgets what the sensor sees through."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ipca_ros.cloud import Cloud
from ipca_ros.config import Settings
from ipca_ros.errors import InputError
from ipca_ros.maps.columns import Columns
from ipca_ros.maps.scans.changes import Changes
from ipca_ros.maps.scans.chunks import CELL, SIDE, Chunk, keys_of
from ipca_ros.maps.scans.corrections import Clock, Correction
from ipca_ros.maps.scans.free_space import FreeSpace
from ipca_ros.maps.scans.grid import Grid, Key, by_chunk
from ipca_ros.maps.scans.pace import Pace
from ipca_ros.maps.scans.range_image import REACH, RangeImage
from ipca_ros.ops.compiling import compiled

_FAR = 1000.0  # metres from the rest of its scan, beyond which a point is a fault of the driver
_BLIND = 0.05  # metres; drivers put the rays that had no return at the sensor itself
_LATELY = 100  # ticks. A chunk in which much was seen through since is tested on every scan.
_MANY = 6  # cells of a chunk that are seen through at once; fewer are noise
_FLOAT32_REACH = 2000  # metres from the origin, within which float32 keeps a quarter millimetre

_NO_SENSOR, _NO_COLOUR = np.zeros(0, np.float32), np.zeros((0, 3), np.uint8)


@compiled(nogil=True)
def _usable(
    xyz: np.ndarray, middle: np.ndarray, metres: float, blind: float
) -> tuple[np.ndarray, np.ndarray, int]:
    """The rows of [N, 3] points to keep, their [R, 4] rays from `middle`, and how many are far."""
    rows, rays = np.empty(len(xyz), np.int64), np.empty((len(xyz), 4), np.float32)
    count = far = 0
    for row in range(len(xyz)):
        x, y, z = xyz[row, 0] - middle[0], xyz[row, 1] - middle[1], xyz[row, 2] - middle[2]
        length = metres * np.sqrt(x * x + y * y + z * z)
        if blind <= length < _FAR:
            rows[count], rays[count, 3] = row, length
            rays[count, 0], rays[count, 1], rays[count, 2] = metres * x, metres * y, metres * z
            count += 1
        far += _FAR <= length < np.inf
    return rows[:count], rays[:count], far


@dataclass(frozen=True, eq=False)
class Cut:
    """Some of a map's cells. It is good until the map next changes."""

    cloud: Cloud
    cells: np.ndarray  # [N] copies, in the cloud's order
    sources: list[tuple[Key, np.ndarray]]  # each chunk, and the rows that came from it


class VoxelMap:
    """The mean point of each cell of `cell` metres. Beyond `max_cells` the longest unseen go.

    Clouds and sensors' positions are in units of `metres_per_unit`, and all else in metres.
    """

    def __init__(
        self, cell: float = Settings.scan_cell, max_cells: int = Settings.max_cells,
        metres_per_unit: float = 1.0, clock: Clock | None = None,
    ) -> None:  # fmt: skip
        self._max_cells, self._unit, self._image = max_cells, metres_per_unit, RangeImage()
        self.grid, self.clock = Grid(cell), clock or Clock()
        self.free, self.changes = FreeSpace(self.grid), Changes(self.grid, self.clock)
        self.coloured, self.is_clearing, self.pace = False, True, Pace()
        self._count = self._dropped = self._far = 0

    def __len__(self) -> int:
        return self._count

    @property
    def notes(self) -> list[str]:
        notes = []
        if self._dropped:
            notes.append(
                f"the accumulated map is full, and {self._dropped:,} cells were dropped from it: "
                "raise max_cells or scan_cell"
            )
        if self._far:
            notes.append(f"{self._far:,} points lay over a kilometre off, and were left out")
        return notes

    def add(self, scan: Cloud, sensor: Iterable[float] | None = None) -> None:
        """Points in the map's frame. Given the `sensor`'s x, y and z, what it sees through goes."""
        xyz = scan.xyz.astype(np.float64, copy=False)
        middle = _middle_of(xyz) if sensor is None else np.array(list(sensor), np.float64)
        if middle.shape != (3,) or not np.isfinite(middle).all():
            raise InputError("the sensor's position must be three finite numbers")
        rows, rays, far = _usable(xyz, middle, self._unit, 0.0 if sensor is None else _BLIND)
        tick, eye = self.clock.advance(scan.stamp), middle * self._unit / self.grid.cell
        self._far += far
        self.coloured |= scan.rgb is not None and len(rows) > 0

        places = xyz.take(rows, 0) / (self.grid.cell / self._unit)
        chunks, before = list(by_chunk(places)), self._count
        eyes = (eye - SIDE * np.reshape([key for key, _, _ in chunks], (-1, 3))).astype(np.float32)
        for (key, own, within), own_eye in zip(chunks, eyes, strict=True):
            rgb = _NO_COLOUR if scan.rgb is None else scan.rgb.take(rows.take(own), 0)
            seen_from = _NO_SENSOR if sensor is None else own_eye
            self._note_change(key, self.grid.at(key).fuse(within, rgb, seen_from, tick))
        if sensor is not None and len(rays):
            opened, sweeps = self._count - before, self.pace.sweeps(tick)
            if self.is_clearing:
                self._clear(rays, eye * self.grid.cell, tick, sweeps)
            if sweeps:
                self.free.mark(rays, eye, tick)
            emptied = before + opened - self._count
            self.pace.note(eye * self.grid.cell, rays, opened + emptied, tick)
        self._make_room()

    def cloud(self) -> Cloud:
        """Float32, or float64 if the map is too far from its frame's origin for that."""
        return self.cut().cloud

    def cut(self, bounds: Columns | None = None, keys: Iterable[Key] | None = None) -> Cut:
        """The cells within some columns, or those of some chunks, or else all."""
        if keys is None:
            keys = self.grid.within(bounds) if bounds else self.grid.chunks
        sources, cells, places = [], [np.zeros(0, CELL)], [np.zeros((0, 3))]
        for key in keys:
            chunk = self.grid.chunks[key]
            rows = chunk.alive()
            xyz = self.grid.metres(key, chunk.cells["xyz"].take(rows, 0))
            if bounds:
                inside = np.flatnonzero(bounds.hold(xyz))
                rows, xyz = rows.take(inside), xyz.take(inside, 0)
            sources.append((key, rows))
            cells.append(chunk.cells.take(rows))
            places.append(xyz)
        joined = np.concatenate([each.view(f"V{CELL.itemsize}") for each in cells]).view(CELL)
        far = np.abs(self.grid.keys()).max(initial=0) * SIDE * self.grid.cell > _FLOAT32_REACH
        xyz = np.concatenate(places, dtype=np.float64 if far else np.float32)
        rgb = ((joined["rgb"] + 128) >> 8).astype(np.uint8) if self.coloured else None
        return Cut(Cloud(xyz / self._unit, rgb, stamp=self.clock.stamp), joined, sources)

    def in_metres(self, cut: Cut) -> np.ndarray:
        """[N, 3]."""
        return cut.cloud.xyz * self._unit

    def label(self, cut: Cut, instance: np.ndarray, label: np.ndarray) -> None:
        """Gives a cut's cells their [N] ids and classes."""
        start = 0
        for key, rows in cut.sources:
            own, cells = slice(start, start + len(rows)), self.grid.chunks[key].cells
            cells["instance"][rows], cells["label"][rows] = instance[own], label[own]
            start += len(rows)
            self.grid.unsaved.add(key)

    def erase(self, cut: Cut, unwanted: np.ndarray) -> None:
        """Empties the [N] `unwanted` among a cut's cells."""
        start = 0
        for key, rows in cut.sources:
            self._note_change(
                key, -self.grid.chunks[key].erase(rows[unwanted[start:][: len(rows)]])
            )
            start += len(rows)

    def correct(self, correction: Correction) -> dict[int, np.ndarray]:
        """Moves each cell with the scans that saw it. Returns each moved object's [3] shift."""
        cells, places = [np.zeros(0, CELL)], [np.zeros((0, 3))]
        for key, chunk in self.grid.chunks.items():
            if chunk.last >= correction.earliest:
                cells.append(chunk.cells.take(chunk.alive()))
                places.append(self.grid.metres(key, cells[-1]["xyz"]))
                self._note_change(key, -chunk.occupied)
                chunk.fill(np.zeros(0, CELL))
        moved, before = np.concatenate(cells), np.concatenate(places)
        after = correction.apply(before, moved["last"])
        ids, owner = np.unique(moved["instance"], return_inverse=True)
        sums = np.stack([np.bincount(owner, axis, len(ids)) for axis in (after - before).T], 1)
        shifts = dict(zip(ids.tolist(), sums / np.bincount(owner)[:, None], strict=True))

        # Where drift laid two visits' surfaces over each other, one cell stood for both.
        as_first_seen = correction.apply(before, moved["first"])
        parted = np.abs(as_first_seen - after).max(1) > self.grid.cell
        earlier = moved[parted]
        earlier["last"], moved["first"][parted] = earlier["first"], moved["last"][parted]
        self._place(np.concatenate([moved, earlier]), np.vstack([after, as_first_seen[parted]]))
        self.free.correct(correction)
        return shifts

    def restore(self, key: Key, chunk: Chunk) -> None:
        self.grid.chunks[key] = chunk
        self._count += chunk.occupied
        self.changes.note(key)

    def _place(self, cells: np.ndarray, xyz: np.ndarray) -> None:
        for key, rows, within in by_chunk(xyz / self.grid.cell):
            arriving, chunk = cells.take(rows), self.grid.at(key)
            arriving["xyz"], arriving["key"] = within, keys_of(within)
            self._count -= chunk.occupied
            chunk.absorb(arriving)
            self._note_change(key, chunk.occupied)

    def _note_change(self, key: Key, cells: int) -> None:
        """A chunk has so many cells more."""
        if cells:
            self._count += cells
            self.grid.unsaved.add(key)
            self.changes.note(key)

    def _clear(self, rays: np.ndarray, sensor: np.ndarray, tick: int, everywhere: bool) -> None:
        keys = self.grid.near(sensor, min(REACH, float(rays[:, 3].max())))
        if not everywhere:
            keys = [key for key in keys if tick - self.grid.chunks[key].missed < _LATELY]
        if not keys:
            return
        self._image.draw(rays)
        corners = (np.array(keys) * (SIDE * self.grid.cell) - sensor).astype(np.float32)
        for key, corner in zip(keys, corners, strict=True):
            chunk = self.grid.chunks[key]
            if not chunk.occupied:
                continue
            rows, by = self._image.misses(chunk.cells[: chunk.used], corner, self.grid.cell, tick)
            if len(rows) >= _MANY:
                chunk.missed = tick
            if len(rows):
                self._note_change(key, -chunk.weaken(rows, by))

    def _make_room(self) -> None:
        if self._count <= self._max_cells:
            return
        for key in sorted(self.grid.chunks, key=lambda key: self.grid.chunks[key].last):
            chunk, extra = self.grid.chunks[key], self._count - self._max_cells
            if extra <= 0:
                break
            dropped = min(extra, chunk.occupied)
            self._count, self._dropped = self._count - dropped, self._dropped + dropped
            self.grid.unsaved.add(key)
            if dropped < chunk.occupied:
                cells = chunk.cells.take(chunk.alive())
                chunk.fill(cells.take(np.sort(cells["last"].argsort(kind="stable")[dropped:])))
            else:
                self.grid.drop(key)
                self.changes.note(key)


def _middle_of(xyz: np.ndarray) -> np.ndarray:
    """[3] the median of some finite points; the origin if there are none."""
    for some in (xyz[:: 1 + len(xyz) // 200], xyz):
        if len(finite := some[np.isfinite(some).all(1)]):
            return np.median(finite, 0)
    return np.zeros(3)
