import signal
import sys
from collections import Counter
from dataclasses import fields

import numpy as np
import pytest

pytest.importorskip("ipca_ros.msg", reason="the messages are not built; `make test` builds them")

from diagnostic_msgs.msg import DiagnosticStatus
from helpers import office_chairs_found
from ipca_ros.msg import InstanceArray
from ipca_ros.srv import Query, Segment
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters
from rclpy.qos import qos_profile_sensor_data
from ros_helpers import (
    FEW,
    VOLATILE,
    HeldNode,
    Mapper,
    change_state,
    connected,
    diagnosis,
    field,
    ids,
    map_of,
    set_parameter,
)
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String
from visualization_msgs.msg import Marker, MarkerArray

from ipca_ros import Cloud
from ipca_ros.config import NodeSettings
from ipca_ros.io.files import read_cloud
from ipca_ros.io.pointcloud2 import decode
from ipca_ros.ros.qos import LATCHED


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
    names = [each for each in markers.markers if each.ns == "names"]
    assert all(0 < each.scale.x < each.scale.z for each in names)  # the width of a space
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
    assert len(found) <= 50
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


@pytest.mark.parametrize("other", [VOLATILE, qos_profile_sensor_data], ids=["reliable", "lossy"])
def test_a_latched_and_a_volatile_publisher_are_each_heard_once(peer, other):
    latched = peer.node.create_publisher(PointCloud2, "/map", LATCHED)
    volatile = peer.node.create_publisher(PointCloud2, "/map", other)
    latched.publish(map_of(FEW, 1))
    node, status = peer.start(), diagnosis(peer)
    peer.until(lambda: status()["maps answered"] == "1" and volatile.get_subscription_count())
    peer.rest(1)  # for the node to find both
    # The last two are the same map, sent twice.
    for count, (publisher, second) in enumerate([(latched, 2), (volatile, 3), (volatile, 3)], 2):
        publisher.publish(map_of(FEW, second))
        peer.until(lambda count=count: int(status()["maps answered"]) >= count)
    peer.rest(1.5)
    assert (status()["maps answered"], status()["maps superseded"]) == ("4", "0")
    assert "incompatible" not in node.log


def test_of_the_maps_that_come_during_a_run_only_the_newest_is_answered(peer, tmp_path):
    node, status = HeldNode(peer, tmp_path), diagnosis(peer)
    objects, publisher = peer.listen(InstanceArray, "/ipca/objects"), connected(peer, VOLATILE)
    node.hold(publisher, map_of(FEW, 1))
    publisher.publish(map_of(FEW, 2))
    peer.rest(0.5)
    # Each is counted before the next is sent, so DDS's own queue drops none.
    for count in (1, 2):
        publisher.publish(map_of(FEW, 2 + count))
        peer.until(lambda count=count: status()["maps superseded"] == str(count))
    node.release()
    peer.until(lambda: objects and objects[-1].header.stamp.sec == 4)
    peer.until(lambda: status()["maps answered"] == "2")
    assert {each.header.stamp.sec for each in objects} <= {1, 4}


def test_a_run_that_outlasts_a_cleanup_is_dropped(peer, tmp_path, room):
    node, status = HeldNode(peer, tmp_path), diagnosis(peer)
    objects = peer.listen(InstanceArray, "/ipca/objects")
    node.hold(connected(peer, VOLATILE), map_of(room.cloud))
    change_state(peer, "DEACTIVATE", "CLEANUP", "CONFIGURE", "ACTIVATE")
    node.release()
    assert peer.call(Segment, "/ipca/segment", cloud=map_of(FEW)).success  # it waits for the run
    peer.rest(1.5)
    assert status()["maps answered"] == "0" and "objects" not in status()
    assert not objects and "objects among" not in node.process.log


def test_the_outputs_of_a_latched_map_follow_the_settings_at_once(peer, room):
    peer.node.create_publisher(PointCloud2, "/map", LATCHED).publish(map_of(room.cloud, 7))
    node = peer.start("min_period:=3600")
    heard = peer.listen(InstanceArray, "/ipca/objects")
    first = peer.until(lambda: heard).pop().instances

    def after(name, value):
        assert set_parameter(peer, name, value).successful
        answer = peer.until(lambda: heard).pop()
        assert answer.header.stamp.sec == 7
        return answer.instances

    assert after("min_score", (first[1].score + first[2].score) / 2) == first[:2]
    assert peer.call(Query, "/ipca/query").objects.instances == first[:2]
    assert ids(after("min_score", NodeSettings.min_score)) == ids(first)
    assert set_parameter(peer, "threads", 1).successful  # this changes no result
    inside = after("region", [-9.0, -9.0, -9.0, 2.0, 9.0, 9.0])
    assert inside and all(each.pose.position.x < 2 for each in inside)
    peer.until(lambda: node.log.count("objects among") == 4)


def test_it_outlives_bad_maps(peer, room):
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

    organised = np.full((6, 3), 4_000_000.001)
    organised[2] = np.nan
    publisher.publish(map_of(Cloud(organised), 11, height=2))
    peer.until(lambda: clouds and markers)
    assert (clouds[-1].height, clouds[-1].width, clouds[-1].is_dense) == (2, 3, False)
    np.testing.assert_array_equal(decode(clouds[-1]).xyz, organised)

    publisher.publish(PointCloud2())
    peer.until(lambda: clouds[-1].width == 0 and markers[-1].markers[0].header.frame_id == "")
    assert [each.action for each in markers[-1].markers] == [Marker.DELETEALL]


@pytest.mark.parametrize(
    ("parameter", "cause"),
    [
        ("min_scor:=0.5", "nearest is 'min_score'"),
        ("min_period:=-1", "min_period must be from 0 to 3600"),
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
    assert not set_parameter(peer, "min_score", 2).successful
    assert "unconfigured" in set_parameter(peer, "model", "other").reason
    assert set_parameter(peer, "min_score", 1).successful
    publisher.publish(map_of(room.cloud))
    peer.until(lambda: ": 0 objects among" in node.log)


def test_a_lifecycle_manager_can_drive_it(peer):
    peer.start("autostart:=false")
    assert peer.call(GetState, "/ipca/get_state").current_state.label == "unconfigured"
    objects = peer.listen(InstanceArray, "/ipca/objects")
    publisher = peer.node.create_publisher(PointCloud2, "/map", LATCHED)

    for second in (1, 2):
        publisher.publish(map_of(FEW, second))
        change_state(peer, "CONFIGURE", "ACTIVATE")
        peer.until(lambda s=second: objects and objects[-1].header.stamp.sec == s)
        change_state(peer, "DEACTIVATE", "CLEANUP")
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


CHOICES = "; choose the map with topic:=. PointCloud2 topics: /elsewhere"


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        (None, "nothing publishes a PointCloud2 on /map" + CHOICES),
        (String, "which carries std_msgs/msg/String" + CHOICES),
        (PointCloud2, "/map has a publisher, but no cloud has come from it."),
    ],
    ids=["no publisher", "another type", "no message"],
)  # fmt: skip
def test_silence_is_explained_until_it_ends(peer, kind, cause):
    peer.node.create_publisher(PointCloud2, "/elsewhere", VOLATILE)
    publisher = kind and peer.node.create_publisher(kind, "/map", VOLATILE)
    node, status = peer.start(), diagnosis(peer)
    peer.until(lambda: cause + "\n" in node.log and cause in status()[""])
    assert status()["level"] == DiagnosticStatus.WARN
    if kind is PointCloud2:
        publisher.publish(map_of(FEW))
        peer.until(lambda: cause not in status()[""])


def test_a_best_effort_publisher_may_start_first(peer):
    publisher = peer.node.create_publisher(PointCloud2, "/map", qos_profile_sensor_data)
    peer.node.create_timer(0.2, lambda: publisher.publish(map_of(FEW)))
    node = peer.start()
    peer.until(lambda: "objects among" in node.log)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("busy", [False, True], ids=["idle", "busy"])
def test_a_signal_ends_it_cleanly_and_soon(peer, room, number, busy):
    node = peer.start()
    publisher, message = connected(peer, VOLATILE), map_of(room.cloud)
    if busy:
        peer.node.create_timer(0.05, lambda: publisher.publish(message))
        peer.until(lambda: node.log.count("objects among") > 1)
    node.handle.send_signal(number)
    assert node.handle.wait(2) == 0


def test_every_parameter_is_described_and_numbers_have_ranges(peer):
    peer.start("up:=y")
    names = [each.name for each in fields(NodeSettings)]
    described = peer.call(DescribeParameters, "/ipca/describe_parameters", names=names).descriptors
    for each, descriptor in zip(fields(NodeSettings), described, strict=True):
        ranges = [*descriptor.integer_range, *descriptor.floating_point_range]
        assert descriptor.description and len(ranges) == (each.type in (int, float))
    assert peer.call(GetState, "/ipca/get_state").current_state.label == "active"


def test_diagnostics_give_the_stage_times_and_then_a_fault(peer, room):
    peer.start()
    status, send = diagnosis(peer), Mapper(peer)
    found = send(room.cloud)
    peer.until(lambda: status()["maps answered"] == "1")
    assert status()["level"] == DiagnosticStatus.OK and status()["objects"] == str(len(found))
    assert 0 < float(status()["seconds backbone"]) < float(status()["seconds total"])
    send.publisher.publish(PointCloud2(height=1, width=1))
    peer.until(
        lambda: status()["maps skipped"] == "1" and status()["level"] == DiagnosticStatus.ERROR
    )


def test_a_map_waits_for_the_rest_after_the_last_run(peer):
    peer.start("min_period:=3600")
    send = Mapper(peer)
    send(FEW)
    send.publisher.publish(map_of(FEW, 2))
    peer.rest(2)
    assert len(send.heard) == 1
    assert set_parameter(peer, "min_period", 1).successful
    peer.until(lambda: send.heard[-1].header.stamp.sec == 2)


SHORT_OF_MEMORY = """
import ipca_ros.segmenter as module, torch
from ipca_ros.ros.main import segment_node
label = module.segment_voxels
def grasping(*given, **named):
    if len(given[1].keys) > 12_000:
        torch.empty(1 << 60, dtype=torch.uint8)
    return label(*given, **named)
module.segment_voxels = grasping
segment_node()
"""


def test_out_of_memory_is_retried_in_smaller_tiles(peer, room, result):
    node = peer.run(sys.executable, "-c", SHORT_OF_MEMORY, "--ros-args", "-r", "~/input:=/map")
    assert len(Mapper(peer)(room.cloud)) > 0.8 * len(result.objects)
    peer.until(lambda: "memory ran out, so tiles are now" in node.log)


@pytest.mark.parametrize("program", ["lib/ipca_ros/segment_node", "bin/ipca"])
def test_an_interpreter_without_the_libraries_is_named_with_the_fix(peer, program):
    process = peer.run(sys.executable, "-S", peer.prefix / program)
    assert process.handle.wait(60) == 1
    assert f"{sys.executable} has no module" in process.log and "activate" in process.log


def test_the_demo_map_is_the_sample_room(peer, result):
    peer.start(executable="demo_map")
    peer.start(topic="/demo_map/map")
    objects = peer.listen(InstanceArray, "/ipca/objects")
    assert [each.label for each in peer.until(lambda: objects)[0].instances] == [
        each.label for each in result.objects
    ]
