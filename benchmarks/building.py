"""Whole buildings: time, memory and accuracy by size, and the cost of an update."""

import sys
from collections.abc import Iterable, Iterator
from functools import partial
from statistics import median

import numpy as np

from benchmarks.measure import command, ms, race, ratio, table, timed
from harness.compare import lasting
from harness.maps import Maps, growing, storey, usual_rooms
from ipca_ros import Cloud, Segmenter, Tracker
from ipca_ros.cloud import Room
from ipca_ros.evaluation.ap import Evaluator
from ipca_ros.io.rooms import write_room


def _ap50(rooms: Iterable[Room]) -> str:
    segmenter, evaluator = Segmenter.load(device="cpu", min_score=0), Evaluator()
    for room in rooms:
        evaluator.add_result(room, segmenter(room.cloud))
    return f"{evaluator.means()['ap50']:.1f}"


def _sizes(maps: Maps, rooms: list[Room]) -> Iterator[list[object]]:
    segmenter, file = Segmenter.load(device="cpu"), maps.folder / "building.ply"
    for count in (5, 20, 200):
        whole = storey((rooms * 10)[:count])
        (seconds,) = race([partial(segmenter, whole.cloud)], 1, 1 if count > 20 else 5)
        write_room(file, whole)
        _, peak = command(
            sys.executable, "-m", "ipca_ros", "segment", file, "-o", maps.folder / "out"
        )
        accuracy = (_ap50([whole]), _ap50(rooms[:count])) if count <= 20 else ("", "")
        points = f"{len(whole.cloud):,}"
        yield [count, points, f"{seconds:.2f}", ms(seconds / count), f"{peak:.2f}", *accuracy]


def _updates(rooms: list[Room]) -> Iterator[list[object]]:
    segmenter, whole = Segmenter.load(device="cpu"), storey(rooms)
    tracker, ends = Tracker(segmenter), np.cumsum([0, *(len(room.cloud) for room in rooms)])
    rng = np.random.default_rng(0)

    def shifted(chosen: np.ndarray | slice, metres: float) -> Cloud:
        xyz = whole.cloud.xyz.copy()
        xyz[chosen, 0] += metres
        return Cloud(xyz, whole.cloud.rgb)

    def one_object(rows: slice) -> Cloud:
        return shifted(whole.instance == rng.choice(np.unique(whole.instance[rows])[1:]), 0.3)

    changes = {
        "Nothing": lambda rows: whole.cloud,
        "One object of a room moves 30 cm": one_object,
        "Every point of a room moves 1 cm": lambda rows: shifted(rows, 0.01),
    }
    for name, change in changes.items():
        updates, fulls = [], []
        for number in range(len(rooms)):
            cloud = change(slice(ends[number], ends[number + 1]))
            tracker(whole.cloud)
            updates.append(timed(partial(tracker, cloud)))
            if number % 7 == 0:
                fulls.append(timed(partial(segmenter, cloud)))
        full, usual = median(fulls), median(updates)
        yield [name, ms(usual), ms(full), ratio(full, usual), ratio(full, max(updates))]


def _ids(rooms: list[Room]) -> Iterator[list[object]]:
    segmenter = Segmenter.load(device="cpu")
    for name, wholes in (("20 rooms, each alone", rooms), ("One storey of 20", [storey(rooms)])):
        held = []
        for whole in wholes:
            tracker = Tracker(segmenter)
            held += lasting(whole.instance, ((r, tracker(c).instance) for r, c in growing(whole)))
        yield [name, len(held), f"{np.mean(held):.1%}"]


def run(maps: Maps) -> None:
    rooms = usual_rooms(maps.seed, 20)
    headings = ["Rooms", "Points", "Seconds", "A room, ms", "Peak GiB, file to file"]
    table("Buildings", [*headings, "AP50", "AP50, room by room"], _sizes(maps, rooms))
    headings = ["Change, in each of 20 rooms in turn", "Update", "Full run", "Gain", "Least gain"]
    table("Updates, in ms", headings, _updates(rooms))
    table("Ids over 20 steps and a loop closure", ["Map", "Objects", "With one id"], _ids(rooms))
