"""The passes over every point of a map. All later work follows its occupied cells."""

import numpy as np
import torch
from numba import prange
from torch import Tensor

from ipca_ros.basics.device import upload
from ipca_ros.ops.bridge import share_threads, view
from ipca_ros.ops.compiling import compiled
from ipca_ros.ops.dispatch import Primitive
from ipca_ros.ops.keys import GROUP_STEP, HALVES, STEPS, pack
from ipca_ros.ops.simd import add_to_row

_FRACTIONS = 2.0**36  # steps in a unit, which leaves bits for 260,000 points in a cell


@Primitive
def cell_keys(xyz: Tensor, frame: Tensor) -> Tensor:
    """[N] keys of the unit cells into which a [3, 4] float64 affine map puts [N, 3] points.

    A point that is not finite, or that falls out of the keys' range, gets -1.
    """
    cells = torch.addmm(frame[:, 3], xyz.double(), frame[:, :3].T).floor()
    inside = (cells.abs() < upload(HALVES, xyz.device) - 1).all(1)
    return torch.where(inside, pack(cells.nan_to_num()), -1)


@cell_keys.on_cpu
def _cell_keys(xyz: Tensor, frame: Tensor) -> Tensor:
    keys = np.empty(len(xyz), np.int64)
    _keys(share_threads(), view(xyz).reshape(-1), view(frame), keys)
    return torch.from_numpy(keys)


@compiled(parallel=True, nogil=True)
def _keys(threads: int, xyz: np.ndarray, frame: np.ndarray, keys: np.ndarray) -> None:
    share = len(keys) // threads + 1
    for thread in prange(threads):
        first = int(np.int64(thread)) * share
        _keys_of_run(xyz[3 * first :], frame, keys[first : first + share])


@compiled(nogil=True)
def _keys_of_run(xyz: np.ndarray, frame: np.ndarray, keys: np.ndarray) -> None:
    """With flat points, and the frame read beforehand, the loop runs in vector registers."""
    (ax, ay, az, a0), (bx, by, bz, b0), (cx, cy, cz, c0) = frame
    for row in range(len(keys)):
        x, y, z = xyz[3 * row], xyz[3 * row + 1], xyz[3 * row + 2]
        a = np.floor(ax * x + ay * y + az * z + a0)
        b = np.floor(bx * x + by * y + bz * z + b0)
        c = np.floor(cx * x + cy * y + cz * z + c0)
        inside = (abs(a) < HALVES[0] - 1) & (abs(b) < HALVES[1] - 1) & (abs(c) < HALVES[2] - 1)
        # A key has 48 bits, so it is exact as a float, and one conversion serves.
        key = (a + HALVES[0]) * STEPS[0] + (b + HALVES[1]) * STEPS[1] + (c + HALVES[2])
        keys[row] = np.int64(key if inside else -1.0)


@Primitive
def pack_points(xyz: Tensor, side: float, group: Tensor | int = 0) -> Tensor:
    """[N] keys, as `pack` gives them, of the cubes of this side that hold [N, 3] float32 points."""
    return pack((xyz / side).floor(), group)


@pack_points.on_cpu
def _pack_points(xyz: Tensor, side: float, group: Tensor | int = 0) -> Tensor:
    groups = view(group) if isinstance(group, Tensor) else np.full(len(xyz), group)
    return torch.from_numpy(_packed(view(xyz), np.float32(side), groups))


@compiled(nogil=True, error_model="numpy")
def _packed(xyz: np.ndarray, side: np.float32, groups: np.ndarray) -> np.ndarray:
    keys, flat = np.empty(len(xyz), np.int64), xyz.reshape(-1)
    for row in range(len(xyz)):
        key = 0.0
        for axis in range(3):
            cell = min(
                max(np.floor(flat[3 * row + axis] / side), 1 - HALVES[axis]), HALVES[axis] - 2
            )
            key += (cell + HALVES[axis]) * STEPS[axis]
        keys[row] = groups[row] * GROUP_STEP + np.int64(key)
    return keys


@Primitive
def cell_sums(xyz: Tensor, rgb: Tensor | None, cell: Tensor, count: int) -> Tensor:
    """[count, 7] float64: the sums of [N, 3] points and uint8 colours by [N] cell, and how many.

    Cell -1 is none. A GPU adds in no fixed order, and a map's result should repeat to the bit. So
    whole units and their fractions are summed apart, which double precision does exactly.
    """
    whole = xyz.double().round()
    fractions = ((xyz - whole) * _FRACTIONS).round() / _FRACTIONS
    colours = torch.zeros_like(whole) if rgb is None else rgb.double()
    rows = torch.cat([whole, colours, torch.ones_like(whole[:, :1]), fractions], 1)
    sums = rows.new_zeros(count + 1, 10).index_add_(0, cell + 1, rows)[1:]
    return torch.cat([sums[:, :3] + sums[:, 7:], sums[:, 3:7]], 1)


@cell_sums.on_cpu
def _cell_sums(xyz: Tensor, rgb: Tensor | None, cell: Tensor, count: int) -> Tensor:
    colours = np.empty((0, 3), np.uint8) if rgb is None else view(rgb)
    # With an eighth column a cell is one vector, and one line of the cache.
    flat = np.zeros(8 * (count + 2))
    sums = flat[-(flat.ctypes.data // 8) % 8 :][: 8 * (count + 1)].reshape(-1, 8)
    _sums(view(xyz), colours, view(cell), sums)
    return torch.from_numpy(sums[1:, :7])


@compiled(nogil=True)
def _sums(xyz: np.ndarray, rgb: np.ndarray, cell: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(xyz)):
        x, y, z = np.float64(xyz[row, 0]), np.float64(xyz[row, 1]), np.float64(xyz[row, 2])
        red = green = blue = 0.0
        if len(rgb):
            red, green, blue = float(rgb[row, 0]), float(rgb[row, 1]), float(rgb[row, 2])
        add_to_row(sums, cell[row] + 1, (x, y, z, red, green, blue, 1.0, 0.0))


@Primitive
def cell_means(sums: Tensor, frame: Tensor, size: float) -> tuple[Tensor, Tensor, Tensor]:
    """From `cell_sums`, each [count, 3] float32: metres in the frame, place in the cell, colour."""
    means = sums[:, :6] / sums[:, 6:]
    place = torch.addmm(frame[:, 3], means[:, :3], frame[:, :3].T)
    return (place * size).float(), (place - place.floor() - 0.5).float(), means[:, 3:].float()


@cell_means.on_cpu
def _cell_means(sums: Tensor, frame: Tensor, size: float) -> tuple[Tensor, Tensor, Tensor]:
    xyz, within, rgb = (np.empty((len(sums), 3), np.float32) for _ in range(3))
    share_threads()
    _means(sums.numpy(), view(frame), size, xyz, within, rgb)
    return torch.from_numpy(xyz), torch.from_numpy(within), torch.from_numpy(rgb)


@compiled(parallel=True, nogil=True, error_model="numpy")
def _means(
    sums: np.ndarray, frame: np.ndarray, size: float,
    xyz: np.ndarray, within: np.ndarray, rgb: np.ndarray,
) -> None:  # fmt: skip
    for row in prange(len(sums)):
        points = sums[row, 6]
        x, y, z = sums[row, 0] / points, sums[row, 1] / points, sums[row, 2] / points
        for axis in range(3):
            place = frame[axis, 0] * x + frame[axis, 1] * y + frame[axis, 2] * z + frame[axis, 3]
            xyz[row, axis], within[row, axis] = place * size, place - np.floor(place) - 0.5
            rgb[row, axis] = sums[row, 3 + axis] / points
