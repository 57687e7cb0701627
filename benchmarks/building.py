"""Whole buildings: the time of a first pass, and that of an update."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import cycle, islice
from statistics import median

import numpy as np

from benchmarks.measure import ms, race, ratio, table, timed
from harness.compare import agreement
from harness.maps import Maps, storey
from ipca_ros import Cloud, Segmenter, Tracker
from ipca_ros.cloud import Room
from ipca_ros.segmenter import History


def repeated(rooms: Sequence[Room], count: int) -> list[Room]:
    return list(islice(cycle(rooms), count))


def _first_passes(segmenter: Segmenter, rooms: list[Room]) -> Iterator[list[object]]:
    """Each building has every one of the rooms equally often."""
    for count in (len(rooms), 2 * len(rooms), 6 * len(rooms)):
        cloud = storey(repeated(rooms, count)).cloud
        jobs = [partial(segmenter, cloud), lambda: [segmenter(room.cloud) for room in rooms]]
        whole, apart = race(jobs, 2 if count <= 20 else 1, 1)
        within, alone = whole / count, apart / len(rooms)
        times = f"{whole:.2f}", ms(within), ms(alone), f"{within / alone:.2f}"
        yield [count, f"{len(cloud):,}", *times]


def _changes(rooms: list[Room]) -> tuple[Cloud, dict[str, Callable[[int], Cloud]]]:
    """A storey of the rooms, and ways to change the room of a number."""
    whole, ends = storey(rooms), np.cumsum([0, *(len(room.cloud) for room in rooms)])
    rng = np.random.default_rng(0)

    def shifted(chosen: np.ndarray | slice, metres: float) -> Cloud:
        xyz = whole.cloud.xyz.copy()
        xyz[chosen, 0] += metres
        return Cloud(xyz, whole.cloud.rgb)

    def one_object(room: int) -> Cloud:
        present = np.unique(whole.instance[ends[room] : ends[room + 1]])
        return shifted(whole.instance == rng.choice(present[1:]), 0.3)

    return whole.cloud, {
        "Nothing": lambda room: whole.cloud,
        "One object moves 30 cm": one_object,
        "Every point of a room moves 1 cm": lambda n: shifted(slice(ends[n], ends[n + 1]), 0.01),
    }


def _updates(segmenter: Segmenter, rooms: list[Room]) -> Iterator[list[object]]:
    start, changes = _changes(rooms)
    tracker, history = Tracker(segmenter), History()

    def find(cloud: Cloud) -> object:
        return segmenter.find(cloud, history, None, segmenter.settings.min_score, iter)

    (full,) = race([partial(segmenter, start)], 2, 1)
    for name, change in changes.items():
        finding, tracking = [], []
        for room in range(0, len(rooms), 3) if len(rooms) > 2 else [0] * 5:
            cloud = change(room)
            find(start), tracker(start)
            finding.append(timed(partial(find, cloud)))
            tracking.append(timed(partial(tracker, cloud)))
        found, tracked = median(finding), median(tracking)
        times = ms(full), ms(found), ratio(full, found), ms(tracked), ratio(full, tracked)
        yield [len(rooms), name, *times, f"{agreement(segmenter(cloud), tracker(cloud)):.2f}"]


def run(maps: Maps) -> None:
    segmenter = Segmenter.load(device="cpu")
    headings = ["Rooms", "Points", "Seconds", "A room, ms", "A room alone, ms", "Ratio"]
    table("Buildings, the first pass", headings, _first_passes(segmenter, maps.usual))
    headings = ["Rooms", "Change", "Full run", "Finding", "Gain", "With ids", "Gain", "F1 to full"]
    rows = (row for count in (2, 20) for row in _updates(segmenter, repeated(maps.usual, count)))
    table("Updates, in ms", headings, rows)
