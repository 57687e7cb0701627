"""The Semantic and IoU Criterion Nets (Sec. III-E), which judge each proposal as a whole."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ipca_ros.config import NetworkConfig
from ipca_ros.model.unet import UNet, mlp
from ipca_ros.ops.grid import Grid, SparseGrid
from ipca_ros.ops.keys import GROUP_STEP, pack
from ipca_ros.ops.segments import segment_max, segment_mean
from ipca_ros.ops.sorting import distinct
from ipca_ros.scene import Scene


@dataclass(frozen=True, eq=False)
class Cubes:
    """Masks, each voxelised again in a cube of its own."""

    grid: Grid
    mask: Tensor  # [V]
    inputs: Tensor  # [V, 6 + C]: position, metres from the mask's middle, backbone features
    count: int

    @classmethod
    def of(
        cls, mask: Tensor, count: int, features: Tensor, scene: Scene, config: NetworkConfig,
        engine: Callable[[Tensor], Grid] = SparseGrid,
    ) -> "Cubes":  # fmt: skip
        """From the scene's [V] masks, numbered below `count` or -1, and its [V, C] features."""
        rows = torch.nonzero(mask >= 0)[:, 0]
        mask, xyz = mask[rows], scene.xyz[rows]
        low, high = -segment_max(-xyz, mask, count), segment_max(xyz, mask, count)
        scale = ((config.cube - 0.01) / (high - low).amax(1)).clamp(max=config.cube_resolution)
        local = xyz - ((low + high) / 2)[mask]
        cells = (local * scale[mask, None] + config.cube / 2).floor()
        keys, cell = distinct(pack(cells, mask))
        inputs = torch.cat([scene.position[rows], local, features.index_select(0, rows)], 1)
        return cls(engine(keys), keys // GROUP_STEP, segment_mean(inputs, cell, len(keys)), count)


class CriterionNet(nn.Module):
    def __init__(self, config: NetworkConfig, outputs: int) -> None:
        super().__init__()
        widths = config.criterion_widths
        self.embed = nn.Linear(6 + config.widths[0], widths[0], bias=False)
        self.unet = UNet(widths[0], widths, [config.criterion_blocks] * len(widths))
        self.head = mlp(widths[0], 2 * widths[0], outputs)

    def forward(self, cubes: Cubes) -> Tensor:
        """[count, outputs] logits."""
        voxels = self.unet(self.embed(cubes.inputs), cubes.grid)
        return self.head(segment_max(voxels, cubes.mask, cubes.count))
