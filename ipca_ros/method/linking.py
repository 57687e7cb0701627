"""From pairs of parts to proposals. Votes for a centre suit long and flat things badly."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from ipca_ros.method.model.pairs import PairNet
from ipca_ros.method.scene import Scene
from ipca_ros.ops.graph import NO_EDGE, cheapest_edges, components
from ipca_ros.ops.keys import pack
from ipca_ros.ops.neighbours import pairs_within
from ipca_ros.ops.pairs import first_of, pack_pair, second_of
from ipca_ros.ops.segments import segment_max, segment_mean, segment_sum
from ipca_ros.ops.sorting import distinct

# Metres across which parts that do not touch are still asked about: the gap that a chair leaves in
# the view of a desk, and the scatter of one object's votes.
_CENTRE_REACH, _VOTE_REACH = 0.35, 0.25
_PERIOD = 0.8  # metres of the U-Net's coarsest cell. A shift by so much must change nothing.
_SURE = 0.9  # Links this likely are made first, so that a doubtful one is judged by many pairs.


@dataclass(frozen=True, eq=False)
class Links:
    pairs: Tensor  # [2, E] parts, the lower first
    logits: Tensor  # [E] that they are of one object
    weights: Tensor  # [E] how much each pair counts


def _to_anchors(places: Tensor, room: Tensor, sizes: Tensor, reach: float) -> Tensor:
    """[2, E] pairs of each of [P, 3] places with the largest part of each cell near it.

    Hundreds of parts can vote for one centre. The cells there are few, which bounds the pairs.
    """
    side = _PERIOD / math.ceil(_PERIOD / (0.8 * reach))
    cells, cell = distinct(pack((places / side).floor(), room))
    rows = torch.arange(len(places), device=places.device)
    anchors = second_of(segment_max(pack_pair(sizes, rows), cell, len(cells)))
    part, anchor = pairs_within(reach, places, room, places[anchors], room[anchors])
    return torch.stack([part, anchors[anchor]])


def link_parts(
    net: PairNet, scene: Scene, features: Tensor, offsets: Tensor, classes: Tensor, wanted: Tensor
) -> Links:
    """Among the [P] `wanted` parts, from [V, C] features, [V, 3] offsets and [P, classes]."""
    parts = torch.nonzero(wanted)[:, 0]
    if not len(parts):
        return Links(parts.new_zeros(2, 0), features.new_zeros(0), features.new_zeros(0))
    number = wanted.cumsum(0) - 1
    rows = torch.nonzero(wanted[scene.part])[:, 0]
    part, xyz = number[scene.part[rows]], scene.xyz.index_select(0, rows)
    sizes, room = torch.bincount(part), segment_max(scene.room[rows], part, len(parts))
    centres = segment_mean(xyz, part, len(parts))
    votes = centres + segment_mean(offsets.index_select(0, rows), part, len(parts))

    adjacent = number[scene.part_edges[:, wanted[scene.part_edges].all(0)]]
    near = _to_anchors(centres, room, sizes, _CENTRE_REACH)
    agreeing = _to_anchors(votes, room, sizes, _VOTE_REACH)
    first, second = torch.cat([adjacent, near, agreeing], 1)
    keys, place = distinct(pack_pair(torch.minimum(first, second), torch.maximum(first, second)))
    touching = torch.bincount(place[: adjacent.shape[1]], minlength=len(keys)) > 0
    pairs = torch.stack([first_of(keys), second_of(keys)])
    different = pairs[0] != pairs[1]
    pairs, touching = pairs[:, different], touching[different]

    means = segment_mean(features.index_select(0, rows), part, len(parts))
    logits = net(means, classes[parts], centres, votes, sizes.float(), pairs, touching)
    return Links(parts[pairs], logits, sizes[pairs].amin(0).sqrt())


def merge_parts(links: Links, parts: int, min_link: float) -> Tensor:
    """[parts] clusters by average linkage, down to a probability of `min_link`.

    In each round every cluster takes its likeliest link, as in Borůvka's algorithm.
    """
    (first, second), device = links.pairs, links.pairs.device
    sums = torch.stack([links.weights * links.logits.detach().sigmoid(), links.weights], 1)
    cluster, count = torch.arange(parts, device=device), parts
    for level in (_SURE, min_link):
        while True:
            doubt = (1 - sums[:, 0] / sums[:, 1]).clamp(min=0)
            ranks = cheapest_edges(first, second, doubt, doubt.new_full((count,), 1 - level))
            taken = second_of(ranks[ranks != NO_EDGE])
            if not len(taken):
                break
            merged, count = components(count, first[taken], second[taken])
            cluster, first, second = merged[cluster], merged[first], merged[second]
            left = torch.nonzero(first != second)[:, 0]
            first, second = first[left], second[left]
            keys, place = distinct(
                pack_pair(torch.minimum(first, second), torch.maximum(first, second))
            )
            first, second = first_of(keys), second_of(keys)
            sums = segment_sum(sums[left], place, len(keys))
    return cluster


def seams(links: Links, owner: Tensor) -> Tensor:
    """[P, 2] signs that the [P] proposals, in which -1 is none, are too large or too small.

    They are each part's mean doubt in its links within its proposal, and its likeliest link out.
    """
    both_ways = torch.cat([links.pairs, links.pairs.flip(0)], 1)
    likely, weights = links.logits.detach().sigmoid().repeat(2), links.weights.repeat(2)
    inside = torch.eq(*owner[both_ways])
    sums = torch.stack([1 - likely, torch.ones_like(likely)], 1) * (weights * inside)[:, None]
    doubt, total = segment_sum(sums, both_ways[0], len(owner)).T
    leak = segment_max(likely * ~inside, both_ways[0], len(owner))
    return torch.stack([doubt / total.clamp(min=1), leak], 1)
