"""The sets of proposals: clusters of votes, PointGroup's second set, and clusters of links."""

from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor

from ipca_ros.errors import InputError
from ipca_ros.method.grouping import assign_parts, cluster_votes, overlaps, vote_for_leftovers
from ipca_ros.method.linking import Links, merge_parts, seams
from ipca_ros.method.model.ipca import IPCA
from ipca_ros.method.scene import Scene
from ipca_ros.ops.keys import GROUPS
from ipca_ros.ops.segments import renumber, segment_mean, segment_sum

_SAME = 0.92  # IoU above which a later set's proposal is not worth scoring again


def parts_of_things(model: IPCA, classes: Tensor) -> Tensor:
    """[P] whether each part may belong to an object, from its [P, classes] probabilities."""
    forms_objects = classes.new_tensor(model.config.forms_objects)
    if least := model.config.grouping.min_thing_probability:
        return classes @ forms_objects > least
    return forms_objects[classes.argmax(1)] > 0


def _by_votes(model: IPCA, scene: Scene, classes: Tensor, offsets: Tensor) -> Iterator[Tensor]:
    """[V] proposals from the votes, and for PointGroup also from the voxels where they are."""
    config = model.config.grouping
    rows = torch.nonzero(parts_of_things(model, classes)[scene.part])[:, 0]
    label = (classes * classes.new_tensor(model.config.forms_objects)).argmax(1)[scene.part[rows]]
    xyz, room = scene.xyz[rows], scene.room[rows]
    family = label.new_tensor(model.config.family)[label]
    group = room * len(model.config.classes) + family
    min_size = config.voting * config.min_class_share * model.class_voxels
    min_size = min_size.clamp(min=config.min_voxels)[label]

    for votes in (xyz + offsets[rows], xyz) if config.dual_set else (xyz + offsets[rows],):
        voting = config.voting and votes is not xyz  # A surface has no core.
        cluster = cluster_votes(votes, group, min_size, replace(config, voting=voting))
        _check_count(cluster)
        if voting:
            reach = config.alpha * model.class_radius[family]
            cluster = vote_for_leftovers(xyz, room, group, cluster, reach, config.nearest_within)
        proposal = torch.full_like(scene.part, -1).index_put((rows,), cluster)
        if config.parts_join == "before":
            proposal, _ = assign_parts(proposal, scene.part, scene.parts, config)
        yield proposal


def _by_links(model: IPCA, scene: Scene, classes: Tensor, links: Links) -> Iterator[Tensor]:
    """[V] proposals for each of the model's levels of linking."""
    config = model.config.grouping
    sizes = torch.bincount(scene.part) * parts_of_things(model, classes)
    for cluster in merge_parts(links, len(sizes), config.link_levels):
        large = segment_sum(sizes, cluster, len(sizes)) >= config.min_voxels
        yield renumber(cluster, large)[0][scene.part]


def _without_repeats(proposal: Tensor, earlier: list[Tensor]) -> Tensor:
    new = proposal.new_ones(int(proposal.max()) + 1, dtype=torch.bool)
    for other in earlier:
        own, _, ious = overlaps(proposal, other)
        new[own[ious > _SAME]] = False
    return renumber(proposal, new)[0]


def _check_count(proposal: Tensor) -> None:
    if bool((proposal >= GROUPS).any()):
        raise InputError(f"the map has more than {GROUPS} clusters, which is the limit")


def propose(
    model: IPCA, scene: Scene, classes: Tensor, offsets: Tensor, links: Links | None = None
) -> tuple[Tensor, int]:
    """[S, V] proposals from [P, classes] probabilities and [V, 3] offsets, and how many.

    The sets from links come first, and those from votes after them.
    """
    sets: list[Tensor] = []
    for proposal in _by_links(model, scene, classes, links) if links else ():
        sets.append(_without_repeats(proposal, sets))
    for proposal in _by_votes(model, scene, classes, offsets):
        sets.append(_without_repeats(proposal, sets) if links else proposal)
    numbered, total = [], 0
    for proposal in sets:
        numbered.append(torch.where(proposal >= 0, proposal + total, -1))
        total += int(proposal.max()) + 1
    _check_count(numbered[-1])
    return torch.stack(numbered), total


def misfits(scene: Scene, proposal: Tensor, count: int, offsets: Tensor, links: Links) -> Tensor:
    """[M, 3] how badly each member of [S, V] proposals fits its own, set by set and row by row.

    The columns are the distance of its vote from the proposal's centre, and its part's `seams`.
    """
    sets, rows = torch.nonzero(proposal >= 0).T
    mask, xyz, part = proposal[sets, rows], scene.xyz[rows], scene.part[rows]
    missed = (xyz + offsets[rows] - segment_mean(xyz, mask, count)[mask]).norm(dim=1, keepdim=True)
    owners = proposal.new_full((len(proposal), scene.parts), -1).index_put_((sets, part), mask)
    of_parts = torch.stack([seams(links, owner) for owner in owners])
    return torch.cat([2 * (5 * missed).log1p(), 6 * of_parts[sets, part]], 1)
