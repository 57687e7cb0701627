"""The sparse convolution: out[m] = sum over offsets k of x[sources[k, m]] @ weight[k]."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ipca_ros.ops import conv_cpu
from ipca_ros.ops.dispatch import Primitive
from ipca_ros.ops.norm import Norm, norm_relu
from ipca_ros.ops.rulebook import Rulebook


@Primitive
def sparse_conv(
    x: Tensor, weight: Tensor, rules: Rulebook, norm: Norm | None = None, add: Tensor | None = None
) -> Tensor:
    """[outputs, O] from x [inputs, I] and weight [K, I, O].

    If given, `norm` and a ReLU are applied to x first, and `add` [outputs, O] is added last.
    """
    if norm:
        x = norm_relu(x, norm)
    out = x.new_zeros(rules.sources.shape[1], weight.shape[2]) if add is None else add.clone()
    for sources, matrix in zip(rules.sources, weight, strict=True):
        rows = torch.nonzero(sources >= 0)[:, 0]
        out.index_add_(0, rows, x.index_select(0, sources[rows]) @ matrix)
    return out


@dataclass(frozen=True)
class ConvKernels:
    """`sparse_conv` with its gradients, from a device's two kernels."""

    # x, weight, table, norm, add. With the table of the other direction it gives x's gradient.
    convolve: Callable[[Tensor, Tensor, Tensor, Norm | None, Tensor | None], Tensor]
    weight_gradient: Callable[[Tensor, Tensor, Tensor], Tensor]  # x, the output's gradient, table

    def __call__(
        self, x: Tensor, weight: Tensor, rules: Rulebook,
        norm: Norm | None = None, add: Tensor | None = None,
    ) -> Tensor:  # fmt: skip
        if not torch.is_grad_enabled():
            return self.convolve(x, weight, rules.sources, norm, add)
        return _Convolution.apply(norm_relu(x, norm) if norm else x, weight, add, rules, self)


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, add: Tensor | None, rules: Rulebook, run: ConvKernels
    ) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.rules, ctx.run = rules, run
        return run.convolve(x, weight, rules.sources, None, add)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), rules, run, grad = ctx.saved_tensors, ctx.rules, ctx.run, grad.contiguous()
        grad_x = grad_weight = None
        if ctx.needs_input_grad[0] and rules.targets is None:
            grad_x = run.convolve(grad, weight.flip(0).mT, rules.sources, None, None)
        elif ctx.needs_input_grad[0]:
            grad_x = run.convolve(grad, weight.mT, rules.targets, None, None)
        if ctx.needs_input_grad[1]:
            grad_weight = run.weight_gradient(x, grad, rules.sources)
        return grad_x, grad_weight, grad if ctx.needs_input_grad[2] else None, None, None


sparse_conv.on_cpu(ConvKernels(conv_cpu.convolve, conv_cpu.weight_gradient))


@Primitive
def project(x: Tensor, weight: Tensor) -> Tensor:
    """[N, O] from x [N, I] and weight [O, I]: a linear layer with no bias."""
    return torch.nn.functional.linear(x, weight)


project.on_cpu(conv_cpu.project)
