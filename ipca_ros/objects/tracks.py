"""All that is known of one object, and how each new sighting adds to it."""

from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from ipca_ros.basics.classes import OBJECT
from ipca_ros.cloud import Hypothesis, Instance
from ipca_ros.objects.description import MIN_HYPOTHESIS

Frozen = TypeVar("Frozen")
Scores = dict[str, float]  # by class; under `object`, the score of being any thing at all

_SAMPLE = 64  # voxels that stand for an object or its place
_LEAST_WEIGHT = 0.15  # of a sighting, so that a wrong name does not last for ever
# A name that was shown stays until its mean score is under this, or this far under another's.
_NAME_FADES, _NAME_BEATEN = 0.15, 0.2
_NAME_EARNED = 0.1  # more than usual that a name must score, for what was shown without one
_FADES = 0.7  # the share of `min_score` under which an object that was shown is so no more
_CONVERGED = 0.01  # Mean scores this near a sighting's become them, and need no more averaging.
_AS_LARGE = 0.8  # of its most voxels; such a sighting shows the whole object


@dataclass(frozen=True)
class Edit:
    """What a user said about an object. It is false if they said nothing."""

    label: str = ""
    name: str = ""
    hidden: bool = False

    def __bool__(self) -> bool:
        return bool(self.label or self.name or self.hidden)

    def applied(self, each: Instance) -> Instance:
        each = replace(each, name=self.name)
        return _called(each, (Hypothesis(self.label, 1.0),)) if self.label else each


@dataclass(frozen=True, eq=False)
class Whole:
    """An object as it was when most of it was seen."""

    sample: np.ndarray  # [S, 3] metres
    voxels: int
    size: tuple[float, ...]  # of its box

    @classmethod
    def of(cls, each: Instance, xyz: np.ndarray) -> "Whole":
        return cls(some_of(xyz).copy(), len(xyz), each.size)


@dataclass(frozen=True, eq=False)
class Track:
    seen: Instance  # as the model has it; the id is 0 until it is confirmed
    xyz: np.ndarray  # [P, 3] its voxels, in metres
    scores: Scores  # the mean over its sightings
    whole: Whole
    place: np.ndarray | None = None  # [S, 3] some surface around it; None while in the newest map
    doubted: bool = False  # its place was seen and it was not found, but it may come back
    votes: np.ndarray | None = None  # [P] looks that each voxel withstands; None is one for all
    streak: int = 1  # sightings in a row in which it deserved to be shown
    arrived: bool = False  # it stands where there was seen to be nothing
    edit: Edit = field(default_factory=Edit)

    @classmethod
    def first(cls, each: Instance, xyz: np.ndarray, scores: Scores, stamp: int) -> "Track":
        seen = replace(each, id=0, first_seen=stamp, last_seen=stamp)
        return cls(seen, xyz, scores, Whole.of(each, xyz))

    @property
    def id(self) -> int:
        return self.seen.id

    @property
    def is_confirmed(self) -> bool:
        return bool(self.seen.id) and not self.doubted

    @property
    def shown(self) -> bool:
        return self.is_confirmed and not self.edit.hidden

    @property
    def object(self) -> Instance:
        """As users get it."""
        return self.edit.applied(self.seen) if self.edit else self.seen

    def with_seen(self, **fields: Any) -> "Track":
        return _altered(self, seen=_altered(self.seen, **fields))

    def with_voxels(self, xyz: np.ndarray) -> "Track":
        return replace(self.with_seen(footprint=()), xyz=xyz, votes=None)

    def votes_of(self, rows: np.ndarray) -> np.ndarray | int:
        return 1 if self.votes is None else self.votes[rows]

    def moved(self, shift: np.ndarray) -> "Track":
        """By [3] metres."""
        footprint = np.reshape(self.seen.footprint, (-1, 3)) + shift
        seen = replace(
            self.seen,
            center=tuple((self.seen.center + shift).tolist()),
            footprint=tuple(map(tuple, footprint.tolist())),
        )
        whole = replace(self.whole, sample=self.whole.sample + shift)
        place = None if self.place is None else self.place + shift
        return replace(self, seen=seen, xyz=self.xyz + shift, whole=whole, place=place)

    def is_just_as(self, each: Instance, xyz: np.ndarray, scores: Scores) -> bool:
        """Whether a sighting has nothing new, as most in the update of a building have not."""
        is_alike = self.is_confirmed and each.size == self.seen.size and scores == self.scores
        return is_alike and np.array_equal(xyz, self.xyz)

    def sighted_again(self, points: int, stamp: int) -> "Track":
        seen = _altered(self.seen, points=points, last_seen=stamp, sightings=self._count(stamp))
        return _altered(self, seen=seen, place=None, votes=None, streak=self.streak + 1)

    def _count(self, stamp: int) -> int:
        """The sightings with one more, unless that is of the same map as the last."""
        return self.seen.sightings + (not stamp or stamp != self.seen.last_seen)

    def sighted(
        self, each: Instance, xyz: np.ndarray, scores: Scores, stamp: int, limits: "Limits"
    ) -> "Track":
        """With a new outline, and the classes averaged. A view of less of it weighs less."""
        share = len(xyz) / self.whole.voxels
        weight = max(_LEAST_WEIGHT, 1 / (self.seen.sightings + 1), 1 - 1 / share)
        weight *= min(share / _AS_LARGE, 1) ** 2
        mean = {
            name: old + weight * (scores.get(name, 0) - old) for name, old in self.scores.items()
        }
        mean |= {name: weight * new for name, new in scores.items() if name not in mean}
        mean = {name: score for name, score in mean.items() if score >= MIN_HYPOTHESIS} or scores
        if all(abs(mean.get(name, 0) - scores.get(name, 0)) < _CONVERGED for name in mean | scores):
            mean = scores

        was = self.seen
        seen = replace(
            _called(each, self._verdict(mean, limits)),
            id=was.id,
            first_seen=was.first_seen,
            last_seen=stamp,
            sightings=self._count(stamp),
            footprint=was.footprint if np.array_equal(xyz, self.xyz) else (),
            room=was.room,
            on=was.on,
        )
        is_whole = len(xyz) >= _AS_LARGE * self.whole.voxels
        whole = Whole.of(each, xyz) if is_whole else self.whole
        whole = replace(whole, voxels=max(whole.voxels, self.whole.voxels))
        found = replace(self, seen=seen, xyz=xyz, scores=mean, whole=whole, place=None)
        return replace(found, votes=None, streak=self.streak + 1)

    def _verdict(self, scores: Scores, limits: "Limits") -> tuple[Hypothesis, ...]:
        """Near a threshold the last verdict stands, or the object would flicker."""
        was = self.seen
        if not self.is_confirmed or was.score < limits.min_score:
            return limits.hypotheses(scores)
        now = limits.hypotheses(scores, _NAME_EARNED if was.label == OBJECT else 0)
        if was.label not in (OBJECT, now[0].label):
            best = max((s for name, s in scores.items() if name != OBJECT), default=0)
            if scores.get(was.label, 0) >= max(_NAME_FADES, best - _NAME_BEATEN):
                return was.hypotheses
        if _FADES * limits.min_score <= now[0].score < limits.min_score:
            return was.hypotheses
        return now


@dataclass(frozen=True)
class Limits:
    min_score: float  # of an object
    min_name_score: float  # of a name; 0 for a model that has no `object`

    @property
    def least_score(self) -> float:
        """Of a sighting that is worth looking at."""
        return _FADES * self.min_score

    def hypotheses(self, scores: Scores, margin: float = 0) -> tuple[Hypothesis, ...]:
        """Best first. As in `settle_names`, a name that is sure enough displaces `object`."""
        ranked = sorted(scores.items(), key=lambda each: -each[1])
        names = [each for each in ranked if each[0] != OBJECT]
        is_sure = self.min_name_score and names and names[0][1] >= self.min_name_score + margin
        return tuple(Hypothesis(*each) for each in (names if is_sure else ranked))


def some_of(xyz: np.ndarray) -> np.ndarray:
    return xyz[:: 1 + len(xyz) // _SAMPLE]


def _altered(old: Frozen, **changes: Any) -> Frozen:
    """As `replace`, with no `__init__`. Each update does this to every object of a building."""
    new = object.__new__(type(old))
    vars(new).update(vars(old), **changes)
    return new


def _called(each: Instance, hypotheses: tuple[Hypothesis, ...]) -> Instance:
    return replace(
        each, label=hypotheses[0].label, score=hypotheses[0].score, hypotheses=hypotheses
    )
