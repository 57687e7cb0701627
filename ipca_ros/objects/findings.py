"""What the model found in one map, before any object has a lasting id."""

import time
from dataclasses import dataclass, replace

import numpy as np

from ipca_ros.cloud import Cloud, Instance, Segmentation
from ipca_ros.maps.directions import Up
from ipca_ros.objects.description import label_points
from ipca_ros.objects.occupancy import Occupancy
from ipca_ros.objects.places import footprints, supports


@dataclass(frozen=True, eq=False)
class Findings:
    cloud: Cloud
    of_point: np.ndarray  # [N] each point's voxel; -1 is none
    occupancy: Occupancy | None  # None if the map gave too little to go on
    objects: tuple[Instance, ...]  # numbered from 1, best first
    scores: np.ndarray  # [L, classes]; under `object`, the score of being any thing at all
    classes: tuple[str, ...]
    notes: tuple[str, ...]
    seconds: dict[str, float]  # by stage
    started: float  # seconds, by `time.perf_counter`
    up: Up
    metres_per_unit: float

    def outlined(self) -> tuple[Instance, ...]:
        """The objects with their footprints, and with what they stand on."""
        if not (self.occupancy and self.objects):
            return self.objects
        points = self.occupancy.objects(len(self.objects))
        outlines = footprints(points, self.up, self.occupancy.size)
        columns = zip(self.objects, outlines, supports(self.objects, points), strict=True)
        return tuple(replace(each, footprint=outline, on=on) for each, outline, on in columns)

    def result(
        self, objects: tuple[Instance, ...], instance: np.ndarray | None = None
    ) -> Segmentation:
        """`instance`, [V] int32, has each voxel's place in `objects` plus 1, if not as found."""
        label = np.zeros(0, np.int16)
        if self.occupancy:
            label = self.occupancy.label
            instance = self.occupancy.instance if instance is None else instance
        if instance is None:
            instance = np.zeros(0, np.int32)
        by_point = label_points(self.of_point, instance, label, objects, self.classes)
        seconds = {"total": time.perf_counter() - self.started} | self.seconds
        return Segmentation(
            self.cloud, *by_point, self.classes, objects, self.notes, seconds, self.up,
            self.metres_per_unit,
        )  # fmt: skip
