"""A map's own time, and how the scans of each time are to move.

Every cell knows when it was seen. A submap is so the cells of one stretch of the robot's path, and
no cell is held twice however often the robot comes back.
"""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

Stamps = TypeVar("Stamps", int, np.ndarray)

TICKS_A_SECOND = 100
_TICK = 10**9 // TICKS_A_SECOND  # nanoseconds
_USUAL_STEP = 10  # ticks between scans whose stamps say nothing
_LONGEST_STEP = 3600 * TICKS_A_SECOND  # A longer gap is another clock's; it would use up the ticks.


@dataclass
class Clock:
    """Ticks go on when stamps go back, as a bag loops, and last for 497 days of scans."""

    tick: int = 0  # of the last scan
    stamp: int = 0  # nanoseconds, likewise

    def advance(self, stamp: int) -> int:
        step = stamp // _TICK - self.stamp // _TICK
        usable = self.tick and stamp > self.stamp and step < _LONGEST_STEP
        self.tick, self.stamp = self.tick + (max(step, 1) if usable else _USUAL_STEP), stamp
        return self.tick

    def tick_at(self, stamps: Stamps) -> Stamps:
        """For nanoseconds of the clock that stamped the last scan."""
        return self.tick + stamps // _TICK - self.stamp // _TICK


@dataclass(frozen=True, eq=False)
class Correction:
    """Submap k has the ticks from `starts[k]` to the next start. Earlier ones stay put."""

    starts: np.ndarray  # [K] ascending
    moves: np.ndarray  # [K, 4, 4] in metres, from where a submap was to where it belongs

    @property
    def earliest(self) -> int:
        return max(int(self.starts[0]), 1)

    def apply(self, xyz: np.ndarray, ticks: np.ndarray) -> np.ndarray:
        """Where [N, 3] points that were seen at [N] ticks belong."""
        submap = self.starts.searchsorted(ticks, "right")
        moves = np.concatenate([np.eye(4)[None], self.moves])
        moved = moves[:, :3, 3].take(submap, 0)
        for axis in range(3):
            moved += moves[:, :3, axis].take(submap, 0) * xyz[:, axis, None]
        return moved


def disturbance(moves: np.ndarray, places: np.ndarray) -> np.ndarray:
    """[K] metres by which [K, 4, 4] moves shift what a sensor sees from [K, 3] places."""
    usual_range = 3.0  # metres
    shifts = np.einsum("kab,kb->ka", moves[:, :3, :3], places) + moves[:, :3, 3] - places
    angles = np.linalg.norm(moves[:, :3, :3] - np.eye(3), axis=(1, 2)) / np.sqrt(2)
    return np.linalg.norm(shifts, axis=1) + usual_range * angles
