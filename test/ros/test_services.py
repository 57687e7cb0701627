import os
import signal
import sys

import numpy as np
import pytest

pytest.importorskip("ipca_ros.msg", reason="the messages are not built; `make test` builds them")

from geometry_msgs.msg import Point
from helpers import moved
from ipca_ros.srv import Query, Segment, State
from ros_helpers import HeldNode, Mapper, centres, diagnosis, field, ids, map_of
from sensor_msgs.msg import PointCloud2
from std_srvs.srv import Trigger

from ipca_ros import Cloud, ObjectMap, Tracker
from ipca_ros.io.pointcloud2 import decode


def query(peer, **request):
    return peer.call(Query, "/ipca/query", **request)


def test_a_cloud_is_segmented_on_request_and_leaves_no_trace(peer, room, result):
    peer.start()
    answer = peer.call(Segment, "/ipca/segment", cloud=map_of(room.cloud, frame="camera"))
    assert answer.success and answer.objects.header.frame_id == "camera"
    assert (field(answer.cloud, "instance", "u4") == result.instance).all()
    assert not query(peer).objects.instances
    refused = peer.call(Segment, "/ipca/segment", cloud=PointCloud2(height=1, width=1))
    assert not refused.success and "no field x" in refused.message


def test_queries_go_by_class_id_and_distance(peer, room):
    peer.start()
    sofas = [each for each in Mapper(peer)(room.cloud) if each.label == "sofa"]
    assert len(sofas) > 1 and query(peer, label="sofa").objects.instances == sofas
    near = sofas[-1].pose.position
    nearest = query(peer, label="sofa", by_distance=True, near=near, limit=1, with_points=True)
    assert nearest.objects.instances == sofas[-1:] and nearest.objects.header.frame_id == "map"
    assert np.linalg.norm(decode(nearest.points[0]).xyz.mean(0) - centres(sofas)[-1]) < 0.5
    assert query(peer, id=sofas[0].id).objects.instances == sofas[:1]
    for request, reason in (
        ({"near": Point(x=50.0), "within": 3.0}, "within 3 m"),
        ({"id": 999}, "the id 999"),
        ({"label": "wall"}, "forms no objects"),
    ):
        answer = query(peer, **request)
        assert answer.success and not answer.objects.instances and reason in answer.message
    assert "there is no class 'chiar'" in query(peer, label="chiar").message


def test_region_and_up_hold_only_in_the_maps_frame(peer, room, result):
    peer.start("region:='-9,-9,-9,2,9,9'", "up:=z")
    upside_down = moved(room.cloud, axes="x", degrees=180)
    elsewhere = peer.call(Segment, "/ipca/segment", cloud=map_of(upside_down, frame="base_link"))
    assert "not for a cloud in 'base_link'" in elsewhere.message
    assert len(elsewhere.objects.instances) > 0.7 * len(result.objects)
    assert centres(elsewhere.objects.instances)[:, 0].max() > 2
    here = peer.call(Segment, "/ipca/segment", cloud=map_of(room.cloud))
    assert centres(here.objects.instances)[:, 0].max() < 2


def test_objects_keep_their_stamp_during_a_run_and_after_a_refusal(peer, room, tmp_path):
    node, send = HeldNode(peer, tmp_path), Mapper(peer)
    send(room.cloud)
    first = send.heard[-1]
    send.publisher.publish(map_of(Cloud(room.cloud.xyz * 1000), 2, frame="odom"))
    peer.until(lambda: "skipped a map" in node.process.log)
    assert query(peer).objects == first
    node.hold(send.publisher, map_of(moved(room.cloud, (20, 0, 0)), 3))
    assert query(peer).objects == first
    node.release()
    peer.until(lambda: send.heard[-1].header.stamp.sec == 3)
    later = query(peer).objects
    assert later.header.stamp.sec == 3 and len(later.instances) > len(first.instances)


def test_resume_takes_the_last_good_save_and_warns(peer, segmenter, room, tmp_path):
    tracker = Tracker(segmenter, ObjectMap("map"))
    found = tracker(room.cloud).objects
    tracker.objects.stamp = 5 * 10**9
    tracker.objects.save(tmp_path / "good.npz")
    os.utime(tmp_path / "good.npz", (0, 0))
    (tmp_path / "objects.npz").write_bytes(b"nonsense")
    node, status = peer.start(f"state_dir:={tmp_path}", "resume:=true"), diagnosis(peer)
    peer.until(lambda: "waiting for maps" in node.log and status()["state"] == "active")
    assert "damaged" in status()[""] and "good.npz" in status()[""]
    answer = query(peer).objects
    assert ids(answer.instances) == ids(found) and answer.header.stamp.sec == 5


def test_ids_outlive_a_kill_through_load_or_resume(peer, room, tmp_path):
    node = peer.start(f"state_dir:={tmp_path / 'state'}")
    send = Mapper(peer)
    send(moved(room.cloud, (20, 0, 0)))
    before = ids(send(room.cloud))
    assert before[0] > 1 and peer.call(State, "/ipca/save", name="Büro 2").success
    for resume in (False, True):
        node.stop(signal.SIGKILL)
        node = peer.start(f"state_dir:={tmp_path / 'state'}", f"resume:={resume}")
        peer.until(lambda node=node: "waiting for maps" in node.log)
        peer.forget_services()
        assert resume or peer.call(State, "/ipca/load", name="Büro 2").success
        assert len(query(peer).objects.instances) > len(before)
        assert ids(send(room.cloud)) == before


KILLED_IN_THE_SECOND_SAVE = """
import os, signal
from ipca_ros.ros.main import segment_node
endings = [lambda _: os.kill(os.getpid(), signal.SIGKILL), os.fsync]
os.fsync = lambda file: endings.pop()(file)
segment_node()
"""


def test_a_kill_during_a_save_leaves_the_earlier_file_whole(peer, room, tmp_path):
    node = peer.run(
        sys.executable, "-c", KILLED_IN_THE_SECOND_SAVE, "--ros-args", "-r", "~/input:=/map",
        "-p", "save_period:=0.0",
    )  # fmt: skip
    send = Mapper(peer)
    first = send(room.cloud)
    path = peer.call(State, "/ipca/save").message
    assert path == str(tmp_path / "ipca" / "objects.npz")
    send(moved(room.cloud, (20, 0, 0)))
    peer.client(State, "/ipca/save").call_async(State.Request())
    assert peer.until(node.handle.poll) == -signal.SIGKILL
    assert ids(ObjectMap.load(path).query()) == ids(first)


def test_names_stay_inside_the_state_folder_and_a_bad_load_loses_nothing(peer, room, tmp_path):
    folder = tmp_path / "a" / "b" / "state"
    folder.mkdir(parents=True)
    (folder / "broken.npz").write_bytes(b"nonsense")
    peer.start(f"state_dir:={folder}")
    found = Mapper(peer)(room.cloud)
    for name in ("../../x", str(tmp_path / "x"), "..", "a/b", "~", ".x", "x\n", "x" * 300):
        for service in ("/ipca/save", "/ipca/load"):
            assert "not a plain name" in peer.call(State, service, name=name).message
    assert "damaged" in peer.call(State, "/ipca/load", name="broken").message
    assert not peer.call(State, "/ipca/load", name="missing").success
    assert [each.name for each in tmp_path.rglob("*.npz")] == ["broken.npz"]
    assert query(peer).objects.instances == found


def test_a_reset_empties_the_outputs_and_reuses_no_id(peer, room):
    peer.start()
    send = Mapper(peer)
    first = ids(send(room.cloud))
    assert peer.call(Trigger, "/ipca/reset").success and not query(peer).objects.instances
    peer.until(lambda: not send.heard[-1].instances)
    assert min(ids(send(room.cloud))) > max(first)


def test_an_inactive_node_says_so(peer):
    peer.start("autostart:=false")
    assert (
        query(peer).message == peer.call(Trigger, "/ipca/reset").message == "the node is not active"
    )
