"""Scoring a segmenter on labelled rooms."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ipca_ros.errors import InputError, blaming
from ipca_ros.evaluation.ap import MIN_POINTS, Evaluator
from ipca_ros.io.rooms import read_room
from ipca_ros.segmenter import Segmenter


def evaluate(segmenter: Segmenter, paths: Iterable[Path]) -> dict[str, Any]:
    """`ap`, `ap50` and `ap25` in percent, and the same under `classes` for each class."""
    evaluator, rooms = Evaluator(), 0
    for path in paths:
        room = read_room(path)
        with blaming(path):
            result = segmenter(room.cloud)
        evaluator.add_result(room, result)
        rooms += 1
    if not evaluator.instances:
        raise InputError(
            f"the rooms have no labelled object of {MIN_POINTS} points or more to score"
        )
    classes = {
        name: row | {"instances": evaluator.instances[name]}
        for name, row in evaluator.by_class().items()
    }
    return evaluator.means() | {"rooms": rooms, "classes": classes}
