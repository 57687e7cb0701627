from dataclasses import replace

import numpy as np
import pytest
from helpers import joined, moved, patch
from scipy.spatial.transform import Rotation

from harness.compare import agreement
from ipca_ros import Cloud, Segmenter, Tracker
from ipca_ros.io.files import read_cloud
from ipca_ros.maps import levelling
from ipca_ros.maps.directions import rotation_to
from ipca_ros.synth.rooms import generate_room

TURNS = {
    "pitched": ("y", 37),
    "y up": ("x", -90),
    "upside down": ("x", 180),
    "any": ("zyx", [40, 110, 20]),
}
turns = pytest.mark.parametrize(("axes", "degrees"), TURNS.values(), ids=TURNS)


@turns
def test_a_turned_room_gives_the_level_rooms_objects_in_its_own_frame(
    segmenter, room, result, axes, degrees
):
    turn = Rotation.from_euler(axes, degrees, degrees=True)
    found = segmenter(moved(room.cloud, (3, -2, 5), axes, degrees))
    assert agreement(result, found) > 0.8 and "not level" in found.notes[0]
    assert turn.apply([0, 0, 1]) @ found.up > np.cos(np.radians(1))
    for each in found.objects:
        box = Rotation.from_quat(each.orientation)
        assert box.apply([0, 0, 1]) @ found.up > 0.9999
        inside = box.inv().apply(found.cloud.xyz[found.instance == each.id] - each.center)
        np.testing.assert_allclose(inside.max(0), np.divide(each.size, 2), atol=1e-4)
        np.testing.assert_allclose(inside.min(0)[:2], np.divide(each.size[:2], -2), atol=1e-4)


@pytest.mark.parametrize("turn", ["pitched", "y up", "upside down"])
def test_a_real_office_is_levelled(segmenter, scans, turn):
    office, (axes, degrees) = read_cloud(scans / "office.ply"), TURNS[turn]
    assert agreement(segmenter(office), segmenter(moved(office, (0, 0, 0), axes, degrees))) >= 0.75


def test_a_level_room_is_left_alone(result):
    assert result.up == (0, 0, 1) and not result.notes


def test_the_setting_is_believed(room, result):
    found = Segmenter.load(up="-y")(moved(room.cloud, axes="x", degrees=90))
    assert found.up == (0, -1, 0) and not found.notes and agreement(result, found) > 0.95
    assert Segmenter.load(up="x")(room.cloud).up == (1, 0, 0)


def test_a_depth_image_has_y_down(segmenter, scans):
    assert segmenter(read_cloud(scans / "pcl_office1.pcd")).up[1] < -0.99


@pytest.mark.parametrize("up", [(0, 0, 1), (0, 0, -1), (0, 1, 0), (0.6, 0, -0.8)])
def test_the_rotation_takes_up_to_z(up):
    np.testing.assert_allclose(rotation_to(up) @ up, [0, 0, 1], atol=1e-12)
    assert np.linalg.det(rotation_to(up)) == pytest.approx(1)


@pytest.mark.parametrize("sensor", ["dome", "lidar"])
@pytest.mark.parametrize("sign", [1, -1], ids=["upright", "upside down"])
def test_a_lidars_map_is_told_from_one_that_is_upside_down(segmenter, sensor, sign):
    xyz = generate_room(5_000_001, None, "office", sensor, 0.04).cloud.xyz
    found = segmenter(Cloud(xyz * np.float32([1, sign, sign])))
    assert found.up == (0, 0, sign) and not any("clearly" in note for note in found.notes)


def test_a_files_own_up_is_taken_unless_the_map_plainly_lies_otherwise(segmenter, room):
    sides = [patch((0, 3), y, (0, 3)) for y in (0, 2.5)] + [patch(0, (0, 2.5), (0, 3))]
    bare = segmenter(Cloud(np.vstack(sides), up=(0, 1, 0)))
    assert bare.up == (0, 1, 0) and not bare.notes
    assert segmenter(Cloud(room.cloud.xyz, room.cloud.rgb, up=(0, 1, 0))).up == (0, 0, 1)


def test_a_settled_up_is_judged_again_only_if_the_map_turns_or_grows(segmenter, room, monkeypatch):
    judged, find_up = [], levelling.find_up
    monkeypatch.setattr(levelling, "find_up", lambda *given: judged.append(1) or find_up(*given))
    tracker, cloud, counts = Tracker(segmenter), replace(room.cloud, metres_per_unit=1), []
    grown = joined(cloud, moved(cloud, (0, 0, 3)))
    for each in (cloud, cloud, grown, grown, moved(grown, axes="x", degrees=5)):
        tracker(each)
        counts.append(len(judged))
    assert counts == [1, 1, 2, 2, 3]


def test_up_is_found_where_most_voxels_lie_kilometres_from_most_points(segmenter, room):
    far = [moved(room.cloud, (0, 3000, 3.2 * storey)) for storey in range(3)]
    dense = Cloud(np.tile(room.cloud.xyz[:100], (4 * len(room.cloud) // 100, 1)))
    cloud = Cloud(np.vstack([each.xyz for each in (*far, dense)])[:, [2, 1, 0]])
    assert segmenter(cloud).up == (1, 0, 0)
