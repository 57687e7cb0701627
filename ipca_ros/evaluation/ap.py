"""Average precision by the rules of ScanNet's instance benchmark."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ipca_ros.basics.classes import NO_LABEL, STUFF, nearest_among
from ipca_ros.cloud import Room, Segmentation
from ipca_ros.ops.pairs import first_of, pack_pair, second_of

MIN_POINTS = 100
_THRESHOLDS = np.arange(50, 95, 5) / 100

Scores = Mapping[int, Sequence[tuple[str, float]]]  # each object's classes with their scores, by id


def scores_of(result: Segmentation) -> Scores:
    return {each.id: [(h.label, h.score) for h in each.hypotheses] for each in result.objects}


def in_classes(hypotheses: Sequence[tuple[str, float]], classes: Sequence[str]) -> dict[str, float]:
    """A class that a data set lacks adds its score to its nearest ancestor's."""
    scores: dict[str, float] = defaultdict(float)
    for name, score in hypotheses:
        scores[nearest_among(name, classes)] += score
    return scores


def _runs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The value and length of each run in [N]. A file's neighbouring points are mostly alike."""
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]][: len(values)])
    return values[starts], np.diff(starts, append=len(values))


def cooccurrence(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The [E] distinct pairs of two [N] arrays of natural numbers, in order, and their counts."""
    values, lengths = _runs(pack_pair(a.astype(np.int64), b))
    pairs, pair = np.unique(values, return_inverse=True)
    return first_of(pairs), second_of(pairs), np.bincount(pair, lengths).astype(np.int64)


def true_instances(room: Room) -> tuple[np.ndarray, np.ndarray]:
    """[K] keys, pairs of label and instance or -1 for void, and [N] each point's place there."""
    scored = np.zeros(NO_LABEL + 1, bool)
    scored[: len(room.classes)] = [name not in STUFF for name in room.classes]
    keys = np.where(scored[room.label], pack_pair(room.label.astype(np.int64), room.instance), -1)
    values, lengths = _runs(keys)
    keys, places = np.unique(values, return_inverse=True)
    return keys, places.repeat(lengths)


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

    def add(self, room: Room, predicted: np.ndarray, scores: Scores) -> None:
        """`predicted` is [N] object ids."""
        keys, truth = true_instances(room)
        sizes, (ours, theirs, counts) = np.bincount(truth), cooccurrence(predicted, truth)
        names = np.array([room.classes[first_of(key)] if key >= 0 else "" for key in keys], object)
        # Points of a class that belong to no instance are neither to be found nor held against us.
        counted = (keys >= 0) & (second_of(keys) > 0) & (sizes >= MIN_POINTS)
        numbers = sum(self.instances.values()) + counted.cumsum()
        for name in names[counted]:
            self.instances[str(name)] += 1

        for number, hypotheses in scores.items():
            shared, own = np.zeros(len(keys), int), slice(*ours.searchsorted([number, number + 1]))
            shared[theirs[own]] = counts[own]
            size = shared.sum()
            if size < MIN_POINTS:
                continue
            ious = shared / (size + sizes - shared)
            for name, score in in_classes(hypotheses, room.classes).items():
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
        self.add(room, result.instance, scores_of(result))

    def pool(self, other: "Evaluator") -> None:
        """Add the rooms of another."""
        before = sum(self.instances.values())
        for name, candidates in other._candidates.items():
            self._candidates[name] += [
                replace(each, ious={before + truth: iou for truth, iou in each.ious.items()})
                for each in candidates
            ]
        for name, count in other.instances.items():
            self.instances[name] += count

    def curve(self, name: str, threshold: float) -> tuple[np.ndarray, np.ndarray]:
        """One class's recall and precision, at the start and then at each distinct score."""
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
            return np.zeros(1), np.ones(1)

        scores, right = np.array(sorted(outcomes, reverse=True)).T
        last_of_score = np.flatnonzero(np.diff(scores, append=-np.inf))
        found = right.cumsum()[last_of_score]
        return np.r_[0, found / self.instances[name]], np.r_[1, found / (last_of_score + 1)]

    def average_precision(self, name: str, threshold: float) -> float:
        """One class's AP at an IoU threshold, from 0 to 1."""
        recall, precision = self.curve(name, threshold)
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
        """Over the classes; empty if there is no true instance."""
        rows = list(self.by_class().values())
        return {key: float(np.mean([row[key] for row in rows])) for row in rows[:1] for key in row}
