"""The state of an object map, and how a look at the world changes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ipca_ros.basics.classes import PERSON
from ipca_ros.cloud import Change
from ipca_ros.objects.following import Look, Step
from ipca_ros.objects.moves import recognise
from ipca_ros.objects.occupancy import Occupancy
from ipca_ros.objects.tracks import Track

_DOUBTS = 200  # doubted objects that are kept, beyond one for each that is shown
_GONE = 50  # objects that went are kept, the latest, in case they turn up again
_RECENT = 120 * 10**9  # nanoseconds for which a newcomer may prove to be a known thing that moved
_ELSEWHERE = 0.25  # metres from where it was, beyond which a thing that is back has moved


@dataclass(frozen=True, eq=False)
class Ledger:
    """It never changes, so any thread may read it."""

    tracks: Mapping[int, Track] = field(default_factory=dict)  # by id
    candidates: tuple[Track, ...] = ()  # not yet confirmed
    gone: tuple[Track, ...] = ()  # the latest last
    next_id: int = 1
    last: Occupancy | None = None  # the newest whole map

    def in_view_of(self, look: Look) -> tuple[list[Track], list[Track]]:
        """The tracks that a look has some of, and the candidates that it has none of."""
        every = [*self.tracks.values(), *self.candidates]
        if not look.window:
            return every, []
        bounds = look.window.bounds
        x, y = bounds.axes @ np.reshape([each.seen.center for each in every], (-1, 3)).T
        gaps = np.maximum(bounds.low[:, None] - [x, y], [x, y] - bounds.high[:, None]).max(0)
        near = np.flatnonzero(gaps < [each.seen.size[0] for each in every])
        seen = [every[row] for row in near if bounds.hold(every[row].xyz).any()]
        return seen, [each for each in self.candidates if each not in seen]

    def after(self, look: Look) -> "Outcome":
        known, elsewhere = self.in_view_of(look)
        step = Step(look, self.last)
        step.take(list(known))

        gone = [*self.gone, *(each for each in step.gone if each.id)]
        judged = {each.id for each in known}
        tracks = {id: each for id, each in self.tracks.items() if id not in judged}
        tracks |= {each.id: each for each in (*step.kept, *step.present) if each.id}
        returns = _returns(gone, step.present, tracks, look.stamp) if gone else {}

        next_id, ids, moved = self.next_id, [], dict(step.moved)
        for track in step.present:
            if not track.id and track not in returns:
                track, next_id = track.with_seen(id=next_id), next_id + 1
                tracks[track.id] = track
            ids.append(returns.get(track, track).id)
        for come, was in returns.items():
            tracks.pop(come.id, None)
            tracks[was.id] = _as_the_same(was, come)
            if come.id and come not in step.present:  # Its points must get the other id.
                step.unsettled.append(come.whole.sample)
            if np.linalg.norm(np.subtract(come.seen.center, was.seen.center)) > _ELSEWHERE:
                moved[was.id] = was.seen.center

        ledger = Ledger(
            _bounded(tracks),
            (*elsewhere, *(each for each in step.kept if not each.id)),
            _worth_remembering([each for each in gone if each not in returns.values()]),
            next_id,
            None if look.window else look.occupancy,
        )
        return Outcome(ledger, ids, step.owner, moved, step.unsettled, step.is_another_map)

    def changes_since(
        self, before: "Ledger", moved: Mapping[int, tuple[float, ...]]
    ) -> list[Change]:
        changes = []
        for id, was in before.tracks.items():
            now = self.tracks.get(id)
            if now is not was and was.shown and not (now and now.shown):
                changes.append(Change("went", was.object, was.seen.center))
        for id, now in self.tracks.items():
            earlier = before.tracks.get(id)
            if now is earlier or not now.shown:
                continue
            if id in moved:
                changes.append(Change("moved", now.object, moved[id]))
            elif not (earlier and earlier.shown):
                changes.append(Change("appeared", now.object, now.seen.center))
        return changes

    def with_tracks(self, tracks: Mapping[int, Track]) -> "Ledger":
        """These take the places of those with their ids."""
        return replace(self, tracks={**self.tracks, **tracks}) if tracks else self


@dataclass(frozen=True, eq=False)
class Outcome:
    ledger: Ledger
    ids: list[int]  # of the objects that have voxels in the look
    owner: np.ndarray  # [V] int32, each voxel's place in `ids` plus 1
    moved: dict[int, tuple[float, ...]]  # where each id that moved was
    unsettled: list[np.ndarray]  # [S, 3] places that want another look
    is_another_map: bool


def _returns(
    gone: list[Track], present: list[Track], tracks: Mapping[int, Track], stamp: int
) -> dict[Track, Track]:
    """For each newcomer that is a thing which had gone, that thing's track."""
    # A thing's new place may have been seen before its old one was seen to be empty.
    recent = [
        each
        for each in tracks.values()
        if each.arrived and each.shown and not each.edit
        if 0 <= stamp - each.seen.first_seen < _RECENT
    ]
    pairs = recognise(gone, [each for each in present if not each.id] + recent)
    return {come: was for was, come in pairs if not come.id or was.id < come.id}


def _as_the_same(was: Track, come: Track) -> Track:
    sightings = was.seen.sightings + come.seen.sightings
    same = come.with_seen(id=was.id, first_seen=was.seen.first_seen, sightings=sightings)
    return replace(same, edit=was.edit, arrived=False)


def _bounded(tracks: dict[int, Track]) -> dict[int, Track]:
    doubted = [each for each in tracks.values() if each.doubted and not each.edit]
    extra = len(doubted) - _DOUBTS - (len(tracks) - len(doubted))
    for each in sorted(doubted, key=lambda each: each.seen.last_seen)[: max(extra, 0)]:
        del tracks[each.id]
    return tracks


def _worth_remembering(gone: list[Track]) -> tuple[Track, ...]:
    """What a user has edited is never forgotten."""
    plain = [each for each in gone if not each.edit and each.seen.label != PERSON]
    return (*(each for each in gone if each.edit), *plain[-_GONE:])
