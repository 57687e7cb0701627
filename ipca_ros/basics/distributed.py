"""The processes that `torchrun` starts, on one machine or several; otherwise this one alone."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

T = TypeVar("T")

_PATIENCE = timedelta(hours=12)  # for the slowest member. torchrun itself notices one that dies


def _under_torchrun() -> bool:
    # A torch that was built without `distributed`, as Jetson's are, has only `is_available`.
    return distributed.is_available() and distributed.is_torchelastic_launched()


def own_device(name: str) -> str:
    """Under torchrun, each process of a machine takes a GPU of its own."""
    if _under_torchrun() and name in ("auto", "cuda"):
        return f"cuda:{os.environ['LOCAL_RANK']}" if torch.cuda.is_available() else name
    return name


@dataclass(frozen=True)
class ProcessGroup:
    rank: int = 0
    size: int = 1

    @classmethod
    @contextmanager
    def joined(cls, device: torch.device) -> Iterator["ProcessGroup"]:
        if not _under_torchrun():
            yield cls()
            return
        backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
        distributed.init_process_group(backend, timeout=_PATIENCE)
        try:
            yield cls(distributed.get_rank(), distributed.get_world_size())
        finally:
            distributed.destroy_process_group()

    @property
    def leads(self) -> bool:
        """The first process reports and saves."""
        return self.rank == 0

    def share(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.rank :: self.size]

    def gather(self, results: Iterable[T]) -> list[T]:
        """From the results of each member's `share`, all of them in their order, for everyone."""
        shares: list[Any] = [list(results)] * self.size
        if self.size > 1:
            distributed.all_gather_object(shares, shares[self.rank])
        return [shares[n % self.size][n // self.size] for n in range(sum(map(len, shares)))]

    def follow_leader(self, tensors: Iterable[Tensor]) -> None:
        for tensor in tensors if self.size > 1 else ():
            distributed.broadcast(tensor, 0)
