from dataclasses import replace

import numpy as np
import pytest
from helpers import patch, subset
from scipy.spatial import KDTree

from harness.compare import agreement
from ipca_ros import Cloud, VoxelMap


@pytest.mark.parametrize("shift", [0, (500_000, 4_000_000, 0)])
def test_each_cell_has_the_mean_of_its_points(shift):
    rng, voxel_map = np.random.default_rng(0), VoxelMap(0.05)
    xyz, rgb = rng.uniform(-0.25, 0.25, (9000, 3)), rng.integers(256, size=(9000, 3), dtype="u1")
    for rows in np.split(np.arange(9000), 6):
        voxel_map.add(Cloud(np.vstack([xyz[rows] + shift, [np.nan, 0, 0]]), rgb[[*rows, 0]]))
        cloud = voxel_map.cloud()
    _, cell, counts = np.unique(
        np.floor(xyz / 0.05), axis=0, return_inverse=True, return_counts=True
    )
    means = np.stack([np.bincount(cell.ravel(), column) for column in np.c_[xyz, rgb].T], 1)
    means /= counts[:, None]
    np.testing.assert_allclose(cloud.xyz - shift, means[:, :3], atol=1e-5)
    np.testing.assert_allclose(cloud.rgb, means[:, 3:], atol=0.51)


def test_a_full_map_drops_what_was_seen_longest_ago():
    voxel_map = VoxelMap(0.05, max_cells=1000)
    for x in (0, 5, 0, 10):
        voxel_map.add(Cloud(patch((x + 0.01, x + 1), (0.01, 1), 0.01, 0.05)))
        cloud = voxel_map.cloud()
    assert np.bincount((cloud.xyz[:, 0] // 5).astype(int)).tolist() == [400, 200, 400]
    assert cloud.rgb is None and "200 cells were dropped" in voxel_map.notes[0]


def test_no_scans_are_an_empty_cloud():
    voxel_map = VoxelMap()
    voxel_map.add(Cloud(np.full((3, 3), np.nan)))
    assert len(voxel_map.cloud()) == 0


def test_partial_scans_give_the_rooms_objects(segmenter, room, result):
    voxel_map = VoxelMap()
    for rows in np.array_split(np.random.default_rng(0).permutation(len(room.cloud)), 50):
        voxel_map.add(subset(room.cloud, rows))
    found = segmenter(voxel_map.cloud())
    nearest = KDTree(found.cloud.xyz).query(room.cloud.xyz)[1]
    sizes = np.bincount(found.instance[nearest])
    objects = tuple(replace(each, points=sizes[each.id]) for each in found.objects)
    assert agreement(result, replace(found, objects=objects), nearest) > 0.8
