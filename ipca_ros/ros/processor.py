"""What the node does with maps and scans, on the worker's thread."""

import copy
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from ipca_ros.cloud import Cloud, Segmentation
from ipca_ros.config import NodeSettings
from ipca_ros.errors import InputError
from ipca_ros.io import pointcloud2
from ipca_ros.io.messages import Answer
from ipca_ros.io.transforms import frame_name
from ipca_ros.maps.accumulation import VoxelMap
from ipca_ros.maps.directions import Up
from ipca_ros.objects.object_map import ObjectMap
from ipca_ros.ros.health import Health
from ipca_ros.ros.messages import nanoseconds
from ipca_ros.ros.outputs import Outputs
from ipca_ros.ros.poses import Frames
from ipca_ros.ros.tracking import FrameTracker
from ipca_ros.segmenter import Segmenter
from ipca_ros.tracker import Tracker

# Settings that can change while the node runs, and leave a map's result as it is.
_PACE = ("threads", "min_period", "autostart")


def cause_of(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    return f"an unexpected error:\n{''.join(traceback.format_exception(error))}"


def header_of(objects: ObjectMap) -> Header:
    header = Header(frame_id=objects.frame)
    header.stamp.sec, header.stamp.nanosec = divmod(objects.stamp, 10**9)
    return header


def _same_results(first: NodeSettings, second: NodeSettings) -> bool:
    return first == second.updated({name: getattr(first, name) for name in _PACE})


class MapProcessor:
    """It lasts from the node's configuration to its cleanup."""

    def __init__(self, node: Node, settings: NodeSettings, health: Health) -> None:
        self.segmenter = Segmenter(settings)
        self.tracker, self.frames = FrameTracker(self.segmenter), Frames(node)
        self.outputs = Outputs(node)
        self._node, self._health = node, health
        self._scans, self._scan_header = self._no_scans(), Header()
        self._shown_with = settings  # those under which the outputs were made
        self._repeat: Callable[[], None] | None = None  # makes the outputs again
        self._closed, self._closing = False, threading.Lock()

    @property
    def settings(self) -> NodeSettings:
        assert isinstance(self.segmenter.settings, NodeSettings)
        return self.segmenter.settings

    def close(self) -> None:
        """A run cannot be interrupted, but from now on nothing is heard of it."""
        with self._closing:
            self._closed = True
        self.outputs.destroy()

    def _no_scans(self) -> VoxelMap:
        settings = self.settings
        return VoxelMap(settings.scan_cell / settings.metres_per_unit, settings.max_cells)

    def skip(self, kind: str, cause: str) -> None:
        """`kind` is map or scan."""
        with self._closing:
            if not self._closed:
                self._health.counts[f"{kind}s skipped"] += 1
                self._health.fail(kind, f"skipped a {kind}: {cause}")

    @contextmanager
    def _surviving(self, kind: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.skip(kind, cause_of(error))

    def answer_map(self, message: PointCloud2) -> None:
        repeat = partial(self.answer_map, message)
        self._repeat = self._repeat or repeat  # if a first map is refused, a setting may cure it
        with self._surviving("map"):
            start = time.perf_counter()
            self._answer(pointcloud2.decode(message), message.header, message.height, [], start)
            self._repeat = repeat

    def add_scan(self, scan: PointCloud2, frame: str, pose: np.ndarray) -> None:
        if self._closed:
            return
        with self._surviving("scan"):
            with self.segmenter.engine.running(self.settings.threads):
                self._scans.add(pointcloud2.decode(scan).moved(pose, self.settings.metres_per_unit))
            self._scan_header = Header(stamp=scan.header.stamp, frame_id=frame)
            with self._closing:
                if not self._closed:
                    self._health.counts["scans added"] += 1
                    self._health.clear("scan")

    def answer_scans(self) -> None:
        self._repeat = self.answer_scans
        with self._surviving("map"):
            start = time.perf_counter()
            with self.segmenter.engine.running(self.settings.threads):
                cloud = self._scans.cloud()
            self._answer(cloud, self._scan_header, 1, self._scans.notes, start)

    def follow_settings(self) -> None:
        """Make the outputs again if a setting has changed them. A latched map comes only once."""
        if self._repeat and not self._closed and not _same_results(self._shown_with, self.settings):
            self._repeat()

    def segment(self, message: PointCloud2) -> Segmentation:
        """One cloud in any frame, apart from the object map."""
        segmenter, settings = copy.copy(self.segmenter), self.settings
        frame = frame_name(message.header.frame_id)
        map_frame = self.tracker.known.frame or frame_name(settings.map_frame)
        anywhere = settings.updated({"region": "", "up": "auto"})
        notes = []
        if frame not in ("", map_frame) and settings != anywhere:
            segmenter.settings = anywhere
            notes.append(f"region and up hold in {map_frame!r}, so not for a cloud in {frame!r}")
        up = self._up(frame or map_frame, notes)
        result = Tracker(segmenter)(pointcloud2.decode(message), up)
        return replace(result, notes=(*notes, *result.notes))

    def reset(self) -> None:
        self.tracker.reset()
        self._scans, self._repeat = self._no_scans(), None
        nothing = self.segmenter(Cloud(np.empty((0, 3), np.float32)))
        header = header_of(self.tracker.known)
        self.outputs.publish(Answer.of(header, nothing, self.settings.min_score))

    def restore(self, saved: ObjectMap) -> None:
        self.tracker.restore(saved)
        self._repeat = self.show_known
        self.show_known()

    def show_known(self) -> None:
        known, self._shown_with = self.tracker.known, self.settings
        least = self._shown_with.min_score
        objects = [each for each in known.query() if each.score >= least]
        classes = self.segmenter.model.config.classes
        self.outputs.publish(Answer(header_of(known), objects, classes, least))

    def _up(self, frame: str, notes: list[str]) -> Up | None:
        try:
            gravity_frame = self.settings.gravity_frame
            return self.frames.up(frame, gravity_frame) if gravity_frame else None
        except InputError as error:
            notes.append(f"gravity_frame was not used: {error}")
            return None

    def _answer(
        self, cloud: Cloud, header: Header, height: int, notes: list[str], start: float
    ) -> None:
        settings, frame = self.settings, frame_name(header.frame_id)
        up = self._up(frame or self.tracker.known.frame, notes) if len(cloud) else None
        result = self.tracker(cloud, frame, nanoseconds(header.stamp), up)
        self.outputs.publish(Answer.of(header, result, settings.min_score, height))
        self._shown_with = settings
        with self._closing:
            if not self._closed:
                self._report(result, notes, time.perf_counter() - start)

    def _report(self, result: Segmentation, notes: list[str], seconds: float) -> None:
        health, points = self._health, len(result.cloud)
        health.counts["maps answered"] += 1
        health.values = {"points": str(points), "objects": str(len(result.objects))}
        health.values |= {f"seconds {stage}": f"{s:.4f}" for stage, s in result.seconds.items()}
        health.clear("map")
        health.warn("notes", "; ".join([*notes, *result.notes]))
        health.publish()
        self._node.get_logger().info(
            f"{len(result.objects)} objects among {points:,} points, "
            f"in {1000 * seconds:.1f} ms (pipeline {1000 * result.seconds['total']:.1f} ms)"
        )
