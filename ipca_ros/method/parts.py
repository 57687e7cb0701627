"""Implicit parts and their graph (Sec. III-B), computed from bare points."""

from typing import Any

import numpy as np
import torch
from numba import njit, prange
from torch import Tensor

from ipca_ros.method.architecture import PartsConfig
from ipca_ros.ops.bridge import share_threads, view
from ipca_ros.ops.compiling import compiled
from ipca_ros.ops.dispatch import Primitive
from ipca_ros.ops.graph import (
    NO_EDGE,
    cheapest_edges,
    cheapest_of_arrays,
    distinct_edges,
    keep_edges,
    merge_along,
    merge_in_rounds,
)
from ipca_ros.ops.pairs import first_of
from ipca_ros.ops.segments import segment_count, segment_max

_MOST_SHARES = 4  # of the edges, among threads; with more, joining their results outweighs the gain


def implicit_parts(
    xyz: Tensor,
    normals: Tensor,
    colours: Tensor,
    first: Tensor,
    second: Tensor,
    config: PartsConfig,
) -> tuple[Tensor, int, Tensor]:
    """[V] the part of each voxel, how many there are, and [2, E] the adjacent parts, both ways.

    `xyz`, `normals` and `colours` are [V, 3]. `first` and `second` list the neighbours, both ways.
    """
    first, second = keep_edges(first < second, first, second)
    step_weight, colour_weight = config.step_weight / config.radius**2, config.colour_weight / 3
    voxels = torch.cat([xyz, normals, colours], 1)
    weights = edge_weights(voxels, first, second, step_weight, colour_weight)
    part, parts, edges = felzenszwalb(len(xyz), first, second, weights, config)
    return part, parts, _both_ways(edges)


def given_parts(segment: Tensor, first: Tensor, second: Tensor) -> tuple[Tensor, int, Tensor]:
    """As `implicit_parts`, from the [V] numbers of a data set's own segments."""
    numbers, part = torch.unique(segment, return_inverse=True)
    first, second = part[first], part[second]
    edges, _ = distinct_edges(*keep_edges(first < second, first, second))
    return part, len(numbers), _both_ways(edges)


def _both_ways(edges: Tensor) -> Tensor:
    return torch.cat([edges, edges.flip(0)], 1)


def _weight(a: Any, b: Any, step_weight: Any, colour_weight: Any) -> Any:
    """The weight between two rows of position, normal and colour, or [9, E] columns of them."""
    x, y, z = b[0] - a[0], b[1] - a[1], b[2] - a[2]
    red, green, blue = b[6] - a[6], b[7] - a[7], b[8] - a[8]
    # With no viewpoint a normal has no sign, so convex and concave edges cannot be told apart.
    bend = np.float32(1) - abs(a[3] * b[3] + a[4] * b[4] + a[5] * b[5])
    off_a, off_b = abs(x * a[3] + y * a[4] + z * a[5]), abs(x * b[3] + y * b[4] + z * b[5])
    step = off_a * (off_a >= off_b) + off_b * (off_a < off_b)
    contrast = red * red + green * green + blue * blue
    return bend + step_weight * step * step + colour_weight * contrast


_weight_of_rows = njit(_weight, inline="always")


@Primitive
def edge_weights(
    voxels: Tensor, first: Tensor, second: Tensor, step_weight: float, colour_weight: float
) -> Tensor:
    """[E] weights of edges between [V, 9] voxels."""
    columns = voxels.T.contiguous()
    return _weight(columns[:, first], columns[:, second], step_weight, colour_weight).clamp(min=0)


@edge_weights.on_cpu
def _edge_weights(
    voxels: Tensor, first: Tensor, second: Tensor, step_weight: float, colour_weight: float
) -> Tensor:
    share_threads()
    factors = np.float32(step_weight), np.float32(colour_weight)
    return torch.from_numpy(_weights(view(voxels), view(first), view(second), *factors))


@compiled(parallel=True, nogil=True)
def _weights(
    voxels: np.ndarray, first: np.ndarray, second: np.ndarray, step: Any, colour: Any
) -> np.ndarray:
    weights = np.empty(len(first), np.float32)
    for edge in prange(len(first)):
        a, b = voxels[np.uint64(first[edge])], voxels[np.uint64(second[edge])]
        weights[edge] = max(_weight_of_rows(a, b, step, colour), np.float32(0))
    return weights


@Primitive
def felzenszwalb(
    nodes: int, first: Tensor, second: Tensor, weights: Tensor, config: PartsConfig
) -> tuple[Tensor, int, Tensor]:
    """[nodes] segments of a weighted graph, how many, and the [2, D] distinct edges between them.

    Felzenszwalb's rule is applied in Borůvka rounds, which are parallel: every segment takes
    its cheapest edge that the rule admits. Then the small segments take their cheapest edge.
    """
    heaviest = weights.new_zeros(nodes)  # of the edges that each node has taken

    def choose(roots: Tensor, absorbing: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        sizes, a, b = segment_count(roots, nodes), roots[first], roots[second]
        limit = segment_max(heaviest, roots, nodes) + config.merging / sizes
        ranks = cheapest_edges(a, b, weights, limit.masked_fill(absorbing, torch.inf))
        ranks = ranks.masked_fill(absorbing & (sizes >= config.min_voxels), NO_EDGE)
        taken = first_of(ranks).int().view(torch.float32).masked_fill(ranks == NO_EDGE, 0)
        heaviest.clamp_(min=taken)
        return ranks, a, b

    segment, count = merge_in_rounds(nodes, first.device, choose)
    return segment, count, distinct_edges(segment[first], segment[second])[0]


@felzenszwalb.on_cpu
def _felzenszwalb(
    nodes: int, first: Tensor, second: Tensor, weights: Tensor, config: PartsConfig
) -> tuple[Tensor, int, Tensor]:
    graph = view(first).astype(np.int32), view(second).astype(np.int32), view(weights).copy()
    shares = min(share_threads(), _MOST_SHARES)
    cuts = np.arange(shares + 1) * len(first) // shares
    runs = np.c_[cuts[:-1], cuts[1:]]
    segment, count = _segments(nodes, *graph, runs, np.float32(config.merging), config.min_voxels)
    ends = (np.concatenate([each[a:b] for a, b in runs], dtype=np.int64) for each in graph[:2])
    edges, _ = distinct_edges(*map(torch.from_numpy, ends))
    return torch.from_numpy(segment), count, edges


@compiled(nogil=True, error_model="numpy")
def _segments(
    nodes: int, first: np.ndarray, second: np.ndarray, weights: np.ndarray, runs: np.ndarray,
    merging: np.float32, min_voxels: int,
) -> tuple[np.ndarray, int]:  # fmt: skip
    """Each thread has one of the [T, 2] `runs` of the edges, which get shorter round by round."""
    segment, sizes, inner = np.arange(nodes), np.ones(nodes, np.int64), np.zeros(nodes, np.float32)
    merged = np.arange(nodes)
    for absorbing in (False, True):
        while True:
            limit = np.empty_like(inner)
            for node in range(len(limit)):
                slack = np.float32(1) / np.float32(sizes[node]) * merging
                limit[node] = np.inf if absorbing else inner[node] + slack
            ranks = _cheapest_left(merged, first, second, weights, runs, limit)
            for node in range(len(ranks)):
                if absorbing and sizes[node] >= min_voxels:
                    ranks[node] = NO_EDGE
            merged, count = merge_along(ranks, first, second)
            if count == len(sizes):
                break
            new_sizes, new_inner = np.zeros(count, np.int64), np.zeros(count, np.float32)
            for node in range(len(merged)):
                own, heaviest = np.uint64(merged[node]), inner[node]
                if ranks[node] != NO_EDGE:
                    heaviest = max(heaviest, weights[np.uint32(ranks[node])])
                new_sizes[own] += sizes[node]
                new_inner[own] = max(new_inner[own], heaviest)
            sizes, inner = new_sizes, new_inner
            for node in range(nodes):
                segment[node] = merged[np.uint64(segment[node])]
    return segment, len(sizes)


@compiled(parallel=True, nogil=True)
def _cheapest_left(
    merged: np.ndarray, first: np.ndarray, second: np.ndarray, weights: np.ndarray,
    runs: np.ndarray, limit: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """Contracts each run, and gives `cheapest_edges` of all that are left."""
    ranks = np.empty((len(runs), len(limit)), np.int64)
    for run in prange(len(runs)):
        start, end = runs[run, 0], runs[run, 1]
        end = start + _contract(merged, first[start:end], second[start:end], weights[start:end])
        runs[run, 1] = end
        cheapest_of_arrays(first, second, weights, start, end, limit, ranks[run])
    for run in range(1, len(runs)):
        for node in range(len(limit)):
            ranks[0, node] = min(ranks[0, node], ranks[run, node])
    return ranks[0]


@compiled(nogil=True)
def _contract(
    merged: np.ndarray, first: np.ndarray, second: np.ndarray, weights: np.ndarray
) -> int:
    """Moves the edges between different `merged` nodes to the front, and says how many they are."""
    count = np.uint64(0)
    for edge in range(len(first)):
        a, b = merged[np.uint32(first[edge])], merged[np.uint32(second[edge])]
        first[count], second[count], weights[count] = a, b, weights[edge]
        count += np.uint64(a != b)
    return int(np.int64(count))
