from dataclasses import replace

import pytest

pytest.importorskip("ipca_ros.msg", reason="the messages are not built; `make test` builds them")

from rclpy.serialization import deserialize_message, serialize_message
from rosbags.rosbag2 import Reader
from std_msgs.msg import Header

from ipca_ros import Tracker
from ipca_ros.io.result_bag import result_bag
from ipca_ros.ros.messages import messages


def test_rclpy_reads_from_the_bag_what_the_node_would_publish(tmp_path, segmenter, room):
    tracker = Tracker(segmenter)
    result = tracker(replace(room.cloud, frame="map", stamp=7 * 10**9 + 5))
    change = tracker.objects.changes[0]
    with result_bag(tmp_path / "out") as add:
        add(8 * 10**9, result, [change])
    header = Header(frame_id="map")
    header.stamp.sec, header.stamp.nanosec = 7, 5
    expected = {
        "/ipca/objects": messages.instance_array(header, result.objects, result.classes),
        "/ipca/cloud": messages.labelled_cloud(header, result),
        "/ipca/markers": messages.markers(header, result.objects),
        "/ipca/rooms": messages.rooms(header, result.rooms),
        "/ipca/room_markers": messages.room_markers(header, result.rooms),
        "/ipca/changes": messages.change(header, change),
        "/ipca/display": messages.display_cloud(header, result),
    }
    with Reader(tmp_path / "out") as reader:
        for connection, _, data in reader.messages():
            wanted = expected.pop(connection.topic)
            wanted = deserialize_message(serialize_message(wanted), type(wanted))  # for float32
            assert deserialize_message(bytes(data), type(wanted)) == wanted
    assert not expected
