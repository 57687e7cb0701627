"""Batch normalisation with fixed statistics, followed by a ReLU."""

from typing import NamedTuple

import numpy as np
import torch
from numba import prange
from torch import Tensor

from ipca_ros.ops.bridge import share_threads, view
from ipca_ros.ops.compiling import compiled
from ipca_ros.ops.dispatch import Primitive

EPSILON = 1e-4
_TILE = 16  # rows taken as one: a single row is too short for a loop of wide vectors


class Norm(NamedTuple):
    """Each is [C] float32."""

    mean: Tensor
    variance: Tensor
    weight: Tensor
    bias: Tensor


@Primitive
def norm_relu(x: Tensor, norm: Norm) -> Tensor:
    """Takes and gives [N, C]."""
    return torch.nn.functional.batch_norm(x, *norm, eps=EPSILON).relu_()


@norm_relu.on_cpu
def _norm_relu(x: Tensor, norm: Norm) -> Tensor:
    if torch.is_grad_enabled() or x.dtype != torch.float32:
        return norm_relu.twin(x, norm)
    out = x.new_empty(x.shape)
    _affine_relu(share_threads(), view(x).reshape(-1), view(out).reshape(-1), *map(view, norm))
    return out


@compiled(parallel=True, nogil=True)
def _affine_relu(
    threads: int, x: np.ndarray, out: np.ndarray,
    mean: np.ndarray, variance: np.ndarray, weight: np.ndarray, bias: np.ndarray,
) -> None:  # fmt: skip
    width = len(mean)
    step = _TILE * width
    scale, shift = np.empty(step, np.float32), np.empty(step, np.float32)
    for column in range(width):
        factor = np.float32(weight[column] / np.sqrt(variance[column] + EPSILON))
        for place in range(column, step, width):
            scale[place], shift[place] = factor, bias[column] - mean[column] * factor
    share = (len(x) // step // threads + 1) * step
    for thread in prange(threads):
        first = int(np.int64(thread)) * share
        for start in range(first, min(first + share, len(x)), step):
            source, target = x[start : start + step], out[start : start + step]
            for place in range(len(source)):
                target[place] = max(source[place] * scale[place] + shift[place], np.float32(0))
