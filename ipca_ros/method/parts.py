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
from ipca_ros.ops.graph import NO_EDGE, cheapest_edges, components, contract
from ipca_ros.ops.pairs import first_of, pack_pair, second_of
from ipca_ros.ops.segments import segment_max, segment_sum
from ipca_ros.ops.sorting import distinct


def implicit_parts(
    xyz: Tensor,
    normals: Tensor,
    colours: Tensor,
    first: Tensor,
    second: Tensor,
    config: PartsConfig,
) -> tuple[Tensor, Tensor]:
    """[V] the part of each voxel, and [2, E] the adjacent parts, both ways.

    `xyz`, `normals` and `colours` are [V, 3]. `first` and `second` list the neighbours, both ways.
    """
    once = torch.nonzero(first < second)[:, 0]
    first, second = first.index_select(0, once), second.index_select(0, once)
    step_weight, colour_weight = config.step_weight / config.radius**2, config.colour_weight / 3
    voxels = torch.cat([xyz, normals, colours], 1)
    weights = edge_weights(voxels, first, second, step_weight, colour_weight)
    part, first, second = felzenszwalb(len(xyz), first, second, weights, config)
    return part, _part_graph(first, second)


def given_parts(segment: Tensor, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """As `implicit_parts`, from the [V] numbers of a data set's own segments."""
    part = torch.unique(segment, return_inverse=True)[1]
    first, second = part[first], part[second]
    apart = first < second
    return part, _part_graph(first[apart], second[apart])


def _part_graph(first: Tensor, second: Tensor) -> Tensor:
    pairs, _ = distinct(pack_pair(torch.minimum(first, second), torch.maximum(first, second)))
    edges = torch.stack([first_of(pairs), second_of(pairs)])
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


def felzenszwalb(
    nodes: int, first: Tensor, second: Tensor, weights: Tensor, config: PartsConfig
) -> tuple[Tensor, Tensor, Tensor]:
    """[nodes] segments of a weighted graph, and the two ends of the edges left between them.

    Felzenszwalb's rule is applied in Borůvka rounds, which are parallel: every segment takes
    its cheapest edge that the rule admits. Then the small segments take their cheapest edge.
    """
    segment = torch.arange(nodes, device=first.device)
    sizes, inner = torch.ones_like(segment), weights.new_zeros(nodes)
    for absorbing in (False, True):
        while True:
            limit = inner + (torch.inf if absorbing else config.merging / sizes)
            ranks = cheapest_edges(first, second, weights, limit)
            wanted = ranks != NO_EDGE
            if absorbing:
                wanted &= sizes < config.min_voxels
            taken = second_of(ranks[wanted])
            if not len(taken):
                break
            ends = first.index_select(0, taken)
            merged, count = components(len(sizes), ends, second.index_select(0, taken))
            inner = segment_max(inner, merged, count).scatter_reduce_(
                0, merged.index_select(0, ends), weights.index_select(0, taken), "amax"
            )
            sizes, segment = segment_sum(sizes, merged, count), merged.index_select(0, segment)
            first, second, weights = contract(merged, first, second, weights)
    return segment, first, second
