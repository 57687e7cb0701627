"""What stands in warehouses, shops and labs."""

from ipca_ros.synth import materials as m
from ipca_ros.synth.furniture.clutter import carton
from ipca_ros.synth.item import Coat, Group, Item, shifted
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.shapes import about, box, divide, frame, inset, legs, moved, pad, rod

_PALLET_HEIGHT = 0.145  # metres, as a EUR pallet's


def pallet(rand: Random) -> Item:
    x, y = about(rand.pick(0.8, 1.0, 1.2)), (0, rand(1.0, 1.2))
    under = _PALLET_HEIGHT - 0.022
    boards = [box(inset(s, rand(0.01, 0.025)), y, (under, _PALLET_HEIGHT)) for s in divide(x, 0.17)]
    for across in (*inset(x, 0.05), 0):
        boards.append(box(about(0.1, across), y, (0, 0.022)))
        for along in (*inset(y, 0.07), y[1] / 2):
            boards.append(box(about(0.1, across), about(0.14, along), (0, under)))
    return Item.of("pallet", (rand.pick(m.wood, m.wood, m.dyed)(rand), boards))


def loaded_pallet(rand: Random, headroom: float) -> Group:
    """Bare, under one wrapped load, or under a few cartons."""
    base = pallet(rand)
    x, y = about(base.size[0]), (0, base.size[1])
    height = rand(0.35, max(0.4, headroom - 0.3))
    style = rand.pick("bare", "wrapped", "wrapped", "cartons", "cartons")
    if style == "bare":
        return [base]
    if style == "wrapped":
        load = pad(inset(x, rand(0, 0.1)), inset(y, rand(0, 0.1)), (0, height), rand(0.05, 0.25))
        return [base, Item.of("box", (m.cardboard(rand), [load])).moved(z=_PALLET_HEIGHT)]
    cartons = [
        carton(rand, 0.42 * base.size[0], 0.42 * y[1], min(height, rand(0.25, 0.7))).moved(
            sum(across) / 2, sum(along) / 2, _PALLET_HEIGHT, rand.spread(0.05)
        )
        for across in divide(x, base.size[0] / 2)
        for along in divide(y, y[1] / 2)
        if rand.chance(0.7)
    ]
    return [base, *cartons]


def rack(rand: Random, length: float, height: float) -> Group:
    """A run of pallet racking, and its loads."""
    x, y = about(length), (0, rand(0.9, 1.15))
    bays, levels = divide(x, rand(1.9, 2.8)), divide((0, height), rand(1, 1.7))
    uprights, beams, loads = [], [], []
    for side in (x[0], *(bay[1] for bay in bays)):
        uprights += [rod((side, face, 0), (side, face, height), 0.09) for face in y]
        for number, (low, high) in enumerate(divide((0, height), 0.7)):
            uprights.append(rod((side, y[number % 2], low), (side, y[1 - number % 2], high), 0.04))
    decked, full = rand.chance(0.4), rand(0.2, 0.9)
    for low, high in levels:
        if low:
            beams += [box(x, about(0.05, face), (low - 0.12, low)) for face in y]
            beams += [box(x, y, (low - 0.03, low))] if decked else []
        for bay in bays:
            for slot in divide(inset(bay, 0.08), 1.35):
                if rand.chance(full):
                    loads += shifted(loaded_pallet(rand, high - low), sum(slot) / 2, 0, low)
    coats: list[Coat] = [(m.dyed(rand), uprights)]
    coats += [(m.dyed(rand), beams)] if beams else []
    return [Item.of("rack", *coats), *loads]


def gondola(rand: Random, length: float) -> Item:
    """A shop's shelves, with goods on both sides of a spine."""
    x, depth, height = about(length), rand(0.7, 1.1), rand(1.3, 2.1)
    rows = divide((0.12, height), rand(0.3, 0.45))
    boards = [box(x, about(0.05, depth / 2), (0, height)), box(x, (0, depth), (0, 0.12))]
    boards += [box(x, (0.03, depth - 0.03), about(0.03, low)) for low, _ in rows]
    coats: list[Coat] = [(m.white(rand), boards)]
    for low, high in rows:
        for span in divide(x, rand(0.25, 0.6)):
            if rand.chance(0.85):
                z = low, low + (high - low) * rand(0.4, 0.85)
                goods = box(inset(span, 0.015), inset((0, depth), rand(0.03, 0.2)), z)
                coats.append((m.printed(rand), [goods]))
    return Item.of("shelf", *coats)


def cart(rand: Random) -> Item:
    """A platform trolley, a cart with trays, or a shopping cart."""
    x, y, top = about(rand(0.7, 1.1)), (0, rand(0.42, 0.65)), rand(0.85, 1.05)
    wheels = [
        pad(about(0.13, u), about(0.05, v), (0, 0.13), 1)
        for u in inset(x, 0.1)
        for v in inset(y, 0.05)
    ]
    handle = [rod((x[0], side, 0.15), (x[0] - 0.06, side, top), 0.03) for side in y]
    handle.append(rod((x[0] - 0.06, y[0], top), (x[0] - 0.06, y[1], top), 0.035))
    body = [box(x, y, (0.13, 0.19))]
    style = rand.pick("platform", "trays", "trays", "basket")
    if style == "trays":
        body += [box(x, y, about(0.06, high)) for _, high in divide((0.16, top - 0.08), 0.35)]
        body += [moved(leg, z=0.13) for leg in legs(x, y, top - 0.2, 0.03)]
    elif style == "basket":
        for low, high in divide((0.5, top), 0.15):
            body += [bar for side in y for bar in frame(x, about(0.02, side), (low, high), 0.02)]
            body += [box(about(0.02, side), y, (low, low + 0.04)) for side in x]
        body.append(box(x, y, about(0.02, 0.5)))
    return Item.of("cart", (m.hard(rand), body), (m.grey(rand), handle), (m.dark(rand), wheels))
