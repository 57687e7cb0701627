"""The Python interface beside the baseline, end to end and by stage.

Each table comes from a process of its own, since libraries choose their instructions and threads
when they are imported.
"""

import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import torch

from benchmarks.baseline import Baseline
from benchmarks.measure import ms, race, ratio, table
from harness.maps import Maps
from ipca_ros import Cloud, Segmenter
from ipca_ros.io.files import read_cloud
from ipca_ros.segmenter import STAGES, compile_kernels

# These keep Numba, torch, MKL, oneDNN, numpy and OpenBLAS from using AVX-512 and VNNI.
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
}
# A map is timed for about so many seconds of the baseline, within these numbers of rounds.
_SECONDS, _ROUNDS = 20, (3, 15)


def rivals(**settings: float) -> list[Segmenter]:
    return [
        Segmenter.load(device="cpu", **settings),
        Baseline.load(device="cpu", engine="spconv", **settings),
    ]


def _rows(files: Iterable[Path]) -> Iterator[list[str]]:
    def job(segmenter: Segmenter, cloud: Cloud, laps: list[dict[str, float]]) -> None:
        laps.append(segmenter(cloud).seconds)

    both = rivals()
    for file in files:
        cloud, laps = read_cloud(file), [[], []]
        jobs = [partial(job, each, cloud, own) for each, own in zip(both, laps, strict=True)]
        race(jobs, 1, 1)
        rounds = int(np.clip(_SECONDS // laps[1][-1]["total"], *_ROUNDS))
        race(jobs, rounds, 1)
        ours, theirs = (
            {key: median(lap[key] for lap in own[-rounds:]) for key in own[0]} for own in laps
        )
        cells = [f"{ms(ours[key])} / {ms(theirs[key])}" for key in ("total", *STAGES)]
        gains = [ratio(theirs[key], ours[key]) for key in ("total", "backbone")]
        yield [file.stem, cells[0], *gains, *cells[1:]]


def run(maps: Maps) -> None:
    has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    cores = os.sched_getaffinity(0)
    for instructions in ({}, AVX2) if has_avx512 else ({},):
        for chosen in (cores, {min(cores)}):
            subprocess.run(
                [sys.executable, "-m", __name__, *maps.files.values()],
                env=os.environ | instructions | {"OMP_NUM_THREADS": str(len(chosen))},
                preexec_fn=partial(os.sched_setaffinity, 0, chosen),
                check=True,
            )


def main() -> None:
    compile_kernels()
    title = f"{torch.backends.cpu.get_cpu_capability()}, threads: {torch.get_num_threads()}"
    headings = ["Map", "Total", "Gain", "Backbone's gain", *STAGES]
    table(f"Ours / the baseline's, in ms. {title}", headings, _rows(map(Path, sys.argv[1:])))


if __name__ == "__main__":
    main()
