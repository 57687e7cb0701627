"""Sparse grids, and the convolutions on and between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from ipca_ros.ops.conv import sparse_conv
from ipca_ros.ops.dispatch import Primitive
from ipca_ros.ops.keys import halve
from ipca_ros.ops.norm import Norm
from ipca_ros.ops.rulebook import Rulebook, neighbour_table
from ipca_ros.ops.sorting import distinct, number_keys

_STEPS = 4  # taken at once, which are all those of the default backbone

# `sparse_conv` with its rules bound: x, weight, norm, add.
Convolution = Callable[[Tensor, Tensor, Norm | None, Tensor | None], Tensor]


class Grid(Protocol):
    """What a U-Net asks of an engine."""

    @property
    def pointwise(self) -> Convolution:
        """1x1x1."""

    @property
    def submanifold(self) -> Convolution:
        """3x3x3, from this grid onto itself."""

    @property
    def coarser(self) -> tuple["Grid", Convolution, Convolution]:
        """The grid of twice the cell size, the 2x2x2 step down to it, and its inverse."""


GridMaker = Callable[[Tensor], Grid]  # from [V] sorted keys


class Step(NamedTuple):
    """From a grid of V cells to the one of twice the cell size."""

    keys: Tensor  # [C] of the coarse cells
    parent: Tensor  # [V] the row of each cell's coarse cell
    place: Tensor  # [V] within that, 0 to 7


@Primitive
def coarsen(keys: Tensor) -> list[Step]:
    """The next steps down from [V] sorted keys.

    Every level keeps V rows, filled up with its first key, until all sizes are read at once.
    """
    padded, counts = [], [keys.new_full((), len(keys))]
    for _ in range(_STEPS):
        halved, place = halve(keys)
        parent = number_keys(halved)
        keys = halved[:1].expand_as(halved).scatter(0, parent, halved)
        padded.append((keys, parent, place))
        counts.append(torch.cat([parent + 1, parent.new_zeros(1)]).max())
    sizes = torch.stack(counts).tolist()
    return [
        Step(keys[:coarse], parent[:fine], place[:fine])
        for (keys, parent, place), (fine, coarse) in zip(padded, pairwise(sizes), strict=True)
    ]


@coarsen.on_cpu
def _coarsen(keys: Tensor) -> list[Step]:
    steps = []
    for _ in range(_STEPS):
        halved, place = halve(keys)
        keys, parent = distinct(halved)
        steps.append(Step(keys, parent, place))
    return steps


@dataclass(frozen=True, eq=False)
class BoundConv:
    rules: Rulebook
    conv: Callable[..., Tensor]

    def __call__(self, x: Tensor, weight: Tensor, norm: Norm | None, add: Tensor | None) -> Tensor:
        return self.conv(x, weight, self.rules, norm, add)


@dataclass(frozen=True, eq=False)
class SparseGrid:
    keys: Tensor  # [V] int64, sorted and distinct
    conv: Callable[..., Tensor] = sparse_conv  # or another with its arguments
    steps: Sequence[Step] = ()  # down from here, if they are known already

    @cached_property
    def pointwise(self) -> BoundConv:
        return BoundConv(Rulebook(self.submanifold.rules.sources[13:14]), self.conv)

    @cached_property
    def submanifold(self) -> BoundConv:
        return BoundConv(Rulebook(neighbour_table(self.keys)), self.conv)

    @cached_property
    def coarser(self) -> tuple["SparseGrid", BoundConv, BoundConv]:
        (keys, parent, place), *further = self.steps or coarsen(self.keys)
        rows = torch.arange(len(parent), dtype=torch.int32, device=keys.device)
        down, up = rows.new_full((8, len(keys)), -1), rows.new_full((8, len(parent)), -1)
        down.view(-1).scatter_(0, place * len(keys) + parent, rows)
        up.scatter_(0, place[None], parent.int()[None])
        downward = BoundConv(Rulebook(down, up), self.conv)
        upward = BoundConv(Rulebook(up, down), self.conv)
        return SparseGrid(keys, self.conv, further), downward, upward
