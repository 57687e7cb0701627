"""The node's publishers. A message is made only when someone listens."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Header

from ipca_ros.cloud import Change
from ipca_ros.io.messages import CHANGES, TOPICS, Answer, Topic
from ipca_ros.ros.messages import messages
from ipca_ros.ros.qos import EVENTS, LATCHED, publisher_of
from ipca_ros.ros.serialising import ObjectSerialiser

# A topic that may be held back rests for so many times what its last message took to make. A large
# map's cloud then comes less often, and leaves the time to the scans.
_REST = 6


@dataclass(eq=False)
class _Output:
    topic: Topic
    publisher: Any
    owed: Answer | None = None  # which it has not published
    has_latched: bool = False
    rested: float = 0.0  # when it may next publish, if it is held back


class Outputs:
    """Nothing is published unless it is `open`."""

    def __init__(self, node: Node) -> None:
        self._node, self._open, topics = node, False, list(TOPICS)
        self._lock = threading.RLock()  # keeps a deactivation out of the middle of a message
        self._serialise = ObjectSerialiser()
        if find_spec("vision_msgs"):
            from ipca_ros.ros import detections

            topics += detections.TOPICS
        else:
            node.get_logger().info("vision_msgs is missing, so its topics are too")
        self._outputs = {topic.name: _Output(topic, self._publisher(topic)) for topic in topics}
        self._changes = publisher_of(node, messages.kind(CHANGES), "~/changes", EVENTS)

    def _publisher(self, topic: Topic) -> Any:
        return publisher_of(self._node, messages.kind(topic.kind), f"~/{topic.name}", LATCHED)

    def open(self) -> None:
        self._open = True

    def close(self) -> None:
        """RViz would go on showing objects that nothing keeps up to date."""
        with self._lock:
            for markers in (self._outputs[name].publisher for name in ("markers", "room_markers")):
                if self._open and markers.get_subscription_count():
                    markers.publish(messages.markers(Header(), ()))
            self._open = False

    def destroy(self) -> None:
        self.close()
        for publisher in (self._changes, *(each.publisher for each in self._outputs.values())):
            self._node.destroy_publisher(publisher)

    def publish(self, answer: Answer, may_hold_back: bool = False) -> None:
        """Each message goes out as soon as it is made."""
        for output in self._outputs.values() if self._open else ():
            if output.topic.needs_cloud and answer.result is None:
                continue
            if answer.is_news or output.topic is TOPICS[0]:
                output.owed = answer
            output.rested *= may_hold_back
        self.catch_up()

    def announce(self, header: Header, changes: Sequence[Change]) -> None:
        for each in changes:
            with self._lock:
                if self._open:
                    self._changes.publish(messages.change(header, each))

    def is_behind(self) -> bool:
        """For the executor's thread: whether a listener waits for a message that is due.

        What was latched for a listener who has left is dropped, or the next would get that first.
        """
        with self._lock:
            for output in self._outputs.values() if self._open else ():
                if (
                    output.owed
                    and output.has_latched
                    and not output.publisher.get_subscription_count()
                ):
                    self._node.destroy_publisher(output.publisher)
                    output.publisher, output.has_latched = self._publisher(output.topic), False
            return any(map(self._is_due, self._outputs.values()))

    def _is_due(self, output: _Output) -> bool:
        with self._lock:
            is_wanted = self._open and output.owed and output.publisher.get_subscription_count()
            return bool(is_wanted) and time.monotonic() >= output.rested

    def catch_up(self) -> None:
        for output in filter(self._is_due, self._outputs.values()):
            assert output.owed
            started, answer, output.owed = time.thread_time(), output.owed, None
            if output.topic is TOPICS[0]:
                message = self._serialise(answer.header, answer.objects, answer.classes)
            else:
                message = output.topic.make(messages, answer)
            with self._lock:
                if self._open:
                    output.publisher.publish(message)
                    output.has_latched = True
            output.rested = time.monotonic() + _REST * (time.thread_time() - started)
