import json
from dataclasses import replace

import numpy as np
import pytest
from helpers import joined, moved, subset

from harness.compare import ids_held, named
from ipca_ros import Cloud, InputError, ObjectMap, Tracker
from ipca_ros.segmenter import History
from ipca_ros.synth.rooms import generate_room

EMPTY = Cloud(np.empty((0, 3)))


@pytest.fixture(scope="module")
def office():
    """Many chairs that are alike."""
    return generate_room(21, kind="office", sensor="thorough", spacing=0.03)


@pytest.fixture
def tracker(segmenter):
    return Tracker(segmenter)


def held(before, after, rows=slice(None)):
    return np.mean(ids_held(before, after, rows))


def test_the_first_map_has_the_ids_of_a_plain_run(tracker, room, result):
    assert tracker(room.cloud).objects == result.objects == tuple(tracker.objects.query())


def test_a_chair_keeps_its_id_then_retires_for_good(tracker, office):
    first = tracker(office.cloud)
    chair = next(each for each in first.objects if each.label == "chair")
    own = office.instance == np.bincount(office.instance[first.instance == chair.id]).argmax()
    order = np.random.default_rng(0).permutation(2 * len(office.cloud))
    grown = tracker(subset(joined(office.cloud, moved(office.cloud, (12, 0, 0))), order))
    assert held(first, grown, order.argsort()[: len(office.cloud)]) == 1

    tracker(subset(office.cloud, ~own))
    assert tracker.objects.get(chair.id) is None
    assert len(tracker.objects.query()) > 1.7 * len(first.objects)  # the other room is remembered
    back = tracker(office.cloud)
    assert np.bincount(back.instance[own]).argmax() > len(grown.objects)


@pytest.mark.parametrize("seed", range(3))
def test_an_empty_or_partial_map_erases_nothing(tracker, office, seed):
    first, rng = tracker(office.cloud), np.random.default_rng(seed)
    along = office.cloud.xyz @ [*rng.normal(size=2), 0]
    assert tracker(EMPTY).objects == () and len(tracker.objects.query()) == len(first.objects)
    for share in (0.5, 0.1):
        tracker(subset(office.cloud, along < np.quantile(along, share)))
    assert [each.id for each in named(tracker(office.cloud))] == [o.id for o in named(first)]


@pytest.mark.parametrize(
    ("distance", "shift"), [(0, (0.3, 0, 0)), (0, (0, -0.3, 0.1)), (25, (0, 0.3, 0))]
)
def test_ids_hold_through_a_loop_closure(tracker, office, distance, shift):
    cloud = moved(office.cloud, (distance, 0, 0))
    before, after = tracker(cloud), tracker(moved(cloud, shift, "z", 3))
    assert held(before, after) == 1
    assert len(tracker.objects.query()) == len(after.objects)  # nothing is doubled


def test_a_closure_may_move_one_room_and_not_the_other(tracker, office, room):
    other = moved(room.cloud, (-9, 0, 0))
    before = tracker(joined(office.cloud, other))
    assert held(before, tracker(joined(moved(office.cloud, (0.4, 0.2, 0), "z", 2), other))) == 1


def test_an_object_keeps_its_id_while_more_of_it_comes_into_view(tracker, room, result):
    sofa = max(result.objects, key=lambda each: each.points)
    along = room.cloud.xyz[:, np.ptp(room.cloud.xyz[result.instance == sofa.id], axis=0).argmax()]
    seen = along < np.quantile(along[result.instance == sofa.id], 0.6)
    partly, wholly = tracker(subset(room.cloud, seen)), tracker(room.cloud)
    assert (partly.instance[result.instance[seen] == sofa.id] > 0).mean() > 0.5
    assert held(partly, wholly, seen) == 1


def test_an_object_that_scores_too_little_for_a_while_gets_its_id_back(tracker, room, monkeypatch):
    first, settings = tracker(room.cloud), tracker.segmenter.settings
    with monkeypatch.context() as patch:
        patch.setattr(tracker.segmenter, "settings", settings.updated({"min_score": 1}))
        assert tracker(room.cloud).objects == () and tracker.objects.query() == []
    assert tracker(room.cloud).objects == first.objects


def test_queries_go_by_class_id_and_distance(tracker, office):
    found, objects = tracker(office.cloud), tracker.objects
    chairs = [each for each in found.objects if each.label == "chair"]
    assert (
        len(chairs) > 2
        and objects.query("chair") == chairs
        and objects.query("yeti", [0] * 3) == []
    )
    assert objects.query("chair", chairs[2].center)[0] == chairs[2]
    assert objects.query(near=chairs[1].center, within=0.01) == [chairs[1]]
    assert objects.get(chairs[0].id) == chairs[0] and objects.get(9999) is None
    assert np.linalg.norm(objects.points(chairs[0].id).mean(0) - chairs[0].center) < 0.3


def test_distance_is_measured_to_the_object(tracker, room):
    longest = max(tracker(room.cloud).objects, key=lambda each: each.size[0])
    outward = tracker.objects.points(longest.id) - longest.center
    end = outward[np.linalg.norm(outward, axis=1).argmax()]
    beside = longest.center + end * (1 + 0.7 / np.linalg.norm(end))
    assert np.linalg.norm(beside - longest.center) > 1
    assert longest in tracker.objects.query(near=beside, within=0.8)
    assert longest not in tracker.objects.query(near=beside, within=0.6)


def test_a_saved_map_opens_whole_and_goes_on(tracker, segmenter, office, tmp_path):
    tracker(moved(office.cloud, (20, 0, 0)))
    before = tracker(office.cloud)
    tracker.objects.frame, tracker.objects.stamp = "map", 1_700_000_000_123_456_789
    tracker.objects.save(tmp_path / "my objects")
    loaded = ObjectMap.load(tmp_path / "my objects")
    assert loaded.query() == tracker.objects.query() and loaded.frame == "map"
    assert loaded.stamp == tracker.objects.stamp
    assert (loaded.points(1) == tracker.objects.points(1)).all()
    assert Tracker(segmenter, loaded)(office.cloud).objects == before.objects


def test_a_reset_forgets_the_objects_and_not_the_count(tracker, room):
    first = tracker(room.cloud)
    tracker.reset()
    assert tracker.objects.query() == []
    assert tracker(room.cloud).objects[0].id == len(first.objects) + 1


def test_a_damaged_or_later_file_is_refused(tracker, room, tmp_path):
    path, rng = tmp_path / "objects.npz", np.random.default_rng(0)
    ObjectMap().save(path)
    assert ObjectMap.load(path).query() == []
    tracker(room.cloud)
    tracker.objects.save(path)
    good, refused = path.read_bytes(), 0
    for _ in range(200):
        data = bytearray(good[: rng.choice([len(good), rng.integers(1, len(good))])])
        data[rng.choice([rng.integers(len(data)), -1 - rng.integers(min(len(data), 200))])] ^= 0x55
        path.write_bytes(data)
        try:
            assert ObjectMap.load(path).query() == tracker.objects.query()
        except InputError:
            refused += 1
    assert refused > 140
    np.savez(path, header=np.frombuffer(json.dumps({"format": 2}).encode(), np.uint8))
    with pytest.raises(InputError, match="has format 2"):
        ObjectMap.load(path)


def test_another_room_in_the_same_place_hides_the_first_until_it_returns(tracker, office, room):
    first = tracker(room.cloud)
    other = tracker(office.cloud)
    assert len(tracker.objects.query()) < len(other.objects) + len(first.objects) / 2
    assert held(first, tracker(room.cloud)) > 0.6  # the rest overlapped objects of the other


def test_asking_for_a_parent_gives_its_children(segmenter, room, result):
    names = ("bin", "otherfurniture", "chair")
    objects = ObjectMap()
    found = segmenter.find(room.cloud, History(), None, 0.4, iter)
    renamed = (replace(each, label=names[n % 3]) for n, each in enumerate(found.objects))
    objects.update(tuple(renamed), found.occupancy)
    assert {each.label for each in objects.query("otherfurniture")} == {"bin", "otherfurniture"}
    assert {each.label for each in objects.query("bin")} == {"bin"}
