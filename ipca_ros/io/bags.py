"""The clouds of ROS 2 bags (sqlite3 and MCAP) and ROS 1 bags. No ROS is needed."""

import shutil
import tempfile
import time
import weakref
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ipca_ros.cloud import Cloud
from ipca_ros.config import NodeSettings
from ipca_ros.errors import InputError, decoding
from ipca_ros.io import frames, pointcloud2
from ipca_ros.io.placing import NotYet, Odometry, PathSieve, Placement, Poses, Trajectory, place
from ipca_ros.io.recordings.file import BagFile, Channel
from ipca_ros.io.recordings.folder import files_of_bag
from ipca_ros.io.recordings.stored import ZSTD_MAGIC, Stored, zstd
from ipca_ros.io.transforms import TransformTree, frame_name, nanoseconds

_CLOUD, _TF = "sensor_msgs/msg/PointCloud2", "tf2_msgs/msg/TFMessage"
_OLD_TF, _ODOMETRY, _PATH = "tf/msg/tfMessage", "nav_msgs/msg/Odometry", "nav_msgs/msg/Path"
_NO_POSE = "the bag has no transform for their time"

Watcher = Callable[[Iterable[Any], int], Iterable[Any]]  # wraps so many messages, to show progress


def unwatched(messages: Iterable[Any], _: int) -> Iterable[Any]:
    return messages


class Recorded(NamedTuple):
    cloud: Cloud  # with its header's frame and stamp
    received: int  # nanoseconds, by the recorder's clock
    seconds: float  # that it took to make the cloud from the message
    placement: Placement | None = None  # of a scan


def read_message(path: Path) -> Cloud:
    """A file of one serialised ROS 2 PointCloud2."""
    with decoding("a serialised PointCloud2"):
        message = get_typestore(Stores.ROS2_JAZZY).deserialize_cdr(path.read_bytes(), _CLOUD)
    return pointcloud2.decode_stamped(message)


class Bag:
    """A bag's folder, or one of its files. What can be read is, and `notes` tells of the rest."""

    def __init__(self, path: Path, topic: str = "", watch: Watcher = unwatched) -> None:
        path = path.parent if path.name == "metadata.yaml" else path
        paths, self._notes = files_of_bag(path) if path.is_dir() else ([path], [])
        scratch = tempfile.mkdtemp(prefix="ipca-")
        weakref.finalize(self, shutil.rmtree, scratch, ignore_errors=True)
        self._files = [BagFile(each, Path(tempfile.mkdtemp(dir=scratch))) for each in paths]
        self._counts = Counter[Channel]()
        for file in self._files:
            self._counts.update(file.counts)
        self._watch, self._unreadable = watch, Counter[str]()
        self._ros1 = self._files[0].suffix == ".bag"
        self._types = get_typestore(Stores.ROS1_NOETIC if self._ros1 else Stores.ROS2_JAZZY)
        if self._ros1:
            self._types.register(
                get_types_from_msg("geometry_msgs/TransformStamped[] transforms", _TF)
            )
        self.topic = self._choose(topic)

    @property
    def notes(self) -> list[str]:
        """What a user should know about all that has been read so far."""
        return [*self._losses(), *self._notes]

    def _losses(self) -> list[str]:
        losses = [note for file in self._files for note in file.notes]
        for topic, count in self._unreadable.items():
            losses.append(f"{count} messages on {topic} are damaged, and were left out")
        return losses

    def _refusal(self, cause: str) -> InputError:
        """Damage may be why something is lacking, so it is told too."""
        return InputError(". ".join([cause, *self._losses()]))

    def _choose(self, topic: str) -> str:
        clouds = [name for (name, kind), count in self._counts.items() if kind == _CLOUD and count]
        wanted = [name for name in clouds if topic.strip("/") in ("", name.strip("/"))]
        if len(wanted) == 1:
            return wanted[0]
        if not clouds:
            raise self._refusal(self._no_clouds())
        trouble = f"no PointCloud2 on {topic}" if topic else "several PointCloud2 topics"
        raise self._refusal(f"the bag has {trouble}. Choose with --topic: {', '.join(clouds)}")

    def _no_clouds(self) -> str:
        if not self._counts and self._losses():
            return "not a bag, or damaged or cut short before its first message ends"
        listed = ", ".join(f"{name} ({n} {kind})" for (name, kind), n in self._counts.items())
        text = f"the bag has no PointCloud2. Its topics: {listed or 'none'}. "
        if any("livox" in kind and kind.endswith("/CustomMsg") for _, kind in self._counts):
            return text + (
                "Livox's CustomMsg holds raw scans: play the bag to a mapper such as FAST-LIO, "
                "and record the mapper's output, such as /cloud_registered"
            )
        return text + "Record a mapper's output: its 3D map, or its registered scans"

    def _stored(self, channels: list[Channel]) -> Iterator[Stored]:
        for file in self._files:
            yield from file.messages(channels)

    def _messages(self, stored: Iterable[Stored]) -> Iterator[tuple[Stored, Any]]:
        """Each with its deserialised message. Those that are damaged are counted."""
        decode = self._types.deserialize_ros1 if self._ros1 else self._types.deserialize_cdr
        unreadable = Counter[str]()
        for each in stored:
            try:
                with decoding("a message"):
                    data = each.data
                    if not self._ros1 and data[: len(ZSTD_MAGIC)] == ZSTD_MAGIC:
                        data = zstd.decompress(data)
                    message = decode(bytes(data), _TF if each.kind == _OLD_TF else each.kind)
            except InputError:
                unreadable[each.topic] += 1
                self._unreadable |= unreadable  # the greater count, as a topic may be read again
            else:
                yield each, message

    def _clouds(self) -> Iterator[tuple[Stored, Any]]:
        channel = self.topic, _CLOUD
        return self._messages(self._watch(self._stored([channel]), self._counts[channel]))

    def last_map(self) -> Cloud:
        """The last message that has points, with the bag's notes."""
        last, count = None, 0
        for _, message in self._clouds():
            count += 1
            if last is None or message.height * message.width:
                last = message
        if last is None:
            raise self._refusal(f"the bag is damaged: no message on {self.topic} can be read")
        if count > 1:
            self._notes.append(
                f"this is the last of {count} clouds on {self.topic}; if they are scans, use "
                "--accumulate"
            )
        return replace(pointcloud2.decode_stamped(last), notes=tuple(self.notes))

    def _usable(
        self, messages: Iterable[tuple[Stored, Any]], kind: str,
        placed: Callable[[Any], Placement | None] = lambda _: None,
    ) -> Iterator[Recorded]:  # fmt: skip
        """A message that cannot be decoded or `placed` is left out, and noted."""
        skipped, used = Counter[str](), 0
        for stored, message in messages:
            start = time.perf_counter()
            try:
                placement, cloud = placed(message), _decoded(message)
            except _UnusableError as error:
                skipped[str(error)] += 1
            else:
                used += 1
                yield Recorded(cloud, stored.received, time.perf_counter() - start, placement)
        if not used:
            cause = skipped.most_common()[0][0] if skipped else "the bag is damaged"
            raise self._refusal(f"no {kind} on {self.topic} can be used: {cause}")
        self._notes += [f"{n} {kind}s were left out: {cause}" for cause, n in skipped.most_common()]

    def maps(self) -> Iterator[Recorded]:
        return self._usable(self._clouds(), "map")

    def _channel(self, topic: str, kind: str) -> Channel:
        """That of a topic which the user has named."""
        channels = [each for each in self._counts if each[1] == kind]
        for channel in channels:
            if channel[0].strip("/") == topic.strip("/"):
                return channel
        listed = ", ".join(name for name, _ in channels) or "none"
        raise self._refusal(f"the bag has no {kind} on {topic}. Its topics of that kind: {listed}")

    def _odometry(self, topic: str) -> Odometry:
        odometry = Odometry(topic)
        channels = [self._channel(topic, _ODOMETRY)] if topic else []
        for _, message in self._messages(self._stored(channels)) if channels else ():
            odometry.add(message)
        return odometry

    def paths(self, topic: str) -> list[tuple[int, Trajectory]]:
        """Those that correct the one before, and those before; each with when it was received."""
        sieve, received, news = PathSieve(), 0, []
        for stored in self._stored([self._channel(topic, _PATH)]):
            passed = sieve.news(bytes(stored.data))
            times = (received, stored.received)[-len(passed) :]
            news += [
                stored._replace(data=data, received=at)
                for data, at in zip(passed, times, strict=False)
            ]
            received = stored.received
        return [(each.received, Trajectory.of(path)) for each, path in self._messages(news)]

    def _transforms(self) -> TransformTree:
        tree = TransformTree()
        channels = [(topic, kind) for topic, kind in self._counts if kind in (_TF, _OLD_TF)]
        for stored, message in self._messages(self._stored(channels)):
            for transform in message.transforms:
                tree.add(transform, static=stored.topic.endswith("_static"))
        return tree

    def scans(self, settings: NodeSettings) -> Iterator[Recorded]:
        """Each cloud with its placement in `map_frame`, or else in the root of the transforms."""
        tree, odometry = self._transforms(), self._odometry(settings.odom_topic)
        if (sensor := frame_name(settings.sensor_frame)) and sensor not in tree:
            raise self._refusal(f"the bag has no transform for the sensor's frame {sensor!r}")
        seen: set[str] = set()
        clocks: dict[str, str] = {}  # by frame, so that scans of one fault are counted together

        def links(target: str, source: str) -> bool:
            return tree.ancestry(source)[-1] == tree.ancestry(target)[-1]

        def lookup(target: str, source: str, stamp: int) -> np.ndarray:
            if not links(target, source):
                raise NotYet(f"no transform in the bag links {source} to {target}")
            if (pose := tree.lookup(target, source, stamp / 1e9)) is not None:
                return pose
            cause = frames.other_clock(tree, source, target, stamp / 1e9)
            raise NotYet(clocks.setdefault(source, cause) if cause else _NO_POSE)

        poses = Poses(lookup, links, odometry.at, lambda: False)

        def placed(message: Any) -> Placement:
            nonlocal settings
            frame, target = frame_name(message.header.frame_id), frame_name(settings.map_frame)
            if frame not in seen and not odometry:
                target = target or frames.map_frame_for(tree, frame)
                if not links(target, frame):
                    raise InputError(frames.missing_link(tree, frame, target))
                self._notes += frames.frame_notes(tree, frame, target)
                settings = replace(settings, map_frame=target)
                seen.add(frame)
            try:
                return place(frame, nanoseconds(message.header.stamp), settings, poses, False)
            except NotYet as error:
                raise _UnusableError(error) from error

        count, frame = 0, ""
        for scan in self._usable(self._clouds(), "scan", placed):
            assert scan.placement
            count, frame = count + 1, scan.placement.frame
            yield scan
        self._notes.append(f"{count} scans were accumulated in the frame {frame!r}")


class _UnusableError(Exception):
    """One message is of no use, though the others may be."""


def _decoded(message: Any) -> Cloud:
    try:
        return pointcloud2.decode_stamped(message)
    except InputError as error:
        raise _UnusableError(error) from error
