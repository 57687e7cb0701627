"""A map's points on the device, and their voxels for any up."""

from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from ipca_ros.basics.device import download, upload
from ipca_ros.cloud import Cloud
from ipca_ros.maps.directions import Up, rotation_to
from ipca_ros.method.voxels import Voxels, sample_of, voxelise


@dataclass(eq=False)
class Points:
    xyz: Tensor  # [N, 3] in the input's frame and unit
    rgb: Tensor | None  # [N, 3] uint8
    sample: np.ndarray  # [S, 3] float64, some of the finite points
    metres_per_unit: float
    voxel: float  # metres
    _voxels: dict[Up, Voxels] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, cloud: Cloud, metres_per_unit: float, voxel: float, device: torch.device
    ) -> "Points":
        rgb = None if cloud.rgb is None else upload(cloud.rgb, device)
        return cls(upload(cloud.xyz, device), rgb, sample_of(cloud.xyz), metres_per_unit, voxel)

    def voxels(self, up: Up) -> Voxels:
        """In metres, with `up` turned to z."""
        if up not in self._voxels:
            turn = self.metres_per_unit * rotation_to(up)
            self._voxels[up] = voxelise(self.xyz, self.rgb, self.voxel, turn, self.sample)
        return self._voxels[up]

    def within(self, corners: tuple[list[float], list[float]]) -> "Points":
        """Points outside a box, given in metres, stay in their places but are no longer finite."""
        low, high = upload(corners, self.xyz.device) / self.metres_per_unit
        inside = ((self.xyz >= low) & (self.xyz <= high)).all(1, keepdim=True)
        xyz = self.xyz.where(inside, torch.nan)
        return replace(self, xyz=xyz, sample=sample_of(*download(xyz)))
