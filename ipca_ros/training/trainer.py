"""The training loop."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from torch.optim.lr_scheduler import LambdaLR
from torch.utils.data import DataLoader

from ipca_ros.errors import InputError
from ipca_ros.model.ipca import IPCA
from ipca_ros.model.unet import SparseConv
from ipca_ros.pipeline import predict
from ipca_ros.training.data import Batch, Batches, class_statistics
from ipca_ros.training.losses import branch_losses, criterion_losses
from ipca_ros.training.muon import Muon
from ipca_ros.training.recipe import Recipe
from ipca_ros.training.team import Team


def _optimisers(model: IPCA, recipe: Recipe) -> list[torch.optim.Optimizer]:
    rate, decay = recipe.learning_rate, recipe.weight_decay
    kernels = [module.weight for module in model.modules() if isinstance(module, SparseConv)]
    if recipe.optimiser == "adam":
        kernels = []
    rest = [p for p in model.parameters() if not any(p is kernel for kernel in kernels)]
    groups = [
        {"params": [p for p in rest if p.dim() > 1], "weight_decay": decay},
        {"params": [p for p in rest if p.dim() == 1], "weight_decay": 0},
    ]
    optimisers: list[torch.optim.Optimizer] = [torch.optim.AdamW(groups, rate, fused=True)]
    if kernels:
        optimisers.append(Muon(kernels, rate, decay))
    return optimisers


class Trainer:
    """Updates a model in place, a batch at a time."""

    def __init__(self, model: IPCA, recipe: Recipe, team: Team = Team()) -> None:  # noqa: B008
        def one_cycle(step: int) -> float:
            return min((step + 1) / (0.03 * recipe.steps + 1), 1 - step / recipe.steps)

        self.model, self.recipe, self.team = model.train(), recipe, team
        self.class_weights = torch.ones_like(model.class_radius)
        self.optimisers = _optimisers(model, recipe)
        self.schedules = [LambdaLR(each, one_cycle) for each in self.optimisers]

    def step(self, batch: Batch, scoring: bool) -> dict[str, float]:
        """The losses. Without `scoring` the criterion nets are left out."""
        model = self.model
        prediction = predict(model, batch.scene, proposing=scoring)
        losses = branch_losses(prediction, batch, self.class_weights)
        if scoring:
            losses |= criterion_losses(model, prediction, batch, self.recipe.scn_on_proposals)
        model.zero_grad()
        torch.stack(list(losses.values())).sum().backward()  # Eq. 9
        self.team.average_gradients(model.parameters())
        if not torch.nn.utils.clip_grad_norm_(model.parameters(), 5).isfinite():
            step = self.schedules[0].last_epoch + 1
            raise InputError(f"training diverged at step {step}: lower the learning_rate")
        for optimiser, schedule in zip(self.optimisers, self.schedules, strict=True):
            optimiser.step()
            schedule.step()
        return {name: loss.item() for name, loss in losses.items()}


def train(
    model: IPCA, paths: Sequence[Path], recipe: Recipe, team: Team, workers: int
) -> Iterator[dict[str, float]]:
    """Train in place, yielding each step's losses. `workers` processes prepare the batches."""
    batches = DataLoader(
        Batches(paths, model.config, recipe, team),
        batch_size=None,
        num_workers=workers,
        # A forked worker cannot use OpenMP once its parent has.
        multiprocessing_context="spawn" if workers else None,
    )
    voxels, radius, size = (each.to(model.device) for each in class_statistics(paths, model.config))
    model.class_radius = torch.where(radius > 0, radius, model.class_radius)
    model.class_voxels = torch.where(size > 0, size, model.class_voxels)
    trainer = Trainer(model, recipe, team)
    trainer.class_weights = (voxels / voxels.sum()).clamp(min=1e-3) ** -recipe.class_balance
    for step, batch in enumerate(batches):
        yield trainer.step(batch.to(model.device), step >= recipe.scoring_from * recipe.steps)
    model.eval()
