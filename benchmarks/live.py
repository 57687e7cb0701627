"""What scans cost: as the map grows, in the node beside a busy core, and over half an hour.

python -m benchmarks.live [sizes] [node] [asking] [memory]
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.measure import command, matrix_product, ms, race, table, timed
from harness.drivers import Lap
from harness.tours import RATE, SENSORS, START, World, scan_of, tour
from ipca_ros import Cloud, ScanTracker, Segmenter
from ipca_ros.live.state import State, StateFolder, scans_beside
from ipca_ros.segmenter import compile_kernels

_SEED, _APART = 1_000_104, 11.0  # metres between the copies of the room
_TICKS = os.sysconf("SC_CLK_TCK")


def _floor(segmenter: Segmenter, lap: Lap, rooms: int) -> ScanTracker:
    """All rooms but the one at the origin have been mapped."""
    tracker, side = ScanTracker(segmenter), int(np.ceil(np.sqrt(rooms)))
    tracker.objects.frame = "map"
    for number in range(1, rooms):
        shift = _APART * np.array([*divmod(number, side), 0])
        tracker.add(Cloud(lap.truth.cloud.xyz + shift))
    tracker.settle()
    return tracker


def sizes(segmenter: Segmenter, lap: Lap) -> None:
    def row(rooms: int) -> list[object]:
        tracker, adding, updating = _floor(segmenter, lap, rooms), [], []
        for number, each in enumerate(lap.scans):
            adding.append(timed(partial(tracker.add, each.cloud, each.pose)))
            if number % 3 == 2:
                updating.append(timed(tracker.update))
        objects, first = tracker.objects, tracker.objects.query("sofa")[0]
        with tempfile.TemporaryDirectory() as folder:
            state = State(objects, tracker.map)
            saving = timed(partial(StateFolder(folder, "").save, state, ""))
        asking = [partial(objects.query, "chairs", (0, 0, 0)), partial(objects.approach, first.id)]
        others = [median(timed(job) for _ in range(5)) for job in (*asking, tracker.result)]
        costs = median(adding), np.mean(updating), *others, saving
        return [rooms, f"{len(tracker.map):,}", len(objects.query()), *map(ms, costs)]

    row(1)
    headings = ["Rooms", "Cells", "Objects", "A scan", "An update", "A query", "A goal"]
    table(
        "A lap of one room, in ms",
        [*headings, "The whole cloud", "A full save"],
        map(row, (1, 10, 40)),
    )


def _cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / _TICKS


def node(segmenter: Segmenter, lap: Lap) -> None:
    """The node has one core. The other has the mapper, and a process that never rests."""
    from benchmarks.node import robot
    from harness.dds_driver import OverDds

    product, (ours, theirs, *_) = matrix_product(), sorted(os.sched_getaffinity(0))

    def row(rooms: int) -> list[object]:
        tracker = _floor(segmenter, lap, rooms)
        standing = [
            scan_of(lap.world, lap.sensor, lap.route[-1], len(lap.scans) + n) for n in range(400)
        ]
        with ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            # As if the node had saved it, so that it goes on by writing only what changes.
            StateFolder(f"{folder}/auto", "").save(State(tracker.objects, tracker.map), "")
            peer = stack.enter_context(robot(Path(folder)))
            peer.run(peer.prefix / "bin/ipca", "doctor").handle.wait()  # It compiles.
            stack.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
            os.sched_setaffinity(0, {ours})
            driver = OverDds(peer, f"state_dir:={folder}", "resume:=true", watching=False)
            os.sched_setaffinity(0, {theirs})
            stack.callback(subprocess.Popen([sys.executable, "-c", "while True: pass"]).kill)
            for each in lap.scans:
                driver.add(each.cloud, each.pose)
            delays = list(driver.delays)
            for number, each in enumerate(standing):
                if number == len(standing) // 2:
                    before = _cpu_seconds(driver.node.handle.pid), time.monotonic()
                driver.add(each.cloud, each.pose)
            share = (_cpu_seconds(driver.node.handle.pid) - before[0]) / (
                time.monotonic() - before[1]
            )
            peer.rest(2)
            lost = len(lap.scans) + len(standing) - int(driver.status["scans added"])
        return [rooms, lost, ms(median(delays)), f"{median(delays) / product:.1f}", f"{share:.0%}"]

    headings = ["Rooms", "Scans dropped", "From a scan to objects, ms", "In matrix products"]
    table("The node on one core", [*headings, "Of a core, standing still"], map(row, (1, 40)))


def asking(segmenter: Segmenter, lap: Lap) -> None:
    """A saved floor, through the node's services and through the command line."""
    from ipca_ros.srv import Approach, Query
    from ipca_ros.srv import State as Save

    from benchmarks.node import robot

    def row(rooms: int) -> list[object]:
        tracker = _floor(segmenter, lap, rooms + 1)
        with tempfile.TemporaryDirectory() as folder, robot(Path(folder)) as peer:
            saved = StateFolder(folder, "").save(State(tracker.objects, tracker.map), "")
            ipca = sys.executable, "-m", "ipca_ros"
            seconds = [
                command(*ipca, "query", saved, "sofa")[0],
                command(*ipca, "segment", scans_beside(saved), "--save", "-o", f"{folder}/out")[0],
            ]
            peer.start("accumulate:=true", f"state_dir:={folder}", "resume:=true")
            calls = (
                partial(peer.call, Query, "/ipca/query", label="sofa"),
                partial(peer.call, Approach, "/ipca/approach", label="sofa", radius=0.3),
                partial(peer.call, Save, "/ipca/save", name="again"),
            )
            for call in calls:
                peer.until(lambda call=call: call().success)
            return [rooms, *map(ms, race(calls, 1)), *(f"{each:.1f}" for each in seconds)]

    services = ["`~/query`, ms", "`~/approach`, ms", "`~/save`, ms"]
    commands = ["`ipca query`, s", "`ipca segment --save` on its scans, s"]
    table("A saved floor", ["Rooms", *services, *commands], map(row, (2, 20)))


def memory(segmenter: Segmenter, lap: Lap) -> None:
    """Four rooms in turn for 30 minutes, with new noise on every lap, as fast as it goes."""
    from benchmarks.node import resident

    tracker, number, rows = ScanTracker(segmenter), 0, []
    for visit, room in enumerate(islice(cycle(range(4)), 30 * 60 * RATE // len(lap.route) + 1), 1):
        place = np.eye(4)
        place[:2, 3] = _APART * np.array(divmod(room, 2))
        for each in tour(lap.world, lap.sensor, lap.route, number):
            number += 1
            scan = replace(each.cloud, stamp=START + number * 10**9 // RATE)
            tracker.add(scan, place @ each.pose, odom=np.eye(4))
            if number % (2 * RATE) == 0:
                tracker.update()
                tracker.changes.clear()
        if visit in (4, 8) or visit % 28 == 0:
            rows.append(
                [
                    f"{number / RATE / 60:.0f}",
                    f"{len(tracker.map):,}",
                    f"{resident(os.getpid()):.3f}",
                ]
            )
    rows.append(
        [f"{number / RATE / 60:.0f}", f"{len(tracker.map):,}", f"{resident(os.getpid()):.3f}"]
    )
    table("Memory", ["Minutes", "Cells", "GiB"], rows)


if __name__ == "__main__":
    compile_kernels()
    one_thread = Segmenter.load(device="cpu", up="z", threads=1)
    for name in sys.argv[1:] or ("sizes", "node", "asking", "memory"):
        section = {"sizes": sizes, "node": node, "asking": asking, "memory": memory}[name]
        section(one_thread, Lap(World.generated(_SEED, "living"), SENSORS["ring"]))
