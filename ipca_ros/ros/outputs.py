"""The node's publishers."""

import threading
from importlib.util import find_spec

from rclpy.node import Node
from std_msgs.msg import Header

from ipca_ros.io.messages import TOPICS, Answer
from ipca_ros.ros.messages import messages
from ipca_ros.ros.qos import LATCHED


class Outputs:
    """Nothing is published unless it is `open`."""

    def __init__(self, node: Node) -> None:
        self._node, self._open, self._topics = node, False, list(TOPICS)
        self._lock = threading.Lock()  # keeps a deactivation out of the middle of a message
        if find_spec("vision_msgs"):
            from ipca_ros.ros import detections

            self._topics += detections.TOPICS
        else:
            node.get_logger().info("vision_msgs is missing, so its topics are too")
        self._publishers = {
            topic.name: node.create_publisher(messages.kind(topic.kind), f"~/{topic.name}", LATCHED)
            for topic in self._topics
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

    def publish(self, answer: Answer) -> None:
        """Each message goes out as soon as it is made."""
        for topic in self._topics:
            message = topic.make(messages, answer)
            with self._lock:
                if self._open and message is not None:
                    self._publishers[topic.name].publish(message)
