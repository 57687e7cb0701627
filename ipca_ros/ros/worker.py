"""Slow work off the executor's thread."""

import threading
from collections.abc import Callable


class NewestWins:
    """Runs jobs one at a time. A job that is still waiting gives way to a newer one."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: Callable[[], None] | None = None
        threading.Thread(target=self._work, daemon=True).start()

    def submit(self, job: Callable[[], None]) -> None:
        with self._changed:
            self._waiting = job
            self._changed.notify()

    def _take(self) -> Callable[[], None]:
        with self._changed:
            while self._waiting is None:
                self._changed.wait()
            job, self._waiting = self._waiting, None
        return job

    def _work(self) -> None:
        while True:
            self._take()()
