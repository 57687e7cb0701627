"""Tables and desks."""

from ipca_ros.synth import materials as m
from ipca_ros.synth.furniture.storage import fronts
from ipca_ros.synth.item import Item
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.shapes import Shape, Span, about, box, divide, drum, inset, legs, rod


def _trestles(rand: Random, x: Span, y: Span, top: float) -> list[Shape]:
    middle, width = sum(y) / 2, rand(0.04, 0.09)
    shapes = []
    for side in inset(x, rand(0.05, 0.2) * (x[1] - x[0])):
        shapes.append(rod((side, middle, 0), (side, middle, top), width))
        shapes.append(box(about(0.06, side), inset(y, 0.06), (0, 0.05)))
    return shapes


def table(rand: Random, width: float, depth: float, height: float, roundness: float = 0) -> Item:
    x, y, under = about(width), (0, depth), height - rand(0.02, 0.12 if height < 0.66 else 0.06)
    finish = m.hard(rand)
    top = [drum(x, y, (under, height), roundness) if roundness else box(x, y, (under, height))]
    margin = rand(0.03, 0.1) + 0.14 * roundness * depth
    inner_x, inner_y = inset(x, margin), inset(y, margin)
    style = rand.pick("legs", "legs", "legs", "posts", "trestles", "panels")
    if style == "posts" or (roundness > 0.8 and style != "legs"):
        stand, post, foot = [], rand(0.06, 0.25), depth * rand(0.45, 0.65)
        for middle in (sum(span) / 2 for span in divide(x, 1.2)):
            stand.append(drum(about(post, middle), about(post, depth / 2), (0, under)))
            stand.append(drum(about(foot, middle), about(foot, depth / 2), (0, 0.04)))
    elif style == "trestles":
        stand = _trestles(rand, x, y, under)
    elif style == "panels":
        stand = [box(about(0.04, side), inner_y, (0, under)) for side in inner_x]
    else:
        stand = legs(inner_x, inner_y, under, rand(0.03, 0.08), rand.pick(0, 0, 0.04))
        if rand.chance(0.5):
            top.append(box(inner_x, inner_y, (under - rand(0.04, 0.12), under)))
    if height < 0.66 and rand.chance(0.4):
        top.append(box(inner_x, inner_y, about(0.03, rand(0.1, 0.2))))
    if height < 0.66 and rand.chance(0.22):
        top.append(drum(inset(x, 0.02), inset(y, 0.02), (0.03, under), max(roundness, 0.05)))
    return Item.of(
        "table", (finish, top), (rand.pick(finish, finish, m.metal(rand), m.dark(rand)), stand)
    )


def dining_table(rand: Random) -> Item:
    height = rand(0.7, 0.78) if rand.chance(0.92) else rand(0.85, 1.08)
    if rand.chance(0.35):
        width = rand(0.65, 1.4)
        return table(rand, width, width, height, rand.pick(1, 1, 0))
    return table(rand, rand(1.0, 2.2), rand(0.55, 1.1), height, rand.pick(0, 0, 0, 0.2, 0.7))


def coffee_table(rand: Random) -> Item:
    depth = rand(0.45, 1.0)
    return table(
        rand,
        rand.pick(depth, rand(0.85, 1.45)),
        depth,
        rand(0.33, 0.52),
        rand.pick(0, 0, 0, 0.3, 1),
    )


def side_table(rand: Random) -> Item:
    width = rand(0.38, 0.7)
    return table(rand, width, width * rand(0.85, 1.1), rand(0.42, 0.65), rand.pick(0, 0, 1))


def desk(rand: Random, plain: bool = False) -> Item:
    """A `plain` one has no return and no hutch, so that it can stand in a row."""
    width, depth, height = rand(0.95, 2.0), rand(0.55, 0.82), rand(0.71, 0.78)
    x, y, under = about(width), (0, depth), height - rand(0.025, 0.05)
    finish, body = m.hard(rand), [box(x, y, (under, height))]
    style, stand = rand.pick("legs", "trestles", "panels", "panels"), []
    if style == "panels":
        body += [box(about(0.03, side), inset(y, 0.02), (0, under)) for side in inset(x, 0.03)]
    elif style == "legs":
        stand = legs(inset(x, 0.05), inset(y, 0.05), under, rand(0.03, 0.06))
    else:
        stand = _trestles(rand, x, y, under)
    if rand.chance(0.45):
        body.append(box(x, (0.03, 0.05), (rand(0, 0.45), under)))
    for side in ((x[0], x[0] + 0.4), (x[1] - 0.4, x[1])):
        if rand.chance(0.35):
            z = (rand.pick(0.03, 0.03, 0.4), under)
            body += [box(side, inset(y, 0.03), z), *fronts(rand, side, depth - 0.03, z, 1, 0.22)]
    if not plain and rand.chance(0.15):  # a return, which makes it L-shaped
        wing, reach = rand.pick((x[0], x[0] + 0.55), (x[1] - 0.55, x[1])), rand(1.3, 1.9)
        body.append(box(wing, (depth, reach), (under, height)))
        body.append(box(wing, (reach - 0.03, reach), (0, under)))
    elif not plain and rand.chance(0.15):  # a hutch
        top = height + rand(0.4, 0.8)
        body += [box(about(0.025, side), (0, 0.28), (height, top)) for side in inset(x, 0.02)]
        body += [box(x, (0, 0.28), about(0.025, z)) for z in (top, top - rand(0, 0.3))]
    return Item.of("desk", (finish, body), (rand.pick(finish, m.metal(rand), m.dark(rand)), stand))
