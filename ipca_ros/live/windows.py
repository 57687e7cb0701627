"""Which part of a map of scans the model should look at next. Lengths are in metres."""

from collections.abc import Iterable

import numpy as np

from ipca_ros.maps.columns import Columns
from ipca_ros.objects.tracks import Track

MARGIN = 0.6  # around all that is judged, for the model to see it in its setting
TRUSTED = 0.15  # An object that comes nearer than this to a window's edge may go on beyond it.

_HALF_CORE = 2.4  # With its margin a window is then about one room, whatever the map's size.
_HALF_BLOCK = 0.25
_FURTHEST = 5.0  # by which a window grows to take in an object that reaches out of it
_SEEDS = 24  # places that are tried for its middle
# In changes times ticks. A chair's 200 changes are looked at at once, and a dozen after 4 s.
_WORTH_A_LOOK, _AT_ONCE = 5000, 25
_AGEING = 50  # ticks in which a block's claim doubles, so that small changes get their turn


def is_due(changes: np.ndarray, waited: np.ndarray) -> bool:
    """Noise changes a few of [B] blocks for ever, so the smaller a change, the longer it waits."""
    return bool(changes @ (waited + _AT_ONCE) >= _WORTH_A_LOOK)


def busiest(
    axes: np.ndarray, middles: np.ndarray, changes: np.ndarray, waited: np.ndarray
) -> Columns:
    """The columns of bounded size that hold the most change, from [B, 3] blocks and their [B]."""
    level, claims = middles @ axes.T, np.sqrt(changes) * (1 + waited / _AGEING)
    rows = np.r_[claims.argmax(), np.arange(0, len(level), 1 + len(level) // _SEEDS)]
    low, high = level.min(0) + _HALF_CORE, level.max(0) - _HALF_CORE
    seeds = np.where(low < high, level[rows].clip(low, np.maximum(low, high)), (low + high) / 2)
    near = np.abs(level - seeds[:, None]).max(2) <= _HALF_CORE + 1e-6
    return Columns.around(axes, middles[near[(near @ claims).argmax()]]).grown(_HALF_BLOCK)


def around(core: Columns, tracks: Iterable[Track]) -> Columns:
    """With the whole of each known object that reaches into it, and a margin."""
    tracks = [each for each in tracks if not each.doubted]
    centres = np.reshape([each.seen.center for each in tracks], (-1, 3))
    bounds = core
    for row in np.flatnonzero(core.grown(_FURTHEST).hold(centres)):
        xyz = np.vstack([tracks[row].xyz, tracks[row].whole.sample])
        if core.hold(xyz).any():
            bounds = bounds.joined(Columns.around(core.axes, xyz))
    return bounds.cut_to(core.grown(_FURTHEST)).grown(MARGIN)
