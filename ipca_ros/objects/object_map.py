"""Objects that keep their ids from map to map."""

import dataclasses
import io
import json
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ipca_ros.basics.atomic import write_atomically
from ipca_ros.basics.classes import lineage
from ipca_ros.cloud import Hypothesis, Instance
from ipca_ros.errors import InputError, blaming, decoding
from ipca_ros.objects.matching import Shapes, match
from ipca_ros.objects.occupancy import Occupancy

FORMAT = 1

_REACHES = (0.6, 2.0)  # metres around an object that are its place; the second if the first is bare
_SAMPLE = 64  # voxels of a place, and of an object, that are looked for
_SEEN, _PRESENT = 0.8, 0.5  # the shares of them that must be found
_HEIGHT = 2.5  # metres under an object, in which its floor is looked for
_DOUBTS = 200  # doubted objects that are kept, beyond one for each in view
_DRIFT = 0.1  # metres; an unseen object follows a larger shift of its neighbours


@dataclass(frozen=True, eq=False)
class _Entry:
    object: Instance
    xyz: np.ndarray  # [P, 3] its voxels, in metres
    place: np.ndarray | None = None  # [S, 3] some surface around it; None while in the newest map
    doubted: bool = False  # its place was seen and it was not found, but it may come back


def _some(xyz: np.ndarray) -> np.ndarray:
    return xyz[:: 1 + len(xyz) // _SAMPLE]


def _distance(entry: _Entry, point: Sequence[float]) -> float:
    """Metres. The centre counts, so that a point within a hollow object is at that object."""
    places = np.vstack([entry.xyz, entry.object.center])
    return float(np.linalg.norm(places - point, axis=1).min())


class ObjectMap:
    """An object retires only when its place is seen without it, and its id is never used again.

    Queries are safe from any thread. `frame` names the frame of the maps, and `stamp` is the newest
    one's, in nanoseconds. Both are saved with the objects.
    """

    def __init__(self, frame: str = "") -> None:
        self.frame, self.stamp = frame, 0
        self._entries: dict[int, _Entry] = {}
        self._next_id = 1
        self._occupancy: Occupancy | None = None  # the newest
        self._lock = threading.Lock()

    def query(
        self, label: str = "", near: Sequence[float] | None = None, within: float = np.inf
    ) -> list[Instance]:
        """The objects of one class and its children, or all; best first, or nearest first.

        The distance from `near` is to the nearest of an object's voxels and the centre of its box.
        """
        entries = self._entries.values()
        found = [e for e in entries if not e.doubted and label in ("", *lineage(e.object.label))]
        if near is None:
            return sorted((each.object for each in found), key=lambda each: -each.score)
        distances = np.array([_distance(each, near) for each in found])
        order = distances.argsort(kind="stable")
        return [found[row].object for row in order if distances[row] <= within]

    def absence(self, id: int) -> str:
        """Why `get` gives no object of that id; empty if it gives one."""
        if entry := self._entries.get(id):
            return f"object {id} was not found where it last was" if entry.doubted else ""
        if 0 < id < self._next_id:
            return f"object {id} is no longer in the map"
        return f"no object has had the id {id}"

    def get(self, id: int) -> Instance | None:
        entry = self._entries.get(id)
        return entry.object if entry and not entry.doubted else None

    def points(self, id: int) -> np.ndarray:
        """[P, 3] metres, one for each of the object's voxels; none for an unknown id."""
        entry = self._entries.get(id)
        return entry.xyz.copy() if entry and not entry.doubted else np.empty((0, 3))

    def update(
        self, objects: tuple[Instance, ...], occupancy: Occupancy | None
    ) -> tuple[Instance, ...]:
        """Takes a map's objects, numbered from 1, and returns them with their lasting ids."""
        with self._lock:
            known = list(self._entries.values())
            shapes = occupancy.objects(len(objects)) if occupancy else []
            matches, shifts = {}, np.zeros((len(known), 3))  # type: ignore[var-annotated]
            if known and objects:
                matches, shifts = match(
                    Shapes.of([each.xyz for each in known], [each.object.label for each in known]),
                    Shapes.of(shapes, [each.label for each in objects]),
                )
            entries = []
            for number, (each, xyz) in enumerate(zip(objects, shapes, strict=True)):
                id = known[matches[number]].object.id if number in matches else self._next_id
                self._next_id += number not in matches
                # A copy, or one object that is lost from view would hold all of its map's voxels.
                entries.append(_Entry(replace(each, id=id), xyz.copy()))
            found = set(matches.values())
            lost = [self._lose(e, shifts[row]) for row, e in enumerate(known) if row not in found]
            kept = _outlasting(lost, occupancy, len(objects)) if lost and occupancy else lost
            self._entries = {each.object.id: each for each in entries + kept}
            self._occupancy = occupancy
            return tuple(each.object for each in entries)

    def _lose(self, entry: _Entry, shift: np.ndarray) -> _Entry:
        """With its place as it was last seen, and moved along with its neighbours."""
        place = entry.place
        if place is None:
            assert self._occupancy
            places = (self._occupancy.surroundings(entry.xyz, reach) for reach in _REACHES)
            place = next((_some(each).copy() for each in places if len(each) > 20), entry.xyz[:0])
        if shift @ shift < _DRIFT**2:
            return replace(entry, place=place)
        moved = replace(entry.object, center=tuple((entry.object.center + shift).tolist()))
        return _Entry(moved, entry.xyz + shift, place + shift, entry.doubted)

    def replace_with(self, other: "ObjectMap") -> None:
        """Forget all objects and take another map's. New ids go on from the higher of the two."""
        with self._lock:
            self._entries, self._occupancy = other._entries, other._occupancy
            self.frame, self.stamp = other.frame, other.stamp
            self._next_id = max(self._next_id, other._next_id)

    def copy(self) -> "ObjectMap":
        """It shares the objects' points, which never change, so it is quick."""
        copied = ObjectMap()
        with self._lock:
            copied.replace_with(self)
        return copied

    def save(self, path: str | os.PathLike[str]) -> None:
        """A numpy .npz archive, written whole or not at all."""
        with self._lock:
            entries = [self._lose(each, np.zeros(3)) for each in self._entries.values()]
            header = {"format": FORMAT, "frame": self.frame, "next_id": self._next_id}
            header["stamp"] = self.stamp
        places = [each.place for each in entries if each.place is not None]
        header["objects"] = [
            dataclasses.asdict(each.object)
            | {"doubted": each.doubted, "voxels": len(each.xyz), "place": len(place)}
            for each, place in zip(entries, places, strict=True)
        ]
        file, none = io.BytesIO(), np.empty((0, 3))
        np.savez(
            file,
            header=np.frombuffer(json.dumps(header).encode(), np.uint8),
            voxels=np.vstack([none, *(each.xyz for each in entries)]),
            places=np.vstack([none, *places]),
        )
        write_atomically(Path(path), file.getvalue())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "ObjectMap":
        with blaming(path), Path(path).open("rb") as file, decoding("an object map"):
            return cls._decode(np.lib.npyio.NpzFile(file))

    @classmethod
    def _decode(cls, archive: np.lib.npyio.NpzFile) -> "ObjectMap":
        header = json.loads(archive["header"].tobytes())
        if header["format"] != FORMAT:
            raise InputError(
                f"the object map has format {header['format']}, and this ipca_ros reads {FORMAT}: "
                "upgrade it"
            )
        loaded, rows = cls(header["frame"]), header["objects"]
        loaded._next_id, loaded.stamp = header["next_id"], header.get("stamp", 0)
        voxels, places = (
            np.split(archive[name], np.cumsum([row.pop(count) for row in rows], dtype=int))
            for name, count in (("voxels", "voxels"), ("places", "place"))
        )
        for row, xyz, place in zip(rows, voxels, places, strict=False):
            doubted = row.pop("doubted")
            row["hypotheses"] = [Hypothesis(**each) for each in row["hypotheses"]]
            values: dict[str, Any] = {
                k: tuple(v) if isinstance(v, list) else v for k, v in row.items()
            }
            loaded._entries[row["id"]] = _Entry(Instance(**values), xyz, place, doubted)
        return loaded


def _outlasting(lost: list[_Entry], occupancy: Occupancy, objects: int) -> list[_Entry]:
    """Those of the objects that a map lacks which it does not disprove. The newest come first."""

    def shares(samples: list[np.ndarray], below: float = 0) -> np.ndarray:
        owner = np.repeat(np.arange(len(lost)), [len(each) for each in samples])
        touched = np.bincount(owner, occupancy.touches(np.vstack(samples), below), len(lost))
        return touched / np.bincount(owner, minlength=len(lost)).clip(1)

    own = [_some(each.xyz) for each in lost]
    seen = shares([each.place for each in lost if each.place is not None]) > _SEEN
    # Another furnished room lies where this one did, as when a mapper starts again elsewhere.
    covered = (shares(own, _HEIGHT) > _SEEN) & (objects >= 3)
    kept, doubts = [], 0
    for entry, known, present, hidden in zip(
        lost, seen, shares(own) >= _PRESENT, covered, strict=True
    ):
        doubted = entry.doubted or known or hidden
        doubts += doubted
        if (present or not known) and (not doubted or doubts <= _DOUBTS + objects):
            kept.append(replace(entry, doubted=bool(doubted)))
    return kept
