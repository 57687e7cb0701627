"""Implicit parts and their graph (Sec. III-B), computed from bare points."""

import torch
from torch import Tensor

from ipca_ros.config import PartsConfig
from ipca_ros.ops.graph import components
from ipca_ros.ops.segments import segment_max, segment_sum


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
    weights = _edge_weights(xyz, normals, colours, first, second, config)
    part, first, second = felzenszwalb(len(xyz), first, second, weights, config)
    pairs = torch.unique(torch.minimum(first, second) << 32 | torch.maximum(first, second))
    edges = torch.stack([pairs >> 32, pairs & 0xFFFFFFFF])
    return part, torch.cat([edges, edges.flip(0)], 1)


def _edge_weights(
    xyz: Tensor,
    normals: Tensor,
    colours: Tensor,
    first: Tensor,
    second: Tensor,
    config: PartsConfig,
) -> Tensor:
    def ends(values: Tensor) -> tuple[Tensor, Tensor]:
        rows = values.T.contiguous()  # [3, V]: sums over three long rows vectorise
        return rows.gather(1, first.expand(3, -1)), rows.gather(1, second.expand(3, -1))

    (normal_a, normal_b), (a, b), (colour_a, colour_b) = ends(normals), ends(xyz), ends(colours)
    # With no viewpoint a normal has no sign, so convex and concave edges cannot be told apart.
    bend = 1 - (normal_a * normal_b).sum(0).abs()
    along = (b - a) / config.radius
    step = torch.maximum((along * normal_a).sum(0).square(), (along * normal_b).sum(0).square())
    contrast = (colour_a - colour_b).square().mean(0)
    return (bend + config.step_weight * step + config.colour_weight * contrast).clamp(min=0)


def felzenszwalb(
    nodes: int, first: Tensor, second: Tensor, weights: Tensor, config: PartsConfig
) -> tuple[Tensor, Tensor, Tensor]:
    """[nodes] segments of a weighted graph, and the two ends of the edges left between them.

    Felzenszwalb's rule is applied in Borůvka rounds, which are parallel: every segment takes
    its cheapest edge that the rule admits. Then the small segments take their cheapest edge.
    """
    segment = torch.arange(nodes, device=first.device)
    sizes, inner = torch.ones_like(segment), weights.new_zeros(nodes)
    absorbing = False
    while len(weights):
        if absorbing:
            small = sizes < config.min_voxels
            wanted = small.index_select(0, first), small.index_select(0, second)
        else:
            limit = inner + config.merging / sizes
            admitted = weights <= torch.minimum(
                limit.index_select(0, first), limit.index_select(0, second)
            )
            wanted = admitted, admitted
        taken = _cheapest(len(sizes), first, second, weights, wanted)
        if not len(taken):
            if absorbing:
                break
            absorbing = True
            continue
        merged, count = components(len(sizes), first[taken], second[taken])
        inner = segment_max(
            torch.cat([inner, weights[taken]]), torch.cat([merged, merged[first[taken]]]), count
        )
        sizes = segment_sum(sizes, merged, count)
        segment, first, second = (merged.index_select(0, ids) for ids in (segment, first, second))
        between = torch.nonzero(first != second)[:, 0]
        first, second, weights = (
            each.index_select(0, between) for each in (first, second, weights)
        )
    return segment, first, second


def _cheapest(
    nodes: int, first: Tensor, second: Tensor, weights: Tensor, wanted: tuple[Tensor, Tensor]
) -> Tensor:
    """For each node that wants an edge, the cheapest one. `wanted` is [E] for either end."""
    none = torch.iinfo(torch.int64).max
    # The bits of floats that are not negative sort as the floats do.
    ranks = weights.view(torch.int32).long() << 32 | torch.arange(
        len(weights), device=weights.device
    )
    best = ranks.new_full((nodes,), none)
    for end, wants in zip((first, second), wanted, strict=True):
        best.scatter_reduce_(0, end, torch.where(wants, ranks, none), "amin")
    return best[best != none] & 0xFFFFFFFF
