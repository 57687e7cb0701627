"""Muon (Jordan et al., 2024): momentum, made orthogonal, for the convolutions' matrices.

torch's version iterates on the whole matrix in bfloat16, which takes a fifth of a CPU training
step at best. Ours are tall and narrow, so the small Gram matrix gives the same factor directly.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM = 0.9


def orthogonalised(matrix: Tensor) -> Tensor:
    """[R, C] with its singular values brought near 1, except those that are mere noise."""
    values, vectors = torch.linalg.eigh(matrix.T @ matrix)
    floor = (1e-5 * values[-1]).clamp(min=1e-30)
    return matrix @ (vectors * (values.clamp(min=0) + floor).rsqrt() @ vectors.T)


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                if not self.state[weight]:
                    self.state[weight]["momentum"] = torch.zeros_like(weight)
                momentum = self.state[weight]["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
                update = orthogonalised(weight.grad.lerp(momentum, _MOMENTUM))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                # Scaled to the size of a typical Adam update, so that one rate serves both.
                weight.sub_(update, alpha=group["lr"] * 0.2 * max(weight.shape) ** 0.5)
