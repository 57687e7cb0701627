"""The training loop."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from torch.utils.data import DataLoader

from ipca_ros.errors import InputError
from ipca_ros.model.ipca import IPCA
from ipca_ros.model.unet import SparseConv
from ipca_ros.pipeline import predict
from ipca_ros.training.data import Batches, class_statistics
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


def train(
    model: IPCA, paths: Sequence[Path], recipe: Recipe, team: Team, workers: int
) -> Iterator[dict[str, float]]:
    """Train in place, yielding each step's losses. `workers` processes prepare the batches."""
    voxels, radius, size = (each.to(model.device) for each in class_statistics(paths, model.config))
    model.class_radius = torch.where(radius > 0, radius, model.class_radius)
    model.class_voxels = torch.where(size > 0, size, model.class_voxels)
    class_weights = (voxels / voxels.sum()).clamp(min=1e-3) ** -recipe.class_balance

    def one_cycle(step: int) -> float:
        return min((step + 1) / (0.03 * recipe.steps + 1), 1 - step / recipe.steps)

    optimisers = _optimisers(model, recipe)
    schedules = [torch.optim.lr_scheduler.LambdaLR(each, one_cycle) for each in optimisers]
    batches = DataLoader(
        Batches(paths, model.config, recipe, team),
        batch_size=None,
        num_workers=workers,
        # A forked worker cannot use OpenMP once its parent has.
        multiprocessing_context="spawn" if workers else None,
    )
    model.train()
    for step, batch in enumerate(batches):
        batch = batch.to(model.device)
        scoring = step >= recipe.scoring_from * recipe.steps
        prediction = predict(model, batch.scene, proposing=scoring)
        losses = branch_losses(prediction, batch, class_weights)
        if scoring:
            losses |= criterion_losses(model, prediction, batch, recipe.scn_on_proposals)
        model.zero_grad()
        torch.stack(list(losses.values())).sum().backward()  # Eq. 9
        team.average_gradients(model.parameters())
        if not torch.nn.utils.clip_grad_norm_(model.parameters(), 5).isfinite():
            raise InputError(f"training diverged at step {step + 1}: lower the learning_rate")
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        yield {name: loss.item() for name, loss in losses.items()}
    model.eval()
