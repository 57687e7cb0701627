"""Muon (Jordan et al., 2024): momentum, made orthogonal, for the convolutions' matrices.

torch's version iterates on the whole matrix in bfloat16, which takes a fifth of a CPU training
step at best. Ours are tall and narrow, so the small Gram matrix gives the same factor directly.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

_MOMENTUM = 0.9


def orthogonalised(matrices: Tensor) -> Tensor:
    """[..., R, C] with their singular values brought near 1, except those that are mere noise."""
    values, vectors = torch.linalg.eigh(matrices.mT @ matrices)
    floor = (1e-5 * values[..., -1:]).clamp(min=1e-30)
    scales = (values.clamp(min=0) + floor).rsqrt()
    return matrices @ (vectors * scales[..., None, :] @ vectors.mT)


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})

    def _direction(self, weight: Tensor) -> Tensor:
        """Nesterov's momentum, after taking in the weight's gradient."""
        assert weight.grad is not None
        if not self.state[weight]:
            self.state[weight]["momentum"] = torch.zeros_like(weight)
        momentum = self.state[weight]["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
        return weight.grad.lerp(momentum, _MOMENTUM)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            # Each decomposition waits for a GPU, so the matrices of one width share one.
            by_width = defaultdict(list)
            for weight in group["params"]:
                if weight.grad is not None:
                    by_width[weight.shape[1]].append(weight)
            for weights in by_width.values():
                # Rows of zeros even out the heights, and change no singular value.
                directions = pad_sequence([self._direction(each) for each in weights], True)
                for weight, update in zip(weights, orthogonalised(directions), strict=True):
                    weight.mul_(1 - group["lr"] * group["weight_decay"])
                    # Scaled to the size of a typical Adam update, so that one rate serves both.
                    rate = group["lr"] * 0.2 * max(weight.shape) ** 0.5
                    weight.sub_(update[: len(weight)], alpha=rate)
