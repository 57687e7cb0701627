"""Tables and desks."""

from ipca_ros.synth import materials as m
from ipca_ros.synth.dice import Dice
from ipca_ros.synth.furniture.storage import fronts
from ipca_ros.synth.item import Item
from ipca_ros.synth.shapes import Shape, Span, about, box, divide, drum, inset, legs, rod


def _trestles(d: Dice, x: Span, y: Span, top: float) -> list[Shape]:
    middle, width = sum(y) / 2, d(0.04, 0.09)
    shapes = []
    for side in inset(x, d(0.05, 0.2) * (x[1] - x[0])):
        shapes.append(rod((side, middle, 0), (side, middle, top), width))
        shapes.append(box(about(0.06, side), inset(y, 0.06), (0, 0.05)))
    return shapes


def table(d: Dice, width: float, depth: float, height: float, roundness: float = 0) -> Item:
    x, y, under = about(width), (0, depth), height - d(0.02, 0.12 if height < 0.66 else 0.06)
    finish = m.hard(d)
    top = [drum(x, y, (under, height), roundness) if roundness else box(x, y, (under, height))]
    margin = d(0.03, 0.1) + 0.14 * roundness * depth
    inner_x, inner_y = inset(x, margin), inset(y, margin)
    style = d.pick("legs", "legs", "legs", "posts", "trestles", "panels")
    if style == "posts" or (roundness > 0.8 and style != "legs"):
        stand, post, foot = [], d(0.06, 0.25), depth * d(0.45, 0.65)
        for middle in (sum(span) / 2 for span in divide(x, 1.2)):
            stand.append(drum(about(post, middle), about(post, depth / 2), (0, under)))
            stand.append(drum(about(foot, middle), about(foot, depth / 2), (0, 0.04)))
    elif style == "trestles":
        stand = _trestles(d, x, y, under)
    elif style == "panels":
        stand = [box(about(0.04, side), inner_y, (0, under)) for side in inner_x]
    else:
        stand = legs(inner_x, inner_y, under, d(0.03, 0.08), d.pick(0, 0, 0.04))
        if d.chance(0.5):
            top.append(box(inner_x, inner_y, (under - d(0.04, 0.12), under)))
    if height < 0.66 and d.chance(0.4):
        top.append(box(inner_x, inner_y, about(0.03, d(0.1, 0.2))))
    if height < 0.66 and d.chance(0.22):
        top.append(drum(inset(x, 0.02), inset(y, 0.02), (0.03, under), max(roundness, 0.05)))
    return Item.of("table", (finish, top), (d.pick(finish, finish, m.metal(d), m.dark(d)), stand))


def dining_table(d: Dice) -> Item:
    height = d(0.7, 0.78) if d.chance(0.92) else d(0.85, 1.08)
    if d.chance(0.35):
        width = d(0.65, 1.4)
        return table(d, width, width, height, d.pick(1, 1, 0))
    return table(d, d(1.0, 2.2), d(0.55, 1.1), height, d.pick(0, 0, 0, 0.2, 0.7))


def coffee_table(d: Dice) -> Item:
    depth = d(0.45, 1.0)
    return table(d, d.pick(depth, d(0.85, 1.45)), depth, d(0.33, 0.52), d.pick(0, 0, 0, 0.3, 1))


def side_table(d: Dice) -> Item:
    width = d(0.38, 0.7)
    return table(d, width, width * d(0.85, 1.1), d(0.42, 0.65), d.pick(0, 0, 1))


def desk(d: Dice) -> Item:
    width, depth, height = d(0.95, 2.0), d(0.55, 0.82), d(0.71, 0.78)
    x, y, under = about(width), (0, depth), height - d(0.025, 0.05)
    finish, body = m.hard(d), [box(x, y, (under, height))]
    style, stand = d.pick("legs", "trestles", "panels", "panels"), []
    if style == "panels":
        body += [box(about(0.03, side), inset(y, 0.02), (0, under)) for side in inset(x, 0.03)]
    elif style == "legs":
        stand = legs(inset(x, 0.05), inset(y, 0.05), under, d(0.03, 0.06))
    else:
        stand = _trestles(d, x, y, under)
    if d.chance(0.45):
        body.append(box(x, (0.03, 0.05), (d(0, 0.45), under)))
    for side in ((x[0], x[0] + 0.4), (x[1] - 0.4, x[1])):
        if d.chance(0.35):
            z = (d.pick(0.03, 0.03, 0.4), under)
            body += [box(side, inset(y, 0.03), z), *fronts(d, side, depth - 0.03, z, 1, 0.22)]
    if d.chance(0.15):  # a return, which makes it L-shaped
        wing, reach = d.pick((x[0], x[0] + 0.55), (x[1] - 0.55, x[1])), d(1.3, 1.9)
        body.append(box(wing, (depth, reach), (under, height)))
        body.append(box(wing, (reach - 0.03, reach), (0, under)))
    elif d.chance(0.15):  # a hutch
        top = height + d(0.4, 0.8)
        body += [box(about(0.025, side), (0, 0.28), (height, top)) for side in inset(x, 0.02)]
        body += [box(x, (0, 0.28), about(0.025, z)) for z in (top, top - d(0, 0.3))]
    return Item.of("desk", (finish, body), (d.pick(finish, m.metal(d), m.dark(d)), stand))
