"""Answering a question about the object map, and saying why an answer is empty."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ipca_ros.basics.classes import STUFF
from ipca_ros.cloud import Instance
from ipca_ros.errors import InputError
from ipca_ros.objects.object_map import ObjectMap
from ipca_ros.objects.places import Goal

_TRIED = 8  # objects for which a goal is sought, which bounds the time of a question


@dataclass(frozen=True)
class Question:
    """A field at its default does not narrow the answer."""

    label: str = ""
    id: int = 0
    near: Sequence[float] | None = None  # x, y, z in metres
    within: float = np.inf  # metres from `near`
    min_score: float = 0.0
    room: str = ""
    on: str = ""
    text: str = ""


def find(objects: ObjectMap, question: Question) -> list[Instance]:
    q = question
    found = objects.query(q.label, q.near, q.within, q.room, q.on, q.text)
    return [e for e in found if q.id in (0, e.id) and objects.is_listed(e.id, q.min_score)]


def why_none(objects: ObjectMap, question: Question, stuff: Sequence[str] = STUFF) -> str:
    """For a question that finds nothing. One with a word that nothing knows is an error."""
    label, kind = question.label, question.label or "object"
    if unknown := objects.unknown(label, question.room, question.on):
        raise InputError(unknown)
    candidates = objects.query(label)
    if not candidates and label.lower().removesuffix("s") in stuff:
        return f"{label} labels points of the cloud, but forms no objects"
    if question.id:
        named = objects.get(question.id)
        if named is None:
            return objects.absence(question.id)
        if named not in candidates:
            return f"object {named.id} has the class {named.label}, not {label}"
        candidates = [named]
    if not objects.query():
        return "no map has shown an object yet"
    if not candidates:
        return f"the map has no {kind}"
    if not any(objects.is_listed(each.id, question.min_score) for each in candidates):
        return f"no such {kind} scores min_score, which is {question.min_score:g}"
    for place, word, given in (("in", question.room, "room"), ("on", question.on, "on")):
        if word and not set(candidates) & set(objects.query(label, **{given: word})):  # type: ignore[arg-type]
            return f"no such {kind} is {place} {word!r}"
    if question.text and question.within == np.inf:
        return "nothing like that here"
    return f"no such {kind} lies within {question.within:g} m of that point"


def approach(
    objects: ObjectMap, question: Question, radius: float, start: Sequence[float] | None
) -> tuple[Instance, Goal]:
    """The first answer that has a goal. If none has, the error says why."""
    found, reasons = find(objects, question), []
    if not found:
        raise InputError(why_none(objects, question))
    for each in found[:_TRIED]:
        goal = objects.goal_or_reason(each.id, radius, start)
        if isinstance(goal, Goal):
            return each, goal
        reasons.append(goal)
    untried = [f"{len(found) - _TRIED} more were not tried"] if found[_TRIED:] else []
    raise InputError("; ".join(reasons + untried))
