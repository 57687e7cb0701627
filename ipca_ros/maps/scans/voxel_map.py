"""A map of bounded size from registered scans, which forgets what the sensor sees through."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ipca_ros.cloud import Cloud
from ipca_ros.config import Settings
from ipca_ros.errors import InputError
from ipca_ros.maps.columns import Columns
from ipca_ros.maps.scans.chunks import BLOCK, CELL, CUBE, SIDE, Chunk, keys_of
from ipca_ros.maps.scans.corrections import Clock, Correction
from ipca_ros.maps.scans.grid import Key, by_chunk
from ipca_ros.maps.scans.range_image import REACH, RangeImage
from ipca_ros.ops.compiling import compiled

_FAR = 1000.0  # metres from the rest of its scan, beyond which a point is a fault of the driver
_BLIND = 0.05  # metres; drivers put the rays that had no return at the sensor itself
_TURNS = 4  # A chunk in which nothing was seen through lately is tested on one scan of so many.
_LATELY = 100  # ticks
# Free space is traced along so many rays of one scan in `_TURNS`, from and to these metres.
_FREE_RAYS, _FREE_REACH, _SHORT_OF_SURFACE = 700, 6.0, 0.2
_NOTICEABLE = 6  # changes in a block; the face of a 20 cm thing makes about ten
_URGENT = 1000  # changes that are counted for a block which is to be looked at again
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
        metres_per_unit: float = 1.0,
    ) -> None:  # fmt: skip
        self.cell, self._max_cells, self._unit = cell, max_cells, metres_per_unit
        self.chunks: dict[Key, Chunk] = {}
        self.clock, self.coloured, self.is_clearing = Clock(), False, True
        self.unsaved: set[Key] = set()  # chunks that were changed or dropped since the last save
        self.stirred: dict[Key, int] = {}  # chunks with noticeable changes, and since which tick
        self._image = RangeImage()
        self._keys = np.zeros((0, 3), int)  # of the chunks, in their order
        self._count = self._scans = self._dropped = self._far = 0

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
        tick, eye = self.clock.advance(scan.stamp), middle * self._unit / self.cell
        self._far, self._scans = self._far + far, self._scans + 1
        self.coloured |= scan.rgb is not None and len(rows) > 0

        places = xyz.take(rows, 0) / (self.cell / self._unit)
        for key, own, within in by_chunk(places):
            rgb = _NO_COLOUR if scan.rgb is None else scan.rgb.take(rows.take(own), 0)
            seen_from = _NO_SENSOR if sensor is None else eye - np.multiply(key, SIDE)
            opened = self._chunk(key).fuse(within, rgb, seen_from.astype(np.float32), tick)
            self._note_change(key, opened)
        if sensor is not None and len(rays):
            if self.is_clearing:
                self._clear(rays, eye * self.cell, tick)
            if self._scans % _TURNS == 1:
                self._mark_free(rays, eye, tick)
        self._make_room()

    def cloud(self) -> Cloud:
        """Float32, or float64 if the map is too far from its frame's origin for that."""
        return self.cut(self.chunks).cloud

    def cut(self, keys: Iterable[Key], bounds: Columns | None = None) -> Cut:
        """The cells of some chunks; with `bounds`, only those within."""
        sources, cells, places = [], [np.zeros(0, CELL)], [np.zeros((0, 3))]
        for key in keys:
            chunk = self.chunks[key]
            rows = chunk.alive()
            xyz = (chunk.cells["xyz"].take(rows, 0) + np.multiply(key, float(SIDE))) * self.cell
            if bounds:
                inside = np.flatnonzero(bounds.hold(xyz))
                rows, xyz = rows.take(inside), xyz.take(inside, 0)
            sources.append((key, rows))
            cells.append(chunk.cells.take(rows))
            places.append(xyz)
        joined = np.concatenate([each.view(f"V{CELL.itemsize}") for each in cells]).view(CELL)
        far = np.abs(self._chunk_keys()).max(initial=0) * SIDE * self.cell > _FLOAT32_REACH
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
            own, cells = slice(start, start + len(rows)), self.chunks[key].cells
            cells["instance"][rows], cells["label"][rows] = instance[own], label[own]
            start += len(rows)
            self.unsaved.add(key)

    def erase(self, cut: Cut, unwanted: np.ndarray) -> None:
        """Empties the [N] `unwanted` among a cut's cells."""
        start = 0
        for key, rows in cut.sources:
            self._note_change(key, -self.chunks[key].erase(rows[unwanted[start:][: len(rows)]]))
            start += len(rows)

    def within(self, bounds: Columns) -> list[Key]:
        """The chunks that may reach into some columns."""
        keys = self._chunk_keys()
        reach = SIDE * self.cell / 2 * np.abs(bounds.axes).sum(1)
        near = bounds.grown(reach).hold((keys + 0.5) * SIDE * self.cell)
        return list(map(tuple, keys[near].tolist()))

    def near(self, place: np.ndarray, reach: float) -> list[Key]:
        """The chunks that come within so many metres of a place."""
        keys, side = self._chunk_keys(), SIDE * self.cell
        gaps = (np.abs((keys + 0.5) * side - place) - side / 2).clip(0)
        return list(map(tuple, keys[np.einsum("ij,ij->i", gaps, gaps) < reach**2].tolist()))

    def free_space(self, keys: Iterable[Key] | None = None) -> np.ndarray:
        """[F, 3] metres: the middles of the cubes that rays have crossed, in all or some chunks."""
        places = [np.zeros((0, 3))]
        for key in self.chunks if keys is None else keys:
            if (free := self.chunks[key].free) is not None:
                places.append((np.argwhere(free) + 0.5) * CUBE + np.multiply(key, SIDE))
        return np.concatenate(places) * self.cell

    def free_since(self, xyz: np.ndarray) -> np.ndarray:
        """[N] the tick at which a ray first crossed each of [N, 3] places; 0 is never."""
        ticks = np.zeros(len(xyz), np.uint32)
        for key, rows, within in by_chunk(xyz.astype(np.float64) / self.cell):
            if key in self.chunks and (free := self.chunks[key].free) is not None:
                ticks[rows] = free[tuple((within // CUBE).astype(int).T)]
        return ticks

    def changed_blocks(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The [B, 3] middles of the blocks with noticeable changes, how many, and for how long."""
        rows = [np.zeros((0, 5))]
        for key, since in self.stirred.items():
            changes = self.chunks[key].changes
            blocks = np.argwhere(changes >= _NOTICEABLE)
            middles = ((blocks + 0.5) * BLOCK + np.multiply(key, SIDE)) * self.cell
            waited = np.full(len(blocks), self.clock.tick - since)
            rows.append(np.column_stack([middles, changes[tuple(blocks.T)], waited]))
        table = np.concatenate(rows)
        return table[:, :3], table[:, 3], table[:, 4]

    def settle(self, bounds: Columns) -> None:
        """The blocks whose middles lie in some columns have been looked at."""
        middles = (np.indices((SIDE // BLOCK,) * 3).reshape(3, -1).T + 0.5) * BLOCK
        for key in self.within(bounds):
            changes = self.chunks[key].changes.reshape(-1)
            changes[bounds.hold((middles + np.multiply(key, SIDE)) * self.cell)] = 0
            if changes.max() < _NOTICEABLE:
                self.stirred.pop(key, None)

    def stir(self, xyz: np.ndarray | None = None) -> None:
        """The blocks at [N, 3] metres, or else all that have cells, want another look."""
        if xyz is None:
            places = {key: each.cells["xyz"][each.alive()] for key, each in self.chunks.items()}
        else:
            places = {key: within for key, _, within in by_chunk(xyz / np.float64(self.cell))}
        for key, within in places.items():
            if key in self.chunks and len(within):
                blocks = (within // BLOCK).astype(int).clip(0, SIDE // BLOCK - 1)
                self.chunks[key].changes[tuple(blocks.T)] += _URGENT
                self.stirred.setdefault(key, self.clock.tick)

    def correct(self, correction: Correction) -> dict[int, np.ndarray]:
        """Moves each cell with the scans that saw it. Returns each moved object's [3] shift."""
        cells, places, free_ticks, free_places = [np.zeros(0, CELL)], [np.zeros((0, 3))], [], []
        for key, chunk in self.chunks.items():
            if chunk.last >= correction.earliest:
                cells.append(chunk.cells.take(chunk.alive()))
                places.append((cells[-1]["xyz"] + np.multiply(key, float(SIDE))) * self.cell)
                self._note_change(key, -chunk.occupied)
                chunk.fill(np.zeros(0, CELL))
            if chunk.free is not None and (moving := chunk.free >= correction.earliest).any():
                free_ticks.append(chunk.free[moving])
                free_places.append((np.argwhere(moving) + 0.5) * CUBE + np.multiply(key, SIDE))
                chunk.free[moving] = 0
                self.unsaved.add(key)
        moved, before = np.concatenate(cells), np.concatenate(places)
        after = correction.apply(before, moved["last"])
        ids, owner = np.unique(moved["instance"], return_inverse=True)
        sums = np.stack([np.bincount(owner, axis, len(ids)) for axis in (after - before).T], 1)
        shifts = dict(zip(ids.tolist(), sums / np.bincount(owner)[:, None], strict=True))

        # Where drift laid two visits' surfaces over each other, one cell stood for both.
        as_first_seen = correction.apply(before, moved["first"])
        parted = np.abs(as_first_seen - after).max(1) > self.cell
        earlier = moved[parted]
        earlier["last"], moved["first"][parted] = earlier["first"], moved["last"][parted]
        self._place(np.concatenate([moved, earlier]), np.vstack([after, as_first_seen[parted]]))
        if free_ticks:
            ticks, cubes = np.concatenate(free_ticks), np.concatenate(free_places) * self.cell
            self._set_free(correction.apply(cubes, ticks) / self.cell, ticks)
        return shifts

    def restore(self, key: Key, chunk: Chunk) -> None:
        self.chunks[key] = chunk
        self._count += chunk.occupied
        if chunk.changes.max() >= _NOTICEABLE:
            self.stirred[key] = self.clock.tick

    def _place(self, cells: np.ndarray, xyz: np.ndarray) -> None:
        for key, rows, within in by_chunk(xyz / self.cell):
            arriving, chunk = cells.take(rows), self._chunk(key)
            arriving["xyz"], arriving["key"] = within, keys_of(within)
            self._count -= chunk.occupied
            chunk.absorb(arriving)
            self._note_change(key, chunk.occupied)

    def _chunk(self, key: Key) -> Chunk:
        if key not in self.chunks:
            self.chunks[key] = Chunk()
        return self.chunks[key]

    def _chunk_keys(self) -> np.ndarray:
        """[C, 3]. New chunks come last, so only those are looked at."""
        if len(self._keys) < len(self.chunks):
            self._keys = np.vstack([self._keys, list(self.chunks)[len(self._keys) :]])
        return self._keys

    def _note_change(self, key: Key, cells: int) -> None:
        """A chunk has so many cells more."""
        if cells:
            self._count += cells
            self.unsaved.add(key)
            if key not in self.stirred and self.chunks[key].changes.max() >= _NOTICEABLE:
                self.stirred[key] = self.clock.tick

    def _clear(self, rays: np.ndarray, sensor: np.ndarray, tick: int) -> None:
        self._image.draw(rays)
        for key in self.near(sensor, min(REACH, float(rays[:, 3].max()))):
            chunk = self.chunks[key]
            is_due = tick - chunk.missed < _LATELY or (sum(key) + self._scans) % _TURNS == 0
            if not (chunk.occupied and is_due):
                continue
            corner = (np.multiply(key, SIDE * self.cell) - sensor).astype(np.float32)
            rows, by = self._image.misses(chunk.cells[: chunk.used], corner, self.cell, tick)
            if len(rows) >= _NOTICEABLE:
                chunk.missed = tick
            if len(rows):
                self._note_change(key, -chunk.weaken(rows, by))

    def _mark_free(self, rays: np.ndarray, eye: np.ndarray, tick: int) -> None:
        """`eye` is the sensor's place in cells."""
        some = rays[np.random.default_rng(tick).integers(len(rays), size=_FREE_RAYS)]
        steps = np.arange(0, _FREE_REACH, CUBE * self.cell)
        ray, step = np.nonzero(steps < some[:, 3:] - _SHORT_OF_SURFACE)
        directions = some[:, :3] / (some[:, 3:] * self.cell)
        places = eye + directions.take(ray, 0) * steps.take(step)[:, None]
        self._set_free(places, np.full(len(places), tick, np.uint32))

    def _set_free(self, places: np.ndarray, ticks: np.ndarray) -> None:
        for key, rows, within in by_chunk(places):
            free, cubes = self._chunk(key).free_cubes(), tuple(within.astype(np.intp).T // CUBE)
            known = free[cubes]
            if not known.all():
                free[cubes] = np.where(known, known, ticks.take(rows))
                self.unsaved.add(key)

    def _make_room(self) -> None:
        if self._count <= self._max_cells:
            return
        for key in sorted(self.chunks, key=lambda key: self.chunks[key].last):
            chunk, extra = self.chunks[key], self._count - self._max_cells
            if extra <= 0:
                break
            dropped = min(extra, chunk.occupied)
            self._count, self._dropped = self._count - dropped, self._dropped + dropped
            self.unsaved.add(key)
            if dropped < chunk.occupied:
                cells = chunk.cells.take(chunk.alive())
                chunk.fill(cells.take(np.sort(cells["last"].argsort(kind="stable")[dropped:])))
            else:
                del self.chunks[key]
                self.stirred.pop(key, None)
                self._keys = self._keys[:0]


def _middle_of(xyz: np.ndarray) -> np.ndarray:
    """[3] the median of some finite points; the origin if there are none."""
    for some in (xyz[:: 1 + len(xyz) // 200], xyz):
        if len(finite := some[np.isfinite(some).all(1)]):
            return np.median(finite, 0)
    return np.zeros(3)
