"""Surface normals of bare points."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
import torch
from numba import njit, prange
from torch import Tensor

from ipca_ros.ops.bridge import share_threads, view
from ipca_ros.ops.compiling import compiled
from ipca_ros.ops.dispatch import Primitive

_CHUNK = 64  # points whose planes are fitted together


def _plane_fit(m: ModuleType) -> Callable[..., Any]:
    """One formula for the columns of the twin (`m` is torch) and the kernel's numbers (numpy)."""

    def fit(
        n: Any, x: Any, y: Any, z: Any, xx: Any, yy: Any, zz: Any, xy: Any, xz: Any, yz: Any
    ) -> Any:
        """A normal's x, y, z and the roughness, from the sums over a neighbourhood of `n`."""
        zero = 0 * n
        xx, yy, zz = xx - x * x / n, yy - y * y / n, zz - z * z / n
        xy, xz, yz = xy - x * y / n, xz - x * z / n, yz - y * z / n
        scale = 1 / m.maximum((xx + yy + zz) / 3, 1e-12 * n)
        a, b, c = xx * scale - 1, yy * scale - 1, zz * scale - 1
        d, e, f = xy * scale, xz * scale, yz * scale

        # The least eigenvalue in closed form; a batched eigh is tens of times slower.
        spread = m.sqrt((a * a + b * b + c * c + 2 * (d * d + e * e + f * f)) / 6 + 1e-18)
        determinant = a * (b * c - f * f) - d * (d * c - e * f) + e * (d * f - b * e)
        cosine = m.minimum(
            m.maximum(determinant / (2 * spread * spread * spread), zero - 1), zero + 1
        )
        # It is -spread * (1 + 2 * w), where 6 * w**2 + 4 * w**3 = 1 - cosine. Newton's steps find
        # that w to 1e-11, and unlike the usual arccosine they run in vector registers.
        rest = 1 - cosine
        w = m.sqrt(rest / (6 + 4 * m.sqrt(rest / 7.5)))
        w = w - (w * w * (6 + 4 * w) - rest) / (12 * w * (1 + w) + 1e-30)
        w = w - (w * w * (6 + 4 * w) - rest) / (12 * w * (1 + w) + 1e-30)
        least = -spread * (1 + 2 * w)
        a, b, c = a - least, b - least, c - least

        # Every row of the adjugate lies along the eigenvector. The largest is the best conditioned.
        p, q, r = b * c - f * f, a * c - e * e, a * b - d * d
        s, t, u = e * f - d * c, d * f - b * e, d * e - a * f
        i, j, k = (p >= q) & (p >= r), (q > p) & (q >= r), (r > p) & (r > q)
        x, y, z = i * p + j * s + k * t, i * s + j * q + k * u, i * t + j * u + k * r
        length = m.sqrt(x * x + y * y + z * z)
        unit = ((length > 1e-3) & (n >= 3)) / (length + 1e-30)
        return x * unit, y * unit, z * unit, m.minimum(m.maximum(least + 1, zero), zero + 1)

    return fit


_fit_columns = _plane_fit(torch)
_fit_numbers = njit(_plane_fit(np), error_model="numpy", inline="always")


def shape_inputs(normals: Tensor, roughness: Tensor) -> list[Tensor]:
    """Six [N] columns for a network, none of which changes with a normal's sign."""
    x, y, z = normals.T
    return [z * z, x * x - y * y, 2 * x * y, 2 * x * z, 2 * y * z, roughness.sqrt()]


@Primitive
def estimate_normals(xyz: Tensor, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """[N, 3] unit normals of either sign, and [N] roughness from 0 (a plane) to 1 (a ball).

    Point `first[e]` has `second[e]` among its neighbours, itself included, and a point's
    pairs follow one another. Where the neighbours fix no plane, the normal is zero. A point with
    no pairs gets no meaningful values.
    """
    x, y, z = (axis[second] - axis[first] for axis in xyz.T)
    terms = torch.stack([torch.ones_like(x), x, y, z, x * x, y * y, z * z, x * y, x * z, y * z])
    sums = terms.new_zeros(10, len(xyz)).index_add_(1, first, terms)
    *normals, roughness = _fit_columns(*sums.double())
    return torch.stack(normals, 1).float(), roughness.float()


@estimate_normals.on_cpu
def _estimate_normals(xyz: Tensor, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    normals, roughness = _normals(view(xyz), view(first), view(second), share_threads())
    return torch.from_numpy(normals), torch.from_numpy(roughness)


@compiled(parallel=True, nogil=True)
def _normals(
    xyz: np.ndarray, first: np.ndarray, second: np.ndarray, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    normals, roughness = np.empty_like(xyz), np.empty(len(xyz), np.float32)
    for thread in prange(threads):
        edge = len(first) * np.int64(thread) // threads
        last = len(first) * (np.int64(thread) + 1) // threads
        while 0 < edge < last and first[edge] == first[edge - 1]:  # the previous thread's point
            edge += 1
        _fit_runs(xyz, first, second, edge, last, normals, roughness)
    return normals, roughness


@compiled(nogil=True, error_model="numpy")
def _fit_runs(
    xyz: np.ndarray, first: np.ndarray, second: np.ndarray, edge: int, last: int,
    normals: np.ndarray, roughness: np.ndarray,
) -> None:  # fmt: skip
    """For the points whose pairs start from `edge` and before `last`."""
    # Ten rows of sums and four of results. In one flat array LLVM sees that they do not overlap.
    points, table = np.empty(_CHUNK, np.uint64), np.ones(14 * _CHUNK)
    while edge < last:
        count = 0
        while edge < last and count < _CHUNK:
            point = first[np.uint64(edge)]
            a = np.uint64(point)
            n = sx = sy = sz = xx = yy = zz = xy = xz = yz = np.float32(0)
            while edge < len(first) and first[np.uint64(edge)] == point:
                b = np.uint64(second[np.uint64(edge)])
                x, y, z = xyz[b, 0] - xyz[a, 0], xyz[b, 1] - xyz[a, 1], xyz[b, 2] - xyz[a, 2]
                n, sx, sy, sz = n + np.float32(1), sx + x, sy + y, sz + z
                xx, yy, zz = xx + x * x, yy + y * y, zz + z * z
                xy, xz, yz = xy + x * y, xz + x * z, yz + y * z
                edge += 1
            sums = n, sx, sy, sz, xx, yy, zz, xy, xz, yz
            for term in range(10):
                table[np.uint64(term * _CHUNK + count)] = sums[term]
            points[count] = a
            count += 1
        for at in range(_CHUNK):
            fitted = _fit_numbers(
                table[at], table[at + _CHUNK], table[at + 2 * _CHUNK], table[at + 3 * _CHUNK],
                table[at + 4 * _CHUNK], table[at + 5 * _CHUNK], table[at + 6 * _CHUNK],
                table[at + 7 * _CHUNK], table[at + 8 * _CHUNK], table[at + 9 * _CHUNK],
            )  # fmt: skip
            table[at + 10 * _CHUNK], table[at + 11 * _CHUNK] = fitted[0], fitted[1]
            table[at + 12 * _CHUNK], table[at + 13 * _CHUNK] = fitted[2], fitted[3]
        for at in range(count):
            for axis in range(3):
                normals[points[at], axis] = table[at + (10 + axis) * _CHUNK]
            roughness[points[at]] = table[at + 13 * _CHUNK]
