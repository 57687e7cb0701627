"""The figures of docs/model.md: accuracy by kind of input, by turn, by module and by precision.

python -m benchmarks.accuracy ROOMS [MODEL]
"""

import sys
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from harness.compare import agreement
from ipca_ros import Cloud, Segmenter
from ipca_ros.cloud import Room
from ipca_ros.datasets.catalogue import find_rooms
from ipca_ros.evaluation.ap import Evaluator, scores_of
from ipca_ros.method import pipeline
from ipca_ros.method.proposing import propose


def thinned(cloud: Cloud, cell: float) -> np.ndarray:
    """The rows of one point for each cell of so many metres."""
    return np.unique(np.floor(cloud.xyz / cell), axis=0, return_index=True)[1]


# Each point stands at its cell's centre, so it takes its cell's label.
INPUTS: dict[str, Callable[[Cloud], Cloud]] = {
    "as given": lambda cloud: cloud,
    "no colour": lambda cloud: Cloud(cloud.xyz),
    "5 cm cell centres, no colour": lambda cloud: Cloud((np.floor(cloud.xyz / 0.05) + 0.5) * 0.05),
}

TURNS = {
    "y up": Rotation.from_euler("x", -90, degrees=True),
    "upside down": Rotation.from_euler("x", 180, degrees=True),
    "pitched 37°": Rotation.from_euler("y", 37, degrees=True),
    "about all three axes": Rotation.from_euler("zyx", [40, 110, 20], degrees=True),
}


def row(name: str, evaluator: Evaluator) -> None:
    print(f"| {name} | " + " | ".join(f"{x:.1f}" for x in evaluator.means().values()) + " |")


def by_input(segmenter: Segmenter, rooms: list[Room]) -> None:
    for name, change in INPUTS.items():
        evaluator = Evaluator()
        for room in rooms:
            evaluator.add_result(room, segmenter(change(room.cloud)))
        row(name, evaluator)


def by_spacing(segmenter: Segmenter, rooms: list[Room]) -> None:
    """The model sees one colourless point a cell, and each point takes the nearest one's result.

    So every row is scored on the same instances, however few of their points are left.
    """
    for cell in (0.05, 0.08, 0.1, 0.12):
        evaluator = Evaluator()
        for room in rooms:
            xyz = room.cloud.xyz[thinned(room.cloud, cell)]
            found, nearest = segmenter(Cloud(xyz)), KDTree(xyz).query(room.cloud.xyz)[1]
            evaluator.add(room, found.instance[nearest], scores_of(found))
        good = [name for name, figures in evaluator.by_class().items() if figures["ap50"] >= 50]
        row(f"{100 * cell:.0f} cm | {', '.join(good)}", evaluator)


def by_module(segmenter: Segmenter, rooms: list[Room]) -> None:
    """Modules are switched off in the one trained model."""
    model, config = segmenter.model, segmenter.model.config
    rows = {
        "Clusters of votes, as in the paper": (False, {"grouping": {"voting": False}}),
        "The same with PBNet's voting": (False, {}),
        "Clusters of links": (True, {"grouping": {"voting": False}}),
        "The same with PBNet's voting, as shipped": (True, {}),
        "The same with classes from the parts alone": (True, {"network": {"part_class_weight": 1}}),
    }

    def by_votes(model, scene, classes, offsets, links):
        return propose(model, scene, classes, offsets)

    for name, (linked, changes) in rows.items():
        model.config, evaluator = config.updated(changes), Evaluator()
        with patch.object(pipeline, "propose", propose if linked else by_votes):
            for room in rooms:
                evaluator.add_result(room, segmenter(room.cloud))
        row(name, evaluator)
    model.config = config


def by_turn(segmenter: Segmenter, rooms: list[Room]) -> None:
    level = [segmenter(room.cloud) for room in rooms]
    for name, turn in TURNS.items():
        turned = (Cloud(turn.apply(each.cloud.xyz), each.cloud.rgb) for each in level)
        scores = [agreement(a, segmenter(b)) for a, b in zip(level, turned, strict=True)]
        mean = np.average(scores, weights=[len(each.objects) for each in level])
        print(f"| {name} | {mean:.2f} | {sum(score >= 0.75 for score in scores)} of {len(rooms)} |")


def by_precision(model: str | None, rooms: list[Room]) -> None:
    """Any small change moves AP by about 1, so each is the mean over 24 turns about the upright."""
    figures = {"half": [], "single": []}
    for precision, own in figures.items():
        segmenter = Segmenter.load(model, "cpu", min_score=0, up="z", precision=precision)
        for degrees in range(0, 360, 15):
            turn, evaluator = Rotation.from_euler("z", degrees, degrees=True), Evaluator()
            for room in rooms:
                cloud = Cloud(turn.apply(room.cloud.xyz).astype(np.float32), room.cloud.rgb)
                evaluator.add_result(room, segmenter(cloud))
            own.append(list(evaluator.means().values()))
    figures["difference"] = np.subtract(figures["half"], figures["single"])
    for name, own in figures.items():
        cells = zip(np.mean(own, 0), np.std(own, 0, ddof=1), strict=True)
        print(f"| {name} | " + " | ".join(f"{mean:.1f} ± {sd:.1f}" for mean, sd in cells) + " |")


def main(data: str, model: str | None = None) -> None:
    segmenter = Segmenter.load(model, "cpu", min_score=0)
    rooms = [source.read() for source in find_rooms(Path(data))]
    print("| Input | AP | AP50 | AP25 |")
    by_input(segmenter, rooms)
    print("\n| Spacing | Classes with an AP50 of 50 or more | AP | AP50 | AP25 |")
    by_spacing(segmenter, rooms)
    print("\n| Turn | F1 to the level room's objects | Rooms with 0.75 or more |")
    by_turn(Segmenter.load(model, "cpu"), rooms)
    print("\n| Modules | AP | AP50 | AP25 |")
    by_module(segmenter, rooms)
    print("\n| Precision | AP | AP50 | AP25 |")
    by_precision(model, rooms)


if __name__ == "__main__":
    main(*sys.argv[1:])
