"""How often the first answer to a class's name is such a thing, and what a search by text costs.

python -m benchmarks.words ROOMS [LANGUAGE_MODEL [MODEL]]

ROOMS are in Pointcept's layout, each with NYU40's class ids as nyu40.npy. An answer is right if the
commonest true class among its points is the one that was asked for.
"""

import sys
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.measure import ms, table, timed
from ipca_ros import Segmenter
from ipca_ros.basics.classes import CLASSES, NYU40_IDS
from ipca_ros.cloud import Instance
from ipca_ros.datasets.catalogue import find_rooms
from ipca_ros.objects.language.crops import crops
from ipca_ros.objects.language.encoder import DEFAULT_MODEL, Encoder
from ipca_ros.objects.language.ranking import MIN_SCORE, classes_meant
from ipca_ros.ops.threads import fixed_threads

# All but wall, floor, ceiling and the three kinds of "other", which name no thing.
NYU40 = {
    3: "cabinet", 4: "bed", 5: "chair", 6: "sofa", 7: "table", 8: "door", 9: "window",
    10: "bookshelf", 11: "picture", 12: "counter", 13: "blinds", 14: "desk", 15: "shelves",
    16: "curtain", 17: "dresser", 18: "pillow", 19: "mirror", 20: "floor mat", 21: "clothes",
    23: "books", 24: "refrigerator", 25: "television", 26: "paper", 27: "towel",
    28: "shower curtain", 29: "box", 30: "whiteboard", 31: "person", 32: "night stand",
    33: "toilet", 34: "sink", 35: "lamp", 36: "bathtub", 37: "bag",
}  # fmt: skip


@dataclass(frozen=True)
class Embedded:
    """One room."""

    objects: tuple[Instance, ...]
    embeddings: dict[int, np.ndarray]
    truth: dict[int, int]  # each object's NYU40 class
    held: set[int]  # the classes that the room holds
    seconds: float  # of one core, to embed its objects
    classes: tuple[str, ...] = CLASSES  # the 3D model's

    def by_look(self) -> "Embedded":
        objects = tuple(replace(each, hypotheses=()) for each in self.objects)
        return replace(self, objects=objects, classes=())

    def by_shape(self) -> "Embedded":
        return replace(self, embeddings={id: 0 * each for id, each in self.embeddings.items()})

    def unaware_of(self, name: str) -> "Embedded":
        """With the same masks, as if the 3D model had no class for that name."""
        meant = classes_meant(name, self.classes)
        objects = tuple(
            replace(each, hypotheses=tuple(h for h in each.hypotheses if h.label not in meant))
            for each in self.objects
        )
        classes = tuple(each for each in self.classes if each not in meant)
        return replace(self, objects=objects, classes=classes)

    def answers(self, encoder: Encoder, text: str, min_score: float) -> list[int]:
        """The true class of each answer."""
        ranked = encoder.rank(text, self.objects, self.embeddings, min_score, self.classes)
        return [self.truth[id] for id, _ in ranked]


def embed_rooms(segmenter: Segmenter, encoder: Encoder, data: Path) -> list[Embedded]:
    rooms = []
    for source in find_rooms(data):
        result, nyu40 = segmenter(source.read().cloud), np.load(source.path / "nyu40.npy")
        started = time.thread_time()
        with fixed_threads(1):
            embeddings = {id: encoder.embed(crop) for id, crop in crops(result, result.objects)}
        seconds = time.thread_time() - started
        truth = {id: np.bincount(nyu40[result.instance == id]).argmax() for id in embeddings}
        held = set(nyu40.tolist())
        rooms.append(Embedded(result.objects, embeddings, truth, held, seconds, result.classes))
    return rooms


def outcomes(encoder: Encoder, rooms: list[Embedded], min_score: float) -> dict[str, list[bool]]:
    """For each row of the table, which of its cases went well."""
    cases = defaultdict(list)
    for room in rooms:
        # A room that is labelled only with the benchmark's classes may hold any of the others.
        complete = not room.held <= {0, *NYU40_IDS}
        for kind, name in NYU40.items():
            answers = room.answers(encoder, name, min_score)
            unaided = room.unaware_of(name).answers(encoder, name, min_score)
            group = "in" if classes_meant(name, CLASSES) else "outside"
            if kind in room.held:
                right = answers[:1] == [kind]
                cases["Held: the first answer is right"].append(right)
                cases[f"Held, {group} the model's list"].append(right)
                cases["Held, as if outside the list"].append(unaided[:1] == [kind])
                cases["Held: some object is such a thing"].append(kind in room.truth.values())
            elif complete or kind in NYU40_IDS:
                cases["Absent: there is no answer"].append(not answers)
                cases[f"Absent, {group} the model's list"].append(not answers)
                cases["Absent, as if outside the list"].append(not unaided)
    return cases


def query_seconds(encoder: Encoder, rooms: list[Embedded], count: int = 1000) -> float:
    """The median for texts that are in no cache, on the rooms' objects repeated."""
    pairs = [(each, room.embeddings[each.id]) for room in rooms for each in room.objects]
    objects, embeddings = [], {}
    for id, (each, embedding) in enumerate(islice(cycle(pairs), count), 1):
        objects.append(replace(each, id=id))
        embeddings[id] = embedding
    texts = [f"a {colour} bin" for colour in ("blue", "red", "black", "green", "white")]
    return median(timed(lambda t=text: encoder.rank(t, objects, embeddings)) for text in texts)


def report(encoder: Encoder, rooms: list[Embedded]) -> None:
    columns = {
        "As shipped": outcomes(encoder, rooms, MIN_SCORE),
        "No least score": outcomes(encoder, rooms, 0),
        "Look alone, no least score": outcomes(encoder, [r.by_look() for r in rooms], 0),
        "Shape alone": outcomes(encoder, [r.by_shape() for r in rooms], MIN_SCORE),
    }
    rows = [
        [f"{name}, of {len(cases)}"]
        + [f"{sum(each[name])} ({np.mean(each[name]):.0%})" for each in columns.values()]
        for name, cases in sorted(columns["As shipped"].items(), reverse=True)
    ]
    table("A class's name as the text", ["Cases", *columns], rows)
    each = sum(room.seconds for room in rooms) / sum(len(room.embeddings) for room in rooms)
    costs = [
        ("Embedding one object, on one core", ms(each)),
        ("A text on 1,000 objects", ms(query_seconds(encoder, rooms))),
    ]
    table("Cost", ["Job", "ms"], costs)


def main(data: str, language_model: str = DEFAULT_MODEL, model: str | None = None) -> None:
    encoder = Encoder(language_model)
    report(encoder, embed_rooms(Segmenter.load(model, "cpu"), encoder, Path(data)))


if __name__ == "__main__":
    main(*sys.argv[1:])
