"""Chairs, armchairs, sofas and stools."""

import numpy as np

from ipca_ros.synth import materials as m
from ipca_ros.synth.item import Item
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.shapes import (
    Shape,
    about,
    box,
    divide,
    drum,
    frame,
    inset,
    lean,
    legs,
    pad,
    rod,
    sheet,
)


def _star_base(rand: Random, y: float, top: float) -> list[Shape]:
    reach, phase = rand(0.26, 0.34), rand(0, 2)
    return [rod((0, y, 0.08), (0, y, top), rand(0.04, 0.07))] + [
        rod((0, y, 0.13), (reach * np.cos(turn), y + reach * np.sin(turn), 0.05), 0.045)
        for turn in phase + np.arange(5) * 2 * np.pi / 5
    ]


def _shell_back(rand: Random, width: float, low: float, high: float) -> list[Shape]:
    """A back that curves around the sitter."""
    u, v = np.linspace(-1, 1, 7), np.linspace(0, 1, 6)[:, None]
    x = u * width / 2 * (1 - rand(-0.05, 0.3) * v**2)
    y = rand(0.01, 0.12) * u**2 + rand(0, 0.04) * np.sin(np.pi * v)
    z = low + (high - low) * v * (1 - rand(0, 0.2) * u**4)
    return [sheet(x, y, z), sheet(x, y + rand(0.01, 0.06), z)]


def chair(rand: Random, swivel: bool) -> Item:
    width, depth = (
        (rand(0.44, 0.56), rand(0.44, 0.54)) if swivel else (rand(0.39, 0.56), rand(0.4, 0.54))
    )
    seat, top = (
        (rand(0.44, 0.56), rand(0.82, 1.18)) if swivel else (rand(0.42, 0.5), rand(0.74, 1.0))
    )
    x, bar, slope = about(width), rand(0.02, 0.05), rand(0.03, 0.3)
    cover = m.fabric(rand) if swivel or rand.chance(0.6) else m.hard(rand)
    soft = [pad(x, (0.02, depth), (seat - rand(0.03, 0.11), seat), rand(0.15, 0.6))]
    low = seat + rand.pick(0, rand(0, 0.2))
    style = rand.pick("pad", "shell") if swivel else rand.pick("pad", "shell", "slats")
    if style == "pad":
        back = [pad(inset(x, rand(0, 0.04)), (0, rand(0.04, 0.1)), (low, top), rand(0.15, 0.7))]
    elif style == "shell":
        back = _shell_back(rand, width, low, top)
    else:
        back = [box(x, (0, 0.025), (top - rand(0.05, 0.15), top))]
        if rand.chance(0.5):
            back += [
                box(inset(s, 0.02), (0, 0.02), (seat, top)) for s in divide(x, rand(0.08, 0.2))
            ]
        else:
            back += [box(x, (0, 0.02), inset(s, 0.035)) for s in divide((seat, top), 0.14)]
    soft += [lean(shape, slope, seat) for shape in back]
    if swivel:
        rigid = [*_star_base(rand, depth / 2, seat - 0.04)]
        rigid.append(lean(box(about(0.08), (-0.03, 0.01), (seat - 0.1, low + 0.15)), slope, seat))
    else:
        rigid = legs(inset(x, 0.02), (0.03, depth - 0.03), seat - 0.02, bar, rand(0, 0.05))
        posts = frame(x, (0, bar), (seat - 0.03, top - 0.04), bar, sill=False)
        rigid += [lean(post, slope, seat) for post in posts]
        if rand.chance(0.35):
            z = rand.pick(0.02, rand(0.12, 0.25))
            rigid += [rod((side, 0, z), (side, depth, z), bar) for side in x]
    if rand.chance(0.7 if swivel else 0.35):
        z, start, end = seat + rand(0.16, 0.25), rand.pick(0, 0.1), depth * rand(0.7, 1)
        post, rest = rand.pick(end - 0.02, depth / 2), rand(0.035, 0.08)
        for side in inset(x, -0.03):
            rigid.append(box(about(rest, side), (start, end), (z - 0.035, z)))
            rigid.append(rod((side, post, seat - 0.06), (side, post, z), max(bar, 0.03)))
    return Item.of(
        "chair", (cover, soft), (rand.pick(m.dark, m.dark, m.metal, m.wood)(rand), rigid)
    )


def _upholstered(rand: Random, label: str, width: float, corner: bool = False) -> Item:
    depth = rand(0.75, 1.0) if label == "sofa" else rand(0.62, 0.92)
    seat, top, feet = rand(0.38, 0.5), rand(0.66, 1.05), rand.pick(0.03, rand(0.03, 0.25))
    thick, slope, plump = rand(0.1, 0.26), rand(0, 0.25), rand(0.1, 0.45)
    arm = 0 if rand.chance(0.15) else rand(0.06, 0.27 if label == "sofa" else 0.19)
    arm_top = rand.pick(min(top, seat + rand(0.1, 0.25)), min(top, seat + rand(0.15, 0.35)))
    x = about(width)
    soft = [pad(x, (0.03, depth - 0.02), (feet, seat - 0.08), 0.1)]
    soft.append(lean(pad(x, (0, thick), (feet, top), plump * 0.7), slope / 2, top))
    rigid = legs(inset(x, 0.06), (0.1, depth - 0.08), feet + 0.02, 0.05)
    cushions, rise = rand.chance(0.6), rand(-0.05, 0.1)
    for span in divide(inset(x, arm), rand.pick(rand(0.55, 0.9), rand(0.55, 0.9), 3)):
        soft.append(pad(span, (thick, depth + rand(0, 0.03)), (seat - 0.16, seat), plump))
        if cushions:
            cushion = pad(span, (thick, thick + 0.18), (seat - 0.03, top + rise), plump + 0.15)
            soft.append(lean(cushion, slope, seat))
    open_arms = rand.chance(0.15 if label == "sofa" else 0.35)
    for side in [(x[0], x[0] + arm), (x[1] - arm, x[1])][: 0 if not arm else 2 - corner]:
        if open_arms:
            rail = about(0.06, sum(side) / 2)
            rigid.append(box(rail, (0.05, depth), (arm_top - 0.04, arm_top)))
            rigid.append(box(rail, (depth - 0.06, depth), (0, arm_top)))
        else:
            soft.append(pad(side, (0.03, depth), (feet, arm_top), plump))
    if corner:
        reach = rand(1.4, 2.5)
        soft.append(pad((x[1] - depth, x[1]), (0.2, reach), (feet, seat), plump / 2))
        side_back = (0.05, rand.pick(reach, reach, depth))
        soft.append(pad((x[1] - thick - 0.1, x[1]), side_back, (feet, top), plump))
    return Item.of(label, (m.fabric(rand), soft), (rand.pick(m.wood, m.dark)(rand), rigid))


def armchair(rand: Random) -> Item:
    if rand.chance(0.8):
        return _upholstered(rand, "chair", rand(0.6, 1.05))
    radius, seat, top, feet = rand(0.31, 0.42), rand(0.4, 0.47), rand(0.68, 0.85), rand(0.02, 0.25)
    turn = np.linspace(-0.5, np.pi + 0.5, 13)
    ring = radius - np.array([0, 0, 1, 1])[:, None] * rand(0.05, 0.12)
    z = feet + np.array([0, 1, 1, 0])[:, None] * (top - feet - rand(0, 0.15) * np.cos(turn) ** 2)
    tub = sheet(ring * np.cos(turn), radius - ring * np.sin(turn), z)
    cushion = drum(about(1.8 * radius), (0.05, 1.9 * radius), (feet, seat), 0.7)
    stand = legs(about(1.2 * radius), about(1.2 * radius, radius), feet, 0.04)
    return Item.of("chair", (m.fabric(rand), [tub, cushion]), (m.hard(rand), stand))


def sofa(rand: Random) -> Item:
    corner = rand.chance(0.2)
    return _upholstered(rand, "sofa", rand(2.0, 3.2) if corner else rand(1.3, 2.4), corner)


def stool(rand: Random) -> Item:
    width, top = rand(0.3, 0.42), rand(0.42, 0.8)
    seat = drum(about(width), (0, width), (top - rand(0.03, 0.08), top), rand.pick(1, 0.3))
    stand = legs(about(width * 0.6), about(width * 0.6, width / 2), top - 0.03, 0.035, 0.06)
    return Item.of("stool", (m.fabric(rand), [seat]), (m.hard(rand), stand))


def ottoman(rand: Random) -> Item:
    """A footstool, or a bench."""
    width, depth = rand.pick((rand(0.45, 0.9), rand(0.4, 0.7)), (rand(1, 1.8), rand(0.35, 0.5)))
    top, feet = rand(0.36, 0.48), rand(0.03, 0.3)
    body = pad(about(width), (0, depth), (feet, top), rand(0.2, 0.5))
    stand = legs(about(width - 0.12), (0.06, depth - 0.06), feet + 0.03, 0.05)
    label = "bench" if width >= 1 else "otherfurniture"
    return Item.of(label, (m.fabric(rand), [body]), (m.hard(rand), stand))


def bench(rand: Random) -> Item:
    """A bench of boards, with or without a back."""
    x, depth, top = about(rand(1, 2.2)), rand(0.3, 0.5), rand(0.4, 0.5)
    boards = [box(x, (0, depth), (top - 0.05, top))]
    if rand.chance(0.3):
        boards.append(lean(box(x, (0, 0.04), (top + 0.15, top + 0.4)), 0.15, top))
    ends = [box(about(0.05, side), (0, depth), (0, top)) for side in inset(x, 0.1)]
    stand = rand.pick(ends, legs(inset(x, 0.1), inset((0, depth), 0.04), top, 0.05))
    return Item.of("bench", (m.hard(rand), boards + stand))
