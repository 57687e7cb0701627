"""The backbone on each engine, and a training step with and without the kernels."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor

from benchmarks.measure import ms, race, ratio, table
from harness.maps import Maps
from ipca_ros.cloud import Cloud, Room
from ipca_ros.config import Settings
from ipca_ros.method.architecture import PRESETS
from ipca_ros.method.engine import Engine
from ipca_ros.method.model.file import load_model
from ipca_ros.method.model.ipca import IPCA
from ipca_ros.method.scene import Scene, prepare
from ipca_ros.method.voxels import voxelise_cloud
from ipca_ros.ops.dispatch import twins_only
from ipca_ros.ops.grid import Grid, SparseGrid
from ipca_ros.ops.spconv_engine import SpconvGrids
from ipca_ros.training.data import make_batch
from ipca_ros.training.recipe import Recipe
from ipca_ros.training.trainer import Trainer


def scene_of(cloud: Cloud, model: IPCA) -> Scene:
    return prepare(voxelise_cloud(cloud, model.config.voxel, model.device), model.config)


@torch.inference_mode()
def backbone(model: IPCA, scene: Scene, engine: Callable[[Tensor], Grid], twins: bool) -> Tensor:
    """With the building of its tables."""
    with twins_only(twins):
        return model.backbone(scene.inputs, engine(scene.keys))


def backbone_rows(name: str, model: IPCA, cloud: Cloud, package: str = "spconv") -> list[object]:
    """Ours runs as in a `Segmenter` with default settings."""
    grid = Engine(Settings(device=str(model.device))).grid
    scene, peer = scene_of(cloud, model), SpconvGrids(model.device, package)
    engines = (grid, False), (peer, True), (SparseGrid, True)
    jobs = [partial(backbone, model, scene, *each) for each in engines]
    ours, theirs, twin = race(jobs, 2 if len(scene.keys) > 1e5 else 4, 2)
    error = (jobs[0]() - jobs[1]()).norm() / jobs[1]().norm()
    times = ms(ours), ms(theirs), ratio(theirs, ours), ms(twin), ratio(twin, ours)
    return [name, f"{len(scene.keys):,}", *times, f"{error:.0e}"]


def backbone_headings(peer: str) -> list[str]:
    return ["Model and map", "Voxels", "Ours", peer, "Gain", "Twin", "Gain", f"Error to {peer}"]


def _backbones(maps: Maps) -> Iterator[list[object]]:
    for name, cloud in maps.clouds.items():
        if cloud.faces is None:
            yield backbone_rows(f"shipped, {name}", load_model(), cloud)
    yield backbone_rows("paper, usual", IPCA(PRESETS["paper"]).eval(), maps.clouds["usual"])


def training_row(name: str, rooms: list[Room], device: str = "cpu") -> list[object]:
    """Forward with all five losses, backward and the update, on a batch that is prepared."""
    trainers = [Trainer(load_model().to(device), Recipe(learning_rate=1e-6)) for _ in range(2)]
    batch = make_batch(rooms, trainers[0].model.config).to(torch.device(device))

    def step(trainer: Trainer, twins: bool) -> None:
        with twins_only(twins):
            trainer.step([batch], scoring=True)

    ours, twin = race(
        [partial(step, *each) for each in zip(trainers, (False, True), strict=True)], 3, 1
    )
    return [name, f"{len(batch.label):,}", ms(ours), ms(twin), ratio(twin, ours)]


TRAINING_HEADINGS = ["Batch", "Voxels", "Ours", "Twin", "Gain"]


def run(maps: Maps) -> None:
    table("Backbone, in ms", backbone_headings("spconv"), _backbones(maps))
    rows = (training_row(name, [room]) for name, room in maps.rooms.items())
    table("A training step, in ms", TRAINING_HEADINGS, rows)
