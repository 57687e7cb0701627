"""Sparse grids, and the tables that say which voxel feeds which."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numba import njit, prange
from torch import Tensor

from ipca_ros.ops.bridge import share_threads, view
from ipca_ros.ops.keys import COLUMNS, halve


@dataclass(frozen=True, eq=False)
class Rulebook:
    """For each kernel offset, in conv3d's order, the row that feeds each row; -1 is none."""

    sources: Tensor  # [K, outputs] int32
    # [K, inputs] int32, the row that each input feeds. None where that is `sources` with offsets
    # reversed, as it is when inputs and outputs are the same voxels.
    targets: Tensor | None = None


@dataclass(frozen=True, eq=False)
class SparseGrid:
    keys: Tensor  # [V] int64, sorted and distinct

    @cached_property
    def submanifold(self) -> Rulebook:
        """3x3x3, from this grid onto itself."""
        if self.keys.device.type != "cpu":
            return Rulebook(neighbour_table_twin(self.keys))
        share_threads()
        return Rulebook(torch.from_numpy(_neighbour_table(view(self.keys), np.array(COLUMNS))))

    @cached_property
    def coarser(self) -> tuple["SparseGrid", Rulebook, Rulebook]:
        """The grid of twice the cell size, the 2x2x2 step down to it, and its inverse."""
        parent_keys, place = halve(self.keys)
        keys, parent = torch.unique(parent_keys, return_inverse=True)
        rows = torch.arange(len(parent), device=keys.device)
        down = torch.full((8, len(keys)), -1, dtype=torch.int32, device=keys.device)
        up = down.new_full((8, len(parent)), -1)
        down[place, parent] = rows.int()
        up[place, rows] = parent.int()
        return SparseGrid(keys), Rulebook(down, up), Rulebook(up, down)


def neighbour_table_twin(keys: Tensor) -> Tensor:
    """[27, V] int32 rows of the neighbours of [V] sorted keys."""
    wanted = keys + keys.new_tensor([column + z for column in COLUMNS for z in (-1, 0, 1)])[:, None]
    rows = torch.searchsorted(keys, wanted).clamp(max=len(keys) - 1)
    return torch.where(keys[rows] == wanted, rows, -1).int()


@njit(cache=True, parallel=True, nogil=True)
def _neighbour_table(keys: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The keys shifted to a column are sorted too, so one merge finds that column for all."""
    count = len(keys)
    table = np.empty((27, count), np.int32)
    for column in prange(9):
        table[3 * column : 3 * column + 3] = -1
        first = 0
        for row in range(count):
            lowest = keys[row] + columns[column] - 1
            while first < count and keys[first] < lowest:
                first += 1
            other = first
            while other < count and keys[other] <= lowest + 2:
                table[3 * column + keys[other] - lowest, row] = other
                other += 1
    return table
