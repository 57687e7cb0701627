"""The node's publishers."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from ipca_ros.cloud import Instance, Segmentation
from ipca_ros.msg import InstanceArray
from ipca_ros.ros.messages import messages
from ipca_ros.ros.qos import LATCHED


class Outputs:
    """Nothing is published unless it is `open`."""

    def __init__(self, node: Node, classes: tuple[str, ...]) -> None:
        kinds = {"objects": InstanceArray, "markers": MarkerArray}
        kinds |= dict.fromkeys(("cloud", "display"), PointCloud2)
        self._node, self._classes, self._open = node, classes, False
        self._lock = threading.Lock()  # keeps a deactivation out of the middle of a message
        self._standard: Any = None
        if find_spec("vision_msgs"):
            from ipca_ros.ros import detections

            self._standard, kinds = detections, kinds | detections.TOPICS
        else:
            node.get_logger().info(
                "vision_msgs is missing, so ~/detections and ~/label_info are too"
            )
        self._publishers = {
            name: node.create_publisher(kind, f"~/{name}", LATCHED) for name, kind in kinds.items()
        }

    def open(self) -> None:
        self._open = True

    def close(self) -> None:
        """RViz would go on showing objects that nothing keeps up to date."""
        with self._lock:
            if self._open and self._publishers["markers"].get_subscription_count():
                self._publishers["markers"].publish(messages.markers(Header(), ()))
            self._open = False

    def destroy(self) -> None:
        self.close()
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)

    def publish(
        self, header: Header, objects: Sequence[Instance], min_score: float,
        result: Segmentation | None = None, height: int = 1,
    ) -> None:  # fmt: skip
        """The most urgent first, each as soon as it is made. Without a `result`, no clouds."""
        makers: dict[str, Callable[[], Any]] = {
            "objects": partial(messages.instance_array, header, objects, self._classes)
        }
        if result:
            makers["cloud"] = partial(messages.labelled_cloud, header, result, height)
        if self._standard:
            makers["detections"] = partial(self._standard.detections, header, objects)
            makers["label_info"] = partial(self._standard.labels, header, self._classes, min_score)
        makers["markers"] = partial(messages.markers, header, objects)
        if result:
            makers["display"] = partial(messages.display_cloud, header, result)
        for name, make in makers.items():
            message = make()
            with self._lock:
                if self._open:
                    self._publishers[name].publish(message)
