"""Labelled rooms as batches."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from ipca_ros.classes import NO_LABEL
from ipca_ros.cloud import Cloud, Room
from ipca_ros.config import ModelConfig
from ipca_ros.errors import InputError
from ipca_ros.io.rooms import read_room
from ipca_ros.ops.segments import segment_max, segment_mean
from ipca_ros.scene import Scene, prepare
from ipca_ros.synth.dice import Dice
from ipca_ros.training.augment import augment
from ipca_ros.training.recipe import Recipe
from ipca_ros.training.team import Team
from ipca_ros.voxels import voxelise

_MEASURED_ROOMS = 200  # enough for the statistics of the classes


@dataclass(frozen=True, eq=False)
class Batch:
    scene: Scene
    label: Tensor  # [V]; -1 is unlabelled
    instance: Tensor  # [V] numbered from 0 through the batch; -1 is none

    def to(self, device: torch.device) -> "Batch":
        return Batch(self.scene.to(device), self.label.to(device), self.instance.to(device))

    @property
    def instances(self) -> int:
        return int(self.instance.max()) + 1

    def to_centres(self) -> Tensor:
        """[V, 3] metres from each voxel to its instance's centre; meaningless outside instances."""
        xyz, index = self.scene.xyz, self.instance + 1
        return segment_mean(xyz, index, self.instances + 1)[index] - xyz


def load(path: Path, config: ModelConfig) -> Room:
    """A room's finite points, labelled by the model's list of classes."""
    room = read_room(path)
    table = np.full(NO_LABEL + 1, NO_LABEL, np.uint16)
    for number, name in enumerate(room.classes):
        if name in config.classes:
            table[number] = config.classes.index(name)
        elif (room.label == number).any():
            raise InputError(f"{path}: its class {name!r} is not one of the model's")
    cloud, label, instance = room.cloud, table[room.label], room.instance
    if not np.isfinite(cloud.xyz).all():
        finite = np.isfinite(cloud.xyz).all(1)
        cloud = Cloud(cloud.xyz[finite], None if cloud.rgb is None else cloud.rgb[finite])
        label, instance = label[finite], instance[finite]
    if not (label != NO_LABEL).any():
        raise InputError(f"{path}: no point has a label")
    return Room(cloud, label, instance, config.classes)


def make_batch(rooms: Sequence[Room], config: ModelConfig) -> Batch:
    scenes, labels, ids = [], [], []
    for number, room in enumerate(rooms):
        rgb = None if room.cloud.rgb is None else torch.from_numpy(room.cloud.rgb)
        voxels = voxelise(torch.from_numpy(room.cloud.xyz), rgb, config.voxel)
        scenes.append(prepare(voxels, config))
        rows = torch.arange(len(room.cloud))
        point = segment_max(rows, voxels.of_point + 1, len(voxels.keys) + 1)[1:].numpy()
        labels.append(torch.from_numpy(room.label[point].astype(np.int64)))
        ids.append(torch.from_numpy(room.instance[point].astype(np.int64)))
        ids[-1] = torch.where(ids[-1] > 0, number << 48 | labels[-1] << 32 | ids[-1], -1)
    label, instance = torch.cat(labels), torch.cat(ids)
    label[label == NO_LABEL] = -1
    inside = torch.tensor([*config.forms_objects, False])[label] & (instance >= 0)
    instance[inside], instance[~inside] = torch.unique(instance[inside], return_inverse=True)[1], -1
    return Batch(Scene.batch(scenes), label, instance)


class Batches(Dataset[Batch]):
    """A process's share of each step's batch, which depends on the seed and the step alone."""

    def __init__(
        self, paths: Sequence[Path], config: ModelConfig, recipe: Recipe, team: Team
    ) -> None:
        if recipe.batch % team.size:
            raise InputError(f"a batch of {recipe.batch} cannot be shared by {team.size} processes")
        self.paths, self.config, self.recipe, self.team = paths, config, recipe, team

    def __len__(self) -> int:
        return self.recipe.steps

    def __getitem__(self, step: int) -> Batch:
        recipe, rooms = self.recipe, []
        numbers = range(step * recipe.batch, (step + 1) * recipe.batch)
        for number in numbers[self.team.rank :: self.team.size]:
            epoch, place = divmod(number, len(self.paths))
            order = np.random.default_rng([recipe.seed, epoch]).permutation(len(self.paths))
            room = load(self.paths[order[place]], self.config)
            rooms.append(augment(Dice([recipe.seed, epoch, place, 1]), room, recipe.crop_points))
        return make_batch(rooms, self.config)


def class_statistics(paths: Sequence[Path], config: ModelConfig) -> tuple[Tensor, Tensor, Tensor]:
    """For each class: its voxels, and an instance's mean radius in metres and mean voxels (or NaN).

    Every room is read, so that a bad one is named before training starts.
    """
    classes = len(config.classes)
    voxels, totals = torch.zeros(classes), torch.zeros(classes, 3)
    for number, path in enumerate(paths):
        room = load(path, config)
        if number % (1 + len(paths) // _MEASURED_ROOMS):
            continue
        batch = make_batch([room], config)
        voxels += torch.bincount(batch.label + 1, minlength=classes + 1)[1:]
        inside = batch.instance >= 0
        instance, count = batch.instance[inside], batch.instances
        radius = segment_max(batch.to_centres()[inside].norm(dim=1), instance, count)
        rows = torch.stack([radius, torch.bincount(instance).float(), torch.ones(count)], 1)
        totals.index_add_(0, segment_max(batch.label[inside], instance, count), rows)
    return voxels, totals[:, 0] / totals[:, 2], totals[:, 1] / totals[:, 2]
