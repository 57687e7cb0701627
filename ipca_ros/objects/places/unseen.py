"""The parts of rooms that were not seen, as a camera leaves them behind things and in corners."""

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull

from ipca_ros.objects.places.masks import grown

_GAP = 4  # squares; a room does not spread through a gap in a wall that is under twice as wide


def with_unseen(spaces: np.ndarray, walls: np.ndarray) -> np.ndarray:
    """[X, Y] rooms, counted from 1, each with the squares of no room that are likely its own.

    Those lie in the least rectangle around it, on its side of the [X, Y] `walls`.
    """
    spaces, wide = spaces.copy(), ~grown(walls, _GAP)
    for number, squares in ndimage.value_indices(spaces, ignore_value=0).items():
        box, inside = _rectangle(np.transpose(squares), spaces.shape)
        own, vacant = spaces[box] == number, inside & (spaces[box] == 0)
        in_sight = _in_sight(vacant & wide[box], own, walls[box])
        reached = ndimage.binary_propagation(own, mask=in_sight) & ~own
        # From the open middle it goes on up to the walls.
        reached = ndimage.binary_dilation(reached, iterations=_GAP + 1, mask=vacant & ~walls[box])
        spaces[box][reached] = number
    return spaces


def _in_sight(squares: np.ndarray, room: np.ndarray, walls: np.ndarray) -> np.ndarray:
    """Those of the squares that no wall parts from the nearest of a room's. All are masks."""
    result, starts = squares.copy(), np.array(np.nonzero(squares))  # [2, N]
    if not starts.size:
        return result
    nearest = ndimage.distance_transform_edt(~room, return_distances=False, return_indices=True)
    ways = nearest[:, squares] - starts
    barred = grown(walls, 1) & ~room  # It is thickened, so that no slanted way slips through.
    is_open = np.ones(starts.shape[1], bool)
    for share in np.linspace(0, 1, np.abs(ways).max() + 1):
        is_open &= ~barred[tuple(np.rint(starts + share * ways).astype(int))]
    result[squares] = is_open
    return result


def _rectangle(squares: np.ndarray, shape: tuple[int, ...]) -> tuple[tuple[slice, ...], np.ndarray]:
    """The least rectangle of any turn around [N, 2] squares, as a mask within a box of a plan."""
    hull = ConvexHull(squares)
    across = hull.equations[:, :2]  # One of its sides lies along a side of the hull.
    axes = np.stack([across, across @ [[0, 1], [-1, 0]]], 1)  # [sides, 2, 2]
    along = axes @ squares[hull.vertices].T
    best = np.ptp(along, axis=2).prod(1).argmin()
    axes, low, high = axes[best], along[best].min(1), along[best].max(1)

    corners = np.array([(a, b) for a in (low[0], high[0]) for b in (low[1], high[1])]) @ axes
    first, last = (
        np.rint(e).astype(int).clip(0, shape) for e in (corners.min(0), corners.max(0) + 1)
    )
    box = tuple(map(slice, first, last))
    places = np.moveaxis(np.mgrid[box], 0, -1) @ axes.T
    return box, ((places >= low) & (places <= high)).all(2)
