"""Ids and markers from map to map."""

import numpy as np
import pytest

pytest.importorskip("ipca_ros.msg", reason="the messages are not built; `make test` builds them")

from bag_writer import BagWriter
from helpers import TINY, joined, moved, subset
from ipca_ros.srv import Query
from ros_helpers import VOLATILE, Mapper, centres, connected, field, ids
from rosbags.rosbag2 import Reader
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import Marker, MarkerArray

from harness.compare import lasting, named
from harness.maps import growing, storey
from ipca_ros import Cloud
from ipca_ros.method.model.file import save_model
from ipca_ros.method.model.ipca import IPCA
from ipca_ros.synth.rooms import generate_room


def known(peer):
    return sorted(ids(peer.call(Query, "/ipca/query").objects.instances))


def test_of_five_objects_then_two_only_the_newest_are_shown(peer, room, result):
    node = peer.start()
    markers, send, shown = peer.listen(MarkerArray, "/ipca/markers"), Mapper(peer), set()
    true = [np.bincount(room.instance[result.instance == o.id]).argmax() for o in named(result)]
    shell = np.isin(room.label, [room.classes.index(name) for name in ("wall", "floor")])
    for count in (5, 2):
        found = send(subset(room.cloud, shell | np.isin(room.instance, true[:count])))
        assert count <= len(found) < 2 * count + 3  # A ragged wall may give a nameless object.
        drawn = peer.until(lambda: markers).pop().markers
        assert len({(each.ns, each.id) for each in drawn}) == len(drawn)
        for each in drawn:
            shown = set() if each.action == Marker.DELETEALL else shown | {each.id}
        assert shown == set(ids(found))
    node.stop()
    assert [each.action for each in peer.until(lambda: markers)[0].markers] == [Marker.DELETEALL]


def test_a_sofa_keeps_its_id_in_a_grown_map_and_goes_with_its_points(peer, room, result):
    peer.start()
    send = Mapper(peer)
    first = send(room.cloud)
    sofa = next(each for each in first if each.label == "sofa")
    both = joined(room.cloud, moved(room.cloud, (8, 0, 0)))
    grown = send(subset(both, np.random.default_rng(0).permutation(len(both))))
    again = centres([each for each in grown if each.id == sofa.id])
    np.testing.assert_allclose(again, centres([sofa]), atol=0.1)
    own = room.instance == np.bincount(room.instance[result.instance == sofa.id]).argmax()
    assert sofa.id not in ids(send(subset(room.cloud, ~own))) + known(peer)
    back = send(room.cloud)
    assert len(back) == len(first) and sofa.id in ids(back)


def test_ids_come_back_after_an_empty_map_a_restart_and_another_frame(peer, room):
    peer.start()
    send = Mapper(peer)
    first = ids(send(room.cloud))
    start = subset(room.cloud, np.linalg.norm(room.cloud.xyz - [1.5, 1.5, 0], axis=1) < 0.25)
    for cloud, frame in ((Cloud(np.empty((0, 3))), ""), (start, "map"), (start, "odom")):
        assert not send(cloud, frame)
        assert ids(send(room.cloud)) == first


def test_ids_hold_through_a_loop_closure_and_nothing_is_doubled(peer, room):
    peer.start()
    send = Mapper(peer)
    before = [each for each in send(room.cloud) if each.label != "object"]
    after = send(moved(room.cloud, (0.3, 0, 0), "z", 3))
    expected = moved(Cloud(centres(before)), (0.3, 0, 0), "z", 3).xyz
    distances = np.linalg.norm(expected[:, None] - centres(after), axis=2)
    found = distances.min(1) < 0.2
    assert found.mean() > 0.8
    assert (np.array(ids(after))[distances.argmin(1)] == ids(before))[found].mean() > 0.9
    assert known(peer) == sorted(ids(after))


def test_ids_hold_over_a_replayed_bag_of_a_growing_map(peer, tmp_path):
    whole = storey([generate_room(seed, sensor="handheld", spacing=0.04) for seed in range(30, 33)])
    maps = list(growing(whole))
    with BagWriter(tmp_path / "run", "mcap") as bag:
        for second, (_, cloud) in enumerate(maps, 1):
            bag.cloud("/map", second, cloud)
    peer.start()
    clouds, publisher = peer.listen(PointCloud2, "/ipca/cloud"), connected(peer, VOLATILE)
    with Reader(tmp_path / "run") as reader:
        for count, (_, _, data) in enumerate(reader.messages(), 1):
            publisher.publish(bytes(data))
            peer.until(lambda count=count: len(clouds) == count)
    steps = [(rows, field(c, "instance", "u4")) for (rows, _), c in zip(maps, clouds, strict=True)]
    held = lasting(whole.instance, steps)
    assert len(held) > 20 and np.mean(held) >= 0.9


def test_vision_msgs_say_the_same(peer, room, result):
    vision = pytest.importorskip("vision_msgs.msg")
    peer.start()
    found = Mapper(peer)(room.cloud)
    heard = peer.listen(vision.Detection3DArray, "/ipca/detections")
    labels = peer.listen(vision.LabelInfo, "/ipca/label_info")
    for each, detection in zip(found, peer.until(lambda: heard)[0].detections, strict=True):
        assert (detection.id, detection.bbox.center) == (str(each.id), each.pose)
        assert detection.results[0].hypothesis.class_id == each.label
    assert tuple(e.class_name for e in peer.until(lambda: labels)[0].class_map) == result.classes


def test_sensor_msgs_py_reads_the_cloud(peer, room, result):
    reader = pytest.importorskip("sensor_msgs_py.point_cloud2")
    peer.start()
    clouds = peer.listen(PointCloud2, "/ipca/cloud")
    Mapper(peer)(room.cloud)
    assert (reader.read_points(peer.until(lambda: clouds)[0])["instance"] == result.instance).all()


def test_the_class_names_are_the_models(peer, room, tmp_path):
    classes = ["floor", "<b>x</b>", "=1+1"]
    save_model(IPCA(TINY.updated({"classes": classes})), tmp_path / "own")
    peer.start(f"model:={tmp_path / 'own'}")
    mapper = Mapper(peer)
    mapper(room.cloud)
    assert mapper.heard[-1].classes == classes
