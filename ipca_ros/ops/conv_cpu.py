"""The sparse convolution's CPU kernels. Arrays are contiguous float32.

Output rows are taken in blocks that stay in the cache. For each kernel offset the block's existing
pairs are listed, so that no arithmetic is spent on empty neighbours. No two threads write to one
place, and the result does not depend on their number.
"""

import numpy as np
from numba import njit, prange

from ipca_ros.ops.simd import (
    LANES,
    ROWS,
    WIDE,
    forward_double,
    forward_single,
    gradient_double,
    gradient_single,
)

_BLOCK = 256  # rows


@njit(inline="always")
def _list_pairs(table: np.ndarray, base: int, sources: np.ndarray, targets: np.ndarray) -> int:
    count = 0
    for row in range(len(table)):
        sources[count], targets[count] = table[row], base + row
        count += table[row] >= 0
    return count


@njit(inline="always")
def _aligned_zeros(rows: int, columns: int) -> np.ndarray:
    """Vectors that straddle cache lines load at half the speed."""
    flat = np.zeros(rows * columns + LANES, np.float32)
    skip = -(np.int64(flat.ctypes.data) // 4) % LANES
    return flat[skip : skip + rows * columns].reshape(rows, columns)


@njit(cache=True, parallel=True, nogil=True)
def convolve(
    x: np.ndarray, weight: np.ndarray, table: np.ndarray, out: np.ndarray, threads: int
) -> None:
    """Fill out [M, O] from x [N, I], weight [K * I, O] and table [K, M]. LANES divides O."""
    rows, width = out.shape
    block = max(1, min(_BLOCK, (rows + threads - 1) // threads))
    doubled = width - width % (2 * LANES) if WIDE else 0
    for thread in prange(threads):
        sources, targets = np.empty(block + ROWS, np.int64), np.empty(block + ROWS, np.int64)
        sums = _aligned_zeros(block + 1, width)
        for start in range(np.int64(thread) * block, rows, threads * block):
            end = min(start + block, rows)
            sums[:] = 0
            for offset in range(len(table)):
                count = _list_pairs(table[offset, start:end], 0, sources, targets)
                # The last tile is filled up with pairs that feed a spare row.
                for spare in range(count, count + ROWS):
                    sources[spare], targets[spare] = 0, block
                weight_row = offset * x.shape[1]
                for column in range(0, doubled, 2 * LANES):
                    for first in range(0, count, ROWS):
                        forward_double(x, weight, sums, sources, targets, first, weight_row, column)
                for column in range(doubled, width, LANES):
                    for first in range(0, count, ROWS):
                        forward_single(x, weight, sums, sources, targets, first, weight_row, column)
            for row in range(end - start):
                total, result = sums[row], out[start + row]
                for column in range(width):
                    result[column] = total[column]


@njit(cache=True, parallel=True, nogil=True)
def weight_gradient(
    x: np.ndarray, grad: np.ndarray, table: np.ndarray, out: np.ndarray, threads: int
) -> None:
    """Add to out [K, I, O] from x [N, I] and grad [M, O]. ROWS divides I, and LANES divides O."""
    rows, width = grad.shape
    doubled = width - width % (2 * LANES) if WIDE else 0
    for thread in prange(threads):
        sources, targets = np.empty(_BLOCK + 1, np.int64), np.empty(_BLOCK + 1, np.int64)
        for start in range(0, rows, _BLOCK):
            for offset in range(np.int64(thread), len(table), threads):
                count = _list_pairs(table[offset, start : start + _BLOCK], start, sources, targets)
                sums = out[offset]
                for channel in range(0, x.shape[1] if count else 0, ROWS):
                    for column in range(0, doubled, 2 * LANES):
                        gradient_double(x, grad, sums, sources, targets, count, channel, column)
                    for column in range(doubled, width, LANES):
                        gradient_single(x, grad, sums, sources, targets, count, channel, column)
