"""Where a scan and its sensor were, for the node and for bags alike."""

from bisect import bisect, bisect_left
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ipca_ros.config import NodeSettings
from ipca_ros.errors import InputError
from ipca_ros.io.frames import is_fixed
from ipca_ros.io.transforms import between, frame_name, nanoseconds, pose_matrix, pose_numbers

# A serialised Path has its stamp and its number of poses before this byte, if its frame has a
# name of the usual length. A longer name only costs the work that is saved here.
_PATH_HEADER = 36
_GAP = 250_000_000  # nanoseconds from a scan to the odometry on either side of it, at most


class NotYet(InputError):
    """A pose is not known. In the node it may still come."""


@dataclass(frozen=True, eq=False)
class Placement:
    frame: str  # the map's
    pose: np.ndarray | None  # [4, 4] from the scan's frame to that; None if they are one
    sensor: np.ndarray | None = None  # [3] metres in the map's frame
    odom: np.ndarray | None = None  # [4, 4] from the odometry's frame to the map's


@dataclass(frozen=True)
class Poses:
    """Each function raises NotYet. Stamps are nanoseconds, and a stamp of 0 takes the latest."""

    lookup: Callable[[str, str, int], np.ndarray]  # [4, 4] to a target frame from a source
    links: Callable[[str, str], bool]  # whether TF has ever led from one to the other
    odometry: Callable[[int], tuple[str, str, np.ndarray]]  # its frame, its child, and the [4, 4]
    has_odometry: Callable[[], bool]  # whether any has come, or may soon


def place(frame: str, stamp: int, settings: NodeSettings, poses: Poses, wait: bool) -> Placement:
    """A scan that lacks only its sensor or its odom is placed without them, unless to `wait`."""
    target, pose, sensor, odom = frame_name(settings.map_frame), None, None, None
    sensor_frame, odom_frame = frame_name(settings.sensor_frame), frame_name(settings.odom_frame)

    @contextmanager
    def optional(expected: bool) -> Iterator[None]:
        try:
            yield
        except NotYet:
            if wait and expected:
                raise

    if settings.odom_topic and frame == target:
        with optional(poses.has_odometry()):
            world, _, body = poses.odometry(stamp)
            sensor = (poses.lookup(target, world, stamp) @ body)[:3, 3]
    elif settings.odom_topic:
        target, child, body = poses.odometry(stamp)
        pose = None if frame == target else body @ poses.lookup(child or frame, frame, 0)
        sensor = body[:3, 3] if pose is None else pose[:3, 3]
    elif frame != target:
        pose = poses.lookup(target, frame, stamp)
        sensor = None if is_fixed(frame) or frame == odom_frame else pose[:3, 3]

    if sensor_frame:
        with optional(poses.links(target, sensor_frame)):
            sensor = poses.lookup(target, sensor_frame, stamp)[:3, 3]
    if odom_frame not in ("", target) and poses.links(target, odom_frame):
        with optional(True):
            odom = poses.lookup(target, odom_frame, stamp)
    return Placement(target, pose, sensor, odom)


class Odometry:
    """The last so many nav_msgs/Odometry of a topic, or all."""

    def __init__(self, topic: str, limit: int | None = None) -> None:
        self._topic, self._limit = topic, limit
        self._stamps: list[int] = []  # ascending
        self._poses: list[tuple[str, str, np.ndarray]] = []

    def __len__(self) -> int:
        return len(self._stamps)

    def add(self, message: Any) -> None:
        stamp, pose = nanoseconds(message.header.stamp), message.pose.pose
        if self._limit and self._stamps and stamp < self._stamps[0]:  # A bag has looped.
            self._stamps, self._poses = [], []
        frames = frame_name(message.header.frame_id), frame_name(message.child_frame_id)
        row = bisect(self._stamps, stamp)
        self._stamps.insert(row, stamp)
        self._poses.insert(row, (*frames, pose_numbers(pose.position, pose.orientation)))
        if self._limit and len(self._stamps) > self._limit:
            del self._stamps[0], self._poses[0]

    def at(self, stamp: int) -> tuple[str, str, np.ndarray]:
        """Its frame, its child, and the [4, 4] pose, between the messages on either side."""
        before, after = bisect(self._stamps, stamp) - 1, bisect_left(self._stamps, stamp)
        stamps, poses = self._stamps, self._poses
        if (
            before < 0
            or after == len(stamps)
            or max(stamp - stamps[before], stamps[after] - stamp) > _GAP
        ):
            raise NotYet(f"{self._topic} has no odometry from just before and after the scan")
        first, second = ((stamps[row] - stamp, poses[row][2]) for row in (before, after))
        return *poses[after][:2], pose_matrix(between(first, second, 0))


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A mapper's path."""

    stamps: np.ndarray  # [K] nanoseconds
    poses: np.ndarray  # [K, 4, 4] of the robot in the map's frame, in metres
    stamp: int = 0  # Scans from this time on were placed by this path. 0 is from now on.
    frame: str = ""

    @classmethod
    def of(cls, message: Any) -> "Trajectory":
        """From a nav_msgs/Path."""
        rows = [pose_numbers(each.pose.position, each.pose.orientation) for each in message.poses]
        numbers, poses = np.reshape(rows, (-1, 7)), np.tile(np.eye(4), (len(rows), 1, 1))
        if not (np.isfinite(numbers).all() and numbers[:, 3:].any(1).all()):
            raise InputError("a pose is not finite, or its quaternion is zero")
        if rows:
            poses[:, :3, :3] = Rotation.from_quat(numbers[:, 3:]).as_matrix()
            poses[:, :3, 3] = numbers[:, :3]
        stamps = np.array([nanoseconds(each.header.stamp) for each in message.poses], np.int64)
        header = message.header
        return cls(stamps, poses, nanoseconds(header.stamp), frame_name(header.frame_id))


class PathSieve:
    """A mapper sends its whole path with every scan, and decoding it costs ever more.

    Nearly all of them only add a pose to the last, which shows in their bytes.
    """

    def __init__(self) -> None:
        self._last, self._is_passed_on = b"", True

    def news(self, data: bytes) -> list[bytes]:
        """Nothing, or the last path before a correction and then the corrected one."""
        last, self._last = self._last, data
        if last and data[_PATH_HEADER : len(last)] == last[_PATH_HEADER:]:
            self._is_passed_on = False
            return []
        news, self._is_passed_on = [data] if self._is_passed_on else [last, data], True
        return news
