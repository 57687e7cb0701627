"""The paper's Fig. 2. `segment_voxels` is all of it, and training enters at `predict`."""

from collections.abc import Callable
from functools import partial

import torch

from ipca_ros.method.linking import link_parts
from ipca_ros.method.model.criterion import Cubes
from ipca_ros.method.model.ipca import IPCA
from ipca_ros.method.proposing import misfits, parts_of_things, propose
from ipca_ros.method.results import Labels, Prediction
from ipca_ros.method.scene import Scene, prepare
from ipca_ros.method.selection import select
from ipca_ros.method.voxels import Voxels
from ipca_ros.ops.grid import GridMaker, SparseGrid

FEW = 50  # voxels; so few on their own are strays

Lap = Callable[[str], None]  # is told the name of each finished stage


def _untimed(_: str) -> None:
    pass


def segment_voxels(
    model: IPCA, voxels: Voxels, floor: float | None = None, make_grid: GridMaker = SparseGrid,
    lap: Lap = _untimed,
) -> Labels:  # fmt: skip
    """From level voxels to scored objects. `floor` is as in `prepare`."""
    if len(voxels.keys) < FEW:
        return Labels.none(voxels.keys, len(model.config.classes))
    scene = prepare(voxels, model.config, floor)  # Inputs and implicit parts, Sec. III-B
    lap("parts")
    prediction = predict(model, scene, make_grid=make_grid, lap=lap)
    return select(model, scene, prediction)


def predict(
    model: IPCA, scene: Scene, proposing: bool = True, make_grid: GridMaker = SparseGrid,
    lap: Lap = _untimed,
) -> Prediction:  # fmt: skip
    """The networks, and the grouping between them. Without `proposing` there are no proposals."""
    features = model.backbone(scene.inputs, make_grid(scene.keys))  # Sec. III-A
    lap("backbone")

    means = scene.part_means(features)
    voxel_logits, part_logits = model.classify(features, means, scene)  # IPN and CAN, Sec. III-B
    offsets = model.offsets(features)  # Sec. III-C
    lap("context")

    links, classes = None, part_logits.detach().softmax(1)
    if model.pairs:
        things = parts_of_things(model, classes)
        links = link_parts(model.pairs, scene, means, offsets.detach(), classes, things)
    proposal, count = torch.full_like(scene.part, -1)[None], 0
    if proposing:
        proposal, count = propose(model, scene, classes, offsets.detach(), links)  # Sec. III-D
    lap("grouping")

    verdicts = part_logits[:0], part_logits[:0, 0], part_logits[:0, 0]
    if count:
        cues = partial(misfits, scene, count, offsets.detach(), links) if links else None
        cubes = Cubes.of(proposal, count, features, scene, model.config.network, make_grid, cues)
        verdicts = model.judge(cubes)  # SCN and the IoU net, Sec. III-E
    lap("scoring")
    return Prediction(features, voxel_logits, part_logits, offsets, links, proposal, *verdicts)
