"""Slow work off the executor's thread."""

import threading
import time
from collections import deque
from collections.abc import Callable

Job = Callable[[], None]


class Worker:
    """Runs jobs one at a time. They must not raise."""

    def __init__(self, rest: Callable[[], float]) -> None:
        """`rest` gives the seconds to leave between one run's end and the next one's start."""
        self._rest, self._changed = rest, threading.Condition()
        self._jobs: deque[Job] = deque()
        self._run: Job | None = None
        self._ended, self._is_running = -float("inf"), False
        threading.Thread(target=self._work, daemon=True).start()

    @property
    def backlog(self) -> int:
        return len(self._jobs)

    @property
    def is_busy(self) -> bool:
        return bool(self._jobs or self._run or self._is_running)

    def do(self, job: Job) -> None:
        """In order, and before any run."""
        with self._changed:
            self._jobs.append(job)
            self._changed.notify()

    def run_newest(self, run: Job | None) -> bool:
        """After the rest. It takes the place of a run that still waits, and says whether it did."""
        with self._changed:
            replaced, self._run = self._run is not None, run
            self._changed.notify()
        return replaced

    def _step(self) -> None:
        with self._changed:
            self._is_running = False
            while not self._jobs:
                left = self._ended + self._rest() - time.monotonic()
                if self._run and left <= 0:
                    break
                self._changed.wait(min(left, 0.5) if self._run else None)  # the rest may change
            self._is_running = True
            jobs = [self._jobs.popleft() for _ in range(len(self._jobs))]
        for job in jobs:
            job()
        # Also when more jobs have come meanwhile, or a stream of scans would starve the runs.
        with self._changed:
            due = time.monotonic() >= self._ended + self._rest()
            run, self._run = (self._run, None) if due else (None, self._run)
        if run:
            run()
            self._ended = time.monotonic()

    def _work(self) -> None:
        while True:
            self._step()
