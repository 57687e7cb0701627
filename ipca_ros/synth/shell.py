"""A room's floor, ceiling and walls."""

import numpy as np

from ipca_ros.synth import materials as m
from ipca_ros.synth.item import Coat, Group, Item
from ipca_ros.synth.plan import Plan, Wall
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.shapes import Shape, Span, about, box, divide, rod

_OVERHANG = 0.05  # metres by which a floor and a ceiling reach under and over their walls


def _around(along: Span, across: Span, holes: list[tuple[Span, Span]]) -> list[tuple[Span, Span]]:
    """Rectangles that cover a rectangle, but for its holes."""
    edges = sorted({*along, *(edge for span, _ in holes for edge in span)})
    pieces = []
    for strip in zip(edges[:-1], edges[1:], strict=True):
        low = across[0]
        for bottom, top in sorted(up for span, up in holes if span[0] < sum(strip) / 2 < span[1]):
            pieces.append((strip, (low, min(bottom, across[1]))))
            low = max(low, top)
        pieces.append((strip, (low, across[1])))
    return [(strip, up) for strip, up in pieces if up[1] > up[0]]


def _slab(x: Span, y: Span, z: Span, hole: tuple[Span, Span] | None) -> list[Shape]:
    return [box(*piece, z) for piece in _around(x, y, [hole] if hole else [])]


def _floor(plan: Plan, x: Span, y: Span) -> Item:
    rand = plan.rand
    flooring = rand.pick(m.wood, m.wood, m.grey, m.fabric, m.paint)(rand)
    polish = rand(0.01, 0.1) if rand.chance(0.08) else 0
    flooring = flooring._replace(pattern=rand(0.02, 0.2), loss=0, shine=polish)
    coats: list[Coat] = [(flooring, _slab(x, y, (-0.1, 0), plan.floor_hole))]
    if rand.chance(0.3) and not plan.floor_hole:
        across, along = (
            about(rand(0.2, 0.6) * side[1], rand(0.3, 0.7) * side[1]) for side in (x, y)
        )
        coats.append((m.anything(rand), [box(across, along, (0, rand(0.005, 0.02)))]))
    return Item.of("floor", *coats)


def _ceiling(plan: Plan, x: Span, y: Span) -> Item:
    """With its beams, ducts, cable trays and strip lights."""
    rand, top = plan.rand, plan.height
    lowest = max(2.15, top - 1.2)
    shapes = _slab(x, y, (top, top + 0.1), plan.ceiling_hole)
    if rand.chance(0.35):
        width, bottom = rand(0.1, 0.6), max(lowest, top - rand(0.1, 0.6))
        for bay in divide(x, rand(1.2, 4))[1:]:
            shapes.append(box(about(width, bay[0]), y, (bottom, top)))
    for _ in range(rand.pick(0, 0, 0, 1, 2, 4)):
        size, z, at = rand(0.06, 0.5), rand(lowest, top), rand(*y)
        duct = rod((x[0], at, z), (x[1], at, z), size)
        shapes.append(rand.pick(duct, box(x, about(size, at), about(0.08, z))))
    if rand.chance(0.45):
        hung = about(rand(0.04, 0.12), max(lowest, top - rand.pick(0.03, rand(0.1, 0.8))))
        length, width = rand(0.5, 1.5), rand(0.08, 0.6)
        for column in divide(x, rand(1.8, 3.5)):
            for row in divide(y, 2.2):
                shapes.append(box(about(length, sum(column) / 2), about(width, sum(row) / 2), hung))
    for _ in range(rand.pick(0, 0, 1, 3)):  # air conditioners, projectors and vents
        across, along = about(rand(0.3, 1), rand(*x)), about(rand(0.3, 1), rand(*y))
        shapes.append(box(across, along, (max(lowest, top - rand(0.05, 0.4)), top)))
    return Item.of("ceiling", (m.white(rand), shapes))


Layer = tuple[m.Material, float, Span]  # its metres before the wall, and its heights


def _wall(rand: Random, wall: Wall, layers: list[Layer], top: float) -> Item:
    coats = [
        (material, [box(u, (-0.01, depth), v) for u, v in pieces])
        for material, depth, z in layers
        if (pieces := _around((0, wall.length), z, wall.holes))
    ]
    # Pilasters and panels are in the wall's own paint, which is what tells them from doors.
    for _ in range(rand.pick(0, 0, 0, 1, 2) if wall.length > 2 and not wall.holes else 0):
        width = rand(0.1, 1.8)
        along = about(width, rand(width / 2, wall.length - width / 2))
        coats.append((layers[0][0], [box(along, (0, rand(0.003, 0.07)), (0, top))]))
    x, y, yaw = wall.pose(0)
    return Item.of("wall", *coats).moved(x, y, yaw=yaw)


def shell(plan: Plan) -> Group:
    """The floor, the ceiling, and the walls with their holes, skirting, rails and soffits."""
    rand, top = plan.rand, plan.height
    corners = np.array([wall.start for wall in plan.walls])
    x, y = zip(corners.min(0) - _OVERHANG, corners.max(0) + _OVERHANG, strict=True)
    items = [_floor(plan, x, y), _ceiling(plan, x, y)]

    finish, bands = m.paint(rand)._replace(loss=0), []
    if rand.chance(0.7):
        bands.append((m.hard(rand), rand(0.008, 0.025), (0.0, rand(0.06, 0.16))))
    if rand.chance(0.2):
        bands.append((m.hard(rand), rand(0.005, 0.04), (rand.pick(0.0, 0.85), rand(0.9, 1.4))))
    for wall in plan.walls:
        own = m.paint(rand) if rand.chance(0.12) and wall.length > 1.5 else finish
        layers = [(own, 0.0, (0.0, top)), *bands]
        if rand.chance(0.08):
            layers.append((own, rand(0.1, 0.6), (max(2.2, top - rand(0.2, 0.6)), top)))
        items.append(_wall(rand, wall, layers, top))
    return items
