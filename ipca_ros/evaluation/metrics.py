"""All that is counted of rooms: AP, the parts' oracle AP, and the confusion of classes."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import numpy as np

from ipca_ros.basics.classes import NO_LABEL, nearest_among
from ipca_ros.cloud import Room
from ipca_ros.evaluation.ap import Evaluator, cooccurrence, true_instances
from ipca_ros.evaluation.predictions import RoomPrediction
from ipca_ros.ops.pairs import first_of, second_of


def oracle(room: Room, part: np.ndarray) -> Evaluator:
    """Scores objects of whole [N] parts, each given to the true instance that has most of it."""
    keys, truth = true_instances(room)
    parts, instances, shared = cooccurrence(part, truth)
    order = np.argsort(shared, kind="stable")
    winner = np.zeros(part.max(initial=0) + 1, int)
    winner[parts[order]] = instances[order] + 1  # the last of each part's stays
    winner[0] = 0
    scores = {
        number: [(room.classes[first_of(key)], 1.0)]
        for number, key in enumerate(keys.tolist(), 1)
        if key >= 0 and second_of(key)
    }
    evaluator = Evaluator()
    evaluator.add(room, winner[part], scores)
    return evaluator


def confusion(room: Room, label: np.ndarray, classes: tuple[str, ...]) -> Counter[tuple[str, str]]:
    """Labelled points by their true and their predicted class, which is "" for none."""
    cells = zip(*(each.tolist() for each in cooccurrence(room.label, label)), strict=True)
    counts = Counter[tuple[str, str]]()
    for true, given, count in cells:
        if true != NO_LABEL:
            name = "" if given == NO_LABEL else nearest_among(classes[given], room.classes)
            counts[room.classes[true], name] += count
    return counts


@dataclass(eq=False)
class Metrics:
    objects: Evaluator = field(default_factory=Evaluator)
    oracle: Evaluator = field(default_factory=Evaluator)
    confusion: Counter[tuple[str, str]] = field(default_factory=Counter)
    rooms: int = 0

    @classmethod
    def of(cls, room: Room, prediction: RoomPrediction) -> "Metrics":
        objects = Evaluator()
        objects.add(room, prediction.instance, prediction.scores)
        return cls(
            objects,
            oracle(room, prediction.part),
            confusion(room, prediction.label, prediction.classes),
            1,
        )

    @classmethod
    def pooled(cls, all_metrics: Iterable["Metrics"]) -> "Metrics":
        total = cls()
        for each in all_metrics:
            total.objects.pool(each.objects)
            total.oracle.pool(each.oracle)
            total.confusion.update(each.confusion)
            total.rooms += each.rooms
        return total

    def ious(self) -> dict[str, float]:
        """In percent, for each class that has a true point."""
        true, given = Counter[str](), Counter[str]()
        for (name, other), count in self.confusion.items():
            true[name] += count
            given[other] += count
        right = {name: self.confusion[name, name] for name in sorted(true)}
        return {name: 100 * n / (true[name] + given[name] - n) for name, n in right.items()}

    def means(self) -> dict[str, float]:
        """`ap`, `ap50`, `ap25` and `miou`, as far as there is anything to score."""
        ious = self.ious()
        return self.objects.means() | ({"miou": fmean(ious.values())} if ious else {})

    def figures(self) -> dict[str, Any]:
        """What `--json` writes."""
        classes = {
            name: row | {"instances": self.objects.instances[name]}
            for name, row in self.objects.by_class().items()
        }
        details = {"classes": classes, "iou": self.ious(), "oracle": self.oracle.means()}
        return self.means() | {"rooms": self.rooms} | details
