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


def crumpled(rand: Random, shape: Shape, size: float) -> Shape:
    return (
        shape + rand.field(shape.reshape(-1, 3), 1.2 * size, 3).reshape(shape.shape) * size * 0.07
    )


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
    return Item.of("clutter", *((m.anything(rand), [shape]) for shape in shapes))


def stack(rand: Random) -> Item:
    """Boxes, bags and clothes heaped on each other."""
    heap = oddment(rand, rand(0.4, 0.75))
    for _ in range(rand.count(1, 4)):
        lift = rand.pick(0, min(0.9 * heap.size[2], 1))
        shift = 0.08 if lift else 0.3
        heap = heap.joined(
            oddment(rand, rand(0.3, 0.6)).moved(
                rand.spread(shift), rand.spread(0.08), lift, rand.spread(0.4)
            )
        )
    return heap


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
        "clutter", *coats, (m.hard(rand), [box(about(width), (0, 0.4), about(0.03, top + 0.1))])
    )


def appliance(rand: Random) -> Item:
    """A microwave or a printer."""
    x, y, height = about(rand(0.4, 0.6)), about(rand(0.3, 0.45)), rand(0.2, 0.42)
    face = box(inset(x, 0.06), inset(y, -0.005), inset((0, height), 0.05))
    body = pad(x, y, (0, height), rand(0.05, 0.25))
    return Item.of(
        "clutter", (rand.pick(m.white, m.grey, m.dark)(rand), [body]), (m.dark(rand), [face])
    )


def gallery(rand: Random) -> list[Item]:
    """One picture, or a few side by side."""
    first = picture(rand)
    pitch = first.size[0] + rand(0.06, 0.3)
    return [first.moved(i * pitch) for i in range(rand.pick(1, 1, 1, 2, 3))]


def cushion(rand: Random) -> Item:
    size = rand(0.35, 0.5)
    shape = lean(pad(about(size), about(0.16), (0, size * 0.9), 0.6), rand(0.2, 0.8), 0.1)
    return Item.of("clutter", (m.fabric(rand), [shape]))


def screen(rand: Random, width: float) -> Item:
    """A monitor or a television on its foot."""
    lift = rand(0.05, 0.18)
    panel = box(about(width), (0, rand(0.03, 0.07)), (lift, lift + width * rand(0.56, 0.7)))
    foot = [
        box(about(0.07), (-0.04, 0), (0, lift + 0.15)),
        drum(about(0.25), about(0.2), (0, 0.02)),
    ]
    return Item.of(
        "clutter",
        (m.dark(rand)._replace(loss=rand.pick(0, rand(0, 0.7))), [panel]),
        (m.dark(rand), foot),
    )


def lamp(rand: Random, height: float) -> Item:
    x, shade = about(rand(0.22, 0.42)), rand(0.16, 0.3)
    stem = lathe(x, x, [(0.6, 0), (0.6, 0.03), (rand(0.1, 0.4), 0.08), (0.08, height - shade)])
    top = lathe(x, x, [(1, height - shade), (rand(0.5, 1), height)])
    return Item.of("clutter", (m.hard(rand), [stem]), (m.white(rand), [top]))


def picture(rand: Random) -> Item:
    width = rand.pick(rand(0.22, 0.5), rand(0.4, 1.2))
    x, z, depth = (
        about(width),
        about(min(width * rand(0.6, 1.45), 1.1), rand(1.35, 1.75)),
        rand(0.01, 0.05),
    )
    coats = [(m.printed(rand), [box(inset(x, 0.05), (0, depth - 0.002), inset(z, 0.05))])]
    coats.append((rand.pick(m.white, m.printed)(rand), [box(x, (0, depth - 0.004), z)]))
    if rand.chance(0.7):
        coats.append(
            (rand.pick(m.dark, m.wood)(rand), frame(x, (0, depth + 0.005), z, rand(0.02, 0.06)))
        )
    return Item.of("picture", *coats)


def board(rand: Random) -> Item:
    """A whiteboard, blackboard or notice board."""
    x, z = about(rand(1.0, 3.2)), (rand(0.8, 1.05), rand(1.9, 2.2))
    face = rand.pick(m.white, m.white, m.white, m.dark, m.wood)(rand)
    edge = [*frame(x, (0, 0.03), z, 0.025), box(x, (0, rand(0.03, 0.09)), about(0.02, z[0]))]
    return Item.of("clutter", (face, [box(x, (0, 0.02), z)]), (m.grey(rand), edge))


def mirror(rand: Random, width: float) -> Item:
    x, z = about(width), (rand(1.0, 1.2), rand(1.7, 2.05))
    silver = m.anything(rand)._replace(loss=rand(0.5, 1))
    return Item.of(
        "clutter", (silver, [box(x, (0, 0.02), z)]), (m.hard(rand), frame(x, (0, 0.03), z, 0.03))
    )


def cloth(rand: Random) -> Item:
    """A towel or a coat on a hook."""
    width, top = rand(0.25, 0.6), rand(1.0, 1.8)
    shape = pad(about(width), (0, rand(0.06, 0.28)), (top - rand(0.4, 0.95), top), rand(0.3, 0.8))
    return Item.of("clutter", (m.fabric(rand), [crumpled(rand, shape, 0.3)]))


def fitting(rand: Random) -> Item:
    """A switch, dispenser, ledge, pipe or television on a wall."""
    small = about(rand(0.08, 0.4)), (0, rand(0.02, 0.16)), about(rand(0.08, 0.45), rand(0.5, 1.9))
    ledge = about(rand(0.5, 1.8)), (0, rand(0.12, 0.35)), about(0.03, rand(1.1, 1.9))
    wide = rand(0.8, 1.6)
    television = about(wide), (0.04, rand(0.08, 0.16)), about(wide * 0.58, rand(1.3, 1.7))
    pipe = rod((0, 0.07, 0), (0, 0.07, 2.3), rand(0.03, 0.12))
    finish, shape = rand.pick(
        (m.anything, box(*small)), (m.white, pad(*small)), (m.white, box(*small)),
        (m.hard, box(*ledge)), (m.dark, box(*television)), (m.paint, pipe),
    )  # fmt: skip
    return Item.of("clutter", (finish(rand), [shape]))


def pendant(rand: Random, ceiling: float) -> Item:
    """A light or a duct under the ceiling."""
    low = max(1.9, ceiling - rand.pick(0.05, rand(0.1, 0.7)))
    z = (low, min(ceiling, low + rand(0.05, 0.3)))
    round_ = about(rand(0.25, 0.7))
    body = rand.pick(drum(round_, round_, z), box(about(rand(0.6, 3)), about(rand(0.12, 0.6)), z))
    return Item.of(
        "clutter", (m.white(rand), [body, rod((0, 0, low), (0, 0, ceiling + 0.01), 0.02)])
    )
