"""What lies about, and what hangs on walls and ceilings."""

import numpy as np

from ipca_ros.synth import materials as m
from ipca_ros.synth.dice import Dice
from ipca_ros.synth.item import Item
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


def crumpled(d: Dice, shape: Shape, size: float) -> Shape:
    return shape + d.field(shape.reshape(-1, 3), 1.2 * size, 3).reshape(shape.shape) * size * 0.07


def oddment(d: Dice, size: float) -> Item:
    """A box, pile, bag or bottle about `size` metres across, centred on the origin."""
    x, y, height = about(size * d(0.5, 1.2)), about(size * d(0.4, 1)), size * d(0.15, 1.1)
    style = d.pick("box", "pile", "bag", "bag", "turned")
    if style == "box":
        shapes = [box(x, y, (0, height))]
    elif style == "pile":
        steps = np.linspace(0, height, d.count(3, 5))
        shapes = [
            moved(
                box(x, y, (low, high)) * (d(0.6, 1), d(0.6, 1), 1),
                d.spread(0.03),
                yaw=d.spread(0.3),
            )
            for low, high in zip(steps[:-1], steps[1:], strict=True)
        ]
    elif style == "bag":
        shapes = [crumpled(d, pad(x, y, (0, height), d(0.4, 1)), size)]
    else:
        profile = [(d(0.2, 1), z) for z in np.linspace(0, size * d(0.6, 1.5), 4)]
        shapes = [lathe(about(size / 2), about(size / 2), [*profile, (0, profile[-1][1])])]
    return Item.of("clutter", *((m.anything(d), [shape]) for shape in shapes))


def stack(d: Dice) -> Item:
    """Boxes, bags and clothes heaped on each other."""
    heap = oddment(d, d(0.4, 0.75))
    for _ in range(d.count(1, 4)):
        lift = d.pick(0, min(0.9 * heap.size[2], 1))
        shift = 0.08 if lift else 0.3
        heap = heap.joined(
            oddment(d, d(0.3, 0.6)).moved(d.spread(shift), d.spread(0.08), lift, d.spread(0.4))
        )
    return heap


def hanging_clothes(d: Dice) -> Item:
    width, top = d(0.5, 1.5), d(1.4, 1.8)
    coats = [
        (
            m.fabric(d),
            [crumpled(d, pad(span, (0.03, d(0.42, 0.58)), (top - d(0.6, 1.2), top), 0.5), 0.25)],
        )
        for span in divide(about(width), 0.12)
    ]
    return Item.of(
        "clutter", *coats, (m.hard(d), [box(about(width), (0, 0.4), about(0.03, top + 0.1))])
    )


def appliance(d: Dice) -> Item:
    """A microwave or a printer."""
    x, y, height = about(d(0.4, 0.6)), about(d(0.3, 0.45)), d(0.2, 0.42)
    face = box(inset(x, 0.06), inset(y, -0.005), inset((0, height), 0.05))
    body = pad(x, y, (0, height), d(0.05, 0.25))
    return Item.of("clutter", (d.pick(m.white, m.grey, m.dark)(d), [body]), (m.dark(d), [face]))


def gallery(d: Dice) -> list[Item]:
    """One picture, or a few side by side."""
    first = picture(d)
    pitch = first.size[0] + d(0.06, 0.3)
    return [first.moved(i * pitch) for i in range(d.pick(1, 1, 1, 2, 3))]


def cushion(d: Dice) -> Item:
    size = d(0.35, 0.5)
    shape = lean(pad(about(size), about(0.16), (0, size * 0.9), 0.6), d(0.2, 0.8), 0.1)
    return Item.of("clutter", (m.fabric(d), [shape]))


def screen(d: Dice, width: float) -> Item:
    """A monitor or a television on its foot."""
    lift = d(0.05, 0.18)
    panel = box(about(width), (0, d(0.03, 0.07)), (lift, lift + width * d(0.56, 0.7)))
    foot = [
        box(about(0.07), (-0.04, 0), (0, lift + 0.15)),
        drum(about(0.25), about(0.2), (0, 0.02)),
    ]
    return Item.of(
        "clutter", (m.dark(d)._replace(loss=d.pick(0, d(0, 0.7))), [panel]), (m.dark(d), foot)
    )


def lamp(d: Dice, height: float) -> Item:
    x, shade = about(d(0.22, 0.42)), d(0.16, 0.3)
    stem = lathe(x, x, [(0.6, 0), (0.6, 0.03), (d(0.1, 0.4), 0.08), (0.08, height - shade)])
    top = lathe(x, x, [(1, height - shade), (d(0.5, 1), height)])
    return Item.of("clutter", (m.hard(d), [stem]), (m.white(d), [top]))


def picture(d: Dice) -> Item:
    width = d.pick(d(0.22, 0.5), d(0.4, 1.2))
    x, z, depth = about(width), about(min(width * d(0.6, 1.45), 1.1), d(1.35, 1.75)), d(0.01, 0.05)
    coats = [(m.printed(d), [box(inset(x, 0.05), (0, depth - 0.002), inset(z, 0.05))])]
    coats.append((d.pick(m.white, m.printed)(d), [box(x, (0, depth - 0.004), z)]))
    if d.chance(0.7):
        coats.append((d.pick(m.dark, m.wood)(d), frame(x, (0, depth + 0.005), z, d(0.02, 0.06))))
    return Item.of("picture", *coats)


def board(d: Dice) -> Item:
    """A whiteboard, blackboard or notice board."""
    x, z = about(d(1.0, 3.2)), (d(0.8, 1.05), d(1.9, 2.2))
    face = d.pick(m.white, m.white, m.white, m.dark, m.wood)(d)
    edge = [*frame(x, (0, 0.03), z, 0.025), box(x, (0, d(0.03, 0.09)), about(0.02, z[0]))]
    return Item.of("clutter", (face, [box(x, (0, 0.02), z)]), (m.grey(d), edge))


def mirror(d: Dice, width: float) -> Item:
    x, z = about(width), (d(1.0, 1.2), d(1.7, 2.05))
    silver = m.anything(d)._replace(loss=d(0.5, 1))
    return Item.of(
        "clutter", (silver, [box(x, (0, 0.02), z)]), (m.hard(d), frame(x, (0, 0.03), z, 0.03))
    )


def cloth(d: Dice) -> Item:
    """A towel or a coat on a hook."""
    width, top = d(0.25, 0.6), d(1.0, 1.8)
    shape = pad(about(width), (0, d(0.06, 0.28)), (top - d(0.4, 0.95), top), d(0.3, 0.8))
    return Item.of("clutter", (m.fabric(d), [crumpled(d, shape, 0.3)]))


def fitting(d: Dice) -> Item:
    """A switch, dispenser, ledge, pipe or television on a wall."""
    small = about(d(0.08, 0.4)), (0, d(0.02, 0.16)), about(d(0.08, 0.45), d(0.5, 1.9))
    ledge = about(d(0.5, 1.8)), (0, d(0.12, 0.35)), about(0.03, d(1.1, 1.9))
    wide = d(0.8, 1.6)
    television = about(wide), (0.04, d(0.08, 0.16)), about(wide * 0.58, d(1.3, 1.7))
    pipe = rod((0, 0.07, 0), (0, 0.07, 2.3), d(0.03, 0.12))
    finish, shape = d.pick(
        (m.anything, box(*small)), (m.white, pad(*small)), (m.white, box(*small)),
        (m.hard, box(*ledge)), (m.dark, box(*television)), (m.paint, pipe),
    )  # fmt: skip
    return Item.of("clutter", (finish(d), [shape]))


def pendant(d: Dice, ceiling: float) -> Item:
    """A light or a duct under the ceiling."""
    low = max(1.9, ceiling - d.pick(0.05, d(0.1, 0.7)))
    z = (low, min(ceiling, low + d(0.05, 0.3)))
    round_ = about(d(0.25, 0.7))
    body = d.pick(drum(round_, round_, z), box(about(d(0.6, 3)), about(d(0.12, 0.6)), z))
    return Item.of("clutter", (m.white(d), [body, rod((0, 0, low), (0, 0, ceiling + 0.01), 0.02)]))
