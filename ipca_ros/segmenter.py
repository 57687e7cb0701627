"""The Python interface: a cloud in, a segmentation out."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ipca_ros.basics.device import Stopwatch
from ipca_ros.basics.limits import check_points
from ipca_ros.cloud import Cloud, Instance, Segmentation
from ipca_ros.config import Settings
from ipca_ros.errors import InputError
from ipca_ros.maps import units
from ipca_ros.maps.labelling import History, MapLabeller
from ipca_ros.maps.levelling import Up
from ipca_ros.maps.mesh import fill_faces
from ipca_ros.maps.tiles import Progress
from ipca_ros.method.engine import Engine
from ipca_ros.method.labels import Labels, label_voxels
from ipca_ros.method.model.file import SHIPPED, load_model
from ipca_ros.method.voxels import upload
from ipca_ros.objects.description import MIN_HYPOTHESIS, describe, label_points
from ipca_ros.objects.occupancy import Occupancy

STAGES = ("parts", "backbone", "context", "grouping", "scoring")

# Gives objects, which are numbered from 1, the ids that they are to have.
Namer = Callable[[tuple[Instance, ...], Occupancy | None], tuple[Instance, ...]]


class Segmenter:
    """Each cloud is taken on its own. A `Tracker` follows the maps of one mapper."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.engine = Engine(settings)
        path = Path(settings.model).expanduser() if settings.model else SHIPPED
        # On one thread. If this one and the caller's both had OpenMP teams, both would be slower.
        with self.engine.running(1):
            self.model = load_model(path).to(self.engine.device)
        if self.model.config.backbone_only:
            raise InputError(f"{path}: it is only a backbone. Train from it with ipca train --init")
        if self.engine.device.type == "cuda" and settings.precision == "half":
            self.model.halve_precision()

    @classmethod
    def load(
        cls, model: str | os.PathLike[str] | None = None, device: str = "auto", **settings: Any
    ) -> "Segmenter":
        """The shipped model, or a model file. The other keywords are fields of `Settings`."""
        return cls(
            Settings().updated({"model": os.fspath(model or ""), "device": device, **settings})
        )

    def __call__(self, cloud: Cloud, progress: Progress = iter) -> Segmentation:
        """`progress` wraps the list of a large map's tiles, as `tqdm` would."""
        return self.run(cloud, History(), None, lambda objects, _: objects, progress)

    @torch.inference_mode()
    def run(
        self, cloud: Cloud, history: History, up: Up | None, name: Namer, progress: Progress
    ) -> Segmentation:
        """`up` is a unit vector that is known from elsewhere, and wins over the setting."""
        check_points(len(cloud))
        settings, model = self.settings, self.model
        watch, classes = Stopwatch(model.device), model.config.classes
        unit, on_coordinates = units.unit_of(cloud, settings)
        on_coordinates += units.screen_coordinates(cloud, unit)
        may_be_feet = unit == 1 and cloud.metres_per_unit is None and not history.settled
        up = up or settings.up_vector
        with self.engine.running(settings.threads):
            filled = fill_faces(cloud, model.config.voxel / unit)
            label = partial(label_voxels, model, self.engine.grid, watch.lap)
            labeller = MapLabeller(model.config, settings, label, history, progress, unit)
            rgb = None if filled.rgb is None else upload(filled.rgb, model.device)
            found = labeller(upload(filled.xyz, model.device), rgb, up) if len(cloud) else None

            objects: tuple[Instance, ...] = ()
            occupancy, of_point = None, np.full(len(cloud) * (not found), -1)
            instance, of_voxel = np.zeros(0, np.int32), np.zeros(0, np.int16)
            if found:
                voxels, labels, rotation = found
                instance, of_voxel, scores = self._select(labels)
                of_point, occupancy = (
                    voxels.of_point.cpu().numpy(),
                    Occupancy.of(voxels, instance, rotation),
                )
                objects = describe(
                    filled.xyz, unit, of_point, len(cloud), occupancy, scores, classes
                )
            objects = name(objects, occupancy)
            by_point = label_points(of_point[: len(cloud)], instance, of_voxel, objects)
        up = history.up or (0.0, 0.0, 1.0)
        notes = tuple(labeller.notes) if len(cloud) else ("the cloud is empty",)
        if may_be_feet:
            on_coordinates += units.advice_on_feet(
                filled, objects, lambda probe: self(probe).objects
            )
        notes = (*cloud.notes, *on_coordinates, *notes)
        seconds = {"total": watch.total()} | dict.fromkeys(STAGES, 0.0) | watch.seconds
        return Segmentation(cloud, *by_point, classes, objects, notes, seconds, up, unit)

    def _select(self, labels: Labels) -> list[np.ndarray]:
        """[V] objects from 1, best first, [V] classes, and those objects' [L, classes] scores."""
        best, label = labels.scores.max(1)
        wanted = best >= max(self.settings.min_score, MIN_HYPOTHESIS)
        order = best.argsort(descending=True, stable=True)
        order = order[wanted[order]]
        numbers = order.new_zeros(len(best) + 1, dtype=torch.int32)  # the first is for none
        numbers[order + 1] = torch.arange(1, len(order) + 1, device=order.device).int()
        instance = numbers.index_select(0, labels.proposal + 1)
        of_objects = torch.cat([label.new_zeros(1), label[order]]).short().index_select(0, instance)
        classes = torch.where(instance > 0, of_objects, labels.label)
        return [each.cpu().numpy() for each in (instance, classes, labels.scores[order])]
