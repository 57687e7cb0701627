"""The folder beside a model in training: its checkpoint, its best state, and TensorBoard's logs."""

import io
import shutil
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import torch
from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event, SessionLog
from tensorboardX.summary import scalar

from ipca_ros.basics.atomic import write_atomically
from ipca_ros.errors import InputError, blaming, decoding


class Journal:
    """`identity` stands for all that a run's result depends on."""

    def __init__(self, out: Path, identity: str) -> None:
        self.folder, self._identity = out.with_name(f"{out.name}.run"), identity
        self.checkpoint, self.best = self.folder / "checkpoint.pt", self.folder / "best.safetensors"
        self.generated = self.folder / "generated"  # rooms for rehearsal, until the run ends
        self._events: Any = None

    def unfinished(self) -> dict[str, Any] | None:
        """What this run last saved."""
        if not self.checkpoint.exists():
            return None
        with blaming(self.checkpoint):
            with decoding("a checkpoint; --restart discards it"):
                saved = torch.load(self.checkpoint, map_location="cpu", weights_only=True)
                identity = saved["identity"]
            if identity != self._identity:
                raise InputError(
                    "an unfinished run with another recipe, start or set of rooms is saved here. "
                    "Repeat its command, choose another output, or discard it with --restart"
                )
        return saved

    def save(self, **state: Any) -> None:
        buffer = io.BytesIO()
        torch.save(state | {"identity": self._identity}, buffer)
        write_atomically(self.checkpoint, buffer.getvalue())

    def finish(self) -> None:
        for path in (self.checkpoint, *self.folder.glob(".*.partial")):  # a kill can leave those
            path.unlink(missing_ok=True)
        shutil.rmtree(self.generated, ignore_errors=True)

    @contextmanager
    def logging(self, steps_kept: int) -> Iterator[None]:
        """TensorBoard forgets what an earlier process logged after those steps."""
        with blaming(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            # SummaryWriter's queue would be lost to a kill. A relative path could pass for a URL.
            self._events = EventsWriter(str(self.folder.resolve() / "events"), f".{time.time_ns()}")
        with closing(self._events):
            self._write(steps_kept + 1, session_log=SessionLog(status=SessionLog.START))
            yield

    def log(self, group: str, values: dict[str, float], step: int) -> None:
        """Does nothing in a process that is not `logging`."""
        for name, value in values.items():
            self._write(step, summary=scalar(f"{group}/{name}", value))

    def _write(self, step: int, **content: Any) -> None:
        if self._events:
            self._events.write_event(Event(wall_time=time.time(), step=step, **content))
            self._events.flush()
