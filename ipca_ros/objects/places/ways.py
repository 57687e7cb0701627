"""Where a round robot can get to on one storey."""

import numpy as np
from scipy import ndimage

from ipca_ros.objects.places import plans
from ipca_ros.objects.places.masks import closed, grown
from ipca_ros.objects.places.storeys import Storey
from ipca_ros.objects.places.tiles import CELL

# These lengths are in cells.
FLOOR_GAP = 20 / CELL  # the radius of a gap in seen floor, as between a lidar's rings
_NARROWEST = 10 / CELL  # the least radius, lest a way lead through the holes in a sparse wall
_BLIND = 150 // CELL  # around a robot that has not moved, the map may show nothing
_WEDGED = 30 / CELL  # more than its width from any clear cell, a robot is taken to be stuck


def off_floor(plan: np.ndarray, bits: int) -> np.ndarray:
    """The cells with any of the bits and no floor around them, unlike a rug or a reflection."""
    return (plan & bits > 0) & ~closed(grown(plan & plans.FLOOR > 0, 1), FLOOR_GAP)


def reachable(storey: Storey, cell: np.ndarray, radius: float) -> np.ndarray:
    """The cells of a storey to which a robot of `radius` cells can drive from a [2] cell.

    People and ghosts are not in its way, since they will have gone.
    """
    obstacles = (storey.plan & plans.OBSTACLE > 0) | off_floor(storey.plan, plans.BELOW)
    # Noise makes a doorway look narrower than it is, so the robot is let off half a cell.
    clear = ~grown(obstacles, max(radius - 0.5, _NARROWEST))
    passable = clear & storey.indoors

    furthest = 2 * radius + _WEDGED
    rim = max(_BLIND, int(furthest))
    low = np.maximum(cell - rim, 0)
    window = tuple(map(slice, low, cell + rim + 1))
    if not storey.indoors[tuple(cell)]:
        passable[window] = clear[window]
    regions, _ = ndimage.label(passable, np.ones((3, 3)))

    # The robot may stand nearer to a thing than its radius, or be in the map itself. It then
    # leaves by the nearest clear cell that no wall parts from it.
    walls = grown(storey.plan[window] & (plans.WALL | plans.DOOR | plans.STEP) > 0, 1)
    exits = np.argwhere(passable[window] & _nearest_part(~walls, cell - low))
    lengths = np.linalg.norm(exits + low - cell, axis=1)
    if lengths.min(initial=np.inf) > furthest:
        return np.zeros_like(passable)
    return regions == regions[window][tuple(exits[lengths.argmin()])]


def _nearest_part(mask: np.ndarray, cell: np.ndarray) -> np.ndarray:
    """The connected part of a mask that is nearest to a [2] cell."""
    parts, _ = ndimage.label(mask)
    cells = np.argwhere(mask)
    if not len(cells):
        return mask
    return parts == parts[tuple(cells[np.linalg.norm(cells - cell, axis=1).argmin()])]
