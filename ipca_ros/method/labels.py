"""What the model makes of some voxels."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from ipca_ros.method.model.ipca import IPCA
from ipca_ros.method.pipeline import predict
from ipca_ros.method.scene import Scene, prepare
from ipca_ros.method.selection import select
from ipca_ros.method.voxels import Voxels
from ipca_ros.ops.grid import Grid

_FEW = 50  # voxels; so few on their own are strays


@dataclass(frozen=True, eq=False)
class Labels:
    proposal: Tensor  # [V] int32; -1 is none
    label: Tensor  # [V] int16, the class of the voxel's part; -1 is none
    scores: Tensor  # [L, classes]

    def spread(self, rows: Tensor, count: int) -> "Labels":
        """Of `count` voxels, of which these are the [R] rows. The others have none."""
        proposal, label = (
            each.new_full((count,), -1).index_copy_(0, rows, each)
            for each in (self.proposal, self.label)
        )
        return Labels(proposal, label, self.scores)

    @property
    def evidence(self) -> float:
        """About the number of objects of which the model is sure."""
        return float((self.scores.amax(1) ** 3).sum())


# Voxels of one storey, and the z of its floor if they may not show it.
Labeller = Callable[[Voxels, float | None], Labels]


def label_voxels(
    model: IPCA, engine: Callable[[Tensor], Grid], lap: Callable[[str], None],
    voxels: Voxels, floor: float | None,
) -> Labels:  # fmt: skip
    if len(voxels.keys) < _FEW:
        none = torch.full_like(voxels.keys, -1)
        return Labels(none.int(), none.short(), voxels.xyz.new_zeros(0, len(model.config.classes)))
    scene = prepare(voxels, model.config, floor)
    lap("parts")
    return label_scene(model, scene, engine, lap)


def label_scene(
    model: IPCA, scene: Scene, engine: Callable[[Tensor], Grid],
    lap: Callable[[str], None] = lambda _: None,
) -> Labels:  # fmt: skip
    prediction = predict(model, scene, lap=lap, engine=engine)
    label = prediction.part_logits.argmax(1).short().index_select(0, scene.part)
    proposal, scores = select(model, scene, prediction)
    return Labels(proposal.int(), label, scores)
