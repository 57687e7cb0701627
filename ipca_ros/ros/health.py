"""What the node says about itself, in the log and on /diagnostics."""

import threading
import time
from collections import Counter

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from ipca_ros.ros.qos import LATCHED, publisher_of, steady_timer

_REPEAT = 10.0  # seconds before a trouble of one kind is logged again in the same words
_BURST = 5  # or in any words, once it has been logged so often within that time
_COUNTS = ("maps answered", "maps skipped", "maps superseded", "scans added", "scans skipped")


class Health:
    """A trouble has a kind, and stands until that kind is cleared. Safe from any thread."""

    def __init__(self, node: Node) -> None:
        self._node, self._lock = node, threading.RLock()
        self._troubles: dict[str, tuple[bytes, str]] = {}
        self._logged: dict[str, dict[str, float]] = {}
        self.counts = Counter(dict.fromkeys(_COUNTS, 0))
        self.state, self.device = "unconfigured", ""
        self.pending = False  # Some input has yet to show in the outputs.
        self.values: dict[str, str] = {}
        self._publisher = publisher_of(node, DiagnosticArray, "/diagnostics", LATCHED)
        steady_timer(node, 1.0, self.publish)

    def warn(self, kind: str, text: str) -> None:
        """No text clears the trouble."""
        if self._is_news(kind, DiagnosticStatus.WARN, text):
            self._node.get_logger().warning(text)

    def fail(self, kind: str, text: str) -> None:
        if self._is_news(kind, DiagnosticStatus.ERROR, text):
            self._node.get_logger().error(text)

    def clear(self, kind: str) -> None:
        with self._lock:
            self._troubles.pop(kind, None)

    def reset(self) -> None:
        """Forget the troubles and the figures."""
        with self._lock:
            self._troubles, self.values = {}, {}
            self.counts = Counter(dict.fromkeys(_COUNTS, 0))

    def _is_news(self, kind: str, level: bytes, text: str) -> bool:
        if not text:
            self.clear(kind)
            return False
        with self._lock:
            self._troubles[kind], now = (level, text), time.monotonic()
            recent = {t: at for t, at in self._logged.get(kind, {}).items() if now - at < _REPEAT}
            news = text not in recent and len(recent) < _BURST
            self._logged[kind] = recent | {text: now} if news else recent
        return news

    def close(self) -> None:
        """The worker may outlive the node."""
        with self._lock:
            self._publisher = None

    def publish(self) -> None:
        with self._lock:
            troubles = sorted(self._troubles.values(), reverse=True)
            values = {"state": self.state, "device": self.device, "pending": self.pending}
            values |= {**self.counts, **self.values}
        status = DiagnosticStatus(
            level=troubles[0][0] if troubles else DiagnosticStatus.OK,
            name=f"{self._node.get_fully_qualified_name()[1:]}: segmentation",
            message="; ".join(text for _, text in troubles) or self.state,
            hardware_id=self.device,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        with self._lock:
            if self._publisher:
                self._publisher.publish(message)
