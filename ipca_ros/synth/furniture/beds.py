"""Beds, with their bedding."""

import numpy as np

from ipca_ros.synth import materials as m
from ipca_ros.synth.item import Group, Item
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.shapes import (
    Shape,
    Span,
    about,
    box,
    divide,
    frame,
    inset,
    lean,
    legs,
    pad,
    sheet,
)


def _blanket(rand: Random, x: Span, y: Span, top: float) -> Shape:
    """A rumpled sheet that hangs over the sides and the foot."""
    drop = rand(0.1, top - 0.05)
    u, v = np.meshgrid(
        np.linspace(x[0] - drop, x[1] + drop, 26), np.linspace(y[0], y[1] + drop, 26)
    )
    over = np.hypot(u - u.clip(*x), v - v.clip(*y))
    flare = 0.05 * np.tanh(over / 0.06) / over.clip(1e-6)
    grid = np.stack(
        [
            u.clip(*x) + (u - u.clip(*x)) * flare,
            v.clip(*y) + (v - v.clip(*y)) * flare,
            (top + 0.04 - over**2 / (over + 0.04)).clip(0.03),
        ],
        -1,
    )
    flat = np.stack([u, v, 0 * u], -1).reshape(-1, 3)
    rumple = rand.field(flat, rand(0.3, 0.8), 3).reshape(grid.shape) * rand.pick(
        0.008, rand(0.01, 0.05)
    )
    grid += rumple * (0.4, 0.4, 0) + np.abs(rumple) * (0, 0, 1.3)
    return sheet(grid[..., 0], grid[..., 1], grid[..., 2])


def bed(rand: Random) -> Group:
    width, length = rand.pick(rand(0.9, 1.1), rand(1.3, 1.95)), rand(1.9, 2.15)
    top = rand(0.4, 0.7) if rand.chance(0.85) else rand(0.7, 0.95)
    x, y, base = about(width), (0.06, length), top - rand(0.16, 0.3)
    stand = legs(inset(x, 0.03), inset(y, 0.03), base, 0.06)
    stand.append(box(x, y, (rand.pick(0.03, base - 0.1), base)))
    ends = []
    if rand.chance(0.75):
        ends.append(((0.0, 0.07), top + rand(0.2, 0.75)))
    if rand.chance(0.25):
        ends.append(((length, length + 0.05), top + rand(-0.1, 0.3)))
    solid = rand.chance(0.7)
    for span, height in ends:
        if solid:
            stand.append(box(inset(x, -0.03), span, (0.1, height)))
        else:
            stand += [*frame(x, span, (0, height), 0.06, False), box(x, span, about(0.1, top))]
    linen = rand.pick(m.white, m.fabric)(rand)
    coats = [(m.hard(rand), stand), (linen, [pad(x, y, (base, top), 0.15)])]
    if rand.chance(0.85):
        blanket = _blanket(rand, x, (rand.pick(0.1, rand(0.4, 1)), length), top)
        coats.append((rand.pick(linen, m.fabric(rand), m.printed(rand)), [blanket]))
    group = [Item.of("bed", *coats)]
    for span in divide(x, 0.8) * rand.pick(0, 1, 1, 1, 2):
        start = rand(0.1, 0.3)
        if rand.chance(0.6):
            pillow = pad(
                inset(span, rand(0.03, 0.15)),
                (start, start + 0.42),
                (top, top + rand(0.14, 0.25)),
                0.6,
            )
        else:
            upright = pad(
                inset(span, rand(0.03, 0.15)), about(0.2, start + 0.2), (top, top + 0.4), 0.6
            )
            pillow = lean(upright, rand(0.2, 0.7), top)
        group.append(Item.of("pillow", (rand.pick(linen, m.fabric(rand)), [pillow])))
    return group
