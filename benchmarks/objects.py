"""What a robot gets with default settings: how many names are right, and what has a mask at all.

python -m benchmarks.objects ROOMS [MODEL]

ROOMS are in Pointcept's layout, each with NYU40's class ids as nyu40.npy.
"""

import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ipca_ros import Segmenter
from ipca_ros.basics.classes import NYU40_IDS, OBJECT, SCANNET, nearest_among
from ipca_ros.cloud import Room, Segmentation
from ipca_ros.datasets.catalogue import find_rooms
from ipca_ros.evaluation.ap import MIN_POINTS

UNLABELLED, WALL, FLOOR, CEILING = 0, 1, 2, 22
BENCHMARK = dict(zip(SCANNET[2:], NYU40_IDS[2:], strict=True))
# Our classes outside the benchmark that NYU40 has too. It counts monitors among "other props".
OTHERS = {
    "shelf": 15, "pillow": 18, "clothes": 21, "screen": 25, "box": 29, "whiteboard": 30,
    "person": 31, "nightstand": 32, "lamp": 35, "bag": 37,
}  # fmt: skip


@dataclass(frozen=True)
class Published:
    label: str
    score: float
    right: bool  # the first of its class with an IoU above 0.25; for `object`, of any class


def count(room: Room, nyu40: np.ndarray, found: Segmentation, counts: Counter) -> list[Published]:
    ids, first, truth, sizes = np.unique(room.instance, True, True, True)
    kinds = np.where(ids > 0, nyu40[first], UNLABELLED)
    things = ~np.isin(kinds, (UNLABELLED, WALL, FLOOR, CEILING))
    scored = np.isin(kinds, list(BENCHMARK.values()))
    masked, named = np.zeros(len(ids), bool), np.zeros(len(ids), bool)
    published = []
    for each in found.objects:
        own = found.instance == each.id
        shared = np.bincount(truth[own], minlength=len(ids))
        ious = shared / (sizes + each.points - shared)
        masked |= ious > 0.5
        name = nearest_among(each.label, SCANNET)
        if kind := (BENCHMARK | OTHERS).get(name):
            matches = ious * (kinds == kind) * ~named
            named[matches.argmax()] |= matches.max() > 0.25
        else:
            matches = ious * things
        published.append(Published(name, each.score, matches.max() > 0.25))
        counts["on the shell"] += np.isin(nyu40[own], (WALL, FLOOR, CEILING)).mean() > 0.5

    heights = room.cloud.xyz[:, 2] - np.median(room.cloud.xyz[nyu40 == FLOOR, 2])
    in_reach = things[truth] & (heights > 0.15) & (heights < 1.3)
    shares = {
        "recall of the 18 names": named[scored & (sizes >= MIN_POINTS)],
        "the benchmark's things with a mask": masked[scored & (sizes >= 200)],
        "other things with a mask": masked[things & ~scored & (sizes >= 200)],
        "points of things in some object": found.instance[in_reach] > 0,
    }
    shares |= {
        f"recall of {n}": named[(kinds == k) & (sizes >= MIN_POINTS)] for n, k in OTHERS.items()
    }
    for name, values in shares.items():
        counts[name, "yes"] += int(values.sum())
        counts[name, "all"] += len(values)
    return published


def figures(segmenter: Segmenter, data: Path) -> dict[str, tuple[int, int]]:
    """Each is so many of so many."""
    counts, published = Counter(), []
    for source in find_rooms(data):
        room, nyu40 = source.read(), np.load(source.path / "nyu40.npy")
        published += count(room, nyu40, segmenter(room.cloud), counts)

    def right(objects: list[Published]) -> tuple[int, int]:
        return sum(each.right for each in objects), len(objects)

    with_names = [each for each in published if each.label in BENCHMARK]
    nameless = [each for each in published if each.label == OBJECT]
    rows = {"right, of the 18 names": right(with_names)}
    rows |= {key[0]: (counts[key[0], "yes"], n) for key, n in counts.items() if key[1:] == ("all",)}
    rows["objects on wall, floor or ceiling"] = counts["on the shell"], len(published)
    for kind, objects in (("names", with_names), ("`object`", nameless)):
        for low, high in ((0.4, 0.55), (0.55, 0.7), (0.7, 0.9), (0.9, 1)):
            rows[f"right, {kind} at {low} to {high}"] = right(
                [o for o in objects if low < o.score <= high]
            )
    return rows | {f"right, {n}": right([o for o in published if o.label == n]) for n in OTHERS}


def main(data: str, model: str | None = None) -> None:
    for name, (some, total) in figures(Segmenter.load(model, "cpu"), Path(data)).items():
        print(f"| {name} | {some} of {total} | {some / max(total, 1):.0%} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
