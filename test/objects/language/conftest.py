import numpy as np
import pytest

from ipca_ros.cloud import Cloud, Hypothesis, Instance, Segmentation

WALL_COLOUR = (0, 255, 0)


def _surface(low, high):
    """[N, 3] points 2 cm apart on the faces of a box."""
    axes = [np.linspace(a, b, round((b - a) / 0.02) + 1) for a, b in zip(low, high, strict=True)]
    xyz = np.stack(np.meshgrid(*axes), -1).reshape(-1, 3)
    return xyz[((xyz == low) | (xyz == high)).any(1)]


@pytest.fixture
def boxes():
    """Makes a result: a cube of each colour, with ids from 1, 2 m apart along a green wall."""

    def make(*colours, side=0.4):
        parts = [_surface((-1, -0.3 - side / 2, 0), (2 * len(colours), -0.3 - side / 2, 2))]
        objects = []
        for row in range(len(colours)):
            centre = np.array([2.0 * row, 0, side / 2])
            parts.append(_surface(centre - side / 2, centre + side / 2))
            box = tuple(centre), (side,) * 3, (0, 0, 0, 1)
            hypotheses = (Hypothesis("object", 0.9),)
            objects.append(Instance(row + 1, "object", 0.9, hypotheses, *box, len(parts[-1])))
        instance = np.repeat(np.arange(len(parts)), [len(each) for each in parts])
        cloud = Cloud(np.vstack(parts), np.uint8([WALL_COLOUR, *colours])[instance])
        label, score = np.uint16(instance > 0), np.float32(0.9 * (instance > 0))
        classes = ("wall", "object")
        return Segmentation(cloud, instance, label, score, classes, tuple(objects), (), {})

    return make
