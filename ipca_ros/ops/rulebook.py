"""The tables that say which voxel feeds which."""

from dataclasses import dataclass

import numpy as np
import torch
from numba import prange
from torch import Tensor

from ipca_ros.basics.device import upload
from ipca_ros.ops.bridge import share_threads, view
from ipca_ros.ops.compiling import compiled
from ipca_ros.ops.dispatch import Primitive
from ipca_ros.ops.keys import COLUMNS


@dataclass(frozen=True, eq=False)
class Rulebook:
    """For each kernel offset, in conv3d's order, the row that feeds each row; -1 is none."""

    sources: Tensor  # [K, outputs] int32
    # [K, inputs] int32, the row that each input feeds. None where that is `sources` with offsets
    # reversed, as it is when inputs and outputs are the same voxels.
    targets: Tensor | None = None


@Primitive
def neighbour_table(keys: Tensor) -> Tensor:
    """[27, V] int32 rows of the neighbours of [V] sorted keys."""
    wanted = keys + upload([[column + z] for column in COLUMNS for z in (-1, 0, 1)], keys.device)
    rows = torch.searchsorted(keys, wanted, out_int32=True).clamp(max=len(keys) - 1)
    return torch.where(keys[rows] == wanted, rows, -1)


@neighbour_table.on_cpu
def _neighbour_table(keys: Tensor) -> Tensor:
    table = torch.full((27, len(keys)), -1, dtype=torch.int32, device=keys.device)
    _merge(view(keys), view(table), share_threads())
    return table


@compiled(parallel=True, nogil=True)
def _merge(keys: np.ndarray, table: np.ndarray, threads: int) -> None:
    """The keys shifted to a column are sorted too, so one merge finds that column for all.

    Neighbours are mutual, so the columns before the middle one follow from those after it.
    """
    count, share, one = np.uint64(len(keys)), len(keys) // threads + 1, np.uint64(1)
    for thread in prange(threads):
        low = np.int64(thread) * share
        for column in range(4, 9 if low < len(keys) else 4):
            first = np.uint64(np.searchsorted(keys, keys[low] + COLUMNS[column] - 1))
            for row in range(np.uint64(low), min(np.uint64(low + share), count)):
                lowest = keys[row] + COLUMNS[column] - 1
                while first < count and keys[first] < lowest:
                    first += one
                other = first
                while other < count and keys[other] <= lowest + 2:
                    offset = np.uint64(3 * column + keys[other] - lowest)
                    table[offset, row], table[np.uint64(26) - offset, other] = other, row
                    other += one
