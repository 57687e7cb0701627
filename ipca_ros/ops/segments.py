"""Reductions over rows that share an index."""

import numpy as np
import torch
from numba import prange
from torch import Tensor

from ipca_ros.ops.bridge import share_threads, view
from ipca_ros.ops.compiling import compiled
from ipca_ros.ops.dispatch import Primitive
from ipca_ros.ops.pairs import MAX_SECOND, first_of, pack_pair, second_of
from ipca_ros.ops.sorting import distinct


def segment_sum(values: Tensor, index: Tensor, count: int) -> Tensor:
    """[count, ...] sums of [N, ...] values by their [N] index."""
    return values.new_zeros(count, *values.shape[1:]).index_add_(0, index, values)


def segment_mean(values: Tensor, index: Tensor, count: int) -> Tensor:
    """[count, C] means of [N, C] values; zero where an index has no rows."""
    sizes = segment_sum(torch.ones_like(index), index, count).clamp(min=1)
    return segment_sum(values, index, count) / sizes[:, None]


def segment_max(values: Tensor, index: Tensor, count: int) -> Tensor:
    """[count, ...] maxima of [N, ...] values; zero where an index has no rows."""
    spread = index.view(-1, *[1] * (values.dim() - 1)).expand_as(values)
    zeros = values.new_zeros(count, *values.shape[1:])
    return zeros.scatter_reduce_(0, spread, values, "amax", include_self=False)


@Primitive
def max_of_rows(values: Tensor, rows: Tensor) -> Tensor:
    """[M, C] maxima over [M, K] rows of [N, C] values."""
    return torch.nn.functional.embedding_bag(rows, values, mode="max")


@max_of_rows.on_cpu
def _max_of_rows(values: Tensor, rows: Tensor) -> Tensor:
    if torch.is_grad_enabled():
        return max_of_rows.twin(values, rows)
    share_threads()
    return torch.from_numpy(_maxima(view(values), view(rows)))


@compiled(parallel=True, nogil=True, fastmath=True)
def _maxima(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    maxima = np.empty((len(rows), values.shape[1]), values.dtype)
    for group in prange(len(rows)):
        first = np.uint64(rows[group, 0])
        for column in range(values.shape[1]):
            maxima[group, column] = values[first, column]
        for member in range(1, rows.shape[1]):
            row = np.uint64(rows[group, member])
            for column in range(values.shape[1]):
                maxima[group, column] = max(maxima[group, column], values[row, column])
    return maxima


def plurality(
    index: Tensor, choice: Tensor, count: int, weight: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """For each index, the choice with the greatest integer weight, and that weight.

    `index`, `choice` and `weight` are [N], and not negative. A tie goes to the lowest choice. An
    index with no rows gets choice -1 and weight 0.
    """
    pairs, pair = distinct(pack_pair(index, choice))
    totals = segment_sum(torch.ones_like(pair) if weight is None else weight, pair, len(pairs))
    # The choice is counted downward, so that the greatest of equal totals is the lowest choice.
    ranks = pack_pair(totals, MAX_SECOND - second_of(pairs))
    best = segment_max(ranks, first_of(pairs), count)
    return torch.where(best > 0, MAX_SECOND - second_of(best), -1), first_of(best)


def renumber(ids: Tensor, kept: Tensor) -> tuple[Tensor, int]:
    """[N] ids counted from 0 over the [count] kept ones, with -1 for the rest; and how many."""
    numbers = torch.where(kept, kept.cumsum(0) - 1, -1)
    return torch.cat([numbers, numbers.new_full((1,), -1)])[ids], int(kept.sum())
