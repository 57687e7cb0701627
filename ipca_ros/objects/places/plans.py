"""Floor plans: for each cell, a bit for each sort of thing that is over or under the floor."""

import numpy as np

from ipca_ros.objects.places.tiles import CELL, PATCH, TILE, Kind, Tile

FLOOR = 1 << 1
FREE = 1 << 2  # rays passed low over the cell
THING = 1 << 3  # in a robot's way
HIGH_THING = 1 << 4  # above a robot, where only tall furniture reaches
WALL = 1 << 5
LINTEL = 1 << 6  # wall above a robot, which closes a room even over its doorways
DOOR = 1 << 7
CEILING = 1 << 8
BELOW = 1 << 9  # something was seen under the floor's height, so there may be a drop
PERSON = 1 << 10
GHOST = 1 << 11
STEP = 1 << 12  # the floor's height jumps here
SILL = 1 << 13  # something at the floor's height; if no floor was seen, that height is a guess

OBSTACLE = THING | WALL | DOOR | STEP

# Heights are centimetres over the floor.
ROBOT_HEIGHT = 150  # most indoor robots are lower, and wall cabinets and pendant lamps hang higher
_LOW = 8  # lower things are rugs, sills and the noise of the floor
_FLOOR_BAND = 12  # a floor's voxels scatter by this much, on a ramp or with a mapper's drift
_SKIRTING = 30  # what is called wall below this is often the foot of some furniture
_LINTEL = 190, 222  # partitions end below this, lintels begin within it, and most beams above it
_LEAF_TOP = 215  # what is called door above this is the wall over it
_FREE_TOP = 100  # rays that pass higher say little about what stands on the floor
_DROP = -170, -20  # anything deeper is of the storey below
_LOWEST, _HIGHEST = -200, 800  # the ceiling of a warehouse is within this

_SOLID = [Kind.FLOOR, Kind.WALL, Kind.CEILING, Kind.THING, Kind.DOOR]
# Later rows win over earlier ones.
_BANDS = (
    ([*_SOLID, Kind.FREE], *_DROP, BELOW),
    ([Kind.WALL, Kind.THING, Kind.DOOR], _DROP[1], _LOW, SILL),
    (_SOLID, _LOW, ROBOT_HEIGHT, THING),
    ([Kind.FLOOR], -_FLOOR_BAND, _FLOOR_BAND, FLOOR),
    ([Kind.FREE], 0, _FREE_TOP, FREE),
    ([Kind.THING], ROBOT_HEIGHT, _LINTEL[1], HIGH_THING),
    ([Kind.WALL], _SKIRTING, ROBOT_HEIGHT, WALL),
    ([Kind.WALL], ROBOT_HEIGHT, _LINTEL[0], HIGH_THING),
    ([Kind.WALL], *_LINTEL, LINTEL),
    ([Kind.DOOR], _LOW, ROBOT_HEIGHT, DOOR),
    ([Kind.DOOR], _LEAF_TOP, _LINTEL[1], LINTEL),
    ([Kind.CEILING, Kind.FLOOR], _LINTEL[0], _HIGHEST, CEILING),
    ([Kind.PERSON], _LOW, ROBOT_HEIGHT, PERSON),
    ([Kind.GHOST], _LOW, ROBOT_HEIGHT, GHOST),
)
_KEPT_PLANS = 16  # of one tile, which has one for each storey until the floor's height changes


def _bit_numbers() -> np.ndarray:
    """[heights, kinds] the number of the bit that a voxel sets. Bit 0 means nothing."""
    table = np.zeros((_HIGHEST - _LOWEST + 1, len(Kind)), np.uint8)
    for kinds, low, high, bit in _BANDS:
        table[low - _LOWEST : high - _LOWEST, kinds] = bit.bit_length() - 1
    return table


_BIT_NUMBERS = _bit_numbers()


def plan_of(tile: Tile, heights: np.ndarray, top: int) -> np.ndarray:
    """[64, 64] uint16 cells, over a floor of [8, 8] int32 heights, one for each patch.

    Voxels from the height `top` upward are of another storey.
    """
    key = heights.tobytes(), top
    if (known := tile.plans.get(key)) is not None:
        return known
    side = TILE // CELL
    x, y = (tile.xyz[:2] - tile.xyz[:2, :1] // TILE * TILE) // CELL
    cells = x * side + y
    floor = heights.repeat(PATCH // CELL, 0).repeat(PATCH // CELL, 1).take(cells)
    rows = (tile.xyz[2] - floor).clip(_LOWEST, _HIGHEST) - _LOWEST
    rows *= tile.xyz[2] < top
    bits = np.zeros(side * side * 16, bool)
    bits[cells * 16 + _BIT_NUMBERS.take(rows * len(Kind) + tile.kind)] = True
    plan = np.packbits(bits, bitorder="little").view("<u2").reshape(side, side)
    if len(tile.plans) >= _KEPT_PLANS:
        tile.plans.clear()
    tile.plans[key] = plan
    return plan
