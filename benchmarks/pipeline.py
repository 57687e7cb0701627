"""The Python interface beside the baseline: end to end, by stage, and in memory."""

import sys
from collections.abc import Iterator
from functools import partial
from statistics import median

from benchmarks.baseline import Baseline
from benchmarks.measure import command, ms, race, ratio, table
from harness.maps import Maps
from ipca_ros import Cloud, Segmenter
from ipca_ros.evaluation.ap import Evaluator
from ipca_ros.segmenter import STAGES

_LOADS = (
    "from ipca_ros import Segmenter; run = Segmenter.load(device='cpu')",
    "from benchmarks.baseline import Baseline; run = Baseline.load(device='cpu', engine='spconv')",
)
_ONCE = "; import sys, ipca_ros.io.files as files; run(files.read_cloud(sys.argv[1]))"


def _both(**settings: float) -> list[Segmenter]:
    return [
        Segmenter.load(device="cpu", **settings),
        Baseline.load(device="cpu", engine="spconv", **settings),
    ]


def _times(maps: Maps) -> Iterator[list[str]]:
    def job(segmenter: Segmenter, cloud: Cloud, laps: list[dict[str, float]]) -> None:
        laps.append(segmenter(cloud).seconds)

    for name, cloud in maps.clouds.items():
        laps: list[list[dict[str, float]]] = [[], []]
        jobs = [partial(job, each, cloud, own) for each, own in zip(_both(), laps, strict=True)]
        ours, theirs = race(jobs, 1 if len(cloud) > 1e6 else 4)
        stages = [
            " / ".join(ms(median(lap[stage] for lap in own)) for own in laps) for stage in STAGES
        ]
        peaks = [command(sys.executable, "-c", load + _ONCE, maps.files[name]) for load in _LOADS]
        memory = " / ".join(f"{peak:.2f}" for _, peak in peaks)
        yield [maps.title(name), f"{ms(ours)} / {ms(theirs)}", ratio(theirs, ours), *stages, memory]


def _accuracy(maps: Maps) -> Iterator[list[str]]:
    for name, segmenter in zip(("ours", "baseline"), _both(min_score=0), strict=True):
        evaluator = Evaluator()
        for room in maps.usual:
            evaluator.add_result(room, segmenter(room.cloud))
        yield [name, *(f"{value:.1f}" for value in evaluator.means().values())]


def run(maps: Maps) -> None:
    headings = ["Map", "Total", "Gain", *STAGES, "Peak GiB"]
    table("Python, ours / baseline, in ms", headings, _times(maps))
    table("Accuracy on ten usual rooms", ["", "AP", "AP50", "AP25"], _accuracy(maps))
