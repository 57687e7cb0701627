"""Objects that keep their ids from map to map, and the questions that they answer."""

import os
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ipca_ros.basics.classes import CLASSES, STUFF
from ipca_ros.cloud import Area, Change, Instance
from ipca_ros.errors import InputError
from ipca_ros.objects import saving
from ipca_ros.objects.absences import place_of
from ipca_ros.objects.following import Look
from ipca_ros.objects.language.search import Search
from ipca_ros.objects.ledger import Ledger, Outcome
from ipca_ros.objects.places import Goal
from ipca_ros.objects.questions import Vocabulary
from ipca_ros.objects.surroundings import Surroundings
from ipca_ros.objects.tracks import Edit, Track

_LONGEST_TEXT = 200  # characters of a label or a name; every message repeats them
_SMEARED = 0.05  # metres of a loop closure's shift; less than a voxel changes no outline


@dataclass(frozen=True, eq=False)
class Shown:
    """A look's objects as users get them."""

    objects: tuple[Instance, ...]  # best first
    instance: np.ndarray  # [V] int32, each voxel's place in `objects` plus 1; -1 in a hidden one
    outcome: Outcome


def _distance(track: Track, point: np.ndarray) -> float:
    """Metres. The centre counts, so that a point within a hollow object is at that object."""
    steps, to_centre = track.xyz - point, track.seen.center - point
    return float(np.sqrt(min(np.einsum("ij,ij->i", steps, steps).min(), to_centre @ to_centre)))


def _best_first(objects: Sequence[Instance]) -> list[Instance]:
    return sorted(objects, key=lambda each: (-each.score, each.id))


class ObjectMap:
    """An object goes only when its place is seen without it, and no other ever gets its id.

    Questions are safe from any thread. `frame` names the frame of the maps, `stamp` is the newest
    one's, in nanoseconds, and `up` its unit vector. `changes` are those of the last update or edit.
    """

    def __init__(self, frame: str = "") -> None:
        self.frame, self.stamp = frame, 0
        self.up: tuple[float, ...] = (0.0, 0.0, 1.0)
        self.changes: list[Change] = []
        self.search = Search()
        self._classes: tuple[str, ...] = CLASSES  # the model's
        self._ledger, self._surroundings = Ledger(), Surroundings()
        self._lock = threading.RLock()  # for writers

    @property
    def rooms(self) -> tuple[Area, ...]:
        return self._surroundings.layout.rooms

    @property
    def classes(self) -> tuple[str, ...]:
        """The model's, and after them any other label that an object has."""
        labels = {each.object.label for each in self._ledger.tracks.values()}
        return (*self._classes, *sorted(labels.difference(self._classes)))

    @property
    def ledger(self) -> Ledger:
        return self._ledger

    def query(
        self, label: str = "", near: Sequence[float] | None = None, within: float = np.inf,
        room: int | str = 0, on: int | str = 0, text: str = "",
    ) -> list[Instance]:  # fmt: skip
        """The objects that fit all that is given; best first, or nearest first.

        `label` is a class, a synonym, a user's name or a phrase of those. `room` and `on` are ids
        or words. The distance from `near` is to the nearest of an object's voxels and the centre
        of its box. With `text`, each object's score is how well it fits those words.
        """
        tracks = self._ledger.tracks
        found = self._vocabulary(tracks).select(label, room, on)
        found = self.search.rank(text, found, self._classes) if text else _best_first(found)
        if near is None:
            return found
        point = np.asarray(near, np.float64)
        distances = np.array([_distance(tracks[each.id], point) for each in found])
        return [found[row] for row in distances.argsort(kind="stable") if distances[row] <= within]

    def unknown(self, label: str = "", room: int | str = 0, on: int | str = 0) -> str:
        """Names a word of a query that means nothing, with the nearest that do; else empty."""
        return self._vocabulary(self._ledger.tracks).unknown(label, room, on)

    def _vocabulary(self, tracks: Mapping[int, Track]) -> Vocabulary:
        objects = [each.object for each in tracks.values() if each.shown]
        return Vocabulary(objects, self.rooms, self.classes)

    def absence(self, id: int) -> str:
        """Why `get` gives no object of that id; empty if it gives one."""
        if track := self._ledger.tracks.get(id):
            if track.edit.hidden:
                return f"object {id} is hidden"
            return f"object {id} was not found where it last was" if track.doubted else ""
        if 0 < id < self._ledger.next_id:
            return f"object {id} is no longer in the map"
        return f"no object has had the id {id}"

    def get(self, id: int) -> Instance | None:
        track = self._ledger.tracks.get(id)
        return track.object if track and track.shown else None

    def is_listed(self, id: int, min_score: float) -> bool:
        """Whether an object scores enough, or has been vouched for by a user."""
        track = self._ledger.tracks.get(id)
        return track is not None and (track.seen.score >= min_score or bool(track.edit))

    def points(self, id: int) -> np.ndarray:
        """[P, 3] metres, one for each of the object's voxels; none for an unknown id."""
        track = self._ledger.tracks.get(id)
        return track.xyz.copy() if track and track.shown else np.empty((0, 3))

    def approach(
        self, id: int, radius: float = 0.3, start: Sequence[float] | None = None
    ) -> Goal | None:
        """Where a robot of `radius` metres can stand and face an object, and drive from `start`."""
        found = self.goal_or_reason(id, radius, start)
        return found if isinstance(found, Goal) else None

    def goal_or_reason(
        self, id: int, radius: float = 0.3, start: Sequence[float] | None = None
    ) -> Goal | str:
        """As `approach`, but with a sentence in the place of None."""
        track = self._ledger.tracks.get(id)
        if not (track and track.shown):
            return self.absence(id)
        return self._surroundings.layout.goal_or_reason(track.object, track.xyz, radius, start)

    def edit(
        self, id: int, label: str | None = None, name: str | None = None, hidden: bool | None = None
    ) -> Instance:
        """Corrects an object for good. None leaves a field alone, and "" takes a correction back.

        A label that is no class of the model, nor a synonym of one, becomes a new class.
        """
        with self._lock:
            before = self._ledger
            if id not in before.tracks:
                raise InputError(self.absence(id))
            track = before.tracks[id]
            edit = Edit(
                track.edit.label if label is None else self._as_class(_plain("label", label)),
                track.edit.name if name is None else _plain("name", name),
                track.edit.hidden if hidden is None else bool(hidden),
            )
            self._ledger = before.with_tracks({id: replace(track, edit=edit)})
            self.divide()  # A room's kind follows its objects.
            self.changes = self._ledger.changes_since(before, {})
            return self._ledger.tracks[id].object

    def _as_class(self, word: str) -> str:
        meant = self._vocabulary({}).meaning(word).labels if word else ()
        label = meant[0] if meant else word
        if label in STUFF:
            raise InputError(f"{label} forms no objects: hide the object instead")
        return label

    def update(self, look: Look, changed: float, free: np.ndarray | None = None) -> Shown:
        """For the trackers. `changed` is the share of the map that is new, and `free` its space."""
        with self._lock:
            before = self._ledger
            outcome = before.after(look)
            self._surroundings, self._ledger = self._surroundings.after(
                look, outcome, free, changed
            )
            self._classes, self.stamp = look.classes, look.stamp
            self.up = tuple(look.occupancy.rotation[2].tolist())
            self.changes = self._ledger.changes_since(before, outcome.moved)
            self.search.forget(before.tracks.keys() - self._ledger.tracks.keys())
            return self._shown(outcome)

    def _shown(self, outcome: Outcome) -> Shown:
        tracks = [self._ledger.tracks[id] for id in outcome.ids]
        objects = _best_first([each.object for each in tracks if each.shown])
        places = {each.id: place for place, each in enumerate(objects, 1)}
        table = np.array([0, *(places.get(id, -1) for id in outcome.ids)], np.int32)
        return Shown(tuple(objects), table.take(outcome.owner), outcome)

    def divide(self) -> None:
        """Works out the rooms now. Updates do so only once enough has changed."""
        with self._lock:
            self._surroundings, self._ledger = self._surroundings.with_rooms(
                self._ledger, self.stamp
            )

    def divide_if_changed(self) -> None:
        if self._surroundings.changed:
            self.divide()

    def shift(self, shifts: Mapping[int, np.ndarray]) -> None:
        """Moves objects by their [3] metres, as their scans were moved by a loop closure."""
        with self._lock:
            tracks = self._ledger.tracks
            moved = {id: tracks[id].moved(by) for id, by in shifts.items() if id in tracks}
            # The looks that voted on an outline saw it smeared by the drift.
            far = (id for id in moved if np.linalg.norm(shifts[id]) > _SMEARED)
            moved |= {id: replace(moved[id], votes=None) for id in far}
            self._ledger = self._ledger.with_tracks(moved)

    def skip_ids(self, next_id: int) -> None:
        """No new object gets a lower id."""
        with self._lock:
            self._ledger = replace(self._ledger, next_id=max(self._ledger.next_id, next_id))

    def replace_with(self, other: "ObjectMap") -> None:
        """Forget all objects and take another map's. New ids go on from the higher of the two."""
        with self._lock, other._lock:
            before = self._ledger
            self._ledger = replace(
                other._ledger, next_id=max(before.next_id, other._ledger.next_id)
            )
            self._surroundings, self._classes = other._surroundings, other._classes
            self.frame, self.stamp, self.up = other.frame, other.stamp, other.up
            self.search, self.changes = other.search, self._ledger.changes_since(before, {})

    def copy(self) -> "ObjectMap":
        """It shares all that never changes, so it is quick."""
        copied = ObjectMap.__new__(ObjectMap)
        with self._lock:
            vars(copied).update(vars(self), _lock=threading.RLock())
        return copied

    def save(self, path: str | os.PathLike[str]) -> None:
        """A numpy .npz archive, written whole or not at all."""
        now = self.copy()
        ledger = now._ledger
        tracks, gone = (
            [replace(each, place=place_of(each, ledger.last)) for each in group]
            for group in (ledger.tracks.values(), ledger.gone)
        )
        header = {"frame": now.frame, "stamp": now.stamp, "next_id": ledger.next_id, "up": now.up}
        header |= {"classes": now._classes, "language_model": now.search.model}
        embeddings = now.search.embeddings.copy()
        layout = now._surroundings.layout
        saving.write(Path(path), saving.Saved(header, tracks, gone, layout, embeddings))

    @classmethod
    def load(cls, path: str | os.PathLike[str], language_model: str = "") -> "ObjectMap":
        """A `language_model` lets it answer `text`, if the same one embedded its objects."""
        saved = saving.read(Path(path))
        header, loaded = saved.header, cls(saved.header["frame"])
        loaded.stamp, loaded.up = header.get("stamp", 0), tuple(header.get("up", loaded.up))
        loaded._classes = tuple(header.get("classes", CLASSES))
        tracks = {each.id: each for each in saved.tracks}
        loaded._ledger = Ledger(tracks, (), tuple(saved.gone), header["next_id"])
        loaded._surroundings = Surroundings(saved.layout, 0.0, loaded.stamp)
        loaded.search = Search(header.get("language_model", ""), saved.embeddings)
        if language_model:
            loaded.search.turn_on(language_model)
        return loaded


def _plain(field: str, text: str) -> str:
    if not isinstance(text, str) or len(text) > _LONGEST_TEXT or not text.isprintable():
        raise InputError(f"a {field} must be one line of at most {_LONGEST_TEXT} characters")
    return text.strip()
