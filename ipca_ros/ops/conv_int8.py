"""The sparse convolution in 8-bit integers, for inference on x86 processors.

Four channels share a word. The first two of every word make one strand of a row, and the last two
the other. The processor sums each strand's products in 16 bits, which is twice as quick as in 32.
No such sum overflows, since a product of two vectors is at most that of their Euclidean lengths,
and every strand is scaled to a length whose square fits.

Each input row has a scale of its own, so nothing is calibrated, and a voxel's result does not
depend on the rest of the map. Across the kernel's offsets the sums are float32.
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
_INT8, _INT16 = 2**7 - 1, 2**15 - 1  # the largest of each


class _Layer(NamedTuple):
    # [K * (I / 4 + 1), O] int32. Each offset's weights, and then two int16 for each output:
    # how many times `step` the integer 1 stands for in either strand.
    words: np.ndarray
    affine: np.ndarray  # [2, I] the norm's factor and shift
    length: float  # of a strand of an input row
    step: float

    @classmethod
    def of(cls, weight: Tensor, norm: Norm) -> "_Layer":
        matrices, mean, variance, gain, bias = map(view, (weight, *norm))
        factor = gain / np.sqrt(variance + EPSILON)
        affine = np.stack([factor, bias - mean * factor])
        offsets, inputs, outputs = matrices.shape
        # Rounding moves each of a strand's numbers by up to a half, which can lengthen it.
        length = math.isqrt(_INT16) - math.sqrt(inputs / 2) / 2

        # The axes are the offset, the word, the strand, the byte in that strand, and the output.
        strands = matrices.reshape(offsets, -1, 2, 2, outputs)
        # No input is negative, so the weights of one sign can only take from the sum of the other.
        signs = np.maximum(strands, 0), np.minimum(strands, 0)
        longer = np.sqrt(np.maximum(*(np.square(each).sum(1).sum(2) for each in signs)))
        needed = np.maximum(longer / length, np.abs(strands).max(1).max(2) / _INT8)  # [K, 2, O]
        step = max(float(needed.max()), 1e-20) / (_INT16 - 1)
        multiples = needed // step + 1
        octets = np.rint(strands / (step * multiples[:, None, :, None])).astype(np.int8)
        rows = octets.reshape(offsets, -1, 4, outputs), multiples.astype(np.int16)[:, None]
        words = np.concatenate([each.swapaxes(2, 3).copy().view(np.int32) for each in rows], 1)
        return cls(words.reshape(-1, outputs), affine, length, step)


class Int8Conv:
    """`sparse_conv` for one model. It keeps a copy of the weights that it is shown."""

    def __init__(self) -> None:
        # Each entry holds on to its weight, so that no other can come to have that address.
        self._layers: dict[int, tuple[Tensor, _Layer]] = {}
        self._pairs: WeakKeyDictionary[Rulebook, tuple[np.ndarray, ...]] = WeakKeyDictionary()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A copy starts empty, since the copied model's weights have other addresses."""
        return Int8Conv, ()

    def __call__(
        self, x: Tensor, weight: Tensor, rules: Rulebook,
        norm: Norm | None = None, add: Tensor | None = None,
    ) -> Tensor:  # fmt: skip
        _, inputs, outputs = weight.shape
        is_possible = kernels_allowed() and not torch.is_grad_enabled()
        # The bytes have no sign, so they hold only what has been through a norm and its ReLU.
        if norm is None or inputs % LANES or outputs % LANES or not is_possible:
            return sparse_conv(x, weight, rules, norm, add)
        threads, address = share_threads(), weight.data_ptr()
        if address not in self._layers:
            self._layers[address] = weight, _Layer.of(weight, norm)
        if rules not in self._pairs:
            self._pairs[rules] = _list_pairs(threads, view(rules.sources), len(x))
        out = x.new_empty(rules.sources.shape[1], outputs)
        sums = out.numpy()
        start = sums[:0] if add is None else view(add)
        _convolve(threads, view(x), *self._layers[address][1], *self._pairs[rules], start, sums)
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
    threads: int, x: np.ndarray, weight: np.ndarray, affine: np.ndarray, length: float, step: float,
    sources: np.ndarray, targets: np.ndarray, ends: np.ndarray, add: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """Fill out [M, O] from x [N, I], a `_Layer` and the listed pairs. `add` may have no rows."""
    words = np.empty((len(x) + 1, x.shape[1] // 4), np.int32)
    steps = np.empty(len(x) + 1, x.dtype)
    steps[len(x)] = 0
    for row in prange(len(x)):
        steps[row] = step * simd.quantise(x, affine, words, np.int64(row), np.float32(length))
    # Threads take the blocks in turn, since one end of a room has more pairs than the other.
    for thread in prange(threads):
        for block in range(np.int64(thread), len(ends), threads):
            low, high = len(out) * block // len(ends), len(out) * (block + 1) // len(ends)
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
        row, column = offset * (x.shape[1] + 1), 0
        while column < out.shape[1]:
            vectors = tile_vectors(out.shape[1] - column)
            for pair in range(start, ends[offset], PAIRS):
                if vectors == 3:
                    simd.int8_3(x, steps, weight, out, sources, targets, pair, row, column)
                elif vectors == 2:
                    simd.int8_2(x, steps, weight, out, sources, targets, pair, row, column)
                else:
                    simd.int8_1(x, steps, weight, out, sources, targets, pair, row, column)
            column += vectors * LANES
        start = ends[offset]
