"""Quality of service: ours, and following a publisher's."""

from collections.abc import Callable
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import PointCloud2

LATCHED = QoSProfile(
    depth=1, reliability=ReliabilityPolicy.RELIABLE, durability=DurabilityPolicy.TRANSIENT_LOCAL
)

_PERIOD = 0.25  # seconds between looks at the publishers
_PATIENCE, _REMINDER = 20, 120  # looks before silence is explained, and between explanations
_CLOUD = "sensor_msgs/msg/PointCloud2"


def steady_timer(node: Node, period: float, callback: Callable[[], None]) -> Any:
    """Simulated time stands still until a bag plays, and goes back when it loops."""
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


class CloudInput:
    """A subscription that asks for the most that all its publishers offer.

    No fixed choice serves: a volatile one misses a map that was latched before it started, and a
    transient-local one does not match a volatile publisher at all.
    """

    def __init__(
        self, node: Node, topic: str, callback: Callable[[PointCloud2], None], depth: int,
        explain: Callable[[str], None],
    ) -> None:  # fmt: skip
        """`explain` is told why there is silence, and given no text when it ends."""
        self._node, self._callback, self._depth, self._explain = node, callback, depth, explain
        self.topic = node.resolve_topic_name(topic)
        self._last: PointCloud2 | None = None
        self._silent_looks = 0
        self._subscribe(ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE)
        self._timer = steady_timer(node, _PERIOD, self._follow)

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        self._node.destroy_subscription(self._subscription)

    def _subscribe(self, reliability: ReliabilityPolicy, durability: DurabilityPolicy) -> None:
        self._policies, self._fresh = (reliability, durability), True
        profile = QoSProfile(depth=self._depth, reliability=reliability, durability=durability)
        self._subscription = self._node.create_subscription(
            PointCloud2, self.topic, self._receive, profile
        )

    def _receive(self, message: PointCloud2) -> None:
        # A new subscription is sent the latched map, which the old one may have had already.
        repeated = self._fresh and message == self._last
        self._last, self._fresh = message, False
        self._explain("")
        if not repeated:
            self._callback(message)

    def _follow(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        offers = [each.qos_profile for each in publishers if each.topic_type == _CLOUD]
        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        latched = all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        policies = (
            ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        if offers and policies != self._policies:
            self._node.destroy_subscription(self._subscription)
            self._subscribe(*policies)

        if self._last and offers:
            self._explain("")
        self._silent_looks = 0 if self._last and offers else self._silent_looks + 1
        # Again now and then, since other topics come and go.
        if self._silent_looks % _REMINDER == _PATIENCE:
            self._explain(self._silence(publishers, reliable))

    def _silence(self, publishers: list[Any], reliable: bool) -> str:
        kinds = {each.topic_type for each in publishers}
        if _CLOUD in kinds:
            lossy = "" if reliable else " It is best effort, which loses large clouds."
            return f"{self.topic} has a publisher, but no cloud has come from it.{lossy}"
        clouds = [
            name
            for name, types in self._node.get_topic_names_and_types()
            if any(
                each.topic_type == _CLOUD and each.node_name != self._node.get_name()
                for each in (
                    self._node.get_publishers_info_by_topic(name) if _CLOUD in types else ()
                )
            )
        ]
        other = f", which carries {', '.join(sorted(kinds))}" if kinds else ""
        return (
            f"nothing publishes a PointCloud2 on {self.topic}{other}; choose the map with topic:=. "
            f"PointCloud2 topics: {', '.join(clouds) or 'none'}"
        )
