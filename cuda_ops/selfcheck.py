"""The Triton kernels are put to use only once they have agreed with their twins on the device."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor

from ipca_ros.ops.conv import ConvKernels, sparse_conv
from ipca_ros.ops.dispatch import Primitive, twins_only
from ipca_ros.ops.graph import cheapest_edges, components
from ipca_ros.ops.keys import pack
from ipca_ros.ops.norm import Norm
from ipca_ros.ops.rulebook import Rulebook, neighbour_table

Kernels = dict[Primitive[..., Any], Callable[..., Any]]


def triton_kernels() -> Kernels:
    from ipca_ros.cuda_ops import conv, graph

    return {
        sparse_conv: ConvKernels(conv.convolve, conv.weight_gradient),
        components: graph.components,
        cheapest_edges: graph.cheapest_edges,
    }


def check(kernels: Kernels, device: torch.device) -> None:
    """Raises AssertionError where a kernel and its twin disagree on a small, seeded input."""
    rand = torch.Generator().manual_seed(0)

    def random(*shape: int) -> Tensor:
        return torch.rand(*shape, generator=rand, device="cpu").to(device)

    def agree(primitive: Primitive[..., Any], got: Any, wanted: Any, tolerance: float = 0) -> None:
        def message(detail: str) -> str:
            return f"{primitive.twin.__name__} disagrees with its twin: {' '.join(detail.split())}"

        torch.testing.assert_close(
            got, wanted, rtol=tolerance, atol=tolerance, check_dtype=False, msg=message
        )

    first, second = (random(2, 3000) * 4000).long()
    graph = first, second, random(3000), random(4000)
    for primitive, arguments in ((components, (4000, first, second)), (cheapest_edges, graph)):
        agree(primitive, kernels[primitive](*arguments), primitive.twin(*arguments))

    rules = Rulebook(neighbour_table.twin(pack(random(120, 3) * 6).unique()))
    rows, norm = rules.sources.shape[1], Norm(*(random(32) + 0.5 for _ in range(4)))
    x, weight, add = 2 * random(rows, 32), (random(27, 32, 32) - 0.5) / 8, random(rows, 32)

    def with_gradients(conv: Callable[..., Tensor]) -> list[Tensor]:
        leaves = x.clone().requires_grad_(), weight.clone().requires_grad_()
        out = conv(*leaves, rules)
        return [out, *torch.autograd.grad(out, leaves, add)]

    got: Any
    wanted: Any
    with torch.no_grad(), twins_only():
        wanted = sparse_conv(x, weight, rules, norm, add)
        for kind, tolerance in ((torch.float32, 1e-4), (torch.float16, 1e-2)):
            got = kernels[sparse_conv](x.to(kind), weight.to(kind), rules, norm, add.to(kind))
            agree(sparse_conv, got, wanted, tolerance)
    with torch.enable_grad():
        got, wanted = (with_gradients(each) for each in (kernels[sparse_conv], sparse_conv.twin))
    agree(sparse_conv, got, wanted, 1e-3)


@cache
def enable_kernels(device: torch.device) -> str:
    """Empty if the kernels now serve the device. Otherwise why not, which is also logged."""
    try:
        kernels = triton_kernels()
        with (
            torch.inference_mode(False),
            torch.cuda.device(device if device.type == "cuda" else -1),
        ):
            check(kernels, device)
    except Exception as error:  # no Triton, no C compiler, a GPU that it does not know, a mismatch
        reason = f"{type(error).__name__}: {error}"
        warning = (
            f"{device} runs plain torch, since the Triton kernels failed their check ({reason})"
        )
        logging.getLogger("ipca_ros").warning(warning)
        return warning
    for primitive, kernel in kernels.items():
        primitive.kernels[device.type] = kernel
    return ""
