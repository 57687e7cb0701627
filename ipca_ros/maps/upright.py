"""A small network that says whether a map stands upright. It serves every segmentation model."""

from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from ipca_ros.method.model.unet import UNet
from ipca_ros.method.voxels import AT_ORIGIN, voxelise
from ipca_ros.ops.grid import GridMaker, SparseGrid
from ipca_ros.ops.keys import group_of
from ipca_ros.ops.neighbours import pairs_within
from ipca_ros.ops.normals import estimate_normals, shape_inputs
from ipca_ros.ops.segments import segment_count, segment_sum

SHIPPED = Path(__file__).parents[1] / "weights" / "upright.safetensors"
UPRIGHT, INVERTED, SIDEWAYS = range(3)

_CELL = 0.16  # metres; coarse enough to be quick, and to hide which sensor made the map
_INPUTS = 16


def coarse_inputs(xyz: Tensor, turn: np.ndarray | None = None) -> tuple[Tensor, Tensor]:
    """[C] keys and [C, inputs] of [N, 3] points in metres near the origin, after a turn."""
    cells = voxelise(xyz, None, _CELL, turn, AT_ORIGIN)
    first, second = pairs_within(1.7 * _CELL, cells.xyz)
    normals, roughness = estimate_normals(cells.xyz, first, second)
    shape = shape_inputs(normals, roughness)
    company = (segment_count(first, len(normals)) / 9).log()
    # Where a cell lies in the whole map is more than the convolutions can see.
    some = cells.xyz[:: 1 + len(normals) // 2000].sort(0).values
    low, high = some[len(some) // 50], some[-1 - len(some) // 50]
    over, under = (cells.xyz - low).T, (high - cells.xyz).T
    rank = torch.searchsorted(some[:, 2].contiguous(), cells.xyz[:, 2].contiguous()) / len(some)
    aside = torch.minimum(over[:2], under[:2]).amin(0)
    place = [each.asinh() for each in (2 * over[2], 2 * under[2], over[2] + under[2] - 2.5, aside)]
    scalars = torch.stack([torch.ones_like(roughness), company, *shape, *place, 3 * rank - 1.5], 1)
    return cells.keys, torch.cat([scalars, 2 * cells.within], 1)


class UprightNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.unet = UNet(_INPUTS, (16, 32, 48, 48), (0, 1, 1, 1))
        self.head = nn.Linear(16, 4)

    @classmethod
    def load(cls, path: Path = SHIPPED) -> "UprightNet":
        net = cls()
        net.load_state_dict(safetensors.torch.load_file(path))
        return net.eval()

    def forward(
        self, keys: Tensor, inputs: Tensor, maps: int = 0, make_grid: GridMaker = SparseGrid
    ) -> tuple[Tensor, Tensor]:
        """[maps, 3] and [C, 3] logits: of each map, whose number is its keys' group, and cell."""
        outputs = self.head(self.unet(inputs, make_grid(keys)))
        # A bare wall says nothing, so each cell also gives the weight of its own opinion.
        logits, weights = outputs[:, :3], outputs[:, 3:].sigmoid()
        number = group_of(keys)
        maps = maps or int(number[-1]) + 1
        sums = segment_sum(torch.cat([logits * weights, weights], 1), number, maps)
        # The added weight leaves a map of few cells in doubt.
        return 2 * sums[:, :3] / (sums[:, 3:] + 30), logits

    def judge(
        self, xyz: Tensor, turn: np.ndarray, make_grid: GridMaker = SparseGrid
    ) -> list[float]:
        """Log probabilities that [N, 3] points, so turned, are UPRIGHT, INVERTED and SIDEWAYS."""
        return self(*coarse_inputs(xyz, turn), 1, make_grid)[0][0].log_softmax(0).tolist()
