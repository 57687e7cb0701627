"""Quality of service: ours, and following a publisher's."""

import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.publisher import PublisherEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks
from sensor_msgs.msg import PointCloud2

LATCHED = QoSProfile(
    depth=1, reliability=ReliabilityPolicy.RELIABLE, durability=DurabilityPolicy.TRANSIENT_LOCAL
)

# Changes must not displace each other. A late listener gets the last so many.
EVENTS = QoSProfile(
    depth=1000, reliability=ReliabilityPolicy.RELIABLE, durability=DurabilityPolicy.TRANSIENT_LOCAL
)

_PERIOD = 0.25  # seconds between looks at the publishers
_PATIENCE, _REMINDER = 20, 120  # looks before silence is explained, and between explanations
_CLOUD = "sensor_msgs/msg/PointCloud2"
_REMEMBERED = 500  # clouds; ten times as many as a subscription's queue holds

Policies = tuple[ReliabilityPolicy, DurabilityPolicy]


def steady_timer(node: Node, period: float, callback: Callable[[], None]) -> Any:
    """Simulated time stands still until a bag plays, and goes back when it loops."""
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def publisher_of(node: Node, kind: Any, topic: str, profile: QoSProfile) -> Any:
    """Without rclpy's watch for listeners that do not fit, which costs at each wake.

    A reliable, latched publisher fits every kind of reliability and durability.
    """
    unwatched = PublisherEventCallbacks(use_default_callbacks=False)
    return node.create_publisher(kind, topic, profile, event_callbacks=unwatched)


def _policies_for(offer: QoSProfile) -> Policies:
    """The most that a subscription can ask of a publisher."""
    reliable = offer.reliability == ReliabilityPolicy.RELIABLE
    latched = offer.durability == DurabilityPolicy.TRANSIENT_LOCAL
    return (
        ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )


class CloudInput:
    """One subscription for each kind of publisher on a topic, and each cloud passed on once.

    No single one serves. A volatile one misses a map that was latched before it started, and a
    best-effort one loses large maps, but the stricter kinds do not match the laxer publishers.
    """

    def __init__(
        self, node: Node, topic: str, callback: Callable[[PointCloud2], None], depth: int,
        explain: Callable[[str], None],
    ) -> None:  # fmt: skip
        """`explain` is told why there is silence, and given no text when it ends."""
        self._node, self._callback, self._depth, self._explain = node, callback, depth, explain
        self.topic = node.resolve_topic_name(topic)
        self._subscriptions: dict[Policies, Any] = {}
        self._carriers: dict[tuple[Any, ...], Policies] = {}  # by which each cloud first came
        self._silent_looks = 0
        self._subscribe({(ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE)})
        self._timer = steady_timer(node, _PERIOD, self._follow)

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        self._subscribe(set())

    def _subscribe(self, wanted: set[Policies]) -> None:
        for policies in self._subscriptions.keys() - wanted:
            self._node.destroy_subscription(self._subscriptions.pop(policies))
        for policies in wanted - self._subscriptions.keys():
            reliability, durability = policies
            self._subscriptions[policies] = self._node.create_subscription(
                PointCloud2,
                self.topic,
                partial(self._receive, policies),
                QoSProfile(depth=self._depth, reliability=reliability, durability=durability),
                # rclpy would warn of each publisher that another of the subscriptions serves.
                event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            )

    def _receive(self, policies: Policies, message: PointCloud2) -> None:
        """A cloud that comes again is an echo, unless it comes by the same subscription."""
        stamp = message.header.stamp
        identity = stamp.sec, stamp.nanosec, message.header.frame_id, zlib.crc32(message.data)
        carrier = self._carriers.pop(identity, policies)
        self._carriers[identity] = carrier if carrier in self._subscriptions else policies
        if len(self._carriers) > _REMEMBERED:
            del self._carriers[next(iter(self._carriers))]
        self._explain("")
        if carrier == policies:
            self._callback(message)

    def _follow(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        offers = [each.qos_profile for each in publishers if each.topic_type == _CLOUD]
        if offers:
            self._subscribe({_policies_for(offer) for offer in offers})

        is_fed = bool(self._carriers and offers)
        if is_fed:
            self._explain("")
        self._silent_looks = 0 if is_fed else self._silent_looks + 1
        # Again now and then, since other topics come and go.
        if self._silent_looks % _REMINDER == _PATIENCE:
            reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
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
