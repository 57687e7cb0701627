"""Choosing between a primitive's plain torch twin and its kernel for a device."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import update_wrapper
from typing import Any, Generic, ParamSpec, TypeVar

from torch import Tensor

P = ParamSpec("P")
R = TypeVar("R")

# Conditions, of which any one that holds keeps the kernels from running.
_TWINS_WHILE: ContextVar[tuple[Callable[[], bool], ...]] = ContextVar("twins_while", default=())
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
        if kernels_allowed():
            for each in args:
                if isinstance(each, Tensor):
                    device = "cpu" if each.is_cpu else each.device.type
                    return self.kernels.get(device, self.twin)(*args, **kwargs)
        return self.twin(*args, **kwargs)


def kernels_allowed() -> bool:
    conditions = _TWINS_WHILE.get()
    return not (conditions and any(holds() for holds in conditions))


@contextmanager
def twins_while(condition: Callable[[], bool]) -> Iterator[None]:
    """Within the block, no kernel runs on this thread while the condition holds."""
    token = _TWINS_WHILE.set((*_TWINS_WHILE.get(), condition))
    try:
        yield
    finally:
        _TWINS_WHILE.reset(token)


def twins_only(wanted: bool = True) -> AbstractContextManager[None]:
    """No kernel runs on this thread within the block."""
    return twins_while(lambda: True) if wanted else nullcontext()
