"""Class names: the data sets', each in its own order, and the shipped model's."""

from collections.abc import Sequence

SCANNET = (
    "wall", "floor", "cabinet", "bed", "chair", "sofa", "table", "door", "window", "bookshelf",
    "picture", "counter", "desk", "curtain", "refrigerator", "shower curtain", "toilet", "sink",
    "bathtub", "otherfurniture",
)  # fmt: skip
NYU40_IDS = (*range(1, 13), 14, 16, 24, 28, 33, 34, 36, 39)  # of those, in ScanNet's files
RIO27 = (
    "wall", "floor", "cabinet", "bed", "chair", "sofa", "table", "door", "window", "counter",
    "shelf", "curtain", "pillow", "clothes", "ceiling", "fridge", "tv", "towel", "plant", "box",
    "nightstand", "toilet", "sink", "lamp", "bathtub", "object", "blanket",
)  # fmt: skip
S3DIS = (
    "ceiling", "floor", "wall", "beam", "column", "window", "door", "table", "chair", "sofa",
    "bookcase", "board", "clutter",
)  # fmt: skip

OBJECT = "object"  # a thing that the model cannot name
PERSON = "person"
GHOST = "ghost"  # points where nothing stands: reflections, trails of people, stray returns
# Labelled files that list no classes are numbered in this order, so new classes go at the end.
CLASSES = (
    *SCANNET, "ceiling", "clutter", OBJECT, GHOST, PERSON, "bin", "box", "screen", "plant",
    "lamp", "pillow", "bag", "shelf", "rack", "pallet", "cart", "stairs", "pillar", "whiteboard",
    "radiator", "bench", "stool", "nightstand", "stove", "appliance", "clothes",
)  # fmt: skip

# Asking for a parent also gives its children, and a data set that lacks a child counts the parent.
PARENTS = {"bin": "otherfurniture", "bench": "otherfurniture", "radiator": "otherfurniture"}

# These label points but never form objects. Clutter is fittings, pipes and the smallest things.
STUFF = ("wall", "floor", "ceiling", "clutter", GHOST)

# These stand on the floor, so their boxes reach it even where their legs were not seen.
STANDING = (
    "bed", "chair", "sofa", "table", "desk", "bench", "stool", "nightstand", "cart", "rack",
    "person", "pillar", "toilet", "bathtub",
)  # fmt: skip

NO_LABEL = 65535


def lineage(name: str) -> list[str]:
    """A class and its ancestors, nearest first."""
    return [name, *lineage(PARENTS[name])] if name in PARENTS else [name]


def nearest_among(name: str, classes: Sequence[str]) -> str:
    """A class or its nearest ancestor in a list; itself if the list has neither."""
    return next((each for each in lineage(name) if each in classes), name)
