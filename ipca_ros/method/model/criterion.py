"""The Semantic and IoU Criterion Nets (Sec. III-E), which judge each proposal as a whole."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ipca_ros.method.architecture import NetworkConfig
from ipca_ros.method.model.unet import Projection, UNet, mlp
from ipca_ros.method.scene import Scene
from ipca_ros.ops.cells import pack_points
from ipca_ros.ops.grid import Grid, GridMaker, SparseGrid
from ipca_ros.ops.keys import group_of
from ipca_ros.ops.segments import segment_max, segment_mean
from ipca_ros.ops.sorting import distinct


class Members(NamedTuple):
    """The M voxels that lie in masks, set by set and row by row."""

    sets: int
    set: Tensor  # [M]
    row: Tensor  # [M]
    mask: Tensor  # [M]


@dataclass(frozen=True, eq=False)
class Cubes:
    """Masks, each voxelised again in a cube of its own."""

    grid: Grid
    mask: Tensor  # [V]
    inputs: Tensor  # position and metres from the mask's middle, unless released; backbone features
    count: int

    @classmethod
    def of(
        cls, mask: Tensor, count: int, features: Tensor, scene: Scene, config: NetworkConfig,
        make_grid: GridMaker = SparseGrid, cues: Callable[[Members], Tensor] | None = None,
    ) -> "Cubes":  # fmt: skip
        """From [S, V] sets of masks, numbered below `count` or -1, and [V, C] features.

        The members' [M, 3] `cues` take the place of their positions.
        """
        sets, rows = torch.nonzero(mask >= 0).T
        members = Members(len(mask), sets, rows, mask[sets, rows])
        mask, xyz = members.mask, scene.xyz.index_select(0, rows)
        low, high = -segment_max(-xyz, mask, count), segment_max(xyz, mask, count)
        scale = ((config.cube - 0.01) / (high - low).amax(1)).clamp(max=config.cube_resolution)
        local = xyz - ((low + high) / 2).index_select(0, mask)
        places = local * scale.index_select(0, mask)[:, None] + config.cube / 2
        keys, cell = distinct(pack_points(places, 1, mask))
        inputs = features.index_select(0, rows)
        if config.layers == "paper":
            position = cues(members) if cues else scene.position[rows]
            inputs = torch.cat([position, local, inputs], 1)
        return cls(make_grid(keys), group_of(keys), segment_mean(inputs, cell, len(keys)), count)


class CriterionNet(nn.Module):
    def __init__(self, config: NetworkConfig, outputs: int) -> None:
        super().__init__()
        widths = config.criterion_widths
        blocks, width = [config.criterion_blocks] * len(widths), widths[0]
        if config.layers == "released":
            self.embed: nn.Module = nn.Identity()
            self.unet = UNet(None, widths, blocks, config.leak)
            self.head: nn.Module = nn.Linear(width, outputs)
        else:
            self.embed = Projection(6 + config.widths[0], width)
            self.unet = UNet(width, widths, blocks)
            self.head = mlp(width, 2 * width, outputs)

    def forward(self, cubes: Cubes) -> Tensor:
        """[count, outputs] logits."""
        voxels = self.unet(self.embed(cubes.inputs), cubes.grid)
        return self.head(segment_max(voxels, cubes.mask, cubes.count))
