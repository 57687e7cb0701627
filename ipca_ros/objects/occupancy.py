"""A result by occupied voxel, which is small however many points the cloud has."""

from bisect import bisect
from dataclasses import dataclass

import numpy as np
import torch

from ipca_ros.method.voxels import Voxels
from ipca_ros.ops.cells import cell_keys
from ipca_ros.ops.keys import COLUMNS

STOREY = 2.5  # metres under a thing, in which its floor is looked for


def by_owner(owner: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows that [V] `owner` gives to 1 to `count`, in that order, and where each one's end."""
    rows = np.flatnonzero(owner)
    numbers = owner.take(rows).astype(np.min_scalar_type(count))  # Short integers sort by radix.
    ends = np.bincount(numbers, minlength=count + 1).cumsum()[1:]
    return rows.take(numbers.argsort(kind="stable")), ends


@dataclass(frozen=True, eq=False)
class Occupancy:
    """Positions that go in and come out are [N, 3] float64 metres, in the input's frame."""

    keys: np.ndarray  # [V] sorted
    level: np.ndarray  # [V, 3] float32 metres from `origin`, with z up
    instance: np.ndarray  # [V] int32, objects counted from 1; 0 is none
    label: np.ndarray  # [V] int16, the class of each voxel's part; -1 is none
    rotation: np.ndarray  # [3, 3] from the input's frame to the level one
    origin: np.ndarray  # [3]
    size: float  # of a voxel

    @classmethod
    def of(
        cls, voxels: Voxels, instance: np.ndarray, label: np.ndarray, rotation: np.ndarray
    ) -> "Occupancy":
        keys, level = voxels.keys.cpu().numpy(), voxels.xyz.cpu().numpy()
        origin = voxels.origin_metres @ rotation
        return cls(keys, level, instance, label, rotation, origin, voxels.size)

    def objects(self, count: int) -> list[np.ndarray]:
        """The voxels of objects 1 to `count`."""
        rows, ends = by_owner(self.instance, count)
        return np.split(self.placed(rows), ends)[:-1]

    def surroundings(self, xyz: np.ndarray, reach: float) -> np.ndarray:
        """The voxels of no object that lie within `reach` of the bounds of some points."""
        level = (xyz - self.origin) @ self.rotation.T
        low, high = level.min(0) - reach, level.max(0) + reach
        # Keys sort by x first, so x is in order to within a voxel.
        run = slice(*(bisect(self.level[:, 0], x) for x in (low[0], high[0])))
        near = ((self.level[run] > low) & (self.level[run] < high)).all(1)
        return self._placed(self.level[run][near & (self.instance[run] == 0)])

    def touches(self, xyz: np.ndarray, below: float = 0) -> np.ndarray:
        """[N] whether each point is in or next to an occupied voxel, or so many metres over one."""
        keys = self._keys_of(xyz)
        if not len(self.keys):
            return np.zeros(len(keys), bool)
        highest = keys + np.array(COLUMNS)[:, None] + 1
        lowest = highest - 2 - round(below / self.size)
        found = self.keys.take(self.keys.searchsorted(lowest), mode="clip")
        return ((found >= lowest) & (found <= highest)).any(0) & (keys >= 0)

    def covers(self, xyz: np.ndarray) -> bool:
        """Whether the map has something at or under most of some points."""
        return bool(self.touches(xyz, STOREY).mean() > 0.5)

    def share_unlike(self, other: "Occupancy") -> float:
        """About what share of its voxels another map lacks, or of the other's that it lacks."""
        if not np.array_equal(self.rotation, other.rotation):
            return 1.0
        some = self._placed(self.level[:: 1 + len(self.keys) // 2000])
        shrunk = 1 - len(self.keys) / len(other.keys)
        return max(1 - len(other.locate(some)[0]) / len(some), shrunk)

    def locate(self, xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The voxels in which some points lie, and which of the points those are."""
        keys = self._keys_of(xyz)
        rows = self.keys.searchsorted(keys)
        found = np.flatnonzero(rows < self.keys.searchsorted(keys, "right"))
        return rows.take(found), found

    def placed(self, rows: np.ndarray) -> np.ndarray:
        """The means of the voxels in some rows."""
        return self._placed(self.level.take(rows, 0))

    def _keys_of(self, xyz: np.ndarray) -> np.ndarray:
        frame = np.c_[self.rotation, -self.rotation @ self.origin] / self.size
        return cell_keys(
            torch.from_numpy(np.ascontiguousarray(xyz)), torch.from_numpy(frame)
        ).numpy()

    def _placed(self, level: np.ndarray) -> np.ndarray:
        return level.astype(np.float64) @ self.rotation + self.origin
