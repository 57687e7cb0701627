"""Embedding objects in the background, so that segmentation never waits for it."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import torch

from ipca_ros.cloud import Instance, Segmentation
from ipca_ros.objects.language.crops import Crop, crops

# A box that has grown or shrunk by this factor, and by these metres too, shows more or less of the
# thing. Smaller changes come and go with each map.
_CHANGED_SIDE, _CHANGED_METRES = 1.3, 0.15
_CHANGED_POINTS = 2.0  # A factor; with twice the points the views are visibly sharper.
_MOST_BYTES = 128 << 20  # of waiting crops, which is some hundreds of them
# The thread gets a tenth of a core that another wants. With still less it could hold Python's lock
# for long while it waits for its turn.
_NICENESS = 10


def changed_much(before: Instance, now: Instance) -> bool:
    """Whether views of an object would now look different. A move alone changes nothing."""
    small, large = np.sort([before.size, now.size], 0)
    resized = (large > _CHANGED_SIDE * small) & (large > small + _CHANGED_METRES)
    return bool(resized.any()) or now.points > _CHANGED_POINTS * before.points


class Embedder:
    """Embeds each object once, and again when it has changed much. Safe from any thread.

    `embed` is an `Encoder`'s. `deliver` is called with an id and its embedding, and `complain` with
    the cause of a fault, both on the embedder's own thread. That thread keeps a map only until it
    has cut the crops out of it, or a newer map has come.
    """

    def __init__(
        self, embed: Callable[[Crop], np.ndarray], deliver: Callable[[int, np.ndarray], None],
        complain: Callable[[str], None] = lambda cause: None,
    ) -> None:  # fmt: skip
        self.fault = ""  # the cause of the latest fault; empty once an object has been embedded
        self._embed, self._deliver, self._complain = embed, deliver, complain
        self._state = threading.Condition(threading.RLock())
        self._known: dict[int, Instance] = {}  # each object as it was when it was last cropped
        self._uncropped: dict[int, Instance] = {}  # those of the newest map that are wanted
        self._source: Iterator[tuple[int, Crop]] | None = None  # their crops
        self._waiting: dict[int, Crop] = {}  # the oldest first
        self._current: int | None = None  # the id that is being embedded
        self._closed = False

        threads, started = torch.get_num_threads(), threading.Event()
        self._thread = threading.Thread(
            target=self._run, args=[started], name="embedder", daemon=True
        )
        self._thread.start()
        started.wait()
        # The new thread's number also became the default for threads that start later.
        torch.set_num_threads(threads)

    @property
    def pending(self) -> int:
        """How many objects are still to be embedded."""
        with self._state:
            return len({*self._uncropped, *self._waiting, self._current} - {None})

    def offer(self, result: Segmentation) -> None:
        """Returns at once. The result's objects have their lasting ids."""
        with self._state:
            if self._closed:
                return
            self._uncropped = {
                each.id: each
                for each in result.objects
                if each.id not in self._known or changed_much(self._known[each.id], each)
            }
            wanted = list(self._uncropped.values())
            self._source = crops(result, wanted) if wanted else None
            self._state.notify_all()

    def reset(self, embedded: Iterable[Instance] = ()) -> None:
        """Drop all work, for another object map, in which the `embedded` objects need none."""
        with self._state:
            self._known = {each.id: each for each in embedded}
            self._uncropped, self._source, self._waiting, self._current = {}, None, {}, None
            self._state.notify_all()

    def wait(self, timeout: float | None = None) -> bool:
        """Until nothing is pending. False if that took more than `timeout` seconds."""
        with self._state:
            return self._state.wait_for(lambda: not self.pending, timeout)

    def close(self) -> None:
        """Drop all work, and wait for the thread to end."""
        with self._state:
            self._closed = True
            self.reset()
        self._thread.join()

    def _run(self, started: threading.Event) -> None:
        torch.get_num_threads()  # A thread's first call takes the default, over any setting.
        torch.set_num_threads(1)
        started.set()
        if sys.platform == "linux":  # Elsewhere this would slow the whole process.
            os.nice(_NICENESS)
        while self._step():
            pass

    def _step(self) -> bool:
        """Crop or embed one object. False once closed."""
        with self._state:
            self._state.wait_for(lambda: self._closed or self._source or self._waiting)
            if self._closed:
                return False
            held = sum(crop.nbytes for crop in self._waiting.values())
            source = self._source if held < _MOST_BYTES else None
            if source is None:
                id = self._current = next(iter(self._waiting))
                crop = self._waiting.pop(id)
        if source is None:
            self._embed_one(id, crop)
        else:
            self._crop_one(source)
        return True

    def _crop_one(self, source: Iterator[tuple[int, Crop]]) -> None:
        try:
            cropped = next(source, None)
        except Exception as error:
            self._report(error)
            cropped = None
        with self._state:
            if source is not self._source:
                return
            if cropped:
                id, self._waiting[id] = cropped
                self._known[id] = self._uncropped.pop(id)
            if not cropped or not self._uncropped:
                self._uncropped, self._source = {}, None
                self._state.notify_all()

    def _embed_one(self, id: int, crop: Crop) -> None:
        try:
            embedding = self._embed(crop)
            with self._state:
                # After a reset the id may be another object's.
                if self._current == id:
                    self._deliver(id, embedding)
            self.fault = ""
        except Exception as error:
            self._report(error)
            with self._state:
                self._known.pop(id, None)  # so that the next map tries again
        with self._state:
            self._current = None
            self._state.notify_all()

    def _report(self, error: Exception) -> None:
        """A fault that repeats with each map is told once."""
        cause = str(error) or type(error).__name__
        if cause != self.fault:
            self.fault = cause
            self._complain(cause)
