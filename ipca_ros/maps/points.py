"""A map's points on the device, and their voxels for any up."""

from dataclasses import dataclass, field

import torch
from torch import Tensor

from ipca_ros.cloud import Cloud
from ipca_ros.maps.directions import Up, rotation_to
from ipca_ros.method.voxels import Voxels, upload, voxelise


@dataclass(eq=False)
class Points:
    xyz: Tensor  # [N, 3] in the input's frame and unit
    rgb: Tensor | None  # [N, 3] uint8
    metres_per_unit: float
    voxel: float  # metres
    _voxels: dict[Up, Voxels] = field(default_factory=dict)

    @classmethod
    def of(
        cls, cloud: Cloud, metres_per_unit: float, voxel: float, device: torch.device
    ) -> "Points":
        rgb = None if cloud.rgb is None else upload(cloud.rgb, device)
        return cls(upload(cloud.xyz, device), rgb, metres_per_unit, voxel)

    def voxels(self, up: Up) -> Voxels:
        """In metres, with `up` turned to z."""
        if up not in self._voxels:
            turn = self.metres_per_unit * rotation_to(up)
            self._voxels[up] = voxelise(self.xyz, self.rgb, self.voxel, turn)
        return self._voxels[up]

    def within(self, corners: tuple[list[float], list[float]]) -> "Points":
        """Points outside a box, given in metres, stay in their places but are no longer finite."""
        low, high = self.xyz.new_tensor(corners, dtype=torch.float64) / self.metres_per_unit
        inside = ((self.xyz >= low) & (self.xyz <= high)).all(1, keepdim=True)
        return Points(self.xyz.where(inside, torch.nan), self.rgb, self.metres_per_unit, self.voxel)
