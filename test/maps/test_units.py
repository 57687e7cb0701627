import numpy as np
import pytest
from helpers import assert_same_objects, patch

from ipca_ros import Cloud, InputError, Segmenter, Settings
from ipca_ros.io.files import read_cloud
from ipca_ros.maps.units import likely_unit, screen_coordinates, unit_of

FOOT = 0.3048
BOX = np.random.default_rng(0).uniform(0, [6, 5, 2.6], (5000, 3))


def in_feet(cloud, **stated):
    return Cloud(cloud.xyz.astype(np.float64) / FOOT, cloud.rgb, **stated)


@pytest.mark.parametrize("unit", ["m", "ft"])
def test_a_stated_unit_is_used_once_whether_or_not_it_is_set_too(room, result, unit):
    found = Segmenter.load(device="cpu", unit=unit)(in_feet(room.cloud, metres_per_unit=FOOT))
    assert_same_objects(found.instance, found, result)
    np.testing.assert_allclose(found.objects[0].center, result.objects[0].center, atol=0.01)
    assert found.metres_per_unit == FOOT and ("feet" in " ".join(found.notes)) == (unit == "m")


def test_a_setting_wins_over_a_header_with_a_note():
    cloud = Cloud(BOX, metres_per_unit=1200 / 3937)
    assert unit_of(cloud, Settings(unit="ft")) == (1200 / 3937, [])
    metres, (note,) = unit_of(cloud, Settings(unit="cm"))
    assert metres == 0.01 and "feet, but unit is set to cm" in note


def test_the_notes_of_the_reading_reach_the_result(segmenter):
    assert segmenter(Cloud(BOX[:0], notes=("half is lost",))).notes[0] == "half is lost"


def test_a_room_in_feet_is_told_so(segmenter, room):
    assert "--unit ft" in segmenter(in_feet(room.cloud)).notes[0]


def test_a_real_room_is_told_so_only_in_feet(segmenter, scans):
    cloud = read_cloud(scans / "office.ply")
    assert "feet" not in " ".join(segmenter(cloud).notes)
    assert "--unit ft" in segmenter(in_feet(cloud)).notes[0]


def test_a_warehouse_is_not_taken_for_a_room_in_feet(segmenter):
    def block(x, y, z):
        sides = [patch(at, y, z, 0.07) for at in x] + [patch(x, at, z, 0.07) for at in y]
        return [patch(x, y, z[1], 0.07), *sides]

    surfaces = [patch((0, 12), (0, 10), 0, 0.07), *block((0, 12), (0, 10), (0, 8))]
    for y in (2, 6):
        surfaces += [patch((2, 10), (y, y + 1.1), z, 0.07) for z in (1.5, 3, 4.5)]
        for x in (2, 4.8, 7.6):
            surfaces += block((x, x + 1.2), (y, y + 1), (0, 1.2))
    assert "feet" not in " ".join(segmenter(Cloud(np.vstack(surfaces))).notes)


def test_advice_names_inches_too_and_never_the_unit_that_is_set():
    assert "--unit in" in likely_unit(BOX / 0.0254, 1)
    assert "--unit m)" in likely_unit(BOX * 0.001, 0.001)
    for metres in (1, 0.01, 0.001, FOOT, 0.0254):
        assert likely_unit(BOX, metres) == ""


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_coordinates_that_float32_has_rounded_are_told(kind):
    utm = BOX + np.array([500_000, 5_400_000, 300])
    (note,) = screen_coordinates(Cloud(utm.astype(np.float32).astype(kind)), 1)
    assert "precision is lost" in note and "50 cm" in note
    assert screen_coordinates(Cloud(utm), 1) == []
    assert screen_coordinates(Cloud((BOX + 9000).astype(kind)), 1) == []
    assert screen_coordinates(Cloud(utm.astype(kind)), 0.001) == []


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("faces", [None, [[0, 1, 2]]])
def test_impossible_coordinates_are_called_corrupt(segmenter, faces):
    noise = np.frombuffer(np.random.default_rng(0).bytes(BOX.size * 4), "f4").reshape(-1, 3)
    for xyz in (BOX * 1e33, BOX * 1e300, noise):
        with pytest.raises(InputError, match="the data is corrupt") as caught:
            segmenter(Cloud(xyz, faces=faces))
        assert "--unit" not in str(caught.value)
    (note,) = screen_coordinates(Cloud(np.vstack([BOX, BOX[:50] * 1e33])), 1)
    assert "some of the data is corrupt" in note
