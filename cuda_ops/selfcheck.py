"""The Triton kernels are put to use only once they have agreed with their twins on the device."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from subprocess import CalledProcessError
from typing import Any

import torch
from torch import Tensor

from ipca_ros.ops.conv import sparse_conv
from ipca_ros.ops.dispatch import PRIMITIVES, Primitive, twins_only
from ipca_ros.ops.graph import cheapest_edges, lowest_nodes
from ipca_ros.ops.keys import pack
from ipca_ros.ops.neighbours import sorted_pairs
from ipca_ros.ops.norm import Norm
from ipca_ros.ops.rulebook import Rulebook, neighbour_table

Kernels = dict[Primitive[..., Any], Callable[..., Any]]


def triton_kernels() -> Kernels:
    """Importing a module registers its kernels. That needs Triton, so it waits for a GPU."""
    for module in ("conv", "graph", "neighbours"):
        import_module(f"ipca_ros.cuda_ops.{module}")
    return {each: each.kernels["cuda"] for each in PRIMITIVES if "cuda" in each.kernels}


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
    for primitive, arguments in ((lowest_nodes, (4000, first, second)), (cheapest_edges, graph)):
        agree(primitive, kernels[primitive](*arguments), primitive.twin(*arguments))

    # On this lattice no distance lies near the radius, where rounding would decide.
    points = (random(200, 3) * 16).floor() / 4
    keys, rows = pack((points / 0.9).floor()).sort(stable=True)
    search = (*(points[rows], keys, rows) * 2, 0.9)
    agree(sorted_pairs, kernels[sorted_pairs](*search), sorted_pairs.twin(*search))

    rules = Rulebook(neighbour_table.twin(pack(random(120, 3) * 6).unique()))
    count, norm = rules.sources.shape[1], Norm(*(random(32) + 0.5 for _ in range(4)))
    x, weight, add = 2 * random(count, 32), (random(27, 32, 32) - 0.5) / 8, random(count, 32)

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


def _advice(error: Exception) -> str:
    if isinstance(error, ImportError):
        return f"Install the Triton that goes with torch {torch.__version__}"
    # Triton builds a small C module at its first launch.
    if isinstance(error, CalledProcessError) or "C compiler" in str(error):
        return "Triton needs gcc and python3-dev"
    if isinstance(error, OSError):
        return "Triton needs a folder to write to: see that TRITON_CACHE_DIR names one"
    return "Results are still right. Please report this"


@cache
def kernel_fault(device: torch.device) -> str:
    """Empty if the kernels agree with their twins on the device; otherwise why not."""
    try:
        kernels = triton_kernels()
        with (
            torch.inference_mode(False),
            torch.cuda.device(device if device.type == "cuda" else -1),
        ):
            check(kernels, device)
    except Exception as error:  # no Triton, no C compiler, a GPU that it does not know, a mismatch
        return (
            f"{device} runs plain torch, since the Triton kernels failed their check "
            f"({type(error).__name__}: {error}). {_advice(error)}"
        )
    return ""
