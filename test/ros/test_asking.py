"""Words, rooms, goals and corrections, over DDS."""

import numpy as np
import pytest

pytest.importorskip("ipca_ros.msg", reason="the messages are not built; `make test` builds them")

from geometry_msgs.msg import Point
from ipca_ros.msg import RoomArray
from ipca_ros.srv import Approach, Edit, Query
from ros_helpers import Mapper, field, ids
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray


def test_from_words_to_a_goal(peer, room):
    peer.start()
    Mapper(peer)(room.cloud)
    rooms = peer.listen(RoomArray, "/ipca/rooms")
    area = peer.until(lambda: rooms)[0].rooms[0]
    found = peer.call(Query, "/ipca/query", label="Couches", room=area.kind).objects.instances
    assert found and {(each.label, each.room) for each in found} == {("sofa", area.id)}
    assert len(found[0].footprint.points) >= 4 and found[0].last_seen.sec == 1

    reply = peer.call(Approach, "/ipca/approach", label=f"the sofa in the {area.kind}")
    assert reply.success and reply.id in ids(found) and reply.goal.header.frame_id == "map"
    goal, obstacles = (
        reply.goal.pose.position,
        room.cloud.xyz[abs(room.cloud.xyz[:, 2] - 0.5) < 0.3],
    )
    assert np.linalg.norm(obstacles[:, :2] - [goal.x, goal.y], axis=1).min() > 0.3
    refusals = {
        "has no goal": {"id": reply.id, "start": Point(x=90.0), "from_start": True},
        "radius": {"id": reply.id, "radius": -1.0},
        "the nearest are: sofa": {"label": "soffa"},
    }
    for cause, request in refusals.items():
        reply = peer.call(Approach, "/ipca/approach", **request)
        assert not reply.success and cause in reply.message
    assert "language_model" in peer.call(Query, "/ipca/query", text="a blue bin").message


def test_corrections_show_at_once_and_last(peer, room):
    node, mapper, name = peer.start(), Mapper(peer), "<i>{0}</i> %s"
    mapper(room.cloud)
    markers = peer.listen(MarkerArray, "/ipca/markers")
    assert (
        peer.call(Edit, "/ipca/edit", id=1, label="fridge", name=name).instance.label
        == "refrigerator"
    )
    assert peer.call(Edit, "/ipca/edit", id=2, hidden=True).success
    assert not peer.call(Edit, "/ipca/edit", id=999).success
    peer.until(lambda: markers and name in [each.text for each in markers[-1].markers])
    peer.until(lambda: 2 not in ids(mapper.heard[-1].instances))
    node.stop()

    peer.forget_services()
    peer.start("resume:=true")
    found = Mapper(peer)
    found.second = 5
    assert [(each.id, each.name) for each in found(room.cloud) if each.id < 3] == [(1, name)]
    assert peer.call(Edit, "/ipca/edit", id=2).success
    assert peer.call(Edit, "/ipca/edit", id=1, undo=True).instance.name == ""
    assert peer.call(Query, "/ipca/query", id=2).objects.instances


def test_a_listener_who_comes_after_another_has_left_gets_only_the_last(peer, room):
    peer.start()
    mapper, early = Mapper(peer), []
    first = peer.node.create_subscription(PointCloud2, "/ipca/cloud", early.append, 1)
    mapper(room.cloud)
    peer.until(lambda: early)
    peer.node.destroy_subscription(first)
    peer.rest(1)
    found = mapper(room.cloud)
    peer.rest(1)
    late = peer.listen(PointCloud2, "/ipca/cloud")
    assert peer.until(lambda: late)[0].header.stamp.sec == 2
    assert set(field(late[0], "instance", "u4")) == {0, *ids(found)}
