"""Cabinets, shelves, and other boxes that stand on the floor."""

from ipca_ros.synth import materials as m
from ipca_ros.synth.item import Coat, Item
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.shapes import (
    Shape,
    Span,
    about,
    box,
    divide,
    drum,
    frame,
    inset,
    lathe,
    lean,
    legs,
    pad,
)


def fronts(rand: Random, x: Span, y: float, z: Span, width: float, height: float) -> list[Shape]:
    """Doors or drawers of about the given size, with handles, on a face at `y`."""
    shapes, panelled, gap, handle = [], rand.chance(0.35), rand(0.003, 0.015), rand(0.02, 0.05)
    for column in divide(x, width):
        for row in divide(z, height):
            across, up = inset(column, gap), inset(row, gap)
            if panelled:
                shapes += frame(across, (y, y + 0.02), up, 0.06)
            else:
                shapes.append(box(across, (y, y + 0.02), up))
            shapes.append(
                box(about(0.1, sum(across) / 2), (y, y + handle), about(0.02, up[1] - 0.07))
            )
    return shapes


def carcass(
    rand: Random, x: Span, depth: float, z: Span, finish: m.Material, row: float
) -> list[Coat]:
    """A closed body with fronts `row` metres high. The gaps between them are in shadow."""
    dim = rand(0.4, 0.9)
    shadow = m.Material(finish.red * dim, finish.green * dim, finish.blue * dim, 0, 0)
    plinth = rand(0.03, 0.11) if z[0] == 0 else 0
    face = (z[0] + plinth, z[1])
    body = [box(x, (0, depth - 0.025), face), box(x, (0, depth - rand(0.03, 0.1)), z)]
    body += fronts(rand, x, depth - 0.02, face, rand(0.35, 0.65), row)
    return [(finish, body), (shadow, [box(inset(x, 0.01), about(0.004, depth - 0.022), face)])]


def cabinet(rand: Random) -> Item:
    width, depth, height, row = rand.pick(
        (rand(0.38, 0.5), rand(0.45, 0.68), rand(0.58, 1.4), 0.32),  # filing cabinet
        (rand(0.6, 1.1), rand(0.4, 0.55), rand(0.65, 1.4), rand(0.2, 0.4)),  # drawers
        (rand(0.7, 2.4), rand(0.35, 0.62), rand(0.65, 1.1), rand(0.4, 1)),  # sideboard
        (rand(0.7, 2.8), rand(0.5, 0.65), rand(0.8, 1.0), rand(0.4, 1)),
        (rand(0.6, 1.3), rand(0.38, 0.65), rand(1.6, 2.15), rand(0.9, 2)),  # cupboard
        (
            rand(1.2, 3.0),
            rand(0.4, 0.65),
            rand(1.8, 2.35),
            rand(0.7, 2),
        ),  # built-in wall of cupboards
    )
    finish, x = m.hard(rand), about(width)
    coats = carcass(rand, x, depth, (0, height), finish, row)
    top = box(inset(x, -rand(0, 0.02)), (0, depth + rand(0, 0.03)), (height, height + 0.025))
    return Item.of("cabinet", *coats, (rand.pick(finish, finish, m.hard(rand)), [top]))


def dresser(rand: Random) -> Item:
    """Low and high cupboards in one piece, with a niche or open shelves between them."""
    x, depth, finish = about(rand(0.9, 3)), rand(0.42, 0.62), m.hard(rand)
    low, high, top = rand(0.6, 0.95), rand(1.3, 1.7), rand(1.9, 2.3)
    upper = rand.pick(depth, rand(0.3, 0.4))
    boards = [box(about(0.03, side), (0, upper), (low, high)) for side in inset(x, 0.015)]
    boards += [box(x, (0, 0.02), (low, high)), box(x, (0, upper), about(0.025, rand(low, high)))]
    below, above = (
        carcass(rand, x, depth, (0, low), finish, 1),
        carcass(rand, x, upper, (high, top), finish, 1),
    )
    return Item.of("cabinet", *below, *above, (finish, boards))


def partition(rand: Random) -> Item:
    """A screen between desks, or a half wall."""
    slab = box(
        about(rand(0.8, 2.6)),
        (0, rand(0.05, 0.15)),
        (0, rand.pick(rand(1.0, 1.7), rand(1.0, 1.7), 2.3)),
    )
    return Item.of("wall", (rand.pick(m.paint, m.fabric)(rand), [slab]))


def wall_cabinet(rand: Random, x: Span, z: Span, finish: m.Material) -> Item:
    return Item.of("cabinet", *carcass(rand, x, rand(0.3, 0.4), z, finish, 1))


def nightstand(rand: Random) -> Item:
    x, z = about(rand(0.38, 0.6)), (0, rand(0.45, 0.7))
    return Item.of("nightstand", *carcass(rand, x, rand(0.35, 0.5), z, m.hard(rand), 0.22))


def shelves(rand: Random, books: bool) -> Item:
    width, depth = rand.pick(rand(0.6, 1.1), rand(0.6, 2.6)), rand(0.26, 0.42)
    x, y, height = (
        about(width),
        (0, depth),
        rand.pick(rand(0.8, 1.4), rand(1.5, 2.2), rand(1.7, 2.2)),
    )
    columns, rows = divide(x, rand.pick(0.4, 0.8, 0.9)), divide((0.07, height), rand(0.3, 0.42))
    boards = [box(x, y, about(0.025, z)) for z in (*(row[0] for row in rows), height)]
    if books or rand.chance(0.5):
        boards += [box(about(0.025, s), y, (0, height)) for s in (*(c[0] for c in columns), x[1])]
        if rand.chance(0.75):
            boards.append(box(x, (0, 0.015), (0, height)))
    else:
        boards += legs(x, y, height, 0.035)
    coats: list[Coat] = [(m.hard(rand), boards)]
    full = rand(0.45, 1) if books else rand(0.2, 0.7)
    for low, high in rows:
        for span in divide(inset(x, 0.02), rand(0.08, 0.2) if books else rand(0.25, 0.45)):
            if rand.chance(full):
                spans = (
                    span,
                    (0.02, depth * rand(0.55, 1)),
                    (low, low + (high - low) * rand(0.45, 0.9)),
                )
                coats.append(
                    (m.anything(rand), [box(*spans) if books else pad(*spans, rand(0.05, 0.8))])
                )
    return Item.of("bookshelf" if books else "shelf", *coats)


def bin_(rand: Random) -> Item:
    height = rand.pick(rand(0.26, 0.45), rand(0.3, 0.55), rand(0.55, 0.95))
    width = 0.17 + height * rand(0.2, 0.5)
    taper, roundness = rand(0.72, 1), rand.pick(1, 0.25, 0.35)
    depth = width if roundness == 1 else width * rand(0.6, 1.05)
    profile: list[Span] = [(taper, 0), (1, height), (0.92, height)]
    if rand.chance(0.3):
        profile.append((0, height + rand(0, 0.08)))
    else:
        filled = height * rand(0.05, 0.85)
        profile += [(taper * 0.92, filled), (0, filled + 0.03)]
    finish = rand.pick(m.dark, m.grey, m.dyed, m.white)(rand)
    body = lathe(about(width), (0, depth), profile, roundness)
    return Item.of("bin", (finish, [body]))


def radiator(rand: Random) -> Item:
    x, depth, z = (
        about(rand.pick(rand(0.6, 1.6), rand(1, 4))),
        rand(0.1, 0.32),
        (rand(0.03, 0.15), rand(0.3, 0.85)),
    )
    if rand.chance(0.4):
        body = [pad(inset(rib, 0.008), (0.03, depth), z) for rib in divide(x, 0.09)]
    else:
        body = [box(x, (0, depth), z)]
    return Item.of("radiator", (rand.pick(m.white, m.grey)(rand), body))


def copier(rand: Random) -> Item:
    width, depth, height = rand(0.5, 0.9), rand(0.5, 0.72), rand(0.65, 0.95)
    x, finish = about(width), rand.pick(m.white, m.grey)(rand)
    upper = [box(inset(x, 0.06), (0, depth - 0.15), (height, height + 0.12))]
    upper.append(pad(x, (0, depth), (height + 0.12, height + rand(0.22, 0.35)), 0.15))
    upper.append(lean(box(about(0.3), (depth, depth + 0.05), (height, height + 0.2)), 0.8, height))
    upper.append(box((x[1], x[1] + rand(0.1, 0.4)), (0.1, 0.45), about(0.03, rand(0.5, height))))
    return Item.of(
        "appliance", *carcass(rand, x, depth, (0, height), finish, 0.17), (m.grey(rand), upper)
    )


def washer(rand: Random) -> Item:
    x, depth, height = about(rand(0.6, 0.7)), rand(0.58, 0.7), rand(0.85, 1.0)
    hatch = drum(about(0.42), about(0.42, height / 2), (depth, depth + 0.05))[..., [0, 2, 1]]
    body = [box(x, (0, depth), (0, height)), box(x, (0, 0.1), (height, height + rand(0.01, 0.15)))]
    return Item.of("otherfurniture", (m.white(rand), body), (m.dark(rand), [hatch]))
