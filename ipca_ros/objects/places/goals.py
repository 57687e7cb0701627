"""Where a round robot should stand to face an object."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from ipca_ros.errors import InputError
from ipca_ros.objects.places import plans
from ipca_ros.objects.places.masks import closed, grown, shrunk
from ipca_ros.objects.places.polygons import footprint, holds
from ipca_ros.objects.places.storeys import Storey, storey_at
from ipca_ros.objects.places.tiles import CELL, Frame
from ipca_ros.objects.places.ways import FLOOR_GAP, off_floor, reachable

_LARGEST_RADIUS = 5.0  # metres; a larger number is in the wrong unit

# These lengths are in cells.
_REACH = 150 / CELL  # from the robot's edge to the object; from further it is not "at" the object
_MARGIN = 8 / CELL  # a point may lie this far from the middle of the cell of its voxel's mean
_COMFORT = 15 / CELL  # of further clearance, which keeps a goal out of a planner's highest costs
_FOOTING = 10 / CELL  # around a goal must be floor, which keeps it from the edge of what was seen
_TOUCHING = 1.5  # what is this near to an object is in a cell beside it
_BESIDE = 30 / CELL  # a tall thing this near to an object is the shelf that holds it, or the like
_POCKET = 2 * (100 / CELL) ** 2  # a clear area smaller than 2 m² may be shut in by furniture

# A spot's cost is its distance from the object in cells, plus these.
_OFF_CENTRE = 0.4  # for each cell from the object's middle, which favours the middle of a side
_DETOUR = 0.1  # for each cell from the robot, which favours the robot's side
_OVER_THINGS = 2.0  # for each cell of other things between the spot and the object
_OFF_LEVEL = 4.0  # for each cell from the floor to its bottom, which favours its own split level
_CRAMPED = 40 / CELL  # for lacking the further clearance
_GHOSTS = 100 / CELL  # for points that the model calls ghosts, since it may be wrong
_NO_FLOOR_SEEN = 50 / CELL  # for standing on free space alone
_UNSEEN = 200 / CELL  # times the unseen share of the ground around, which may hide an obstacle
_SHUT_IN = 200 / CELL  # for the least of pockets, which may lie under a table that was not seen

_NO_FLOOR = "the map shows no floor near it"


@dataclass(frozen=True)
class Goal:
    """A pose on the floor, in the map's frame, whose x points at the object and whose z is up."""

    position: tuple[float, ...]  # x, y, z in metres
    yaw: float  # radians about up; from the map's x if the map's z is up
    orientation: tuple[float, ...]  # quaternion x, y, z, w


def checked(radius: float, start: Sequence[float] | None) -> np.ndarray | None:
    """`start` as [3] metres, if both are fit for use."""
    if not (isinstance(radius, Real) and 0 < float(radius) <= _LARGEST_RADIUS):
        raise InputError(
            f"radius must be above 0 and at most {_LARGEST_RADIUS:g} metres, not {radius!r}"
        )
    if start is None:
        return None
    values = np.asarray(start, object)
    numbers = values.shape == (3,) and all(isinstance(each, Real) for each in values)
    if not (numbers and np.isfinite(values.astype(float)).all()):
        raise InputError(f"start must be three finite numbers, x, y and z in metres, not {start!r}")
    return values.astype(float)


def find_goal(
    storeys: Sequence[Storey], frame: Frame, xyz: np.ndarray, radius: float,
    start: np.ndarray | None,
) -> Goal | str:  # fmt: skip
    """The best goal for an object of [P, 3] points, or the reason why there is none.

    `start` is the robot's [3] position. All are metres in the map's frame.
    """
    level = frame.level(xyz)
    # A few of an object's points may have strayed to another storey.
    storey = storey_at(storeys, np.append(level[:, :2].mean(0), np.quantile(level[:, 2], 0.25)))
    if storey is None:
        return _NO_FLOOR
    cells = radius * 100 / CELL
    points = (level[:, :2] - storey.corner) / CELL
    # The window also holds whatever could touch a robot at the furthest spot.
    rim = _REACH + 2 * cells + _MARGIN + _COMFORT
    low = np.maximum(points.min(0) - rim, 0).astype(int)
    window = tuple(map(slice, low, (points.max(0) + rim).astype(int) + 1))
    rated = _rated_spots(storey.plan[window], points - low, cells)
    if isinstance(rated, str):
        return rated
    spots, costs = rated[0] + low, rated[1]
    floors = storey.floor_at(spots * CELL + storey.corner)
    costs += _OFF_LEVEL * np.abs(floors - level[:, 2].min()) / CELL

    if start is not None:
        robot = frame.level(start)
        robots_storey = storey_at(storeys, robot)
        if robots_storey is None:
            return "the robot is not on any floor of the map"
        if robots_storey is not storey:
            return "it is on another storey than the robot, or in a part of the map that lies apart"
        cell = (robot[:2] - storey.corner) / CELL
        costs += _DETOUR * np.linalg.norm(spots - cell, axis=1)
        costs[~reachable(storey, cell.astype(int), cells)[tuple(spots.T)]] = np.inf
        if np.isinf(costs).all():
            return f"the map shows no way to it for a robot of radius {radius:g} m"

    spot = spots[costs.argmin()] + 0.5
    return _goal(storey, frame, spot * CELL + storey.corner, _middle(points) - spot)


def _middle(points: np.ndarray) -> np.ndarray:
    """That of [P, 2] points which is nearest to the middle of their bounds.

    The middle itself is not on an L-shaped thing.
    """
    middle = (points.min(0) + points.max(0)) / 2
    return points[np.linalg.norm(points - middle, axis=1).argmin()]


def _rated_spots(
    plan: np.ndarray, points: np.ndarray, radius: float
) -> tuple[np.ndarray, np.ndarray] | str:
    """[S, 2] cells where a robot can stand and their [S] costs, or the reason why there are none.

    The object's [P, 2] `points` and `radius` are counted in cells too.
    """
    own = np.zeros(plan.shape, bool)
    cells = points.astype(int).clip(0, np.subtract(plan.shape, 1))
    own[tuple(cells.T)] = True
    distance, nearest = ndimage.distance_transform_edt(~own, return_indices=True)
    # Free space is known in cubes of about three cells.
    seen = grown(plan & (plans.FLOOR | plans.FREE) > 0, 1.5)
    ground = closed(seen, FLOOR_GAP)
    allowed = shrunk(ground, _FOOTING) & (distance <= radius + _REACH)
    if not allowed.any():
        return _NO_FLOOR

    blocked = own | (plan & (plans.OBSTACLE | plans.PERSON) > 0)
    blocked |= off_floor(plan, plans.BELOW | plans.SILL)
    clear = ~grown(blocked, radius + _MARGIN)
    spots = np.argwhere(allowed & clear)
    # A low sensor sees the floor under a bed, and may see nothing of the bed over it.
    outline = np.array(footprint(np.pad(points, ((0, 0), (0, 1))), (0, 0, 1), 1))[:, :2]
    spots = spots[~holds(outline, spots + 0.5)]
    if not len(spots):
        return f"no floor near it is clear of obstacles by {radius * CELL / 100:g} m"

    at, middle = tuple(spots.T), _middle(cells)
    costs = distance[at] + _OFF_CENTRE * np.linalg.norm(spots - middle, axis=1)
    costs += _CRAMPED * grown(blocked, radius + _MARGIN + _COMFORT)[at]
    costs += _GHOSTS * grown(plan & plans.GHOST > 0, radius + _MARGIN)[at]
    costs += _UNSEEN * ndimage.uniform_filter(~seen, int(2 * radius + _COMFORT), float)[at]
    costs += _NO_FLOOR_SEEN * ~grown(plan & plans.FLOOR > 0, _FOOTING)[at]
    areas, _ = ndimage.label(clear & ground)
    costs += _SHUT_IN * (1 - np.bincount(areas.ravel())[areas[at]] / _POCKET).clip(0)
    costs += _sight_costs(plan, distance, spots, nearest[:, at[0], at[1]].T, middle)
    if np.isinf(costs).all():
        return "all the clear floor near it is behind a wall"
    return spots, costs


def _goal(storey: Storey, frame: Frame, xy: np.ndarray, heading: np.ndarray) -> Goal:
    """From a [2] position in the frame's centimetres, and a [2] direction."""
    position = frame.placed(np.append(xy, storey.floor_at(xy)))
    yaw = float(np.arctan2(heading[1], heading[0]))
    turn = Rotation.from_matrix(frame.rotation.T) * Rotation.from_euler("z", yaw)
    return Goal(tuple(position.tolist()), yaw, tuple(turn.as_quat().tolist()))


def _sight_costs(
    plan: np.ndarray, distance: np.ndarray, spots: np.ndarray, nearest: np.ndarray,
    middle: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """[S] the cost of what lies between [S, 2] spots and an object; infinite for a wall.

    `distance` is each cell's from the object. `nearest` is the object's cell for each spot, and
    `middle` is its [2] middle.
    """
    # A picture shares its cells with the wall's face. The wall's other face lies beyond them.
    apart = distance > _TOUCHING
    walls = (plan & (plans.WALL | plans.DOOR) > 0) & apart
    # Tall furniture may hide the wall behind it.
    walls |= (plan & plans.HIGH_THING > 0) & (plan & plans.THING > 0) & (distance > _BESIDE)
    # Thickened, a wall has no diagonal gap for a line to slip through.
    walls = (closed(walls, 2) & (distance > 0)) | (grown(walls, 1) & apart)
    things = (plan & plans.THING > 0) & apart
    costs = _sums(np.where(walls, np.inf, _OVER_THINGS * things), spots, nearest)

    # A thin wall has no other face. It counts unless the object hangs on it.
    full_height = (plan & plans.WALL > 0) & (plan & (plans.HIGH_THING | plans.LINTEL) > 0)
    touched = full_height & ~apart
    if touched.any() and not grown(touched, 2 * _TOUCHING)[tuple(middle)]:
        costs += _sums(np.where(grown(touched, 1), np.inf, 0), spots, middle[None])
    return costs


def _sums(weights: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """[S] the sums of [X, Y] weights along the lines from [S, 2] cells to [S or 1, 2] cells."""
    firsts, spans = starts.astype(np.float32) + 0.5, (ends - starts).astype(np.float32)
    lengths = np.linalg.norm(spans, axis=1)
    steps = np.linspace(0, 1, int(lengths.max()) + 2, dtype=np.float32)
    x, y = ((firsts[:, [axis]] + spans[:, [axis]] * steps).astype(np.int32) for axis in (0, 1))
    return weights.take(x * weights.shape[1] + y).mean(1) * lengths
