"""One storey's plan, divided into rooms that have no ids yet, and the openings between them."""

import numpy as np
from scipy import ndimage

from ipca_ros.objects.places import plans
from ipca_ros.objects.places.basins import borders, divide
from ipca_ros.objects.places.masks import closed, grown, shrunk
from ipca_ros.objects.places.storeys import Storey
from ipca_ros.objects.places.tiles import CELL
from ipca_ros.objects.places.unseen import with_unseen

SQUARE = 2 * CELL  # centimetres; rooms need no finer cells than this
_METRES = SQUARE / 100
_SURE = plans.WALL | plans.LINTEL | plans.STEP

# These lengths are in squares.
_SPECK = 6  # a piece of wall that is shorter than this is a post, or a mislabelled bit of a thing
_DOUBT = 4  # a door, or the edge of what was seen, narrows a space less than a wall, by this much
_OPEN_TOP = 3  # a wall has some of its top within this, if the sensor saw so high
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
    spaces = divide(_clearance(plan, walls, indoors) * _METRES, _METRES)
    spaces = _real_rooms(spaces, plan, walls)
    if not spaces.any():
        return spaces[1:-1, 1:-1], spaces[1:-1, 1:-1], set()

    spaces = with_unseen(spaces, walls)
    distance, nearest = ndimage.distance_transform_edt(spaces == 0, return_indices=True)
    shared_out = spaces[tuple(nearest)] * (distance <= _WALL_DEPTH)
    # The squares of a wall's face hold the edge of the floor too.
    rooms = shared_out * (distance <= 1) * (indoors | (spaces > 0))
    return rooms[1:-1, 1:-1], shared_out[1:-1, 1:-1], _openings(shared_out, plan)


def _coarse(cells: np.ndarray) -> np.ndarray:
    """From cells to squares, each of which has the bits of all four of its cells."""
    rows = cells[::2] | cells[1::2]
    return rows[:, ::2] | rows[:, 1::2]


def _walls(plan: np.ndarray) -> np.ndarray:
    """The squares that may bound rooms. Furniture does not, so moving it changes no room."""
    walls = plan & (_SURE | plans.DOOR) > 0
    pieces, _ = ndimage.label(grown(walls, 1), np.ones((3, 3)))
    lengths = [max(x.stop - x.start, y.stop - y.start) - 2 for x, y in ndimage.find_objects(pieces)]
    return walls & (np.array([0, *lengths]) >= _SPECK)[pieces]


def _clearance(plan: np.ndarray, walls: np.ndarray, indoors: np.ndarray) -> np.ndarray:
    """[X, Y] squares from the nearest wall, or somewhat more from what may be none; 0 outdoors."""
    # A wall that does not reach a ceiling which was seen is a partition, or the side of a cabinet.
    under_ceiling = shrunk(closed(plan & plans.CEILING > 0, _OPEN_TOP), 1)
    partitions = under_ceiling & ~grown(plan & (plans.LINTEL | plans.STEP) > 0, _OPEN_TOP)
    # A door's leaf may stand open, across half of a corridor.
    sure = closed(walls & ~partitions & (plan & _SURE > 0), 1.5)
    doubtful = (walls & ~partitions) | ~indoors
    clearance = ndimage.distance_transform_edt(~doubtful) + _DOUBT
    if sure.any():
        clearance = np.minimum(clearance, ndimage.distance_transform_edt(~sure))
    return clearance * indoors


def _real_rooms(spaces: np.ndarray, plan: np.ndarray, walls: np.ndarray) -> np.ndarray:
    """Numbers from 1 the spaces that are large enough, were seen, and have walls around them."""

    def count(mask: np.ndarray) -> np.ndarray:
        return np.bincount(spaces[mask], minlength=spaces.max() + 1)

    edge = ~shrunk(spaces > 0, 1)
    seen = plan & (plans.FLOOR | plans.FREE | plans.CEILING | plans.THING) > 0
    enclosed = count(edge & grown(walls, _JAMB)) >= _ENCLOSED * count(edge)
    real = enclosed & (count(spaces > 0) >= _LEAST_ROOM) & (count(seen) >= _LEAST_ROOM / 2)
    numbers = real.cumsum() * real
    # A small or hidden space within the walls, as behind a cabinet, joins the room beside it.
    for pair in np.unique(borders(spaces)[1], axis=0):
        for part, room in (pair, pair[::-1]):
            if enclosed[part] and not real[part] and real[room]:
                numbers[part] = numbers[room]
    return numbers[spaces]


def _openings(rooms: np.ndarray, plan: np.ndarray) -> set[tuple[int, int]]:
    """The pairs of rooms that meet where a way or a door was seen, and no wall."""
    door = grown(plan & plans.DOOR > 0, _JAMB)
    way = grown(plan & (plans.FLOOR | plans.FREE | plans.LINTEL) > 0, _JAMB)
    way &= ~grown(plan & plans.THING > 0, 1)
    passable = (door | way) & ~grown(plan & plans.WALL > 0, _JAMB)
    pairs, widths = np.unique(borders(rooms * passable)[1], axis=0, return_counts=True)
    return set(map(tuple, pairs[widths >= _LEAST_OPENING].tolist()))
