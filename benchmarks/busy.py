"""The default number of threads against `threads: 1`, alone and beside four busy processes.

Everything is held to two cores. Run it on a machine that does nothing else:

    bash test/built.sh .venv-wheels python -m benchmarks.busy
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import torch  # It comes before the package, as in a program that already uses it.

from benchmarks.measure import command, ms, race, table
from harness.maps import usual_rooms
from ipca_ros import Cloud, Segmenter
from ipca_ros.io.rooms import write_room
from ipca_ros.ops import threads
from ipca_ros.segmenter import compile_kernels

CORES = 2
BUSY_PROCESSES = 4
SEED = 1_000_000

Job = Callable[[], object]


@contextmanager
def busy_processes(count: int) -> Iterator[None]:
    spin = [sys.executable, "-S", "-c", "while True: pass"]
    # The scheduler shares the cores between sessions first, so these stay in ours.
    processes = [subprocess.Popen(spin) for _ in range(count)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def _rows(name: str, jobs: Sequence[Job], rounds: int) -> Iterator[list[str]]:
    """`jobs` do the same work with the default and with one thread."""
    for count in (0, BUSY_PROCESSES):
        with busy_processes(count):
            default, single = race(jobs, rounds, repeats=1)
        yield [name, str(count), ms(default), ms(single), f"{default / single:.2f}"]


def _python_rows(cloud: Cloud) -> Iterator[list[str]]:
    jobs = [partial(Segmenter.load(device="cpu", threads=most), cloud) for most in (0, 1)]
    yield from _rows("Python, after `import torch`", jobs, rounds=7)


def _command_rows(file: Path) -> Iterator[list[str]]:
    # Several inputs, or the process's start would hide the runs.
    words = [sys.executable, "-m", "ipca_ros", "segment", *[file] * 4, "-o", file.parent / "out"]
    for count in (0, BUSY_PROCESSES):
        with busy_processes(count):
            default, _ = command(*words, "--device", "cpu")
            single, _ = command(*words, "--device", "cpu", "--threads", 1)
        name = "`ipca segment`, four rooms"
        yield [name, str(count), ms(default), ms(single), f"{default / single:.2f}"]


def _node_rows(cloud: Cloud, folder: Path) -> Iterator[list[str]]:
    from ipca_ros.msg import InstanceArray
    from rcl_interfaces.srv import SetParameters
    from rclpy.parameter import Parameter
    from sensor_msgs.msg import PointCloud2

    from benchmarks.node import cloud_message, robot
    from ipca_ros.ros.qos import LATCHED

    with robot(folder) as peer:
        publisher = peer.node.create_publisher(PointCloud2, "/map", LATCHED)
        heard = peer.listen(InstanceArray, "/ipca/objects", raw=True)
        peer.start("device:=cpu", own_session=False)

        def answer(most: int) -> None:
            nonlocal cloud
            setting = Parameter("threads", value=most).to_parameter_msg()
            peer.call(SetParameters, "/ipca/set_parameters", parameters=[setting])
            # A map that had not moved would be answered from the tiles of the last.
            cloud = Cloud(cloud.xyz + np.float32(0.002), cloud.rgb)
            heard.clear()
            publisher.publish(cloud_message(cloud))
            peer.until(lambda: heard)

        yield from _rows("The node, over DDS", [partial(answer, 0), partial(answer, 1)], rounds=7)


def _watching_row(cloud: Cloud) -> list[str]:
    """What following the load costs on an idle machine."""
    segmenter = Segmenter.load(device="cpu")

    def on_every_core() -> None:
        watcher, threads._FREE_CORES = threads._FREE_CORES, None
        segmenter(cloud)
        threads._FREE_CORES = watcher

    time.sleep(threads.WINDOW)
    default, fixed = race([partial(segmenter, cloud), on_every_core], rounds=7)
    return [ms(default), ms(fixed), f"{default / fixed:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--without-ros", action="store_true", help="leave out the node")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    torch.set_num_threads(CORES)
    compile_kernels()
    (room,) = usual_rooms(SEED, 1)

    def rows(folder: Path) -> Iterator[list[str]]:
        write_room(folder / "room.ply", room)
        yield from _python_rows(room.cloud)
        yield from _command_rows(folder / "room.ply")
        if not arguments.without_ros:
            yield from _node_rows(room.cloud, folder)

    with tempfile.TemporaryDirectory() as folder:
        headings = ["From", "Busy processes", "Default, ms", "One thread, ms", "Ratio"]
        table(f"A room of {len(room.cloud):,} points", headings, rows(Path(folder)))
    headings = ["Default, ms", "Always two threads, ms", "Ratio"]
    table("On an idle machine", headings, [_watching_row(room.cloud)])


if __name__ == "__main__":
    main()
