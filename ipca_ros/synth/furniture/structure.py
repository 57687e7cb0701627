"""Stairs, ramps and pillars."""

import numpy as np

from ipca_ros.synth import materials as m
from ipca_ros.synth.item import Item
from ipca_ros.synth.plan import Plan
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.shapes import Span, about, box, drum, rod, sheet


def stairs(rand: Random, width: float, rise: float) -> Item:
    """A straight flight whose top step is at y = 0, `rise` metres up."""
    count, going = max(2, round(rise / rand(0.15, 0.2))), rand(0.23, 0.3)
    x, under = about(width), rand.pick(0.05, 0.35, 0.35, rise)
    tops = np.linspace(rise, 0, count, endpoint=False)
    steps = [
        box(x, (number * going, (number + 1) * going + 0.02), (max(top - under, 0), top))
        for number, top in enumerate(tops)
    ]
    rails = []
    for side in x[: rand.pick(0, 1, 2, 2) if rise > 0.7 else 0]:
        rails.append(rod((side, 0, rise + 0.9), (side, count * going, 0.95), 0.05))
        for number in range(0, count, rand.count(1, 4)):
            y, z = (number + 0.5) * going, tops[number]
            rails.append(rod((side, y, z), (side, y, z + 0.85), 0.03))
    return Item.of("stairs", (m.hard(rand), steps), (m.hard(rand), rails))


def way_up(rand: Random, width: float, rise: float) -> Item:
    """Steps, or for a small rise perhaps a ramp, which counts as floor."""
    if rise > 0.6 or rand.chance(0.5):
        return stairs(rand, width, rise)
    across, along = np.array(about(width))[[0, 0, 1, 1], None], np.array([0, rise * rand(4, 7)])
    heights = np.array([[0, 0], [rise, 0], [rise, 0], [0, 0]])
    return Item.of("floor", (m.grey(rand), [sheet(across, along, heights)]))


def add_staircase(plan: Plan, rise: float) -> tuple[Span, Span] | None:
    """Put a flight along a wall, under a hole in the ceiling. Returns that hole, if it fits."""
    rand = plan.rand
    flight = stairs(rand, rand(0.8, 1.5), rise).moved(yaw=rand.pick(-1, 1) * np.pi / 2)
    if not plan.against_wall([flight.moved(y=-flight.bounds[0, 1])], snug=True):
        return None
    (left, near, _), (right, far, _) = plan.items[-1].bounds
    plan.ceiling_hole = (left, right), (near, far)
    return plan.ceiling_hole


def pillar(rand: Random, height: float) -> Item:
    x = about(rand(0.2, 0.7))
    y = rand.pick(x, about(rand(0.25, 0.7)))
    body = rand.pick(box(x, y, (0, height)), box(x, y, (0, height)), drum(x, x, (0, height)))
    return Item.of("pillar", (m.paint(rand), [body]))
