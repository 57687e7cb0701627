"""Updating a model, a batch at a time."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR, LRScheduler, OneCycleLR

from ipca_ros.basics.distributed import ProcessGroup
from ipca_ros.errors import InputError
from ipca_ros.method.model.ipca import IPCA
from ipca_ros.method.model.unet import NormReLU, SparseConv
from ipca_ros.method.pipeline import predict
from ipca_ros.training.data import Batch
from ipca_ros.training.losses import branch_losses, criterion_losses
from ipca_ros.training.muon import Muon
from ipca_ros.training.recipe import Recipe


def _optimisers(model: IPCA, recipe: Recipe) -> list[Optimizer]:
    rate, decay = recipe.learning_rate, recipe.weight_decay
    weights = [p for p in model.parameters() if p.requires_grad]
    by_muon = recipe.optimiser == "muon"
    kernels = {id(m.weight) for m in model.modules() if by_muon and isinstance(m, SparseConv)}
    rest = [p for p in weights if id(p) not in kernels]
    groups = [
        {"params": [p for p in rest if p.dim() > 1], "weight_decay": decay},
        {"params": [p for p in rest if p.dim() == 1], "weight_decay": 0},
    ]
    optimisers: list[Optimizer] = [torch.optim.AdamW(groups, rate, fused=True)]
    if matrices := [p for p in weights if id(p) in kernels]:
        optimisers.append(Muon(matrices, rate * recipe.convolution_rate, decay))
    return optimisers


def _schedule(optimiser: Optimizer, recipe: Recipe) -> LRScheduler:
    steps = recipe.steps
    if recipe.schedule == "one_cycle":
        adam = not isinstance(optimiser, Muon)
        return OneCycleLR(optimiser, optimiser.defaults["lr"], steps, cycle_momentum=adam)
    return LambdaLR(optimiser, lambda step: min((step + 1) / (0.03 * steps + 1), 1 - step / steps))


def _precision(name: str, device: torch.device) -> torch.dtype:
    if name == "auto" and device.type == "cuda":
        name = "bfloat16" if torch.cuda.get_device_capability(device) >= (8, 0) else "float16"
    return getattr(torch, name.replace("auto", "float32"))


class _Objective(nn.Module):
    """The losses as a module's output, which is what DistributedDataParallel follows."""

    def __init__(self, model: IPCA, recipe: Recipe, class_weights: Tensor) -> None:
        super().__init__()
        self.model, self.recipe, self.class_weights = model, recipe, class_weights
        # A batch with no proposals may touch no weight, and must still join the others' backward.
        self.anchor = nn.Parameter(class_weights.new_zeros(()))

    def forward(self, batch: Batch, scoring: bool) -> tuple[Tensor, dict[str, Tensor]]:
        prediction = predict(self.model, batch.scene, proposing=scoring)
        losses = branch_losses(prediction, batch, self.class_weights)
        if scoring:
            losses |= criterion_losses(self.model, prediction, batch, self.recipe.scn_on_proposals)
        total = sum(losses.values(), 0 * self.anchor)  # Eq. 9
        return total, {name: loss.detach() for name, loss in losses.items()}


class Trainer:
    """Between steps the model is ready for inference, in float32."""

    def __init__(
        self, model: IPCA, recipe: Recipe, processes: ProcessGroup = ProcessGroup(),  # noqa: B008
        class_weights: Tensor | None = None,
    ) -> None:  # fmt: skip
        self.model, self.recipe = model, recipe
        for name, module in model.named_children():
            module.requires_grad_(name not in recipe.frozen)
        weights = torch.ones_like(model.class_radius) if class_weights is None else class_weights
        self._objective: nn.Module = _Objective(model, recipe, weights)
        if processes.size > 1:
            self._objective = DistributedDataParallel(
                self._objective, broadcast_buffers=False, find_unused_parameters=True
            )
        self._precision = _precision(recipe.precision, model.device)
        half = self._precision == torch.float16
        self._scaler = torch.amp.GradScaler(model.device.type, 2.0**10, enabled=half)
        self._optimisers = _optimisers(model, recipe)
        self._schedules = [_schedule(each, recipe) for each in self._optimisers]

    @property
    def steps_taken(self) -> int:
        return self._schedules[0].last_epoch

    @property
    def learning_rate(self) -> float:
        return float(self._schedules[0].get_last_lr()[0])

    def _stateful(self) -> list[Any]:
        return [self.model, self._scaler, *self._optimisers, *self._schedules]

    def state(self) -> list[dict[str, Any]]:
        return [each.state_dict() for each in self._stateful()]

    def restore(self, state: list[dict[str, Any]]) -> None:
        for each, saved in zip(self._stateful(), state, strict=True):
            each.load_state_dict(saved)

    def _set_mode(self, training: bool) -> None:
        for name, module in self.model.named_children():
            module.train(training and name not in self.recipe.frozen)
        for module in self.model.modules() if self.recipe.fixed_norms else ():
            if isinstance(module, NormReLU):
                module.eval()
        for unet in self.model.unets:
            unet.precision = self._precision if training else torch.float32

    def step(self, pieces: Sequence[Batch], scoring: bool) -> dict[str, float]:
        """This process's mean losses. Without `scoring` the criterion nets are left out."""
        objective, scaler, reports = self._objective, self._scaler, []
        self._set_mode(True)
        objective.zero_grad()
        for number, batch in enumerate(pieces, 1):
            with (
                getattr(objective, "no_sync", nullcontext)()
                if number < len(pieces)
                else nullcontext()
            ):
                total, losses = objective(batch.to(self.model.device), scoring)
                scaler.scale(total / len(pieces)).backward()
            reports.append(losses)
        self._set_mode(False)

        # An optimiser none of whose weights were touched has nothing to unscale.
        busy = [
            each
            for each in self._optimisers
            if any(p.grad is not None for group in each.param_groups for p in group["params"])
        ]
        for optimiser in busy:
            scaler.unscale_(optimiser)
        norm = nn.utils.clip_grad_norm_(self.model.parameters(), self.recipe.clip_norm)
        # In float16 an overflow only skips the step and lowers the scale, until that is absurd.
        if not norm.isfinite() and not (scaler.is_enabled() and scaler.get_scale() > 2.0**-10):
            step = self.steps_taken + 1
            raise InputError(f"training diverged at step {step}: lower the learning_rate")
        for optimiser in self._optimisers:
            scaler.step(optimiser) if optimiser in busy else optimiser.step()
        if busy:
            scaler.update()
        for schedule in self._schedules:
            schedule.step()
        return {name: sum(r[name].item() for r in reports) / len(reports) for name in reports[0]}
