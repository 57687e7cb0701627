"""Which object stands on which."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ipca_ros.basics.classes import OBJECT, STANDING
from ipca_ros.cloud import Instance

# These are fixed to the building, so they neither stand on a thing nor carry one.
_FIXED = ("door", "window", "picture", "curtain", "shower curtain", "whiteboard", "pillar")
_NEVER_CARRIED = (*_FIXED, *STANDING, "stairs", "radiator", "counter")
_NEVER_CARRYING = (*_FIXED, "person", "plant", "lamp", "screen")

_LEAST_RISE = 0.1  # metres between the two bottoms; a pallet is a little higher than this
_GAP = 0.25  # metres; a screen's foot, or what a table's edge hides from below, may be this high
_SUNK = 0.1  # metres by which a thing may reach into what carries it, as a pillow does
_OVERHANG = 0.05  # metres by which a thing's middle may lie beyond the box that carries it
_LEAST_AREA = 0.5  # of the upper box's area; a thing does not balance on a much smaller one


def supports(objects: Sequence[Instance], points: Sequence[np.ndarray]) -> list[int]:
    """For each object, the id of the one that it stands on, or 0.

    `points` has each object's [P, 3] voxel means, in metres in the map's frame.
    """
    if not objects:
        return []
    centres = np.array([each.center for each in objects])
    halves = np.array([each.size for each in objects]) / 2
    axes = Rotation.from_quat([each.orientation for each in objects]).as_matrix()  # in columns
    carried = np.array([each.label not in _NEVER_CARRIED for each in objects])
    carrying = np.array([each.label not in _NEVER_CARRYING for each in objects])
    nameless = np.array([each.label == OBJECT for each in objects])

    bottoms = centres - axes[:, :, 2] * halves[:, 2:]
    reaches = np.linalg.norm(halves, axis=1) + _GAP + _OVERHANG
    nearby = KDTree(bottoms).query_ball_point(centres, reaches)
    lower = np.repeat(np.arange(len(objects)), [len(each) for each in nearby])
    upper = np.concatenate(nearby).astype(int)

    # This is the middle of the upper box's bottom, in the frame of the lower box.
    foot = np.einsum("pa,pab->pb", bottoms[upper] - centres[lower], axes[lower])
    gaps = foot[:, 2] - halves[lower, 2]
    areas = halves[:, 0] * halves[:, 1]
    possible = carried[upper] & carrying[lower] & (areas[lower] > _LEAST_AREA * areas[upper])
    possible &= (np.abs(foot[:, :2]) < halves[lower, :2] + _OVERHANG).all(1)
    possible &= (foot[:, 2] + halves[lower, 2] > _LEAST_RISE) & (gaps < _GAP)
    possible &= ~nameless[lower] | ((np.abs(gaps) < _SUNK) & (areas[lower] > areas[upper]))

    on, costs = [0] * len(objects), np.full(len(objects), np.inf)
    for top, base, gap in zip(upper[possible], lower[possible], gaps[possible], strict=True):
        if gap < -_SUNK:  # It is inside the box: on a seat or a shelf, or merely under a table.
            gap = _gap_to_surface((points[base] - bottoms[top]) @ axes[top], halves[top])
        # A nameless thing is often a heap or a fragment, so a named one under both is preferred.
        cost = abs(gap) + _GAP * nameless[base]
        if cost < costs[top]:
            on[top], costs[top] = objects[base].id, cost
    return on


def _gap_to_surface(xyz: np.ndarray, half: np.ndarray) -> float:
    """Metres down to the [P, 3] points under a box of [3] half sizes; infinite if none are.

    The points are in the box's frame, measured from the middle of its bottom.
    """
    # The box hides the surface right under it, so the rim around it counts too.
    under = (np.abs(xyz[:, :2]) < half[:2] + _SUNK).all(1)
    gaps = -xyz[under, 2]
    return float(np.abs(gaps[(gaps > -_SUNK) & (gaps < _GAP)]).min(initial=np.inf))
