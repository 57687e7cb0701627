"""A labelled piece of a room."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ipca_ros.synth.materials import Material
from ipca_ros.synth.shapes import Shape, moved

Coat = tuple[Material, Sequence[Shape]]


@dataclass(frozen=True, eq=False)
class Item:
    """One instance."""

    label: str
    triangles: np.ndarray  # [F, 3, 3] metres
    materials: np.ndarray  # [F, the fields of Material]

    @classmethod
    def of(cls, label: str, *coats: Coat) -> "Item":
        shapes = [shape for _, shapes in coats for shape in shapes]
        faces = [sum(map(len, shapes)) for _, shapes in coats]
        materials = np.array([material for material, _ in coats], np.float32)
        return cls(label, np.concatenate(shapes), materials.repeat(faces, 0))

    @cached_property
    def bounds(self) -> np.ndarray:
        """[2, 3] lowest and highest corner."""
        columns = np.ascontiguousarray(self.triangles.reshape(-1, 3).T)
        return np.stack([columns.min(1), columns.max(1)])

    @property
    def size(self) -> np.ndarray:
        return self.bounds[1] - self.bounds[0]

    def moved(self, x: float = 0, y: float = 0, z: float = 0, yaw: float = 0) -> "Item":
        return replace(self, triangles=moved(self.triangles, x, y, z, yaw))

    def named(self, label: str) -> "Item":
        return replace(self, label=label)

    def centred(self) -> "Item":
        """With the middle of its footprint at the origin."""
        x, y, _ = self.bounds.mean(0)
        return self.moved(-x, -y)

    def joined(self, other: "Item") -> "Item":
        """One instance of this item's class, made of both."""
        triangles = np.concatenate([self.triangles, other.triangles])
        return Item(self.label, triangles, np.concatenate([self.materials, other.materials]))


# Items that stand together. The first is the main one.
Group = list[Item]


def shifted(group: Group, x: float = 0, y: float = 0, z: float = 0, yaw: float = 0) -> Group:
    return [item.moved(x, y, z, yaw) for item in group]
