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

from ipca_ros.cloud import Cloud, Instance, Segmentation
from ipca_ros.config import NodeSettings
from ipca_ros.errors import InputError
from ipca_ros.io import pointcloud2
from ipca_ros.io.messages import Answer
from ipca_ros.io.placing import Placement, Trajectory
from ipca_ros.io.transforms import frame_name
from ipca_ros.live.autosave import Autosave
from ipca_ros.live.state import State, StateFolder
from ipca_ros.maps.directions import Up
from ipca_ros.objects.object_map import ObjectMap
from ipca_ros.ros.health import Health
from ipca_ros.ros.outputs import Outputs
from ipca_ros.ros.poses import Frames
from ipca_ros.ros.sources import Run, Scans, WholeMaps, header_of
from ipca_ros.segmenter import Segmenter
from ipca_ros.tracker import Tracker

# Settings that can change while the node runs, and leave a map's result as it is.
_PACE = ("threads", "min_period", "autostart")
_IDLE = 0.4  # seconds without a scan, after which none is waited for to settle a doubt
_LOG_PERIOD = 5.0  # seconds between lines about scans, whose runs come several times a second


def cause_of(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    return f"an unexpected error:\n{''.join(traceback.format_exception(error))}"


def _same_results(first: NodeSettings, second: NodeSettings) -> bool:
    return first == second.updated({name: getattr(first, name) for name in _PACE})


class MapProcessor:
    """It lasts from the node's configuration to its cleanup."""

    def __init__(self, node: Node, settings: NodeSettings, health: Health) -> None:
        self.segmenter = Segmenter(settings)
        self._node, self._health = node, health
        self._source: WholeMaps | Scans = (
            Scans(self.segmenter, lambda: self._autosave.begin_anew())
            if settings.accumulate
            else WholeMaps(self.segmenter)
        )
        self.folder = StateFolder(settings.state_dir, node.get_fully_qualified_name())
        self.frames, self.outputs = Frames(node), Outputs(node)
        complain = partial(health.warn, "saving")
        self._autosave = Autosave(self.folder, settings.save_period, self.state, complain)
        self._shown_with = settings  # those under which the outputs were made
        self._last_scan = self._logged = -float("inf")
        self._closed, self._closing = False, threading.Lock()

    @property
    def settings(self) -> NodeSettings:
        assert isinstance(self.segmenter.settings, NodeSettings)
        return self.segmenter.settings

    @property
    def known(self) -> ObjectMap:
        """For any thread."""
        return self._source.known.copy()

    def state(self) -> State:
        return self._source.state()

    def close(self) -> None:
        """A run cannot be interrupted, but from now on nothing is heard of it."""
        with self._closing:
            self._closed = True
        self.outputs.destroy()
        self._autosave.close()

    def skip(self, kind: str, cause: str) -> None:
        """`kind` is map, scan or path."""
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
        assert isinstance(self._source, WholeMaps)
        self._tell(partial(self._source.answer, message))

    def add_scan(self, scan: PointCloud2, placement: Placement) -> None:
        assert isinstance(self._source, Scans)
        if self._closed:
            return
        with self._surviving("scan"):
            self._last_scan = time.monotonic()
            self._source.add(scan, placement)
            with self._closing:
                if not self._closed:
                    self._health.counts["scans added"] += 1
                    self._health.clear("scan")

    def follow_path(self, decode: Callable[[], Trajectory]) -> None:
        assert isinstance(self._source, Scans)
        with self._surviving("path"):
            self._source.follow(decode())
            self._health.clear("path")

    @property
    def has_work_left(self) -> bool:
        """Whether changes wait to be looked at, though no scan comes to set off a run."""
        return isinstance(self._source, Scans) and self._source.pending

    def answer_scans(self) -> None:
        assert isinstance(self._source, Scans)
        is_idle = time.monotonic() > self._last_scan + _IDLE
        self._tell(partial(self._source.update, is_idle=is_idle), may_hold_back=not is_idle)

    def catch_up(self) -> None:
        with self._surviving("map"), self.segmenter.engine.running(self.settings.threads):
            self.outputs.catch_up()

    def follow_settings(self) -> None:
        """Make the outputs again if a setting has changed them."""
        if not self._closed and not _same_results(self._shown_with, self.settings):
            self._tell(partial(self._source.again, anew=True))

    def segment(self, message: PointCloud2) -> Segmentation:
        """One cloud in any frame, apart from the object map."""
        segmenter, settings = copy.copy(self.segmenter), self.settings
        frame = frame_name(message.header.frame_id)
        map_frame = self.known.frame or frame_name(settings.map_frame)
        anywhere = settings.updated({"region": "", "up": "auto"})
        notes = []
        if frame not in ("", map_frame) and settings != anywhere:
            notes.append(f"region and up hold in {map_frame!r}, so not for a cloud in {frame!r}")
            settings = anywhere
        segmenter.settings = replace(settings, language_model="")
        up = self._up(notes, frame or map_frame)
        result = Tracker(segmenter)(pointcloud2.decode_stamped(message), up)
        return replace(result, notes=(*notes, *result.notes))

    def edit(self, action: Callable[[ObjectMap], Instance]) -> Instance:
        """The correction is on disk, and in the outputs, by the time that this returns."""
        edited: list[Instance] = []
        self._source.change(lambda objects: edited.append(action(objects)))
        self.outputs.announce(header_of(self.known), self.known.changes)
        self._tell(partial(self._source.again, anew=False))
        self._autosave.save()
        return edited[0]

    def position(self) -> tuple[float, ...] | None:
        """The robot's, in metres in the map's frame, if it is known."""
        if robot := frame_name(self.settings.robot_frame):
            return tuple(self.frames.lookup(self.known.frame, robot, 0)[:3, 3].tolist())
        return None if self._source.position is None else tuple(self._source.position.tolist())

    def reset(self) -> None:
        self._autosave.begin_anew()
        self._source.reset()
        nothing, header = self.segmenter(Cloud(np.empty((0, 3), np.float32))), header_of(self.known)
        self.outputs.publish(Answer.of(header, nothing, self.settings.min_score))
        self.outputs.announce(header, self.known.changes)

    def restore(self, state: State) -> None:
        self._autosave.begin_anew()
        self._source.restore(state)
        self.show_known()
        self.outputs.announce(header_of(self.known), self.known.changes)

    def resume(self) -> tuple[str, list[str]]:
        """What was done, and what was found to be damaged."""
        state, path, faults = self.folder.last_good(self.settings, self.settings.accumulate)
        if state:
            self._source.restore(state)
        if state and path == self.folder.automatic:
            self._autosave.go_on_with(state)
        self._source.change(lambda objects: objects.skip_ids(self.folder.next_id()))
        return f"resumed from {path}" if state else "no save was resumed", faults

    def show_known(self) -> None:
        self._tell(lambda _: self._source.as_known())

    def _up(self, notes: list[str], frame: str) -> Up | None:
        try:
            gravity_frame = self.settings.gravity_frame
            return self.frames.up(frame, gravity_frame) if gravity_frame and frame else None
        except InputError as error:
            notes.append(f"gravity_frame was not used: {error}")
            return None

    def _tell(self, work: Callable[..., Run | None], may_hold_back: bool = False) -> None:
        """`work` is given a function from a frame to the direction of gravity in it."""
        settings, start, notes = self.settings, time.perf_counter(), list[str]()
        with self._surviving("map"):
            if self._closed or not (run := work(partial(self._up, notes))):
                return
            known, self._shown_with = self.known, settings
            self._autosave.reserve(known.ledger.next_id)
            answer = Answer(
                run.header, run.objects, known.classes, settings.min_score, known.rooms,
                run.result, run.height, run.is_news,
            )  # fmt: skip
            self.outputs.publish(answer, may_hold_back)
            self.outputs.announce(run.header, run.changes)
            with self._closing:
                if not self._closed and run.seconds:
                    notes += [*run.notes, *filter(None, [known.search.fault])]
                    self._report(run, notes, time.perf_counter() - start)

    def _report(self, run: Run, notes: list[str], seconds: float) -> None:
        health, objects = self._health, len(run.objects)
        health.counts["maps answered"] += 1
        health.values = {"points": str(run.points), "objects": str(objects)}
        health.values |= {f"seconds {stage}": f"{s:.4f}" for stage, s in run.seconds.items()}
        health.clear("map")
        health.warn("notes", "; ".join(notes))
        health.publish()
        if not self.settings.accumulate or time.monotonic() > self._logged + _LOG_PERIOD:
            self._logged = time.monotonic()
            self._node.get_logger().info(
                f"{objects} objects among {run.points:,} points, "
                f"in {1000 * seconds:.1f} ms (pipeline {1000 * run.seconds['total']:.1f} ms)"
            )
