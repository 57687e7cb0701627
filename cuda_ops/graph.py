"""Connected components and Borůvka's choice of edges in Triton.

The components' twin waits for the GPU several times in each round of parts; these never wait.
Nothing that varies with the map is specialised on, neither a count nor the address of a slice.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from ipca_ros.ops.graph import NO_EDGE, cheapest_edges, lowest_nodes

_BLOCK = 256


@triton.jit
def _root(parent: tl.tensor, node: tl.tensor, live: tl.tensor) -> tl.tensor:
    """Parents only ever get lower, so halving a path is safe while others link."""
    above = tl.load(parent + node, live, 0, volatile=True)
    live = live & (above != node)
    while tl.max(live.to(tl.int32)) > 0:
        higher = tl.load(parent + above, live, 0, volatile=True)
        tl.atomic_min(parent + node, higher, live & (higher != above), sem="relaxed")
        node = tl.where(live, above, node)
        live = live & (higher != above)
        above = higher
    return node


@triton.jit(do_not_specialize=["edges", "first", "second"])
def link_kernel(
    parent: tl.tensor, first: tl.tensor, second: tl.tensor, edges: tl.tensor, BLOCK: tl.constexpr
) -> None:
    edge = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    live = edge < edges
    a, b = tl.load(first + edge, live, 0).to(tl.int32), tl.load(second + edge, live, 0).to(tl.int32)
    while tl.max(live.to(tl.int32)) > 0:
        a, b = _root(parent, a, live), _root(parent, b, live)
        low, high = tl.minimum(a, b), tl.maximum(a, b)
        live = live & (a != b)
        # If another edge gave `high` a parent first, that parent and `low` are still to be linked.
        a, b = tl.atomic_min(parent + high, low, live, sem="relaxed"), low
        live = live & (a != high)


@triton.jit(do_not_specialize=["nodes"])
def roots_kernel(
    parent: tl.tensor, roots: tl.tensor, nodes: tl.tensor, BLOCK: tl.constexpr
) -> None:
    node = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(roots + node, _root(parent, node, node < nodes).to(tl.int64), node < nodes)


@lowest_nodes.on_cuda
def _lowest_nodes(nodes: int, first: Tensor, second: Tensor) -> Tensor:
    parent, roots = (
        torch.arange(nodes, dtype=torch.int32, device=first.device),
        first.new_empty(nodes),
    )
    link_kernel[(triton.cdiv(len(first), _BLOCK),)](
        parent, first.contiguous(), second.contiguous(), len(first), _BLOCK
    )
    roots_kernel[(triton.cdiv(nodes, _BLOCK),)](parent, roots, nodes, _BLOCK)
    return roots


@triton.jit(do_not_specialize=["edges", "first", "second", "weights", "limit"])
def cheapest_kernel(
    best: tl.tensor, first: tl.tensor, second: tl.tensor, weights: tl.tensor, limit: tl.tensor,
    edges: tl.tensor, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    edge = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    live = edge < edges
    a, b = tl.load(first + edge, live, 0), tl.load(second + edge, live, 0)
    weight = tl.load(weights + edge, live, 0.0)
    live &= a != b
    live &= weight <= tl.minimum(tl.load(limit + a, live, 0.0), tl.load(limit + b, live, 0.0))
    rank = weight.to(tl.int32, bitcast=True).to(tl.int64) << 32 | edge
    tl.atomic_min(best + a, rank, live, sem="relaxed")
    tl.atomic_min(best + b, rank, live, sem="relaxed")


@cheapest_edges.on_cuda
def _cheapest_edges(first: Tensor, second: Tensor, weights: Tensor, limit: Tensor) -> Tensor:
    best = first.new_full((len(limit),), NO_EDGE)
    arrays = (each.contiguous() for each in (first, second, weights, limit))
    cheapest_kernel[(triton.cdiv(len(first), _BLOCK),)](best, *arrays, len(first), _BLOCK)
    return best
