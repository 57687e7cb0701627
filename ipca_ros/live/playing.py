"""Playing a bag through the node's own trackers, at the pace of its recording."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ipca_ros.cloud import Change, Cloud, Instance, Segmentation
from ipca_ros.config import NodeSettings
from ipca_ros.errors import InputError
from ipca_ros.io.bags import Bag, Recorded
from ipca_ros.io.placing import Trajectory
from ipca_ros.live.scan_tracker import ScanTracker
from ipca_ros.maps.scans.accumulator import Accumulator
from ipca_ros.segmenter import Segmenter
from ipca_ros.tracker import Tracker

_PACE = 0.5  # seconds of a bag between updates, which is about what one core keeps up with
_NO_EFFECT = "--map-frame has no effect on whole maps, which stay in their own frame"


@dataclass(frozen=True, eq=False)
class Moment:
    """What the last of the segmenters would have published after one update."""

    received: int  # nanoseconds, by the recorder's clock
    objects: Sequence[Instance]
    changes: Sequence[Change]
    seconds: float  # that the update took; 0 if nothing was due
    seen: np.ndarray  # [N, 3] the points that came since the last moment
    results: Sequence[Segmentation] = ()  # one for each segmenter, once in each period


def _scans(
    bag: Bag, settings: NodeSettings, follow: Callable[[Trajectory], None], notes: list[str]
) -> Iterator[Recorded]:
    """Each path is followed before the scans that were received after it."""
    paths = deque(bag.paths(settings.path_topic) if settings.path_topic else ())

    def follow_until(received: float) -> None:
        while paths and paths[0][0] <= received:
            try:
                follow(paths.popleft()[1])
            except InputError as error:
                notes.append(f"a path on {settings.path_topic} was left out: {error}")

    for scan in bag.scans(settings):
        follow_until(scan.received)
        yield scan
    follow_until(np.inf)


def last_map(bag: Bag, settings: NodeSettings) -> Cloud:
    """The bag's last cloud, or with `accumulate` its scans joined; with the notes on either."""
    if not settings.accumulate:
        cloud = bag.last_map()
        return replace(cloud, notes=(*cloud.notes, _NO_EFFECT)) if settings.map_frame else cloud
    accumulator, notes = Accumulator(settings), list[str]()
    for scan in _scans(bag, settings, accumulator.follow_path, notes):
        assert scan.placement
        accumulator.add(scan.cloud, scan.placement)
    every = tuple(dict.fromkeys([*bag.notes, *notes, *accumulator.notes]))
    return replace(accumulator.map.cloud(), frame=accumulator.frame, notes=every)


def play_maps(
    bag: Bag, settings: NodeSettings, segmenters: Sequence[Segmenter], period: float,
    notes: list[str],
) -> Iterator[Moment]:  # fmt: skip
    """One map for each `period` seconds at most, and the last."""
    trackers, due, waiting = [Tracker(each) for each in segmenters], 0, None
    notes += [_NO_EFFECT] if settings.map_frame else []

    def moment(each: Recorded) -> Moment:
        results = [tracker(each.cloud) for tracker in trackers]
        seconds, changes = each.seconds + results[-1].seconds["total"], trackers[-1].objects.changes
        return Moment(each.received, results[-1].objects, changes, seconds, each.cloud.xyz, results)

    for each in bag.maps():
        waiting = each
        if each.received >= due:
            yield moment(each)
            due, waiting = each.received + round(period * 1e9), None
    if waiting:
        yield moment(waiting)


def play_scans(
    bag: Bag, settings: NodeSettings, segmenters: Sequence[Segmenter], period: float,
    notes: list[str],
) -> Iterator[Moment]:  # fmt: skip
    """Updates as the node makes them, with results for each `period` seconds and at the end."""
    trackers = [ScanTracker(each) for each in segmenters]
    seen, received, next_update, next_results = [np.zeros((0, 3))], 0, 0, 0

    def follow(path: Trajectory) -> None:
        for tracker in trackers:
            tracker.follow(path)

    def moment(work: Callable[[ScanTracker], object], with_results: bool) -> Moment:
        for tracker in trackers:
            start, looked = time.perf_counter(), work(tracker)
        seconds = time.perf_counter() - start if looked else 0
        changes, xyz = trackers[-1].changes, np.vstack(seen)
        for tracker in trackers:
            tracker.changes = []
        del seen[1:]
        results = [tracker.result() for tracker in trackers] if with_results else []
        return Moment(received, trackers[-1].objects.query(), changes, seconds, xyz, results)

    for scan in _scans(bag, settings, follow, notes):
        assert scan.placement
        if received and scan.received >= min(next_update, next_results):
            is_scored = received >= next_results
            if is_scored or received >= next_update:
                yield moment(ScanTracker.update, is_scored)
                next_update = received + round(_PACE * 1e9)
                next_results = received + round(period * 1e9) if is_scored else next_results
        for tracker in trackers:
            tracker.add_placed(scan.cloud, scan.placement)
        pose, received = scan.placement.pose, scan.received
        placed = scan.cloud if pose is None else scan.cloud.moved(pose, settings.metres_per_unit)
        seen.append(placed.xyz)
    yield moment(ScanTracker.settle, True)
