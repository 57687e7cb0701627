"""The sparse convolution: out[m] = sum over offsets k of x[sources[k, m]] @ weight[k]."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from ipca_ros.ops import conv_cpu
from ipca_ros.ops.bridge import share_threads, view
from ipca_ros.ops.grid import Rulebook
from ipca_ros.ops.simd import LANES


def sparse_conv(x: Tensor, weight: Tensor, rules: Rulebook) -> Tensor:
    """[outputs, O] from x [inputs, I] and weight [K, I, O]."""
    if x.device.type != "cpu" or x.dtype != torch.float32:
        return sparse_conv_twin(x, weight, rules)
    _, inputs, outputs = weight.shape
    if inputs % LANES or outputs % LANES:
        x = pad(x, (0, -inputs % LANES))
        weight = pad(weight, (0, -outputs % LANES, 0, -inputs % LANES))
        return sparse_conv(x, weight, rules)[:, :outputs]
    return _Convolution.apply(x.contiguous(), weight, rules)


def sparse_conv_twin(x: Tensor, weight: Tensor, rules: Rulebook) -> Tensor:
    """The same in plain torch, for any device and precision."""
    out = x.new_zeros(rules.sources.shape[1], weight.shape[2])
    for sources, matrix in zip(rules.sources, weight, strict=True):
        rows = torch.nonzero(sources >= 0)[:, 0]
        out.index_add_(0, rows, x.index_select(0, sources[rows]) @ matrix)
    return out


def _convolve(x: Tensor, weight: Tensor, table: Tensor) -> Tensor:
    out = x.new_empty(table.shape[1], weight.shape[2])
    conv_cpu.convolve(view(x), view(weight.flatten(0, 1)), view(table), view(out), share_threads())
    return out


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, rules: Rulebook) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.rules = rules
        return _convolve(x, weight, rules.sources)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        (x, weight), rules, grad = ctx.saved_tensors, ctx.rules, grad.contiguous()
        grad_x = grad_weight = None
        if ctx.needs_input_grad[0] and rules.targets is None:
            grad_x = _convolve(grad, weight.flip(0).mT, rules.sources)
        elif ctx.needs_input_grad[0]:
            grad_x = _convolve(grad, weight.mT, rules.targets)
        if ctx.needs_input_grad[1]:
            grad_weight = weight.new_zeros(weight.shape)
            table, out = view(rules.sources), view(grad_weight)
            conv_cpu.weight_gradient(view(x), view(grad), table, out, share_threads())
        return grad_x, grad_weight, None
