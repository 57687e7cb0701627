"""Average precision by the rules of ScanNet's instance benchmark."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from ipca_ros.classes import STUFF
from ipca_ros.cloud import Room, Segmentation

MIN_POINTS = 100
_THRESHOLDS = np.arange(50, 95, 5) / 100


@dataclass(frozen=True)
class _Candidate:
    """A prediction, under one class."""

    score: float
    ious: dict[int, float]  # with each counted instance of the class that it touches
    small_iou: float  # the highest with an instance that is too small to count
    ignorable: float  # its share on void points, or on small instances of its class


class Evaluator:
    """Pools rooms."""

    def __init__(self) -> None:
        self._candidates: dict[str, list[_Candidate]] = defaultdict(list)
        self.instances: dict[str, int] = defaultdict(int)  # true ones that count, by class

    def add(
        self, room: Room, predicted: np.ndarray, scores: Mapping[int, Iterable[tuple[str, float]]]
    ) -> None:
        """`predicted` is [N] object ids, and `scores` has each id's classes with their scores."""
        scored = [i for i, name in enumerate(room.classes) if name not in STUFF]
        void = ~np.isin(room.label, scored)
        keys = np.where(void, -1, room.label.astype(np.int64) << 32 | room.instance)
        keys, truth, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        names = np.array([room.classes[key >> 32] if key >= 0 else "" for key in keys])
        # Points of a class that belong to no instance are neither to be found nor held against us.
        counted = (keys >= 0) & (keys & 0xFFFFFFFF > 0) & (sizes >= MIN_POINTS)
        numbers = sum(self.instances.values()) + counted.cumsum()
        for name in names[counted]:
            self.instances[str(name)] += 1

        for number, hypotheses in scores.items():
            shared = np.bincount(truth[predicted == number], minlength=len(keys))
            size = shared.sum()
            if size < MIN_POINTS:
                continue
            ious = shared / (size + sizes - shared)
            for name, score in hypotheses:
                touched = (names == name) & (shared > 0)
                large, small = touched & counted, touched & ~counted
                self._candidates[name].append(
                    _Candidate(
                        score,
                        dict(zip(numbers[large], ious[large], strict=True)),
                        ious[small].max(initial=0),
                        shared[small | (keys < 0)].sum() / size,
                    )
                )

    def add_result(self, room: Room, result: Segmentation) -> None:
        """Each hypothesis of each object counts as a prediction."""
        scores = {each.id: [(h.label, h.score) for h in each.hypotheses] for each in result.objects}
        self.add(room, result.instance, scores)

    def average_precision(self, name: str, threshold: float) -> float:
        """Of one class, from 0 to 1."""
        candidates = self._candidates[name]
        matches: dict[int, list[int]] = defaultdict(list)
        outcomes = []  # score, and whether it is a true positive
        for index, candidate in enumerate(candidates):
            over = [truth for truth, iou in candidate.ious.items() if iou > threshold]
            for truth in over:
                matches[truth].append(index)
            if not over and max(candidate.small_iou, candidate.ignorable) <= threshold:
                outcomes.append((candidate.score, False))
        used = set()
        for truth in sorted(matches):
            free = [index for index in matches[truth] if index not in used]
            used.update(free[:1])
            ranked = sorted((candidates[index].score for index in free), reverse=True)
            outcomes += [(score, rank == 0) for rank, score in enumerate(ranked)]
        if not outcomes:
            return 0.0

        scores, right = np.array(sorted(outcomes, reverse=True)).T
        last_of_score = np.flatnonzero(np.diff(scores, append=-np.inf))
        found = right.cumsum()[last_of_score]
        precision = np.r_[1, found / (last_of_score + 1)]
        recall = np.r_[0, found / self.instances[name]]
        return float(np.diff(recall) @ (precision[1:] + precision[:-1]) / 2)

    def by_class(self) -> dict[str, dict[str, float]]:
        """`ap`, `ap50` and `ap25` in percent, for each class that has a true instance."""
        return {
            name: {
                "ap": 100 * float(np.mean([self.average_precision(name, t) for t in _THRESHOLDS])),
                "ap50": 100 * self.average_precision(name, 0.5),
                "ap25": 100 * self.average_precision(name, 0.25),
            }
            for name in sorted(self.instances)
        }

    def means(self) -> dict[str, float]:
        rows = self.by_class().values()
        return {key: float(np.mean([row[key] for row in rows])) for key in ("ap", "ap50", "ap25")}
