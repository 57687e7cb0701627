"""What is put in each kind of room of a home."""

from ipca_ros.synth import workplaces
from ipca_ros.synth.arrangements import Arranger
from ipca_ros.synth.furniture import bathroom, clutter, kitchen, storage, tables
from ipca_ros.synth.item import Group
from ipca_ros.synth.placing import fill, place
from ipca_ros.synth.plan import Plan


def living(plan: Plan, a: Arranger) -> None:
    rand = a.rand
    for _ in range(rand.pick(1, 1, 2)):
        place(plan, a.lounge, 0.7)
    if rand.chance(0.45):
        place(plan, lambda: a.dining(swivel=0), 0.1)
    along = [
        (make, 1) for make in (a.cabinet, a.cabinet, a.bookshelf, a.workplace, a.other_furniture)
    ]
    fill(plan, (a.armchairs, 0.5), (a.armchairs, 0.5), (a.wall_table, 1), *along)


def bedroom(plan: Plan, a: Arranger) -> None:
    for _ in range(a.rand.pick(1, 1, 2)):
        place(plan, a.sleeping)
    if a.rand.chance(0.7):
        place(plan, a.workplace)
    along = a.cabinet, a.cabinet, a.cabinet, a.bookshelf, a.armchairs, a.wall_table
    fill(plan, *((make, 1) for make in along))


def _with_things_on_counters(a: Arranger, group: Group) -> Group:
    return [
        each
        for item in group
        for each in (a.strewn(item, 1.2) if item.label == "counter" else [item])
    ]


def kitchen_room(plan: Plan, a: Arranger) -> None:
    rand, runs = a.rand, 0
    for _ in range(rand.count(3, 6)):
        length = rand(1.2, min(4.2, max(plan.width, plan.depth))) if not runs else rand(0.8, 2.6)
        group = kitchen.units(rand, length, not runs, True, plan.height)
        runs += plan.against_wall(_with_things_on_counters(a, group), snug=True)
    if not any(item.label == "refrigerator" for item in plan.items):
        place(
            plan,
            lambda: a.strewn(a.either("refrigerator", "refrigerator", 0.15, kitchen.refrigerator)),
        )
    if rand.chance(0.25):
        island = kitchen.units(rand, rand(1.2, 2.2), rand.chance(0.3), False, plan.height)
        plan.in_the_open(_with_things_on_counters(a, island), askew=0)
    if rand.chance(0.6):
        place(plan, lambda: a.dining(swivel=0), 0.2)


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


def bath_room(plan: Plan, a: Arranger) -> None:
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


def washroom(plan: Plan, a: Arranger) -> None:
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


def utility(plan: Plan, a: Arranger) -> None:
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


def studio(plan: Plan, a: Arranger) -> None:
    for furnish in (kitchen_room, living, a.rand.pick(bedroom, workplaces.office, bath_room)):
        furnish(plan, a)
