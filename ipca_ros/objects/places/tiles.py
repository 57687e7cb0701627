"""A map's voxels, each with its part in the building, in square tiles that never change."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np

from ipca_ros.basics.classes import GHOST
from ipca_ros.objects.occupancy import Occupancy

# Positions here are whole centimetres in a level frame.
CELL = 5  # the side of a floor plan's cell; a robot has little more to spare in a doorway
PATCH = 40  # the side of a square of floor that has one height
TILE = 320  # the side of a tile, which holds all the storeys over its square

_RUN_GAP = 25  # voxels further apart in height are of two surfaces; a slab is thicker than this
_HEIGHT_BITS = 20  # enough for 10 km


class Kind(IntEnum):
    FLOOR = 0
    WALL = 1
    CEILING = 2
    THING = 3
    DOOR = 4
    PERSON = 5
    GHOST = 6
    FREE = 7  # no voxel, but a place through which a sensor's rays passed


_KINDS = {
    "floor": Kind.FLOOR, "wall": Kind.WALL, "window": Kind.WALL, "picture": Kind.WALL,
    "ceiling": Kind.CEILING, "door": Kind.DOOR, "person": Kind.PERSON, GHOST: Kind.GHOST,
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Frame:
    """A level frame whose origin is near the map, so that georeferenced positions become small."""

    rotation: np.ndarray = field(default_factory=lambda: np.eye(3))  # from the map's frame
    origin: np.ndarray = field(default_factory=lambda: np.zeros(3))  # [3] level metres

    @classmethod
    def of(cls, occupancy: Occupancy) -> "Frame":
        """Its origin is at a tile's corner, so that cells stay where they are from map to map."""
        tiles = (occupancy.rotation @ occupancy.origin * 100 / TILE).round()
        return cls(occupancy.rotation, tiles * TILE / 100)

    def level(self, xyz: np.ndarray) -> np.ndarray:
        """From [..., 3] metres in the map's frame to centimetres in this one."""
        return (xyz @ self.rotation.T - self.origin) * 100

    def placed(self, level: np.ndarray) -> np.ndarray:
        """From [..., 3] centimetres in this frame to metres in the map's."""
        return (level / 100 + self.origin) @ self.rotation


@dataclass(frozen=True, eq=False)
class Tile:
    xyz: np.ndarray  # [3, V] int32 centimetres, rounded down
    kind: np.ndarray  # [V] uint8
    # Floor plans that were drawn from the tile, under their floors' heights and their tops.
    plans: dict[tuple[bytes, int], np.ndarray] = field(default_factory=dict)

    def subset(self, chosen: np.ndarray) -> "Tile":
        """The voxels of a [V] mask."""
        return Tile(self.xyz.compress(chosen, 1), self.kind.compress(chosen))

    def inside(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """[V] whether each voxel lies from `low` up to `high`, which are [2] centimetres."""
        x, y, _ = self.xyz
        return (x >= int(low[0])) & (x < int(high[0])) & (y >= int(low[1])) & (y < int(high[1]))

    @cached_property
    def runs(self) -> np.ndarray:
        """[R, 7] the unbroken stretches of height that floor, wall or ceiling fill in each patch.

        The columns are the kind, the patch's x and y, the least, median and greatest height, and
        the number of voxels.
        """
        shell = self.subset(self.kind <= Kind.CEILING)
        if not len(shell.kind):
            return np.zeros((0, 7), np.int64)
        side, base = TILE // PATCH, shell.xyz[2].min()
        corner = shell.xyz[:2, :1] // TILE * side
        x, y = shell.xyz[:2] // PATCH - corner
        columns = (shell.kind.astype(np.int32) * side + x) * side + y
        keys = np.sort((columns << _HEIGHT_BITS) + shell.xyz[2] - base)
        edges = np.concatenate([[0], np.flatnonzero(np.diff(keys) > _RUN_GAP) + 1, [len(keys)]])
        starts, ends = edges[:-1], edges[1:]
        heights = keys[[starts, (starts + ends) // 2, ends - 1],] % (1 << _HEIGHT_BITS) + base
        kind, *patch = np.unravel_index(keys[starts] >> _HEIGHT_BITS, (len(Kind), side, side))
        return np.vstack([kind, patch + corner, heights, ends - starts]).T


Tiles = Mapping[tuple[int, int], Tile]  # under the x and y of their corners, counted in tiles


def joined(tiles: Sequence[Tile]) -> Tile:
    """All their voxels together, wherever they lie."""
    xyz = np.hstack([np.zeros((3, 0), np.int32), *(each.xyz for each in tiles)])
    return Tile(xyz, np.hstack([np.zeros(0, np.uint8), *(each.kind for each in tiles)]))


def from_points(level: np.ndarray, kind: np.ndarray) -> Tile:
    """From [V, 3] level centimetres and [V] kinds."""
    return Tile(np.floor(level.T).astype(np.int32, order="C"), kind)


def from_occupancy(occupancy: Occupancy, classes: Sequence[str], frame: Frame) -> Tile:
    """All of its voxels. The frame has the occupancy's rotation."""
    # The last entry is for voxels with no class.
    kinds = np.array([*(_KINDS.get(name, Kind.THING) for name in classes), Kind.THING], np.uint8)
    kind = kinds.take(occupancy.label)
    # What belongs to an object is in a robot's way, whatever its own class.
    harmless = (kind == Kind.FLOOR.value) | (kind == Kind.GHOST.value)
    kind[harmless & (occupancy.instance > 0)] = Kind.THING
    level = np.multiply(occupancy.level.T, 100, order="C")
    level += frame.level(occupancy.origin).astype(np.float32)[:, None]
    return from_points(level.T, kind)


def cut(voxels: Tile) -> dict[tuple[int, int], Tile]:
    """Sorts voxels that lie anywhere into tiles."""
    if not len(voxels.kind):
        return {}
    places = voxels.xyz[:2] // TILE
    x, y = places - places.min(1, keepdims=True)
    numbers = x * (y.max() + 1) + y
    numbers = numbers.astype(np.min_scalar_type(numbers.max()))  # Small types sort by radix.
    order = numbers.argsort(kind="stable")
    ordered = numbers.take(order)
    groups = np.split(order, np.flatnonzero(ordered[1:] != ordered[:-1]) + 1)
    return {
        tuple(places[:, rows[0]].tolist()): Tile(voxels.xyz.take(rows, 1), voxels.kind.take(rows))
        for rows in groups
    }


class Uncut(Tiles):
    """The tiles of a whole map, which are cut when they are first read. Many never are."""

    def __init__(self, voxels: Callable[[], Tile]) -> None:
        self._voxels = voxels

    @cached_property
    def _tiles(self) -> Tiles:
        return cut(self._voxels())

    def __getitem__(self, key: tuple[int, int]) -> Tile:
        return self._tiles[key]

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return iter(self._tiles)

    def __len__(self) -> int:
        return len(self._tiles)


def replaced(tiles: Tiles, voxels: Tile, low: np.ndarray, high: np.ndarray) -> Tiles:
    """The tiles, with `voxels` in the place of all that lay from `low` up to `high`, [2] each."""
    result, fresh = dict(tiles), cut(voxels.subset(voxels.inside(low, high)))
    (left, near), (right, far) = (low // TILE).tolist(), ((high - 1) // TILE).tolist()
    touched = [(x, y) for x, y in result | fresh if left <= x <= right and near <= y <= far]
    for key in touched:
        parts = [fresh[key]] if key in fresh else []
        if old := result.pop(key, None):
            parts.append(old.subset(~old.inside(low, high)))
        if any(len(each.kind) for each in parts):
            result[key] = joined(parts)
    return result
