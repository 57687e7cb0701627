"""What the networks give, and what the method makes of it."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ipca_ros.method.linking import Links


@dataclass(frozen=True, eq=False)
class Prediction:
    features: Tensor  # [V, C] from the backbone
    voxel_logits: Tensor | None  # [V, classes], in training, if the model has that head beside CAN
    part_logits: Tensor  # [P, classes]
    offsets: Tensor  # [V, 3] metres to the object's centre
    links: Links | None  # if the model has a pair net
    proposal: Tensor  # [S, V], numbered through the one set, or PointGroup's two; -1 is none
    class_logits: Tensor  # [L, classes] from SCN; no rows without it
    iou_logits: Tensor  # [L]
    object_logits: Tensor  # [L] that it is an object at all; no rows without a joint criterion


@dataclass(frozen=True, eq=False)
class Labels:
    proposal: Tensor  # [V] int32; -1 is none
    label: Tensor  # [V] int16, the class of the voxel's part; -1 is none
    scores: Tensor  # [L, classes]

    @classmethod
    def none(cls, keys: Tensor, classes: int) -> "Labels":
        """For the voxels of [V] keys, of which nothing is known."""
        nothing = torch.full_like(keys, -1)
        return cls(nothing.int(), nothing.short(), keys.new_zeros(0, classes).float())
