"""Reductions over rows that share an index."""

import torch
from torch import Tensor


def segment_sum(values: Tensor, index: Tensor, count: int) -> Tensor:
    """[count, ...] sums of [N, ...] values by their [N] index."""
    return values.new_zeros(count, *values.shape[1:]).index_add(0, index, values)


def segment_mean(values: Tensor, index: Tensor, count: int) -> Tensor:
    """[count, C] means of [N, C] values; zero where an index has no rows."""
    sizes = torch.bincount(index, minlength=count).clamp(min=1)
    return segment_sum(values, index, count) / sizes[:, None]


def segment_max(values: Tensor, index: Tensor, count: int) -> Tensor:
    """[count, ...] maxima of [N, ...] values; zero where an index has no rows."""
    spread = index.view(-1, *[1] * (values.dim() - 1)).expand_as(values)
    zeros = values.new_zeros(count, *values.shape[1:])
    return zeros.scatter_reduce(0, spread, values, "amax", include_self=False)


def plurality(
    index: Tensor, choice: Tensor, count: int, weight: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """For each index, the choice with the greatest integer weight, and that weight.

    `index`, `choice` and `weight` are [N], and not negative. A tie goes to the lowest choice. An
    index with no rows gets choice -1 and weight 0.
    """
    low = (1 << 32) - 1
    pairs, pair = torch.unique(index << 32 | choice, return_inverse=True)
    totals = segment_sum(torch.ones_like(pair) if weight is None else weight, pair, len(pairs))
    best = segment_max(totals << 32 | (low - (pairs & low)), pairs >> 32, count)
    return torch.where(best > 0, low - (best & low), -1), best >> 32


def renumber(ids: Tensor, kept: Tensor) -> tuple[Tensor, int]:
    """[N] ids counted from 0 over the [count] kept ones, with -1 for the rest; and how many."""
    numbers = torch.where(kept, kept.cumsum(0) - 1, -1)
    return torch.cat([numbers, numbers.new_full((1,), -1)])[ids], int(kept.sum())
