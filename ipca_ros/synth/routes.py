"""Where a sensor is carried: by a person who looks around, or by a robot along a route."""

import numpy as np
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order
from scipy.spatial.transform import Rotation

from ipca_ros.basics.classes import STUFF
from ipca_ros.synth.buildings import Building
from ipca_ros.synth.plan import CELL, Plan
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.sensors import Sensor

_MOST_VIEWS = 130  # of one map, which bounds the time that it takes and the size of its file


def walk(rand: Random, plan: Plan, legs: int, steps: int) -> np.ndarray:
    """[steps, 3] places on a room's floor, along the shortest paths between random goals."""
    regions, _ = ndimage.label(plan.free_floor((0.1, 1.0))[::2, ::2])
    free = regions == np.bincount(regions[regions > 0]).argmax()
    cells, numbers = np.argwhere(free), free.cumsum().reshape(free.shape) - 1
    down, right = free[:-1] & free[1:], free[:, :-1] & free[:, 1:]
    first = np.r_[numbers[:-1][down], numbers[:, :-1][right]]
    second = np.r_[numbers[1:][down], numbers[:, 1:][right]]
    graph = coo_array((np.ones(len(first)), (first, second)), (len(cells), len(cells))).tocsr()

    path = [rand.count(0, len(cells) - 1)]
    for goal in rand.rng.integers(len(cells), size=legs):
        _, towards = breadth_first_order(graph, goal, directed=False)
        while path[-1] != goal:
            path.append(towards[path[-1]])
    along = np.linspace(0, len(path) - 1, steps)
    places = [np.interp(along, range(len(path)), axis) for axis in cells[path].T]
    return plan.in_building(2 * np.stack(places, 1))


def _driven(rand: Random, plan: Plan, views: int) -> tuple[np.ndarray, np.ndarray]:
    """[views, 3] places and [views] headings. A robot looks ahead, and sometimes turns round."""
    places = walk(rand, plan, rand.count(2, 8), views + 1)
    step = np.diff(places, axis=0)
    turning = rand.rng.random(views) < 0.3
    yaws = np.arctan2(step[:, 1], step[:, 0]) + turning * rand.rng.uniform(-np.pi, np.pi, views)
    return places[:-1], yaws


def _carried(rand: Random, plan: Plan, sensor: Sensor, views: int) -> np.ndarray:
    """[views, 5] x, y, z, yaw and pitch of a person's views, about half of them aimed at things."""
    places = plan.in_building(np.argwhere(plan.free_floor((0.45, 1.7))))
    if rand.chance(0.2):  # A scan often covers only one end of a room.
        along = places[:, :2] @ rand.rng.normal(size=2)
        places = places[along <= np.quantile(along, rand(0.3, 0.8))]
    targets = [
        item.bounds.mean(0) + plan.origin
        for item in plan.items
        if item.label not in STUFF and item.size.max() > 12 * CELL
    ]
    poses = []
    for _ in range(views):
        spots = places[rand.rng.integers(len(places), size=6)]
        spots[:, 2] += rand(*sensor.height)
        position, yaw, pitch = spots[0], rand(0, 2 * np.pi), np.radians(rand(*sensor.pitches[0]))
        if targets and rand.chance(0.5):
            target = rand.pick(*targets)
            position = spots[np.abs(np.linalg.norm(spots - target, axis=1) - 1.6).argmin()]
            x, y, z = target - position
            yaw, pitch = np.arctan2(y, x), min(np.arctan2(z, np.hypot(x, y)), 0.15)
        poses.append([*position, yaw, pitch])
    return np.array(poses)


def route(rand: Random, building: Building, sensor: Sensor) -> tuple[np.ndarray, Rotation]:
    """The sensor's [S, 3] positions and [S] orientations, in the order of its scans."""
    visited = [plan for plan in building.plans if plan is building.plans[0] or rand.chance(0.85)]
    views = rand(*sensor.views) * np.array([plan.width + plan.depth for plan in visited])
    views = np.ceil(views * min(1, _MOST_VIEWS / views.sum())).astype(int).tolist()
    if sensor.carrier == "person":
        poses = np.vstack(
            [_carried(rand, plan, sensor, n) for plan, n in zip(visited, views, strict=True)]
        )
        return poses[:, :3], Rotation.from_euler("ZY", poses[:, 3:] * (1, -1))

    legs = [_driven(rand, plan, n) for plan, n in zip(visited, views, strict=True)]
    places, yaws = (np.concatenate(each) for each in zip(*legs, strict=True))
    if rand.chance(0.15):  # The map is only seconds old, and the robot has hardly moved.
        scans = rand.count(min(6, len(places)), min(25, len(places)))
        places = places[0] + (places[:scans] - places[0]) * 0.02
        yaws = yaws[0] + np.linspace(0, rand(0, 2), scans)
    # A robot rocks by about a degree as it drives, which spreads a lidar's lines.
    rocking = rand.rng.normal(0, rand(0.003, 0.025), (len(yaws), 2))
    mount = Rotation.from_euler("y", -rand(*rand.pick(*sensor.pitches)), degrees=True)
    positions = places + np.array([0, 0, rand(*sensor.height)])
    return positions, Rotation.from_euler("ZYX", np.c_[yaws, rocking]) * mount
