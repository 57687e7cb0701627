"""Class names: the data sets', each in its own order, and the shipped model's."""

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
CLASSES = (*SCANNET, "ceiling", "clutter")

# These label points but never form objects.
STUFF = ("wall", "floor", "ceiling", "clutter")

NO_LABEL = 65535
