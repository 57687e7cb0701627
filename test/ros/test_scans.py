"""Scans to accumulate, and frames."""

from importlib.util import find_spec

import numpy as np
import pytest

pytest.importorskip("ipca_ros.msg", reason="the messages are not built; `make test` builds them")

from geometry_msgs.msg import Quaternion, TransformStamped
from helpers import moved, subset
from ipca_ros.msg import InstanceArray
from ros_helpers import FEW, SCANS, Mapper, centres, connected, diagnosis, map_of
from rosgraph_msgs.msg import Clock
from scipy.spatial.transform import Rotation

from harness.compare import named


def scans_of(room, count):
    """Slices along x, so that no scan shows the room."""
    return [
        subset(room.cloud, rows) for rows in np.array_split(room.cloud.xyz[:, 0].argsort(), count)
    ]


def assert_the_room(peer, objects, result, second, frame="map"):
    peer.until(lambda: objects and objects[-1].header.stamp.sec == second)
    status = diagnosis(peer)
    peer.rest(0.3)
    peer.until(lambda: status()["pending"] == "False")
    assert objects[-1].header.frame_id == frame
    wanted = np.array([each.center for each in named(result)])
    distances = np.linalg.norm(wanted[:, None] - centres(objects[-1].instances), axis=2)
    assert (distances.min(1) < 0.2).mean() > 0.8 and distances.shape[1] <= 1.4 * len(result.objects)


def quaternion(axis, degrees):
    values = Rotation.from_euler(axis, degrees, degrees=True).as_quat().tolist()
    return Quaternion(**dict(zip("xyzw", values, strict=True)))


def transform(parent, child, second=0, x=0, turn=("z", 0)):
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id, message.header.stamp.sec = parent, second
    message.transform.translation.x, message.transform.rotation = float(x), quaternion(*turn)
    return message


def test_fifty_scans_build_the_map_while_the_clock_loops(peer, room, result):
    peer.start("accumulate:=true", "use_sim_time:=true")
    objects, status = peer.listen(InstanceArray, "/ipca/objects"), diagnosis(peer)
    publisher, clock = connected(peer, SCANS), peer.node.create_publisher(Clock, "/clock", 1)
    for second, scan in zip([*range(100, 125), *range(1, 26)], scans_of(room, 50), strict=True):
        tick = Clock()
        tick.clock.sec = second
        clock.publish(tick)
        publisher.publish(map_of(scan, second))
        peer.rest(0.02)
    assert_the_room(peer, objects, result, 25)
    peer.until(lambda: status()["scans added"] == "50")


def test_scans_that_cannot_be_placed_name_the_cure(peer):
    node = peer.start("accumulate:=true")
    connected(peer, SCANS).publish(map_of(FEW, frame="odom"))
    peer.until(lambda: "set map_frame:=odom" in node.log)
    assert ("TF does not lead" if find_spec("tf2_ros") else "needs tf2_ros") in node.log


@pytest.mark.parametrize("frame", ["lidar", "base_link", ""])
def test_a_frame_that_may_move_is_never_advised_for_the_map(peer, frame):
    node = peer.start("accumulate:=true")
    connected(peer, SCANS).publish(map_of(FEW, frame=frame))
    peer.until(lambda: "skipped a scan" in node.log)
    assert "map_frame:=" not in node.log


@pytest.mark.parametrize(
    ("parent", "second", "advice"),
    [("map", 1_700_000_000, "their clocks differ"), ("odom", 3, "set map_frame:=odom")],
)
def test_the_advice_follows_what_tf_holds(peer, parent, second, advice):
    moving = pytest.importorskip("tf2_ros").TransformBroadcaster(peer.node)
    peer.node.create_timer(0.05, lambda: moving.sendTransform(transform(parent, "lidar", second)))
    node = peer.start("accumulate:=true")
    connected(peer, SCANS).publish(map_of(FEW, 3, frame="lidar"))
    peer.until(lambda: "skipped a scan" in node.log)
    assert advice in node.log and "map_frame:=lidar" not in node.log


def test_a_scan_with_the_very_stamp_of_its_only_transform_is_added(peer):
    moving = pytest.importorskip("tf2_ros").TransformBroadcaster(peer.node)
    peer.start("accumulate:=true")
    status, publisher = diagnosis(peer), connected(peer, SCANS)
    peer.until(moving.pub_tf.get_subscription_count)
    peer.rest(0.5)
    # As floats of seconds these round up and down.
    for count, nanosec in enumerate((123_456_900, 223_456_700, 323_456_789), 1):
        scan, pose = map_of(FEW, 1_700_000_000, frame="lidar"), transform("map", "lidar")
        scan.header.stamp.nanosec = nanosec
        pose.header.stamp = scan.header.stamp
        moving.sendTransform(pose)
        publisher.publish(scan)
        peer.until(lambda n=count: status()["scans added"] == str(n) or "skip" in status()[""])
        assert status()["scans skipped"] == "0"


@pytest.mark.skipif(bool(find_spec("tf2_ros")), reason="tf2_ros is installed")
def test_a_missing_library_is_named(peer):
    node = peer.start("accumulate:=true", "sensor_frame:=lidar")
    peer.until(lambda: "sensor_frame needs tf2_ros" in node.log)


def test_registered_scans_are_added_though_their_odometry_never_comes(peer, room, result):
    pytest.importorskip("nav_msgs.msg")
    node = peer.start("accumulate:=true", "odom_topic:=/odom")
    objects = peer.listen(InstanceArray, "/ipca/objects")
    connected(peer, SCANS).publish(map_of(room.cloud, 7))
    assert_the_room(peer, objects, result, 7)
    assert "is not cleared" in node.log and "skipped" not in node.log


def test_tf_places_scans_that_come_early_or_after_a_loop(peer, room, result):
    tf2 = pytest.importorskip("tf2_ros")
    static, moving = tf2.StaticTransformBroadcaster(peer.node), tf2.TransformBroadcaster(peer.node)
    static.sendTransform(transform("base", "lidar", x=0.5))
    node = peer.start("accumulate:=true")
    objects, publisher = peer.listen(InstanceArray, "/ipca/objects"), connected(peer, SCANS)
    seconds = [*range(100, 105), *range(1, 6)]
    for number, (second, scan) in enumerate(zip(seconds, scans_of(room, 10), strict=True)):
        seen = moved(moved(moved(scan, (-number, 0, 0)), degrees=-20 * number), (-0.5, 0, 0))
        publisher.publish(map_of(seen, second, frame="lidar"))
        for _ in range(5):
            peer.rest(0.1)
            moving.sendTransform(transform("map", "base", second, number, ("z", 20 * number)))
    assert_the_room(peer, objects, result, 5)
    assert "skipped" not in node.log


def test_a_scan_older_than_the_tf_buffer_is_skipped_and_the_next_is_not(peer):
    moving = pytest.importorskip("tf2_ros").TransformBroadcaster(peer.node)
    peer.node.create_timer(0.05, lambda: moving.sendTransform(transform("map", "lidar", 500)))
    peer.start("accumulate:=true")
    status, publisher = diagnosis(peer), connected(peer, SCANS)
    for second in (3, 500):
        publisher.publish(map_of(FEW, second, frame="lidar"))
    peer.until(lambda: status()["scans added"] == status()["scans skipped"] == "1")


def test_odometry_places_scans_between_its_own_stamps(peer, room, result):
    kind = pytest.importorskip("nav_msgs.msg").Odometry
    peer.start("accumulate:=true", "odom_topic:=/odom")
    objects, publisher = peer.listen(InstanceArray, "/ipca/objects"), connected(peer, SCANS)
    odometry = peer.node.create_publisher(kind, "/odom", 10)
    peer.until(odometry.get_subscription_count)
    peer.rest(0.5)
    for number, scan in enumerate(scans_of(room, 10), 1):
        seen = moved(moved(scan, (-number, 0, 0)), degrees=-20 * number)
        publisher.publish(map_of(seen, number, frame="base"))
        for time in (number - 0.2, number + 0.2):
            pose = kind(child_frame_id="base")
            pose.header.frame_id = "odom"
            pose.header.stamp.sec, pose.header.stamp.nanosec = int(time), round(time % 1 * 1e9)
            pose.pose.pose.position.x, pose.pose.pose.orientation = time, quaternion("z", 20 * time)
            odometry.publish(pose)
        peer.rest(0.1)
    assert_the_room(peer, objects, result, 10, "odom")


def test_a_gravity_frame_wins_over_the_setting(peer, room, result):
    static = pytest.importorskip("tf2_ros").StaticTransformBroadcaster(peer.node)
    static.sendTransform(transform("map", "level", turn=("y", 37)))
    peer.start("gravity_frame:=level", "up:=-z")
    found = Mapper(peer)(moved(room.cloud, axes="y", degrees=37))
    assert sorted(each.label for each in found) == sorted(each.label for each in result.objects)
