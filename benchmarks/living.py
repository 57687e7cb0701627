"""A living map, on tours with a low camera, a 16-line lidar and a dome lidar.

python -m benchmarks.living [ROOMS] [--node] [--only TRIAL]

ROOMS are labelled real rooms, which are toured beside generated ones. With --node the scans go to
the real node at 10 Hz, and closures come as a path; otherwise also as a jump of odom.
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from harness.drivers import Lap, Local, score
from harness.tours import SENSORS, World
from ipca_ros import Segmenter
from ipca_ros.datasets.catalogue import find_rooms
from ipca_ros.evaluation.ap import Evaluator

_GENERATED = (1_000_103, "office"), (1_000_104, "living"), (1_000_107, "living")
_REAL = 6, 9, 10  # places among the rooms


def _laps(data: Path | None, turn: int) -> Iterator[tuple[str, Lap]]:
    sensors = list(SENSORS)[turn:] + list(SENSORS)[:turn]
    for name, (seed, kind) in zip(sensors, _GENERATED, strict=True):
        yield f"generated {kind}, {name}", Lap(World.generated(seed, kind), SENSORS[name])
    for name, number in zip(sensors, _REAL if data else (), strict=False):
        source = find_rooms(data)[number]
        yield f"{source.name}, {name}", Lap(World.scanned(source.read()), SENSORS[name])


@contextmanager
def _over_dds() -> Iterator[Any]:
    import rclpy

    from harness.dds_driver import OverDds
    from harness.peer import Peer

    with tempfile.TemporaryDirectory() as folder:
        rclpy.init()
        driver = OverDds(Peer(Path(folder)), f"state_dir:={folder}")
        try:
            yield driver
        finally:
            driver.close()
            driver.peer.node.destroy_node()
            rclpy.shutdown()


def main(data: Path | None, node: bool, only: str, turn: int, tours: list[int]) -> None:
    segmenter = Segmenter.load(device="cpu", up="z")
    counts, shares, delays = Counter(), defaultdict(list), []
    accuracy = defaultdict(Evaluator)

    for number, (name, lap) in enumerate(_laps(data, turn)):
        if tours and number not in tours:
            continue
        with ExitStack() as stack:
            start = (
                (lambda: stack.enter_context(_over_dds())) if node else partial(Local, segmenter)
            )
            driver = start()
            result, waited = lap.still(driver)
            steadiness = driver.stability.counts() | {"objects": len(result.objects)}
            counts.update(steadiness)
            delays += waited
            own = {"with no drift": result, "of that map alone": segmenter(result.cloud)}
            changed = lap.changing(driver, result) if only in ("", "change") else {}
            stack.close()
            for by_path in (True, False)[: 2 - node] if only in ("", "drift") else ():
                way = "by a path" if by_path else "by a jump"
                own[f"closed {way}"], held = lap.drifting(start(), by_path)
                own[f"of that map alone, closed {way}"] = segmenter(own[f"closed {way}"].cloud)
                changed |= {f"{title}, closed {way}": kept for title, kept in held.items()}
        figures = []
        for title, each in own.items():
            accuracy[title].pool(evaluator := score(lap.truth, each))
            figures.append(f"{evaluator.means()['ap50']:.0f}")
        for title, values in changed.items():
            shares[title].append(values)
            figures.append(f"{values.mean():.1%}" if len(values) else "-")
        print(f"{name}, {len(lap.scans)} scans: {steadiness}", *figures, flush=True)

    print(dict(counts), f"median delay {np.median(delays):.1f} s for {len(delays)} objects")
    for title, evaluator in accuracy.items():
        print(f"AP50 {title}: {evaluator.means()['ap50']:.1f}")
    for title, values in shares.items():
        each = [one.mean() for one in values if len(one)] or [np.nan]
        print(f"{np.concatenate(values).mean():.1%} {title} ({min(each):.1%} to {max(each):.1%})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--node", action="store_true")
    parser.add_argument("--only", choices=("still", "change", "drift"), default="")
    parser.add_argument("--turn", type=int, default=0, help="Gives each room another sensor.")
    parser.add_argument("--tours", type=int, nargs="*", default=[], help="Only these, from 0.")
    main(**vars(parser.parse_args()))
