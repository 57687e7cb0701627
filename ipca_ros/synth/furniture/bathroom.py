"""Toilets, basins, bathtubs and showers."""

from ipca_ros.synth import materials as m
from ipca_ros.synth.furniture.kitchen import base_units, tap, worktop
from ipca_ros.synth.furniture.openings import drape
from ipca_ros.synth.item import Group, Item
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.shapes import about, box, drum, lathe, lean, pad, rod


def toilet(rand: Random) -> Item:
    width, length, seat = rand(0.35, 0.42), rand(0.62, 0.76), rand(0.38, 0.46)
    x, y, hung = about(width), (length - rand(0.44, 0.52), length), rand.chance(0.2)
    foot = 0.15 if hung else 0
    profile = [(rand(0.5, 0.7), foot), (rand(0.5, 0.7), 0.18), (0.97, seat - 0.08), (1, seat)]
    lid_down = rand.chance(0.5)
    profile += (
        [(0.9, seat + 0.03), (0, seat + 0.035)]
        if lid_down
        else [(0.65, seat), (0.45, seat - 0.18), (0, seat - 0.22)]
    )
    body = [lathe(x, y, profile, rand(0.7, 1)), pad(about(0.25), (0.02, y[0] + 0.2), (foot, seat))]
    if hung or rand.chance(0.15):
        body.append(rod((0, 0.08, seat), (0, 0.08, seat + rand(0.25, 0.5)), 0.06))
    else:
        body.append(
            pad(
                about(rand(0.38, 0.52)),
                (0.01, y[0]),
                (seat - 0.04, rand(0.7, 0.84)),
                rand(0.15, 0.35),
            )
        )
        if not lid_down:
            body.append(lean(pad(x, about(0.04, y[0] + 0.05), (seat, seat + 0.42), 0.7), 0.1, seat))
    return Item.of("toilet", (m.white(rand), body))


def basin(rand: Random) -> Item:
    """On the wall, or on a pedestal."""
    width, depth, top = rand(0.42, 0.68), rand(0.38, 0.55), rand(0.78, 0.9)
    low, roundness = top - rand(0.13, 0.22), rand(0.2, 0.8)
    profile = [
        (0, low),
        (rand(0.5, 0.95), low),
        (1, top - 0.05),
        (1, top),
        (rand(0.72, 0.88), top),
        (0.45, low + 0.04),
        (0, low + 0.03),
    ]
    body = [lathe(about(width), (0.04, depth), profile, roundness), *tap(rand, 0, 0.07, top - 0.04)]
    body.append(box(about(width * 0.95), (0, 0.12), (top - 0.08, top + rand(0, 0.08))))
    stem = rand.pick(0.06, rand(0.15, 0.22))
    body.append(drum(about(stem), about(stem, 0.2), (0 if stem > 0.1 else 0.45, low)))
    return Item.of("sink", (m.white(rand), body))


def vanity(rand: Random) -> Group:
    x, depth, height = (
        about(rand.pick(rand(0.6, 1.0), rand(0.9, 1.9))),
        rand(0.48, 0.6),
        rand(0.78, 0.9),
    )
    counter, sink = worktop(rand, x, depth + 0.02, height, "bathroom")
    # A small top counts as the sink itself.
    top = [sink.joined(counter)] if x[1] < 0.42 else [counter, sink]
    return [*top, base_units(rand, x, depth, height, m.hard(rand))] if rand.chance(0.8) else top


def shower_curtain(rand: Random, length: float, y: float, low: float) -> Group:
    top, width = rand(1.8, 2.05), rand.pick(rand(0.25, 0.6), rand(0.4, 1)) * length
    span = about(width, rand.pick(-1, 1) * (length - width) / 2)
    cloth = drape(rand, span, y, (low, top))
    rail = rod((-length / 2, y, top), (length / 2, y, top), 0.03)
    finish = rand.pick(m.white, m.white, m.printed, m.dyed)(rand)
    return [
        Item.of("shower curtain", (finish, [cloth])),
        Item.of("clutter", (m.metal(rand), [rail])),
    ]


def bathtub(rand: Random, length: float) -> Group:
    depth, top = rand(0.7, 0.85), rand(0.36, 0.58)
    x, y, rim, roundness = about(length), (0, depth), rand(0.06, 0.12), rand(0.25, 0.5)
    profile = [
        (1.04, top - 0.005),
        (0.97, top - 0.02),
        (rand(0.75, 0.88), 0.14),
        (0.65, 0.08),
        (0, 0.07),
    ]
    body = [lathe(about(length - 2 * rim), (rim, depth - rim), profile, roundness)]
    body.append(lathe(x, y, [(1, 0), (1, top), (1 - 2.4 * rim / length, top)], 0.08))
    body += [box(x, side, (top - 0.03, top)) for side in ((0, rim), (depth - rim, depth))]
    group = [Item.of("bathtub", (m.white(rand), body))]
    if rand.chance(0.75):
        group += shower_curtain(rand, length, depth + rand.pick(-0.1, 0.06), rand(0.15, top))
    return group


def shower(rand: Random) -> Group:
    width, depth = rand(0.8, 1.3), rand(0.8, 1.0)
    tray = lathe(
        about(width), (0, depth), [(1, 0), (1, 0.12), (0.85, 0.12), (0.8, 0.04), (0, 0.04)], 0.1
    )
    sides = [box(about(0.08, side), (0, depth), (0, 2.2)) for side in about(width)]
    stall = [Item.of("wall", (m.white(rand), sides)), Item.of("clutter", (m.white(rand), [tray]))]
    return stall + shower_curtain(rand, width, depth - 0.05, rand(0.1, 0.3))


def stall(rand: Random) -> Group:
    """A toilet between partitions, its door ajar."""
    x, depth, z, finish = (
        about(rand(0.85, 1.3)),
        rand(1.3, 1.6),
        (rand(0.15, 0.3), rand(1.7, 2.0)),
        m.hard(rand),
    )
    sides = Item.of("wall", (finish, [box(about(0.03, side), (0, depth), z) for side in x]))
    leaf = Item.of("door", (finish, [box((0, 0.65), about(0.03), z)]))
    return [sides, toilet(rand), leaf.moved(x[0], depth, yaw=rand.pick(-1, 1) * rand(1, 1.5))]
