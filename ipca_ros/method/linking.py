"""From pairs of parts to proposals. Votes for a centre suit long and flat things badly."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ipca_ros.method.model.pairs import PairNet
from ipca_ros.method.scene import Scene
from ipca_ros.ops.bridge import view
from ipca_ros.ops.cells import pack_points
from ipca_ros.ops.compiling import compiled
from ipca_ros.ops.dispatch import Primitive
from ipca_ros.ops.graph import (
    cheapest_edges,
    cheapest_of_arrays,
    distinct_edges,
    merge_along,
    merge_in_rounds,
)
from ipca_ros.ops.neighbours import pairs_within
from ipca_ros.ops.pairs import first_of, pack_pair, pack_unordered, second_of
from ipca_ros.ops.segments import segment_count, segment_max, segment_sum
from ipca_ros.ops.sorting import counting_sort, number_keys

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
    cell = number_keys(pack_points(places, side, room))
    ranks = pack_pair(sizes, torch.arange(len(places), device=places.device))
    is_anchor = segment_max(ranks, cell, len(cell))[cell] == ranks
    return torch.stack(pairs_within(reach, places, room, places, room.where(is_anchor, -1)))


def link_parts(
    net: PairNet, scene: Scene, means: Tensor, offsets: Tensor, classes: Tensor, wanted: Tensor
) -> Links:
    """Among the [P] `wanted` parts, from [P, C] mean features, [V, 3] offsets and [P, classes]."""
    parts = torch.nonzero(wanted)[:, 0]
    if not len(parts):
        return Links(parts.new_zeros(2, 0), means.new_zeros(0), means.new_zeros(0))
    sizes, room = scene.part_sizes[parts], segment_max(scene.room, scene.part, scene.parts)[parts]
    centres, shifts = (scene.part_means(each)[parts] for each in (scene.xyz, offsets))
    votes = centres + shifts

    adjacent = torch.where(wanted, wanted.cumsum(0) - 1, -1).take(scene.part_edges)
    near = _to_anchors(centres, room, sizes, _CENTRE_REACH)
    agreeing = _to_anchors(votes, room, sizes, _VOTE_REACH)
    pairs, place = distinct_edges(*torch.cat([adjacent, near, agreeing], 1))
    touching = segment_count(place[: adjacent.shape[1]] + 1, pairs.shape[1] + 1)[1:] > 0

    means, classes = means.index_select(0, parts), classes.index_select(0, parts)
    logits = net(means, classes, centres, votes, sizes.float(), pairs, touching)
    return Links(parts.take(pairs), logits, torch.minimum(*sizes.take(pairs)).sqrt())


def merge_parts(links: Links, parts: int, min_link: float) -> Tensor:
    """[parts] clusters by average linkage, down to a probability of `min_link`."""
    sums = torch.stack([links.weights * links.logits.detach().sigmoid(), links.weights], 1)
    first, second = links.pairs
    return average_linkage(parts, first, second, sums.double(), min_link)


@Primitive
def average_linkage(
    nodes: int, first: Tensor, second: Tensor, sums: Tensor, min_link: float
) -> Tensor:
    """[nodes] clusters, from [E] links with their [E, 2] weighted probability and weight.

    In each round every cluster takes its likeliest link, as in Borůvka's algorithm.
    """

    def choose(roots: Tensor, lenient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        keys = pack_unordered(roots[first], roots[second])
        place = number_keys(keys)
        keys, totals = segment_max(keys, place, len(keys)), segment_sum(sums, place, len(keys))
        doubt = (1 - totals[:, 0] / totals[:, 1]).clamp(min=0).float()
        limit = doubt.new_full((nodes,), 1 - _SURE).masked_fill(lenient, 1 - min_link)
        a, b = first_of(keys), second_of(keys)
        return cheapest_edges(a, b, doubt, limit), a, b

    return merge_in_rounds(nodes, first.device, choose)[0]


@average_linkage.on_cpu
def _average_linkage(
    nodes: int, first: Tensor, second: Tensor, sums: Tensor, min_link: float
) -> Tensor:
    return torch.from_numpy(_clusters(nodes, view(first), view(second), view(sums), min_link))


@compiled(nogil=True, error_model="numpy")
def _clusters(
    nodes: int, first: np.ndarray, second: np.ndarray, sums: np.ndarray, min_link: float
) -> np.ndarray:
    cluster, count = np.arange(nodes), nodes
    first, second, sums = _pooled(cluster, count, first, second, sums)
    for level in (_SURE, min_link):
        while True:
            doubt = np.empty(len(first), np.float32)
            for edge in range(len(first)):
                doubt[edge] = max(1 - sums[edge, 0] / sums[edge, 1], 0)
            limit, ranks = np.full(count, np.float32(1 - level)), np.empty(count, np.int64)
            cheapest_of_arrays(first, second, doubt, 0, len(first), limit, ranks)
            merged, count = merge_along(ranks, first, second)
            if count == len(merged):
                break
            for node in range(nodes):
                cluster[node] = merged[cluster[node]]
            first, second, sums = _pooled(merged, count, first, second, sums)
    return cluster


@compiled(nogil=True)
def _pooled(
    merged: np.ndarray, count: int, first: np.ndarray, second: np.ndarray, sums: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One link for each pair of the `count` merged nodes, in the pairs' order."""
    low, high = np.empty_like(first), np.empty_like(first)
    for edge in range(len(first)):
        one, other = merged[first[edge]], merged[second[edge]]
        low[edge], high[edge] = min(one, other), max(one, other)
    by_high = counting_sort(high, count)
    a, b, totals, last = np.empty_like(low), np.empty_like(low), np.zeros_like(sums), -1
    for place in counting_sort(low[by_high], count):
        edge = by_high[place]
        if low[edge] != high[edge]:
            last += last < 0 or (a[last] != low[edge]) | (b[last] != high[edge])
            a[last], b[last] = low[edge], high[edge]
            totals[last, 0] += sums[edge, 0]
            totals[last, 1] += sums[edge, 1]
    return a[: last + 1], b[: last + 1], totals[: last + 1]


def seams(links: Links, owner: Tensor) -> Tensor:
    """[P, 2] signs that the [P] proposals, in which -1 is none, are too large or too small.

    They are each part's mean doubt in its links within its proposal, and its likeliest link out.
    """
    both_ways = torch.cat([links.pairs, links.pairs.flip(0)], 1)
    likely, weights = links.logits.detach().sigmoid().repeat(2), links.weights.repeat(2)
    inside = torch.eq(*owner.take(both_ways))
    sums = torch.stack([1 - likely, torch.ones_like(likely)], 1) * (weights * inside)[:, None]
    doubt, total = segment_sum(sums, both_ways[0], len(owner)).T
    leak = segment_max(likely * ~inside, both_ways[0], len(owner))
    return torch.stack([doubt / total.clamp(min=1), leak], 1)
