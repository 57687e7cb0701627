"""Things of no known class, from which the model learns to give no name."""

import numpy as np
from scipy.spatial.transform import Rotation

from ipca_ros.synth import materials as m
from ipca_ros.synth.furniture.clutter import crumpled
from ipca_ros.synth.item import Coat, Item
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.shapes import about, box, drum, pad, rod


def sculpture(rand: Random, size: float) -> Item:
    """A statue, a rock or a heap: lumps about `size` metres across in all."""
    lumps, middle = [], np.array([0, 0, 0.2 * size])
    for _ in range(rand.count(1, 7)):
        spans = (about(size * rand(0.15, 0.8)) for _ in range(3))
        lump = pad(next(spans), next(spans), next(spans), rand(0.5, 1.2))
        turn = Rotation.from_rotvec(rand.rng.normal(0, 0.6, 3)).as_matrix()
        lumps.append(crumpled(rand, lump @ turn + middle, 0.5 * size))
        middle = middle + size * np.array([rand.spread(0.15), rand.spread(0.15), rand(0, 0.2)])
    return Item.of("object", (m.anything(rand), lumps))


def machine(rand: Random) -> Item:
    """Blocks, tanks and struts, as in a machine tool, a test rig or another robot."""
    width, depth, height = rand(0.4, 1.8), rand(0.4, 1.1), rand(0.4, 2)
    coats: list[Coat] = [
        (
            m.anything(rand),
            [box(about(width * rand(0.3, 1)), about(depth * 0.7), (0, height * rand(0.1, 0.5)))],
        )
    ]
    for _ in range(rand.count(3, 10)):
        x, y = (about(side * rand(0.1, 0.6), side * rand(-0.3, 0.3)) for side in (width, depth))
        z = height * rand(0, 0.5), height * rand(0.55, 1)
        strut = rod((x[0], y[0], 0), (x[1], y[1], z[1]), rand(0.03, 0.12))
        coats.append((m.anything(rand), [rand.pick(box(x, y, z), drum(x, y, z), strut, strut)]))
    return Item.of("object", *coats)


def tripod(rand: Random) -> Item:
    top, spread = rand(0.9, 1.7), rand(0.25, 0.5)
    feet = spread * np.exp(2j * np.pi * np.arange(3) / 3)
    shapes = [rod((foot.real, foot.imag, 0), (0, 0, 0.75 * top), 0.03) for foot in feet]
    shapes.append(rod((0, 0, 0.5 * top), (0, 0, top), 0.04))
    shapes.append(box(about(rand(0.1, 0.5)), about(0.12), about(rand(0.1, 0.5), top)))
    return Item.of("object", (m.dark(rand), shapes))
