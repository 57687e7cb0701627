"""From classes, votes and links to proposals."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ipca_ros.basics.device import upload
from ipca_ros.errors import InputError
from ipca_ros.method.architecture import GroupingConfig
from ipca_ros.method.grouping import assign_parts, cluster_votes, vote_for_leftovers
from ipca_ros.method.linking import Links, merge_parts, seams
from ipca_ros.method.model.criterion import Members
from ipca_ros.method.model.ipca import IPCA
from ipca_ros.method.scene import Scene
from ipca_ros.ops.keys import GROUPS
from ipca_ros.ops.segments import renumber, segment_mean, segment_sum


def parts_of_things(model: IPCA, classes: Tensor) -> Tensor:
    """[P] whether each part may belong to an object, from its [P, classes] probabilities."""
    forms_objects = upload(model.config.forms_objects, classes.device, np.float32)
    if least := model.config.grouping.min_thing_probability:
        return classes @ forms_objects > least
    return forms_objects[classes.argmax(1)] > 0


def _linked(scene: Scene, things: Tensor, links: Links, config: GroupingConfig) -> Tensor:
    """[P] clusters of the [P] parts of things; -1 for one that is too small to be an object."""
    sizes = scene.part_sizes * things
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
    rows = torch.nonzero(things.index_select(0, scene.part))[:, 0]
    xyz, room, part = (each.index_select(0, rows) for each in (scene.xyz, scene.room, scene.part))
    label = (classes * upload(model.config.forms_objects, classes.device)).argmax(1)
    family = upload(model.config.family, label.device)[label].index_select(0, part)
    group = room * len(model.config.classes) + family
    min_size = config.voting * config.min_class_share * model.class_voxels
    min_size = min_size.clamp(min=config.min_voxels)[label].index_select(0, part)

    if links:
        clusters = [_linked(scene, things, links, config).index_select(0, part)]
    else:
        clusters = [cluster_votes(xyz + offsets[rows], group, min_size, config)]
    if config.dual_set:  # A surface has no core, so there is no voting.
        clusters.append(cluster_votes(xyz, group, min_size, replace(config, voting=False)))

    sets, total = [], 0
    for number, cluster in enumerate(clusters):
        if config.voting and number == 0:
            reach = (config.alpha * model.class_radius).index_select(0, family)
            cluster = vote_for_leftovers(xyz, room, group, cluster, reach, config.nearest_within)
        if config.parts_join == "before":
            of_parts = assign_parts(cluster, part, scene.part_sizes, config)
            proposal = of_parts.index_select(0, scene.part)
        else:
            proposal = torch.full_like(scene.part, -1).index_copy_(0, rows, cluster)
        sets.append(torch.where(proposal >= 0, proposal + total, -1) if total else proposal)
        highest = torch.stack([proposal.max(), torch.cat([cluster, proposal[:1]]).max()])
        last_proposal, last_cluster = highest.tolist()
        if total + last_cluster >= GROUPS:
            raise InputError(f"the map has more than {GROUPS} clusters, which is the limit")
        total += last_proposal + 1
    return torch.stack(sets), total


def misfits(scene: Scene, count: int, offsets: Tensor, links: Links, members: Members) -> Tensor:
    """[M, 3] how badly each member of `count` proposals fits its own.

    The columns are the distance of its vote from the proposal's centre, and its part's `seams`.
    """
    sets, rows, mask = members.set, members.row, members.mask
    xyz, part, offsets = (each.index_select(0, rows) for each in (scene.xyz, scene.part, offsets))
    centres = segment_mean(xyz, mask, count).index_select(0, mask)
    missed = (xyz + offsets - centres).norm(dim=1, keepdim=True)
    place = sets * scene.parts + part
    owners = mask.new_full((members.sets * scene.parts,), -1).index_copy_(0, place, mask)
    of_parts = torch.cat([seams(links, owner) for owner in owners.view(members.sets, -1)])
    return torch.cat([2 * (5 * missed).log1p(), 6 * of_parts.index_select(0, place)], 1)
