"""What the speed costs: memory, accuracy beside the baseline's and in tiles, and lasting ids."""

import sys
from collections.abc import Iterable, Iterator

import numpy as np

from benchmarks.building import repeated
from benchmarks.measure import command, table
from benchmarks.pipeline import rivals
from harness.compare import lasting
from harness.maps import Maps, growing, storey
from ipca_ros import Segmenter, Tracker
from ipca_ros.cloud import Room
from ipca_ros.evaluation.ap import Evaluator
from ipca_ros.io.rooms import write_room

_LOADS = (
    "from ipca_ros import Segmenter; run = Segmenter.load(device='cpu')",
    "from benchmarks.baseline import Baseline; run = Baseline.load(device='cpu', engine='spconv')",
)
_ONCE = "; import sys, ipca_ros.io.files as files; run(files.read_cloud(sys.argv[1]))"


def _memory(maps: Maps) -> Iterator[list[str]]:
    for name, file in maps.files.items():
        peaks = (command(sys.executable, "-c", load + _ONCE, file)[1] for load in _LOADS)
        yield [maps.title(name), *(f"{peak:.2f}" for peak in peaks)]
    file = maps.folder / "building.ply"
    for count in (20, 200):
        write_room(file, storey(repeated(maps.usual, count)))
        _, peak = command(sys.executable, "-c", _LOADS[0] + _ONCE, file)
        yield [f"{count} rooms", f"{peak:.2f}", ""]


def _scores(segmenter: Segmenter, rooms: Iterable[Room]) -> list[str]:
    evaluator = Evaluator()
    for room in rooms:
        evaluator.add_result(room, segmenter(room.cloud))
    return [f"{value:.1f}" for value in evaluator.means().values()]


def _accuracy(maps: Maps) -> Iterator[list[str]]:
    ours, baseline = rivals(min_score=0)
    single = Segmenter.load(device="cpu", precision="single", min_score=0)
    yield ["Ours", *_scores(ours, maps.usual)]
    yield ["Ours, `precision: single`", *_scores(single, maps.usual)]
    yield ["The baseline", *_scores(baseline, maps.usual)]
    yield ["Ours, as one storey in tiles", *_scores(ours, [maps.rooms["large"]])]
    yield ["The baseline, as one storey in one piece", *_scores(baseline, [maps.rooms["large"]])]


def _ids(maps: Maps) -> Iterator[list[object]]:
    segmenter = Segmenter.load(device="cpu")
    for name, wholes in (("Each room alone", maps.usual), ("One storey", [maps.rooms["large"]])):
        held = []
        for whole in wholes:
            tracker = Tracker(segmenter)
            held += lasting(whole.instance, ((r, tracker(c).instance) for r, c in growing(whole)))
        yield [name, len(held), f"{np.mean(held):.1%}"]


def run(maps: Maps) -> None:
    table("Peak memory, in GiB", ["Map", "Ours", "The baseline"], _memory(maps))
    table("Accuracy on ten usual rooms", ["", "AP", "AP50", "AP25"], _accuracy(maps))
    table("Ids over 20 steps and a loop closure", ["Map", "Objects", "With one id"], _ids(maps))
