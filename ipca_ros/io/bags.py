"""ROS 2 bags (sqlite3 and MCAP) and ROS 1 bags, through rosbags. No ROS is needed."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ipca_ros.cloud import Cloud
from ipca_ros.errors import InputError, decoding
from ipca_ros.io import pointcloud2
from ipca_ros.io.transforms import TransformTree, frame_name, seconds

_CLOUD, _TF = "sensor_msgs/msg/PointCloud2", "tf2_msgs/msg/TFMessage"

Watcher = Callable[[Iterable[Any], int], Iterable[Any]]  # wraps so many messages, to show progress


def _unwatched(messages: Iterable[Any], _: int) -> Iterable[Any]:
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
    """A bag's folder, or one of its files. `notes` gathers what a user should know."""

    def __init__(self, path: Path, topic: str = "", watch: Watcher = _unwatched) -> None:
        path = path.parent if path.name == "metadata.yaml" else path
        self._paths, self._watch = [path], watch
        self.notes: list[str] = []
        if path.is_dir() and not (path / "metadata.yaml").exists():  # the recorder was killed
            files = [each for each in path.iterdir() if each.suffix in (".db3", ".mcap")]
            self._paths = sorted(files, key=lambda f: [*map(int, re.findall(r"\d+", f.stem))])
            if not files:
                raise InputError("the folder is not a bag: it has no metadata.yaml, .db3 or .mcap")
        self._ros1 = path.suffix.lower() == ".bag" and not path.is_dir()
        self._types = get_typestore(Stores.ROS1_NOETIC if self._ros1 else Stores.ROS2_JAZZY)
        if self._ros1:
            self._types.register(
                get_types_from_msg("geometry_msgs/TransformStamped[] transforms", _TF)
            )
        self._counts: Counter[tuple[str, str]] = Counter()
        with decoding("a bag"):
            for reader in self._readers():
                for each in reader.connections:
                    self._counts[each.topic, each.msgtype] += each.msgcount
        self.topic = self._choose(topic)

    def _readers(self) -> Iterator[Any]:
        for path in self._paths:
            with (rosbag1 if self._ros1 else rosbag2).Reader(path) as reader:
                yield reader

    def _choose(self, topic: str) -> str:
        clouds = [name for (name, kind), count in self._counts.items() if kind == _CLOUD and count]
        wanted = [name for name in clouds if topic.strip("/") in ("", name.strip("/"))]
        if len(wanted) == 1:
            return wanted[0]
        if not clouds:
            listed = ", ".join(f"{name} ({n} {kind})" for (name, kind), n in self._counts.items())
            raise InputError(f"the bag has no PointCloud2. Its topics: {listed or 'none'}")
        trouble = f"no PointCloud2 on {topic}" if topic else "several PointCloud2 topics"
        raise InputError(f"the bag has {trouble}. Choose with --topic: {', '.join(clouds)}")

    def _messages(self, wanted: Callable[[Any], bool]) -> Iterator[tuple[str, int, Any]]:
        with decoding("a bag"):
            decode = self._types.deserialize_ros1 if self._ros1 else self._types.deserialize_cdr
            for reader in self._readers():
                if connections := list(filter(wanted, reader.connections)):
                    for connection, received, data in reader.messages(connections):
                        kind = _CLOUD if connection.msgtype == _CLOUD else _TF
                        yield connection.topic, received, decode(data, kind)

    def _clouds(self) -> Iterable[tuple[str, int, Any]]:
        messages = self._messages(lambda each: (each.topic, each.msgtype) == (self.topic, _CLOUD))
        return self._watch(messages, self._counts[self.topic, _CLOUD])

    def last_map(self) -> Cloud:
        """The last message that has points."""
        last = None
        for _, _, message in self._clouds():
            if last is None or message.height * message.width:
                last = message
        if last is None:
            raise InputError(f"the bag is damaged: the messages of {self.topic} are missing")
        if (count := self._counts[self.topic, _CLOUD]) > 1:
            self.notes.append(
                f"this is the last of {count} clouds on {self.topic}; if they are scans, use "
                "--accumulate"
            )
        return pointcloud2.decode(last)

    def _usable(self, place: Callable[[Any], tuple[Cloud, str]], kind: str) -> Iterator[Recorded]:
        """`place` gives a message's cloud and frame. One that it cannot is left out and noted."""
        skipped, used = Counter[str](), 0
        for _, received, message in self._clouds():
            start, stamp = time.perf_counter(), message.header.stamp
            try:
                placed = place(message)
            except _UnusableError as error:
                skipped[str(error)] += 1
            else:
                used += 1
                nanoseconds = stamp.sec * 10**9 + stamp.nanosec
                yield Recorded(*placed, nanoseconds, received, time.perf_counter() - start)
        if skipped and not used:
            raise InputError(
                f"no {kind} on {self.topic} can be used: {skipped.most_common()[0][0]}"
            )
        self.notes += [f"{n} {kind}s were left out: {cause}" for cause, n in skipped.most_common(3)]

    def maps(self) -> Iterator[Recorded]:
        return self._usable(lambda each: (_decoded(each), frame_name(each.header.frame_id)), "map")

    def scans(self, map_frame: str = "", metres_per_unit: float = 1) -> Iterator[Recorded]:
        """Each cloud, moved by the bag's transforms into `map_frame`, or else into their root."""
        tree, target = TransformTree(), frame_name(map_frame)
        for topic, _, message in self._messages(lambda c: c.msgtype in (_TF, "tf/msg/tfMessage")):
            for transform in message.transforms:
                tree.add(transform, static=topic.endswith("_static"))

        def place(message: Any) -> tuple[Cloud, str]:
            nonlocal target
            frame = frame_name(message.header.frame_id)
            if not target and frame not in tree:
                self.notes.append(
                    f"the bag has no transform for the frame {frame!r}, so its scans were taken "
                    "to be registered already"
                )
            target = target or tree.ancestry(frame)[-1]
            if (pose := tree.lookup(target, frame, seconds(message.header.stamp))) is None:
                raise _UnusableError("the bag has no transform for their time")
            cloud = _decoded(message)
            return cloud if frame == target else cloud.moved(pose, metres_per_unit), target

        count = 0
        for count, scan in enumerate(self._usable(place, "scan"), 1):  # noqa: B007
            yield scan
        self.notes.append(f"{count} scans were accumulated in the frame {target!r}")


class _UnusableError(Exception):
    """One message is of no use, though the others may be."""


def _decoded(message: Any) -> Cloud:
    try:
        return pointcloud2.decode(message)
    except InputError as error:
        raise _UnusableError(error) from error
