"""A tour through the real node, and what is left after a stop."""

import signal

import numpy as np
import pytest

pytest.importorskip("ipca_ros.msg", reason="the messages are not built; `make test` builds them")
pytest.importorskip("nav_msgs.msg")

from geometry_msgs.msg import TransformStamped
from halls import living_room
from ipca_ros.msg import Change
from ipca_ros.srv import Edit, State
from ros_helpers import ids
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header

from harness.dds_driver import OverDds
from ipca_ros.io.fields import to_table
from ipca_ros.ros.messages import messages
from ipca_ros.ros.qos import EVENTS


def test_a_path_closes_the_loop_and_every_change_is_told(peer):
    driver, changes = OverDds(peer, rate=0), []
    peer.node.create_subscription(Change, "/ipca/changes", changes.append, EVENTS)
    result, held = living_room().drifting(driver, by_path=True)
    assert held["of the true things have an id from before"].mean() >= 0.75
    assert len(result.objects) > 12
    walls = np.array([living_room().truth.cloud.xyz[:, 0].max(), result.cloud.xyz[:, 0].max()])
    assert np.ptp(walls) < 0.15 and driver.status["scans skipped"] == "0"
    shown = set()
    for each in changes:
        (shown.discard if each.kind == "went" else shown.add)(each.instance.id)
    assert shown == set(ids(result.objects))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_objects_corrections_and_scans_come_back_after_a_stop(peer, stop):
    period = "save_period:=0.5" if stop == signal.SIGKILL else "save_period:=3600.0"
    scans, driver = living_room().scans, OverDds(peer, period, rate=0)
    for each in scans[:40]:
        driver.add(each.cloud, each.pose)
    first = driver.finish().objects[0]
    assert peer.call(Edit, "/ipca/edit", id=first.id, name="charger").success
    for each in scans[40:80]:
        driver.add(each.cloud, each.pose)
    before = driver.finish()
    driver.close(stop)

    driver = OverDds(peer, "resume:=true", rate=0)
    after = driver.finish()
    assert sorted(ids(after.objects)) == sorted(ids(before.objects))
    assert [each.id for each in after.objects if each.name == "charger"] == [first.id]
    assert np.bincount(after.instance).tolist() == np.bincount(before.instance).tolist()
    for each in scans[80:]:
        driver.add(each.cloud, each.pose)
    last = set(ids(driver.finish().objects))
    assert min(last - set(ids(before.objects))) > max(ids(before.objects))
    assert len(last & set(ids(before.objects))) > 0.7 * len(before.objects)


def test_a_named_save_holds_the_scans(peer):
    scans, driver = living_room().scans, OverDds(peer, rate=0)
    for each in scans[:20]:
        driver.add(each.cloud, each.pose)
    before = driver.finish()
    assert peer.call(State, "/ipca/save", name="early").success
    for each in scans[20:80]:
        driver.add(each.cloud, each.pose)
    assert len(driver.finish().cloud) > len(before.cloud)
    assert peer.call(State, "/ipca/load", name="early").success
    assert len(driver.finish().cloud) == len(before.cloud)


class ByTf(OverDds):
    """Scans in the sensor's frame, as GLIM or a camera's driver sends them."""

    parameters = "accumulate:=true", "up:=z"

    def send(self, cloud, pose, odom):
        links = ("map", "odom", odom), ("odom", "sensor", np.linalg.solve(odom, pose))
        for parent, child, matrix in links:
            link = transform(parent, child)
            link.header.stamp = messages.time(cloud.stamp)
            shift, turn = link.transform.translation, link.transform.rotation
            shift.x, shift.y, shift.z = matrix[:3, 3].tolist()
            turn.x, turn.y, turn.z, turn.w = Rotation.from_matrix(matrix[:3, :3]).as_quat().tolist()
            self.broadcaster.sendTransform(link)
        header = Header(frame_id="sensor", stamp=link.header.stamp)
        self.scans.publish(messages.cloud(header, to_table(cloud, True)))


def transform(parent, child):
    return TransformStamped(header=Header(frame_id=parent), child_frame_id=child)


def test_a_jump_of_odom_closes_the_loop(peer):
    broadcaster = pytest.importorskip("tf2_ros").TransformBroadcaster(peer.node)
    driver = ByTf(peer, rate=20)
    driver.broadcaster = broadcaster
    result, held = living_room().drifting(driver, by_path=False)
    off = KDTree(living_room().truth.cloud.xyz).query(result.cloud.xyz[::9])[0] > 0.07
    assert off.mean() < 0.1 and held["of the true things have an id from before"].mean() >= 0.75
