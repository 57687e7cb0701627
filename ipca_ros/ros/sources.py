"""The two kinds of input, whole maps and scans, behind one interface. For the worker's thread."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from ipca_ros.cloud import Change, Instance, Segmentation
from ipca_ros.io import pointcloud2
from ipca_ros.io.placing import Placement, Trajectory
from ipca_ros.io.transforms import frame_name
from ipca_ros.live.frames import FrameTracker
from ipca_ros.live.scan_tracker import ScanTracker
from ipca_ros.live.state import State
from ipca_ros.maps.directions import Up
from ipca_ros.objects.object_map import ObjectMap
from ipca_ros.ros.messages import messages
from ipca_ros.segmenter import Segmenter

UpIn = Callable[[str], Up | None]  # the direction of gravity in a frame, if that is known

# Seconds between messages of objects while scans come and nothing changes: the least, and for each
# object, since a building's message is costly.
_HEARTBEAT, _FOR_EACH_OBJECT = 0.15, 0.0005
_CALMER = 5  # They come so many times less often while the robot stands in a still room.


@dataclass(frozen=True, eq=False)
class Run:
    """What a source has to tell."""

    header: Header
    result: Callable[[], Segmentation] | None  # the labelled cloud, made when it is wanted
    objects: list[Instance]
    points: int = 0
    changes: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)  # empty if the model did not run
    height: int = 1  # rows of the cloud
    is_news: bool = True


def header_of(objects: ObjectMap) -> Header:
    return Header(frame_id=objects.frame, stamp=messages.time(objects.stamp))


def _listed(objects: ObjectMap, segmenter: Segmenter) -> list[Instance]:
    least = segmenter.settings.min_score
    return [each for each in objects.query() if objects.is_listed(each.id, least)]


class WholeMaps:
    def __init__(self, segmenter: Segmenter) -> None:
        self._segmenter, self._tracker = segmenter, FrameTracker(segmenter)
        self._message: PointCloud2 | None = None  # the last that could be used
        self._is_restored = False
        self.position: np.ndarray | None = None

    @property
    def known(self) -> ObjectMap:
        return self._tracker.known

    def state(self) -> State:
        return State(self.known)

    def answer(self, message: PointCloud2, up_in: UpIn) -> Run:
        if self._message is None and not self._is_restored:
            self._message = message  # If a first map is refused, a setting may cure it.
        cloud, before = pointcloud2.decode_stamped(message), self.known
        frame = frame_name(message.header.frame_id)
        result = self._tracker(
            cloud, frame, cloud.stamp, up_in(frame or before.frame) if len(cloud) else None
        )
        self._message = message
        changes = [] if self.known is before else self.known.changes
        return Run(
            message.header, lambda: result, list(result.objects), len(cloud), changes,
            list(result.notes), result.seconds, message.height,
        )  # fmt: skip

    def again(self, up_in: UpIn, anew: bool) -> Run | None:
        """The outputs after an edit or a change of the settings. A latched map comes only once."""
        if self._message is not None:
            return self.answer(self._message, up_in)
        return self.as_known() if self._is_restored else None

    def as_known(self) -> Run:
        return Run(header_of(self.known), None, _listed(self.known, self._segmenter))

    def change(self, action: Callable[[ObjectMap], object]) -> None:
        self._tracker.change(action)

    def restore(self, state: State) -> None:
        self._tracker.restore(state.objects)
        self._message, self._is_restored = None, True

    def reset(self) -> None:
        self._tracker.reset()
        self._message, self._is_restored = None, False


class Scans:
    def __init__(self, segmenter: Segmenter, on_restart: Callable[[], None]) -> None:
        self._segmenter, self._on_restart = segmenter, on_restart
        self._tracker = ScanTracker(segmenter, on_restart=on_restart)
        self._told = 0.0, 0  # when there was last an output, and its stamp
        self.position: np.ndarray | None = None  # of the sensor, in metres

    @property
    def known(self) -> ObjectMap:
        return self._tracker.objects

    @property
    def pending(self) -> bool:
        return self._tracker.pending or self.known.stamp != self._told[1]

    def state(self) -> State:
        return State(self.known, self._tracker.map, self._tracker.lock)

    def add(self, message: PointCloud2, placement: Placement) -> None:
        scan = pointcloud2.decode_stamped(message)
        if self.known.frame not in ("", placement.frame):
            self._on_restart()
            self.reset()
        self.position = placement.sensor
        self._tracker.add_placed(scan, placement)

    def follow(self, path: Trajectory) -> None:
        self._tracker.follow(path)

    def update(self, up_in: UpIn, is_idle: bool) -> Run | None:
        """`is_idle` says that no scan has come for a while, and none is to be waited for."""
        tracker = self._tracker
        looked = tracker.update(up_in(self.known.frame), wait=not is_idle)
        pause = max(_HEARTBEAT, _FOR_EACH_OBJECT * len(self.known.ledger.tracks))
        if not is_idle and tracker.map.pace.is_calm:
            pause *= _CALMER
        if is_idle and not tracker.pending:
            self.known.divide_if_changed()
        elif not looked and time.monotonic() < self._told[0] + pause:
            return None
        return self._run(tracker.seconds if looked else {}, looked or is_idle)

    def again(self, up_in: UpIn, anew: bool) -> Run | None:
        if anew:
            self._tracker.look_again()
        return self.as_known() if self.known.frame else None

    def as_known(self) -> Run:
        return self._run({}, True)

    def _run(self, seconds: dict[str, float], is_news: bool) -> Run:
        tracker, self._told = self._tracker, (time.monotonic(), self.known.stamp)
        changes, tracker.changes = tracker.changes, []
        return Run(
            header_of(self.known), cache(tracker.result) if len(tracker.map) else None,
            _listed(self.known, self._segmenter), len(tracker.map), changes, tracker.notes, seconds,
            is_news=is_news,
        )  # fmt: skip

    def change(self, action: Callable[[ObjectMap], object]) -> None:
        action(self.known)

    def restore(self, state: State) -> None:
        objects = self.known.copy()
        objects.replace_with(state.objects)
        self._tracker = ScanTracker(self._segmenter, objects, state.scans, self._on_restart)

    def reset(self) -> None:
        nothing = ObjectMap(self.known.frame)
        nothing.stamp = self.known.stamp
        self.restore(State(nothing))
