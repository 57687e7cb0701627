"""Doors, windows, and what covers them. The wall's face is y = 0; behind it y is negative."""

import numpy as np

from ipca_ros.synth import materials as m
from ipca_ros.synth.furniture.clutter import crumpled
from ipca_ros.synth.item import Coat, Group, Item
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.shapes import Shape, Span, about, box, divide, frame, inset, moved, pad, sheet


def drape(rand: Random, x: Span, y: float, z: Span) -> Shape:
    """Hanging cloth with uneven folds."""
    u = np.linspace(*x, max(6, int((x[1] - x[0]) / 0.025)))
    v = np.linspace(0, 1, 5)[:, None]
    phase = np.cumsum(rand.rng.uniform(0.4, 1.6, len(u))) * 0.025 * 2 * np.pi / rand(0.12, 0.45)
    folds = np.sin(phase + v * rand(-1.5, 1.5)) * rand(0.012, 0.07) * (1 - rand(0, 0.6) * v)
    sway = 0.02 * np.sin(u * rand(1, 5) + rand(0, 6)) * (1 - v)
    return sheet(u, y + folds + sway, z[0] + v * (z[1] - z[0]))


def _leaf(rand: Random, width: float, height: float, finish: m.Material) -> list[Coat]:
    """A door leaf, hinged at x = 0."""
    x, y, z = (0, width), (-0.04, 0), (0.01, height)
    level = rand(0.92, 1.05)
    grip = [box((width - 0.17, width - 0.05), (-0.1, 0.06), about(0.035, level))]
    grip.append(box((width - 0.11, width - 0.04), (-0.05, 0.012), about(rand(0.06, 0.2), level)))
    if rand.chance(0.25):
        grip.append(box((0.05, 0.35), (0, 0.07), about(0.07, height - 0.07)))
    coats: list[Coat] = [(rand.pick(m.grey, m.dark)(rand), grip)]
    style = rand.pick("flush", "flush", "flush", "panels", "panels", "glazed")
    if style == "flush":
        return [*coats, (finish, [box(x, y, z)])]
    rails = [*frame(x, y, z, 0.12), box(x, y, about(0.16, rand(0.8, 1)))]
    if style == "glazed":
        if rand.chance(0.6):
            rails.append(box(x, y, (0, 0.9)))
        return [*coats, (finish, rails), (m.glass(rand), [box(x, (-0.025, -0.015), z)])]
    return [
        *coats,
        (finish, [*rails, box(about(0.1, width / 2), y, z), box(x, (-0.028, -0.012), z)]),
    ]


def _door_finish(rand: Random) -> m.Material:
    finish = rand.pick(m.wood, m.wood, m.wood, m.white, m.white, m.grey, m.dyed, m.dark)(rand)
    return finish._replace(pattern=rand(0, 0.07), loss=0)


def _door(rand: Random, width: float, height: float, thickness: float, state: str) -> Group:
    """`state` is shut, open or bare, which is a frame with no leaf."""
    x, finish = about(width), _door_finish(rand)
    # A flush door has a narrow frame that hardly stands out from the wall.
    flush = state == "shut" and rand.chance(0.25)
    trim, proud = (0.02, 0.003) if flush else (rand(0.04, 0.12), rand(0.008, 0.03))
    y = -thickness - proud, proud
    casing = frame(inset(x, -trim), y, (0, height + trim), trim + 0.01, False)
    surround = Item.of("door", (rand.pick(finish, finish, m.white(rand), m.hard(rand)), casing))
    if state == "shut":
        swing = rand.pick(0, 0, 0, 0, rand(-0.2, 0.2))
        recess = rand.pick(0, 0.02, rand(0, thickness - 0.04), thickness - 0.04)
    else:
        swing, recess = (
            rand.pick(rand(1.2, 1.75), rand(0.6, 3), rand(2.6, 3.05), -rand(0.8, 1.6)),
            0,
        )
    leaves = 1 + (width > 1.2)
    coats = _leaf(rand, width / leaves, height, finish)
    leaf = Item.of("door", *coats).moved(x[0], -recess, yaw=swing)
    if leaves == 2:
        second = [
            (coat, [moved(s * (-1, 1, 1), x[1], -recess) for s in shapes]) for coat, shapes in coats
        ]
        leaf = leaf.joined(Item.of("door", *second))
    if state != "shut":
        return [surround, leaf] if state == "open" else [surround]
    return [leaf, surround.named("wall")]


def doorway(rand: Random, width: float, height: float, thickness: float) -> Group:
    """Between two rooms: a door that is mostly open, or a plain gap in the wall."""
    if rand.chance(0.15):
        reveal = frame(about(width + 0.02), (-thickness, 0), (0, height + 0.01), 0.015, False)
        group = [Item.of("wall", (m.paint(rand), reveal))]
    else:
        state = rand.pick("shut", "shut", "open", "open", "open", "bare")
        group = _door(rand, width, height, thickness, state)
    sill = box(about(width), (-thickness, 0), (-0.05, -0.001))
    return [*group, Item.of("floor", (m.hard(rand), [sill]))]


def outer_door(rand: Random, width: float, height: float, may_open: bool) -> Group:
    """A door that leads to no room. If it is open, it gives a glimpse of a corridor."""
    state = rand.pick(*["shut"] * 5, "open", "open", "open", "bare") if may_open else "shut"
    group = _door(rand, width, height, rand(0.1, 0.25), state)
    if state == "shut":
        return group
    x, far = about(4), -rand(1.1, 2.5)
    return [
        *group,
        Item.of("wall", (m.paint(rand), [box(x, (far - 0.1, far), (0, 2.5))])),
        Item.of("floor", (m.hard(rand), [box(x, (far, 0), (-0.1, -0.002))])),
    ]


def closet(rand: Random) -> Group:
    """Sliding or folding doors before a built-in wardrobe, each leaf a door of its own."""
    width, height, finish = rand(0.6, 0.95), rand(1.98, 2.3), _door_finish(rand)
    leaves = [box(about(width - 0.02), (0, rand(0.02, 0.07)), (0.02, height)) for _ in range(2)]
    return [Item.of("door", (finish, [leaf])).moved(n * width) for n, leaf in enumerate(leaves)]


def window(rand: Random, width: float, z: Span) -> Group:
    x, recess, bar = about(width), rand.pick(rand(0.03, 0.2), rand(0.1, 0.5)), rand(0.03, 0.1)
    y, finish = (-recess - 0.05, -recess), rand.pick(m.white, m.white, m.hard, m.grey)(rand)
    bars = frame(inset(x, -0.03), (y[0], rand.pick(-0.002, 0.02)), inset(z, -0.03), 0.035)
    # A deep reveal is part of the wall, and a shallow one part of the window's frame.
    reveal = [Item.of("wall", (rand.pick(finish, m.paint(rand)), bars))] if recess > 0.1 else []
    bars = [] if reveal else bars
    if not reveal and rand.chance(0.6):
        bars += frame(inset(x, -0.09), (0, 0.02), inset(z, -0.09), 0.09)
    if rand.chance(0.6):
        bars.append(box(inset(x, -0.05), (-recess, rand(0.02, 0.1)), (z[0] - 0.035, z[0] + 0.008)))
    rows = divide(z, rand.pick(3, 3, 3, rand(0.6, 1.1)))
    for column in divide(x, rand(0.55, 1.7)):
        for row in rows:
            bars += frame(column, y, row, bar)
    coats: list[Coat] = [(finish, bars), (m.glass(rand), [box(x, about(0.01, y[0] + 0.02), z)])]
    if rand.chance(0.45):  # a blind
        low, at = rand.pick(z[0], rand(z[0], z[1] - 0.15)), rand(-recess + 0.02, 0.03)
        up = np.linspace(low, z[1], 24)[:, None]
        slats = sheet(np.array(x), at + rand(0, 0.015) * (np.arange(24) % 2)[:, None], up)
        blind = rand.pick(m.white, m.white, m.grey, m.wood, m.dark)(rand)
        coats.append((blind._replace(loss=rand(0, 0.3), pattern=rand(0.03, 0.25)), [slats]))
    for _ in range(rand.pick(0, 0, 1, int(2 * width))):  # false returns from the glass and beyond
        spans = (
            about(rand(0.1, 0.6), rand(*x)),
            about(rand(0.05, 0.5), y[0] - rand(0.1, 0.7)),
            about(rand(0.1, 0.6), rand(*z)),
        )
        coats.append(
            (
                m.anything(rand)._replace(loss=rand(0.3, 0.7), clear=0.9),
                [crumpled(rand, pad(*spans, 0.8), 0.5)],
            )
        )
    return [Item.of("window", *coats), *reveal]


def curtains(rand: Random, width: float, z: Span, ceiling: float) -> Group:
    x, y, finish = (
        about(width + rand(0.2, 0.7)),
        rand(0.09, 0.22),
        rand.pick(m.fabric, m.white, m.printed)(rand),
    )
    height = (
        rand.pick(0.04, 0.04, max(0.04, z[0] - rand(0.05, 0.4))),
        min(z[1] + rand(0.1, 0.4), ceiling),
    )
    if rand.chance(0.45):
        spans = [x]
    else:
        spans = [(x[0], x[0] + x[1] * rand(0.3, 0.8)), (x[1] - x[1] * rand(0.3, 0.8), x[1])]
    return [Item.of("curtain", (finish, [drape(rand, span, y, height)])) for span in spans]
