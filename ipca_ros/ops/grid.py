"""Sparse grids, and the convolutions on and between them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import torch
from torch import Tensor

from ipca_ros.ops.conv import sparse_conv
from ipca_ros.ops.keys import halve
from ipca_ros.ops.norm import Norm
from ipca_ros.ops.rulebook import Rulebook, neighbour_table
from ipca_ros.ops.sorting import distinct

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


@dataclass(frozen=True, eq=False)
class BoundConv:
    rules: Rulebook

    def __call__(self, x: Tensor, weight: Tensor, norm: Norm | None, add: Tensor | None) -> Tensor:
        return sparse_conv(x, weight, self.rules, norm, add)


@dataclass(frozen=True, eq=False)
class SparseGrid:
    keys: Tensor  # [V] int64, sorted and distinct

    @cached_property
    def pointwise(self) -> BoundConv:
        return BoundConv(Rulebook(self.submanifold.rules.sources[13:14]))

    @cached_property
    def submanifold(self) -> BoundConv:
        return BoundConv(Rulebook(neighbour_table(self.keys)))

    @cached_property
    def coarser(self) -> tuple["SparseGrid", BoundConv, BoundConv]:
        parent_keys, place = halve(self.keys)
        keys, parent = distinct(parent_keys)
        rows = torch.arange(len(parent), dtype=torch.int32, device=keys.device)
        down, up = rows.new_full((8, len(keys)), -1), rows.new_full((8, len(parent)), -1)
        down.view(-1).scatter_(0, place * len(keys) + parent, rows)
        up.scatter_(0, place[None], parent.int()[None])
        return SparseGrid(keys), BoundConv(Rulebook(down, up)), BoundConv(Rulebook(up, down))
