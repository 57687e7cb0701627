import numpy as np
import pytest

from ipca_ros.maps.scans.pace import Pace

AHEAD = np.random.default_rng(0).normal([3, 0, 0, 3], 0.5, (2000, 4))


def swept(scans, step=10, sensor=lambda n: [0, 0, 0], rays=lambda n: AHEAD, changed=lambda n: 5):
    """The numbers of the scans that are swept, when they come so many ticks apart."""
    pace, numbers = Pace(), []
    for number in range(scans):
        tick = step * (number + 1)
        if pace.sweeps(tick):
            numbers.append(number)
        pace.note(np.array(sensor(number)), rays(number), changed(number), tick)
    return np.array(numbers)


def test_a_sensor_that_stands_in_a_still_room_is_swept_about_once_a_second():
    gaps = np.diff(swept(200))
    assert gaps[:4].max() <= 4 and gaps[-10:].min() >= 10 and gaps.max() <= 14


def test_slow_scans_are_not_swept_less_for_being_calm():
    assert np.diff(swept(60, step=100)).max() <= 4


@pytest.mark.parametrize(
    "unrest",
    [
        {"sensor": lambda n: [0.005 * n, 0, 0]},
        {"rays": lambda n: AHEAD * [np.cos(0.02 * n), 1, 1, 1] + [0, 3 * np.sin(0.02 * n), 0, 0]},
        {"changed": lambda n: 100 * (n % 15 == 0)},
    ],
    ids=["creeping", "turning", "people"],
)
def test_any_unrest_keeps_up_the_pace(unrest):
    assert np.diff(swept(200, **unrest)).max() <= 4


@pytest.mark.parametrize("sensors", [2, 3, 4])
def test_sensors_that_take_turns_are_all_swept(sensors):
    numbers = swept(56, sensor=lambda n: [n % sensors, 0, 0])
    assert set(numbers % sensors) == set(range(sensors))
