"""The things with which a text competes: an object matches only if the text fits it better."""

# Things of homes, offices and warehouses. No two mean the same, or they would share their chance.
NAMES = (
    "wall", "floor", "ceiling", "door", "window", "stairs", "pillar", "pipe", "railing", "radiator",
    "fireplace", "cabinet", "bed", "chair", "sofa", "table", "desk", "bookshelf", "shelf",
    "counter", "bench", "stool", "nightstand", "picture", "mirror", "whiteboard", "curtain",
    "blinds", "rug", "pillow", "blanket", "lamp", "plant", "vase", "clock", "fan", "refrigerator",
    "stove", "microwave", "washing machine", "kettle", "coffee machine", "toaster", "bottle", "cup",
    "bowl", "toilet", "sink", "bathtub", "shower", "shower curtain", "towel", "toilet paper",
    "soap dispenser", "television", "monitor", "laptop", "keyboard", "computer", "printer",
    "telephone", "speaker", "books", "paper", "person", "clothes", "shoes", "backpack", "suitcase",
    "trash can", "box", "basket", "bucket", "guitar", "piano", "bicycle", "toy", "ball", "ladder",
    "vacuum cleaner", "broom", "fire extinguisher", "sign", "rack", "pallet", "cart", "barrel",
    "machine", "forklift", "robot",
)  # fmt: skip

# The background of a view is often one of the last two, so they never count against another.
COLOURS = (
    "white", "black", "brown", "red", "orange", "yellow", "green", "blue", "purple", "pink",
    "grey", "beige",
)  # fmt: skip
CLEAR_COLOURS = len(COLOURS) - 2

TEXTS = (*NAMES, *(f"{colour} object" for colour in COLOURS))
