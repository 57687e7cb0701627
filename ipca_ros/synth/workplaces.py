"""What is put in each kind of room where people work or gather."""

from collections.abc import Callable

import numpy as np

from ipca_ros.synth.arrangements import Arranger
from ipca_ros.synth.furniture import (
    clutter,
    industry,
    oddities,
    seating,
    storage,
    structure,
    tables,
)
from ipca_ros.synth.item import Group
from ipca_ros.synth.placing import fill, place
from ipca_ros.synth.plan import Plan
from ipca_ros.synth.shapes import divide


def office(plan: Plan, a: Arranger) -> None:
    rand = a.rand
    if rand.chance(0.35):
        place(plan, a.workplaces, 0.85)
    for _ in range(rand.count(1, 2 + int(plan.width * plan.depth / 10))):
        place(plan, a.workplace, 0.8)
    if rand.chance(0.35):
        place(plan, lambda: a.dining(swivel=0.5), 0)
    for _ in range(rand.count(0, 3)):
        plan.in_the_open([a.chair(0.7)], askew=1)
    plan.against_wall([clutter.board(rand)], snug=True)
    fill(
        plan,
        (a.cabinet, 1),
        (a.cabinet, 1),
        (a.bookshelf, 1),
        (a.workplace, 0.7),
        (a.wall_table, 1),
    )


def meeting(plan: Plan, a: Arranger) -> None:
    rand = a.rand
    if rand.chance(0.5):
        size = max(1.4, max(plan.width, plan.depth) - rand(2.2, 3.2)), rand(0.9, 1.5)
        plan.in_the_open(
            a.dining(tables.table(rand, *size, rand(0.72, 0.76), rand.pick(0, 0, 0.5)), 0.6), 0
        )
    table, both_sides, chair = tables.dining_table(rand), rand.chance(0.7), a.chair(0.3)
    for _ in range(rand.count(2, 5)):
        place(plan, lambda: a.dining(table, 0.35, both_sides), 0.15)
    plan.against_wall([clutter.board(rand)], snug=True)
    fill(plan, (lambda: a.row(chair, 5), 0.7), (a.cabinet, 1), (a.wall_table, 1), (a.dining, 0))


def lobby(plan: Plan, a: Arranger) -> None:
    seats = [(make, 0.5) for make in (a.armchairs, a.armchairs, a.armchairs, a.lounge, a.lounge)]
    fill(plan, *seats, (a.dining, 0.2), (lambda: [seating.ottoman(a.rand)], 0.5))


def _rows(plan: Plan, make: Callable[[float], Group], pitch: float, taken: float = 0.9) -> None:
    """Rows along the room, `pitch` metres apart. `make` is told the most metres for each."""
    rand = plan.rand
    for y in np.arange(rand(0.5, 1.3), plan.depth - 1, pitch).tolist():
        x = rand(0.1, 1)
        while x < plan.width - 1.5:
            length = min(rand(2, 6), plan.width - x - 0.1)
            if rand.chance(taken):
                # A pillar or a door's swing may be in the way, and a shorter piece may fit.
                for share in (1, 0.5):
                    if plan.at(make(share * length), x + share * length / 2, y + rand(0, 0.3)):
                        break
                length *= share
            x += length + rand(0.1, 1)


def _pillars(plan: Plan) -> None:
    rand = plan.rand
    if rand.chance(0.5):
        pillar, bay = structure.pillar(rand, plan.height), rand(3, 5.5)
        for x, _ in divide((0, plan.width), bay)[1:]:
            for y, _ in divide((0, plan.depth), bay)[1:]:
                plan.at([pillar], x, y)


def open_office(plan: Plan, a: Arranger) -> None:
    _pillars(plan)
    _rows(plan, a.desk_island, a.rand(2.2, 3.8), taken=1)
    for _ in range(a.rand.count(2, 5)):
        place(plan, lambda: a.desk_island(a.rand(1.5, 4)), 0.6)
    for _ in range(a.rand.count(1, 5)):
        place(
            plan, a.rand.pick(a.cabinet, a.cabinet, a.bookshelf, lambda: [storage.copier(a.rand)])
        )
    plan.against_wall([clutter.board(a.rand)], snug=True)


def classroom(plan: Plan, a: Arranger) -> None:
    rand = a.rand
    table, chair = tables.table(rand, rand(1.1, 1.8), rand(0.45, 0.7), 0.75), a.chair(0.1)
    if rand.chance(0.7):
        for x in np.arange(1.2, plan.width - 1, table.size[0] + rand(0.3, 1)):
            for y in np.arange(1.2, plan.depth - 1, rand(1.6, 2.2)):
                plan.at(a.dining(table, 0.1, far_side=False), float(x), float(y))
    else:
        _rows(plan, lambda length: a.row(chair, max(1, int(length / 0.7))), rand(1, 1.5))
    plan.against_wall([clutter.board(rand)], snug=True)
    place(plan, a.workplace, 0.5)


def lab(plan: Plan, a: Arranger) -> None:
    rand = a.rand

    def workbench() -> Group:
        top = rand.pick(0.75, rand(0.8, 0.95))
        return a.dining(tables.table(rand, rand(1.4, 2.8), rand(0.7, 1.2), top), 0.6, False)

    fill(
        plan,
        (workbench, 0.6),
        (a.workplace, 0.8),
        (a.cabinet, 1),
        (lambda: [storage.shelves(rand, books=False)], 1),
        (lambda: [oddities.machine(rand)], 0.5),
        (lambda: [a.unknown_thing()], 0.3),
        (lambda: a.strewn(industry.cart(rand)), 0.3),
    )
    plan.against_wall([clutter.board(rand)], snug=True)


def corridor(plan: Plan, a: Arranger) -> None:
    rand = a.rand
    makers = (
        a.other_furniture,
        a.cabinet,
        a.large_thing,
        lambda: [a.bin()],
        lambda: [seating.bench(rand)],
        lambda: a.row(a.chair(0), 4),
        lambda: [industry.cart(rand)],
    )
    for _ in range(rand.count(0, 4)):
        plan.against_wall(rand.pick(*makers)())


def hall(plan: Plan, a: Arranger) -> None:
    """Mostly bare floor."""
    rand = a.rand
    _pillars(plan)
    if rand.chance(0.4):
        structure.add_staircase(plan, plan.height + 0.3)
    corridor(plan, a)
    for _ in range(rand.count(0, 6)):
        makers = a.dining, a.armchairs, a.large_thing, lambda: [a.chair(0.4)], lambda: [a.person()]
        place(plan, rand.pick(*makers), 0.3)


def stairwell(plan: Plan, a: Arranger) -> None:
    rand = a.rand
    if not (rand.chance(0.6) and structure.add_staircase(plan, plan.height + 0.3)):
        place(plan, lambda: [structure.stairs(rand, rand(0.9, 2.2), rand(0.5, 2))], snug=True)
    if rand.chance(0.4):
        corridor(plan, a)


def shop(plan: Plan, a: Arranger) -> None:
    rand = a.rand
    _pillars(plan)
    _rows(plan, lambda length: [industry.gondola(rand, length)], rand(2, 2.8), taken=0.8)
    fill(
        plan,
        (lambda: [storage.shelves(rand, books=False)], 1),
        (a.bookshelf, 1),
        (a.wall_table, 0.3),
        (lambda: [industry.cart(rand)], 0),
        (lambda: [clutter.hanging_clothes(rand)], 0.4),
    )


def warehouse(plan: Plan, a: Arranger) -> None:
    rand = a.rand
    _pillars(plan)
    height = rand(2, plan.height - 0.8)
    _rows(plan, lambda length: industry.rack(rand, length, height), rand(2.6, 4.2), taken=0.8)
    makers = (
        lambda: industry.loaded_pallet(rand, 1.8),
        lambda: industry.loaded_pallet(rand, 1.2),
        lambda: a.strewn(industry.cart(rand)),
        lambda: clutter.stack(rand),
        lambda: [storage.shelves(rand, books=False)],
        lambda: [a.unknown_thing()],
    )
    for _ in range(rand.count(3, 10)):
        place(plan, rand.pick(*makers), 0.4)
