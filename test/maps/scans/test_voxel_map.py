from dataclasses import replace

import numpy as np
import pytest
from halls import CRATE, LAP, POLE, TABLE_TOP, hall
from helpers import patch, subset
from scipy.spatial import KDTree

from harness.compare import agreement
from harness.tours import SENSORS, scan_of, seen, tour
from ipca_ros import Cloud, VoxelMap
from ipca_ros.maps.columns import Columns
from ipca_ros.maps.scans import pace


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
    rows = KDTree(cloud.xyz - shift).query(means[:, :3])[1]
    assert len(cloud) == len(means)
    np.testing.assert_allclose(cloud.xyz[rows] - shift, means[:, :3], atol=1e-5)
    np.testing.assert_allclose(cloud.rgb[rows], means[:, 3:], atol=0.52)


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


def test_points_far_from_their_scan_are_counted():
    voxel_map = VoxelMap()
    voxel_map.add(Cloud(np.vstack([patch((0, 1), (0, 1), 0), [[1e30, 0, 0], [0, 5000, 0]]])))
    assert np.abs(voxel_map.cloud().xyz).max() < 1 and "2 points lay" in voxel_map.notes[0]


@pytest.mark.parametrize("sensor", SENSORS)
def test_what_has_left_is_cleared_and_thin_or_hidden_things_are_kept(sensor):
    voxel_map = VoxelMap()
    first = list(
        tour(
            hall(crate=True),
            SENSORS[sensor],
            LAP,
            walker=lambda step: LAP[step * 2 % 100, :2] * 1.5 - [1.5, 1],
        )
    )
    for each in (*first, *tour(hall(), SENSORS[sensor], LAP, len(LAP))):
        voxel_map.add(each.cloud.moved(each.pose), each.pose[:3, 3])
    tree, truth = KDTree(voxel_map.cloud().xyz), seen(hall(crate=True), first[::3])

    def kept(xyz, reach):
        return np.isfinite(tree.query(xyz, distance_upper_bound=reach)[0]).mean()

    trail = np.vstack([each.true_xyz[each.face < 0] for each in first])
    for gone in (trail, truth.cloud.xyz[truth.instance == CRATE]):
        assert len(gone) > 200 and kept(gone[gone[:, 2] > 0.08], 0.03) < 0.05
    for still in (0, POLE, TABLE_TOP):
        assert kept(truth.cloud.xyz[truth.instance == still], 0.05) > 0.98


def test_a_scan_in_millimetres_clears_as_one_in_metres():
    maps = VoxelMap(), VoxelMap(metres_per_unit=0.001)
    for number, world in enumerate([hall(crate=True)] * 3 + [hall()] * 12):
        each = scan_of(world, SENSORS["ring"], LAP[0], number)
        for voxel_map, scale in zip(maps, (1, 1000), strict=True):
            voxel_map.add(Cloud(each.cloud.moved(each.pose).xyz * scale), each.pose[:3, 3] * scale)
    assert len(maps[1]) == pytest.approx(len(maps[0]), rel=0.001)
    assert KDTree(maps[1].cloud().xyz / 1000).query([1.3, 1.5, 0.7])[0] > 0.05


def test_free_space_is_where_rays_went():
    voxel_map = VoxelMap()
    for each in tour(hall(), SENSORS["dome"], LAP):
        voxel_map.add(each.cloud.moved(each.pose), each.pose[:3, 3])
    free = voxel_map.free.cubes()
    assert ((free > -0.07) & (free < [6.07, 4.07, 2.57])).all()
    assert (voxel_map.free.since(np.c_[LAP[:, :2], np.full(len(LAP), 0.8)]) > 0).all()


def test_a_noisy_sensor_that_goes_round_and_round_adds_ever_less():
    voxel_map, sizes = VoxelMap(), []
    for lap in range(4):
        for each in tour(hall(), SENSORS["dome"], LAP, lap * len(LAP)):
            voxel_map.add(each.cloud.moved(each.pose), each.pose[:3, 3])
        sizes.append(len(voxel_map))
    assert sizes[3] < 1.03 * sizes[1] and len(voxel_map.cloud()) == sizes[3]


def test_a_robot_that_has_long_stood_still_clears_what_leaves_nearly_as_soon(monkeypatch):
    worlds = [hall()] * 20 + [hall(crate=True)] * 120 + [hall()] * 70
    scans = [scan_of(world, SENSORS["ring"], LAP[0], n) for n, world in enumerate(worlds)]
    truth = seen(worlds[20], scans[20:21])
    xyz = truth.cloud.xyz[(truth.instance == CRATE) & (truth.cloud.xyz[:, 2] > 0.08)]

    def scans_until_half_is_gone(is_calm):
        voxel_map = VoxelMap()
        for number, each in enumerate(scans, -139):  # The crate is last seen by number 0.
            voxel_map.add(each.cloud.moved(each.pose), each.pose[:3, 3])
            assert number or voxel_map.pace.is_calm == is_calm
            if number >= 0 and np.median(KDTree(voxel_map.cloud().xyz).query(xyz)[0]) > 0.03:
                return number

    calm = scans_until_half_is_gone(True)
    monkeypatch.setattr(pace, "_CALM", np.inf)
    restless = scans_until_half_is_gone(False)
    assert 0 < calm <= restless + 12


@pytest.mark.parametrize(("height", "is_news"), [(0.03, False), (0.09, True)])
def test_cells_right_beside_a_surface_that_has_long_been_seen_are_no_change(height, is_news):
    voxel_map, floor = VoxelMap(), patch((0.1, 0.8), (0.1, 0.8), 0.045, 0.03)
    for _ in range(25):
        voxel_map.add(Cloud(floor))
    voxel_map.changes.settle(Columns.around(np.eye(3)[:2], floor).grown(1))
    voxel_map.add(Cloud(floor + np.array([0, 0, height])))
    assert len(voxel_map) == 2 * len(floor) and bool(voxel_map.changes) == is_news
