"""One storey's plan, divided into rooms that have no ids yet, and the openings between them."""

import numpy as np
from scipy import ndimage

from ipca_ros.objects.places import plans
from ipca_ros.objects.places.basins import borders, divide
from ipca_ros.objects.places.masks import closed, grown, shrunk
from ipca_ros.objects.places.storeys import Storey
from ipca_ros.objects.places.tiles import CELL

SQUARE = 2 * CELL  # centimetres; rooms need no finer cells than this
_METRES = SQUARE / 100

# These lengths are in squares.
_SPECK = 6  # a piece of wall that is shorter than this is a post, or a mislabelled bit of a thing
_OPEN_EDGE = 5  # the edge of what was seen narrows a space less than a wall does, by this much
_LEAST_ROOM = 150  # squares, 1.5 m²: a small toilet
_WALL_DEPTH = 4  # a room takes in its half of a wall, and the windows and doors in that
_JAMB = 2  # an opening keeps this far from any wall, which rules out the hollow inside one
_LEAST_OPENING = 2  # pairs of squares across an opening, beyond those jambs
_ENCLOSED = 0.3  # the least share of a room's edge that is wall; with less it is a glimpse


def find_spaces(storey: Storey) -> tuple[np.ndarray, np.ndarray, set[tuple[int, int]]]:
    """[X, Y] each square's room, counted from 1, or 0. The same with the walls shared out.

    Then the pairs of rooms that open into each other.
    """
    plan = np.pad(_coarse(storey.plan), 1)
    walls = _walls(plan)
    indoors = ndimage.binary_fill_holes(np.pad(_coarse(storey.indoors), 1))
    from_walls = ndimage.distance_transform_edt(~walls) if walls.any() else np.inf
    from_edge = ndimage.distance_transform_edt(indoors) + _OPEN_EDGE
    spaces = divide(np.minimum(from_walls, from_edge) * indoors * _METRES)
    spaces = _real_rooms(spaces, plan, walls)
    if not spaces.any():
        return spaces[1:-1, 1:-1], spaces[1:-1, 1:-1], set()

    distance, nearest = ndimage.distance_transform_edt(spaces == 0, return_indices=True)
    shared_out = spaces[tuple(nearest)] * (distance <= _WALL_DEPTH)
    # The squares of a wall's face hold the edge of the floor too.
    rooms = shared_out * (distance <= 1) * indoors
    return rooms[1:-1, 1:-1], shared_out[1:-1, 1:-1], _openings(shared_out, plan)


def _coarse(cells: np.ndarray) -> np.ndarray:
    """From cells to squares, each of which has the bits of all four of its cells."""
    rows = cells[::2] | cells[1::2]
    return rows[:, ::2] | rows[:, 1::2]


def _walls(plan: np.ndarray) -> np.ndarray:
    """The squares that bound rooms. Furniture does not, so moving it changes no room."""
    walls = plan & (plans.WALL | plans.LINTEL | plans.DOOR | plans.STEP) > 0
    pieces, _ = ndimage.label(grown(walls, 1), np.ones((3, 3)))
    lengths = [
        max(x.stop - x.start, y.stop - y.start) - 2 for x, y in ndimage.find_objects(pieces)
    ]  # fmt: skip
    return closed(walls & (np.array([0, *lengths]) >= _SPECK)[pieces], 1.5)


def _real_rooms(spaces: np.ndarray, plan: np.ndarray, walls: np.ndarray) -> np.ndarray:
    """Numbers from 1 the spaces that are large enough, were seen, and have walls around them."""

    def count(mask: np.ndarray) -> np.ndarray:
        return np.bincount(spaces[mask], minlength=spaces.max() + 1)

    edge = ~shrunk(spaces > 0, 1)
    seen = plan & (plans.FLOOR | plans.FREE | plans.CEILING | plans.THING) > 0
    real = count(spaces > 0) >= _LEAST_ROOM
    real &= count(edge & grown(walls, _JAMB)) >= _ENCLOSED * count(edge)
    real &= count(seen) >= _LEAST_ROOM / 2
    return (real.cumsum() * real)[spaces]


def _openings(rooms: np.ndarray, plan: np.ndarray) -> set[tuple[int, int]]:
    """The pairs of rooms that meet where a way or a door was seen, and no wall."""
    door = grown(plan & plans.DOOR > 0, _JAMB)
    way = grown(plan & (plans.FLOOR | plans.FREE | plans.LINTEL) > 0, _JAMB)
    way &= ~grown(plan & plans.THING > 0, 1)
    passable = (door | way) & ~grown(plan & plans.WALL > 0, _JAMB)
    first, second = (np.concatenate(each) for each in zip(*borders(rooms * passable), strict=True))
    pairs = np.sort(np.c_[rooms.take(first), rooms.take(second)], 1)
    pairs, widths = np.unique(pairs, axis=0, return_counts=True)
    return set(map(tuple, pairs[widths >= _LEAST_OPENING].tolist()))
