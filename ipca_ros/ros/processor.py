"""What the node does with maps and scans, on the worker's thread."""

import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from ipca_ros.cloud import Cloud
from ipca_ros.config import NodeSettings
from ipca_ros.errors import InputError
from ipca_ros.io import pointcloud2
from ipca_ros.io.transforms import frame_name
from ipca_ros.maps.accumulation import VoxelMap
from ipca_ros.maps.directions import Up
from ipca_ros.objects.object_map import ObjectMap
from ipca_ros.ros.health import Health
from ipca_ros.ros.outputs import Outputs
from ipca_ros.ros.poses import Frames
from ipca_ros.segmenter import Segmenter
from ipca_ros.tracker import Tracker


def cause_of(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    return f"an unexpected error:\n{''.join(traceback.format_exception(error))}"


class MapProcessor:
    def __init__(self, node: Node, settings: NodeSettings, health: Health) -> None:
        self.segmenter = Segmenter(settings)
        self.tracker, self.frames = Tracker(self.segmenter), Frames(node)
        self.outputs = Outputs(node, self.segmenter.model.config.classes)
        self.header = Header()  # of the newest map
        self._node, self._health = node, health
        self._scans, self._scan_header = self._no_scans(), Header()
        self._other_frame = ObjectMap()

    @property
    def settings(self) -> NodeSettings:
        assert isinstance(self.segmenter.settings, NodeSettings)
        return self.segmenter.settings

    def _no_scans(self) -> VoxelMap:
        settings = self.settings
        return VoxelMap(settings.scan_cell / settings.metres_per_unit, settings.max_cells)

    def skip(self, kind: str, cause: str) -> None:
        """`kind` is map or scan."""
        self._health.counts[f"{kind}s skipped"] += 1
        self._health.fail(kind, f"skipped a {kind}: {cause}")

    @contextmanager
    def _surviving(self, kind: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.skip(kind, cause_of(error))

    def answer_map(self, message: PointCloud2) -> None:
        with self._surviving("map"):
            start = time.perf_counter()
            self._answer(pointcloud2.decode(message), message.header, message.height, [], start)

    def add_scan(self, scan: PointCloud2, frame: str, pose: np.ndarray) -> None:
        with self._surviving("scan"):
            with self.segmenter.engine.running(self.settings.threads):
                self._scans.add(pointcloud2.decode(scan).moved(pose, self.settings.metres_per_unit))
            self._scan_header = Header(stamp=scan.header.stamp, frame_id=frame)
            self._health.counts["scans added"] += 1
            self._health.clear("scan")

    def answer_scans(self) -> None:
        with self._surviving("map"):
            start = time.perf_counter()
            with self.segmenter.engine.running(self.settings.threads):
                cloud = self._scans.cloud()
            self._answer(cloud, self._scan_header, 1, self._scans.notes, start)

    def reset(self) -> None:
        self.tracker.reset()
        self._scans, self._other_frame = self._no_scans(), ObjectMap()
        nothing = self.segmenter(Cloud(np.empty((0, 3), np.float32)))
        self.outputs.publish(self.header, (), self.settings.min_score, nothing)

    def restore(self, saved: ObjectMap) -> None:
        self.tracker.objects.replace_with(saved)
        self.header = Header(stamp=self._node.get_clock().now().to_msg(), frame_id=saved.frame)
        self.show_known()

    def show_known(self) -> None:
        self.outputs.publish(self.header, self.tracker.objects.query(), self.settings.min_score)

    def _up(self, frame: str, notes: list[str]) -> Up | None:
        try:
            gravity_frame = self.settings.gravity_frame
            return self.frames.up(frame, gravity_frame) if gravity_frame else None
        except InputError as error:
            notes.append(f"gravity_frame was not used: {error}")
            return None

    def _enter(self, frame: str, notes: list[str]) -> None:
        """Objects of two frames cannot be compared. Those of the last other one are put aside."""
        objects, aside = self.tracker.objects, ObjectMap()
        if objects.frame not in ("", frame):
            notes.append(f"the frame changed from {objects.frame!r}, whose objects are put aside")
            aside.replace_with(objects)
            self.tracker.reset()
            if self._other_frame.frame == frame:
                objects.replace_with(self._other_frame)
            self._other_frame = aside
        objects.frame = frame

    def _answer(
        self, cloud: Cloud, header: Header, height: int, notes: list[str], start: float
    ) -> None:
        up = None
        if len(cloud):
            self._enter(frame_name(header.frame_id), notes)
            self.header, up = header, self._up(header.frame_id, notes)
        result, health = self.tracker(cloud, up), self._health
        self.outputs.publish(header, result.objects, self.settings.min_score, result, height)
        seconds = time.perf_counter() - start

        health.counts["maps answered"] += 1
        health.values = {"points": str(len(cloud)), "objects": str(len(result.objects))}
        health.values |= {f"seconds {stage}": f"{s:.4f}" for stage, s in result.seconds.items()}
        health.clear("map")
        health.warn("notes", "; ".join([*notes, *result.notes]))
        health.publish()
        self._node.get_logger().info(
            f"{len(result.objects)} objects among {len(cloud):,} points, "
            f"in {1000 * seconds:.1f} ms (pipeline {1000 * result.seconds['total']:.1f} ms)"
        )
