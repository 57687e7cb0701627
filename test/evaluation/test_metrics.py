from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from ipca_ros.basics.classes import NO_LABEL
from ipca_ros.cloud import Cloud, Room
from ipca_ros.evaluation.ap import Evaluator, cooccurrence
from ipca_ros.evaluation.metrics import Metrics, confusion, oracle
from ipca_ros.evaluation.predictions import predict_as_deployed, predict_whole
from ipca_ros.synth.rooms import generate_room


def room_of(label, instance):
    label, instance = np.repeat(label, 100).astype("u2"), np.repeat(instance, 100).astype("u4")
    return Room(Cloud(np.zeros((len(label), 3))), label, instance, ("wall", "chair"))


@pytest.mark.parametrize("count", [0, 1, 500])
def test_cooccurrence_counts_pairs(count):
    a, b = np.random.default_rng(count).integers(3, size=(2, count))
    found = {(x, y): n for x, y, n in zip(*cooccurrence(a, b), strict=True)}
    assert found == Counter(zip(a, b, strict=True))


def test_iou_by_name_leaves_out_unlabelled_points():
    room = room_of([0, 0, 0, 1, 1, NO_LABEL], [0] * 6)
    given = np.repeat([1, 1, 0, 0, NO_LABEL, 0], 100)  # of chair and wall, in that order
    metrics = Metrics(confusion=confusion(room, given, ("chair", "wall")))
    assert metrics.ious() == pytest.approx({"wall": 200 / 3, "chair": 100 / 3})
    assert metrics.means() == pytest.approx({"miou": 50})


def test_the_oracle_loses_what_a_part_takes_from_the_wall():
    room = room_of([1, 1, 1, 0, 0, 0], [1, 1, 1, 0, 0, 0])
    means = oracle(room, np.repeat([1, 2, 2, 2, 3, 3], 100)).means()
    # An IoU of 3/4 is above five of the nine thresholds.
    assert means == pytest.approx({"ap": 500 / 9, "ap50": 100, "ap25": 100})


def test_pooled_rooms_score_as_rooms_added_to_one(segmenter):
    rooms = [generate_room(seed, kind="office", spacing=0.04) for seed in range(3)]
    one, guesses = Evaluator(), [predict_as_deployed(segmenter, room) for room in rooms]
    for room, prediction in zip(rooms, guesses, strict=True):
        one.add(room, prediction.instance, prediction.scores)
    assert Metrics.pooled(map(Metrics.of, rooms, guesses)).objects.by_class() == one.by_class()


def test_given_segments_are_the_parts_down_to_the_point(segmenter, room):
    cells = (room.cloud.xyz // 0.4).astype(int) @ [1, 100, 10_000]
    room = replace(room, segment=cells * 1000 + room.instance)
    own, given = (
        Metrics.of(room, predict_whole(segmenter.model, room, each)) for each in (False, True)
    )
    assert own.oracle.means()["ap"] < 95 < given.oracle.means()["ap"]
    assert given.means()["ap50"] > 60
