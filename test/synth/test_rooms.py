import numpy as np
import pytest

from ipca_ros.basics.classes import CLASSES, STUFF
from ipca_ros.synth.layouts import KINDS, furnish
from ipca_ros.synth.library import Library
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.rooms import generate_room
from ipca_ros.synth.sensor import SENSORS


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
    assert np.median(np.abs(room.cloud.xyz[room.label == CLASSES.index("floor"), 2])) < 0.04


def test_parametric_furniture_alone_covers_every_class():
    plans = [furnish(Random(seed), Library(), kind) for seed in range(5) for kind in KINDS]
    assert {item.label for plan in plans for item in plan.items + plan.shell()} == set(CLASSES)
