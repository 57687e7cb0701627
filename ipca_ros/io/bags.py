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

from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ipca_ros.cloud import Cloud
from ipca_ros.errors import InputError, decoding
from ipca_ros.io import frames, pointcloud2
from ipca_ros.io.recordings.file import BagFile, Channel
from ipca_ros.io.recordings.folder import files_of_bag
from ipca_ros.io.recordings.stored import ZSTD_MAGIC, Stored, zstd
from ipca_ros.io.transforms import TransformTree, frame_name, seconds

_CLOUD, _TF = "sensor_msgs/msg/PointCloud2", "tf2_msgs/msg/TFMessage"
_OLD_TF = "tf/msg/tfMessage"
_NO_POSE = "the bag has no transform for their time"

Watcher = Callable[[Iterable[Any], int], Iterable[Any]]  # wraps so many messages, to show progress


def unwatched(messages: Iterable[Any], _: int) -> Iterable[Any]:
    return messages


class Recorded(NamedTuple):
    cloud: Cloud
    frame: str
    stamp: int  # nanoseconds, in its header
    received: int  # nanoseconds, by the recorder's clock
    seconds: float  # that it took to make the cloud from the message


def read_message(path: Path) -> Cloud:
    """A file of one serialised ROS 2 PointCloud2."""
    with decoding("a serialised PointCloud2"):
        message = get_typestore(Stores.ROS2_JAZZY).deserialize_cdr(path.read_bytes(), _CLOUD)
    return pointcloud2.decode(message)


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
                    message = decode(bytes(data), _CLOUD if each.kind == _CLOUD else _TF)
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
        return replace(pointcloud2.decode(last), notes=tuple(self.notes))

    def _usable(self, place: Callable[[Any], tuple[Cloud, str]], kind: str) -> Iterator[Recorded]:
        """`place` gives a message's cloud and frame. One that it cannot is left out and noted."""
        skipped, used = Counter[str](), 0
        for stored, message in self._clouds():
            start, stamp = time.perf_counter(), message.header.stamp
            try:
                placed = place(message)
            except _UnusableError as error:
                skipped[str(error)] += 1
            else:
                used += 1
                nanoseconds = stamp.sec * 10**9 + stamp.nanosec
                yield Recorded(*placed, nanoseconds, stored.received, time.perf_counter() - start)
        if not used:
            cause = skipped.most_common()[0][0] if skipped else "the bag is damaged"
            raise self._refusal(f"no {kind} on {self.topic} can be used: {cause}")
        self._notes += [f"{n} {kind}s were left out: {cause}" for cause, n in skipped.most_common()]

    def maps(self) -> Iterator[Recorded]:
        return self._usable(lambda each: (_decoded(each), frame_name(each.header.frame_id)), "map")

    def _transforms(self) -> TransformTree:
        tree = TransformTree()
        channels = [(topic, kind) for topic, kind in self._counts if kind in (_TF, _OLD_TF)]
        for stored, message in self._messages(self._stored(channels)):
            for transform in message.transforms:
                tree.add(transform, static=stored.topic.endswith("_static"))
        return tree

    def scans(self, map_frame: str = "", metres_per_unit: float = 1) -> Iterator[Recorded]:
        """Each cloud, moved by the bag's transforms into `map_frame`, or else into their root."""
        tree, target = self._transforms(), frame_name(map_frame)
        seen: set[str] = set()
        clocks: dict[str, str] = {}  # by frame, so that scans of one fault are counted together

        def place(message: Any) -> tuple[Cloud, str]:
            nonlocal target
            frame, stamp = frame_name(message.header.frame_id), seconds(message.header.stamp)
            if frame not in seen:
                target = target or frames.map_frame_for(tree, frame)
                if tree.ancestry(frame)[-1] != tree.ancestry(target)[-1]:
                    raise InputError(frames.missing_link(tree, frame, target))
                self._notes += frames.frame_notes(tree, frame, target)
                seen.add(frame)
            if (pose := tree.lookup(target, frame, stamp)) is None:
                if cause := frames.other_clock(tree, frame, target, stamp):
                    raise _UnusableError(clocks.setdefault(frame, cause))
                raise _UnusableError(_NO_POSE)
            cloud = _decoded(message)
            return cloud if frame == target else cloud.moved(pose, metres_per_unit), target

        count = 0
        for scan in self._usable(place, "scan"):
            count += 1
            yield scan
        self._notes.append(f"{count} scans were accumulated in the frame {target!r}")


class _UnusableError(Exception):
    """One message is of no use, though the others may be."""


def _decoded(message: Any) -> Cloud:
    try:
        return pointcloud2.decode(message)
    except InputError as error:
        raise _UnusableError(error) from error
