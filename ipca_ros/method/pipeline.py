"""The paper's Fig. 2, for training and inference alike."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ipca_ros.errors import InputError
from ipca_ros.method.grouping import assign_parts, cluster_votes, vote_for_leftovers
from ipca_ros.method.model.criterion import Cubes
from ipca_ros.method.model.ipca import IPCA
from ipca_ros.method.scene import Scene
from ipca_ros.ops.grid import Grid, SparseGrid
from ipca_ros.ops.keys import GROUPS
from ipca_ros.ops.segments import segment_mean


@dataclass(frozen=True, eq=False)
class Prediction:
    features: Tensor  # [V, C] from the backbone
    voxel_logits: Tensor | None  # [V, classes], if the model has that head beside CAN
    part_logits: Tensor  # [P, classes]
    offsets: Tensor  # [V, 3] metres to the object's centre
    proposal: Tensor  # [S, V], numbered through the one set, or PointGroup's two; -1 is none
    class_logits: Tensor  # [L, classes] from SCN; no rows without it
    iou_logits: Tensor  # [L]


def predict(
    model: IPCA,
    scene: Scene,
    proposing: bool = True,
    lap: Callable[[str], None] = lambda _: None,
    engine: Callable[[Tensor], Grid] = SparseGrid,
) -> Prediction:
    """Without `proposing` there are no proposals. `lap` is told the name of each finished stage."""
    features = model.backbone(scene.inputs, engine(scene.keys))
    lap("backbone")

    voxel_logits = model.voxel_classes(features) if model.voxel_classes else None
    if model.ipn and model.can:
        part_logits = model.can(model.ipn(features, scene), scene.part_edges)
        if voxel_logits is not None:
            part_logits = part_logits + segment_mean(voxel_logits, scene.part, len(part_logits))
    else:  # each voxel is a part
        assert voxel_logits is not None
        part_logits, voxel_logits = voxel_logits, None
    offsets = model.offsets(features)
    lap("context")

    proposal, count = torch.full_like(scene.part, -1)[None], 0
    if proposing:
        proposal, count = propose(model, scene, part_logits.argmax(1)[scene.part], offsets.detach())
    lap("grouping")

    class_logits, iou_logits = part_logits[:0], part_logits[:0, 0]
    if count:
        cubes = Cubes.of(proposal, count, features, scene, model.config.network, engine)
        class_logits = model.scn(cubes) if model.scn else class_logits
        iou_logits = model.iou_net(cubes)[:, 0]
    lap("scoring")
    return Prediction(
        features, voxel_logits, part_logits, offsets, proposal, class_logits, iou_logits
    )


def propose(model: IPCA, scene: Scene, label: Tensor, offsets: Tensor) -> tuple[Tensor, int]:
    """[S, V] proposals from each voxel's [V] class and [V, 3] offset, and how many there are."""
    config = model.config.grouping
    rows = torch.nonzero(torch.tensor(model.config.forms_objects, device=label.device)[label])[:, 0]
    xyz, label, room = scene.xyz[rows], label[rows], scene.room[rows]
    family = label.new_tensor(model.config.family)[label]
    group = room * len(model.config.classes) + family
    min_size = config.voting * config.min_class_share * model.class_voxels
    min_size = min_size.clamp(min=config.min_voxels)[label]

    sets, total = [], 0
    for votes in [xyz + offsets[rows], *[xyz] * config.dual_set]:
        voting = config.voting and votes is not xyz  # a surface has no core
        cluster = cluster_votes(votes, group, min_size, replace(config, voting=voting))
        if bool((cluster >= GROUPS - total).any()):
            raise InputError(f"the map has more than {GROUPS} clusters, which is the limit")
        if voting:
            reach = config.alpha * model.class_radius[family]
            cluster = vote_for_leftovers(xyz, room, group, cluster, reach, config.nearest_within)
        proposal = torch.full_like(scene.part, -1).index_put((rows,), cluster)
        if config.parts_join == "before":
            proposal, count = assign_parts(proposal, scene.part, scene.parts, config)
        else:
            count = int(proposal.max()) + 1
        sets.append(proposal + total * (proposal >= 0))
        total += count
    return torch.stack(sets), total
