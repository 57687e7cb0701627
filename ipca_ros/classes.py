"""Class names. The first twenty are ScanNet's, in ScanNet's order."""

SCANNET = (
    "wall", "floor", "cabinet", "bed", "chair", "sofa", "table", "door", "window", "bookshelf",
    "picture", "counter", "desk", "curtain", "refrigerator", "shower curtain", "toilet", "sink",
    "bathtub", "otherfurniture",
)  # fmt: skip
CLASSES = (*SCANNET, "ceiling", "clutter")

# These label points but never form objects.
STUFF = ("wall", "floor", "ceiling", "clutter")

NO_LABEL = 65535
