"""Connected components."""

import numpy as np
import torch
from numba import njit
from torch import Tensor

from ipca_ros.ops.bridge import view


def components(nodes: int, first: Tensor, second: Tensor) -> tuple[Tensor, int]:
    """[nodes] components of a graph with [E] edges, in order of lowest node; and how many."""
    if first.device.type != "cpu":
        return components_twin(nodes, first, second)
    labels, count = _union_find(nodes, view(first), view(second))
    return torch.from_numpy(labels), count


def components_twin(nodes: int, first: Tensor, second: Tensor) -> tuple[Tensor, int]:
    roots = torch.arange(nodes, device=first.device)
    while not torch.equal(a := roots[first], b := roots[second]):
        roots = roots.scatter_reduce(0, torch.maximum(a, b), torch.minimum(a, b), "amin")
        while not torch.equal(jumped := roots[roots], roots):
            roots = jumped
    distinct, labels = torch.unique(roots, return_inverse=True)
    return labels, len(distinct)


@njit(cache=True, nogil=True)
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
