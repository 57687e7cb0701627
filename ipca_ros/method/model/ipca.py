"""All that a model learns. `pipeline.py` connects the pieces."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from ipca_ros.basics.classes import OBJECT
from ipca_ros.method.architecture import ModelConfig
from ipca_ros.method.model.can import ContextAggregationNetwork
from ipca_ros.method.model.criterion import CriterionNet, Cubes
from ipca_ros.method.model.ipn import ImplicitPartNetwork
from ipca_ros.method.model.pairs import PairNet
from ipca_ros.method.model.released import ReleasedCAN, ReleasedIPN
from ipca_ros.method.model.unet import UNet, mlp
from ipca_ros.method.scene import INPUT_CHANNELS, Scene


class IPCA(nn.Module):
    class_radius: Tensor  # [classes] metres, PBNet's m_c, from the training rooms
    class_voxels: Tensor  # [classes] mean size of an instance, likewise

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config, network, classes = config, config.network, len(config.classes)
        width, inputs = network.widths[0], INPUT_CHANNELS[config.inputs]
        self.backbone = UNet(inputs, network.widths, network.blocks, network.leak)
        self.voxel_classes = nn.Linear(width, classes) if network.voxel_classes else None
        self.ipn: nn.Module | None = None
        self.can: nn.Module | None = None
        if network.context and network.layers == "released":
            self.ipn, self.can = ReleasedIPN(network), ReleasedCAN(network, classes)
        elif network.context:
            self.ipn = ImplicitPartNetwork(network)
            self.can = ContextAggregationNetwork(network.context_width, classes)
        self.offsets = mlp(width, width, 3, network.leak)  # Eq. 4
        self.pairs = PairNet(width) if network.pairs else None
        joint = network.joint_criterion
        self.scn = CriterionNet(network, classes) if network.scn and not joint else None
        # The classes come last, so that `with_classes` can add to them.
        self.iou_net = CriterionNet(network, 2 + classes if joint else 1)
        self.register_buffer("class_radius", torch.full((classes,), 0.5))
        self.register_buffer("class_voxels", torch.zeros(classes))

    def classify(
        self, features: Tensor, means: Tensor, scene: Scene
    ) -> tuple[Tensor | None, Tensor]:
        """From [V, C] features and the parts' [P, C] means of those.

        The results are [V, classes] logits for a loss on that head, and the parts' [P, classes].
        """
        if not (self.ipn and self.can):  # Each voxel is a part.
            assert self.voxel_classes
            return None, self.voxel_classes(features)
        part_logits = self.can(self.ipn(features, scene), scene.part_edges)
        if not self.voxel_classes:
            return None, part_logits
        # The head is linear, so the mean of its logits is its logits of the mean.
        part_logits = part_logits + self.voxel_classes(means)
        return self.voxel_classes(features) if torch.is_grad_enabled() else None, part_logits

    def judge(self, cubes: Cubes) -> tuple[Tensor, Tensor, Tensor]:
        """Logits of the proposals: [L, classes], [L] of IoU, and [L] of being an object.

        What the model has no head for has no rows.
        """
        outputs = self.iou_net(cubes)
        if self.config.network.joint_criterion:
            class_logits = outputs[:, 2:] if self.config.network.scn else outputs[:0, 2:]
            return class_logits, outputs[:, 0], outputs[:, 1]
        no_classes = outputs.new_zeros(0, len(self.config.classes))
        return self.scn(cubes) if self.scn else no_classes, outputs[:, 0], outputs[:0, 0]

    def with_classes(self, names: Sequence[str]) -> "IPCA":
        """A copy that also has those of these classes that this model lacks, still to be learnt."""
        known = self.config.classes
        classes = (*known, *(name for name in names if name not in known))
        grown = IPCA(replace(self.config, classes=classes))
        for new, old in zip(grown.state_dict().values(), self.state_dict().values(), strict=True):
            new[tuple(map(slice, old.shape))] = old
            if OBJECT in known and new.shape != old.shape:
                # Until now such things were `object`, so a new class starts as a copy of that one.
                new[len(old) :] = old[len(old) - len(known) + known.index(OBJECT)]
        return grown

    @property
    def unets(self) -> list[UNet]:
        return [module for module in self.modules() if isinstance(module, UNet)]

    def halve_precision(self) -> None:
        for unet in self.unets:
            unet.halve_precision()

    @property
    def device(self) -> torch.device:
        return self.class_radius.device
