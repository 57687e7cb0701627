"""The sparse U-Net (Sec. III-A)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ipca_ros.ops.conv import project
from ipca_ros.ops.grid import Convolution, Grid
from ipca_ros.ops.norm import EPSILON, Norm, norm_relu


class SparseConv(nn.Module):
    def __init__(self, offsets: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.offsets = offsets
        # [K, I, O] kept as a matrix, which is what optimisers such as Muon work on.
        self.weight = nn.Parameter(torch.empty(offsets * inputs, outputs))
        nn.init.normal_(self.weight, std=(offsets * inputs) ** -0.5)

    def forward(
        self, x: Tensor, convolve: Convolution, norm: Norm | None = None, add: Tensor | None = None
    ) -> Tensor:
        weight = self.weight.to(x.dtype).view(self.offsets, -1, self.weight.shape[1])
        return convolve(x, weight, norm, add)


class NormReLU(nn.BatchNorm1d):
    def __init__(self, width: int, leak: float = 0) -> None:
        super().__init__(width, eps=EPSILON, momentum=0.03)
        self.leak = leak

    def fixed(self, x: Tensor) -> Norm | None:
        """The norm to apply to [N, C], unless it is to be learnt from x."""
        # One row has no statistics, and a coarse level or a batch of proposals can be one row.
        if self.training and len(x) > 1:
            return None
        assert self.running_mean is not None and self.running_var is not None
        return Norm(self.running_mean, self.running_var, self.weight, self.bias)

    def forward(self, x: Tensor) -> Tensor:
        norm = self.fixed(x)
        if norm and not self.leak:
            return norm_relu(x, norm)
        values = self.running_mean, self.running_var, self.weight, self.bias
        x = nn.functional.batch_norm(x, *values, not norm, self.momentum or 0, self.eps)
        return nn.functional.leaky_relu_(x, self.leak) if self.leak else x.relu_()


class Projection(nn.Linear):
    """A linear layer with no bias, for many narrow rows."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return project(x, self.weight)


def mlp(inputs: int, hidden: int, outputs: int, leak: float = 0) -> nn.Sequential:
    return nn.Sequential(
        Projection(inputs, hidden), NormReLU(hidden, leak), nn.Linear(hidden, outputs)
    )


class _Step(nn.Module):
    """Norm, activation, convolution."""

    def __init__(self, offsets: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.norm, self.conv = NormReLU(inputs), SparseConv(offsets, inputs, outputs)

    def forward(self, x: Tensor, convolve: Convolution, add: Tensor | None = None) -> Tensor:
        norm = self.norm.fixed(x)
        return self.conv(x if norm else self.norm(x), convolve, norm, add)


class _Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first, self.second = _Step(27, inputs, outputs), _Step(27, outputs, outputs)
        self.shortcut = None if inputs == outputs else nn.Linear(inputs, outputs, bias=False)

    def forward(self, x: Tensor, grid: Grid) -> Tensor:
        add = x
        if self.shortcut:
            add = grid.pointwise(x, self.shortcut.weight.to(x.dtype).T[None], None, None)
        return self.second(self.first(x, grid.submanifold), grid.submanifold, add)


class _Level(nn.Module):
    def __init__(self, widths: Sequence[int], blocks: Sequence[int]) -> None:
        super().__init__()
        width = widths[0]
        self.blocks = nn.ModuleList(_Residual(width, width) for _ in range(blocks[0]))
        self.deeper = _Level(widths[1:], blocks[1:]) if len(widths) > 1 else None
        if self.deeper:
            self.down, self.up = _Step(8, width, widths[1]), _Step(8, widths[1], width)
            rest = (_Residual(width, width) for _ in range(blocks[0] - 1))
            self.tail = nn.ModuleList([_Residual(2 * width, width), *rest])

    def forward(self, x: Tensor, grid: Grid) -> Tensor:
        for block in self.blocks:
            x = block(x, grid)
        if self.deeper:
            coarse, down, up = grid.coarser
            x = torch.cat([x, self.up(self.deeper(self.down(x, down), coarse), up)], 1)
            for block in self.tail:
                x = block(x, grid)
        return x


class UNet(nn.Module):
    """Without `inputs` it has no stem, and takes `widths[0]` channels."""

    def __init__(
        self, inputs: int | None, widths: Sequence[int], blocks: Sequence[int], leak: float = 0
    ) -> None:
        super().__init__()
        self.precision = torch.float32  # of the convolutions; norms and sums stay float32
        self.stem = SparseConv(27, inputs, widths[0]) if inputs else None
        self.levels = _Level(widths, blocks)
        self.output = NormReLU(widths[0], leak)

    def forward(self, x: Tensor, grid: Grid) -> Tensor:
        """[V, widths[0]] from [V, inputs]."""
        x = x.to(self.precision)
        if self.stem:
            x = self.stem(x, grid.submanifold)
        return self.output(self.levels(x, grid).float())

    def halve_precision(self) -> None:
        """For inference: the weights too become float16, so that no call converts them."""
        self.precision = torch.float16
        for module in self.modules():
            if isinstance(module, SparseConv | nn.Linear):
                module.half()
