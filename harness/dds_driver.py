"""A mapper that sends the real node registered scans, odometry and a path, as LIO-SAM does."""

import time

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from ipca_ros.msg import InstanceArray
from nav_msgs.msg import Odometry, Path
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message, serialize_message
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from harness.drivers import registered
from harness.tours import RATE, START
from ipca_ros.cloud import Hypothesis, Instance, Segmentation
from ipca_ros.evaluation.over_time import Stability
from ipca_ros.io import pointcloud2
from ipca_ros.io.fields import to_table
from ipca_ros.io.transforms import nanoseconds
from ipca_ros.ros.messages import messages
from ipca_ros.ros.qos import LATCHED

_QUIET = 2.5  # seconds without new objects, after which the node has settled


def _header(stamp):
    return Header(frame_id="map", stamp=messages.time(int(stamp)))


def _pose(matrix):
    turn = Rotation.from_matrix(matrix[:3, :3]).as_quat()
    return messages.pose_at(matrix[:3, 3].tolist(), turn.tolist())


class OverDds:
    """With a `rate` in scans a second; 0 sends each few scans once the node has the last.

    Unless it is `watching`, it reads only the objects' stamp. Decoding a building's objects in
    Python would hold up its own scans.
    """

    parameters = "accumulate:=true", "odom_topic:=/odom", "path_topic:=/path", "up:=z"

    def __init__(self, peer, *parameters, rate=RATE, watching=True):
        self.peer, self.node, self._rate = peer, peer.start(*self.parameters, *parameters), rate
        self.stability, self.status, self._watching = Stability(), {}, watching
        self._last = serialize_message(InstanceArray())
        self.delays = []  # seconds from each scan's publication to the first objects that have it
        self._sent, self._count, self._heard, self._due = {}, 0, 0.0, 0.0
        profile, node = QoSProfile(depth=100), peer.node
        self._subscriptions = [
            node.create_subscription(
                InstanceArray, "/ipca/objects", self._on_objects, LATCHED, raw=True
            ),
            node.create_subscription(DiagnosticArray, "/diagnostics", self._on_status, LATCHED),
        ]
        self._publishers = self.scans, self._odometry, self._paths = [
            node.create_publisher(kind, topic, profile)
            for kind, topic in ((PointCloud2, "/map"), (Odometry, "/odom"), (Path, "/path"))
        ]
        peer.until(self.scans.get_subscription_count)
        peer.rest(1)

    def close(self, *signal):
        self.node.stop(*signal)
        for each in self._subscriptions:
            self.peer.node.destroy_subscription(each)
        for each in self._publishers:
            self.peer.node.destroy_publisher(each)

    @property
    def last(self):
        return deserialize_message(self._last, InstanceArray)

    def _on_objects(self, data):
        self._last, self._heard = data, time.monotonic()
        newest = nanoseconds(deserialize_message(data, Header).stamp)  # The header comes first.
        for stamp in [each for each in self._sent if each <= newest]:
            self.delays.append(self._heard - self._sent.pop(stamp))
        if self._count and self._watching:
            self.stability.add(self.last.instances, (self._newest - START) / 1e9)

    def _on_status(self, message):
        self.status = {each.key: each.value for each in message.status[0].values}
        self.status[""] = message.status[0].message

    def add(self, cloud, pose, odom=None):
        if self._rate:
            self._due = max(self._due + 1 / self._rate, time.monotonic() - 0.2)
            self.peer.until(lambda: time.monotonic() >= self._due, 0.005)
        elif self._count % 20 == 0:
            self._until_added()
        self.send(cloud, pose, odom)
        self._sent[cloud.stamp], self._newest = time.monotonic(), cloud.stamp
        self._count += 1

    def send(self, cloud, pose, odom):
        header, odometry = _header(cloud.stamp), Odometry(child_frame_id="sensor")
        odometry.header, odometry.pose.pose = header, _pose(pose)
        self._odometry.publish(odometry)
        self.scans.publish(messages.cloud(header, to_table(registered(cloud, pose), True)))

    def _until_added(self):
        fates = "scans added", "scans skipped"
        self.peer.until(lambda: sum(int(self.status.get(each, 0)) for each in fates) >= self._count)

    def follow_path(self, stamps, poses, stamp):
        self._until_added()
        listed = [
            PoseStamped(header=_header(at), pose=_pose(pose))
            for at, pose in zip(stamps, poses, strict=True)
        ]
        self._paths.publish(Path(header=_header(stamp), poses=listed))
        self.peer.rest(0.1)

    def _until_idle(self):
        self._until_added()
        self.peer.until(lambda: self.status.get("pending") == "False")

    def objects(self):
        self._until_idle()
        return self.last.instances

    def finish(self):
        """It listens to the cloud only now, as a late listener."""
        self._until_idle()
        self.peer.until(lambda: time.monotonic() > self._heard + _QUIET)
        clouds = []
        listener = self.peer.node.create_subscription(
            PointCloud2, "/ipca/cloud", clouds.append, LATCHED
        )
        message = self.peer.until(lambda: clouds)[0]
        self.peer.node.destroy_subscription(listener)
        (offset,) = (each.offset for each in message.fields if each.name == "instance")
        ids = np.ndarray(message.width, np.uint32, message.data, offset, message.point_step)
        objects = tuple(
            Instance(
                each.id, each.label, each.score,
                tuple(Hypothesis(h.label, h.score) for h in each.hypotheses), (), (), (),
                int((ids == each.id).sum()), name=each.name,
            )
            for each in self.last.instances
        )  # fmt: skip
        cloud = pointcloud2.decode(message)
        return Segmentation(cloud, ids, ids, ids, tuple(self.last.classes), objects, (), {})
