"""Graphs as lists of edges: components, and merging in Borůvka's rounds."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from ipca_ros.ops.bridge import view
from ipca_ros.ops.compiling import compiled
from ipca_ros.ops.dispatch import Primitive
from ipca_ros.ops.pairs import first_of, pack_pair, pack_unordered, second_of
from ipca_ros.ops.sorting import distinct_valid

NO_EDGE = torch.iinfo(torch.int64).max
_ROUNDS = 14  # between two waits for a GPU; a room's parts take about 11


@Primitive
def lowest_nodes(nodes: int, first: Tensor, second: Tensor) -> Tensor:
    """[nodes] the lowest node of each node's component, in a graph with [E] edges."""
    roots = torch.arange(nodes, device=first.device)
    while not torch.equal(a := roots[first], b := roots[second]):
        roots = roots.scatter_reduce(0, torch.maximum(a, b), torch.minimum(a, b), "amin")
        while not torch.equal(jumped := roots[roots], roots):
            roots = jumped
    return roots


@lowest_nodes.on_cpu
def _lowest_nodes(nodes: int, first: Tensor, second: Tensor) -> Tensor:
    return torch.from_numpy(_union_find(nodes, view(first), view(second)))


@compiled(nogil=True)
def _union_find(nodes: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    parent = np.arange(nodes).view(np.uint64)
    for edge in range(len(first)):
        a, b = np.uint64(first[edge]), np.uint64(second[edge])
        while parent[a] != a:
            parent[a] = parent[parent[a]]
            a = parent[a]
        while parent[b] != b:
            parent[b] = parent[parent[b]]
            b = parent[b]
        parent[max(a, b)] = min(a, b)
    # A parent is never higher than its child, so it knows its root by the time the child asks.
    for node in range(nodes):
        parent[node] = parent[parent[node]]
    return parent.view(np.int64)


def components(nodes: int, first: Tensor, second: Tensor) -> tuple[Tensor, int]:
    """[nodes] components of a graph with [E] edges, in order of lowest node; and how many."""
    roots = lowest_nodes(nodes, first, second)
    own = roots == torch.arange(nodes, device=roots.device)
    return (own.cumsum(0) - 1)[roots], int(own.sum())


def distinct_edges(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """The [2, D] distinct edges, lower node first, and [E] each given one's place among them.

    An edge from a node to itself, or to node -1, is left out and has the place -1.
    """
    keys = pack_unordered(first, second).clamp_(min=-1).masked_fill_(first == second, -1)
    keys, place = distinct_valid(keys)
    return torch.stack([first_of(keys), second_of(keys)]), place


@Primitive
def keep_edges(kept: Tensor, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """The ends of those of [E] edges for which `kept` is true."""
    rows = torch.nonzero(kept)[:, 0]
    return first.index_select(0, rows), second.index_select(0, rows)


@keep_edges.on_cpu
def _keep_edges(kept: Tensor, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    a, b = _compact(view(kept), view(first), view(second))
    return torch.from_numpy(a), torch.from_numpy(b)


@compiled(nogil=True)
def _compact(
    kept: np.ndarray, first: np.ndarray, second: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    a, b, count = np.empty_like(first), np.empty_like(second), np.uint64(0)
    for edge in range(len(kept)):
        a[count], b[count] = first[edge], second[edge]  # before the test, which is then no branch
        count += np.uint64(kept[edge])
    return a[:count], b[:count]


@Primitive
def cheapest_edges(first: Tensor, second: Tensor, weights: Tensor, limit: Tensor) -> Tensor:
    """[nodes] ranks of each node's cheapest edge within the [nodes] limits of both its ends.

    A rank has the bits of the float32 weight, which is not negative, above those of the edge's
    row, so ranks sort as weights do. An edge from a node to itself does not count. A node with no
    such edge gets NO_EDGE.
    """
    rows = torch.arange(len(first), device=first.device)
    within = weights <= torch.minimum(limit[first], limit[second])
    ranks = pack_pair(weights.view(torch.int32).long(), rows)
    ranks = torch.where(within & (first != second), ranks, NO_EDGE)
    best = ranks.new_full((len(limit),), NO_EDGE)
    return best.scatter_reduce_(0, first, ranks, "amin").scatter_reduce_(0, second, ranks, "amin")


@compiled(nogil=True)
def cheapest_of_arrays(
    first: np.ndarray, second: np.ndarray, weights: np.ndarray, start: int, end: int,
    limit: np.ndarray, best: np.ndarray,
) -> None:  # fmt: skip
    """Within a CPU kernel, `best` gets the `cheapest_edges` of a run with no edge to itself."""
    bits = weights.view(np.int32)
    best[:] = NO_EDGE
    for edge in range(np.uint64(start), np.uint64(end)):
        a, b = np.uint64(first[edge]), np.uint64(second[edge])
        barred = np.int64((weights[edge] > limit[a]) | (weights[edge] > limit[b])) * NO_EDGE
        rank = np.int64(bits[edge]) << 32 | np.int64(edge) | barred
        best[a], best[b] = min(best[a], rank), min(best[b], rank)


@compiled(nogil=True)
def merge_along(ranks: np.ndarray, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, int]:
    """`components` within a CPU kernel, of the edges that the nodes' [nodes] ranks name."""
    a, b, count = np.empty_like(ranks), np.empty_like(ranks), 0
    for rank in ranks:
        if rank != NO_EDGE:
            edge = np.uint32(rank)
            a[count], b[count] = first[edge], second[edge]
            count += 1
    merged, count = _union_find(len(ranks), a[:count], b[:count]), 0
    for node in range(len(merged)):
        is_root = merged[node] == node
        merged[node] = count if is_root else merged[np.uint64(merged[node])]
        count += is_root
    return merged, count


# From [nodes] roots and whether it is the second stage: the [nodes] ranks of the edge that each
# root takes, and the roots at the two [E] ends of the edges.
Choice = Callable[[Tensor, Tensor], tuple[Tensor, Tensor, Tensor]]


def merge_in_rounds(nodes: int, device: torch.device, choose: Choice) -> tuple[Tensor, int]:
    """[nodes] clusters and how many, after two stages that each end when no edge is taken.

    A cluster is known by its lowest node, its root. No shape depends on the data, so a GPU runs
    many rounds before it is asked whether they are over.
    """
    own = torch.arange(nodes, device=device)
    roots, stage = own, own.new_zeros(())
    while True:
        for _ in range(_ROUNDS):
            ranks, first, second = choose(roots, stage > 0)
            taken = ranks != NO_EDGE
            stage = stage + ~taken.any()
            # A node that takes no edge gets one past the last, which leads from node 0 to itself.
            edge = torch.where(taken, second_of(ranks), len(first))
            ends = (torch.cat([each, each.new_zeros(1)])[edge] for each in (first, second))
            roots = lowest_nodes(nodes, *ends)[roots]
        stages, count = torch.stack([stage, (roots == own).sum()]).tolist()
        if stages >= 2:
            return ((roots == own).cumsum(0) - 1)[roots], count
