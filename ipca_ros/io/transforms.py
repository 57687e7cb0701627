"""Poses from ROS messages, and a tree of them for bags. No ROS is needed."""

from bisect import bisect
from collections import defaultdict
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ipca_ros.errors import InputError

_STALE = 0.25  # seconds by which a stamp may lie outside a frame's known poses


def seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec / 1e9)


def nanoseconds(stamp: Any) -> int:
    """Exactly. A float of today's seconds is good to only a quarter of a microsecond."""
    return int(stamp.sec) * 10**9 + int(stamp.nanosec)


def frame_name(frame: str) -> str:
    """ROS 1 wrote a slash before it, or not."""
    return frame.lstrip("/")


def pose_numbers(position: Any, turn: Any) -> np.ndarray:
    """[7] from a vector and a quaternion."""
    return np.array([position.x, position.y, position.z, turn.x, turn.y, turn.z, turn.w])


def pose_matrix(numbers: np.ndarray) -> np.ndarray:
    """[4, 4] from `pose_numbers`."""
    if not (np.isfinite(numbers).all() and numbers[3:].any()):
        raise InputError("a pose is not finite, or its quaternion is zero")
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_quat(numbers[3:]).as_matrix(), numbers[:3]
    return matrix


def between(
    before: tuple[float, np.ndarray], after: tuple[float, np.ndarray], stamp: float
) -> np.ndarray:
    """`pose_numbers` at a stamp, from two stamped ones."""
    (start, first), (end, second) = before, after
    if first[3:] @ second[3:] < 0:  # the same turn, the short way round
        second = np.r_[second[:3], -second[3:]]
    return first + (stamp - start) / (end - start or 1) * (second - first)


class TransformTree:
    """All of a recording's transforms."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._poses: dict[str, list[tuple[float, np.ndarray]]] = defaultdict(list)
        self._static: dict[str, np.ndarray] = {}

    def add(self, message: Any, static: bool) -> None:
        """A TransformStamped."""
        child, stamp = frame_name(message.child_frame_id), seconds(message.header.stamp)
        pose = pose_numbers(message.transform.translation, message.transform.rotation)
        self._parents[child] = frame_name(message.header.frame_id)
        if static:
            self._static[child] = pose
        else:
            poses = self._poses[child]
            poses.insert(bisect(poses, stamp, key=lambda each: each[0]), (stamp, pose))

    def ancestry(self, frame: str) -> list[str]:
        """From a frame up to its root."""
        frames = [frame]
        while (parent := self._parents.get(frames[-1])) is not None and parent not in frames:
            frames.append(parent)
        return frames

    def __contains__(self, frame: str) -> bool:
        return frame in self._parents or frame in self._parents.values()

    def roots(self) -> list[str]:
        """One for each tree. A sound recording has a single tree."""
        return sorted({self.ancestry(frame)[-1] for frame in self._parents})

    def below(self, frame: str) -> list[str]:
        return [each for each in self._parents if frame in self.ancestry(each)[1:]]

    def moves(self, frame: str) -> bool:
        """Whether its pose in its parent ever changes. Fixed joints are sometimes on /tf too."""
        poses = self._poses[frame]
        return any((pose != poses[0][1]).any() for _, pose in poses)

    def span(self, frame: str) -> tuple[float, float]:
        """The first and last stamp of its pose in its parent, in seconds."""
        poses = self._poses[frame]
        if frame in self._static or not poses:
            return -np.inf, np.inf
        return poses[0][0], poses[-1][0]

    def lookup(self, target: str, source: str, stamp: float) -> np.ndarray | None:
        """[4, 4] from `source` to `target`; None where the recording does not cover the stamp."""
        paths = self.ancestry(target), self.ancestry(source)
        if paths[0][-1] != paths[1][-1]:
            raise InputError(f"no transform in the bag links {source} to {target}")
        down, up = np.eye(4), np.eye(4)
        for path, other, total in ((*paths, down), (*paths[::-1], up)):
            for frame in (each for each in path if each not in other):
                if (pose := self._at(frame, stamp)) is None:
                    return None
                total[:] = pose_matrix(pose) @ total
        return np.linalg.solve(down, up)

    def _at(self, frame: str, stamp: float) -> np.ndarray | None:
        if frame in self._static:
            return self._static[frame]
        poses = self._poses[frame]
        after = bisect(poses, stamp, key=lambda each: each[0])
        if after in (0, len(poses)):
            known, pose = poses[max(after - 1, 0)]
            return pose if abs(known - stamp) <= _STALE else None
        return between(poses[after - 1], poses[after], stamp)
