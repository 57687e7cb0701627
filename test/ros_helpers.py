"""For the tests of the node. Import it only once the messages are known to be built."""

import sys

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from ipca_ros.msg import InstanceArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from ipca_ros import Cloud
from ipca_ros.io.fields import to_table
from ipca_ros.ros.messages import messages

VOLATILE = QoSProfile(depth=1)
SCANS = QoSProfile(depth=100)
FEW = Cloud(np.eye(3))


def map_of(cloud, second=1, height=1, frame="map"):
    header = Header(frame_id=frame)
    header.stamp.sec = second
    return messages.cloud(header, to_table(cloud, packed_colour=True), height)


def field(message, name, kind):
    (offset,) = (each.offset for each in message.fields if each.name == name)
    return np.ndarray(
        message.width * message.height, kind, message.data, offset, message.point_step
    )


def connected(peer, qos):
    publisher = peer.node.create_publisher(PointCloud2, "/map", qos)
    peer.until(publisher.get_subscription_count)
    return publisher


def set_parameter(peer, name, value):
    parameters = [Parameter(name, value=value).to_parameter_msg()]
    return peer.call(SetParameters, "/ipca/set_parameters", parameters=parameters).results[0]


def change_state(peer, *steps):
    for step in steps:
        transition = Transition(id=getattr(Transition, f"TRANSITION_{step}"))
        assert peer.call(ChangeState, "/ipca/change_state", transition=transition).success


_WAITS_WHILE_HELD = """
import pathlib, time
from ipca_ros import Tracker
from ipca_ros.ros.main import segment_node
track = Tracker.__call__
def held(*given):
    result = track(*given)
    while pathlib.Path("hold").exists():
        pathlib.Path("held").touch()
        time.sleep(0.02)
    return result
Tracker.__call__ = held
segment_node()
"""


class HeldNode:
    """A node whose run can be kept from ending. `folder` is the peer's."""

    def __init__(self, peer, folder):
        self.peer, self.folder = peer, folder
        remapping = "--ros-args", "-r", "~/input:=/map"
        self.process = peer.run(sys.executable, "-c", _WAITS_WHILE_HELD, *remapping)

    def hold(self, publisher, message):
        (self.folder / "hold").touch()
        publisher.publish(message)
        self.peer.until((self.folder / "held").exists)

    def release(self):
        (self.folder / "hold").unlink()


def diagnosis(peer):
    """A function that gives the newest status's values, with its level and message."""
    heard = peer.listen(DiagnosticArray, "/diagnostics")

    def newest():
        (status,) = peer.until(lambda: heard)[-1].status
        return {v.key: v.value for v in status.values} | {"level": status.level, "": status.message}

    return newest


class Mapper:
    """Sends a map, and waits for the node's objects."""

    def __init__(self, peer):
        self.peer, self.second = peer, 0
        self.heard, self.publisher = (
            peer.listen(InstanceArray, "/ipca/objects"),
            connected(peer, VOLATILE),
        )

    def __call__(self, cloud, frame="map"):
        self.second += 1
        self.publisher.publish(map_of(cloud, self.second, frame=frame))
        self.peer.until(lambda: self.heard and self.heard[-1].header.stamp.sec == self.second)
        return self.heard[-1].instances


def ids(instances):
    return [each.id for each in instances]


def centres(instances):
    return np.array([[getattr(each.pose.position, axis) for axis in "xyz"] for each in instances])
