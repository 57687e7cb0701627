import numpy as np
import pytest
import torch
from helpers import patch

from ipca_ros.method.floor import height_above_floor


@pytest.mark.parametrize(("slope", "bend"), [(0, 0), (0.04, 0), (0, 0.1)])
def test_heights_follow_the_floor_and_not_strays_furniture_or_the_ceiling(slope, bend):
    floor = patch((0, 8), (0, 5), 0, 0.05)
    floor = floor[(np.abs(floor[:, :2] - 3) > 1).any(1)]  # a bed hides this much
    others = [((2, 4), (2, 4), 0.45), ((0, 8), (0, 5), 2.5), ((0, 0.5), (0, 0.5), -2)]
    xyz = torch.from_numpy(np.vstack([floor, *(patch(*each, 0.05) for each in others)]))
    true = xyz[:, 2].clone()
    xyz[:, 2] += slope * xyz[:, 0] + bend * (xyz[:, 0] * 0.8).sin() - 17
    heights = height_above_floor(xyz, torch.tensor([0, 0, -1.0]).expand_as(xyz))
    assert (heights - true).abs().quantile(0.99) < 0.05


def test_without_level_surfaces_the_bottom_is_the_floor():
    xyz = torch.from_numpy(patch((0, 2), 0, (5, 7)))
    heights = height_above_floor(xyz, torch.tensor([0, 1.0, 0]).expand_as(xyz))
    torch.testing.assert_close(heights, xyz[:, 2] - 5)


@pytest.mark.parametrize(
    ("surfaces", "floor"),
    [
        ([(2, 0.5)], 0),  # a bed, and no floor in view
        ([(3, 0.5), (0.6, 0.05)], 0.05),  # a little floor beside it
        ([(4, 0.8)], 0.8),  # a split level
        ([(4, 2.5)], 0),  # only the ceiling
    ],
)
def test_a_tile_weighs_what_it_sees_against_its_storeys_floor(surfaces, floor):
    xyz = torch.from_numpy(np.vstack([patch((0, s), (0, s), z, 0.05) for s, z in surfaces]))
    heights = height_above_floor(xyz, torch.tensor([0, 0, 1.0]).expand_as(xyz), expected=0.0)
    torch.testing.assert_close(heights, xyz[:, 2] - floor, atol=0.02, rtol=0)
