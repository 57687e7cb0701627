"""Finding places for groups of furniture."""

from collections.abc import Callable

from ipca_ros.synth.item import Group
from ipca_ros.synth.plan import Plan


def place(plan: Plan, make: Callable[[], Group], wall: float = 1, snug: bool = False) -> bool:
    """Draw groups until one fits; against a wall with probability `wall`, else in the open."""
    return any(
        plan.against_wall(make(), snug) if plan.rand.chance(wall) else plan.in_the_open(make())
        for _ in range(3)
    )


def fill(plan: Plan, *choices: tuple[Callable[[], Group], float]) -> None:
    """Add groups, each given with its liking for walls, until the room is as full as real ones."""
    wanted = plan.rand(0.35, 0.65)
    for _ in range(10):
        if plan.crowding() < wanted:
            place(plan, *plan.rand.pick(*choices))
