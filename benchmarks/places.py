"""Goals in real rooms, rooms in generated buildings, and what both cost.

python -m benchmarks.places [ROOMS [VIEW ...]]

ROOMS are in Pointcept's layout, each with NYU40's class ids as nyu40.npy. A VIEW holds the same
rooms in the same frames, as some sensor would map them.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.path import Path as Polygon
from scipy.spatial import KDTree

from benchmarks.measure import ms, table
from harness.buildings import TrueRoom, generate_building, truly_labelled
from ipca_ros import Segmenter
from ipca_ros.basics.classes import CLASSES
from ipca_ros.cloud import Cloud, Instance
from ipca_ros.datasets.catalogue import find_rooms
from ipca_ros.maps.directions import rotation_to
from ipca_ros.objects.occupancy import Occupancy
from ipca_ros.objects.places import Goal, Layout, footprints, supports
from ipca_ros.segmenter import History

Found = tuple[Occupancy, tuple[Instance, ...], tuple[str, ...]]  # the last are the classes

WANTED = ("chair", "sofa", "table", "desk", "bed")
RADIUS = 0.3
NYU40_FLOORS = 2, 20  # floor and floor mat
# Seeds, rooms, storeys and sensors. "robot" is a low depth camera. No threshold was set on these.
BUILDINGS = (
    (900, 5, 1, "lidar"), (901, 20, 2, "lidar"), (902, 8, 1, "dome"), (903, 15, 3, "dome"),
    (904, 10, 1, "robot"), (905, 12, 2, "robot"), (906, 9, 1, "lidar"), (907, 11, 1, "dome"),
    (908, 10, 1, "robot"),
)  # fmt: skip
# Our kind for each of the generator's. Its labs, halls, shops, studios and utility rooms have none.
KINDS = {
    "living": "living room", "lobby": "living room", "washroom": "bathroom", "office": "office",
    "open office": "office", "meeting": "meeting room", "classroom": "meeting room",
    "warehouse": "storeroom", "bedroom": "bedroom", "kitchen": "kitchen", "bathroom": "bathroom",
    "corridor": "corridor", "stairwell": "stairwell",
}  # fmt: skip


def find(segmenter: Segmenter, cloud: Cloud) -> Found:
    found = segmenter.find(cloud, History(), None, segmenter.settings.min_score, iter)
    return found.occupancy, found.objects, found.classes


def share(counts: Counter, some: str, total: str) -> str:
    return f"{counts[some]} of {counts[total]}, {counts[some] / max(counts[total], 1):.0%}"


def count_goals(found: Found, xyz: np.ndarray, nyu40: np.ndarray) -> Counter:
    """`xyz` and `nyu40` are the [N, 3] points and [N] true classes of the whole room."""
    occupancy, objects, classes = found
    is_floor = np.isin(nyu40, NYU40_FLOORS)
    # One of the rooms is tilted in its frame, so all is judged in the plane of the true floor.
    normal = np.linalg.eigh(np.cov(xyz[is_floor].T))[1][:, 0]
    rotation = rotation_to(normal * np.sign(normal[2]))
    xyz = xyz @ rotation.T
    floor = KDTree(xyz[is_floor])
    # The floors of real scans are bent, so heights are taken from the nearest floor.
    heights = xyz[:, 2] - floor.data[KDTree(floor.data[:, :2]).query(xyz[:, :2])[1], 2]
    obstacles = KDTree(xyz[~is_floor & (heights > 0.1) & (heights < 1.5), :2])
    start = floor.data[obstacles.query(floor.data[:, :2])[0].argmax()] @ rotation

    layout, counts = Layout().updated(occupancy, classes), Counter()
    for each, points in zip(objects, occupancy.objects(len(objects)), strict=True):
        if each.label not in WANTED:
            continue
        counts["objects"] += 1
        counts["reached"] += layout.approach(each, points, RADIUS, start) is not None
        goal = layout.goal_or_reason(each, points, RADIUS)
        if isinstance(goal, Goal):
            position = rotation @ goal.position
            on_floor = floor.query(position)[0] < 0.1
            clear = obstacles.query(position[:2])[0] >= RADIUS
            counts.update(goals=1, floor=int(on_floor), clear=int(clear))
            counts["right"] += int(on_floor and clear)
            counts["metres"] += KDTree(points @ rotation[:2].T).query(position[:2])[0]
    return counts


def goal_row(name: str, counts: Counter) -> list[str]:
    pairs = ("goals", "objects"), ("right", "goals"), ("clear", "goals"), ("reached", "objects")
    distance = f"{counts['metres'] / max(counts['goals'], 1):.2f}"
    return [name, *(share(counts, *pair) for pair in pairs), distance]


def goal_rows(segmenter: Segmenter, folders: Sequence[Path]) -> Iterator[list[str]]:
    truths = [(s.read().cloud.xyz, np.load(s.path / "nyu40.npy")) for s in find_rooms(folders[0])]
    for folder in folders:
        counts = Counter()
        for source, truth in zip(find_rooms(folder), truths, strict=True):
            counts.update(count_goals(find(segmenter, source.read().cloud), *truth))
        yield goal_row(folder.name, counts)


def grid_over(corners: np.ndarray) -> np.ndarray:
    """[N, 2] places 10 cm apart, over the bounds of [C, 2] corners."""
    axes = map(np.arange, corners.min(0), corners.max(0), (0.1, 0.1))
    return np.stack(np.meshgrid(*axes), -1).reshape(-1, 2)


def iou(first: np.ndarray, second: np.ndarray) -> float:
    """Of two polygons of [C, 2] corners."""
    if (first.min(0) > second.max(0)).any() or (second.min(0) > first.max(0)).any():
        return 0.0
    grid = grid_over(np.vstack([first, second]))
    inside = [Polygon(each).contains_points(grid) for each in (first, second)]
    return (inside[0] & inside[1]).sum() / (inside[0] | inside[1]).sum()


def is_mapped(room: TrueRoom, xyz: np.ndarray) -> bool:
    """Whether nine tenths of a room have one of [N, 3] points within 30 cm, seen from above."""
    grid = grid_over(room.corners)
    grid = grid[Polygon(room.corners).contains_points(grid)]
    near = ((xyz[:, :2] > room.corners.min(0)) & (xyz[:, :2] < room.corners.max(0))).all(1)
    tree = KDTree(xyz[near][room.holds(xyz[near]), :2], balanced_tree=False)
    return bool((tree.query(grid)[0] < 0.3).mean() > 0.9)


def count_rooms(found: Found, truth: Sequence[TrueRoom]) -> Counter:
    occupancy, objects, classes = found
    layout = Layout().updated(occupancy, classes).with_rooms(objects)
    counts, matches = Counter(rooms=len(truth), given=len(layout.rooms)), {}
    xyz = occupancy.level @ occupancy.rotation + occupancy.origin
    for number, room in enumerate(truth):
        mapped = is_mapped(room, xyz)
        counts["mapped"] += mapped
        for area in layout.rooms:
            outline = np.array(area.outline)
            overlap = iou(room.corners, outline[:, :2]) * (abs(outline[0, 2] - room.floor) < 1)
            if overlap > 0.5:
                matches[number] = area
                counts["found"] += int(overlap > 0.7)
                counts["mapped and found"] += int(overlap > 0.7 and mapped)
                counts["with a kind"] += room.kind in KINDS
                counts["right kind"] += area.kind == KINDS.get(room.kind)
                counts["wrong kind"] += area.kind not in (KINDS.get(room.kind, area.kind), "room")

    for first, second in product(matches, repeat=2):
        if first < second:
            true = second in truth[first].opens_into
            told = matches[second].id in matches[first].opens_into
            counts.update(
                {"doors": int(true), "told": int(told), "right doors": int(true and told)}
            )

    centres = np.array([each.center for each in objects])
    homes = np.array(layout.room_of(objects))
    points = occupancy.objects(len(objects))
    for number, room in enumerate(truth):
        inside = np.flatnonzero(room.holds(centres))
        counts["objects"] += len(inside)
        if number in matches:
            counts["at home"] += int((homes[inside] == matches[number].id).sum())
        obstacles = KDTree(room.obstacles)
        for row in inside:
            if objects[row].label in WANTED:
                counts["wanted"] += 1
                if goal := layout.approach(objects[row], points[row], RADIUS):
                    position = np.array(goal.position)
                    clear = obstacles.query(position[:2])[0] >= RADIUS
                    counts["goals"] += 1
                    counts["right"] += int(clear and room.holds(position[None] + (0, 0, 0.5))[0])
    return counts


def room_row(name: str, counts: Counter) -> list[str]:
    pairs = (
        ("found", "rooms"), ("mapped and found", "mapped"), ("found", "given"),
        ("at home", "objects"), ("right doors", "doors"), ("right doors", "told"),
        ("right kind", "with a kind"), ("wrong kind", "with a kind"), ("goals", "wanted"),
        ("right", "goals"),
    )  # fmt: skip
    return [name, *(share(counts, *pair) for pair in pairs)]


def room_rows(segmenter: Segmenter) -> Iterator[list[str]]:
    counts: dict[str, Counter] = {}
    for seed, rooms, storeys, sensor in BUILDINGS:
        room, truth = generate_building(seed, rooms, storeys, sensor)
        own = count_rooms(find(segmenter, room.cloud), truth)
        for name in (sensor, "all"):
            counts.setdefault(name, Counter()).update(own)
    for name in ("lidar", "dome", "robot", "all"):
        yield room_row(name, counts[name])


def cpu(job: Callable[..., Any], *arguments: Any) -> float:
    """Seconds of this thread's time, which a busy neighbour hardly changes."""
    start = time.thread_time()
    job(*arguments)
    return time.thread_time() - start


def cost_rows() -> Iterator[list[str]]:
    room, truth = generate_building(720, 27, 1, "lidar")
    occupancy, objects = truly_labelled(room)
    points = occupancy.objects(len(objects))
    yield [
        "The floor",
        f"{len(truth)} rooms, {len(objects)} objects",
        f"{len(room.cloud):,} points",
    ]

    def row(name: str, seconds: Sequence[float]) -> list[str]:
        return [name, ms(float(np.median(seconds))), ms(max(seconds))]

    def whole() -> Layout:
        return Layout().updated(occupancy, CLASSES)

    layout = whole().with_rooms(objects)
    start = layout.approach(objects[0], points[0]).position
    sample = range(0, len(objects), 10)
    goals = [(objects[each], points[each], RADIUS) for each in sample]
    yield row("A whole map", [cpu(whole) for _ in range(3)])
    yield row("Its first goal", [cpu(whole().approach, *goal, start) for goal in goals[:3]])
    yield row("Rooms", [cpu(layout.with_rooms, objects) for _ in range(3)])
    yield row("A goal", [cpu(layout.approach, *goal) for goal in goals])
    yield row("A goal, with a start", [cpu(layout.approach, *goal, start) for goal in goals])

    updates, after = [], []
    for goal in goals[:20]:
        low, high = np.array(goal[0].center[:2]) + np.array([[-3.6], [3.6]])
        xy = occupancy.level[:, :2] + occupancy.origin[:2]
        rows = ((xy > low) & (xy < high)).all(1)
        names = "keys", "level", "instance", "label"
        window = replace(occupancy, **{name: getattr(occupancy, name)[rows] for name in names})
        updates.append(cpu(layout.updated, window, CLASSES, None, (low, high)))
        after.append(cpu(layout.updated(window, CLASSES, None, (low, high)).approach, *goal, start))
    yield row("A window of 7.2 m", updates)
    yield row("The first goal after it, with a start", after)
    yield row("30 footprints", [cpu(footprints, points[n : n + 30], (0, 0, 1)) for n in sample])
    yield row("`on` for all", [cpu(supports, objects, points) for _ in range(3)])
    yield row("`room` for all", [cpu(layout.room_of, objects) for _ in range(3)])


def main(*folders: str) -> None:
    segmenter = Segmenter.load(device="cpu")
    if folders:
        headings = "Map", "With a goal", "Right", "Clear", "With a way", "Metres from the object"
        table("Goals", headings, goal_rows(segmenter, [Path(each) for each in folders]))
    headings = (
        "Sensor", "Rooms found", "Of those mapped", "Of those given", "Objects at home",
        "Doors found", "Of those given", "Right kind", "Wrong kind", "With a goal",
        "Clear, and in its room",
    )  # fmt: skip
    table("Rooms", headings, room_rows(segmenter))
    table("Costs", ("Job", "Median ms", "Most ms"), cost_rows())


if __name__ == "__main__":
    main(*sys.argv[1:])
