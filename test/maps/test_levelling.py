import numpy as np
import pytest
from helpers import joined, moved, patch, subset
from scipy.spatial.transform import Rotation

from harness.compare import agreement
from ipca_ros import Cloud, Segmenter
from ipca_ros.io.files import read_cloud
from ipca_ros.maps.levelling import rotation_to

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
        np.testing.assert_allclose(np.abs(inside).max(0), np.divide(each.size, 2), atol=1e-4)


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


def test_a_bare_corner_cannot_tell_and_says_so(segmenter):
    corner = [patch((0, 3), (0, 3), 0), patch((0, 3), 0, (0, 3)), patch(0, (0, 3), (0, 3))]
    found = segmenter(Cloud(np.vstack(corner)))
    assert found.up == (0, 0, 1) and "--up" in found.notes[0]


@pytest.mark.parametrize("up", [(0, 0, 1), (0, 0, -1), (0, 1, 0), (0.6, 0, -0.8)])
def test_the_rotation_takes_up_to_z(up):
    np.testing.assert_allclose(rotation_to(up) @ up, [0, 0, 1], atol=1e-12)
    assert np.linalg.det(rotation_to(up)) == pytest.approx(1)


def test_two_storeys_are_each_measured_from_their_own_floor(segmenter, room, result):
    both, count = segmenter(joined(room.cloud, moved(room.cloud, (0, 0, 3.2)))), len(room.cloud)
    for rows in (slice(count), slice(count, None)):
        assert (both.label[rows] == result.label).mean() > 0.97
    assert abs(len(both.objects) - 2 * len(result.objects)) <= 1


def ghosts_of(segmenter, room, result, extra):
    found = segmenter(joined(room.cloud, extra))
    real = found.instance[: len(room.cloud)]
    assert agreement(result, found, slice(len(room.cloud))) > 0.85
    return [each.label for each in found.objects if (real == each.id).sum() < each.points / 2]


def test_strays_under_the_floor_make_no_ghosts(segmenter, room, result):
    strays = subset(room.cloud, slice(None, None, 50))
    depths = np.random.default_rng(0).uniform(0.2, 2, len(strays))
    assert not ghosts_of(
        segmenter, room, result, Cloud(np.c_[strays.xyz[:, :2], -depths], strays.rgb)
    )


def test_a_glossy_floor_makes_no_ghosts(segmenter, room, result):
    furniture = subset(room.cloud, room.instance > 0)
    assert not ghosts_of(segmenter, room, result, Cloud(furniture.xyz * [1, 1, -1], furniture.rgb))


def test_a_window_makes_no_ghosts(segmenter, room, result):
    seats = np.isin(room.label, [room.classes.index(name) for name in ("chair", "sofa", "table")])
    furniture = subset(room.cloud, seats)
    wall = np.quantile(room.cloud.xyz[room.label == room.classes.index("wall"), 1], 0.97)
    mirrored = Cloud(furniture.xyz * [1, -1, 1] + [0, 2 * wall + 0.4, 0], furniture.rgb)
    assert segmenter(mirrored).objects
    assert not ghosts_of(segmenter, room, result, mirrored)
