"""The Python interface: a cloud in, a segmentation out."""

import os
import time
from dataclasses import dataclass, field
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
from ipca_ros.maps.directions import Up, rotation_to
from ipca_ros.maps.labelling import Tiling, as_memory_error
from ipca_ros.maps.levelling import Judges, Levelling
from ipca_ros.maps.mesh import fill_faces
from ipca_ros.maps.patches import Patches
from ipca_ros.maps.points import Points
from ipca_ros.maps.screening import check_map
from ipca_ros.maps.tiles import Labeller, Progress
from ipca_ros.maps.upright import UprightNet
from ipca_ros.method.engine import Engine
from ipca_ros.method.floor import lowest_floor
from ipca_ros.method.model.file import SHIPPED, load_model
from ipca_ros.method.pipeline import segment_voxels
from ipca_ros.method.results import Labels
from ipca_ros.method.selection import settle_names
from ipca_ros.method.voxels import Voxels
from ipca_ros.objects.description import MIN_HYPOTHESIS, describe
from ipca_ros.objects.findings import Findings
from ipca_ros.objects.occupancy import Occupancy

STAGES = ("parts", "backbone", "context", "grouping", "scoring")
_ONE_STOREY = 4.5  # metres; a map that is taller than this may have another


@dataclass
class History:
    """What the maps of one mapper leave for the next."""

    levelling: Levelling = field(default_factory=Levelling)
    tiling: Tiling = field(default_factory=Tiling)


class Segmenter:
    """Each cloud is taken on its own. A `Tracker` follows the maps of one mapper."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.engine = Engine(settings)
        path = Path(settings.model).expanduser() if settings.model else SHIPPED
        # On one thread. If this one and the caller's both had OpenMP teams, both would be slower.
        with self.engine.running(1):
            self.model = load_model(path).to(self.engine.device)
            self._upright = UprightNet.load().to(self.engine.device)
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
        found = self.find(cloud, History(), None, self.settings.min_score, progress)
        with self.engine.running(self.settings.threads):
            return found.result(found.objects)

    @torch.inference_mode()
    def find(
        self, cloud: Cloud, history: History, up: Up | None, min_score: float, progress: Progress
    ) -> Findings:
        """The way of a map: check, level, tile, label, join, describe.

        `up` is a unit vector that is known from elsewhere, and wins over the setting.
        """
        check_points(len(cloud))
        started = time.perf_counter()
        settings, config, watch = self.settings, self.model.config, Stopwatch(self.model.device)
        told, first_maps = up or settings.up_vector, not history.levelling.settled
        unit, notes = units.unit_of(cloud, settings)
        notes = [*cloud.notes, *notes, *units.screen_coordinates(cloud, unit)]
        objects: tuple[Instance, ...] = ()
        with self.engine.running(settings.threads), as_memory_error():
            filled = fill_faces(cloud, config.voxel / unit)
            points = Points.of(filled, unit, config.voxel, self.model.device)
            start = history.levelling.first_guess(told, cloud.up)
            checked = check_map(points, start, config, settings, notes)
            if checked:
                judges = Judges(self._upright, self.model, self.engine.grid)
                level = history.levelling.update(judges, checked, told, cloud.up, notes)
                voxels = checked.points.voxels(level)
                label = self._labeller(voxels, watch, notes)
                labels = history.tiling.label(voxels, settings.tile, label, progress, notes)
                instance, of_voxel, scores, settled = self._select(labels, min_score)
                of_point = voxels.of_point.cpu().numpy()
                occupancy = Occupancy.of(voxels, instance, of_voxel, rotation_to(level))
                objects = describe(
                    filled.xyz, unit, of_point, len(cloud), occupancy, settled, config.classes
                )
            else:
                of_point, occupancy = np.full(len(cloud), -1), None
                scores = np.zeros((0, len(config.classes)), np.float32)
        if first_maps and unit == 1 and cloud.metres_per_unit is None:
            shown = tuple(each for each in objects if each.score >= settings.min_score)
            notes[:0] = units.advice_on_feet(filled, shown, lambda probe: self(probe).objects)
        seconds = dict.fromkeys(STAGES, 0.0) | watch.seconds
        return Findings(
            cloud, of_point[: len(cloud)], occupancy, objects, scores, config.classes, tuple(notes),
            seconds, started, history.levelling.up or start, unit,
        )  # fmt: skip

    def _labeller(self, voxels: Voxels, watch: Stopwatch, notes: list[str]) -> Labeller:
        """The method, for a level map or for any of its tiles."""
        model, grid = self.model, self.engine.grid
        if model.config.inputs != "local":
            return partial(segment_voxels, model, make_grid=grid, lap=watch.lap)

        patches = Patches.of(voxels)
        floor = lowest_floor(torch.from_numpy(patches.xyz), torch.from_numpy(patches.normals))
        if np.quantile(patches.xyz[:, 2], 0.95) > floor + _ONE_STOREY:
            notes.append(
                "this model measures heights from the lowest floor, so it is poor on any storey "
                "above that: fine-tune it again from the shipped model, which needs no floor"
            )

        def label(tile: Voxels) -> Labels:
            shift = voxels.origin_metres[2] - tile.origin_metres[2]
            return segment_voxels(
                model, tile, None if tile is voxels else floor + shift, grid, watch.lap
            )

        return label

    def _select(self, labels: Labels, min_score: float) -> list[np.ndarray]:
        """[V] objects from 1, best first, and [V] classes.

        Then those objects' [L, classes] scores: as the model gave them, and with names settled.
        """
        settled = settle_names(labels.scores, self.model.config)
        best = settled.amax(1)
        wanted = best >= max(min_score, MIN_HYPOTHESIS)
        order = best.argsort(descending=True, stable=True)
        order = order[wanted[order]]
        numbers = order.new_zeros(len(best) + 1, dtype=torch.int32)  # the first is for none
        numbers[order + 1] = torch.arange(1, len(order) + 1, device=order.device).int()
        instance = numbers.index_select(0, labels.proposal + 1)
        selected = instance, labels.label, labels.scores[order], settled[order]
        return [each.cpu().numpy() for each in selected]
