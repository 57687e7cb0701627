"""Labelling a map from the labels of the one before it, by computing only around what changed.

An object with a voxel in a changed column is found again as a whole. Every other object stays as
it was, unless a new one takes most of it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ipca_ros.basics.device import download
from ipca_ros.maps.column_grid import ColumnGrid
from ipca_ros.method.results import Labels
from ipca_ros.method.voxels import Voxels
from ipca_ros.ops.comparing import same_rows
from ipca_ros.ops.keys import GROUP_STEP, STEPS, column_of
from ipca_ros.ops.segments import look_up, plurality, renumber, segment_count, segment_sum

# Beyond this share of a map's voxels an update saves little, and a full run forgets all history.
_WORTHWHILE = 0.7
# A proposal with less of itself in what was to be found again is something else's cut-off end.
_LEAST_OWN = 0.25


@dataclass(frozen=True, eq=False)
class Labelled:
    """All that an update needs of the map before."""

    keys: Tensor  # [V]
    values: list[Tensor]  # each [V, 3]
    origin: tuple[int, ...]
    labels: Labels

    @classmethod
    def of(cls, voxels: Voxels, labels: Labels) -> "Labelled":
        return cls(voxels.keys, _values(voxels), voxels.origin, labels)


def _values(voxels: Voxels) -> list[Tensor]:
    return [voxels.within] if voxels.rgb is None else [voxels.within, voxels.rgb]


def update(
    last: Labelled, voxels: Voxels, margin: float, label: Callable[[Voxels], Labels]
) -> Labels | None:
    """None if so much has changed that the map had better be labelled anew.

    `label` is given the voxels within `margin` metres of those that are to be found again.
    """
    values, most = _values(voxels), _WORTHWHILE * len(voxels.keys)
    shift = sum(
        (a - b) * step for a, b, step in zip(last.origin, voxels.origin, STEPS, strict=True)
    )
    if len(values) != len(last.values) or abs(shift) >= GROUP_STEP:
        return None
    old_keys = last.keys + shift if shift else last.keys
    earlier = same_rows(voxels.keys, values, old_keys, last.values)
    fresh = torch.nonzero(earlier < 0)[:, 0]
    if len(fresh) > most:
        return None
    if not len(fresh) and len(earlier) == len(old_keys):
        return last.labels
    missing = torch.ones(len(old_keys) + 1, dtype=torch.bool, device=earlier.device)
    gone = torch.nonzero(missing.index_fill_(0, earlier + 1, False)[1:])[:, 0]

    columns = ColumnGrid.of(voxels)
    changed = column_of(torch.cat([voxels.keys[fresh], old_keys[gone]]), columns.bits)
    in_changed = columns.voxels_of(columns.near(download(changed)[0], 0))
    before = look_up(last.labels.proposal, earlier)
    hit = torch.cat([before[in_changed], last.labels.proposal[gone]]).long()
    touched = segment_count(hit + 1, len(last.labels.scores) + 1)[1:] > 0
    own = in_changed | look_up(touched, before, False)

    seen = columns.near(columns.keys[download(columns.of_voxel[own])[0]], margin)
    if columns.sizes[seen].sum() > most:
        return None
    rows = torch.nonzero(columns.voxels_of(seen))[:, 0]
    old = replace(last.labels, proposal=before, label=look_up(last.labels.label, earlier))
    return _patched(old, touched, rows, own[rows], label(voxels.subset(rows)))


def _patched(old: Labels, touched: Tensor, rows: Tensor, own: Tensor, new: Labels) -> Labels:
    """The `old` labels of V voxels, less their [L] touched objects, with the `new` of [R] rows.

    Among the rows, the [R] `own` ones were to be found again, and the others were only seen.
    """
    olds, news, found = len(old.scores), len(new.scores), new.proposal.long()
    sizes = segment_count(found + 1, news + 1)[1:]
    taken = segment_sum(own.long(), found + 1, news + 1)[1:] > _LEAST_OWN * sizes
    found = found.where(look_up(taken, found, False), -1)

    there = old.proposal[rows].long().masked_fill(own, -1)
    holder, held = (each[1:] for each in plurality(there + 1, found, olds + 1))
    swallowed = 2 * held > segment_count(old.proposal.long() + 1, olds + 1)[1:]
    kept = torch.cat([~touched & ~swallowed, taken])

    # Numbers run through the old objects that are kept, and then through the new ones.
    heir = torch.where(swallowed, olds + holder, torch.arange(olds, device=rows.device))
    proposal = look_up(renumber(heir, kept)[0].int(), old.proposal)
    yields = (found >= 0) & look_up(swallowed, there, True)
    numbers, _ = renumber(torch.where(yields, olds + found, -1), kept)
    proposal.index_copy_(0, rows, numbers.int().where(yields, proposal[rows]))
    label = old.label.index_copy(0, rows, new.label.where(own, old.label[rows]))
    return Labels(proposal, label, torch.cat([old.scores, new.scores])[kept])
