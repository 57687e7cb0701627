"""Reflections. A window shows a lidar furniture outside, where there is none.

A ghost has no floor around it and no room of its own: looking out from it, seen from above, one
finds the nearest floor on the far side of a wall.
"""

from dataclasses import replace

import numpy as np

from ipca_ros.maps.storeys import Storeys, heights
from ipca_ros.method.labels import Labels
from ipca_ros.method.voxels import Voxels
from ipca_ros.ops.compiling import compiled

_COLUMN = 0.1  # metres
_RAYS = np.exp(2j * np.pi * np.arange(36) / 36) / 2  # one step of each: half a column
_STEPS, _NEAR = 100, 15  # of a ray; and beyond the nearest floor, within which floor counts
_GAP = 3  # steps from a ghost's middle to the wall, at least
# These are set into walls, so the gap counts from their edge.
_BUILT_IN = ("cabinet", "bookshelf", "refrigerator", "door", "window", "curtain", "picture")


def without_ghosts(
    voxels: Voxels, labels: Labels, storeys: Storeys, classes: tuple[str, ...]
) -> Labels:
    """The same labels, in which ghosts score nothing."""
    is_floor, is_wall = np.isin(classes, "floor"), np.isin(classes, ("wall", "window", "door"))
    # The plan wraps around, so that strays do not make it large.
    side = 1 << min(max(int(np.sqrt(len(voxels.keys))).bit_length(), 8), 11)
    arrays = [each.cpu().numpy() for each in (voxels.xyz, labels.label, labels.proposal)]
    by_storey = [arrays]
    if cuts := storeys.cuts(voxels.size):
        storey = np.searchsorted(cuts, heights(voxels).cpu().numpy(), "right")
        by_storey = [[each[storey == n] for each in arrays] for n in range(len(cuts) + 1)]
    built_in = np.isin(classes, _BUILT_IN)[labels.scores.argmax(1).cpu().numpy()]
    real, tall = np.ones(len(built_in), bool), 2 * (_COLUMN / voxels.size) ** 2
    for xyz, label, proposal in by_storey:
        plan, middles = _plan(xyz, label, proposal, is_floor, is_wall, len(real), side)
        real &= ~_behind_walls(plan, middles, built_in, tall)
    return replace(labels, scores=labels.scores * labels.scores.new_tensor(real)[:, None])


@compiled(nogil=True)
def _plan(
    xyz: np.ndarray, label: np.ndarray, proposal: np.ndarray,
    is_floor: np.ndarray, is_wall: np.ndarray, count: int, side: int,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """[side, side, 3] each column's voxels of floor, those of wall, and a proposal in it plus 1.

    Also [count, 3]: the sums of each proposal's x and y, in columns, and its voxels.
    """
    plan, sums = np.zeros((side, side, 3), np.int32), np.zeros((count, 3))
    for row in range(len(xyz)):
        x, y, number = xyz[row, 0] / _COLUMN, xyz[row, 1] / _COLUMN, proposal[row]
        i, j = int(np.floor(x)) & side - 1, int(np.floor(y)) & side - 1
        if number >= 0:
            sums[number, 0] += x
            sums[number, 1] += y
            sums[number, 2] += 1
            plan[i, j, 2] = number + 1
        if label[row] >= 0:
            plan[i, j, 0] += is_floor[label[row]] and number < 0
            plan[i, j, 1] += is_wall[label[row]]
    return plan, sums


@compiled(nogil=True)
def _behind_walls(
    plan: np.ndarray, sums: np.ndarray, built_in: np.ndarray, tall: float
) -> np.ndarray:
    """[count] bool. `tall` voxels of wall in a column block the view."""
    ghosts, wrap = np.zeros(len(sums), np.bool_), len(plan) - 1
    floor, hidden = np.empty(len(_RAYS), np.int64), np.empty(len(_RAYS), np.bool_)
    for number in np.flatnonzero(sums[:, 2]):
        middle, walled = complex(sums[number, 0], sums[number, 1]) / sums[number, 2], 0
        for ray in range(len(_RAYS)):
            floor[ray], own, wall = 2 * _STEPS, 0, -1
            for step in range(_STEPS):
                if step > floor[ray] + 2:  # floor may reach a little under a wall
                    break
                at = middle + step * _RAYS[ray]
                i, j = int(np.floor(at.real)), int(np.floor(at.imag))
                own = step if plan[i & wrap, j & wrap, 2] == number + 1 else own
                wall = step if plan[i & wrap, j & wrap, 1] >= tall else wall
                if plan[i & wrap, j & wrap, 0] and step < floor[ray]:
                    around = 0  # the feet of a ghost can pass for a little floor
                    for near in range(25):
                        around += plan[i + near // 5 - 2 & wrap, j + near % 5 - 2 & wrap, 0] > 0
                    floor[ray] = step if around >= 13 else floor[ray]
            hidden[ray], walled = wall > own * built_in[number] + _GAP, walled + (wall >= 0)
        counting = floor <= min(floor.min() + _NEAR, _STEPS)
        mostly = (hidden & counting).sum() > 0.7 * counting.sum()
        ghosts[number] = mostly and walled < 0.8 * len(_RAYS)
    return ghosts
