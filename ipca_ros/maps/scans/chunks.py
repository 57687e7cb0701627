"""A cube of an accumulated map, with a hash table of its cells.

A scan touches only the cubes that it reaches, so its cost does not grow with the map. Times are
ticks of the map's own clock, and are never 0.
"""

from dataclasses import dataclass, field

import numpy as np
from numba import njit

from ipca_ros.ops.compiling import compiled

SIDE = 64  # cells along a chunk
BLOCK = 16  # cells along a block, in which changes are counted
CUBE = 4  # cells along a cube of free space

CELL = np.dtype(
    [
        ("xyz", "f4", 3),  # the mean of its points, in cells from the chunk's corner
        ("key", "i4"),
        ("first", "u4"),  # the ticks at which it was first and last hit
        ("last", "u4"),
        ("instance", "u4"),
        ("rgb", "u2", 3),  # in 256ths, so that a running mean does not stall
        ("label", "u2"),
        ("points", "u1"),
        ("support", "u1"),  # grows with hits and falls when it is seen through; 0 is empty
    ],
    align=True,
)

_MEMORY = 100  # points after which a cell's mean stands still
_HIT, _MOST_SUPPORT = 3, 9  # The limit lets a few scans clear a thing however long it stood.
# Noise scatters a surface along the rays. A point that would open a new cell joins one that lies
# a step along its ray, if that has this many points for each step. Walls then stay thin.
_ESTABLISHED, _STEPS = 4, 2
_FIRM = 20  # points. A cell with so many has stood for many scans, and the model has seen it.
_UNLABELLED = 0xFFFF


@njit
def _key(x: float, y: float, z: float) -> int:
    return (int(x) * SIDE + int(y)) * SIDE + int(z)


@njit
def _slot(cells: np.ndarray, slots: np.ndarray, key: int) -> int:
    """Where a key is in the table, or else the empty slot where it would go."""
    last = len(slots) - 1
    slot = key * 0x9E3779B1 >> 13 & last
    while slots[slot] >= 0 and cells[slots[slot]]["key"] != key:
        slot = slot + 1 & last
    return slot


@compiled(nogil=True)
def _count_change(cells: np.ndarray, slots: np.ndarray, changes: np.ndarray, key: int) -> None:
    """A cell came or went. That matters only if its seven siblings are empty.

    Nor does it matter beside a cell that has long been hit, where noise opens and clears for ever.
    """
    x, y, z = key // SIDE**2, key // SIDE % SIDE, key % SIDE
    for other in range(1, 8):
        row = slots[_slot(cells, slots, _key(x ^ other >> 2, y ^ other >> 1 & 1, z ^ other & 1))]
        if row >= 0 and cells[row]["support"]:
            return
    for a in range(max(x - 1, 0), min(x + 2, SIDE)):
        for b in range(max(y - 1, 0), min(y + 2, SIDE)):
            for c in range(max(z - 1, 0), min(z + 2, SIDE)):
                row = slots[_slot(cells, slots, _key(a, b, c))]
                is_hit = row >= 0 and cells[row]["support"] == _MOST_SUPPORT
                if is_hit and cells[row]["points"] >= _FIRM:
                    return
    changes[x // BLOCK, y // BLOCK, z // BLOCK] += 1


@compiled(nogil=True)
def _index(cells: np.ndarray, slots: np.ndarray, count: int) -> None:
    for row in range(count):
        slots[_slot(cells, slots, cells[row]["key"])] = row


@compiled(nogil=True)
def _fuse(
    cells: np.ndarray, slots: np.ndarray, changes: np.ndarray, count: int, xyz: np.ndarray,
    rgb: np.ndarray, sensor: np.ndarray, tick: int,
) -> tuple[int, int, int]:  # fmt: skip
    """Returns how many points there was room for, the rows in use, and how many cells are new."""
    opened = 0
    for point in range(len(xyz)):
        x, y, z = xyz[point, 0], xyz[point, 1], xyz[point, 2]
        key = _key(x, y, z)
        slot = _slot(cells, slots, key)
        row = slots[slot]
        found = row >= 0 and cells[row]["support"] > 0
        if not found and len(sensor):
            dx, dy, dz = x - sensor[0], y - sensor[1], z - sensor[2]
            longest = max(abs(dx), abs(dy), abs(dz), 1e-6)
            for turn in range(2 * _STEPS):
                steps = 1 + turn // 2
                along = (steps if turn % 2 else -steps) / longest
                a, b, c = x + along * dx, y + along * dy, z + along * dz
                if min(a, b, c) >= 0 and max(a, b, c) < SIDE:
                    other = slots[_slot(cells, slots, _key(a, b, c))]
                    if other < 0 or not cells[other]["support"]:
                        continue
                    if cells[other]["points"] >= _ESTABLISHED * steps:
                        row, found = other, True
                        break
        if not found:
            if row < 0:
                if count == len(cells):
                    return point, count, opened
                row = slots[slot] = count
                count += 1
            fresh = cells[row]
            fresh["key"], fresh["first"], fresh["last"], fresh["points"] = key, tick, 0, 0
            fresh["instance"], fresh["label"], fresh["support"] = 0, _UNLABELLED, 0
            _count_change(cells, slots, changes, key)
            opened += 1
        cell = cells[row]
        if cell["last"] != tick:
            cell["last"], cell["support"] = tick, min(cell["support"] + _HIT, _MOST_SUPPORT)
        if cell["points"] < _MEMORY:
            cell["points"] += 1
            share = 1 / cell["points"]
            for axis in range(3):
                cell["xyz"][axis] += share * (xyz[point, axis] - cell["xyz"][axis])
                if len(rgb):
                    colour = float(cell["rgb"][axis])
                    cell["rgb"][axis] = colour + share * (256.0 * rgb[point, axis] - colour) + 0.5
    return len(xyz), count, opened


@compiled(nogil=True)
def _weaken(
    cells: np.ndarray, slots: np.ndarray, changes: np.ndarray, rows: np.ndarray, by: np.ndarray
) -> int:
    emptied = 0
    for number, row in enumerate(rows):
        cell = cells[row]
        if 0 < cell["support"] <= by[number]:
            cell["support"] = 0
            _count_change(cells, slots, changes, cell["key"])
            emptied += 1
        elif cell["support"]:
            cell["support"] -= by[number]
    return emptied


def keys_of(xyz: np.ndarray) -> np.ndarray:
    """[N] keys of [N, 3] places in cells from a chunk's corner."""
    return xyz.astype(np.int32).clip(0, SIDE - 1) @ np.array([SIDE**2, SIDE, 1], np.int32)


@dataclass(eq=False)
class Chunk:
    cells: np.ndarray = field(default_factory=lambda: np.zeros(0, CELL))  # some of them empty
    used: int = 0  # rows of `cells`
    occupied: int = 0
    # For each block, the changes since the model last looked at it.
    changes: np.ndarray = field(default_factory=lambda: np.zeros((SIDE // BLOCK,) * 3, np.int32))
    free: np.ndarray | None = None  # for each cube, the tick at which a ray first crossed it
    last: int = 0  # the tick of the last scan that hit it
    missed: int = 0  # and of the last that saw through many of its cells
    _slots: np.ndarray = field(default_factory=lambda: np.full(1, -1, np.int32))

    @staticmethod
    def can_hold(cells: np.ndarray) -> bool:
        """For cells from a file, since the kernels check no bounds."""
        keys, reach = cells["key"], np.abs(cells["xyz"] - SIDE / 2)
        return bool(((keys >= 0) & (keys < SIDE**3)).all() and (reach < SIDE).all())

    def alive(self) -> np.ndarray:
        """The rows of the cells that are not empty."""
        return np.flatnonzero(self.cells["support"][: self.used])

    def fill(self, cells: np.ndarray, spare: int = 0) -> None:
        """These cells, whose keys differ, take the place of its own."""
        self.used = self.occupied = len(cells)
        self.cells = np.zeros(len(cells) + spare, CELL)
        self.cells[: self.used] = cells
        self.last = int(cells["last"].max(initial=self.last))
        # At most two thirds of the slots are taken, which keeps the searches short.
        self._slots = np.full(1 << (len(self.cells) * 3 // 2).bit_length(), -1, np.int32)
        _index(self.cells, self._slots, self.used)

    def fuse(self, xyz: np.ndarray, rgb: np.ndarray, sensor: np.ndarray, tick: int) -> int:
        """Adds [N, 3] points, seen from `sensor`, and returns how many cells are new.

        Places are float32 cells from its corner. `rgb` and `sensor` are empty if not known.
        """
        self.last, total = tick, 0
        while True:
            done, self.used, opened = _fuse(
                self.cells, self._slots, self.changes, self.used, xyz, rgb, sensor, tick
            )
            self.occupied += opened
            total += opened
            if done == len(xyz):
                return total
            xyz, rgb = xyz[done:], rgb[done:]
            self.fill(self.cells.take(self.alive()), 64 + self.occupied // 2)

    def weaken(self, rows: np.ndarray, by: np.ndarray) -> int:
        """Takes [R] uint8 support from the cells in [R] rows, and returns how many are emptied."""
        emptied = _weaken(self.cells, self._slots, self.changes, rows, by)
        self.occupied -= emptied
        return emptied

    def erase(self, rows: np.ndarray) -> int:
        return self.weaken(rows, np.full(len(rows), _MOST_SUPPORT, np.uint8))

    def absorb(self, cells: np.ndarray) -> None:
        """Adds cells that were moved here. Of those that meet, the one with most points stays."""
        every = np.concatenate([self.cells.take(self.alive()), cells])
        every = every.take(np.argsort(every["key"] * 256 - every["points"]))
        starts = np.flatnonzero(np.diff(every["key"], prepend=-1))
        merged = every.take(starts)
        merged["first"] = np.minimum.reduceat(every["first"], starts)
        merged["last"] = np.maximum.reduceat(every["last"], starts)
        self.fill(merged)
        blocks = (cells["xyz"] // BLOCK).astype(int).clip(0, SIDE // BLOCK - 1)
        np.add.at(self.changes, tuple(blocks.T), 1)

    def free_cubes(self) -> np.ndarray:
        """`free`, which is made when it is first wanted."""
        if self.free is None:
            self.free = np.zeros((SIDE // CUBE,) * 3, np.uint32)
        return self.free
