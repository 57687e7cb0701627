from dataclasses import dataclass, field

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ipca_ros.basics.classes import CLASSES, STUFF
from ipca_ros.cloud import Instance
from ipca_ros.maps.directions import rotation_to
from ipca_ros.objects.occupancy import Occupancy
from ipca_ros.objects.places import Layout


def lattice(low, high, step=0.05):
    axes = [np.arange(a, b + step / 2, step) + 0.012 for a, b in zip(low, high, strict=True)]
    return np.stack(np.meshgrid(*axes), -1).reshape(-1, 3)


@dataclass
class House:
    """Truly labelled blocks. They are given in a level frame, which lies anyhow in the map's."""

    up: tuple = (0.0, 0.0, 1.0)
    origin: tuple = (0.0, 0.0, 0.0)
    parts: list = field(default_factory=list)  # labels, level points and ids
    objects: list = field(default_factory=list)

    def placed(self, level):
        return np.asarray(level, float) @ rotation_to(self.up) + self.origin

    def level(self, xyz):
        return (np.asarray(xyz) - self.origin) @ rotation_to(self.up).T

    def add(self, label, low, high):
        """Gives the object and its points, as `approach` takes them."""
        level, id = lattice(low, high), 0 if label in STUFF else len(self.objects) + 1
        self.parts.append((label, level, id))
        centre, size = self.placed(np.add(low, high) / 2), np.subtract(high, low)
        turn = Rotation.from_matrix(rotation_to(self.up).T).as_quat()
        found = Instance(id, label, 1.0, (), tuple(centre), tuple(size), tuple(turn), len(level))
        self.objects += [found] if id else []
        return found, self.placed(level)

    def remove(self, label, low=(-99, -99, -99), high=(99, 99, 99)):
        self.parts = [
            (own, level[~((level > low) & (level < high)).all(1) | (own != label)], id)
            for own, level, id in self.parts
        ]

    def room(self, left, right, floor=0.0, depth=4.0):
        self.add("floor", (left, 0, floor), (right, depth, floor))
        self.add("ceiling", (left, 0, floor + 2.6), (right, depth, floor + 2.6))
        for x in (left, right):
            self.add("wall", (x, 0, floor), (x, depth, floor + 2.6))
        for y in (0, depth):
            self.add("wall", (left, y, floor), (right, y, floor + 2.6))

    def flat(self, rooms=2, floor=0.0, door=0.9):
        """Rooms of 4 m in a row along x, with walls of 10 cm and doorways from y = 2.8."""
        for number in range(rooms):
            self.room(4.1 * number, 4.1 * number + 4, floor)
            if number and door:
                x = 4.1 * number
                self.remove(
                    "wall", (x - 0.2, 2.8, floor - 0.1), (x + 0.1, 2.8 + door, floor + 2.05)
                )
        return self

    def occupancy(self, low=-np.inf, high=np.inf):
        """Of the columns between two values of x."""
        level = np.vstack([part[1] for part in self.parts])
        counts = [len(part[1]) for part in self.parts]
        label = np.repeat([CLASSES.index(part[0]) for part in self.parts], counts).astype(np.int16)
        ids = np.repeat([part[2] for part in self.parts], counts).astype(np.int32)
        rows = np.flatnonzero((level[:, 0] >= low) & (level[:, 0] < high))
        columns = rows, level[rows].astype(np.float32), ids[rows], label[rows]
        return Occupancy(*columns, rotation_to(self.up), np.array(self.origin), 0.05)

    def free(self, low, high):
        return self.placed(lattice(low, high, 0.12))

    def layout(self, free=None):
        return Layout().updated(self.occupancy(), CLASSES, free).with_rooms(self.objects)


@pytest.fixture
def house():
    return House()


@pytest.fixture(params=["z up", "y up", "tilted and georeferenced"])
def any_house(request):
    if request.param == "tilted and georeferenced":
        return House((0.6, 0.0, -0.8), (32_512_345.6, 5_412_345.7, 321.0))
    return House((0.0, 1.0, 0.0) if request.param == "y up" else (0.0, 0.0, 1.0))
