"""Objects when the maps' frame changes. These tests need no ROS."""

import pytest
from helpers import moved, subset

from ipca_ros import Cloud, InputError
from ipca_ros.live.frames import FrameTracker


def ids(objects):
    return [each.id for each in objects]


@pytest.fixture
def tracker(segmenter):
    return FrameTracker(segmenter)


@pytest.mark.parametrize("frames", [("map", "", "map"), ("", "map", "")])
def test_a_map_that_names_no_frame_is_in_that_of_the_last(tracker, room, result, frames):
    for frame in frames:
        assert ids(tracker(room.cloud, frame, 1, None).objects) == ids(result.objects)
    assert tracker.known.frame == "map"


def test_each_frame_gets_its_own_objects_back(tracker, room):
    frames = ("map", "odom", "other")
    first = [ids(tracker(room.cloud, frame, 1, None).objects) for frame in frames]
    assert len({id for each in first for id in each}) == 3 * len(first[0])
    again = [tracker(room.cloud, frame, 2, None) for frame in frames]
    assert [ids(each.objects) for each in again] == first
    assert "the frame changed from 'other'" in again[0].notes[0]


def test_a_refused_or_useless_map_changes_nothing(tracker, room):
    first = tracker(room.cloud, "map", 1, None)
    for frame in ("odom", "camera", "map"):
        with pytest.raises(InputError):
            tracker(Cloud(room.cloud.xyz * 1000), frame, 2, None)
        for rows in (slice(0), slice(3)):
            assert not tracker(subset(room.cloud, rows), frame, 3, None).objects
        assert (tracker.known.frame, tracker.known.stamp) == ("map", 1)
        assert tuple(tracker.known.query()) == first.objects
    assert ids(tracker(room.cloud, "map", 4, None).objects) == ids(first.objects)


def test_what_was_known_stays_as_it_was_for_its_readers(tracker, room):
    first = tracker(room.cloud, "map", 1, None)
    known = tracker.known
    tracker(moved(room.cloud, (20, 0, 0)), "map", 2, None)
    assert known.stamp == 1 and tuple(known.query()) == first.objects
    assert tracker.known.stamp == 2 and len(tracker.known.query()) > len(first.objects)


def test_a_reset_forgets_every_frame_and_reuses_no_id(tracker, room):
    tracker(room.cloud, "map", 1, None)
    highest = max(ids(tracker(room.cloud, "odom", 2, None).objects))
    tracker.reset()
    assert not tracker.known.query()
    assert min(ids(tracker(room.cloud, "map", 3, None).objects)) > highest
