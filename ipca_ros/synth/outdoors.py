"""The ground around a building, and places that are no room at all."""

import numpy as np

from ipca_ros.synth import materials as m
from ipca_ros.synth.arrangements import Arranger
from ipca_ros.synth.furniture import oddities, people, plants
from ipca_ros.synth.item import Item
from ipca_ros.synth.library import Library
from ipca_ros.synth.plan import Plan
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.shapes import sheet


def ground(rand: Random, corners: np.ndarray, slope: float) -> Item:
    """Uneven ground over [2, 2] corners. From z = 0 it falls away towards one side."""
    x, y = np.meshgrid(*(np.linspace(low - 3, high + 3, 20) for low, high in corners.T))
    flat = np.stack([x, y, 0 * x], -1).reshape(-1, 3)
    along = (x - x.mean()) * rand(-1, 1) + (y - y.mean()) * rand(-1, 1)
    bumps = rand(0, 0.05) * np.abs(rand.field(flat, rand(2, 6))).reshape(x.shape)
    return Item.of("floor", (m.anything(rand), [sheet(x, y, -slope * along.clip(0) - bumps)]))


def _scatter(plan: Plan, library: Library, count: int) -> None:
    rand = plan.rand
    arranger = Arranger(rand, library, mess=0)
    makers = (
        lambda: plants.tree(rand),
        lambda: plants.bush(rand),
        lambda: oddities.sculpture(rand, rand(0.5, 3)),
        lambda: arranger.either("vehicle", "object", 0.8, oddities.machine),
        lambda: arranger.either("huge", "object", 0.8, oddities.machine),
        lambda: people.person(rand),
        arranger.unknown_thing,
    )
    for _ in range(count):
        plan.in_the_open([rand.pick(*makers)()], askew=0.7)


def grounds(rand: Random, library: Library, footprint: np.ndarray) -> Plan:
    """What lies around a building with these [2, 2] corners, up to 1.2 m below its floor."""
    margin = rand(3, 6)
    width, depth = footprint[1] - footprint[0] + 2 * margin
    plan = Plan(rand, "yard", width, depth, 6, alone=False)
    plan.origin[:] = *(footprint[0] - margin), -rand.pick(rand(0.03, 0.2), rand(0.2, 1.2))
    # A lone room's alcoves and the glimpses through its doors reach this far beyond its corners.
    apron = margin - 1.5
    plan.take((apron, width - apron), (apron, depth - apron), (0, 6))
    _scatter(plan, library, rand.count(0, 7))
    local = plan.corners - plan.origin[:2]
    plan.items.append(ground(rand, local, rand.pick(0, rand(0, 0.12))))
    return plan


def yard(rand: Random, library: Library) -> Plan:
    """Statues, rocks, machines and plants in the open, none of which is furniture."""
    plan = Plan(rand, "yard", rand(4, 10), rand(4, 10), 6, alone=False)
    _scatter(plan, library, rand.count(2, 10))
    return plan
