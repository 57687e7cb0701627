"""Choosing a device, and timing work on it."""

import re
import time

import torch

from ipca_ros.errors import InputError


def choose_device(name: str) -> torch.device:
    """`auto` takes a GPU where there is one. Asking for a missing one is an error."""
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d?))?", name):
        raise InputError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}")
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= (found := torch.cuda.device_count()):
        raise InputError(f"device {name} is missing: torch {torch.__version__} finds {found} GPUs")
    return device


class Stopwatch:
    """Seconds by stage. A GPU runs behind the host, so each lap waits for it."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._start = self._last = time.perf_counter()
        self.seconds: dict[str, float] = {}

    def lap(self, stage: str) -> None:
        if self._device.type == "cuda":
            torch.cuda.synchronize(self._device)
        now = time.perf_counter()
        self.seconds[stage], self._last = self.seconds.get(stage, 0) + now - self._last, now

    def total(self) -> float:
        return time.perf_counter() - self._start
