"""Where scans belong and which way is up, by tf2 or by odometry.

Each library is imported only where a setting may need it.
"""

import time
from collections import deque
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from rclpy.clock import ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.time import Time
from sensor_msgs.msg import PointCloud2

from ipca_ros.config import NodeSettings
from ipca_ros.errors import InputError
from ipca_ros.io.transforms import between, frame_name, pose_matrix, pose_numbers, seconds
from ipca_ros.maps.directions import Up
from ipca_ros.ros.messages import nanoseconds
from ipca_ros.ros.qos import steady_timer

_PATIENCE = 1.5  # seconds for which a pose is waited for
_DISCOVERY = 5.0  # seconds that a new listener may need to find TF's publishers, on a busy machine
_WAITING = 100  # scans, at most
_GAP = 0.25  # seconds from a scan to the odometry on either side of it, at most
_JUMP = 1.0  # seconds by which stamps go back when a bag loops
# Frames that stand still by convention: REP 105's, and FAST-LIO's. Scans that are piled up in a
# frame that moves give a smeared map, so no other is ever advised.
_FIXED_FRAMES = ("map", "odom", "world", "camera_init")


class _NotYet(InputError):
    """The pose may still come."""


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

    def lookup(self, target: str, source: str, stamp: Time) -> np.ndarray:
        """[4, 4] from `source` to `target`. A stamp of zero takes the latest."""
        if target == source:
            return np.eye(4)
        try:
            found = self._buffer.lookup_transform(target, source, stamp).transform
        except self._tf2.TransformException as error:
            raise _NotYet(f"TF does not lead from {source!r} to {target!r} ({error})") from error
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
                pose = self.lookup(frame_name(frame), frame_name(gravity_frame), Time())
                return tuple(pose[:3, 2].tolist())
            except _NotYet:
                if time.monotonic() > deadline:
                    raise
            time.sleep(0.02)


class ScanPlacer:
    """Holds each scan until its pose is known, and passes them on in order."""

    def __init__(
        self, node: Node, settings: NodeSettings, frames: Frames,
        placed: Callable[[PointCloud2, str, np.ndarray], None], skipped: Callable[[str], None],
    ) -> None:  # fmt: skip
        self._node, self._frames, self._placed, self._skipped = node, frames, placed, skipped
        self._map_frame, self._topic = frame_name(settings.map_frame), settings.odom_topic
        self._waiting: deque[tuple[PointCloud2, float]] = deque()
        self._newest = -np.inf
        self._odometry: Any = None
        if self._topic:
            filters = _library("message_filters", "message-filters", "odom_topic")
            kind = _library("nav_msgs.msg", "nav-msgs", "odom_topic").Odometry
            # Best effort matches every publisher, and these messages are small.
            profile = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)
            self._odometry = filters.Subscriber(node, kind, self._topic, qos_profile=profile)
            self._poses = filters.Cache(self._odometry, 1000)
        elif find_spec("tf2_ros"):
            frames.listen("accumulate")  # now, or the first scan's transforms would be missed
        self._needs_tf = bool(settings.gravity_frame)
        self._timer = steady_timer(node, 0.1, self._pass_on)

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        if self._odometry:
            self._node.destroy_subscription(self._odometry.sub)

    def add(self, scan: PointCloud2) -> None:
        stamp = seconds(scan.header.stamp)
        self._needs_tf |= bool(self._odometry) or self._looks_up(scan)
        if not self._needs_tf:
            self._frames.close()  # the scans are registered, and /tf is costly to follow
        if stamp < self._newest - _JUMP and self._looks_up(scan):
            self._frames.restart()  # tf2 refuses transforms from before those that it has
        self._newest = stamp
        self._waiting.append((scan, time.monotonic() + _PATIENCE))
        self._pass_on()

    def _looks_up(self, scan: PointCloud2) -> bool:
        return not self._odometry and frame_name(scan.header.frame_id) != self._map_frame

    def _pass_on(self) -> None:
        while self._waiting:
            scan, deadline = self._waiting[0]
            try:
                self._placed(scan, *self._pose(scan))
            except InputError as error:
                hopeful = time.monotonic() < deadline and len(self._waiting) < _WAITING
                if isinstance(error, _NotYet) and hopeful:
                    return
                self._skipped(str(error))
            self._waiting.popleft()

    def _pose(self, scan: PointCloud2) -> tuple[str, np.ndarray]:
        """The map's frame, and [4, 4] from the scan's to it."""
        frame, stamp = frame_name(scan.header.frame_id), max(seconds(scan.header.stamp), 0)
        if not self._odometry:
            # A stamp that is off by a nanosecond may lie beyond the newest transform.
            exact = max(nanoseconds(scan.header.stamp), 0)
            try:
                return self._map_frame, self._lookup(self._map_frame, frame, exact)
            except InputError as error:
                raise type(error)(f"{error}. {self._advice(frame, stamp)}") from error

        edges = (
            Time(seconds=max(stamp + gap, 0), clock_type=ClockType.ROS_TIME)
            for gap in (-_GAP, _GAP)
        )
        near = {seconds(each.header.stamp): each for each in self._poses.getInterval(*edges)}
        before = max((at for at in near if at <= stamp), default=None)
        after = min((at for at in near if at >= stamp), default=None)
        if before is None or after is None:
            raise _NotYet(f"{self._topic} has no odometry from just before and after the scan")
        first, second = (
            (at, pose_numbers(near[at].pose.pose.position, near[at].pose.pose.orientation))
            for at in (before, after)
        )
        world, body = map(frame_name, (near[after].header.frame_id, near[after].child_frame_id))
        if frame == world:
            return world, np.eye(4)
        mounting = self._lookup(body or frame, frame, 0)
        return world, pose_matrix(between(first, second, stamp)) @ mounting

    def _lookup(self, target: str, source: str, stamp: int) -> np.ndarray:
        """`stamp` is in nanoseconds."""
        if target != source:
            self._frames.listen(f"moving scans from {source!r} to {target!r}")
        return self._frames.lookup(target, source, Time(nanoseconds=stamp))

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
