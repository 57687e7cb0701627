"""Height above the floor, for stored models whose inputs are `local`. New models need no floor.

Drift bends the floors of real maps by decimetres, so the floor is no plane.
"""

import torch
from torch import Tensor
from torch.nn import functional

from ipca_ros.ops.segments import segment_sum

_BIN = 0.05  # metres of height
_FLOOR_SHARE = 0.2  # of the largest level surface; less than that, lower down, is taken for strays
_CELL = 0.4  # metres between the knots of the floor's relief
_DRIFT = 0.3  # metres by which a tile's floor may differ from the map's with no more proof
_PATCH, _AREA = 40, 2400  # voxels that prove a floor at the expected height, and at another


def height_above_floor(xyz: Tensor, normals: Tensor, expected: float | None = None) -> Tensor:
    """[V] metres, from [V, 3] voxels with z up, and their [V, 3] normals.

    A tile may show no floor, so it is told at which z the map's is `expected`.
    """
    level = torch.nonzero(normals[:, 2].abs() > 0.9)[:, 0]
    surfaces = xyz[level].double()
    start = _floor_level(surfaces[:, 2], expected) if len(level) >= 20 else None
    if start is None:
        bottom = xyz[:, 2].kthvalue(1 + len(xyz) // 100).values
        return xyz[:, 2] - (bottom if expected is None else expected)
    height = _above_plane(xyz, surfaces, start)
    return height - _relief(xyz[:, :2], level, height[level])


def lowest_floor(xyz: Tensor, normals: Tensor) -> float:
    """The z of a map's floor, from [P, 3] places on its surfaces and their [P, 3] normals."""
    heights = xyz[normals[:, 2].abs() > 0.9, 2].double()
    level = _floor_level(heights, None) if len(heights) else None
    return float(xyz[:, 2].quantile(0.01)) if level is None else level


def _floor_level(heights: Tensor, expected: float | None) -> float | None:
    """The z of the floor, from the [L] z of level voxels: the lowest large surface."""
    bottom = heights.min()
    counts = torch.bincount(((heights - bottom) / _BIN).long())
    bands = functional.pad(counts, (1, 1)).unfold(0, 3, 1).sum(1)
    levels = bottom + (torch.arange(len(bands), device=bands.device) + 0.5).double() * _BIN
    lowest = int(torch.nonzero(bands >= _FLOOR_SHARE * bands.max())[0])
    lowest += int(bands[lowest : lowest + 4].argmax())
    if expected is None or abs(levels[lowest] - expected) < _DRIFT:
        return float(levels[lowest])
    near = bands * ((levels - expected).abs() < _DRIFT)
    if near.max() >= _PATCH:
        return float(levels[near.argmax()])
    # A ramp or a split level. What is smaller, or much higher, is a bed or the ceiling.
    rise = levels[lowest] - expected
    return float(levels[lowest]) if rise < 0 or (bands[lowest] >= _AREA and rise < 1.5) else None


def _tukey(residuals: Tensor, band: float) -> Tensor:
    return (1 - (residuals / band).square()).clamp(min=0).square()


def _above_plane(xyz: Tensor, level: Tensor, start: float) -> Tensor:
    """[V] heights above the plane of those [L, 3] level voxels that lie near z = `start`."""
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
