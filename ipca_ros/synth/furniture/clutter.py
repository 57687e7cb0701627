"""What lies about, and what hangs on walls and ceilings."""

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
    lathe,
    lean,
    moved,
    pad,
    rod,
)

_SMALLEST = 0.16  # metres; a smaller thing fills too few voxels to be an object


def crumpled(rand: Random, shape: Shape, size: float) -> Shape:
    return (
        shape + rand.field(shape.reshape(-1, 3), 1.2 * size, 3).reshape(shape.shape) * size * 0.07
    )


def small_is_clutter(item: Item) -> Item:
    return item.named("clutter") if item.size.max() < _SMALLEST else item


def oddment(rand: Random, size: float) -> Item:
    """A box, pile, bag or bottle about `size` metres across, centred on the origin."""
    x, y, height = about(size * rand(0.5, 1.2)), about(size * rand(0.4, 1)), size * rand(0.15, 1.1)
    style = rand.pick("box", "pile", "bag", "bag", "turned")
    if style == "box":
        shapes = [box(x, y, (0, height))]
    elif style == "pile":
        steps = np.linspace(0, height, rand.count(3, 5))
        shapes = [
            moved(
                box(x, y, (low, high)) * (rand(0.6, 1), rand(0.6, 1), 1),
                rand.spread(0.03),
                yaw=rand.spread(0.3),
            )
            for low, high in zip(steps[:-1], steps[1:], strict=True)
        ]
    elif style == "bag":
        shapes = [crumpled(rand, pad(x, y, (0, height), rand(0.4, 1)), size)]
    else:
        profile = [(rand(0.2, 1), z) for z in np.linspace(0, size * rand(0.6, 1.5), 4)]
        shapes = [lathe(about(size / 2), about(size / 2), [*profile, (0, profile[-1][1])])]
    label = style if style in ("box", "bag") and height > 0.1 else "object"
    return small_is_clutter(Item.of(label, *((m.anything(rand), [shape]) for shape in shapes)))


def carton(rand: Random, width: float, depth: float, height: float) -> Item:
    """A cardboard box or a crate, shut or open, centred on the origin."""
    x, y = about(width), about(depth)
    filled = rand.pick(height, height, height, height * rand(0.1, 0.8))
    sides = [box(about(0.01, side), y, (0, height)) for side in x]
    sides += [box(x, about(0.01, side), (0, height)) for side in y]
    finish = rand.pick(m.cardboard, m.cardboard, m.anything)(rand)
    return Item.of("box", (finish, [*sides, box(x, y, (0, filled))]))


def backpack(rand: Random) -> Item:
    width, depth, height = rand(0.28, 0.45), rand(0.16, 0.3), rand(0.3, 0.6)
    body = pad(about(width), about(depth), (0, height), rand(0.4, 0.8))
    pocket = pad(about(0.75 * width), about(0.12, depth / 2), (0.03, 0.6 * height), 0.6)
    shapes = [lean(crumpled(rand, each, 0.25), rand(0, 0.4), 0) for each in (body, pocket)]
    return Item.of("bag", (m.fabric(rand), shapes))


def stack(rand: Random) -> list[Item]:
    """Boxes on each other, and perhaps something on top."""
    width, depth, level = rand(0.35, 0.7), rand(0.3, 0.55), 0.0
    group = []
    for _ in range(rand.count(1, 3)):
        height = rand(0.2, 0.45)
        one = carton(rand, width, depth, height)
        group.append(one.moved(rand.spread(0.04), rand.spread(0.03), level, rand.spread(0.2)))
        width, depth, level = width * rand(0.65, 1), depth * rand(0.7, 1), level + height
    if rand.chance(0.4):
        group.append(oddment(rand, rand(0.25, 0.5)).moved(z=level))
    return group


def hanging_clothes(rand: Random) -> Item:
    width, top = rand(0.5, 1.5), rand(1.4, 1.8)
    coats = [
        (
            m.fabric(rand),
            [
                crumpled(
                    rand,
                    pad(span, (0.03, rand(0.42, 0.58)), (top - rand(0.6, 1.2), top), 0.5),
                    0.25,
                )
            ],
        )
        for span in divide(about(width), 0.12)
    ]
    return Item.of(
        "clothes", *coats, (m.hard(rand), [box(about(width), (0, 0.4), about(0.03, top + 0.1))])
    )


def appliance(rand: Random) -> Item:
    """A microwave or a printer."""
    x, y, height = about(rand(0.4, 0.6)), about(rand(0.3, 0.45)), rand(0.2, 0.42)
    face = box(inset(x, 0.06), inset(y, -0.005), inset((0, height), 0.05))
    body = pad(x, y, (0, height), rand(0.05, 0.25))
    return Item.of(
        "appliance", (rand.pick(m.white, m.grey, m.dark)(rand), [body]), (m.dark(rand), [face])
    )


def gallery(rand: Random) -> list[Item]:
    """One picture, or a few side by side."""
    group, x = [], 0.0
    width, level = rand.pick(rand(0.25, 0.55), rand(0.4, 1.3)), rand(1.25, 1.75)
    for _ in range(rand.pick(1, 1, 1, 2, 3)):
        group.append(picture(rand, width, level).moved(x))
        x += width + rand(0.08, 0.4)
    return group


def cushion(rand: Random) -> Item:
    size = rand(0.35, 0.5)
    shape = lean(pad(about(size), about(0.16), (0, size * 0.9), 0.6), rand(0.2, 0.8), 0.1)
    return Item.of("pillow", (m.fabric(rand), [shape]))


def screen(rand: Random, width: float) -> Item:
    """A monitor or a television on its foot."""
    lift = rand(0.05, 0.18)
    panel = box(about(width), (0, rand(0.03, 0.07)), (lift, lift + width * rand(0.56, 0.7)))
    foot = [
        box(about(0.07), (-0.04, 0), (0, lift + 0.15)),
        drum(about(0.25), about(0.2), (0, 0.02)),
    ]
    return Item.of(
        "screen",
        (m.dark(rand)._replace(loss=rand.pick(0, rand(0, 0.7))), [panel]),
        (m.dark(rand), foot),
    )


def lamp(rand: Random, height: float) -> Item:
    x, shade = about(rand(0.22, 0.42)), rand(0.16, 0.3)
    stem = lathe(x, x, [(0.6, 0), (0.6, 0.03), (rand(0.1, 0.4), 0.08), (0.08, height - shade)])
    top = lathe(x, x, [(1, height - shade), (rand(0.5, 1), height)])
    return Item.of("lamp", (m.hard(rand), [stem]), (m.white(rand), [top]))


def picture(rand: Random, width: float, level: float) -> Item:
    """A poster, a canvas or a framed print, whose middle is `level` metres up."""
    x, z = about(width), about(min(width * rand(0.6, 1.45), 1.1), level)
    depth, margin = rand.pick(0.006, rand(0.012, 0.05), rand(0.012, 0.05)), rand(0.01, 0.08)
    coats = [(rand.pick(m.white, m.printed, m.dyed)(rand), [box(x, (0, depth - 0.003), z)])]
    inner = inset(x, margin), inset(z, margin)
    for _ in range(rand.count(1, 4)):
        across, up = (rand.pick(span, (rand(span[0], sum(span) / 2), span[1])) for span in inner)
        coats.append((m.printed(rand), [box(across, (0, depth + rand(-0.002, 0)), up)]))
    if depth > 0.01 and rand.chance(0.75):
        bars = frame(x, (0, depth + 0.005), z, rand(0.02, 0.06))
        coats.append((rand.pick(m.dark, m.wood)(rand), bars))
    return Item.of("picture", *coats)


def board(rand: Random) -> Item:
    """A whiteboard, blackboard or notice board."""
    x, z = about(rand(1.0, 3.2)), (rand(0.8, 1.05), rand(1.9, 2.2))
    face = rand.pick(m.white, m.white, m.white, m.dark, m.wood)(rand)
    edge = [*frame(x, (0, 0.03), z, 0.025), box(x, (0, rand(0.03, 0.09)), about(0.02, z[0]))]
    return Item.of("whiteboard", (face, [box(x, (0, 0.02), z)]), (m.grey(rand), edge))


def mirror(rand: Random, width: float) -> Item:
    x, z = about(width), (rand(1.0, 1.2), rand(1.7, 2.05))
    silver = m.anything(rand)._replace(loss=rand(0.3, 0.9), shine=rand(0.5, 1))
    return Item.of(
        "object", (silver, [box(x, (0, 0.02), z)]), (m.hard(rand), frame(x, (0, 0.03), z, 0.03))
    )


def cloth(rand: Random) -> Item:
    """A towel or a coat on a hook."""
    width, top = rand(0.25, 0.6), rand(1.0, 1.8)
    shape = pad(about(width), (0, rand(0.06, 0.28)), (top - rand(0.4, 0.95), top), rand(0.3, 0.8))
    return Item.of("clothes", (m.fabric(rand), [crumpled(rand, shape, 0.3)]))


def fitting(rand: Random) -> Item:
    """A switch, dispenser, ledge, pipe or television on a wall."""
    small = about(rand(0.08, 0.4)), (0, rand(0.02, 0.18)), about(rand(0.08, 0.45), rand(0.5, 1.9))
    ledge = about(rand(0.5, 1.8)), (0, rand(0.12, 0.35)), about(0.03, rand(1.1, 1.9))
    wide = rand(0.8, 1.6)
    television = about(wide), (0.04, rand(0.08, 0.16)), about(wide * 0.58, rand(1.3, 1.7))
    pipe = rod((0, 0.07, 0), (0, 0.07, 2.3), rand(0.03, 0.12))
    stands_out = "object" if small[1][1] > 0.07 else "clutter"
    label, finish, shape = rand.pick(
        (stands_out, m.anything, box(*small)),
        (stands_out, m.white, pad(*small)),
        (stands_out, m.white, box(*small)),
        ("shelf", m.hard, box(*ledge)),
        ("screen", m.dark, box(*television)),
        ("clutter", m.paint, pipe),
    )
    return small_is_clutter(Item.of(label, (finish(rand), [shape])))


def pendant(rand: Random, ceiling: float) -> Item:
    """A lamp that hangs from the ceiling."""
    low, x = max(1.8, ceiling - rand(0.3, 0.9)), about(rand(0.25, 0.6))
    shade = lathe(x, x, [(1, low), (rand(0.3, 1), low + rand(0.12, 0.28)), (0, low + 0.28)])
    return Item.of("lamp", (m.hard(rand), [shade, rod((0, 0, low), (0, 0, ceiling), 0.015)]))
