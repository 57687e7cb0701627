"""Reductions over rows that share an index."""

from functools import partial

import numpy as np
import torch
from numba import prange
from torch import Tensor

from ipca_ros.ops.bridge import share_threads, view
from ipca_ros.ops.compiling import compiled
from ipca_ros.ops.dispatch import Primitive
from ipca_ros.ops.pairs import MAX_SECOND, first_of, pack_pair, second_of
from ipca_ros.ops.sorting import number_keys


@Primitive
def segment_count(index: Tensor, count: int) -> Tensor:
    """[count] how many of [N] have each index. `bincount` would wait for a GPU."""
    return index.new_zeros(count).index_add_(0, index, torch.ones_like(index))


@segment_count.on_cpu
def _segment_count(index: Tensor, count: int) -> Tensor:
    return torch.bincount(index, minlength=count)


@Primitive
def segment_sum(values: Tensor, index: Tensor, count: int) -> Tensor:
    """[count, ...] sums of [N, ...] values by their [N] index."""
    return values.new_zeros(count, *values.shape[1:]).index_add_(0, index, values)


def segment_mean(values: Tensor, index: Tensor, count: int) -> Tensor:
    """[count, C] means of [N, C] values; zero where an index has no rows."""
    sizes = segment_count(index, count).clamp(min=1)
    return segment_sum(values, index, count) / sizes[:, None]


@Primitive
def segment_max(values: Tensor, index: Tensor, count: int) -> Tensor:
    """[count, ...] maxima of [N, ...] values; zero where an index has no rows."""
    spread = index.view(-1, *[1] * (values.dim() - 1)).expand_as(values)
    zeros = values.new_zeros(count, *values.shape[1:])
    return zeros.scatter_reduce_(0, spread, values, "amax", include_self=False)


def _reduce(greatest: bool, values: Tensor, index: Tensor, count: int) -> Tensor:
    """torch is as quick on single columns, and gives gradients."""
    if values.dim() != 2 or values.dtype != torch.float32 or torch.is_grad_enabled():
        return (segment_max if greatest else segment_sum).twin(values, index, count)
    return torch.from_numpy(_reduce_rows(view(values), view(index), count, greatest))


segment_sum.on_cpu(partial(_reduce, False))
segment_max.on_cpu(partial(_reduce, True))


@compiled(nogil=True, fastmath={"nnan", "nsz"})
def _reduce_rows(values: np.ndarray, index: np.ndarray, count: int, greatest: bool) -> np.ndarray:
    out, started = np.zeros((count, values.shape[1]), values.dtype), np.zeros(count, np.bool_)
    for row in range(len(index)):
        own = np.uint64(index[row])
        if own >= count:
            raise IndexError("an index is negative or not below the count")
        if greatest and started[own]:
            for column in range(values.shape[1]):
                out[own, column] = max(out[own, column], values[row, column])
        else:
            for column in range(values.shape[1]):
                out[own, column] += values[row, column]
            started[own] = True
    return out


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

    `index`, `choice` and `weight` are [N]. A choice of -1 abstains, and a tie goes to the lowest.
    An index with no choice gets -1 and weight 0.
    """
    pair = number_keys(pack_pair(index, choice + 1))
    if weight is None:
        totals = segment_count(pair, len(pair))
    else:
        totals = segment_sum(weight, pair, len(pair))
    # The choice is counted downward, so that the greatest of equal totals is the lowest choice.
    ranks = pack_pair(totals.index_select(0, pair), MAX_SECOND - choice) * (choice >= 0)
    best = segment_max(ranks, index, count)
    return torch.where(best > 0, MAX_SECOND - second_of(best), -1), first_of(best)


def renumber(ids: Tensor, kept: Tensor) -> tuple[Tensor, Tensor]:
    """[N] ids counted from 0 over the [count] kept ones, with -1 for the rest; and how many."""
    numbers = torch.where(kept, kept.cumsum(0) - 1, -1)
    return look_up(numbers, ids), kept.sum()


def look_up(values: Tensor, rows: Tensor, none: float = -1) -> Tensor:
    """The [N] rows of [count] values, with `none` where the row is -1."""
    return torch.cat([values.new_full((1,), none), values]).index_select(0, rows + 1)
