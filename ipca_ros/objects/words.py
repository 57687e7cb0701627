"""What a user's words mean: classes, the names that users gave to objects, and kinds of room."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ipca_ros.basics.classes import lineage

# Each row has words for one sort of thing. They mean whichever of them a model has as classes.
_SYNONYMS = (
    "refrigerator, fridge, freezer, icebox",
    "sofa, couch, settee, loveseat, futon",
    "chair, armchair, office chair, desk chair, dining chair, recliner",
    "stool, bar stool, footstool",
    "table, dining table, coffee table, side table, kitchen table, conference table",
    "desk, workstation, workbench",
    "bed, cot, bunk, bunk bed, mattress",
    "cabinet, cupboard, wardrobe, closet, dresser, drawers, chest of drawers, sideboard, locker, "
    "filing cabinet",
    "bookshelf, bookcase",
    "shelf, shelving",
    "rack, racking, pallet rack",
    "counter, countertop, worktop, kitchen counter",
    "screen, tv, television, telly, monitor, display",
    "bin, trash, trash can, trash bin, garbage, garbage can, garbage bin, rubbish bin, dustbin, "
    "waste bin, wastebasket, recycling bin",
    "box, carton, crate, parcel, package, cardboard box",
    "bag, backpack, rucksack, handbag, suitcase, luggage",
    "picture, painting, poster, photo, artwork",
    "curtain, drape, blind",
    "toilet, wc, loo, lavatory",
    "sink, basin, washbasin",
    "bathtub, bath, tub",
    "stove, oven, cooker, hob, cooktop",
    "appliance, microwave, washing machine, washer, dryer, dishwasher, printer",
    "person, human, man, woman, someone, somebody, pedestrian",
    "plant, houseplant, potted plant, pot plant, flower",
    "lamp, light, floor lamp, desk lamp",
    "pillow, cushion",
    "cart, trolley",
    "stairs, staircase, stairway, steps",
    "pillar, column",
    "whiteboard, board, blackboard, chalkboard",
    "radiator, heater",
    "nightstand, bedside table, night table",
    "clothes, clothing, coat, jacket, laundry",
    "door, doorway",
    "object, thing, item",
)
# These words mean several classes at once.
_COLLECTIVE = {
    "seat": ("chair", "sofa", "stool", "bench"),
    "furniture": (
        "cabinet", "bed", "chair", "sofa", "table", "desk", "bookshelf", "shelf", "stool", "bench",
        "nightstand",
    ),
}  # fmt: skip
# The first word of each row is the kind that a room is given.
_ROOMS = (
    "kitchen, kitchenette",
    "bathroom, washroom, restroom, shower room, toilet, wc, loo, lavatory",
    "bedroom, guest room",
    "living room, lounge, sitting room, family room, lobby",
    "office, study, workroom",
    "meeting room, conference room, boardroom, dining room, classroom",
    "storeroom, storage, storage room, stockroom, warehouse, pantry",
    "stairwell",
    "corridor, hall, hallway, passage",
    "room",
)
_IRREGULAR = {"people": "person", "men": "man", "women": "woman", "mice": "mouse"}
_PLURALS = (("s", ""), ("es", ""), ("ies", "y"), ("ves", "f"), ("ves", "fe"))
_ARTICLE = re.compile(r"^(the|an?|my|our|any|all( the)?|some) +", re.IGNORECASE)
_QUESTION = re.compile(r"^(where (is|are)|where's|find|(go|drive) to) +", re.IGNORECASE)
_PREPOSITION = re.compile(r" (in|inside|on top of|on) ", re.IGNORECASE)
_ALIKE = 0.6  # difflib's ratio; one wrong letter in a word of three just passes
_SUGGESTIONS = 3


@dataclass(frozen=True)
class Meaning:
    """All that a word may mean. It is false if the word is unknown."""

    labels: tuple[str, ...] = ()  # classes, with their children
    names: tuple[str, ...] = ()  # users' names for objects, as they were given
    room: str = ""  # a kind of room

    def __bool__(self) -> bool:
        return bool(self.labels or self.names or self.room)


@dataclass(frozen=True)
class Phrase:
    """The parts of "the box on the table in the kitchen", each still a word to be resolved."""

    label: str = ""
    room: str = ""
    on: str = ""


def resolve(word: str, classes: Sequence[str], names: Iterable[str] = ()) -> Meaning:
    """Case, spacing, an article and a plural make no difference.

    A class's own name means only that class and its children, even if it is another's synonym.
    """
    forms = _forms(word)
    meant = _matching(word, classes)
    if not meant:
        related = [row for row in map(_words, _SYNONYMS) if forms & set(map(_key, row))]
        related += [row for name, row in _COLLECTIVE.items() if name in forms]
        keys = {_key(each) for row in related for each in row}
        meant = [name for name in classes if _key(name) in keys]
    labels = tuple(name for name in classes if set(lineage(name)) & set(meant))
    kinds = (row[0] for row in map(_words, _ROOMS) if forms & set(map(_key, row)))
    return Meaning(labels, tuple(_matching(word, names)), next(kinds, ""))


def nearest(word: str, classes: Sequence[str], names: Iterable[str] = ()) -> list[str]:
    """Up to three known words for an unknown one, the likeliest first."""
    own = [*classes, *filter(None, names)]
    known = list(own)
    for row in map(_words, _SYNONYMS):
        if set(map(_key, row)) & set(map(_key, classes)):
            known += row
    known += [each for row in _ROOMS for each in _words(row)]
    spellings = {_key(each): each for each in reversed(known)}
    # In "red chair" the last word is most likely the thing.
    parts = [form for part in reversed(word.split()) for form in sorted(_forms(part))]
    found = [each for each in parts if each in spellings]
    found += difflib.get_close_matches(_key(word), spellings, _SUGGESTIONS, _ALIKE)
    return [spellings[each] for each in dict.fromkeys(found)][:_SUGGESTIONS]


def split(phrase: str, classes: Sequence[str], names: Iterable[str] = ()) -> Phrase:
    """Parts a phrase at "in" and "on". A class or a name that holds such a word stays whole."""
    text, names = " ".join(phrase.split()), list(names)
    if not resolve(text, classes, names):
        text = _QUESTION.sub("", text).rstrip("?. ")
    ends = [len(text), *reversed([each.start() for each in _PREPOSITION.finditer(text)])]
    # The label is the longest known beginning, or else all that comes before the first "in".
    end = next((end for end in ends if resolve(text[:end], classes, names)), ends[-1])
    _, *rest = _PREPOSITION.split(text[end:])
    parts = {"label": _bare(text[:end], names)}
    for preposition, words in zip(rest[::2], rest[1::2], strict=True):
        meaning = resolve(words, classes, names)
        # A box "in the shelf" is on it.
        is_thing = (meaning.labels or meaning.names) and not meaning.room
        part = "on" if is_thing or preposition.lower().startswith("on") else "room"
        if part in parts:  # Nothing may be dropped, so the whole is left as one unknown word.
            return Phrase(text)
        parts[part] = _bare(words, names)
    return Phrase(**parts)


def _words(row: str) -> tuple[str, ...]:
    return tuple(row.split(", "))


def _bare(words: str, names: Sequence[str]) -> str:
    """Without an article, unless that is a part of a user's name."""
    return words if _key(words) in map(_key, names) else _ARTICLE.sub("", words)


def _key(word: str) -> str:
    """One spelling for "Trash can", "trash_can" and "trashcan"."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", word).casefold())


def _forms(word: str) -> set[str]:
    """The keys that a word may stand for: its own, and those of its singulars and its plural."""
    forms = set()
    for key in {_key(word), _key(_ARTICLE.sub("", word.strip()))} - {""}:
        forms |= {key, key + "s", _IRREGULAR.get(key, key)}
        forms |= {key.removesuffix(end) + stem for end, stem in _PLURALS if key.endswith(end)}
    return forms - {""}


def _matching(word: str, known: Iterable[str]) -> list[str]:
    """Those of the known words that are this one, or else those that are a form of it."""
    keys = {each: _key(each) for each in known if each}
    forms, exact = _forms(word), _key(word)
    same = [each for each, key in keys.items() if key == exact]
    return same or [each for each, key in keys.items() if key in forms]
