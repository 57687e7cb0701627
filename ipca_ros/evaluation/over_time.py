"""How steady and how prompt the objects of a run are."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.spatial import KDTree

from ipca_ros.basics.classes import OBJECT
from ipca_ros.cloud import Instance, Room
from ipca_ros.evaluation.ap import MIN_POINTS, cooccurrence, true_instances
from ipca_ros.ops.pairs import second_of

_SAMPLE = 30_000  # points of the reference's objects that are watched


def tree_of(xyz: np.ndarray) -> KDTree:
    return KDTree(xyz, balanced_tree=False, compact_nodes=False)


class Stability:
    """A blink is an id that goes and comes back. A naming is a change from `object` to a name."""

    def __init__(self) -> None:
        self.first_shown: dict[int, float] = {}  # seconds, by id
        self._labels: dict[int, str] = {}
        self._counts = Counter(blinks=0, disappearances=0, class_changes=0, namings=0)

    def add(self, objects: Sequence[Instance], now: float) -> None:
        before, self._labels = self._labels, {each.id: each.label for each in objects}
        self._counts["disappearances"] += len(before.keys() - self._labels.keys())
        for id, label in self._labels.items():
            self._counts["blinks"] += id in self.first_shown and id not in before
            self.first_shown.setdefault(id, now)
            if before.get(id, label) != label:
                self._counts["namings" if before[id] == OBJECT else "class_changes"] += 1

    def counts(self) -> dict[str, int]:
        return dict(self._counts)


class Switches:
    """Counts each time that a true object is matched by another id than it last was."""

    def __init__(self) -> None:
        self.count, self._last = 0, dict[int, int]()
        self.first: dict[int, int] = {}  # for each true object's key, the id that first matched it

    def add(self, seen: Room, ids: np.ndarray) -> int:
        """The true objects that [N] ids match, with an IoU above 0.5 whatever their class."""
        keys, truth = true_instances(seen)
        theirs, ours, shared = cooccurrence(truth, ids)
        sizes = np.bincount(truth)[theirs]
        counted = (keys[theirs] >= 0) & (second_of(keys[theirs]) > 0) & (sizes >= MIN_POINTS)
        matched = counted & (ours > 0) & (3 * shared > sizes + np.bincount(ids)[ours])
        for key, number in zip(keys[theirs[matched]].tolist(), ours[matched].tolist(), strict=True):
            self.count += self._last.get(key, number) != number
            self._last[key] = number
            self.first.setdefault(key, number)
        return int(matched.sum())


class Delays:
    """When each true object was half seen: half of all that the run ever saw of it."""

    def __init__(self, reference: Room, reach: float) -> None:
        keys, truth = true_instances(reference)
        rows = np.flatnonzero(second_of(keys.clip(0))[truth] > 0)
        rows = rows[:: 1 + len(rows) // _SAMPLE]
        self._xyz, self._key, self._reach = reference.cloud.xyz[rows], keys[truth[rows]], reach
        self._seen = np.full(len(rows), np.inf)  # seconds

    def add(self, xyz: np.ndarray, now: float) -> None:
        unseen, tree = np.flatnonzero(np.isinf(self._seen)), tree_of(xyz[np.isfinite(xyz).all(1)])
        distances = tree.query(self._xyz[unseen], distance_upper_bound=self._reach)[0]
        self._seen[unseen[np.isfinite(distances)]] = now

    def each(self, shown: Mapping[int, float]) -> list[float]:
        """From then to when each key's object was first shown, in seconds; 0 if that came first."""
        delays = []
        for key, time in shown.items():
            if len(times := self._seen[(self._key == key) & np.isfinite(self._seen)]):
                delays.append(max(time - float(np.median(times)), 0))
        return delays

    def until(self, shown: Mapping[int, float]) -> dict[str, float]:
        if not (delays := self.each(shown)):
            return {}
        return {"median": float(np.median(delays)), "max": max(delays), "objects": len(delays)}
