"""The node in its own process, from a map's publication to the arrival of its outputs."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import rclpy
from ipca_ros.msg import InstanceArray
from rclpy.serialization import serialize_message
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from benchmarks.measure import ms, table, timed
from harness.maps import Maps
from harness.peer import Peer
from ipca_ros import Cloud, Segmenter
from ipca_ros.io.fields import to_table
from ipca_ros.ros.messages import messages
from ipca_ros.ros.qos import LATCHED


@contextmanager
def robot(folder: Path) -> Iterator[Peer]:
    rclpy.init()
    peer = Peer(folder)
    try:
        yield peer
    finally:
        for process in peer.processes:
            process.stop()
        peer.node.destroy_node()
        rclpy.shutdown()


def resident(pid: int, field: str = "VmRSS") -> float:
    """GiB."""
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) / 2**20


def cloud_message(cloud: Cloud) -> PointCloud2:
    return messages.cloud(Header(frame_id="map"), to_table(cloud, packed_colour=True))


def _row(name: str, cloud: Cloud, folder: Path) -> list[str]:
    segmenter = Segmenter.load(device="cpu")
    with robot(folder) as peer:
        publisher = peer.node.create_publisher(PointCloud2, "/map", LATCHED)
        outputs = (InstanceArray, "/ipca/objects"), (PointCloud2, "/ipca/cloud")
        heard = [peer.listen(kind, topic, raw=True) for kind, topic in outputs]

        def waits(start: float) -> list[float]:
            seconds: dict[int, float] = {}

            def all_came() -> bool:
                for number, inbox in enumerate(heard):
                    if inbox:
                        seconds[number] = time.perf_counter() - start
                        inbox.clear()
                return len(seconds) == len(heard)

            peer.until(all_came)
            return [seconds[number] for number in range(len(heard))]

        publisher.publish(cloud_message(cloud))
        start = time.perf_counter()
        node = peer.start("device:=cpu")
        first = max(waits(start))
        rounds = []
        for _ in range(5 if len(cloud) > 1e6 else 15):
            # A map that had not moved would be answered from the tiles of the last.
            cloud = Cloud(cloud.xyz + np.float32(0.002), cloud.rgb)
            data = serialize_message(cloud_message(cloud))
            time.sleep(0.2)
            alone = timed(partial(segmenter, cloud))
            time.sleep(0.2)
            start = time.perf_counter()
            publisher.publish(data)
            rounds.append([alone, *waits(start)])
        peak = resident(node.handle.pid, "VmHWM")
    alone, *answers = map(median, zip(*rounds, strict=True))
    logged = re.findall(r"in (\S+) ms \(pipeline (\S+) ms", node.log)[1:]
    whole, within = (median(map(float, each)) / 1000 for each in zip(*logged, strict=True))
    times = [ms(alone), ms(within), f"{whole / within - 1:+.0%}", *map(ms, answers)]
    return [name, *times, f"{first:.1f}", f"{peak:.2f}"]


def run(maps: Maps) -> None:
    _row("to fill the kernels' cache", maps.clouds["small"], maps.folder)
    headings = ["Map", "Python", "Pipeline in the node", "Decoding and all outputs"]
    headings += ["To objects, over DDS", "To cloud, over DDS", "First result, s", "Peak GiB"]
    rows = (_row(name, c, maps.folder) for name, c in maps.clouds.items() if c.faces is None)
    table("The node, in ms", headings, rows)
