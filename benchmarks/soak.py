"""The node under 500 maps, some malformed and some too fast; and one of 10 million points."""

import time
from pathlib import Path

import numpy as np
from ipca_ros.msg import InstanceArray
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from benchmarks.measure import table
from benchmarks.node import resident, robot
from harness.maps import Maps, storey
from ipca_ros import Cloud
from ipca_ros.io.fields import to_table
from ipca_ros.ros.messages import messages
from ipca_ros.ros.qos import LATCHED


def _message(cloud: Cloud, number: int) -> PointCloud2:
    header = Header(frame_id="map")
    header.stamp.sec = number
    return messages.cloud(header, to_table(cloud, packed_colour=True))


def _malformed(cloud: Cloud, number: int) -> PointCloud2:
    kind = number // 10 % 5
    message = _message(Cloud(cloud.xyz * 1000) if kind == 0 else cloud, number)
    if kind == 1:
        message.data = message.data[:-7]
    elif kind == 2:
        message.fields = message.fields[:2]
    elif kind == 3:
        message.point_step = 4
    elif kind == 4:
        message.width = 2**32 - 1
    return message


def _soak(maps: Maps) -> list[object]:
    """Of each ten: one malformed, four one by one, and five at once."""
    rng, memory, waited = np.random.default_rng(0), [], 0
    with robot(maps.folder) as peer:
        node, heard = peer.start("device:=cpu"), peer.listen(InstanceArray, "/ipca/objects")
        publisher = peer.node.create_publisher(PointCloud2, "/map", LATCHED)
        peer.until(publisher.get_subscription_count)
        for number in range(500):
            room = maps.usual[number // 5 % len(maps.usual)].cloud
            rows = rng.permutation(len(room))[: int(len(room) * rng.uniform(0.7, 1))]
            cloud = Cloud(room.xyz[rows] + rng.normal(0, 0.1, 3).astype("f4"), room.rgb[rows])
            publisher.publish((_message if number % 10 else _malformed)(cloud, number))
            if number % 10 == 0:
                peer.rest(0.1)
            elif number % 10 in (1, 2, 3, 4, 9):
                peer.until(lambda n=number: heard and heard[-1].header.stamp.sec == n)
                waited += 1
            memory.append(resident(node.handle.pid))
        alive = node.handle.poll() is None
    early, late = np.median(memory[40:50]), np.median(memory[-10:])
    sizes = f"{early:.3f}", f"{late:.3f}", f"{late / early - 1:+.1%}"
    return ["yes" if alive else "no", len(heard), f"{waited} of 250", *sizes]


def _huge(cloud: Cloud, folder: Path) -> list[object]:
    with robot(folder) as peer:
        node, heard = peer.start("device:=cpu"), peer.listen(PointCloud2, "/ipca/cloud")
        publisher = peer.node.create_publisher(PointCloud2, "/map", LATCHED)
        peer.until(publisher.get_subscription_count)
        peer.rest(1)
        message, start = _message(cloud, 1), time.perf_counter()
        publisher.publish(message)
        points = peer.until(lambda: heard)[0].width
        seconds = time.perf_counter() - start
        return [f"{points:,}", f"{seconds:.1f}", f"{resident(node.handle.pid, 'VmHWM'):.2f}"]


def run(maps: Maps) -> None:
    headings = ["Alive", "Answers", "Last good maps answered", "GiB at 50", "GiB at 500", "Growth"]
    table("500 maps", headings, [_soak(maps)])
    rows = [_huge(storey(maps.usual * 5).cloud, maps.folder)]
    table("One huge map", ["Points in the answer", "Seconds", "Peak GiB"], rows)
