"""The things with which a text competes: an object matches only if the text fits it better."""

# Each of the shipped model's classes, with everyday names for the things that it covers.
NAMES_OF_CLASS = {
    "cabinet": ("cabinet", "cupboard", "wardrobe", "dresser", "chest of drawers", "locker"),
    "bed": ("bed", "mattress"),
    "chair": ("chair", "armchair"),
    "sofa": ("sofa", "couch"),
    "table": ("table",),
    "door": ("door", "doorway"),
    "window": ("window", "blinds"),
    "bookshelf": ("bookshelf", "bookcase", "books"),
    "picture": ("picture", "painting", "poster"),
    "counter": ("counter", "countertop"),
    "desk": ("desk",),
    "curtain": ("curtain",),
    "refrigerator": ("refrigerator", "fridge"),
    "shower curtain": ("shower curtain",),
    "toilet": ("toilet",),
    "sink": ("sink", "washbasin"),
    "bathtub": ("bathtub",),
    "person": ("person",),
    "bin": ("bin", "trash can"),
    "box": ("box", "crate"),
    "screen": ("screen", "television", "tv", "monitor", "laptop"),
    "plant": ("plant",),
    "lamp": ("lamp",),
    "pillow": ("pillow", "cushion"),
    "bag": ("bag", "backpack", "suitcase"),
    "shelf": ("shelf", "shelves"),
    "rack": ("rack",),
    "pallet": ("pallet",),
    "cart": ("cart", "trolley"),
    "stairs": ("stairs",),
    "pillar": ("pillar",),
    "whiteboard": ("whiteboard",),
    "radiator": ("radiator",),
    "bench": ("bench",),
    "stool": ("stool", "ottoman"),
    "nightstand": ("nightstand", "night stand"),
    "stove": ("stove", "oven"),
    "appliance": ("appliance", "microwave", "washing machine", "dishwasher", "printer"),
    "clothes": ("clothes", "jacket"),
}

# Things of homes, offices and warehouses that the shipped model has no class for.
OTHER_NAMES = (
    "wall", "floor", "ceiling", "pipe", "railing", "mirror", "towel", "blanket", "rug", "paper",
    "bottle", "cup", "bowl", "kettle", "coffee machine", "toaster", "basket", "bucket", "shoes",
    "keyboard", "computer", "telephone", "speaker", "clock", "fan", "guitar", "piano", "bicycle",
    "toy", "ball", "vase", "ladder", "fireplace", "fire extinguisher", "vacuum cleaner", "broom",
    "toilet paper", "soap dispenser", "shower", "sign", "barrel", "machine", "forklift", "robot",
)  # fmt: skip

CLASS_OF_NAME = {name: kind for kind, names in NAMES_OF_CLASS.items() for name in names}
NAMES = (*CLASS_OF_NAME, *OTHER_NAMES)
