"""The Python interface: a cloud in, a segmentation out."""

import os
import time
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ipca_ros.basics.device import Stopwatch, download
from ipca_ros.basics.limits import check_points
from ipca_ros.cloud import Cloud, Instance, Segmentation
from ipca_ros.config import Settings
from ipca_ros.errors import InputError
from ipca_ros.maps import units
from ipca_ros.maps.directions import Up, rotation_to
from ipca_ros.maps.labelling import Method, Tiling, as_memory_error
from ipca_ros.maps.levelling import Judges, Levelling
from ipca_ros.maps.mesh import fill_faces
from ipca_ros.maps.patches import Patches
from ipca_ros.maps.points import Points
from ipca_ros.maps.scans.voxel_map import VoxelMap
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
from ipca_ros.objects.description import MIN_HYPOTHESIS, Boxes, describe
from ipca_ros.objects.findings import Findings
from ipca_ros.objects.occupancy import Occupancy
from ipca_ros.ops.precompiling import compile_elsewhere, compile_here
from ipca_ros.ops.segments import look_up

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
        if self.engine.device.type == "cpu" and settings.engine != "torch":
            self.engine.compiling = compile_elsewhere(compile_kernels)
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
        """`progress` wraps the list of a large map's batches of tiles, as `tqdm` would."""
        found = self.find(cloud, History(), None, self.settings.min_score, progress)
        with self.engine.running(self.settings.threads):
            return found.result(found.outlined())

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
        occupancy: Occupancy | None
        with self.engine.running(settings.threads), as_memory_error():
            filled = fill_faces(cloud, config.voxel / unit)
            points = Points.of(filled, unit, config.voxel, self.model.device)
            start = history.levelling.first_guess(told, cloud.up)
            checked = check_map(points, start, config, settings, notes)
            if checked:
                judges = Judges(self._upright, self.model, self.engine.grid)
                level = history.levelling.update(judges, checked, told, cloud.up, notes)
                voxels = checked.points.voxels(level)
                method = Method(
                    self._labeller(voxels, watch, notes),
                    len(config.classes),
                    config.inputs == "surface",
                )
                labels = history.tiling.label(voxels, settings.tile, method, progress, notes)
                of_point, occupancy, boxes, scores, settled = self._select(
                    checked.points, len(cloud), voxels, rotation_to(level), labels, min_score
                )
                objects = describe(
                    filled.xyz,
                    unit,
                    of_point,
                    len(cloud),
                    occupancy,
                    settled,
                    config.classes,
                    boxes,
                )
            else:
                of_point, occupancy = np.full(len(cloud), -1), None
                scores = np.zeros((0, len(config.classes)), np.float32)
        if first_maps and unit == 1 and cloud.metres_per_unit is None:
            shown = tuple(each for each in objects if each.score >= settings.min_score)
            notes[:0] = units.advice_on_feet(filled, shown, lambda probe: self(probe).objects)
        seconds = dict.fromkeys(STAGES, 0.0) | watch.seconds()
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
            return segment_voxels(model, tile, None if tile is voxels else floor, grid, watch.lap)

        return label

    def _select(
        self, points: Points, given: int, voxels: Voxels, rotation: np.ndarray, labels: Labels,
        min_score: float,
    ) -> tuple[np.ndarray, Occupancy, Boxes, np.ndarray, np.ndarray]:  # fmt: skip
        """The objects that score enough, best first. This is the one download of a result.

        It has the points' [N] voxels, the occupancy, the boxes, and the objects' [L, classes]
        scores: as the model gave them, and with names settled.
        """
        settled = settle_names(labels.scores, self.model.config)
        best, order = settled.amax(1).sort(descending=True, stable=True)
        wanted = best >= max(min_score, MIN_HYPOTHESIS)
        numbers = torch.empty_like(order).scatter_(0, order, wanted.cumsum(0) * wanted)
        instance = look_up(numbers.int(), labels.proposal, 0)
        boxes = Boxes.around(
            points.xyz, points.metres_per_unit, voxels.of_point, given, voxels.xyz, instance,
            len(order), rotation,
        )  # fmt: skip
        of_point, keys, xyz, objects, classes, chosen, scores, named, *measures = download(
            voxels.of_point, voxels.keys, voxels.xyz, instance, labels.label, wanted,
            labels.scores[order], settled[order], *boxes,
        )  # fmt: skip
        on_host = replace(voxels, keys=torch.from_numpy(keys), xyz=torch.from_numpy(xyz))
        # The next update starts from these classes, so a caller gets a copy.
        occupancy = Occupancy.of(on_host, objects, classes.copy(), rotation)
        return of_point, occupancy, Boxes(*measures), scores[chosen], named[chosen]


def compile_kernels() -> None:
    """Returns once the CPU kernels that a map needs are compiled, which is done only once."""
    compile_here(_call_kernels)


def _call_kernels() -> None:
    """A table on a floor, as float32 and float64, whole and in tiles, after a change, as scans."""
    plane = np.random.default_rng(0).uniform(-1, 1, (20_000, 3)) * [1, 1, 0]
    xyz = np.vstack([2 * plane, 0.5 * plane + [0, 0, 0.75], 0.5 * plane[:, ::-1] + [0.5, 0, 0.4]])
    segmenter = Segmenter.load(device="cpu", threads=1, min_score=0)
    for kind in (np.float32, np.float64):
        history = History()
        for points in (xyz, xyz[100:], np.vstack([xyz, xyz + 300])):
            cloud = Cloud(points.astype(kind), metres_per_unit=1)
            found = segmenter.find(cloud, history, None, 0, iter)
            found.result(found.objects)
    scans = VoxelMap()
    for points in (xyz, *[2 * xyz] * 4):  # The later scans see through the first.
        scans.add(Cloud(points), sensor=(0, 0, 0.3))
