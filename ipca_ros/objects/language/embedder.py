"""Embedding objects in the background, so that segmentation never waits for it."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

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


@dataclass(frozen=True)
class _Extent:
    """How much of an object a map showed. Its place is left out, since a move changes no view."""

    size: tuple[float, ...]  # metres
    points: int

    def differs_much(self, now: Instance) -> bool:
        sides = (sorted(pair) for pair in zip(self.size, now.size, strict=True))
        resized = any(b > _CHANGED_SIDE * a and b > a + _CHANGED_METRES for a, b in sides)
        return resized or now.points > _CHANGED_POINTS * self.points


@dataclass(eq=False)
class _Cropping:
    """The work on one map."""

    wanted: dict[int, Instance]  # the objects that are not cropped yet
    crops: Iterator[tuple[int, Crop]]


class Embedder:
    """Embeds each object once, and again when it has changed much. Safe from any thread.

    `embed` is an `Encoder`'s. `deliver` is called with an id and its embedding, and `complain` with
    the cause of a fault, both on the embedder's own thread. A map is kept only until the crops have
    been cut out of it, or a newer map takes its place.
    """

    def __init__(
        self, embed: Callable[[Crop], np.ndarray], deliver: Callable[[int, np.ndarray], None],
        complain: Callable[[str], None] = lambda cause: None,
    ) -> None:  # fmt: skip
        self.fault = ""  # the cause of the latest fault; empty once an object has been embedded
        self._embed, self._deliver, self._complain = embed, deliver, complain
        self._state = threading.Condition()
        # An object passes through these four in turn.
        self._offered: Segmentation | None = None
        self._cropping: _Cropping | None = None
        self._waiting: dict[int, Crop] = {}  # the oldest first
        self._current: int | None = None
        self._known: dict[int, _Extent] = {}  # each object as it was when it was last cropped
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
            offered = self._wanted(self._offered) if self._offered else {}
            cropping = self._cropping.wanted if self._cropping else {}
            return len({*offered, *cropping, *self._waiting, self._current} - {None})

    def wants(self, each: Instance) -> bool:
        """Whether an offer with this object would embed it."""
        with self._state:
            return each.id not in self._known or self._known[each.id].differs_much(each)

    def offer(self, result: Segmentation) -> None:
        """Returns at once. The result's objects have their lasting ids."""
        with self._state:
            self._offered = None if self._closed else result
            self._state.notify_all()

    def reset(self, embedded: Iterable[Instance] = ()) -> None:
        """Drop all work, for another object map, in which the `embedded` objects need none."""
        with self._state:
            self._known = {each.id: _Extent(each.size, each.points) for each in embedded}
            self._offered, self._cropping, self._waiting, self._current = None, None, {}, None
            self._state.notify_all()

    def wait(self, timeout: float | None = None) -> bool:
        """Until nothing is pending. False if that took more than `timeout` seconds."""
        with self._state:
            return self._state.wait_for(lambda: not self._has_work(), timeout)

    def close(self) -> None:
        """Drop all work, and wait for the thread to end."""
        with self._state:
            self._closed = True
            self.reset()
        # The garbage collector may close it from any thread, and so from its own.
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def _has_work(self) -> bool:
        return bool(self._offered or self._cropping or self._waiting) or self._current is not None

    def _wanted(self, result: Segmentation) -> dict[int, Instance]:
        return {each.id: each for each in result.objects if self.wants(each)}

    def _run(self, started: threading.Event) -> None:
        torch.get_num_threads()  # A thread's first call takes the default, over any setting.
        torch.set_num_threads(1)
        started.set()
        if sys.platform == "linux":  # Elsewhere this would slow the whole process.
            os.nice(_NICENESS)
        # Each round embeds an object, however fast the maps come.
        while self._await_work():
            while self._crop_next():
                pass
            self._embed_next()

    def _await_work(self) -> bool:
        """Turns to the newest map. False once closed."""
        with self._state:
            self._state.notify_all()
            self._state.wait_for(lambda: self._closed or self._has_work())
            if self._offered:
                wanted = self._wanted(self._offered)
                self._cropping = _Cropping(wanted, crops(self._offered, list(wanted.values())))
                self._offered = None
            return not self._closed

    def _crop_next(self) -> bool:
        """False if the map has no more crops, or there is no room for them."""
        with self._state:
            cropping = self._cropping
            if not cropping or sum(each.nbytes for each in self._waiting.values()) >= _MOST_BYTES:
                return False
        try:
            cropped = next(cropping.crops, None)
        except Exception as error:
            self._report(error)
            cropped = None
        with self._state:
            if cropped is None or cropping is not self._cropping:
                self._cropping = None
                return False
            id, crop = cropped
            each = cropping.wanted.pop(id)
            self._waiting[id], self._known[id] = crop, _Extent(each.size, each.points)
            return True

    def _embed_next(self) -> None:
        with self._state:
            if not self._waiting:
                return
            id = self._current = next(iter(self._waiting))
            crop = self._waiting.pop(id)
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

    def _report(self, error: Exception) -> None:
        """A fault that repeats with each map is told once."""
        cause = str(error) or type(error).__name__
        if cause != self.fault:
            self.fault = cause
            self._complain(cause)
