"""Several processes that share each batch, as `torchrun` starts them.

On a CPU, two processes of one thread train faster than one process of two.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor, distributed


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1

    @classmethod
    def join(cls) -> "Team":
        """The processes that torchrun started; otherwise this one alone."""
        if not distributed.is_torchelastic_launched():
            return cls()
        distributed.init_process_group("gloo")
        return cls(distributed.get_rank(), distributed.get_world_size())

    def average_gradients(self, weights: Iterable[Tensor]) -> None:
        """A process whose rooms gave no proposals lacks some gradients, and adds zero."""
        if self.size == 1:
            return
        weights = list(weights)
        flat = torch.cat(
            [(torch.zeros_like(w) if w.grad is None else w.grad).flatten() for w in weights]
        )
        distributed.all_reduce(flat.div_(self.size))
        for weight, mean in zip(weights, flat.split([w.numel() for w in weights]), strict=True):
            weight.grad = mean.view_as(weight)
