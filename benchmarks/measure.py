"""Timing, memory, and printing them as Markdown."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from statistics import median
from typing import Any

import torch

# A child's peak memory starts at its parent's, so this small process stands between.
_LAUNCHER = """
import os, sys
_, failed, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(usage.ru_maxrss)
sys.exit(bool(failed))
"""


def timed(job: Callable[[], Any]) -> float:
    """Seconds."""
    start = time.perf_counter()
    job()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def race(jobs: Sequence[Callable[[], Any]], rounds: int, repeats: int = 3) -> list[float]:
    """Median seconds of each job. They take turns, so that a busy neighbour slows all alike."""
    for job in jobs:
        job()
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds):
        for job, own in zip(jobs, times, strict=True):
            own += [timed(job) for _ in range(repeats)]
    return [median(own) for own in times]


def matrix_product() -> float:
    """Seconds of one 2048x2048x2048 float32 product, the unit in which machines are compared."""
    matrix = torch.randn(2048, 2048)
    return race([lambda: matrix @ matrix], 2)[0]


def command(*words: object) -> tuple[float, float]:
    """Seconds and peak GiB of a process."""
    start = time.perf_counter()
    launch = [sys.executable, "-c", _LAUNCHER, *map(str, words)]
    done = subprocess.run(launch, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return time.perf_counter() - start, int(done.stdout.split()[-1]) / 2**20


def table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n\n| " + " | ".join(headings) + " |\n" + "|---" * len(headings) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def ms(seconds: float) -> str:
    return f"{1000 * seconds:,.{int(seconds < 0.01)}f}"


def ratio(slow: float, fast: float) -> str:
    return f"{slow / fast:.1f}x"
