"""Points averaged in the cells of a grid that is fixed to their frame."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ipca_ros.basics.device import download, upload
from ipca_ros.cloud import Cloud
from ipca_ros.ops.cells import cell_keys, cell_means, cell_sums
from ipca_ros.ops.segments import segment_max
from ipca_ros.ops.sorting import distinct_valid

# Voxel faces lie off the round numbers, where mappers put their lattices and rounding would decide.
_PHASE = 0.263
# The origin moves in steps that keep the cells of every U-Net level fixed to the map's frame.
ORIGIN_STEP = 128
# The sample of points that are in metres from an origin already.
AT_ORIGIN = np.zeros((1, 3))


@dataclass(frozen=True, eq=False)
class Voxels:
    keys: Tensor  # [V] sorted, of cells counted from `origin`
    xyz: Tensor  # [V, 3] mean of the points, in metres from `origin`
    within: Tensor  # [V, 3] that mean's place in its voxel, -0.5 to 0.5
    rgb: Tensor | None  # [V, 3] 0 to 255
    of_point: Tensor  # [N] the voxel of each point; -1 if it is not finite or is beyond the keys
    origin: tuple[int, ...]  # a cell near the middle
    size: float  # metres

    def subset(self, rows: Tensor) -> "Voxels":
        """The voxels in [R] rows. The result does not know its points."""
        keys, xyz, within = (
            each.index_select(0, rows) for each in (self.keys, self.xyz, self.within)
        )
        rgb = None if self.rgb is None else self.rgb.index_select(0, rows)
        return Voxels(keys, xyz, within, rgb, rows[:0], self.origin, self.size)

    def of_voxels(self, values: np.ndarray) -> Tensor:
        """[V] int64: of the points' [N] integers, that of each voxel's last point."""
        rows = torch.arange(len(values), device=self.keys.device)
        point = segment_max(rows, self.of_point + 1, len(self.keys) + 1)[1:]
        return torch.from_numpy(values[point.cpu().numpy()].astype(np.int64)).to(point.device)

    @property
    def origin_metres(self) -> np.ndarray:
        return (np.array(self.origin) - _PHASE) * self.size


def sample_of(xyz: np.ndarray | Tensor) -> np.ndarray:
    """Some thousands of the finite ones among [N, 3] points on the host, as float64."""
    for step in (1 + len(xyz) // 2048, 1):  # an image's columns can all be empty at one stride
        sample = np.asarray(xyz[::step]).astype(np.float64)
        sample = sample[np.isfinite(sample).all(1)]
        if len(sample) > 100:
            break
    return sample[:: 1 + len(sample) // 4096]


def voxelise_cloud(
    cloud: Cloud, size: float, device: torch.device | str = "cpu", turn: np.ndarray | None = None
) -> Voxels:
    rgb = None if cloud.rgb is None else upload(cloud.rgb, device)
    return voxelise(upload(cloud.xyz, device), rgb, size, turn, sample_of(cloud.xyz))


def voxelise(
    xyz: Tensor, rgb: Tensor | None, size: float, turn: np.ndarray | None = None,
    sample: np.ndarray | None = None,
) -> Voxels:  # fmt: skip
    """Averages [N, 3] points and uint8 colours. The [3, 3] `turn` takes them to level metres.

    The origin lies amid the [S, 3] `sample`, which is fetched from the points if none is given.
    """
    linear = (np.eye(3) if turn is None else turn) / size
    sample = (sample_of(*download(xyz)) if sample is None else sample) @ linear.T + _PHASE
    middle = np.sort(sample, 0)[(len(sample) - 1) // 2] if len(sample) else np.zeros(3)
    origin = (middle.clip(-1e15, 1e15) / ORIGIN_STEP).round() * ORIGIN_STEP
    frame = upload(np.c_[linear, _PHASE - origin], xyz.device)

    keys, of_point = distinct_valid(cell_keys(xyz, frame))
    metres, within, colour = cell_means(cell_sums(xyz, rgb, of_point, len(keys)), frame, size)
    colours = None if rgb is None else colour
    return Voxels(keys, metres, within, colours, of_point, tuple(map(int, origin)), size)
