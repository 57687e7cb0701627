"""Storeys: the height of each floor everywhere, also where it was not seen, and its plan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ipca_ros.objects.places import plans
from ipca_ros.objects.places.masks import closed
from ipca_ros.objects.places.tiles import CELL, PATCH, TILE, Kind, Tiles

# Lengths are in centimetres.
_STEP = 14  # between two patches; a stair's step is higher, and a steep ramp rises less
_HEADROOM = 170  # floors that are nearer in height than this are levels of one storey
_FEWEST_VOXELS = 3  # of floor in a patch; fewer are strays
_LEAST_FLOOR = 6  # patches at one height, about 1 m², that show a storey
_LEAST_LEVEL = 16  # patches that show a split level; fewer may be a mislabelled table or bed
_LEAST_WALL = 100  # the height of a stretch of wall whose foot hints at the floor
_FEWEST_FEET = 8  # patches, about 3 m of wall, that show a storey with no floor
_UNDER_FEET = 10  # the floor is at least about this far under the lowest wall that was seen
_SUNK = 30  # a position that is no further under a floor than this is on that storey
_SKY = 2**30  # the top of the highest storey
_LEAST_STOREY = 230  # from floor to floor
_UNSEEN = 50  # the radius of the largest gap in a map that is taken to be indoors


@dataclass(frozen=True, eq=False)
class Storey:
    tiles: Tiles
    corner: np.ndarray  # [2] the least x and y of its rectangle, at a tile's corner
    heights: np.ndarray  # [X, Y] int32, of the floor in each patch of that rectangle
    top: int = _SKY  # the height at which the storey above begins

    @cached_property
    def plan(self) -> np.ndarray:
        """[8 X, 8 Y] uint16 cells, with the bits of `plans`."""
        patches, cells, scale = TILE // PATCH, TILE // CELL, PATCH // CELL
        plan = np.zeros(np.multiply(self.heights.shape, scale), np.uint16)
        first_x, first_y = (self.corner // TILE).tolist()
        for (x, y), tile in self.tiles.items():
            x, y = x - first_x, y - first_y
            heights = self.heights[x * patches : (x + 1) * patches, y * patches : (y + 1) * patches]
            own = plan[x * cells : (x + 1) * cells, y * cells : (y + 1) * cells]
            own[:] = plans.plan_of(tile, heights, self.top)
        for view, heights in ((plan, self.heights), (plan.T, self.heights.T)):
            jumps = np.abs(np.diff(heights, axis=0)) > _STEP
            view[scale::scale][jumps.repeat(scale, 1)] |= plans.STEP
        return plan

    @cached_property
    def indoors(self) -> np.ndarray:
        """[8 X, 8 Y] the cells over which anything was seen, and the small gaps between them."""
        seen = plans.FLOOR | plans.FREE | plans.CEILING | plans.THING | plans.HIGH_THING
        seen |= plans.WALL | plans.LINTEL | plans.DOOR | plans.PERSON
        return closed(self.plan & seen > 0, _UNSEEN / CELL)

    def floor_at(self, xy: np.ndarray) -> np.ndarray:
        """[...] the floor's height under [..., 2] positions, or at the nearest edge."""
        patches = ((xy - self.corner) // PATCH).clip(0, np.subtract(self.heights.shape, 1))
        return self.heights[tuple(np.moveaxis(patches.astype(int), -1, 0))]

    def covers(self, xy: np.ndarray) -> bool:
        """Whether a [2] position lies in its rectangle."""
        patch = (xy - self.corner) / PATCH
        return bool(((patch >= 0) & (patch < self.heights.shape)).all())


def storey_at(storeys: Sequence[Storey], position: np.ndarray) -> Storey | None:
    """The highest storey under a [3] position, or else one whose floor is just above it."""
    rises = {
        each: position[2] - each.floor_at(position[:2])
        for each in storeys
        if each.covers(position[:2])
    }
    under = [each for each, rise in rises.items() if rise > -_SUNK]
    near = [each for each, rise in rises.items() if rise > -_HEADROOM]
    return min(under or near, key=lambda each: abs(rises[each]), default=None)


def find_storeys(tiles: Tiles) -> tuple[Storey, ...]:
    """Parts of a map that do not touch have their own storeys, so that strays cost nothing."""
    if not tiles:
        return ()
    keys = list(tiles)
    sites = _groups(np.array(keys), 1)
    storeys = []
    for site in range(sites.max() + 1):
        own = {keys[row]: tiles[keys[row]] for row in np.flatnonzero(sites == site)}
        places = np.array(list(own))
        corner = places.min(0) * TILE
        shape = tuple((np.ptp(places, axis=0) + 1) * (TILE // PATCH))
        runs = np.vstack([tile.runs for tile in own.values()])
        runs[:, 1:3] -= corner // PATCH
        floors = list(_seen_floors(runs, shape))
        floors += _unseen_floors(runs, shape, floors)
        # Rounded, so that the tiles' plans stay valid when a height changes by a little.
        levels = [int(np.median(heights)) // _STEP * _STEP for heights in floors]
        for heights, level in zip(floors, levels, strict=True):
            top = min((each for each in levels if each > level + _LEAST_STOREY), default=_SKY)
            storeys.append(Storey(own, corner, heights, top))
    return tuple(storeys)


def _groups(places: np.ndarray, reach: float) -> np.ndarray:
    """[N] numbers of the groups that form if [N, D] places within `reach` on each axis join."""
    tree = KDTree(places, balanced_tree=False, compact_nodes=False)
    pairs = tree.query_pairs(reach, p=np.inf, output_type="ndarray")
    links = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), (len(places), len(places)))
    return connected_components(links, directed=False)[1]


def _commonest(heights: np.ndarray, reach: int) -> tuple[int, int]:
    """The one of [N] heights that has most others within `reach`, and how many that are."""
    ordered = np.sort(heights)
    counts = ordered.searchsorted(ordered + reach, "right") - ordered.searchsorted(ordered - reach)
    return int(ordered[counts.argmax()]), int(counts.max())


def _seen_floors(runs: np.ndarray, shape: tuple[int, ...]) -> Iterator[np.ndarray]:
    """The [X, Y] heights of each storey whose floor was seen, the largest first."""
    kind, x, y, _, z, _, voxels = runs.T
    x, y, z = (each[(kind == Kind.FLOOR) & (voxels >= _FEWEST_VOXELS)] for each in (x, y, z))
    if len(z) < _LEAST_FLOOR:
        return
    # A sheet is floor that a wheel can cross, so it follows ramps and a mapper's drift.
    sheets = _groups(np.c_[x, y, z / _STEP], 1)
    sizes = np.bincount(sheets)
    true = np.bincount(sheets, _floor_votes(runs, np.c_[x, y], z))[sheets] >= 0
    x, y, z, sheets = x[true], y[true], z[true], sheets[true]
    while len(z):
        usual, count = _commonest(z, _STEP // 2)
        if count < _LEAST_FLOOR:
            return
        offsets = np.abs(z - usual)
        level = np.isin(sheets, sheets[offsets < _STEP])
        split_level = np.isin(sheets, sheets[offsets < _HEADROOM]) & (sizes[sheets] >= _LEAST_LEVEL)
        rows = np.flatnonzero(level | split_level)
        # Of several floors in one patch, that nearest to the usual height is taken.
        rows = rows[offsets[rows].argsort(kind="stable")]
        rows = rows[np.unique(x[rows] * shape[1] + y[rows], return_index=True)[1]]
        heights, unseen = np.zeros(shape, np.int32), np.ones(shape, bool)
        heights[x[rows], y[rows]], unseen[x[rows], y[rows]] = z[rows], False
        nearest = ndimage.distance_transform_edt(unseen, None, False, True)
        heights = heights[tuple(nearest)]
        # Where a bent map's floor was not seen, it slopes and has no step.
        heights[unseen] = ndimage.uniform_filter(heights, 3, float)[unseen].round()
        yield heights
        others = np.abs(z - heights[x, y]) > _HEADROOM
        x, y, z, sheets = x[others], y[others], z[others], sheets[others]


def _floor_votes(runs: np.ndarray, patches: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """[N] for floor at [N, 2] patches and [N] heights: positive if it is, negative if a ceiling.

    The model may take a ceiling for the floor above. But walls rise from a floor, and end at a
    ceiling.
    """
    others = runs[runs[:, 0] != Kind.FLOOR]
    trees = (KDTree(each, balanced_tree=False) for each in (patches, others[:, 1:3]))
    pairs = KDTree.sparse_distance_matrix(*trees, 0.5, output_type="ndarray")
    rows, beside = pairs["i"], others[pairs["j"]]
    bottom, top = beside[:, 3] - heights[rows], beside[:, 5] - heights[rows]
    rises = (beside[:, 0] == Kind.WALL) & (bottom < _LEAST_WALL) & (top > _LEAST_WALL / 2)
    ends = np.abs(top) < _STEP
    ends &= (beside[:, 0] == Kind.CEILING) | (bottom < -_LEAST_WALL / 2)
    return np.bincount(rows, rises * 1.0 - ends, len(heights))


def _unseen_floors(
    runs: np.ndarray, shape: tuple[int, ...], seen: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """The [X, Y] heights of the other storeys, which are flat and lie under their walls' feet."""
    kind, x, y, bottom, _, top, _ = runs.T
    unexplained = (kind == Kind.WALL) & (top - bottom >= _LEAST_WALL)

    def explained_by(heights: np.ndarray) -> np.ndarray:
        rise = bottom - heights[x, y]
        # A wall may begin high up because furniture hides it. Only a ceiling ends a storey.
        ceiling, rows = np.full(shape, _SKY), (kind == Kind.CEILING) & (rise > _HEADROOM)
        np.minimum.at(ceiling, (x[rows], y[rows]), rise[rows])
        return (rise > -_HEADROOM) & (rise < np.maximum(ceiling[x, y], _LEAST_STOREY))

    for heights in seen:
        unexplained &= ~explained_by(heights)
    floors = []
    while unexplained.sum() >= _FEWEST_FEET:
        feet = bottom[unexplained]
        usual, count = _commonest(feet, _HEADROOM // 4)
        if count < _FEWEST_FEET:
            break
        # The very lowest feet may be reflections.
        lowest = np.quantile(feet[np.abs(feet - usual) < _HEADROOM / 2], 0.05)
        floors.append(np.full(shape, lowest - _UNDER_FEET, np.int32))
        unexplained &= ~explained_by(floors[-1])
    return floors
