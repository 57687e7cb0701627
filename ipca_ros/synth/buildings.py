"""Buildings: rooms joined by doors that line up, on split levels and storeys, with their ground."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ipca_ros.synth import outdoors
from ipca_ros.synth.furniture import openings, structure
from ipca_ros.synth.item import Group, shifted
from ipca_ros.synth.layouts import ROOM_KINDS, furnish
from ipca_ros.synth.library import Library
from ipca_ros.synth.plan import Plan
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.shapes import about
from ipca_ros.synth.shell import shell

KINDS = (*ROOM_KINDS, "building", "yard")

_LEAST_SHARED = 1.7  # metres of wall that two rooms must share to take a door
_DOOR_HEIGHT = 2.0, 2.15


@dataclass(frozen=True, eq=False)
class Building:
    plans: list[Plan]  # the places that a sensor can visit
    items: Group  # everything, in the building's frame

    @cached_property
    def triangles(self) -> np.ndarray:
        """[F, 3, 3] metres."""
        return np.concatenate([item.triangles for item in self.items], dtype=np.float32)

    @cached_property
    def materials(self) -> np.ndarray:
        """[F, the fields of Material]."""
        return np.concatenate([item.materials for item in self.items])

    @cached_property
    def owners(self) -> np.ndarray:
        """[F] each triangle's place in `items`."""
        return np.arange(len(self.items)).repeat([len(item.triangles) for item in self.items])


def _draw_kind(rand: Random, for_robots: bool) -> str:
    """Robots work in offices, labs and halls more than people scan them."""
    return rand.weighted(
        {name: kind.robot_share if for_robots else kind.share for name, kind in ROOM_KINDS.items()}
    )


def _plan(rand: Random, kind: str, alone: bool, turned: bool = False) -> Plan:
    sizes = ROOM_KINDS[kind]
    width, depth = rand(*sizes.width), rand(*sizes.depth)
    usual = rand.pick(rand(2.35, 2.8), rand(2.35, 2.8), rand(2.6, 3.6))
    height = rand(*sizes.height) if sizes.height else usual
    return Plan(rand, kind, *((depth, width) if turned else (width, depth)), height, alone)


def _overlap(a: Plan, b: Plan) -> np.ndarray:
    """[2] metres that two rooms share along x and along y; a gap is negative."""
    return np.minimum(a.corners[1], b.corners[1]) - np.maximum(a.corners[0], b.corners[0])


def _connect(rand: Random, first: Plan, second: Plan, axis: int) -> bool:
    """Put a door between two rooms that face each other along an axis, if there is a place."""
    lower, upper = sorted((first, second), key=lambda plan: plan.origin[2])
    rise, thickness = upper.origin[2] - lower.origin[2], -_overlap(first, second)[axis]
    width, height = rand.pick(rand(0.75, 1), rand(0.75, 1), rand(1.3, 1.8)), rand(*_DOOR_HEIGHT)
    steps = structure.way_up(rand, width + rand(0, 1), rise) if rise else None
    start = max(first.corners[0, 1 - axis], second.corners[0, 1 - axis])
    for _ in range(8):
        places = []
        along = start + rand(0, _overlap(first, second)[1 - axis])
        for plan, other in ((lower, upper), (upper, lower)):
            face = plan.corners[int(other.origin[axis] > plan.origin[axis]), axis]
            places.append(plan.wall_at(np.roll([face, along], axis), width + 0.24))
        below, above = places
        if not (below and above):
            continue
        spans = about(steps.size[0] if steps else width), (0, steps.size[1] if steps else 0.7)
        if not lower.claim(*spans, (0, rise + height), below[0].pose(below[1])):
            continue
        upper.claim(about(width), (0, 0.7), (0, height), above[0].pose(above[1]))
        below[0].holes.append((about(width, below[1]), (rise, rise + height)))
        above[0].holes.append((about(width, above[1]), (0, height)))
        upper.add(openings.doorway(rand, width, height, thickness), above[0].pose(above[1]))
        lower.add([steps] if steps else [], below[0].pose(below[1]))
        lower.height = max(lower.height, rise + height + 0.2)
        return True
    return False


def _attach(rand: Random, plans: list[Plan], kind: str, split_level: bool) -> None:
    """Add a room beside one of the others, mostly the first, if a place can be found."""
    for _ in range(10):
        parent = rand.pick(plans[0], *plans)
        plan, axis = _plan(rand, kind, alone=False, turned=rand.chance(0.5)), rand.count(0, 1)
        size, (low, high), thickness = (plan.width, plan.depth), parent.corners, rand(0.1, 0.3)
        plan.origin[axis] = rand.pick(high[axis] + thickness, low[axis] - thickness - size[axis])
        flush = low[1 - axis], high[1 - axis] - size[1 - axis]
        plan.origin[1 - axis] = rand.pick(*flush, rand(*flush))
        plan.origin[2] = parent.origin[2] + (rand(0.3, 1.4) if split_level else 0)
        clear = all(_overlap(plan, other).min() < -0.09 for other in plans)
        shared = _overlap(plan, parent)[1 - axis] > _LEAST_SHARED
        if clear and shared and _connect(rand, parent, plan, axis):
            plans.append(plan)
            return


def _storey_above(rand: Random, plans: list[Plan], for_robots: bool) -> list[Plan]:
    """Rooms over the first two of a storey, and the stairs to them. None if no stairs fit."""
    rise = max(plan.origin[2] + plan.height for plan in plans) + rand(0.25, 0.6)
    well = structure.add_staircase(plans[0], rise)
    if well is None:
        return []
    upstairs = []
    for below in plans[:2]:
        kind = rand.pick(below.kind, "office", _draw_kind(rand, for_robots))
        upstairs.append(Plan(rand, kind, below.width, below.depth, rand(2.4, 3), alone=False))
        upstairs[-1].origin[:] = *below.origin[:2], rise
    upstairs[0].floor_hole = well
    upstairs[0].take(*well, (0, 2))
    if len(upstairs) == 2:
        _connect(rand, upstairs[0], upstairs[1], int(_overlap(*upstairs).argmin()))
    return upstairs


def _joined_rooms(rand: Random, for_robots: bool) -> list[Plan]:
    first = rand.pick("corridor", "corridor", "lobby", _draw_kind(rand, for_robots))
    plans = [_plan(rand, first, alone=False)]
    for _ in range(rand.count(1, 4)):
        _attach(rand, plans, _draw_kind(rand, for_robots), split_level=rand.chance(0.15))
    if rand.chance(0.25):
        plans += _storey_above(rand, plans, for_robots)
    for plan in plans:
        plan.neighbours = [
            other.corners - plan.origin[:2]
            for other in plans
            if other is not plan and abs(other.origin[2] - plan.origin[2]) < 2
        ]
    return plans


def build(rand: Random, library: Library, kind: str | None, for_robots: bool) -> Building:
    """One of KINDS, or any."""
    if kind is None:
        joined = 0.3 if for_robots else 0.15
        kind = rand.weighted({"building": joined, "yard": 0.025, "": 1 - joined})
    if kind == "yard":
        yard = outdoors.yard(rand, library)
        return Building([yard], [*yard.items, outdoors.ground(rand, yard.corners, 0)])
    if kind == "building":
        plans = _joined_rooms(rand, for_robots)
    else:
        plans = [_plan(rand, kind or _draw_kind(rand, for_robots), alone=True)]

    items = []
    for plan in plans:
        furnish(plan, library)
        items += shifted(plan.items + shell(plan), *plan.origin)
    if for_robots and rand.chance(0.4):
        corners = np.vstack([plan.corners for plan in plans])
        grounds = outdoors.grounds(rand, library, np.stack([corners.min(0), corners.max(0)]))
        items += shifted(grounds.items, *grounds.origin)
        plans += [grounds] if rand.chance(0.3) else []
    return Building(plans, items)
