"""Cases worked out on paper."""

import numpy as np
import pytest

from ipca_ros.cloud import Cloud, Room
from ipca_ros.evaluation.ap import Evaluator

# Three chairs of 200 points, a chair of 50, a table of 200, and wall.
SIZES = [200, 200, 200, 50, 200, 1000]
ROOM = Room(
    Cloud(np.zeros((sum(SIZES), 3))),
    np.repeat([1, 1, 1, 1, 2, 0], SIZES).astype(np.uint16),
    np.repeat([1, 2, 3, 4, 5, 0], SIZES).astype(np.uint32),
    ("wall", "chair", "table", "bed"),
)
FIRST, SECOND, THIRD, TABLE = (np.r_[start : start + 200] for start in (0, 200, 400, 650))


def evaluated(*rooms):
    """Each room is a list of predicted chairs: their points and score."""
    evaluator = Evaluator()
    for chairs in rooms:
        predicted = np.zeros(len(ROOM.label), int)
        for number, (points, _) in enumerate(chairs, 1):
            predicted[points] = number
        evaluator.add(
            ROOM, predicted, {n: [("chair", score)] for n, (_, score) in enumerate(chairs, 1)}
        )
    return evaluator


@pytest.mark.parametrize(
    ("chairs", "threshold", "expected"),
    [
        ([(FIRST, 0.9), (SECOND, 0.8), (THIRD, 0.7)], 0.5, 1),
        ([], 0.5, 0),
        ([(FIRST, 0.9), (TABLE, 0.8), (SECOND, 0.7)], 0.5, 1 / 3 + (1 / 2 + 2 / 3) / 6),
        ([(TABLE, 0.9), (FIRST, 0.8)], 0.5, (0 + 1 / 2) / 6),
        ([(FIRST, 0.5), (TABLE, 0.5)], 0.5, (1 + 1 / 2) / 6),
        ([(FIRST[:100], 0.9)], 0.5, 0),
        ([(FIRST[:101], 0.9)], 0.5, 1 / 3),
        ([(TABLE[:99], 0.9), (FIRST, 0.8)], 0.5, 1 / 3),
        ([(np.r_[900:1200], 0.9), (FIRST, 0.8)], 0.5, 1 / 3),
        ([(np.r_[600:690, 900:910], 0.9), (FIRST, 0.8)], 0.5, 1 / 3),
        ([(np.r_[0:200, 900:1100], 0.9)], 0.5, 0),
        ([(FIRST[:100], 0.6), (FIRST[100:], 0.9), (SECOND, 0.3)], 0.25, 1 / 3 + (7 / 6) / 6),
        ([(np.r_[0:400], 0.9)], 0.25, 1 / 3),
    ],
    ids=[
        "all found", "none found", "a false one between", "a false one first", "tied scores",
        "IoU at the threshold", "IoU above it", "too small to count", "on void",
        "on void and a small chair", "void stays in the union", "a second match is false",
        "one prediction matches once",
    ],
)  # fmt: skip
def test_average_precision(chairs, threshold, expected):
    assert evaluated(chairs).average_precision("chair", threshold) == pytest.approx(expected)


def test_rooms_are_pooled_and_only_classes_with_instances_are_averaged():
    evaluator = evaluated([(FIRST[:145], 0.9)], [(FIRST, 0.9), (SECOND, 0.95)])
    assert evaluator.instances == {"chair": 6, "table": 2}
    strict = 1 / 6 + (1 + 2 / 3) / 12  # from 0.75 up, where the first of the three is false
    assert evaluator.means() == pytest.approx(
        {"ap": 50 * (5 / 2 + 4 * strict) / 9, "ap50": 25, "ap25": 25}
    )


def test_a_class_that_the_rooms_lack_counts_as_its_parent():
    label, instance = np.zeros(300, np.uint16), np.repeat([1, 2, 3], 100).astype(np.uint32)
    scores = {1: [("bin", 0.9)], 2: [("bench", 0.3), ("radiator", 0.3)], 3: [("box", 0.8)]}
    found = {}
    for classes in (("otherfurniture",), ("otherfurniture", "bin")):
        evaluator = Evaluator()
        evaluator.add(Room(Cloud(np.zeros((300, 3))), label, instance, classes), instance, scores)
        found[classes] = evaluator.means()["ap50"]
    assert list(found.values()) == pytest.approx([200 / 3, 100 / 3])
