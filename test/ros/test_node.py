import signal
from collections import Counter

import numpy as np
import pytest

pytest.importorskip("ipca_ros.msg", reason="the messages are not built; `make test` builds them")

from helpers import office_chairs_found
from ipca_ros.msg import InstanceArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from ipca_ros import Cloud
from ipca_ros.io.fields import to_table
from ipca_ros.io.files import read_cloud
from ipca_ros.io.pointcloud2 import decode
from ipca_ros.ros.messages import cloud_message
from ipca_ros.ros.qos import LATCHED

VOLATILE = QoSProfile(depth=1)
FEW = Cloud(np.eye(3))


def map_of(cloud, second=1, height=1):
    header = Header(frame_id="world")
    header.stamp.sec = second
    return cloud_message(header, to_table(cloud, packed_colour=True), height)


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


def test_a_map_latched_before_the_start_reaches_a_listener_that_comes_after(peer, room, result):
    sent = map_of(room.cloud)
    peer.node.create_publisher(PointCloud2, "/map", LATCHED).publish(sent)
    node = peer.start("device:=cpu", "use_sim_time:=true")  # and no clock
    peer.until(lambda: "objects among" in node.log)
    kinds = {
        "cloud": PointCloud2,
        "display": PointCloud2,
        "objects": InstanceArray,
        "markers": MarkerArray,
    }
    heard = [peer.listen(kind, f"/ipca/{name}") for name, kind in kinds.items()]
    peer.until(lambda: all(heard))
    (cloud,), (display,), (objects,), (markers,) = heard

    assert cloud.header == display.header == objects.header == sent.header
    assert (decode(cloud).xyz == room.cloud.xyz).all() and (
        decode(cloud).rgb == room.cloud.rgb
    ).all()
    for name, kind in (("instance", "u4"), ("label", "u2"), ("score", "f4")):
        assert (field(cloud, name, kind) == getattr(result, name)).all()
    shown = set(zip(result.instance.tolist(), field(display, "rgb", "u4").tolist(), strict=True))
    assert len(shown) == len({colour for _, colour in shown}) == len(result.objects) + 1

    assert tuple(objects.classes) == result.classes
    for got, wanted in zip(objects.instances, result.objects, strict=True):
        assert (got.id, got.label, got.points) == (wanted.id, wanted.label, wanted.points)
        assert (
            got.pose.position.y,
            got.size.z,
            got.pose.orientation.z,
            got.hypotheses[0].score,
        ) == pytest.approx((wanted.center[1], wanted.size[2], wanted.orientation[2], wanted.score))
    assert markers.markers[0].action == Marker.DELETEALL
    assert max(Counter((each.ns, each.id) for each in markers.markers).values()) == 1
    assert [each.text for each in markers.markers if each.ns == "names"] == [
        each.label for each in result.objects
    ]
    assert node.log.count("objects among") == 1


def test_a_real_office_has_its_chairs(peer, scans, segmenter):
    office = read_cloud(scans / "office.ply")
    peer.start()
    clouds, objects = (
        peer.listen(PointCloud2, "/ipca/cloud"),
        peer.listen(InstanceArray, "/ipca/objects"),
    )
    connected(peer, VOLATILE).publish(map_of(office))
    peer.until(lambda: clouds and objects)
    instance, found = field(clouds[0], "instance", "u4"), objects[0].instances
    assert (
        office_chairs_found(
            scans, office.xyz, instance, [each.id for each in found if each.label == "chair"]
        )
        >= 5
    )
    assert len(found) <= 30
    assert (instance == segmenter(office).instance).mean() > 0.995


def test_it_follows_one_kind_of_publisher_after_another(peer):
    node = peer.start()
    objects = peer.listen(InstanceArray, "/ipca/objects")
    for second, qos in enumerate((LATCHED, VOLATILE, qos_profile_sensor_data, LATCHED), 1):
        publisher = peer.node.create_publisher(PointCloud2, "/map", qos)
        if qos is LATCHED:
            publisher.publish(map_of(FEW, second))
        else:
            timer = peer.node.create_timer(
                0.2, lambda p=publisher, s=second: p.publish(map_of(FEW, s))
            )
        peer.until(lambda s=second: objects and objects[-1].header.stamp.sec == s)
        if qos is not LATCHED:
            peer.node.destroy_timer(timer)
        peer.node.destroy_publisher(publisher)
    assert node.stop() == 0


def test_it_outlives_bad_maps_and_answers_the_newest(peer, room):
    node = peer.start()
    clouds, markers = (
        peer.listen(PointCloud2, "/ipca/cloud"),
        peer.listen(MarkerArray, "/ipca/markers"),
    )
    publisher = connected(peer, VOLATILE)
    no_z, short = map_of(FEW), map_of(FEW)
    no_z.fields, short.data = no_z.fields[:2], short.data[:-1]
    for bad, cause in (
        (no_z, "no field z"),
        (short, "has 71 bytes"),
        (map_of(Cloud(room.cloud.xyz * 1000)), "millimetres"),
    ):
        publisher.publish(bad)
        peer.until(lambda cause=cause: cause in node.log)

    for message in [map_of(room.cloud, second) for second in range(1, 11)]:
        publisher.publish(message)
    peer.until(lambda: clouds and clouds[-1].header.stamp.sec == 10)
    assert node.log.count("objects among") < 10

    organised = np.full((6, 3), 4_000_000.001)
    organised[2] = np.nan
    publisher.publish(map_of(Cloud(organised), 11, height=2))
    peer.until(lambda: clouds[-1].header.stamp.sec == 11)
    assert (clouds[-1].height, clouds[-1].width, clouds[-1].is_dense) == (2, 3, False)
    np.testing.assert_array_equal(decode(clouds[-1]).xyz, organised)

    publisher.publish(PointCloud2())
    peer.until(lambda: clouds[-1].width == 0 and markers[-1].markers[0].header.frame_id == "")
    assert [each.action for each in markers[-1].markers] == [Marker.DELETEALL]


@pytest.mark.parametrize(
    ("parameter", "cause"),
    [
        ("min_scor:=0.5", "nearest is 'min_score'"),
        ("min_score:=high", "min_score must be a number"),
    ],
)
def test_a_wrong_parameter_is_named_and_the_node_lives(peer, parameter, cause):
    node = peer.start(parameter)
    peer.until(lambda: cause in node.log)
    assert peer.call(GetState, "/ipca/get_state").current_state.label == "unconfigured"


def test_a_damaged_model_can_be_replaced_and_the_score_changed_while_it_runs(peer, tmp_path, room):
    (tmp_path / "broken").write_bytes(b"nonsense")
    node = peer.start(f"model:={tmp_path / 'broken'}")
    peer.until(lambda: "broken: the model is damaged" in node.log)
    assert set_parameter(peer, "model", "").successful
    publisher = connected(peer, VOLATILE)
    assert "from 0 to 1" in set_parameter(peer, "min_score", 2).reason
    assert "unconfigured" in set_parameter(peer, "model", "other").reason
    assert set_parameter(peer, "min_score", 1).successful
    publisher.publish(map_of(room.cloud))
    peer.until(lambda: ": 0 objects among" in node.log)


def test_a_lifecycle_manager_can_drive_it(peer):
    peer.start("autostart:=false")
    assert peer.call(GetState, "/ipca/get_state").current_state.label == "unconfigured"
    objects = peer.listen(InstanceArray, "/ipca/objects")
    publisher = peer.node.create_publisher(PointCloud2, "/map", LATCHED)

    def change(*steps):
        for step in steps:
            transition = Transition(id=getattr(Transition, f"TRANSITION_{step}"))
            assert peer.call(ChangeState, "/ipca/change_state", transition=transition).success

    for second in (1, 2):
        publisher.publish(map_of(FEW, second))
        change("CONFIGURE", "ACTIVATE")
        peer.until(lambda s=second: objects and objects[-1].header.stamp.sec == s)
        change("DEACTIVATE", "CLEANUP")
        peer.until(lambda: not publisher.get_subscription_count())


def test_a_transition_out_of_turn_leaves_it_active(peer):
    peer.start()
    publisher = connected(peer, VOLATILE)
    client = peer.node.create_client(ChangeState, "/ipca/change_state")
    peer.until(client.service_is_ready)
    client.call_async(
        ChangeState.Request(transition=Transition(id=Transition.TRANSITION_CONFIGURE))
    )
    assert peer.call(GetState, "/ipca/get_state").current_state.label == "active"
    objects = peer.listen(InstanceArray, "/ipca/objects")
    publisher.publish(map_of(FEW))
    peer.until(lambda: objects)


def test_silence_is_explained(peer):
    peer.node.create_publisher(PointCloud2, "/elsewhere", VOLATILE)
    node = peer.start()
    peer.until(lambda: "nothing publishes a PointCloud2 on /map" in node.log)
    assert "PointCloud2 topics: /elsewhere\n" in node.log


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_in_the_middle_of_the_work_ends_it_cleanly(peer, room, number):
    node = peer.start()
    publisher, message = connected(peer, VOLATILE), map_of(room.cloud)
    peer.node.create_timer(0.05, lambda: publisher.publish(message))
    peer.until(lambda: node.log.count("objects among") > 1)
    assert node.stop(number) == 0


def test_the_demo_map_is_the_sample_room(peer, result):
    peer.start(executable="demo_map")
    peer.start(topic="/demo_map/map")
    objects = peer.listen(InstanceArray, "/ipca/objects")
    assert [each.label for each in peer.until(lambda: objects)[0].instances] == [
        each.label for each in result.objects
    ]
