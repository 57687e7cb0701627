from itertools import count
from types import SimpleNamespace

import torch

from ipca_ros.basics.device import Stopwatch


def test_a_gpus_stages_are_timed_by_events_alone(monkeypatch):
    """The stand-ins have no way to wait, so a lap that tried to would fail."""
    milliseconds = count(0, 250)

    def event(enable_timing):
        at = next(milliseconds)
        return SimpleNamespace(at=at, elapsed_time=lambda end: end.at - at)

    stream = SimpleNamespace(record_event=lambda event: event)
    monkeypatch.setattr(
        torch, "cuda", SimpleNamespace(Event=event, current_stream=lambda _: stream)
    )
    watch = Stopwatch(torch.device("cuda"))
    for stage in ("parts", "backbone", "parts"):
        watch.lap(stage)
    assert watch.seconds() == {"parts": 0.5, "backbone": 0.25}
