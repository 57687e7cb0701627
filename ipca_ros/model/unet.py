"""The sparse U-Net (Sec. III-A)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ipca_ros.ops.conv import sparse_conv
from ipca_ros.ops.grid import Rulebook, SparseGrid


class SparseConv(nn.Module):
    def __init__(self, offsets: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.offsets = offsets
        # [K, I, O] kept as a matrix, which is what optimisers such as Muon work on.
        self.weight = nn.Parameter(
            torch.randn(offsets * inputs, outputs) / (offsets * inputs) ** 0.5
        )

    def forward(self, x: Tensor, rules: Rulebook) -> Tensor:
        return sparse_conv(x, self.weight.unflatten(0, (self.offsets, -1)), rules)


class NormReLU(nn.BatchNorm1d):
    def __init__(self, width: int) -> None:
        super().__init__(width, eps=1e-4, momentum=0.03)

    def forward(self, x: Tensor) -> Tensor:
        # One row has no statistics, and a coarse level or a batch of proposals can be one row.
        learning = self.training and len(x) > 1
        return nn.functional.batch_norm(
            x,
            self.running_mean,
            self.running_var,
            self.weight,
            self.bias,
            learning,
            self.momentum or 0,
            self.eps,
        ).relu_()


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, hidden, bias=False), NormReLU(hidden), nn.Linear(hidden, outputs)
    )


class _Step(nn.Module):
    """Norm, activation, convolution."""

    def __init__(self, offsets: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.norm, self.conv = NormReLU(inputs), SparseConv(offsets, inputs, outputs)

    def forward(self, x: Tensor, rules: Rulebook) -> Tensor:
        return self.conv(self.norm(x), rules)


class _Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first, self.second = _Step(27, inputs, outputs), _Step(27, outputs, outputs)
        self.shortcut = (
            nn.Identity() if inputs == outputs else nn.Linear(inputs, outputs, bias=False)
        )

    def forward(self, x: Tensor, rules: Rulebook) -> Tensor:
        return self.second(self.first(x, rules), rules) + self.shortcut(x)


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

    def forward(self, x: Tensor, grid: SparseGrid) -> Tensor:
        for block in self.blocks:
            x = block(x, grid.submanifold)
        if self.deeper:
            coarse, down, up = grid.coarser
            x = torch.cat([x, self.up(self.deeper(self.down(x, down), coarse), up)], 1)
            for block in self.tail:
                x = block(x, grid.submanifold)
        return x


class UNet(nn.Module):
    def __init__(self, inputs: int, widths: Sequence[int], blocks: Sequence[int]) -> None:
        super().__init__()
        self.stem = SparseConv(27, inputs, widths[0])
        self.levels = _Level(widths, blocks)
        self.output = NormReLU(widths[0])

    def forward(self, x: Tensor, grid: SparseGrid) -> Tensor:
        """[V, widths[0]] from [V, inputs]."""
        return self.output(self.levels(self.stem(x, grid.submanifold), grid))
