"""One result from those of overlapping tiles."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor

from ipca_ros.method.results import Labels
from ipca_ros.ops.graph import lowest_nodes
from ipca_ros.ops.pairs import pack_pair, pack_unordered
from ipca_ros.ops.segments import look_up, renumber, segment_count, segment_max, segment_sum
from ipca_ros.ops.sorting import number_keys


class Seen(NamedTuple):
    """What a batch of tiles saw. A voxel has a row for each tile that saw it."""

    rows: Tensor  # [R] of the map's voxels
    tile: Tensor  # [R] int32
    labels: Labels  # of the R rows


def _occurrences(keys: Tensor, among: Tensor) -> Tensor:
    """[K] how often each of the keys occurs among [N] others."""
    place = number_keys(torch.cat([keys, among]))
    return segment_count(place[len(keys) :], len(place))[place[: len(keys)]]


def join(owner: Tensor, batches: Sequence[Seen]) -> Labels:
    """Labels of V voxels, each of which follows the [V] int32 tile that owns it.

    Two tiles' proposals are one object if they mostly agree on each other's side of the edge.
    """
    scores = torch.cat([each.labels.scores for each in batches])
    total = len(scores)
    # The last place takes what tiles say of voxels that they do not own.
    proposal = owner.new_full((len(owner) + 1,), -1)
    label = torch.full_like(proposal, -1, dtype=torch.int16)
    beyond = []
    firsts = accumulate((len(each.labels.scores) for each in batches), initial=0)
    for (rows, tile, found), first in zip(batches, firsts, strict=False):
        numbered = torch.where(found.proposal >= 0, found.proposal + first, -1)
        foreign = owner.index_select(0, rows) != tile
        places = rows.masked_fill(foreign, len(owner))
        proposal.scatter_(0, places, numbered)
        label.scatter_(0, places, found.label)
        chosen = torch.nonzero(foreign & (numbered >= 0))[:, 0]
        beyond.append([each[chosen].long() for each in (numbered, rows, tile)])
    proposal, label = proposal[:-1], label[:-1]

    # A guest is a proposal's voxel in another tile, whose own proposal there is its host.
    guest, rows, home = map(torch.cat, zip(*beyond, strict=True))
    host, visited = proposal[rows].long(), owner[rows].long()
    owned = segment_count(proposal.long() + 1, total + 1)[1:]
    visits, meetings = pack_pair(guest, visited), pack_unordered(guest, host)
    crossing = _occurrences(visits, visits) + _occurrences(pack_pair(host, home), visits)
    same = (host >= 0) & (2 * _occurrences(meetings, meetings) > crossing)
    same &= (owned[guest] > 0) & (owned[host] > 0)
    group = lowest_nodes(total, guest, host.where(same, guest))

    # The tile that saw the most of an object knows it best.
    seen = (owned + segment_count(guest, total)).float()
    size, largest = segment_sum(owned, group, total), segment_max(seen, group, total)
    weights = owned * (seen / largest[group]) ** 8
    scores = segment_sum(scores * weights[:, None], group, total)
    scores /= segment_sum(weights, group, total)[:, None]
    # A sliver of something that its main tile sees otherwise is no object.
    kept = size > 0.5 * largest
    numbers, _ = renumber(group, kept)
    return Labels(look_up(numbers.int(), proposal), label, scores[kept])
