"""Using only the cores that other processes leave free.

OpenMP's threads spin while they wait for each other. That is fastest while each has a core. When
one of them has to queue for its core, every small step of a run waits a whole time slice, and the
run takes many times as long as on one thread. Threads that sleep instead are slower on an idle
machine, and cannot be asked for once torch is imported. So the number of threads follows the load.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

import torch

# Seconds. Linux counts idle time in steps of 10 ms, so a shorter window would measure noise.
WINDOW = 0.1

_STATISTICS = Path("/proc/stat")


class Reading(NamedTuple):
    """Running totals in seconds. Only their differences mean anything."""

    clock: float
    available: float  # for which this process's cores were idle or worked for it


def idle_ticks(statistics: str, cores: set[int]) -> int:
    """How long the `cores` have had nothing to run, from the text of /proc/stat."""
    names = {f"cpu{core}" for core in cores}
    rows = [line.split() for line in statistics.splitlines() if line.startswith("cpu")]
    # A row holds the core's name, then its user, nice, system, idle and iowait times.
    return sum(int(row[4]) + int(row[5]) for row in rows if row[0] in names)


def _read_load() -> Reading:
    ticks = idle_ticks(_STATISTICS.read_text(), os.sched_getaffinity(0))
    idle = ticks / os.sysconf("SC_CLK_TCK")
    return Reading(time.monotonic(), idle + time.process_time())


class FreeCores:
    """How many cores other processes left free in the latest window. Safe from any thread."""

    def __init__(self, read: Callable[[], Reading]) -> None:
        self._read = read
        self._lock = threading.Lock()
        self._last = read()
        self._count = os.cpu_count() or 1

    def count(self, now: float) -> int:
        """`now` is on the readings' clock. The result is at least 1."""
        with self._lock:
            if now - self._last.clock >= WINDOW:
                reading = self._read()
                available = reading.available - self._last.available
                self._count = max(round(available / (reading.clock - self._last.clock)), 1)
                self._last = reading
            return self._count


# Only Linux has the statistics. Elsewhere every core counts as free.
_FREE_CORES = FreeCores(_read_load) if _STATISTICS.exists() else None
_MOST_THREADS = ContextVar("most_threads", default=0)  # 0 outside `free_cores_only`


def follow_load() -> None:
    """Within `free_cores_only`, give torch a thread for each core that is free now."""
    most = _MOST_THREADS.get()
    if most > 1 and _FREE_CORES:
        threads = min(most, _FREE_CORES.count(time.monotonic()))
        if threads != torch.get_num_threads():
            torch.set_num_threads(threads)


@contextmanager
def fixed_threads(threads: int) -> Iterator[None]:
    """The calling thread's work takes so many threads, whatever the load. 0 is torch's number."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads or before)
    token = _MOST_THREADS.set(0)
    try:
        yield
    finally:
        _MOST_THREADS.reset(token)
        torch.set_num_threads(before)


@contextmanager
def free_cores_only(most: int = 0) -> Iterator[None]:
    """The calling thread's work takes the free cores, up to `most`. 0 is torch's number."""
    most = most or _MOST_THREADS.get() or torch.get_num_threads()
    with fixed_threads(most):
        _MOST_THREADS.set(most)
        follow_load()
        yield
