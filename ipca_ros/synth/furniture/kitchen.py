"""Runs of kitchen units, worktops with sinks, and refrigerators."""

from ipca_ros.synth import materials as m
from ipca_ros.synth.furniture.storage import carcass, fronts, wall_cabinet
from ipca_ros.synth.item import Group, Item
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.shapes import Shape, Span, about, box, drum, inset, lathe, pad, rod


def tap(rand: Random, x: float, y: float, z: float) -> list[Shape]:
    top = z + rand(0.08, 0.28)
    return [rod((x, y, z), (x, y, top), 0.035), rod((x, y, top), (x, y + 0.15, top), 0.03)]


def worktop(rand: Random, x: Span, depth: float, height: float, sink: str | None) -> Group:
    """A counter, and a "kitchen" or "bathroom" sink let into it."""
    z, finish = (
        (height - rand(0.03, 0.06), height),
        rand.pick(m.hard(rand), m.grey(rand)._replace(pattern=0.15)),
    )
    slabs = []
    if rand.chance(0.6):
        slabs.append(box(x, (0, 0.025), (height, height + rand(0.05, 0.12))))
    if sink == "bathroom":
        slabs.append(box(x, (depth - 0.02, depth), (height - rand(0.04, 0.16), height)))
    width = min(rand(0.45, 0.85) if sink == "kitchen" else rand(0.4, 0.56), x[1] - x[0] - 0.1)
    if sink is None or width < 0.35:
        return [Item.of("counter", (finish, [*slabs, box(x, (0, depth), z)]))]
    middle = rand(*inset(x, width / 2 + 0.05))
    across, along = about(width, middle), (0.1, depth - 0.07)
    slabs += [box((x[0], across[0]), (0, depth), z), box((across[1], x[1]), (0, depth), z)]
    slabs += [box(across, (0, along[0]), z), box(across, (along[1], depth), z)]
    roundness, bottom = (0.25 if sink == "kitchen" else rand(0.5, 1)), height - rand(0.12, 0.2)
    floor = 0.85 if sink == "kitchen" else 0.5
    lip = height + rand(0.003, 0.02)
    profile = [
        (1 + 0.36 * roundness, height - 0.005),
        (1.06, lip),
        (0.95, lip),
        (floor, bottom),
        (0, bottom),
    ]
    bowl = [lathe(across, along, profile, roundness), *tap(rand, middle, 0.07, height)]
    if width > 0.7:
        bowl.append(box(about(0.04, middle), along, (bottom, height - 0.01)))
    steel = m.grey(rand)._replace(loss=rand(0, 0.4)) if sink == "kitchen" else m.white(rand)
    return [Item.of("counter", (finish, slabs)), Item.of("sink", (steel, bowl))]


def base_units(rand: Random, x: Span, depth: float, height: float, finish: m.Material) -> Item:
    """Open at the top, so that a sink can hang inside."""
    upper = (height - 0.22, height - 0.04)
    rim = [box(about(0.02, side), (0, depth - 0.03), upper) for side in inset(x, 0.01)]
    rim += [box(x, (0, 0.02), upper), box(x, (depth - 0.04, depth - 0.02), upper)]
    rim += fronts(rand, x, depth - 0.02, upper, 0.5, 1)
    body = carcass(rand, x, depth, (0, upper[0]), finish, rand.pick(1, 1, 0.3))
    return Item.of("cabinet", *body, (finish, rim))


def refrigerator(rand: Random) -> Item:
    if rand.chance(0.22):
        width, depth, height = rand(0.45, 0.58), rand(0.45, 0.6), rand(0.5, 0.9)
    else:
        width, depth, height = rand(0.58, 0.95), rand(0.62, 0.82), rand(1.45, 1.9)
    x, face, soft = about(width), (depth - 0.07, depth), rand(0.05, 0.2)
    split = height * rand.pick(rand(0.62, 0.72), rand(0.3, 0.4))
    rows = [(0.06, height)] if height < 1 else [(0.06, split - 0.008), (split + 0.008, height)]
    body = [box(x, (0.04, face[0]), (0.02, height)), *(pad(x, face, row, soft) for row in rows)]
    side = rand.pick(*inset(x, 0.06), 0)
    grips = [
        box(about(0.03, side), (depth, depth + 0.05), inset(row, rand(0.05, 0.2))) for row in rows
    ]
    finish = rand.pick(
        m.white(rand), m.white(rand), m.grey(rand)._replace(loss=rand(0, 0.3)), m.dark(rand)
    )
    coats = [(finish, body), (rand.pick(finish, m.dark(rand)), grips)]
    for _ in range(rand.pick(0, 0, 2, 6)):
        note = (
            about(rand(0.08, 0.2), rand(*inset(x, 0.12))),
            about(0.006, depth),
            about(rand(0.1, 0.25), height * rand(0.5, 0.85)),
        )
        coats.append((m.anything(rand), [box(*note)]))
    return Item.of("refrigerator", *coats)


def _cooker(rand: Random, x: Span, depth: float, height: float) -> Item:
    body = [
        box(x, (0, depth + 0.03), (0.03, height)),
        box(x, (0, 0.08), (height, height + rand(0.02, 0.25))),
    ]
    body.append(box(inset(x, 0.05), (depth, depth + 0.08), about(0.03, height - 0.18)))
    black = [box(inset(x, 0.1), (depth, depth + 0.035), (0.3, height - 0.25))]
    black += [
        drum(about(0.2, across), about(0.2, along), (height, height + 0.025))
        for across in inset(x, 0.18)
        for along in (0.22, depth - 0.14)
    ]
    return Item.of("stove", (rand.pick(m.white, m.grey, m.dark)(rand), body), (m.dark(rand), black))


def units(rand: Random, length: float, sink: bool, hung: bool, ceiling: float) -> Group:
    """A run of base units under a worktop; perhaps a cooker, a refrigerator and wall units."""
    x, depth, height, finish = about(length), rand(0.56, 0.65), rand(0.86, 0.95), m.hard(rand)
    group, spans, upper = [], [x], (height + rand(0.42, 0.58), min(rand(2.05, 2.4), ceiling - 0.02))
    if hung and length > 2.2 and rand.chance(0.5):
        fridge = refrigerator(rand)
        group.append(fridge.moved(x[0] + fridge.size[0] / 2))
        x = (x[0] + fridge.size[0] + 0.03, x[1])
        spans = [x]
    if hung and x[1] - x[0] > 1.7 and rand.chance(0.5):
        slot = about(rand(0.6, 0.76), rand.pick(x[1] - 0.38, rand(x[0] + 1.2, x[1] - 0.38)))
        group.append(_cooker(rand, slot, depth, height))
        hood = box(slot, (0, rand(0.4, 0.5)), (upper[0] + rand(-0.05, 0.15), upper[0] + 0.32))
        group.append(Item.of("appliance", (rand.pick(m.white, m.grey, m.dark)(rand), [hood])))
        spans = [span for span in ((x[0], slot[0]), (slot[1], x[1])) if span[1] - span[0] > 0.25]
    for number, span in enumerate(spans):
        group.insert(0, base_units(rand, span, depth, height, finish))
        group += worktop(
            rand, span, depth + 0.03, height, "kitchen" if sink and not number else None
        )
    if hung and rand.chance(0.85):
        group.append(wall_cabinet(rand, x, upper, finish))
    return group
