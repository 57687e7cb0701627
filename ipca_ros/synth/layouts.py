"""Kinds of room, and what is put in each."""

from collections.abc import Callable

from ipca_ros.synth import materials
from ipca_ros.synth.arrangements import Arranger
from ipca_ros.synth.furniture import bathroom, clutter, kitchen, openings, seating, storage, tables
from ipca_ros.synth.item import Group
from ipca_ros.synth.library import Library
from ipca_ros.synth.plan import Plan
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.shapes import Span, about


def _place(plan: Plan, make: Callable[[], Group], wall: float = 1, snug: bool = False) -> bool:
    """Draw groups until one fits; against a wall with probability `wall`, else in the open."""
    return any(
        plan.against_wall(make(), snug) if plan.rand.chance(wall) else plan.in_the_open(make())
        for _ in range(3)
    )


def _fill(plan: Plan, *choices: tuple[Callable[[], Group], float]) -> None:
    """Add groups, each given with its liking for walls, until the room is as full as real ones."""
    wanted = plan.rand(0.35, 0.65)
    for _ in range(10):
        if plan.crowding() < wanted:
            _place(plan, *plan.rand.pick(*choices))


def _office(plan: Plan, a: Arranger) -> None:
    rand = a.rand
    if rand.chance(0.35):
        _place(plan, a.workplaces, 0.85)
    for _ in range(rand.count(1, 2 + int(plan.width * plan.depth / 10))):
        _place(plan, a.workplace, 0.8)
    if rand.chance(0.35):
        _place(plan, lambda: a.dining(swivel=0.5), 0)
    for _ in range(rand.count(0, 3)):
        plan.in_the_open([a.chair(0.7)], askew=1)
    plan.against_wall([clutter.board(rand)], snug=True)
    _fill(
        plan,
        (a.cabinet, 1),
        (a.cabinet, 1),
        (a.bookshelf, 1),
        (a.workplace, 0.7),
        (a.wall_table, 1),
    )


def _meeting(plan: Plan, a: Arranger) -> None:
    rand = a.rand
    if rand.chance(0.5):
        size = max(1.4, max(plan.width, plan.depth) - rand(2.2, 3.2)), rand(0.9, 1.5)
        plan.in_the_open(
            a.dining(tables.table(rand, *size, rand(0.72, 0.76), rand.pick(0, 0, 0.5)), 0.6), 0
        )
    table, both_sides, chair = tables.dining_table(rand), rand.chance(0.7), a.chair(0.3)
    for _ in range(rand.count(2, 5)):
        _place(plan, lambda: a.dining(table, 0.35, both_sides), 0.15)
    plan.against_wall([clutter.board(rand)], snug=True)
    _fill(plan, (lambda: a.row(chair, 5), 0.7), (a.cabinet, 1), (a.wall_table, 1), (a.dining, 0))


def _living(plan: Plan, a: Arranger) -> None:
    rand = a.rand
    for _ in range(rand.pick(1, 1, 2)):
        _place(plan, a.lounge, 0.7)
    if rand.chance(0.45):
        _place(plan, lambda: a.dining(swivel=0), 0.1)
    along = [
        (make, 1) for make in (a.cabinet, a.cabinet, a.bookshelf, a.workplace, a.other_furniture)
    ]
    _fill(plan, (a.armchairs, 0.5), (a.armchairs, 0.5), (a.wall_table, 1), *along)


def _lobby(plan: Plan, a: Arranger) -> None:
    seats = [(make, 0.5) for make in (a.armchairs, a.armchairs, a.armchairs, a.lounge, a.lounge)]
    _fill(plan, *seats, (a.dining, 0.2), (lambda: [seating.ottoman(a.rand)], 0.5))


def _bedroom(plan: Plan, a: Arranger) -> None:
    for _ in range(a.rand.pick(1, 1, 2)):
        _place(plan, a.sleeping)
    if a.rand.chance(0.7):
        _place(plan, a.workplace)
    along = a.cabinet, a.cabinet, a.cabinet, a.bookshelf, a.armchairs, a.wall_table
    _fill(plan, *((make, 1) for make in along))


def _with_things_on_counters(a: Arranger, group: Group) -> Group:
    return [
        each
        for item in group
        for each in (a.strewn(item, 1.2) if item.label == "counter" else [item])
    ]


def _kitchen(plan: Plan, a: Arranger) -> None:
    rand, runs = a.rand, 0
    for _ in range(rand.count(3, 6)):
        length = rand(1.2, min(4.2, max(plan.width, plan.depth))) if not runs else rand(0.8, 2.6)
        group = kitchen.units(rand, length, not runs, True, plan.height)
        runs += plan.against_wall(_with_things_on_counters(a, group), snug=True)
    if not any(item.label == "refrigerator" for item in plan.items):
        _place(
            plan,
            lambda: a.strewn(a.either("refrigerator", "refrigerator", 0.15, kitchen.refrigerator)),
        )
    if rand.chance(0.25):
        island = kitchen.units(rand, rand(1.2, 2.2), rand.chance(0.3), False, plan.height)
        plan.in_the_open(_with_things_on_counters(a, island), askew=0)
    if rand.chance(0.6):
        _place(plan, lambda: a.dining(swivel=0), 0.2)


def _washing(plan: Plan, a: Arranger, basins: int) -> None:
    rand = a.rand
    if rand.chance(0.55):
        group = _with_things_on_counters(a, bathroom.vanity(rand))
    else:
        basin, pitch = bathroom.basin(rand), rand(0.7, 1.0)
        group = [basin.moved((i - (basins - 1) / 2) * pitch) for i in range(basins)]
    plan.against_wall([*group, clutter.mirror(rand, group[0].size[0])], snug=True)
    for _ in range(rand.count(1, 4)):
        plan.against_wall([rand.pick(clutter.cloth, clutter.fitting)(rand)], snug=True)


def _bathroom(plan: Plan, a: Arranger) -> None:
    rand = a.rand
    if rand.chance(0.65):
        tub = a.library.draw(rand, "bathtub", "bathtub", 0.08)
        length = min(plan.width, plan.depth) - 0.01
        group = (
            [tub] if tub else bathroom.bathtub(rand, length if length < 1.85 else rand(1.45, 1.8))
        )
        plan.against_wall(group, snug=True)
    elif rand.chance(0.6):
        plan.against_wall(bathroom.shower(rand), snug=True)
    plan.against_wall([a.either("toilet", "toilet", 0.2, bathroom.toilet)])
    _washing(plan, a, 1)


def _washroom(plan: Plan, a: Arranger) -> None:
    rand = a.rand
    _washing(plan, a, rand.count(1, 3))
    stall = bathroom.stall(rand)
    for _ in range(rand.count(1, 3)):
        plan.against_wall(stall, snug=True)
    if rand.chance(0.4):
        _washing(plan, a, rand.count(1, 3))


def _kitchenette(plan: Plan, a: Arranger) -> Group:
    units = kitchen.units(a.rand, a.rand(1, 2.1), a.rand.chance(0.4), True, plan.height)
    return _with_things_on_counters(a, units)


def _utility(plan: Plan, a: Arranger) -> None:
    rand = a.rand
    for _ in range(rand.count(4, 9)):
        plan.against_wall(
            rand.pick(
                a.cabinet, a.cabinet, a.bookshelf, a.bookshelf, a.other_furniture,
                lambda: [storage.copier(rand)], lambda: [storage.shelves(rand, books=False)],
                lambda: a.strewn(tables.dining_table(rand)),
                lambda: a.strewn(kitchen.refrigerator(rand)),
                lambda: _kitchenette(plan, a),
            )()
        )  # fmt: skip
    if rand.chance(0.3):
        for _ in range(2):
            plan.in_the_open(a.bookshelf(), askew=0)


def _studio(plan: Plan, a: Arranger) -> None:
    for furnish in (_kitchen, _living, a.rand.pick(_bedroom, _office, _bathroom)):
        furnish(plan, a)


# How to furnish it, its share of all rooms, and the ranges of its two sides in metres.
_KINDS: dict[str, tuple[Callable[[Plan, Arranger], None], float, Span, Span]] = {
    "office": (_office, 0.15, (3, 7), (2.7, 5)),
    "meeting": (_meeting, 0.11, (4, 7.5), (3.3, 5.5)),
    "living": (_living, 0.13, (3.8, 7), (3.2, 5)),
    "lobby": (_lobby, 0.09, (4.5, 9), (2.5, 5.5)),
    "bedroom": (_bedroom, 0.16, (3.3, 6), (2.8, 4.5)),
    "kitchen": (_kitchen, 0.1, (2.8, 5.5), (2.2, 4.2)),
    "bathroom": (_bathroom, 0.12, (2.3, 3.6), (1.5, 2.5)),
    "washroom": (_washroom, 0.04, (3, 5.5), (2.2, 3.5)),
    "utility": (_utility, 0.06, (3, 7), (1.9, 4)),
    "studio": (_studio, 0.04, (6, 8.5), (4.5, 6.5)),
}
KINDS = tuple(_KINDS)


def _openings(plan: Plan, rand: Random, small: bool) -> None:
    for _ in range(1 if small else rand.pick(1, 1, 1, 2, 2, 3)):
        width, height = (
            rand(0.7, 1.0) if small or rand.chance(0.85) else rand(1.3, 1.8),
            rand(1.98, 2.15),
        )
        plan.open_wall(openings.door(rand, width, height), width, (0, height), 0.4)
    width = (
        rand(0.5, 1)
        if small
        else rand.pick(rand(0.7, 1.4), rand(1.2, 2.5), rand(0.5, 0.9) * plan.width)
    )
    z = (
        rand.pick(rand(0.75, 1.1), rand(0.75, 1.1), rand(0.1, 0.8)),
        min(rand(1.9, 2.6), plan.height - 0.15),
    )
    group = openings.window(rand, width, z)
    if not small and rand.chance(0.4):
        group += openings.curtains(rand, width, z, plan.height)
    elif rand.chance(0.2) and z[0] > 0.75:
        group.append(storage.radiator(rand))
    for _ in range(rand.pick(0, 0, 1) if small else rand.pick(0, 1, 1, 1, 2, 3)):
        plan.open_wall(group, width, z, 0.1)


def _finish(plan: Plan, a: Arranger) -> None:
    rand, area = a.rand, plan.width * plan.depth
    for _ in range(rand.pick(0, 1, 1, 2, 2)):
        plan.against_wall(a.row(storage.bin_(rand), rand.pick(1, 1, 1, 3)))
    if area > 8:
        if rand.chance(0.15):
            plan.in_the_open([storage.partition(rand)], askew=0)
        if rand.chance(0.35):
            plan.against_wall(a.other_furniture())
        if rand.chance(0.25):
            plan.against_wall(
                rand.pick(
                    [storage.shelves(rand, books=False)],
                    [clutter.lamp(rand, rand(1.3, 1.8)).moved(y=0.2)],
                )
            )
        if rand.chance(0.12):
            hung = storage.wall_cabinet(
                rand, about(rand(0.7, 2.5)), (rand(1.3, 1.55), rand(1.9, 2.3)), materials.hard(rand)
            )
            plan.against_wall([hung], snug=True)
    for _ in range(rand.rng.poisson(a.mess * area / 7)):
        (plan.against_wall if rand.chance(0.75) else plan.in_the_open)(
            [rand.pick(a.large_thing, a.large_thing, a.small_thing)()]
        )
    for _ in range(rand.pick(0, 0, 0, 1, 2, 3)):
        plan.against_wall(clutter.gallery(rand), snug=True)
    for _ in range(rand.count(0, 5)):
        plan.against_wall(
            [rand.pick(clutter.fitting, clutter.fitting, clutter.cloth)(rand)], snug=True
        )
    for _ in range(rand.count(0, 3)):
        plan.in_the_open([clutter.pendant(rand, plan.height)])


def furnish(rand: Random, library: Library, kind: str | None = None) -> Plan:
    """A furnished room of one of KINDS, or of any."""
    kind = kind or str(rand.rng.choice(KINDS, p=[share for _, share, _, _ in _KINDS.values()]))
    recipe, _, width, depth = _KINDS[kind]
    plan, arranger = (
        Plan(rand, rand(*width), rand(*depth)),
        Arranger(rand, library, mess=rand.pick(rand(0, 3), rand(2, 8))),
    )
    for _ in range(rand.count(0, 2 + len(library.own) // 2) if library.own else 0):
        _place(plan, arranger.own_thing, 0.5)
    small = kind in ("bathroom", "washroom")
    if small or kind == "kitchen":  # fittings choose their walls first
        recipe(plan, arranger)
        _openings(plan, rand, small)
    else:
        _openings(plan, rand, small)
        recipe(plan, arranger)
    _finish(plan, arranger)
    return plan
