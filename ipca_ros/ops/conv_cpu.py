"""The sparse convolution's CPU kernels. They take float32, and bfloat16 where the processor does.

Output rows are taken in blocks that stay in the cache. For each kernel offset the block's existing
pairs are listed, so that no arithmetic is spent on empty neighbours. No two threads write to one
place, and the result does not depend on their number.
"""

import numpy as np
import torch
from numba import njit, prange
from torch import Tensor
from torch.nn.functional import pad

from ipca_ros.ops import simd
from ipca_ros.ops.bridge import share_threads, view
from ipca_ros.ops.compiling import compiled
from ipca_ros.ops.norm import Norm, norm_relu
from ipca_ros.ops.simd import CHANNELS, LANES, PAIRS, WIDE

_BLOCK = 256  # rows
_FEWEST_ROWS = 1000  # Fewer do not repay the transposing of the weights.


def _padded(x: Tensor) -> Tensor:
    return pad(x, (0, -x.shape[-1] % LANES)) if x.shape[-1] % LANES else x


def _is_native_bfloat16(x: Tensor) -> bool:
    return simd.BFLOAT16 and x.dtype == torch.bfloat16 and x.shape[1] % 2 == 0


def convolve(
    x: Tensor, weight: Tensor, table: Tensor, norm: Norm | None, add: Tensor | None
) -> Tensor:
    # The norm is applied once for each row, which many pairs then read.
    rows = norm_relu(x.float(), norm) if norm else x
    out = x.new_empty(table.shape[1], weight.shape[2], dtype=torch.float32)
    start = out[:0] if add is None else add.float()
    if _is_native_bfloat16(rows):
        # Two input channels share a 32-bit word, in the rows and in the matrices.
        rows, halves = rows.contiguous().view(torch.int32), _padded(weight).flatten(0, 1)
        matrices = torch.stack([halves[::2], halves[1::2]], 2).view(torch.int32)[:, :, 0]
    else:
        rows, matrices = rows.float(), _padded(weight.float()).flatten(0, 1)
    _convolve(share_threads(), *map(view, (rows, matrices, table, start, out)))
    return out.to(x.dtype)


def project(x: Tensor, weight: Tensor) -> Tensor:
    """x [N, I] @ weight [O, I].T. For such narrow rows BLAS takes up to three times as long."""
    if torch.is_grad_enabled() or len(x) < _FEWEST_ROWS:
        return torch.nn.functional.linear(x, weight)
    table = torch.arange(len(x), dtype=torch.int32, device=x.device)[None]
    return convolve(x, weight.T[None], table, None, None)


def weight_gradient(x: Tensor, grad: Tensor, table: Tensor) -> Tensor:
    inputs, outputs, precision = x.shape[1], grad.shape[1], x.dtype
    if _is_native_bfloat16(x):
        kernel, x, grad = _bfloat16_weight_gradient, x.view(torch.int16), grad.view(torch.int16)
    else:
        kernel, x, grad = _weight_gradient, x.float(), grad.float()
    x, grad = _padded(x), _padded(grad)
    out = x.new_zeros(len(table), x.shape[1], grad.shape[1], dtype=torch.float32)
    kernel(share_threads(), *map(view, (x, grad, table, out)))
    return out[:, :inputs, :outputs].to(precision)


@njit(inline="always")
def _list_pairs(table: np.ndarray, base: int, sources: np.ndarray, targets: np.ndarray) -> int:
    count = np.uint64(0)
    for row in range(len(table)):
        sources[count], targets[count] = table[row], base + row
        count += np.uint64(table[row] >= 0)
    return int(np.int64(count))


@njit(inline="always")
def _aligned_zeros(rows: int, columns: int) -> np.ndarray:
    """Vectors that straddle cache lines load at half the speed."""
    flat = np.zeros(rows * columns + LANES, np.float32)
    skip = -(np.int64(flat.ctypes.data) // 4) % LANES
    return flat[skip : skip + rows * columns].reshape(rows, columns)


@njit(inline="always")
def tile_vectors(columns: int) -> int:
    """The width of the next tile, with so many columns left. One vector alone is the slowest."""
    if not WIDE or columns == LANES:
        return 1
    return 2 if columns in (2 * LANES, 4 * LANES) else 3


@compiled(parallel=True, nogil=True)
def _convolve(
    threads: int, x: np.ndarray, weight: np.ndarray, table: np.ndarray, add: np.ndarray,
    out: np.ndarray,
) -> None:  # fmt: skip
    """Fill out [M, O] from x [N, I], table [K, M] and weight [K * I, O padded to LANES].

    `add` is [M, O], or has no rows.
    """
    share = len(out) // threads + 1
    for thread in prange(threads):
        first = int(np.int64(thread)) * share
        _convolve_rows(x, weight, table, add, out, first, min(first + share, len(out)))


@compiled(nogil=True)
def _convolve_rows(
    x: np.ndarray, weight: np.ndarray, table: np.ndarray, add: np.ndarray, out: np.ndarray,
    low: int, high: int,
) -> None:  # fmt: skip
    width, block = weight.shape[1], max(high - low, 0) // (max(high - low, 0) // _BLOCK + 1) + 1
    sources, targets = np.empty(block + PAIRS, np.int64), np.empty(block + PAIRS, np.int64)
    sums = _aligned_zeros(block + 1, width)
    flat = sums.reshape(-1)
    for start in range(low, high, block):
        end = min(start + block, high)
        for offset in range(len(table)):
            count = _list_pairs(table[offset, start:end], 0, sources, targets)
            # The last tile is filled up with pairs that feed a spare row.
            for spare in range(count, count + PAIRS):
                sources[spare], targets[spare] = 0, block
            row, column = offset * x.shape[1], 0
            while column < width:
                vectors = tile_vectors(width - column)
                for pair in range(0, count, PAIRS):
                    if vectors == 3:
                        simd.forward_3(x, weight, sums, sources, targets, pair, row, column)
                    elif vectors == 2:
                        simd.forward_2(x, weight, sums, sources, targets, pair, row, column)
                    else:
                        simd.forward_1(x, weight, sums, sources, targets, pair, row, column)
                column += vectors * LANES
        result, added = out[start:end].reshape(-1), add[start:end].reshape(-1)
        if width > out.shape[1]:
            for place in range(len(result)):
                flat[place] = sums[place // out.shape[1], place % out.shape[1]]
        for place in range(len(added)):
            flat[place] += added[place]
        for place in range(len(result)):
            result[place] = flat[place]
        flat[:] = 0


@njit(inline="always")
def _add_outer_products(
    x: np.ndarray, grad: np.ndarray, sums: np.ndarray, sources: np.ndarray, targets: np.ndarray,
    count: int,
) -> None:  # fmt: skip
    """sums [I, O] += x[sources].T @ grad[targets], over the first `count` pairs."""
    column, width = 0, grad.shape[1]
    while count and column < width:
        vectors = tile_vectors(width - column)
        for row in range(0, x.shape[1], CHANNELS):
            if vectors == 3:
                simd.gradient_3(x, grad, sums, sources, targets, count, row, column)
            elif vectors == 2:
                simd.gradient_2(x, grad, sums, sources, targets, count, row, column)
            else:
                simd.gradient_1(x, grad, sums, sources, targets, count, row, column)
        column += vectors * LANES


@compiled(parallel=True, nogil=True)
def _weight_gradient(
    threads: int, x: np.ndarray, grad: np.ndarray, table: np.ndarray, out: np.ndarray
) -> None:
    """Add to out [K, I, O] from x [N, I] and grad [M, O]. LANES divides I and O."""
    for thread in prange(threads):
        sources, targets = np.empty(_BLOCK + 1, np.int64), np.empty(_BLOCK + 1, np.int64)
        for start in range(0, len(grad), _BLOCK):
            for offset in range(np.int64(thread), len(table), threads):
                count = _list_pairs(table[offset, start : start + _BLOCK], start, sources, targets)
                _add_outer_products(x, grad, out[offset], sources, targets, count)


@njit(inline="always")
def _interleave(halves: np.ndarray, rows: np.ndarray, count: int, words: np.ndarray) -> None:
    """Each row of int32 `words` gets two of the listed rows of `halves`, or one and zeros."""
    for pair in range(count // 2):
        simd.interleave(halves, rows[2 * pair], rows[2 * pair + 1], words, pair)
    for column in range(halves.shape[1] if count % 2 else 0):
        words[count // 2, column] = np.uint16(halves[rows[count - 1], column])


@compiled(parallel=True, nogil=True)
def _bfloat16_weight_gradient(
    threads: int, x: np.ndarray, grad: np.ndarray, table: np.ndarray, out: np.ndarray
) -> None:
    """The same from the bits of bfloat16. Here it is two pairs of voxels that share a word."""
    for thread in prange(threads):
        sources, targets = np.empty(_BLOCK + 1, np.int64), np.empty(_BLOCK + 1, np.int64)
        x_words = np.empty((_BLOCK // 2, x.shape[1]), np.int32)
        grad_words = np.empty((_BLOCK // 2, grad.shape[1]), np.int32)
        in_order = np.arange(_BLOCK // 2)
        for start in range(0, len(grad), _BLOCK):
            for offset in range(np.int64(thread), len(table), threads):
                count = _list_pairs(table[offset, start : start + _BLOCK], start, sources, targets)
                _interleave(x, sources, count, x_words)
                _interleave(grad, targets, count, grad_words)
                rows = (count + 1) // 2
                _add_outer_products(x_words, grad_words, out[offset], in_order, in_order, rows)
