"""The node's lifecycle and parameters, and the wiring of its inputs."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import fields
from functools import partial

from rcl_interfaces.msg import SetParametersResult
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from sensor_msgs.msg import PointCloud2

from ipca_ros.config import LIVE_SETTINGS, NodeSettings
from ipca_ros.errors import InputError
from ipca_ros.io.placing import Placement, Trajectory
from ipca_ros.ros import parameters
from ipca_ros.ros.health import Health
from ipca_ros.ros.poses import PathInput, ScanPlacer
from ipca_ros.ros.processor import MapProcessor, cause_of
from ipca_ros.ros.qos import CloudInput, steady_timer
from ipca_ros.ros.services import Services
from ipca_ros.ros.worker import Worker

_SCANS = 50  # that DDS holds for the node
# Seconds between looks for a new listener. Each scan brings one too, and at 10 Hz the timer then
# never runs out: waking rclpy's executor costs more than the look does.
_POLL = 0.15
_BACKLOG = 300  # scans that may wait for the end of a run


class SegmentNode(LifecycleNode):
    def __init__(self) -> None:
        super().__init__("ipca", automatically_declare_parameters_from_overrides=True)
        self._processor: MapProcessor | None = None
        self._active = ExitStack()  # undoes the activation
        self._health = Health(self)
        self._worker = Worker(
            lambda: processor.settings.min_period if (processor := self._processor) else 0
        )
        self._offered = Services(self, self._worker)
        parameters.declare(self)
        self.add_on_set_parameters_callback(self._on_set_parameters)
        self._stalled = False  # by a failed autostart
        self._retry = self.create_guard_condition(self._autostart)
        self._autostart()

    def _autostart(self) -> None:
        # Only a plain false holds it back, so that a wrong value is reported by the configuration.
        if self._processor or self.get_parameter("autostart").value is False:
            return
        self._stalled = self.trigger_configure() != TransitionCallbackReturn.SUCCESS
        if not self._stalled and self.trigger_activate() != TransitionCallbackReturn.SUCCESS:
            self.trigger_cleanup()
            self._stalled = True

    def _on_set_parameters(self, changed: list[Parameter]) -> SetParametersResult:
        before = self._processor.settings if self._processor else NodeSettings()
        try:
            settings = before.updated(parameters.ours(changed))
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        if self._processor is None:
            if self._stalled:  # the new value may be the cure
                self._retry.trigger()
            return SetParametersResult(successful=True)
        for name in {field.name for field in fields(settings)} - LIVE_SETTINGS:
            if getattr(settings, name) != getattr(before, name):
                reason = f"{name} can change only while the node is unconfigured"
                return SetParametersResult(successful=False, reason=reason)
        self._processor.segmenter.settings = settings
        if self._offered.processor:
            self._worker.do(self._processor.follow_settings)
        return SetParametersResult(successful=True)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._health.reset()
        try:
            self._processor = processor = MapProcessor(self, parameters.read(self), self._health)
            if processor.settings.resume:
                self._resume(processor)
        except Exception as error:
            self.on_cleanup(state)
            self._health.fail("setup", f"cannot configure: {cause_of(error)}")
            return TransitionCallbackReturn.FAILURE
        self._health.warn("kernels", processor.segmenter.engine.warning)
        self._health.state, self._health.device = "inactive", str(processor.segmenter.engine.device)
        return TransitionCallbackReturn.SUCCESS

    def _resume(self, processor: MapProcessor) -> None:
        outcome, faults = processor.resume()
        if faults:
            self._health.warn("resume", "; ".join([*faults, outcome]))
        else:
            self.get_logger().info(outcome)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._processor
        try:
            topic = self._connect(self._processor)
        except Exception as error:
            self._active.close()
            self._health.fail("setup", f"cannot activate: {cause_of(error)}")
            return TransitionCallbackReturn.FAILURE
        self._health.clear("setup")
        self._health.state, self._offered.processor = "active", self._processor
        kind = "scans" if self._processor.settings.accumulate else "maps"
        self.get_logger().info(f"waiting for {kind} on {topic}; running on {self._health.device}")
        return TransitionCallbackReturn.SUCCESS

    def _connect(self, processor: MapProcessor) -> str:
        """Returns the input's topic."""
        settings, undo = processor.settings, self._active.callback
        undo(processor.frames.close)
        for name in ("gravity_frame", "robot_frame"):
            if getattr(settings, name):
                processor.frames.listen(name)
        self._poll = steady_timer(self, _POLL, partial(self._look_for_work, processor))
        undo(self.destroy_timer, self._poll)
        receive: Callable[[PointCloud2], None] = partial(self._on_map, processor)
        if settings.accumulate:
            handlers = partial(self._on_scan, processor), partial(processor.skip, "scan")
            placer = ScanPlacer(self, settings, processor.frames, *handlers)
            undo(placer.close)
            receive = placer.add
        if settings.accumulate and settings.path_topic:
            undo(PathInput(self, settings.path_topic, partial(self._on_path, processor)).close)
        depth = _SCANS if settings.accumulate else 1
        source = CloudInput(self, "~/input", receive, depth, partial(self._health.warn, "silence"))
        undo(source.close)
        processor.outputs.open()
        undo(processor.outputs.close)
        undo(self._worker.run_newest, None)
        self._worker.do(processor.follow_settings)
        if processor.known.query():
            self._worker.do(processor.show_known)
        return source.topic

    def _on_map(self, processor: MapProcessor, message: PointCloud2) -> None:
        replaced = self._worker.run_newest(partial(processor.answer_map, message))
        self._health.counts["maps superseded"] += replaced

    def _on_path(self, processor: MapProcessor, decode: Callable[[], Trajectory]) -> None:
        self._worker.do(partial(processor.follow_path, decode))

    def _serve_listeners(self, processor: MapProcessor) -> None:
        if not self._worker.backlog and processor.outputs.is_behind():
            self._worker.do(processor.catch_up)

    def _look_for_work(self, processor: MapProcessor) -> None:
        """That which no input sets off: a new listener, or changes left over from the last scan."""
        self._serve_listeners(processor)
        self._health.pending = processor.has_work_left or self._worker.is_busy
        if processor.has_work_left:
            self._worker.run_newest(processor.answer_scans)

    def _on_scan(self, processor: MapProcessor, scan: PointCloud2, placement: Placement) -> None:
        if self._worker.backlog >= _BACKLOG:
            raise InputError(f"{_BACKLOG} are waiting for a run to end")
        self._poll.reset()
        self._serve_listeners(processor)
        self._health.pending = True
        self._worker.do(partial(processor.add_scan, scan, placement))
        self._worker.run_newest(processor.answer_scans)

    def on_deactivate(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        self._active.close()
        self._health.clear("silence")
        self._health.state, self._offered.processor = "inactive", None
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        if self._processor:
            self._processor.close()
        self._processor, self._health.state = None, "unconfigured"
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._stalled = False
        self.on_deactivate(state)
        self.on_cleanup(state)
        self._health.state = "finalized"
        return TransitionCallbackReturn.SUCCESS

    def destroy_node(self) -> None:
        self.on_deactivate(None)
        self.on_cleanup(None)
        self._health.close()
        # rclpy leaves this holding the node, and Fast DDS's shared memory is then left behind.
        self._state_machine.destroy_when_not_in_use()
        super().destroy_node()
