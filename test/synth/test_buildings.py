import numpy as np
import pytest

from ipca_ros.basics.classes import CLASSES, GHOST
from ipca_ros.synth.buildings import KINDS, build
from ipca_ros.synth.library import Library
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.raycast import Tracer


def building(seed, kind="building"):
    return build(Random(seed), Library(), kind, for_robots=False)


def test_parametric_furniture_alone_covers_every_class():
    labels = {
        item.label for seed in range(4) for kind in KINDS for item in building(seed, kind).items
    }
    assert labels == set(CLASSES) - {GHOST}


@pytest.mark.parametrize("seed", range(6))
def test_every_room_of_a_storey_opens_into_another_through_both_walls(seed):
    built = building(seed)
    walls = Tracer(np.concatenate([item.triangles for item in built.items if item.label == "wall"]))
    ground = [plan for plan in built.plans if plan.origin[2] < 2.5]
    for plan in ground if len(ground) > 1 else ():
        ways = []
        for wall in plan.walls:
            for along, (sill, _) in wall.holes:
                start, end = (
                    np.array([*wall.pose(sum(along) / 2, gap)[:2], sill + 1.9]) + plan.origin
                    for gap in (0.05, -0.35)
                )
                others = [
                    p
                    for p in ground
                    if p is not plan and (np.diff(np.sign(p.corners - end[:2]), axis=0) > 0).all()
                ]
                free = walls.cast(start[None], (end - start)[None] / 0.4)[0][0] > 0.4
                ways.append(bool(others) and free)
        assert any(ways)


def test_some_buildings_have_split_levels_and_some_a_second_storey():
    levels = np.array([plan.origin[2] for seed in range(25) for plan in building(seed).plans])
    assert ((levels > 0.25) & (levels < 1.5)).any() and (levels > 2.6).any()
