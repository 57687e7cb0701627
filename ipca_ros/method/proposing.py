"""From classes, votes and links to proposals."""

from dataclasses import replace

import torch
from torch import Tensor

from ipca_ros.errors import InputError
from ipca_ros.method.architecture import GroupingConfig
from ipca_ros.method.grouping import assign_parts, cluster_votes, vote_for_leftovers
from ipca_ros.method.linking import Links, merge_parts, seams
from ipca_ros.method.model.ipca import IPCA
from ipca_ros.method.scene import Scene
from ipca_ros.ops.keys import GROUPS
from ipca_ros.ops.segments import renumber, segment_mean, segment_sum


def parts_of_things(model: IPCA, classes: Tensor) -> Tensor:
    """[P] whether each part may belong to an object, from its [P, classes] probabilities."""
    forms_objects = classes.new_tensor(model.config.forms_objects)
    if least := model.config.grouping.min_thing_probability:
        return classes @ forms_objects > least
    return forms_objects[classes.argmax(1)] > 0


def _linked(scene: Scene, things: Tensor, links: Links, config: GroupingConfig) -> Tensor:
    """[P] clusters of the [P] parts of things; -1 for one that is too small to be an object."""
    sizes = torch.bincount(scene.part) * things
    cluster = merge_parts(links, len(sizes), config.min_link)
    return renumber(cluster, segment_sum(sizes, cluster, len(sizes)) >= config.min_voxels)[0]


def propose(
    model: IPCA, scene: Scene, classes: Tensor, offsets: Tensor, links: Links | None = None
) -> tuple[Tensor, int]:
    """[S, V] proposals from [P, classes] probabilities and [V, 3] offsets, and how many.

    Clusters come from the `links` if there are any, and else from the votes. PointGroup's second
    set clusters the voxels where they are.
    """
    config, things = model.config.grouping, parts_of_things(model, classes)
    rows = torch.nonzero(things[scene.part])[:, 0]
    xyz, room, part = scene.xyz[rows], scene.room[rows], scene.part[rows]
    label = (classes * classes.new_tensor(model.config.forms_objects)).argmax(1)[part]
    family = label.new_tensor(model.config.family)[label]
    group = room * len(model.config.classes) + family
    min_size = config.voting * config.min_class_share * model.class_voxels
    min_size = min_size.clamp(min=config.min_voxels)[label]

    if links:
        clusters = [_linked(scene, things, links, config)[part]]
    else:
        clusters = [cluster_votes(xyz + offsets[rows], group, min_size, config)]
    if config.dual_set:  # A surface has no core, so there is no voting.
        clusters.append(cluster_votes(xyz, group, min_size, replace(config, voting=False)))

    sets, total = [], 0
    for number, cluster in enumerate(clusters):
        if bool((cluster >= GROUPS - total).any()):
            raise InputError(f"the map has more than {GROUPS} clusters, which is the limit")
        if config.voting and number == 0:
            reach = config.alpha * model.class_radius[family]
            cluster = vote_for_leftovers(xyz, room, group, cluster, reach, config.nearest_within)
        proposal = torch.full_like(scene.part, -1).index_put((rows,), cluster)
        if config.parts_join == "before":
            proposal, _ = assign_parts(proposal, scene.part, scene.parts, config)
        sets.append(torch.where(proposal >= 0, proposal + total, -1))
        total += int(proposal.max()) + 1
    return torch.stack(sets), total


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
