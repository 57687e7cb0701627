"""The maps of one mapper, one after another."""

import weakref
from dataclasses import replace
from functools import partial

import numpy as np

from ipca_ros.basics.classes import OBJECT
from ipca_ros.cloud import Cloud, Instance, Segmentation
from ipca_ros.maps.directions import Up
from ipca_ros.maps.tiles import Progress
from ipca_ros.objects.description import MIN_HYPOTHESIS
from ipca_ros.objects.findings import Findings
from ipca_ros.objects.following import Look, Window
from ipca_ros.objects.language.embedder import Embedder
from ipca_ros.objects.object_map import ObjectMap, Shown
from ipca_ros.objects.tracks import Limits
from ipca_ros.segmenter import History, Segmenter

_ANOTHER_MAP = (
    "this map does not fit the ones before, as when a mapper starts again with a new origin, so "
    "their objects are put aside"
)


class Tracker:
    """Computes only the tiles that have changed, and keeps the objects' ids in `objects`."""

    def __init__(self, segmenter: Segmenter, objects: ObjectMap | None = None) -> None:
        self.segmenter, self.objects = segmenter, objects or ObjectMap()
        self._history = History()
        self.embedder = self._start_embedder()

    def __call__(
        self, cloud: Cloud, up: Up | None = None, progress: Progress = iter
    ) -> Segmentation:
        """`up` is a unit vector from an IMU, say, and wins over the setting."""
        found = self.segmenter.find(cloud, self._history, up, self.limits.least_score, progress)
        with self.segmenter.engine.running(self.segmenter.settings.threads):
            if not found.occupancy:
                self.objects.changes = []
                return found.result(())
            look, last = self.look_at(found), self.objects.ledger.last
            changed = found.occupancy.share_unlike(last) if last else 1.0
            shown = self.objects.update(look, changed)
            self.objects.frame = cloud.frame or self.objects.frame
            result = self.result_of(found, shown)
        if shown.outcome.is_another_map:
            result = replace(result, notes=(_ANOTHER_MAP, *result.notes))
        if self.embedder:
            self.embedder.offer(result)
        return result

    def reset(self) -> None:
        """Forget the objects, the levelling and the tiles. No id comes back."""
        nothing = ObjectMap(self.objects.frame)
        nothing.stamp, nothing.search = self.objects.stamp, self.objects.search
        nothing.search.embeddings.clear()
        self.objects.replace_with(nothing)
        self._history = History()
        if self.embedder:
            self.embedder.reset()

    def wait(self) -> None:
        """Until every object so far can be found by text."""
        if self.embedder:
            self.embedder.wait()

    @property
    def limits(self) -> Limits:
        config = self.segmenter.model.config
        has_doubts = OBJECT in config.classes and config.network.joint_criterion
        return Limits(
            self.segmenter.settings.min_score, has_doubts * config.grouping.min_name_score
        )

    def look_at(self, found: Findings, window: Window | None = None) -> Look:
        assert found.occupancy
        scores: list[dict[str, float]] = [{} for _ in found.objects]
        rows, columns = np.nonzero(found.scores >= MIN_HYPOTHESIS)
        values = rows.tolist(), columns.tolist(), found.scores[rows, columns].tolist()
        for row, column, score in zip(*values, strict=True):
            scores[row][found.classes[column]] = score
        stamp = found.cloud.stamp
        points = partial(_count_points, found)
        return Look(
            found.objects,
            scores,
            found.occupancy,
            points,
            found.classes,
            stamp,
            self.limits,
            window,
        )

    def result_of(self, found: Findings, shown: Shown) -> Segmentation:
        """The points of a hidden object get no label, so that they teach a model nothing."""
        assert found.occupancy
        occupancy, classes = found.occupancy, self.objects.classes
        if (hidden := shown.instance < 0).any():
            occupancy = replace(occupancy, label=np.where(hidden, np.int16(-1), occupancy.label))
        found = replace(found, occupancy=occupancy, classes=classes)
        result = found.result(shown.objects, shown.instance.clip(0))
        return replace(result, rooms=self.objects.rooms)

    def _start_embedder(self) -> Embedder | None:
        model, search = self.segmenter.settings.language_model, self.objects.search
        if not model:
            return None
        embedder = Embedder(
            search.turn_on(model).embed,
            search.embeddings.__setitem__,
            lambda cause: setattr(search, "fault", cause),
        )
        embedder.reset(each for each in self.objects.query() if each.id in search.embeddings)
        weakref.finalize(self, embedder.close)
        return embedder


def _count_points(found: Findings, instance: np.ndarray) -> np.ndarray:
    """How many points have each number, from the [V] numbers of their voxels. 0 is not counted."""
    # The last entry is for the points that have no voxel.
    chosen = np.flatnonzero(np.append(instance > 0, False).take(found.of_point))
    return np.bincount(instance.take(found.of_point.take(chosen)), minlength=instance.max() + 1)


def counted(objects: tuple[Instance, ...], instance: np.ndarray) -> tuple[Instance, ...]:
    """With the numbers of points that they have among [N] ids."""
    counts = np.bincount(instance, minlength=max((each.id for each in objects), default=0) + 1)
    return tuple(
        each if each.points == counts[each.id] else replace(each, points=int(counts[each.id]))
        for each in objects
    )
