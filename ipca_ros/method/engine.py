"""What runs a model: the kernels, their plain torch twins, or spconv."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ipca_ros.basics.device import choose_device
from ipca_ros.config import Settings
from ipca_ros.cuda_ops.selfcheck import kernel_fault
from ipca_ros.ops.conv_int8 import Int8Conv
from ipca_ros.ops.dispatch import twins_only, twins_while
from ipca_ros.ops.grid import Grid, SparseGrid
from ipca_ros.ops.simd import INT8
from ipca_ros.ops.spconv_engine import SpconvGrids
from ipca_ros.ops.threads import fixed_threads, free_cores_only


class Engine:
    """`warning` says why a GPU is not used, or runs the twins where kernels were wanted."""

    def __init__(self, settings: Settings) -> None:
        self.name = settings.engine
        self.device, self.warning = choose_device(settings.device)
        self.grid: Callable[[Tensor], Grid] = SparseGrid
        if self.name == "spconv":
            self.grid = SpconvGrids(self.device)
        elif self.device.type == "cpu" and settings.precision == "half" and INT8:
            self.grid = partial(SparseGrid, conv=Int8Conv())
        # glibc keeps freed memory up to twice the largest block that it has been handed back, to a
        # limit of 32 MB. After this one, each layer's output no longer faults in fresh pages.
        np.empty(31 << 20, np.uint8)
        if self.device.type == "cuda" and settings.gpu_memory:
            total = torch.cuda.get_device_properties(self.device).total_memory / 2**30
            share = min(settings.gpu_memory / total, 1.0)
            torch.cuda.set_per_process_memory_fraction(share, self.device.index)
        self._twins_only = self.name == "torch"
        self.compiling: Callable[[], bool] | None = None  # The twins run for as long as this holds.
        if self.device.type == "cuda" and not self._twins_only:
            self.warning = kernel_fault(self.device)
            self._twins_only = bool(self.warning)
        if self.warning:
            logging.getLogger("ipca_ros").warning(self.warning)

    @contextmanager
    def running(self, threads: int, fixed: bool = False) -> Iterator[None]:
        """For the calling thread. `threads` is the most to use, and 0 is torch's own number.

        Fewer are used while other processes keep cores busy, unless the number is `fixed`.
        Training fixes it, because the last bits of torch's gradients depend on it.
        """
        cores = fixed_threads(threads) if fixed else free_cores_only(threads)
        # Triton launches on the current GPU, wherever the tensors are.
        current = torch.cuda.device(self.device if self.device.type == "cuda" else -1)
        meanwhile = twins_while(self.compiling) if self.compiling else nullcontext()
        with cores, twins_only(self._twins_only), meanwhile, current:
            yield
