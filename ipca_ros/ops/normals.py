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
        cosine = m.minimum(m.maximum(determinant / (2 * spread**3), zero - 1), zero + 1)
        least = 2 * spread * m.cos((m.arccos(cosine) + 2 * m.pi) / 3)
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


_fit_columns, _fit_numbers = _plane_fit(torch), njit(_plane_fit(np), error_model="numpy")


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
        while edge < last:
            a = first[edge]
            n = sx = sy = sz = xx = yy = zz = xy = xz = yz = np.float32(0)
            while edge < len(first) and first[edge] == a:
                b = np.uint64(second[edge])
                x, y, z = xyz[b, 0] - xyz[a, 0], xyz[b, 1] - xyz[a, 1], xyz[b, 2] - xyz[a, 2]
                n, sx, sy, sz = n + np.float32(1), sx + x, sy + y, sz + z
                xx, yy, zz = xx + x * x, yy + y * y, zz + z * z
                xy, xz, yz = xy + x * y, xz + x * z, yz + y * z
                edge += 1
            wide = np.float64
            normals[a, 0], normals[a, 1], normals[a, 2], roughness[a] = _fit_numbers(
                wide(n), wide(sx), wide(sy), wide(sz),
                wide(xx), wide(yy), wide(zz), wide(xy), wide(xz), wide(yz),
            )  # fmt: skip
    return normals, roughness
