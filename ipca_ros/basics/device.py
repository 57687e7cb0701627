"""Choosing a device, moving data to and from it, and timing work on it."""

import re
import time
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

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


def upload(values: Any, device: torch.device | str, kind: Any = None) -> Tensor:
    """An array or nested lists, with numpy's type `kind`. The host does not wait for a GPU."""
    return torch.from_numpy(np.require(values, kind, ("C", "W"))).to(device, non_blocking=True)


def download(*tensors: Tensor) -> list[np.ndarray]:
    """The tensors of one device, for all of which the host waits once."""
    copies = [each.to("cpu", non_blocking=True) for each in tensors]
    if tensors[0].is_cuda:
        torch.cuda.current_stream(tensors[0].device).synchronize()
    return [each.numpy() for each in copies]


class Stopwatch:
    """Seconds by stage. A GPU runs behind the host, so there a lap is an event in its queue."""

    def __init__(self, device: torch.device) -> None:
        self._stream = torch.cuda.current_stream(device) if device.type == "cuda" else None
        self._laps: list[tuple[str, Any]] = []
        self.lap("start")

    def lap(self, stage: str) -> None:
        if self._stream is None:
            self._laps.append((stage, time.perf_counter()))
        else:
            self._laps.append(
                (stage, self._stream.record_event(torch.cuda.Event(enable_timing=True)))
            )

    def seconds(self) -> dict[str, float]:
        """To be asked once the results have come down, when no event is left to wait for."""
        totals: dict[str, float] = {}
        for (_, start), (stage, end) in pairwise(self._laps):
            taken = end - start if self._stream is None else start.elapsed_time(end) / 1000
            totals[stage] = totals.get(stage, 0) + taken
        return totals
