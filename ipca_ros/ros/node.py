"""The node: maps in, objects out."""

import threading
import time
import traceback
from functools import partial
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from ipca_ros.errors import InputError
from ipca_ros.io import pointcloud2
from ipca_ros.msg import InstanceArray
from ipca_ros.ros import messages, parameters
from ipca_ros.ros.qos import LATCHED, MapInput
from ipca_ros.ros.worker import NewestWins
from ipca_ros.segmenter import Segmenter

_OUTPUTS = {
    "cloud": PointCloud2,
    "display": PointCloud2,
    "markers": MarkerArray,
    "objects": InstanceArray,
}
_FIXED_ONCE_CONFIGURED = ("model", "device", "engine", "precision")


class SegmentNode(LifecycleNode):
    def __init__(self) -> None:
        super().__init__("ipca", automatically_declare_parameters_from_overrides=True)
        self._segmenter: Segmenter | None = None
        self._input: MapInput | None = None
        self._outputs: dict[str, Any] = {}
        self._publishing = threading.Lock()  # keeps a deactivation out of the middle of a result
        self._worker = NewestWins()
        parameters.declare(self)
        self.add_on_set_parameters_callback(self._on_set_parameters)
        self._stalled = False  # by a failed autostart
        self._retry = self.create_guard_condition(self._autostart)
        self._autostart()

    def _autostart(self) -> None:
        # Only a plain false holds it back, so that a wrong value is reported by the configuration.
        wanted = self._segmenter is None and self.get_parameter("autostart").value is not False
        self._stalled = wanted and self.trigger_configure() != TransitionCallbackReturn.SUCCESS
        if wanted and not self._stalled:
            self.trigger_activate()

    def _on_set_parameters(self, changed: list[Parameter]) -> SetParametersResult:
        values = parameters.ours(changed)
        try:
            settings = (
                self._segmenter.settings if self._segmenter else parameters.NodeSettings()
            ).updated(values)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        if self._segmenter is None:
            if self._stalled:  # the new value may be the cure
                self._retry.trigger()
            return SetParametersResult(successful=True)
        for name in _FIXED_ONCE_CONFIGURED:
            if getattr(settings, name) != getattr(self._segmenter.settings, name):
                reason = f"{name} can change only while the node is unconfigured"
                return SetParametersResult(successful=False, reason=reason)
        self._segmenter.settings = settings
        return SetParametersResult(successful=True)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            self._segmenter = Segmenter(parameters.read(self))
        except InputError as error:
            self.get_logger().error(f"cannot configure: {error}")
            return TransitionCallbackReturn.FAILURE
        if self._segmenter.engine.warning:
            self.get_logger().warning(self._segmenter.engine.warning)
        self._outputs = {
            name: self.create_publisher(kind, f"~/{name}", LATCHED)
            for name, kind in _OUTPUTS.items()
        }
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._input = MapInput(
            self, "~/input", lambda map_: self._worker.submit(partial(self._segment, map_))
        )
        assert self._segmenter
        self.get_logger().info(
            f"waiting for maps on {self._input.topic}; running on {self._segmenter.model.device}"
        )
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        with self._publishing:
            if self._input:
                self._input.close()
            self._input = None
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._segmenter = None
        while self._outputs:
            self.destroy_publisher(self._outputs.popitem()[1])
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._stalled = False
        self.on_deactivate(state)
        return self.on_cleanup(state)

    def destroy_node(self) -> None:
        self.on_deactivate(None)
        super().destroy_node()

    def _segment(self, map_: PointCloud2) -> None:
        """On the worker's thread, which must outlive any map."""
        try:
            self._segment_and_publish(map_)
        except InputError as error:
            self.get_logger().error(f"skipped a map: {error}")
        except Exception:
            self.get_logger().error(
                f"skipped a map after an unexpected error:\n{traceback.format_exc()}"
            )

    def _segment_and_publish(self, map_: PointCloud2) -> None:
        segmenter = self._segmenter
        if segmenter is None or self._input is None:
            return
        start = time.perf_counter()
        result = segmenter(pointcloud2.decode(map_))
        outgoing = {  # the most urgent first, each sent as soon as it is made
            "objects": partial(messages.instance_array, map_.header),
            "cloud": partial(messages.labelled_cloud, map_),
            "markers": partial(messages.markers, map_.header),
            "display": partial(messages.display_cloud, map_.header),
        }
        with self._publishing:
            if self._input is None:
                return
            for name, make in outgoing.items():
                self._outputs[name].publish(make(result))
            for note in result.notes:
                self.get_logger().warning(note)
            self.get_logger().info(
                f"{len(result.objects)} objects among {len(result.cloud):,} points, "
                f"in {1000 * (time.perf_counter() - start):.1f} ms "
                f"(pipeline {1000 * result.seconds['total']:.1f} ms)"
            )
