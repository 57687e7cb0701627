"""Counting on a CPU the operations for which the host would wait for a GPU.

The twins run, as they do on a GPU. Every tensor counts as being on the device, except one that
comes straight from numpy. What CUDA's libraries do within an operation is not seen.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map

from ipca_ros.basics.device import download
from ipca_ros.ops.conv import sparse_conv
from ipca_ros.ops.dispatch import PRIMITIVES
from ipca_ros.ops.graph import cheapest_edges, lowest_nodes
from ipca_ros.ops.neighbours import sorted_pairs

# What each Triton kernel's launcher waits. The interpreter is too slow for a room, so a test checks
# these on small inputs.
TRITON_WAITS = {sparse_conv: 0, lowest_nodes: 0, cheapest_edges: 0, sorted_pairs: 1}

_READS = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
_COPIES = {Tensor.cpu, Tensor.numpy, Tensor.tolist, Tensor.new_tensor}


def _is_ours(frame) -> bool:
    """Whether it is a function of the package. A comprehension counts as the one around it."""
    in_package = frame.f_globals.get("__name__", "").startswith("ipca_ros")
    return in_package and frame.f_code.co_name not in ("<listcomp>", "<genexpr>")


class Waits(Counter):
    """By the file and function of the package that asked."""

    paused = False
    _downloaded = None

    def add(self, count: int = 1) -> None:
        frame = sys._getframe()
        while frame and not _is_ours(frame):
            frame = frame.f_back
        if frame and frame.f_code is download.__code__:
            if frame.f_locals.get("tensors") is self._downloaded:
                return
            self._downloaded, frame = frame.f_locals["tensors"], frame.f_back
        if frame and count and not self.paused:
            self[f"{Path(frame.f_code.co_filename).name} {frame.f_code.co_name}"] += count


class _Operations(TorchDispatchMode):
    """Those whose value the host reads, or on whose values the shape of a result depends."""

    def __init__(self, waits: Waits) -> None:
        super().__init__()
        self._waits = waits

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, func.overloadpacket.__name__
        with self:
            if (result := func.decompose(*args, **kwargs)) is not NotImplemented:
                return result
        if name in ("index", "index_put", "index_put_"):
            self._waits.add(sum(each is not None and each.dtype == torch.bool for each in args[1]))
        elif _READS & set(func.tags):
            self._waits.add(2 if name == "bincount" else 1)  # It reads the least and the greatest.
        return func(*args, **kwargs)


class _Copies(TorchFunctionMode):
    """Those between host and device that block. On a CPU they never reach the dispatcher."""

    def __init__(self, waits: Waits) -> None:
        super().__init__()
        self._waits = waits

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if func is Tensor.to and kwargs.get("non_blocking"):
            return args[0].detach()  # which no longer is from numpy
        if func in _COPIES and not hasattr(args[0], "from_numpy"):
            self._waits.add()
        if func in (torch.tensor, torch.as_tensor) and "device" in kwargs:
            self._waits.add()
        return func(*args, **kwargs)


@contextmanager
def counting() -> Iterator[Waits]:
    """The waits of whatever runs within the block."""
    waits, from_numpy = Waits(), torch.from_numpy

    def marked(array):
        tensor = from_numpy(array)
        tensor.from_numpy = True
        return tensor

    with patch("torch.from_numpy", marked), _Copies(waits), _Operations(waits):
        yield waits


@contextmanager
def as_on_a_gpu() -> Iterator[Waits]:
    """As `counting`, with the twins, and with stand-ins for the Triton kernels."""

    def stand_in(primitive):
        run = primitive.kernels.get("cpu", primitive.twin)

        def kernel(*args):
            waits.add(TRITON_WAITS[primitive])
            before, waits.paused = waits.paused, True
            result = run(*args)
            waits.paused = before
            return tree_map(Tensor.detach, result)  # which no longer is from numpy

        return {"cpu": kernel}

    with ExitStack() as stack:
        for each in PRIMITIVES:
            kernels = stand_in(each) if each in TRITON_WAITS else {}
            stack.enter_context(patch.dict(each.kernels, kernels, clear=True))
        waits = stack.enter_context(counting())
        yield waits
