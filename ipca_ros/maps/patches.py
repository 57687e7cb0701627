"""A map as a bounded sample of small surface patches, from which its shape is judged."""

from dataclasses import dataclass

import numpy as np
import torch

from ipca_ros.basics.device import download
from ipca_ros.method.voxels import Voxels
from ipca_ros.ops.cells import cell_keys, cell_sums
from ipca_ros.ops.keys import STEPS
from ipca_ros.ops.normals import estimate_normals
from ipca_ros.ops.sorting import distinct, sort_keys

SIDE = 0.3  # metres; a smaller patch drowns in a lidar's noise, and a larger one is seldom flat

_VOXELS = 30_000  # in the sample, at most about
_SAMPLE = 2000  # single voxels, which give the extent of a map
_ROUGHEST = 0.09  # of a flat patch, which lets a lidar's 2 cm of noise through
# The choice repeats every 32 patches.
_LOW_BITS = 31 * sum(STEPS)
_MIXER = 0x4F1BBCDCBFA53E0B


@dataclass(frozen=True, eq=False)
class Patches:
    xyz: np.ndarray  # [P, 3] metres, in the voxels' frame
    normals: np.ndarray  # [P, 3] of either sign; zero where a patch is not flat
    voxels: np.ndarray  # [P] how many each has
    sample: np.ndarray  # [S, 3] metres, of voxels from all over the map

    @classmethod
    def of(cls, voxels: Voxels) -> "Patches":
        """Cubes, chosen by their place, so that a stray point changes no other."""
        xyz = voxels.xyz
        keys = cell_keys(xyz, torch.eye(3, 4, dtype=torch.float64, device=xyz.device) / SIDE)
        share = 2.0 ** -np.ceil(np.log2(max(len(xyz) / _VOXELS, 1)))
        draws = (keys & _LOW_BITS).mul_(_MIXER)  # spread over all of int64
        rows = torch.nonzero(draws <= int(share * 2**64) - 2**63 - 1)[:, 0]
        keys, order = sort_keys(keys[rows])
        xyz, (found, patch) = xyz.index_select(0, rows[order]), distinct(keys)
        sums = cell_sums(xyz, None, patch, len(found))
        counts = sums[:, 6].long()
        first = counts.cumsum(0) - counts
        normals, roughness = estimate_normals(
            xyz, first.index_select(0, patch), torch.arange(len(xyz), device=xyz.device)
        )
        normals = normals[first] * ((roughness[first] < _ROUGHEST) & (counts >= 6))[:, None]
        sample = voxels.xyz[:: 1 + len(voxels.xyz) // _SAMPLE]
        return cls(*download(sums[:, :3] / sums[:, 6:], normals, counts, sample))
