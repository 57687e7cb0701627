"""Choosing between a primitive's plain torch twin and its kernel for a device."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import update_wrapper
from typing import Any, Generic, ParamSpec, TypeVar

from torch import Tensor

P = ParamSpec("P")
R = TypeVar("R")

_TWINS_ONLY = ContextVar("twins_only", default=False)
PRIMITIVES: list["Primitive[..., Any]"] = []  # of the modules that have been imported


class Primitive(Generic[P, R]):
    """Decorates the twin, which defines the result. The first tensor's device picks the kernel."""

    def __init__(self, twin: Callable[P, R]) -> None:
        update_wrapper(self, twin)
        self.twin = twin
        self.kernels: dict[str, Callable[P, R]] = {}
        PRIMITIVES.append(self)

    def on_cpu(self, kernel: Callable[P, R]) -> Callable[P, R]:
        self.kernels["cpu"] = kernel
        return kernel

    def on_cuda(self, kernel: Callable[P, R]) -> Callable[P, R]:
        self.kernels["cuda"] = kernel
        return kernel

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if _TWINS_ONLY.get():
            return self.twin(*args, **kwargs)
        device = next(each.device.type for each in args if isinstance(each, Tensor))
        return self.kernels.get(device, self.twin)(*args, **kwargs)


@contextmanager
def twins_only(wanted: bool = True) -> Iterator[None]:
    """No kernel runs on this thread within the block."""
    token = _TWINS_ONLY.set(wanted or _TWINS_ONLY.get())
    try:
        yield
    finally:
        _TWINS_ONLY.reset(token)
