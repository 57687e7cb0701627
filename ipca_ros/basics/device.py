"""Choosing a device, and timing work on it."""

import re
import time

import torch

from ipca_ros.errors import InputError


def gpu_fault(device: torch.device) -> str:
    """Why torch cannot compute on a GPU that it finds; empty if it can."""
    try:
        torch.ones(1, device=device).add(1).item()
    except RuntimeError as error:  # this build has no kernels for it, or its memory is full
        cause = str(error).strip().partition("\n")[0]
        return f"torch {torch.__version__} cannot compute on {device} ({cause})"
    return ""


def choose_device(name: str) -> tuple[torch.device, str]:
    """The device, and a note if `auto` passed over a GPU. Naming one that fails is an error."""
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d?))?", name):
        raise InputError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}")
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu"), ""
    device = torch.device("cuda" if name == "auto" else name)
    if (device.index or 0) >= (found := torch.cuda.device_count()):
        raise InputError(f"device {name} is missing: torch {torch.__version__} finds {found} GPUs")
    fault = gpu_fault(device)
    if not fault:
        return device, ""
    advice = "The GPU needs free memory, and a build of torch that has kernels for it"
    if name != "auto":
        raise InputError(f"{fault}. {advice}")
    return torch.device("cpu"), f"the CPU is used, since {fault}. {advice}"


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
