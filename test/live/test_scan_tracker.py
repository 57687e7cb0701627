"""Tours of a generated room."""

from dataclasses import replace

import numpy as np
import pytest
from halls import LAP, hall, living_room

from harness.drivers import Local, score
from harness.tours import SENSORS, scan_of
from ipca_ros import Cloud, InputError, ScanTracker, Segmenter


@pytest.fixture(scope="module")
def level():
    return Segmenter.load(device="cpu", up="z")


@pytest.fixture(scope="module")
def toured(level):
    driver = Local(level)
    result, delays = living_room().still(driver)
    return driver, result, delays, driver.stability.counts()


def test_objects_of_a_still_room_come_soon_and_stay(toured, level):
    _, result, delays, counts = toured
    assert len(result.objects) > 12 and len(delays) > 5 and np.median(delays) < 2
    assert counts["disappearances"] + counts["class_changes"] <= len(result.objects) / 5
    ours, alone = (
        score(living_room().truth, each).means() for each in (result, level(result.cloud))
    )
    assert ours["ap25"] > alone["ap25"] - 15  # One room has few objects.
    assert result.rooms and all(each.footprint and each.sightings > 1 for each in result.objects)


@pytest.mark.parametrize("by_path", [True, False])
def test_ids_hold_through_a_closure(level, by_path):
    result, held = living_room().drifting(Local(level, every=8), by_path)
    beyond_the_wall = result.cloud.xyz[:, 0] > living_room().truth.cloud.xyz[:, 0].max() + 0.15
    assert not (by_path and beyond_the_wall.any())  # Even the last scan has moved.
    lasting = held["of the true things have an id from before"]
    assert len(lasting) > 8 and lasting.mean() >= 0.9


def test_a_passer_by_and_a_moved_chair_leave_nothing_behind(level):
    driver = Local(level, every=10)
    shares = living_room("dome").changing(driver, living_room("dome").still(driver)[0])
    assert shares["of a passer-by remains"].mean() <= 0.05
    assert shares["of a moved chair remains"].mean() <= 0.05
    assert shares["of the still surfaces is kept"].mean() >= 0.98
    assert not shares["of the objects are left where those were"].any()


def test_a_robot_that_stands_still_soon_runs_the_model_no_more(level):
    tracker, lap, looks = ScanTracker(level), living_room(), []
    for number in range(300):
        each = scan_of(lap.world, lap.sensor, lap.route[0], number)
        tracker.add(each.cloud, each.pose)
        looks.append(number % 5 == 0 and tracker.update())
    assert sum(looks[:100]) > 5 and sum(looks[200:]) <= 6


def test_an_update_sees_only_the_place_that_changed(level, monkeypatch):
    tracker, sizes, find = ScanTracker(level), [], level.find
    monkeypatch.setattr(
        level, "find", lambda cloud, *rest: sizes.append(len(cloud)) or find(cloud, *rest)
    )
    for number in range(6):
        each = scan_of(hall(), SENSORS["dome"], LAP[0], 0)
        tracker.add(Cloud(each.true_xyz + np.array([7 * number, 0, 0])))
    tracker.settle()
    sizes.clear()
    tracker.add(Cloud(scan_of(hall(True), SENSORS["dome"], LAP[50], 1).true_xyz))
    tracker.settle()
    assert sizes and max(sizes) < len(tracker.map) / 3


def test_a_tilted_frame_is_levelled(segmenter, toured):
    tilt, tracker = np.eye(4), ScanTracker(segmenter)
    tilt[1:3, 1:3] = [[0.8, -0.6], [0.6, 0.8]]
    for number, each in enumerate(living_room("dome").scans[:120]):
        tracker.add(each.cloud, tilt @ each.pose)
        if number % 10 == 9:
            tracker.update()
    tracker.settle()
    assert tracker.objects.up @ tilt[:3, 2] > 0.999 and len(tracker.objects.query("furniture")) > 1


def test_a_person_who_is_out_of_sight_is_forgotten(level):
    tracker, walker = ScanTracker(level), np.array([4.6, 2.0])
    for number in range(30):
        each = scan_of(hall(), SENSORS["dome"], np.array([2.5, 2, 0]), number, walker)
        tracker.add(each.cloud, each.pose)
    tracker.settle()
    (found,) = tracker.objects.query(near=(*walker, 1), within=0.3)
    ledger = tracker.objects.ledger  # Whatever the model called it, take it to be a person.
    ledger.tracks[found.id] = ledger.tracks[found.id].with_seen(label="person")
    tracker.add(Cloud(np.zeros((0, 3)), stamp=each.cloud.stamp + 30 * 10**9))
    tracker.settle()
    assert not tracker.objects.query(near=(*walker, 1), within=0.3)
    assert (tracker.changes[-1].kind, tracker.changes[-1].object.id) == ("went", found.id)


def test_a_restarted_mapper_gets_new_objects_with_new_ids(level):
    tracker, lap, origin = ScanTracker(level), living_room(), np.eye(4)
    origin[:2] = [[0, -1, 0, 4], [1, 0, 0, 1]]
    runs = []
    for pose, later in ((np.eye(4), 0), (origin, 100 * 10**9)):
        for each in lap.scans[:80]:
            tracker.add(replace(each.cloud, stamp=each.cloud.stamp + later), pose @ each.pose)
        tracker.settle()
        runs.append({each.id for each in tracker.objects.query()})
    assert min(runs[1]) > max(runs[0]) and len(runs[1]) < 1.5 * len(runs[0])
    assert "new origin" in tracker.notes[0]


def test_a_bad_pose_is_refused_and_a_missing_one_is_noted(level, room):
    tracker = ScanTracker(level)
    for given in (
        {"pose": np.eye(3)},
        {"sensor": (0, np.nan, 0)},
        {"odom": np.full((4, 4), np.inf)},
    ):
        with pytest.raises(InputError, match="finite"):
            tracker.add(room.cloud, **given)
    tracker.add(room.cloud)
    tracker.settle()
    assert tracker.objects.query("sofa") and "not cleared" in tracker.result().notes[0]


def test_a_changed_region_and_odd_scans_settle(room):
    segmenter = Segmenter.load(device="cpu")
    tracker, rng = ScanTracker(segmenter), np.random.default_rng(0)
    for xyz in (np.zeros((0, 3)), np.full((5, 3), np.nan), rng.uniform(-2, 2, (3000, 3)) + 30):
        tracker.add(Cloud(xyz), np.eye(4))
        tracker.settle()
    tracker.add(room.cloud)
    tracker.settle()
    assert tracker.objects.query("sofa")
    segmenter.settings = segmenter.settings.updated({"region": "50,50,0,60,60,3"})
    tracker.look_again()
    tracker.settle()
    assert not tracker.objects.query() and not tracker.result().instance.any()
