"""The kinds of room, and what all of them get: doors, windows and loose things."""

from collections.abc import Callable
from dataclasses import dataclass

from ipca_ros.synth import homes, materials, workplaces
from ipca_ros.synth.arrangements import Arranger
from ipca_ros.synth.furniture import clutter, openings, storage
from ipca_ros.synth.library import Library
from ipca_ros.synth.placing import place
from ipca_ros.synth.plan import Plan
from ipca_ros.synth.shapes import Span, about


@dataclass(frozen=True)
class RoomKind:
    furnish: Callable[[Plan, Arranger], None]
    share: float  # of the rooms that people scan
    robot_share: float  # of those that robots map
    width: Span  # metres
    depth: Span
    height: Span | None = None  # None is that of usual rooms


ROOM_KINDS = {
    "office": RoomKind(workplaces.office, 0.13, 0.11, (3, 7), (2.7, 5)),
    "meeting": RoomKind(workplaces.meeting, 0.09, 0.08, (4, 7.5), (3.3, 5.5)),
    "living": RoomKind(homes.living, 0.12, 0.1, (3.8, 7), (3.2, 5)),
    "lobby": RoomKind(workplaces.lobby, 0.08, 0.06, (4.5, 9), (2.5, 5.5)),
    "bedroom": RoomKind(homes.bedroom, 0.15, 0.09, (3.3, 6), (2.8, 4.5)),
    "kitchen": RoomKind(homes.kitchen_room, 0.1, 0.08, (2.8, 5.5), (2.2, 4.2)),
    "bathroom": RoomKind(homes.bath_room, 0.09, 0.045, (2.3, 3.6), (1.5, 2.5)),
    "washroom": RoomKind(homes.washroom, 0.035, 0.025, (3, 5.5), (2.2, 3.5)),
    "utility": RoomKind(homes.utility, 0.05, 0.04, (3, 7), (1.9, 4)),
    "studio": RoomKind(homes.studio, 0.04, 0.035, (6, 8.5), (4.5, 6.5)),
    "open office": RoomKind(workplaces.open_office, 0.03, 0.1, (6, 11), (4.5, 8)),
    "classroom": RoomKind(workplaces.classroom, 0.015, 0.035, (5.5, 9), (4.5, 7)),
    "lab": RoomKind(workplaces.lab, 0.015, 0.06, (5, 9), (4, 7), (2.6, 4)),
    "corridor": RoomKind(workplaces.corridor, 0.025, 0.03, (6, 14), (1.4, 2.8)),
    "hall": RoomKind(workplaces.hall, 0.005, 0.035, (8, 16), (6, 11), (2.7, 5.5)),
    "stairwell": RoomKind(workplaces.stairwell, 0.015, 0.02, (5, 7.5), (2.4, 4)),
    "shop": RoomKind(workplaces.shop, 0.008, 0.02, (6, 11), (5, 8), (2.8, 4)),
    "warehouse": RoomKind(workplaces.warehouse, 0.007, 0.04, (8, 14), (6, 10), (3.5, 7.5)),
}


def _doors(plan: Plan, small: bool) -> None:
    rand = plan.rand
    count = (
        1 if small else rand.count(2, 6) if plan.kind == "corridor" else rand.pick(1, 1, 2, 2, 3)
    )
    for _ in range(count - (not plan.alone)):
        width = rand(0.7, 1.0) if small or rand.chance(0.88) else rand(1.3, 1.8)
        height = rand(1.98, 2.15)
        door = openings.outer_door(rand, width, height, may_open=plan.alone)
        plan.open_wall(door, width, (0, height), 0.4)
    if plan.kind in ("bedroom", "studio", "corridor") and rand.chance(0.25):
        plan.against_wall(openings.closet(rand), snug=True)


def _windows(plan: Plan, small: bool) -> None:
    rand = plan.rand
    widths = rand(0.7, 1.4), rand(1.2, 2.5), rand(0.5, 0.9) * plan.width
    width = rand(0.5, 1) if small else rand.pick(*widths)
    sill = rand.pick(rand(0.7, 1.1), rand(0.7, 1.1), rand(0.7, 1.5), rand(0.1, 0.8))
    z = sill, min(rand(1.9, 2.6), plan.height - 0.15)
    group = openings.window(rand, width, z)
    if not small and rand.chance(0.35):
        group += openings.curtains(rand, width, z, plan.height)
    elif rand.chance(0.3) and sill > 0.75:
        group.append(storage.radiator(rand))
    for _ in range(rand.pick(0, 0, 1) if small else rand.pick(0, 1, 1, 1, 2, 3)):
        plan.open_wall(group, width, z, 0.1)


def _finish(plan: Plan, a: Arranger) -> None:
    rand, area = a.rand, plan.width * plan.depth
    for _ in range(rand.pick(0, 1, 1, 2, 2)):
        plan.against_wall(a.row(a.bin(), rand.pick(1, 1, 1, 3)))
    if area > 8:
        if rand.chance(0.15):
            plan.in_the_open([storage.partition(rand)], askew=0)
        for _ in range(rand.pick(0, 0, 1, 1, 2)):
            place(plan, a.other_furniture, 0.75)
        if rand.chance(0.15):
            plan.against_wall([storage.shelves(rand, books=False)])
        if rand.chance(0.12):
            x, z = about(rand(0.7, 2.5)), (rand(1.3, 1.55), rand(1.9, 2.3))
            plan.against_wall([storage.wall_cabinet(rand, x, z, materials.hard(rand))], snug=True)
        for _ in range(rand.pick(0, 0, 0, 0, 1, 2)):
            plan.in_the_open([a.person()], askew=1)
    for _ in range(min(12, rand.rng.poisson(a.mess * area / 8))):
        place(plan, rand.pick(a.large_thing, a.large_thing, lambda: [a.small_thing()]), 0.75)
    for _ in range(rand.pick(0, 0, 1, 1, 2, 3)):
        plan.against_wall(clutter.gallery(rand), snug=True)
    for _ in range(rand.count(0, 4)):
        hung = rand.pick(clutter.fitting, clutter.fitting, clutter.fitting, clutter.cloth)(rand)
        plan.against_wall([hung], snug=True)
    for _ in range(rand.pick(0, 0, 0, 1, 2)):
        plan.in_the_open([clutter.pendant(rand, plan.height)])


def furnish(plan: Plan, library: Library) -> None:
    rand, recipe = plan.rand, ROOM_KINDS[plan.kind].furnish
    arranger = Arranger(rand, library, mess=rand.pick(rand(0, 3), rand(1, 7)))
    for _ in range(rand.count(0, 2 + len(library.own) // 2) if library.own else 0):
        place(plan, arranger.own_thing, 0.5)
    small = plan.kind in ("bathroom", "washroom")
    fitted = small or plan.kind in ("kitchen", "stairwell")  # Fittings choose their walls first.
    if fitted:
        recipe(plan, arranger)
    _doors(plan, small)
    _windows(plan, small)
    if not fitted:
        recipe(plan, arranger)
    _finish(plan, arranger)
