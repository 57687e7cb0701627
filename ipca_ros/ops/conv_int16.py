"""The sparse convolution in 16-bit integers, for inference on x86 processors.

They multiply twice as many of those as of float32. Each input row is scaled to the integers' range
on its own, so nothing is calibrated, and a voxel's result does not depend on the rest of the map.
Products are summed exactly within a kernel offset, and in float32 across the offsets.
"""

import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numba import prange
from torch import Tensor

from ipca_ros.ops import simd
from ipca_ros.ops.bridge import share_threads, view
from ipca_ros.ops.compiling import compiled
from ipca_ros.ops.conv import sparse_conv
from ipca_ros.ops.conv_cpu import tile_vectors
from ipca_ros.ops.dispatch import kernels_allowed
from ipca_ros.ops.norm import EPSILON, Norm
from ipca_ros.ops.rulebook import Rulebook
from ipca_ros.ops.simd import LANES, PAIRS

_BLOCK = 256  # output rows at most, which stay in the cache while all offsets add to them


class _Layer(NamedTuple):
    words: np.ndarray  # [K * I / 2, O] int32, each the weights of two input channels
    affine: np.ndarray  # [3, I] the norm's factor and shift, and the activation's least value
    limit: float  # of the integers, so that no sum of I products overflows an int32
    step: float  # the weight for which the integer 1 stands

    @classmethod
    def of(cls, weight: Tensor, norm: Norm | None) -> "_Layer":
        _, inputs, outputs = weight.shape
        limit = math.isqrt((2**31 - 1) // inputs)
        step = max(float(weight.abs().max()), 1e-20) / limit
        integers = (weight / step).round().short().reshape(-1, 2, outputs)
        affine = np.array([[1], [0], [-np.inf]], np.float32).repeat(inputs, 1)
        if norm:
            mean, variance, gain, bias = map(view, norm)
            affine[0] = gain / np.sqrt(variance + EPSILON)
            affine[1], affine[2] = bias - mean * affine[0], 0
        words = integers.mT.contiguous().view(torch.int32)[:, :, 0]
        return cls(view(words), affine, float(limit), step)


class Int16Conv:
    """`sparse_conv` for one model. It keeps a copy of the weights that it is shown."""

    def __init__(self) -> None:
        # Each entry holds on to its weight, so that no other can come to have that address.
        self._layers: dict[int, tuple[Tensor, _Layer]] = {}
        self._pairs: WeakKeyDictionary[Rulebook, tuple[np.ndarray, ...]] = WeakKeyDictionary()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A copy starts empty, since the copied model's weights have other addresses."""
        return Int16Conv, ()

    def __call__(
        self, x: Tensor, weight: Tensor, rules: Rulebook,
        norm: Norm | None = None, add: Tensor | None = None,
    ) -> Tensor:  # fmt: skip
        _, inputs, outputs = weight.shape
        if inputs % LANES or outputs % LANES or torch.is_grad_enabled() or not kernels_allowed():
            return sparse_conv(x, weight, rules, norm, add)
        threads, address = share_threads(), weight.data_ptr()
        if address not in self._layers:
            self._layers[address] = weight, _Layer.of(weight, norm)
        if rules not in self._pairs:
            self._pairs[rules] = _list_pairs(threads, view(rules.sources), len(x))
        out = x.new_empty(rules.sources.shape[1], outputs)
        sums = out.numpy()
        start = sums[:0] if add is None else view(add)
        _convolve(view(x), *self._layers[address][1], *self._pairs[rules], start, sums)
        return out


@compiled(parallel=True, nogil=True)
def _list_pairs(
    threads: int, table: np.ndarray, inputs: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pairs of a [K, M] table by block of output rows: sources, targets, and [blocks, K] ends.

    Each offset's last tile is filled up with pairs from a row of zeros that follows the inputs.
    """
    offsets, rows = table.shape
    blocks = (rows // (_BLOCK * threads) + 1) * threads
    shape = blocks, offsets * (rows // blocks + 1 + PAIRS)
    sources, targets = np.empty(shape, np.int32), np.empty(shape, np.int32)
    ends = np.empty((blocks, offsets), np.int64)
    for block in prange(blocks):
        low, high = rows * np.int64(block) // blocks, rows * (np.int64(block) + 1) // blocks
        count = np.uint64(0)
        for offset in range(offsets):
            for row in range(np.uint64(low), np.uint64(high)):
                source = table[offset, row]
                sources[block, count], targets[block, count] = source, row
                count += np.uint64(source >= 0)
            while count % np.uint64(PAIRS):
                sources[block, count], targets[block, count] = inputs, low
                count += np.uint64(1)
            ends[block, offset] = count
    return sources, targets, ends


@compiled(parallel=True, nogil=True)
def _convolve(
    x: np.ndarray, weight: np.ndarray, affine: np.ndarray, limit: float, step: float,
    sources: np.ndarray, targets: np.ndarray, ends: np.ndarray, add: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """Fill out [M, O] from x [N, I], a `_Layer` and the listed pairs. `add` may have no rows."""
    words, steps = np.empty((len(x) + 1, x.shape[1] // 2), np.int32), np.empty(len(x) + 1, x.dtype)
    steps[len(x)] = 0
    for row in prange(len(x)):
        steps[row] = step * simd.quantise(x, affine, words, np.int64(row), np.float32(limit))
    for block in prange(len(ends)):
        low = len(out) * np.int64(block) // len(ends)
        high = len(out) * (np.int64(block) + 1) // len(ends)
        _start(out[low:high].reshape(-1), add[low:high].reshape(-1))
        _add_pairs(words, steps, weight, out, sources[block], targets[block], ends[block])


@compiled(nogil=True)
def _start(sums: np.ndarray, add: np.ndarray) -> None:
    for place in range(len(sums)):
        sums[place] = add[place] if len(add) else 0


@compiled(nogil=True)
def _add_pairs(
    x: np.ndarray, steps: np.ndarray, weight: np.ndarray, out: np.ndarray,
    sources: np.ndarray, targets: np.ndarray, ends: np.ndarray,
) -> None:  # fmt: skip
    start = 0
    for offset in range(len(ends)):
        row, column = offset * x.shape[1], 0
        while column < out.shape[1]:
            vectors = tile_vectors(out.shape[1] - column)
            for pair in range(start, ends[offset], PAIRS):
                if vectors == 3:
                    simd.int16_3(x, steps, weight, out, sources, targets, pair, row, column)
                elif vectors == 2:
                    simd.int16_2(x, steps, weight, out, sources, targets, pair, row, column)
                else:
                    simd.int16_1(x, steps, weight, out, sources, targets, pair, row, column)
            column += vectors * LANES
        start = ends[offset]
