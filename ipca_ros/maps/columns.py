"""A rectangle of a level map, with all that lies over and under it."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Columns:
    axes: np.ndarray  # [2, 3] the level x and y, in the map's frame
    low: np.ndarray  # [2] metres along those
    high: np.ndarray  # [2]

    @classmethod
    def around(cls, axes: np.ndarray, xyz: np.ndarray) -> "Columns":
        """The least that hold [N, 3] points."""
        level = axes @ xyz.T
        return cls(axes, level.min(1), level.max(1))

    def hold(self, xyz: np.ndarray) -> np.ndarray:
        """[N] whether each of [N, 3] points in metres lies within."""
        x, y = self.axes @ xyz.T
        return (x >= self.low[0]) & (x <= self.high[0]) & (y >= self.low[1]) & (y <= self.high[1])

    def grown(self, metres: float | np.ndarray) -> "Columns":
        return Columns(self.axes, self.low - metres, self.high + metres)

    def joined(self, other: "Columns") -> "Columns":
        return Columns(
            self.axes, np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        )

    def cut_to(self, other: "Columns") -> "Columns":
        return Columns(
            self.axes, np.maximum(self.low, other.low), np.minimum(self.high, other.high)
        )
