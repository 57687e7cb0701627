"""Pot plants, bushes and trees."""

import numpy as np

from ipca_ros.synth import materials as m
from ipca_ros.synth.item import Item
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.shapes import Shape, Span, about, lathe, rod


def _foliage(rand: Random, radius: float, z: Span, leaf: float) -> Shape:
    """Leaves about `leaf` metres across, which fill an ellipsoid."""
    count = min(int(rand(2, 5) * radius * (z[1] - z[0] + radius) / leaf**2) + 10, 900)
    places = rand.rng.normal(size=(count, 3))
    places *= rand.rng.random((count, 1)) ** 0.3 / np.linalg.norm(places, axis=1, keepdims=True)
    places = places * (radius, radius, (z[1] - z[0]) / 2) + (0, 0, sum(z) / 2)
    return places[:, None] + rand.rng.normal(0, leaf / 2, (count, 3, 3))


def pot_plant(rand: Random, height: float) -> Item:
    pot, top = about(0.1 + height * rand(0.1, 0.25)), height * rand(0.2, 0.4)
    body = [lathe(pot, pot, [(rand(0.6, 1), 0), (1, top), (0, top - 0.02)], rand.pick(1, 1, 0.2))]
    body.append(rod((0, 0, top), (0, 0, 0.8 * height), 0.025))
    crown = rand(top, 0.6 * height), height
    leaves = _foliage(rand, 0.06 + height * rand(0.15, 0.3), crown, rand(0.05, 0.14))
    return Item.of("plant", (m.hard(rand), body), (m.leaves(rand), [leaves]))


def bush(rand: Random) -> Item:
    leaves = _foliage(rand, rand(0.4, 1.2), (0, rand(0.6, 1.8)), rand(0.08, 0.16))
    return Item.of("plant", (m.leaves(rand), [leaves]))


def tree(rand: Random) -> Item:
    height = rand(3, 6)
    trunk = rod((0, 0, -0.5), (0, 0, 0.7 * height), rand(0.1, 0.35))
    leaves = _foliage(rand, rand(0.8, 1.6), (height * rand(0.3, 0.5), height), 0.2)
    return Item.of("plant", (m.wood(rand), [trunk]), (m.leaves(rand), [leaves]))
