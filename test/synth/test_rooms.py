import numpy as np
import pytest

from ipca_ros.basics.classes import CLASSES, STUFF
from ipca_ros.synth.mappers import is_of
from ipca_ros.synth.rooms import generate_room
from ipca_ros.synth.sensors import SENSORS


def test_a_seed_fixes_the_room():
    first, again, other = (generate_room(seed, spacing=0.05) for seed in (1, 1, 2))
    assert np.array_equal(first.cloud.xyz, again.cloud.xyz) and np.array_equal(
        first.label, again.label
    )
    assert len(first.cloud) != len(other.cloud)


@pytest.mark.parametrize("sensor", SENSORS)
def test_a_scan_is_consistently_labelled(sensor):
    room = generate_room(4, kind="office", sensor=sensor, spacing=0.04)
    stuff = np.isin(room.label, [CLASSES.index(name) for name in STUFF])
    assert np.isfinite(room.cloud.xyz).all()
    assert ((room.instance == 0) == stuff).all() and 0.3 < stuff.mean() < 0.95
    assert all(
        len(set(room.label[room.instance == each])) == 1 for each in set(room.instance[~stuff])
    )
    tops = room.cloud.xyz[is_of(room, "desk", "table", "chair"), 2]
    assert 0.2 < np.median(tops) < 0.9


def test_a_dome_lidar_sees_more_ceiling_than_floor_and_a_low_camera_the_reverse():
    def ceilings_lead(sensor):
        rooms = [generate_room(seed, None, "office", sensor, 0.05) for seed in range(5)]
        return np.median([is_of(r, "ceiling").mean() - is_of(r, "floor").mean() for r in rooms])

    assert ceilings_lead("dome") > 0 > ceilings_lead("robot")


def test_lidar_maps_have_ghosts_and_no_colour():
    rooms = [generate_room(seed, None, "lobby", "lidar", 0.05) for seed in range(4)]
    assert all(room.cloud.rgb is None for room in rooms)
    assert 0.002 < np.mean([is_of(room, "ghost").mean() for room in rooms]) < 0.2
