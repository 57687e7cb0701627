"""The Python interface: a cloud in, a segmentation out."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ipca_ros.classes import NO_LABEL
from ipca_ros.cloud import Cloud, Segmentation
from ipca_ros.config import Settings
from ipca_ros.cuda_ops.device import Stopwatch
from ipca_ros.engines import Engine
from ipca_ros.mesh import fill_faces
from ipca_ros.model.file import SHIPPED, load_model
from ipca_ros.objects import MIN_HYPOTHESIS, describe
from ipca_ros.pipeline import predict, proposal_scores
from ipca_ros.scene import prepare, voxelise
from ipca_ros.screening import screen_voxels, usable_points

STAGES = ("parts", "backbone", "context", "grouping", "scoring")


class Segmenter:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.engine = Engine(settings)
        path = Path(settings.model).expanduser() if settings.model else SHIPPED
        # On one thread. If this one and the caller's both had OpenMP teams, both would be slower.
        with self.engine.running(1):
            self.model = load_model(path).to(self.engine.device)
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

    def __call__(self, cloud: Cloud) -> Segmentation:
        with self.engine.running(self.settings.threads):
            return self._segment(cloud)

    @torch.inference_mode()
    def _segment(self, cloud: Cloud) -> Segmentation:
        watch, classes = Stopwatch(self.model.device), self.model.config.classes
        filled, given = fill_faces(cloud, self.model.config.voxel), len(cloud)
        instance, label = (
            np.zeros(len(filled), np.uint32),
            np.full(len(filled), NO_LABEL, np.uint16),
        )
        scores = np.zeros((0, len(classes)), np.float32)
        rows, notes = usable_points(filled.xyz)
        rgb = None if filled.rgb is None else filled.rgb[rows]
        if found := self._label(filled.xyz[rows], rgb, notes, watch):
            instance[rows], label[rows], scores = (each.cpu().numpy() for each in found)
        objects = describe(filled.xyz, instance, scores, classes, given)
        instance, label = instance[:given], label[:given]
        score = np.array([0, *(each.score for each in objects)], np.float32).take(instance)
        seconds = {"total": watch.total()} | dict.fromkeys(STAGES, 0.0) | watch.seconds
        return Segmentation(cloud, instance, label, score, classes, objects, tuple(notes), seconds)

    def _label(
        self, xyz: np.ndarray, rgb: np.ndarray | None, notes: list[str], watch: Stopwatch
    ) -> tuple[Tensor, Tensor, Tensor] | None:
        """[N] ids, [N] classes and [L, classes] scores; None if there is nothing to go on."""
        if not len(xyz):
            return None
        model = self.model
        colours = None if rgb is None else torch.tensor(rgb, device=model.device)
        voxels = voxelise(torch.tensor(xyz, device=model.device), colours, model.config.voxel)
        if reason := screen_voxels(voxels, model.config):
            notes.append(reason)
            return None
        scene = prepare(voxels, model.config)
        watch.lap("parts")
        prediction = predict(model, scene, lap=watch.lap, engine=self.engine.grid)
        scores = proposal_scores(model, scene, prediction)

        best, label = scores.max(1)
        order = best.argsort(descending=True, stable=True)
        order = order[best[order] >= max(self.settings.min_score, MIN_HYPOTHESIS)]
        ids = order.new_zeros(len(scores) + 1)  # the last is for voxels of no proposal
        ids[order] = torch.arange(1, len(order) + 1, device=ids.device)
        instance = ids[prediction.proposal]
        of_objects = torch.cat([label.new_zeros(1), label[order]])[instance]
        labels = torch.where(instance > 0, of_objects, prediction.part_logits.argmax(1)[scene.part])
        instance, labels = (
            each.index_select(0, voxels.of_point) for each in (instance.int(), labels.short())
        )
        return instance, labels, scores[order]
