"""Graphs as lists of edges: components, and the steps of a Borůvka round."""

import numpy as np
import torch
from torch import Tensor

from ipca_ros.ops.bridge import view
from ipca_ros.ops.compiling import compiled
from ipca_ros.ops.dispatch import Primitive
from ipca_ros.ops.pairs import pack_pair

NO_EDGE = torch.iinfo(torch.int64).max


@Primitive
def components(nodes: int, first: Tensor, second: Tensor) -> tuple[Tensor, int]:
    """[nodes] components of a graph with [E] edges, in order of lowest node; and how many."""
    roots = torch.arange(nodes, device=first.device)
    while not torch.equal(a := roots[first], b := roots[second]):
        roots = roots.scatter_reduce(0, torch.maximum(a, b), torch.minimum(a, b), "amin")
        while not torch.equal(jumped := roots[roots], roots):
            roots = jumped
    return number_roots(roots)


def number_roots(roots: Tensor) -> tuple[Tensor, int]:
    """Components from the [nodes] lowest node of each node's component."""
    own = roots == torch.arange(len(roots), device=roots.device)
    return (own.cumsum(0) - 1)[roots], int(own.sum())


@components.on_cpu
def _components(nodes: int, first: Tensor, second: Tensor) -> tuple[Tensor, int]:
    labels, count = _union_find(nodes, view(first), view(second))
    return torch.from_numpy(labels), count


@compiled(nogil=True)
def _union_find(nodes: int, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, int]:
    parent = np.arange(nodes)
    for edge in range(len(first)):
        a, b = first[edge], second[edge]
        while parent[a] != a:
            parent[a] = parent[parent[a]]
            a = parent[a]
        while parent[b] != b:
            parent[b] = parent[parent[b]]
            b = parent[b]
        parent[max(a, b)] = min(a, b)
    # A parent is never higher than its child, so it has its label by the time the child asks.
    labels, count = np.empty(nodes, np.int64), 0
    for node in range(nodes):
        labels[node] = count if parent[node] == node else labels[parent[node]]
        count += parent[node] == node
    return labels, count


@Primitive
def cheapest_edges(first: Tensor, second: Tensor, weights: Tensor, limit: Tensor) -> Tensor:
    """[nodes] ranks of each node's cheapest edge within the [nodes] limits of both its ends.

    A rank has the bits of the float32 weight, which is not negative, above those of the edge's
    row, so ranks sort as weights do. A node with no such edge gets NO_EDGE.
    """
    ranks = pack_pair(
        weights.view(torch.int32).long(), torch.arange(len(first), device=first.device)
    )
    ranks = torch.where(weights <= torch.minimum(limit[first], limit[second]), ranks, NO_EDGE)
    best = ranks.new_full((len(limit),), NO_EDGE)
    return best.scatter_reduce_(0, first, ranks, "amin").scatter_reduce_(0, second, ranks, "amin")


@cheapest_edges.on_cpu
def _cheapest_edges(first: Tensor, second: Tensor, weights: Tensor, limit: Tensor) -> Tensor:
    return torch.from_numpy(_cheapest(*map(view, (first, second, weights, limit))))


@compiled(nogil=True)
def _cheapest(
    first: np.ndarray, second: np.ndarray, weights: np.ndarray, limit: np.ndarray
) -> np.ndarray:
    best, bits = np.full(len(limit), NO_EDGE), weights.view(np.int32)
    for edge in range(len(first)):
        a, b = np.uint64(first[edge]), np.uint64(second[edge])
        barred = np.int64((weights[edge] > limit[a]) | (weights[edge] > limit[b])) * NO_EDGE
        rank = np.int64(bits[edge]) << 32 | edge | barred
        best[a], best[b] = min(best[a], rank), min(best[b], rank)
    return best


@Primitive
def contract(
    merged: Tensor, first: Tensor, second: Tensor, weights: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The [E] edges between nodes under their new [nodes] numbers, less those within one node."""
    first, second = merged[first], merged[second]
    between = torch.nonzero(first != second)[:, 0]
    return first[between], second[between], weights[between]


@contract.on_cpu
def _contract(
    merged: Tensor, first: Tensor, second: Tensor, weights: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    a, b, kept = _between(*map(view, (merged, first, second, weights)))
    return torch.from_numpy(a), torch.from_numpy(b), torch.from_numpy(kept)


@compiled(nogil=True)
def _between(
    merged: np.ndarray, first: np.ndarray, second: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    a, b, kept = np.empty_like(first), np.empty_like(second), np.empty_like(weights)
    count = np.uint64(0)
    for edge in range(len(first)):
        one, other = merged[np.uint64(first[edge])], merged[np.uint64(second[edge])]
        a[count], b[count], kept[count] = one, other, weights[edge]
        count += np.uint64(one != other)
    return a[:count], b[:count], kept[:count]
