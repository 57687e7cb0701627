"""Height above the floor. Drift bends the floors of real maps by decimetres, so it is no plane."""

import torch
from torch import Tensor
from torch.nn import functional

from ipca_ros.ops.segments import segment_sum

_BIN = 0.05  # metres of height
_FLOOR_SHARE = 0.2  # of the largest level surface; less than that, lower down, is taken for strays
_CELL = 0.4  # metres between the knots of the floor's relief


def height_above_floor(xyz: Tensor, normals: Tensor) -> Tensor:
    """[V] metres, from [V, 3] voxels of one storey with z up, and their [V, 3] normals."""
    level = torch.nonzero(normals[:, 2].abs() > 0.9)[:, 0]
    if len(level) < 20:
        return xyz[:, 2] - xyz[:, 2].kthvalue(1 + len(xyz) // 100).values
    height = _above_plane(xyz, xyz[level].double())
    return height - _relief(xyz[:, :2], level, height[level])


def _tukey(residuals: Tensor, band: float) -> Tensor:
    return (1 - (residuals / band).square()).clamp(min=0).square()


def _above_plane(xyz: Tensor, level: Tensor) -> Tensor:
    """[V] heights above the plane of the lowest large surface among the [L, 3] level voxels."""
    bottom = level[:, 2].min()
    counts = torch.bincount(((level[:, 2] - bottom) / _BIN).long())
    bands = functional.pad(counts, (1, 1)).unfold(0, 3, 1).sum(1)
    lowest = int(torch.nonzero(bands >= _FLOOR_SHARE * bands.max())[0])
    start = bottom + (lowest + bands[lowest : lowest + 4].argmax() + 0.5) * _BIN

    middle = level[(level[:, 2] - start).abs() < 3 * _BIN].mean(0)
    level = level - middle
    design = torch.cat([level[:, :2], torch.ones_like(level[:, :1])], 1)
    plane, ridge = level.new_zeros(3), torch.diag(level.new_tensor([20, 20, 1e-3]))
    for band in (0.2, 0.2, 0.15, 0.15):
        weighted = design.T * _tukey(level[:, 2] - design @ plane, band)
        plane = torch.linalg.solve(weighted @ design + ridge, weighted @ level[:, 2])
    centred = xyz - middle
    return (centred[:, 2] - centred[:, :2] @ plane[:2] - plane[2]).float()


def _relief(xy: Tensor, level: Tensor, heights: Tensor) -> Tensor:
    """[V] the floor's height over its plane at [V, 2], from level voxels' [L] rows and heights.

    A smooth surface follows the voxels that lie near it, so it climbs slopes but not steps. Away
    from any floor it keeps the value that it last had.
    """
    scaled = xy / _CELL
    near = scaled[level[heights.abs() < 0.5]]
    low, high = near.amin(0).floor() - 3, near.amax(0).ceil() + 3
    shape = [int(side) + 1 for side in high - low]
    places = (2 * (scaled - low) / (high - low) - 1).flip(1)[None, None]
    knots = (scaled[level].clamp(low, high) - low).round().long()
    knots = knots[:, 0] * shape[1] + knots[:, 1]

    def sample(surface: Tensor, where: Tensor) -> Tensor:
        return functional.grid_sample(
            surface, where, padding_mode="border", align_corners=True
        ).flatten()

    surface, level_places = xy.new_zeros(1, 1, *shape), places[:, :, level]
    for band in (0.15, 0.15, 0.15, 0.12, 0.12, 0.1):
        residuals = heights - sample(surface, level_places)
        weights = _tukey(residuals, band)
        sums = torch.stack(
            [
                segment_sum(each, knots, shape[0] * shape[1])
                for each in (weights * residuals, weights)
            ]
        )
        sums = sums.view(1, 2, *shape)
        for _ in range(2):
            sums = functional.avg_pool2d(sums, 3, 1, 1)
        surface = surface + sums[:, :1] / (sums[:, 1:] + 0.5)
    return sample(surface, places)
