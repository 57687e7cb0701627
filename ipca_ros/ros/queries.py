"""Answering a question about the object map, and saying why an answer is empty."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ipca_ros.cloud import Instance
from ipca_ros.errors import InputError
from ipca_ros.method.architecture import ModelConfig
from ipca_ros.objects.object_map import ObjectMap


@dataclass(frozen=True)
class Question:
    """A field at its default does not narrow the answer."""

    label: str = ""
    id: int = 0
    near: Sequence[float] | None = None  # x, y, z in metres
    within: float = np.inf  # metres from `near`
    min_score: float = 0.0


def find(objects: ObjectMap, question: Question) -> list[Instance]:
    found = objects.query(question.label, question.near, question.within)
    return [e for e in found if question.id in (0, e.id) and e.score >= question.min_score]


def why_none(objects: ObjectMap, question: Question, config: ModelConfig) -> str:
    """For a question that finds nothing. One for a class that nothing knows is an error."""
    label, kind = question.label, question.label or "object"
    candidates = objects.query(label)
    if not candidates and label not in ("", *config.classes):
        raise InputError(f"there is no class {label!r:.80}; there are: {', '.join(config.classes)}")
    if not candidates and label in config.stuff:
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
    if all(each.score < question.min_score for each in candidates):
        return f"no such {kind} scores min_score, which is {question.min_score:g}"
    return f"no such {kind} lies within {question.within:g} m of that point"
