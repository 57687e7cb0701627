"""The passes over every point of a map. All later work follows its occupied cells."""

import numpy as np
import torch
from numba import njit, prange
from torch import Tensor

from ipca_ros.ops.bridge import share_threads, view
from ipca_ros.ops.dispatch import Primitive
from ipca_ros.ops.keys import HALVES, STEPS, pack


@Primitive
def cell_keys(xyz: Tensor, frame: Tensor) -> Tensor:
    """[N] keys of the unit cells into which a [3, 4] float64 affine map puts [N, 3] points.

    A point that is not finite, or that falls out of the keys' range, gets -1.
    """
    cells = torch.addmm(frame[:, 3], xyz.double(), frame[:, :3].T).floor()
    inside = (cells.abs() < cells.new_tensor(HALVES) - 1).all(1)
    return torch.where(inside, pack(cells.nan_to_num()), -1)


@cell_keys.on_cpu
def _cell_keys(xyz: Tensor, frame: Tensor) -> Tensor:
    share_threads()
    return torch.from_numpy(_keys(view(xyz), view(frame)))


@njit(cache=True, parallel=True, nogil=True)
def _keys(xyz: np.ndarray, frame: np.ndarray) -> np.ndarray:
    keys = np.empty(len(xyz), np.int64)
    for row in prange(len(xyz)):
        x, y, z = xyz[row, 0], xyz[row, 1], xyz[row, 2]
        key, inside = 0, True
        for axis in range(3):
            along = frame[axis, 0] * x + frame[axis, 1] * y + frame[axis, 2] * z
            cell = np.floor(along + frame[axis, 3])
            inside &= abs(cell) < HALVES[axis] - 1
            key += (int(cell if inside else 0.0) + HALVES[axis]) * STEPS[axis]
        keys[row] = key if inside else -1
    return keys


@Primitive
def cell_sums(xyz: Tensor, rgb: Tensor | None, cell: Tensor, count: int) -> Tensor:
    """[count, 7] float64: the sums of [N, 3] points and uint8 colours by [N] cell, and how many.

    Double precision holds such sums exactly or nearly so, whatever the order of the points.
    """
    columns = [xyz, torch.zeros_like(xyz) if rgb is None else rgb, torch.ones_like(xyz[:, :1])]
    rows = torch.cat([each.double() for each in columns], 1)
    return rows.new_zeros(count, 7).index_add_(0, cell, rows)


@cell_sums.on_cpu
def _cell_sums(xyz: Tensor, rgb: Tensor | None, cell: Tensor, count: int) -> Tensor:
    colours = np.empty((0, 3), np.uint8) if rgb is None else view(rgb)
    return torch.from_numpy(_sums(view(xyz), colours, view(cell), count))


@njit(cache=True, nogil=True)
def _sums(xyz: np.ndarray, rgb: np.ndarray, cell: np.ndarray, count: int) -> np.ndarray:
    sums = np.zeros((count, 7))
    for row in range(len(xyz)):
        place = np.uint64(cell[row])
        for axis in range(3):
            sums[place, axis] += xyz[row, axis]
        for channel in range(3 if len(rgb) else 0):
            sums[place, 3 + channel] += rgb[row, channel]
        sums[place, 6] += 1
    return sums
