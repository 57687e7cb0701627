"""A bare hall with a few awkward things, and a furnished room, for tours."""

from functools import cache

import numpy as np

from harness.drivers import Lap
from harness.tours import SENSORS, World
from ipca_ros.basics.classes import CLASSES
from ipca_ros.synth.shapes import box

POLE, TABLE_TOP, CRATE = 1, 2, 3
_ANGLES = np.linspace(0, 2 * np.pi, 100)
# The robot circles the middle of the hall, and looks a little outward.
LAP = np.c_[3 + 1.1 * np.cos(_ANGLES), 2 + 0.8 * np.sin(_ANGLES), _ANGLES + 0.8]


@cache
def hall(crate=False):
    shapes = [
        box((0, 6), (0, 4), (0, 2.5)),
        box((5, 5.03), (1, 1.03), (0, 2)),
        box((4.5, 5.5), (2.6, 3.6), (0.62, 0.64)),
        *[box((0.8, 1.3), (1.2, 1.8), (0, 0.9))] * crate,
    ]
    instance = np.repeat(range(len(shapes)), [len(each) for each in shapes])
    label = np.where(instance, CLASSES.index("object"), CLASSES.index("wall"))
    rgb = np.full((len(instance), 3), 150, np.uint8)
    return World(np.concatenate(shapes), rgb, label, instance, CLASSES, LAP[:, :2])


@cache
def living_room(sensor="ring"):
    return Lap(World.generated(1_000_104, "living"), SENSORS[sensor])
