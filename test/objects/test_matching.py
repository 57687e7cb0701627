import tracemalloc

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ipca_ros.objects.matching import Shapes, match


def chairs(side, pitch):
    """A square of like objects, each [50, 3]."""
    chair = np.random.default_rng(0).uniform(-0.3, 0.3, (50, 3)) * min(pitch)
    places = np.mgrid[:side, :side, :1].reshape(3, -1).T * [*pitch, 0]
    return [chair + place for place in places]


def matched(before, after):
    labels = ["chair"] * len(before)
    return match(Shapes.of(before, labels), Shapes.of(after, labels))[0]


@pytest.mark.parametrize("pitch", [(0.6, 0.9), (0.3, 0.3)])
def test_a_hall_of_like_chairs_is_matched_in_little_memory(pitch):
    before = chairs(32, pitch)
    tracemalloc.start()
    matches = matched(before, [each + np.array([0.08, 0, 0]) for each in before])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert matches == {number: number for number in range(1024)}
    assert peak < 200e6


def test_a_crowd_follows_a_closure_that_is_longer_than_a_nudge():
    rng = np.random.default_rng(0)
    before = [each + rng.uniform(-0.4, 0.4, 3) * [1, 1, 0] for each in chairs(12, (1.0, 1.0))]
    turn = Rotation.from_euler("z", 2, degrees=True)
    matches = matched(before, [turn.apply(each) + np.array([1.3, 0, 0]) for each in before])
    assert matches == {number: number for number in range(144)}
