"""One result from those of overlapping tiles."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ipca_ros.method.results import Labels
from ipca_ros.ops.graph import components
from ipca_ros.ops.pairs import first_of, pack_pair, second_of
from ipca_ros.ops.segments import renumber, segment_max, segment_sum
from ipca_ros.ops.sorting import distinct


def join(count: int, tiles: Sequence[tuple[Tensor, int, Labels]]) -> Labels:
    """Labels of `count` voxels, from each tile's rows, how many of them it owns, and its labels.

    A voxel follows the tile that owns it. Two tiles' proposals are one object if they mostly agree
    on each other's side of the edge.
    """
    scores = torch.cat([found.scores for _, _, found in tiles])
    proposal = scores.new_empty(count, dtype=torch.int64)
    label, owner = torch.empty_like(proposal, dtype=torch.int16), torch.empty_like(proposal)
    guests, guest_rows, homes, total = [], [], [], 0
    for number, (rows, own, found) in enumerate(tiles):
        numbered = torch.where(found.proposal >= 0, found.proposal + total, -1).long()
        mine = rows[:own].long()
        proposal.index_copy_(0, mine, numbered[:own])
        label.index_copy_(0, mine, found.label[:own])
        owner.index_fill_(0, mine, number)
        beyond = torch.nonzero(numbered[own:] >= 0)[:, 0] + own
        guests.append(numbered.index_select(0, beyond))
        guest_rows.append(rows.index_select(0, beyond))
        homes += [number] * len(found.scores)
        total += len(found.scores)
    if not total:
        return Labels(proposal.int(), label, scores)

    # A guest is a proposal's voxel in another tile, whose own proposal there is its host.
    guest, rows, home = torch.cat(guests), torch.cat(guest_rows), proposal.new_tensor(homes)
    host, owned = (
        proposal.index_select(0, rows),
        torch.bincount(proposal + 1, minlength=total + 1)[1:],
    )
    visits, visit = distinct(pack_pair(guest, owner.index_select(0, rows)))
    visitors = torch.cat([torch.bincount(visit), visit.new_zeros(1)])

    def voxels_in(tile: Tensor, of: Tensor) -> Tensor:
        place = torch.searchsorted(visits, pack_pair(of, tile)).clamp(max=len(visits) - 1)
        return visitors[torch.where(visits[place] == pack_pair(of, tile), place, -1)]

    met = torch.nonzero(host >= 0)[:, 0]
    guest_met, host = guest[met], host[met]
    pairs, pair = distinct(
        pack_pair(torch.minimum(guest_met, host), torch.maximum(guest_met, host))
    )
    a, b = first_of(pairs), second_of(pairs)
    same = 2 * torch.bincount(pair) > voxels_in(home[b], a) + voxels_in(home[a], b)
    same &= (owned[a] > 0) & (owned[b] > 0)
    group, groups = components(total, a[same], b[same])

    # The tile that saw the most of an object knows it best.
    seen = (owned + torch.bincount(guest, minlength=total)).float()
    size, largest = segment_sum(owned, group, groups), segment_max(seen, group, groups)
    weights = owned * (seen / largest[group]) ** 8
    scores = segment_sum(scores * weights[:, None], group, groups)
    scores /= segment_sum(weights, group, groups)[:, None]
    # A sliver of something that its main tile sees otherwise is no object.
    kept = size > 0.5 * largest
    numbers, _ = renumber(torch.cat([group, group.new_full((1,), -1)]), kept)
    return Labels(numbers.int()[proposal], label, scores[kept])
