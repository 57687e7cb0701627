"""Labelled rooms as batches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from ipca_ros.basics.classes import NO_LABEL
from ipca_ros.basics.distributed import ProcessGroup
from ipca_ros.cloud import Cloud, Room
from ipca_ros.datasets.source import Source
from ipca_ros.method.architecture import ModelConfig
from ipca_ros.method.scene import Scene, prepare
from ipca_ros.method.voxels import voxelise_cloud
from ipca_ros.ops.pairs import pack_pair
from ipca_ros.ops.segments import segment_max, segment_mean
from ipca_ros.synth.randomness import Random
from ipca_ros.training.augment import as_in_the_paper, as_on_a_robot
from ipca_ros.training.recipe import Recipe
from ipca_ros.training.rooms import prepared

_MEASURED_ROOMS = 200  # enough for the statistics of the classes
_AROUND = 1.2, 2.2  # metres, which take in a large thing and some of its surroundings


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


def load(source: Source, config: ModelConfig) -> Room:
    """A prepared room, labelled by the model's classes. Its other classes are unlabelled."""
    room = prepared(source)
    table = np.full(NO_LABEL + 1, NO_LABEL, np.uint16)
    for number, name in enumerate(room.classes):
        if name in config.classes:
            table[number] = config.classes.index(name)
    return replace(room, label=table[room.label], classes=config.classes)


def _around(rand: Random, room: Room, classes: Sequence[int]) -> Room:
    """The part of a room near a point of these classes; all of it if it has none."""
    rows = np.flatnonzero(np.isin(room.label, classes, kind="sort")) if classes else ()
    if not len(rows):
        return room
    xy = room.cloud.xyz[:, :2]
    distances = np.abs(xy - xy[rows[rand.count(0, len(rows) - 1)]]).max(1)
    return room.subset(np.flatnonzero(distances < rand(*_AROUND)))


def make_batch(
    rooms: Sequence[Room], config: ModelConfig, segments: bool = False,
    shifts: Sequence[np.ndarray] = (),
) -> Batch:  # fmt: skip
    """With `segments` the rooms' own are the parts. Each room's [N, 3] `shifts` bend its grid."""
    scenes, labels, ids = [], [], []
    for number, room in enumerate(rooms):
        bent = Cloud(room.cloud.xyz + shifts[number], room.cloud.rgb) if shifts else room.cloud
        voxels = voxelise_cloud(bent, config.voxel)
        if shifts:
            shift, count = torch.from_numpy(shifts[number]), len(voxels.keys)
            shift = segment_mean(shift, voxels.of_point + 1, count + 1)[1:]
            voxels = replace(voxels, xyz=voxels.xyz - shift)
        own = voxels.of_voxels(room.segment) if segments and room.segment is not None else None
        scenes.append(prepare(voxels, config, segment=own))
        labels.append(voxels.of_voxels(room.label))
        ids.append(voxels.of_voxels(room.instance))
        room_and_class = number * (NO_LABEL + 1) + labels[-1]
        ids[-1] = torch.where(ids[-1] > 0, pack_pair(room_and_class, ids[-1]), -1)
    label, instance = torch.cat(labels), torch.cat(ids)
    label[label == NO_LABEL] = -1
    inside = torch.tensor([*config.forms_objects, False])[label] & (instance >= 0)
    instance[inside], instance[~inside] = torch.unique(instance[inside], return_inverse=True)[1], -1
    return Batch(Scene.batch(scenes), label, instance)


@dataclass(frozen=True)
class Batches(Dataset[list[Batch]]):
    """A process's pieces of each step's batch, which depends on the seed and the step alone."""

    sources: Sequence[Source]
    config: ModelConfig
    recipe: Recipe
    processes: ProcessGroup
    generated: Sequence[Source] = ()  # to mix in, in the recipe's share
    new_classes: Sequence[int] = ()  # Crops lie around these, in the rooms that have them.

    def __getitem__(self, step: int) -> list[Batch]:
        numbers = range(step * self.recipe.batch, (step + 1) * self.recipe.batch)
        count = self.processes.size * self.recipe.accumulate
        return [self._piece(numbers[first::count]) for first in self.processes.share(range(count))]

    def _pool(self, number: int) -> tuple[Sequence[Source], int]:
        """Where the room of this number comes from, and how many were drawn there before it."""
        share = self.recipe.rehearsal if self.generated else 0
        mixed_in = int(number * share)
        if int((number + 1) * share) > mixed_in:
            return self.generated, mixed_in
        return self.sources, number - mixed_in

    def _piece(self, numbers: range) -> Batch:
        recipe, rooms, shifts = self.recipe, [], []
        for number in numbers:
            sources, drawn = self._pool(number)
            epoch, place = divmod(drawn, len(sources))
            order = np.random.default_rng([recipe.seed, epoch]).permutation(len(sources))
            room = load(sources[order[place]], self.config)
            rand = Random([recipe.seed, epoch, place, 1])
            if recipe.augmentation == "robot":
                room = _around(rand, room, self.new_classes)
                room = as_on_a_robot(rand, room, recipe.crop_points)
            elif recipe.augmentation == "paper":
                room, shift = as_in_the_paper(rand, room, recipe.crop_points)
                shifts.append(shift)
            rooms.append(room)
        return make_batch(rooms, self.config, recipe.segments, shifts)


def class_statistics(
    sources: Sequence[Source], config: ModelConfig
) -> tuple[Tensor, Tensor, Tensor]:
    """For each class: its voxels, and an instance's mean radius in metres and voxels (or NaN)."""
    classes = len(config.classes)
    voxels, totals = torch.zeros(classes), torch.zeros(classes, 3)
    for source in sources[:: 1 + len(sources) // _MEASURED_ROOMS]:
        batch = make_batch([load(source, config)], config)
        voxels += torch.bincount(batch.label + 1, minlength=classes + 1)[1:]
        inside = batch.instance >= 0
        instance, count = batch.instance[inside], batch.instances
        radius = segment_max(batch.to_centres()[inside].norm(dim=1), instance, count)
        rows = torch.stack([radius, torch.bincount(instance).float(), torch.ones(count)], 1)
        totals.index_add_(0, segment_max(batch.label[inside], instance, count), rows)
    return voxels, totals[:, 0] / totals[:, 2], totals[:, 1] / totals[:, 2]
