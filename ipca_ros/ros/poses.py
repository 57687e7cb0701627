"""Where scans belong and which way is up, by tf2 or by odometry.

Each library is imported only where a setting may need it.
"""

import time
from collections import deque
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from rclpy.time import Time
from sensor_msgs.msg import PointCloud2

from ipca_ros.config import NodeSettings
from ipca_ros.errors import InputError
from ipca_ros.io.placing import NotYet, Odometry, PathSieve, Placement, Poses, Trajectory, place
from ipca_ros.io.transforms import frame_name, nanoseconds, pose_matrix, pose_numbers, seconds
from ipca_ros.maps.directions import Up
from ipca_ros.ros.qos import steady_timer

_PATIENCE = 1.5  # seconds for which a pose is waited for
_DISCOVERY = 5.0  # seconds that a new listener may need to find TF's publishers, on a busy machine
_WAITING = 100  # scans, at most
_ODOMETRY = 2000  # messages that are kept, which is 10 s of an IMU's
_JUMP = 1.0  # seconds by which stamps go back when a bag loops
# Frames that stand still by convention: REP 105's, and FAST-LIO's. Scans that are piled up in a
# frame that moves give a smeared map, so no other is ever advised.
_FIXED_FRAMES = ("map", "odom", "world", "camera_init")


def _library(name: str, package: str, reason: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        advice = f"apt install ros-$ROS_DISTRO-{package}"
        raise InputError(f"{reason} needs {name}, which is missing: {advice}") from error


class Frames:
    """tf2's buffer. `listen` belongs to the executor's thread, and the rest to any."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._listener: Any = None
        self._discovered = 0.0  # when TF's publishers should have been found

    def listen(self, reason: str) -> None:
        if not self._listener:
            self._tf2 = _library("tf2_ros", "tf2-ros-py", reason)
            self._buffer = self._tf2.Buffer()
            self._listener = self._tf2.TransformListener(self._buffer, self._node)
            self._discovered = time.monotonic() + _DISCOVERY

    def close(self) -> None:
        if self._listener:
            self._listener.unregister()
        self._listener = None

    def restart(self) -> None:
        """With an empty buffer, to which the static transforms are sent again."""
        if self._listener:
            self.close()
            self.listen("")

    def lookup(self, target: str, source: str, stamp: int) -> np.ndarray:
        """[4, 4] from `source` to `target`, at so many nanoseconds; zero takes the latest."""
        if target == source:
            return np.eye(4)
        try:
            found = self._buffer.lookup_transform(target, source, Time(nanoseconds=stamp)).transform
        except self._tf2.TransformException as error:
            raise NotYet(f"TF does not lead from {source!r} to {target!r} ({error})") from error
        return pose_matrix(pose_numbers(found.translation, found.rotation))

    def links(self, target: str, source: str) -> bool:
        """Whether TF leads from one to the other at its latest stamp."""
        return bool(self._listener and self._buffer.can_transform(target, source, Time()))

    def newest(self, target: str, source: str) -> float:
        """The stamp in seconds of the latest transform between two frames that TF `links`."""
        return seconds(self._buffer.lookup_transform(target, source, Time()).header.stamp)

    def up(self, frame: str, gravity_frame: str) -> Up:
        """The gravity frame's z in `frame`. This waits, so it is not for the executor's thread."""
        deadline = max(time.monotonic() + _PATIENCE, self._discovered)
        while True:
            try:
                pose = self.lookup(frame_name(frame), frame_name(gravity_frame), 0)
                return tuple(pose[:3, 2].tolist())
            except NotYet:
                if time.monotonic() > deadline:
                    raise
            time.sleep(0.02)


class ScanPlacer:
    """Holds each scan until its pose is known, and passes them on in order."""

    def __init__(
        self, node: Node, settings: NodeSettings, frames: Frames,
        placed: Callable[[PointCloud2, Placement], None], skipped: Callable[[str], None],
    ) -> None:  # fmt: skip
        self._node, self._frames, self._placed, self._skipped = node, frames, placed, skipped
        self._settings, self._map_frame = settings, frame_name(settings.map_frame)
        self._waiting: deque[tuple[PointCloud2, float]] = deque()
        self._newest, self._first = -np.inf, np.inf  # a stamp, and when the first scan came
        self._odometry, self._subscription = Odometry(settings.odom_topic, _ODOMETRY), None
        if settings.odom_topic:
            kind = _library("nav_msgs.msg", "nav-msgs", "odom_topic").Odometry
            # Best effort matches every publisher, and these messages are small.
            profile = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)
            self._subscription = node.create_subscription(
                kind, settings.odom_topic, self._on_odometry, profile
            )
        elif find_spec("tf2_ros"):
            frames.listen("accumulate")  # now, or the first scan's transforms would be missed
        if settings.sensor_frame:
            frames.listen("sensor_frame")
        self._needs_tf = bool(
            settings.gravity_frame or settings.sensor_frame or settings.robot_frame
        )
        self._poses = Poses(self._lookup, self._links, self._odometry.at, self._has_odometry)
        self._timer = steady_timer(node, 0.05, self._pass_on)

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        if self._subscription:
            self._node.destroy_subscription(self._subscription)

    def add(self, scan: PointCloud2) -> None:
        stamp, self._first = seconds(scan.header.stamp), min(self._first, time.monotonic())
        is_registered = frame_name(scan.header.frame_id) == self._map_frame
        self._needs_tf |= bool(self._subscription) or not is_registered
        if not self._needs_tf:
            self._frames.close()  # Nothing is asked of /tf, which is costly to follow.
        if stamp < self._newest - _JUMP:
            self._frames.restart()  # tf2 refuses transforms from before those that it has
        self._newest = stamp
        self._waiting.append((scan, time.monotonic() + _PATIENCE))
        self._pass_on()

    def _on_odometry(self, message: Any) -> None:
        self._odometry.add(message)
        self._pass_on()

    def _is_starting(self) -> bool:
        return time.monotonic() < self._first + _PATIENCE

    def _has_odometry(self) -> bool:
        return bool(self._odometry) or self._is_starting()

    def _links(self, target: str, source: str) -> bool:
        is_awaited = source == frame_name(self._settings.sensor_frame) and self._is_starting()
        return is_awaited or self._frames.links(target, source)

    def _pass_on(self) -> None:
        while self._waiting:
            scan, deadline = self._waiting[0]
            hopeful = time.monotonic() < deadline and len(self._waiting) < _WAITING
            frame, stamp = frame_name(scan.header.frame_id), max(nanoseconds(scan.header.stamp), 0)
            try:
                self._placed(scan, place(frame, stamp, self._settings, self._poses, hopeful))
            except InputError as error:
                if isinstance(error, NotYet) and hopeful:
                    self._timer.reset()
                    return
                by_tf = not self._subscription and frame != self._map_frame
                self._skipped(
                    f"{error}. {self._advice(frame, stamp / 1e9)}" if by_tf else str(error)
                )
            self._waiting.popleft()
        self._timer.cancel()  # With no scan waiting, it would wake the executor for nothing.

    def _lookup(self, target: str, source: str, stamp: int) -> np.ndarray:
        if target != source:
            self._frames.listen(f"moving scans from {source!r} to {target!r}")
        return self._frames.lookup(target, source, stamp)

    def _advice(self, frame: str, stamp: float) -> str:
        """For a scan that TF does not place. `stamp` is in seconds."""
        if not frame:
            return "The scans' headers must name their frame"
        if self._frames.links(self._map_frame, frame):
            newest = self._frames.newest(self._map_frame, frame)
            return (
                f"The scan is stamped {stamp:.0f} s and the newest transform {newest:.0f} s: "
                "either TF is late, or their clocks differ"
            )
        if frame.rpartition("/")[2] in _FIXED_FRAMES:
            return f"If the scans are registered already, set map_frame:={frame}"
        for fixed in _FIXED_FRAMES:
            if self._frames.links(fixed, frame):
                return f"It does lead to {fixed!r}: to accumulate there, set map_frame:={fixed}"
        return "Publish the missing transform, or use the mapper's registered scans as the topic"


class PathInput:
    """A mapper's path. Only those that correct it are passed on, each as a way to decode it."""

    def __init__(
        self, node: Node, topic: str, corrected: Callable[[Callable[[], Trajectory]], None]
    ) -> None:
        self._node, self._corrected, self._sieve = node, corrected, PathSieve()
        self._kind = _library("nav_msgs.msg", "nav-msgs", "path_topic").Path
        # A long path is large, and best effort would lose most of them.
        self._subscription = node.create_subscription(self._kind, topic, self._add, 10, raw=True)

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def _add(self, data: bytes) -> None:
        for each in self._sieve.news(data):
            self._corrected(partial(self._decode, each))

    def _decode(self, data: bytes) -> Trajectory:
        return Trajectory.of(deserialize_message(data, self._kind))
