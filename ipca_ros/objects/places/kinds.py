"""What kind of room it is, from the things in it and from its shape."""

from collections import Counter
from collections.abc import Iterable

UNKNOWN, CORRIDOR = "room", "corridor"

# For each kind and class: what one such thing adds to the kind's score, and how many of them count.
# A thing that is found in only that kind of room, such as a stove, is enough by itself.
_SIGNS: dict[str, dict[str, tuple[float, int]]] = {
    "bathroom": {"toilet": (3, 2), "bathtub": (3, 1), "shower curtain": (2, 1), "sink": (1, 3)},
    "kitchen": {
        "stove": (3, 1), "refrigerator": (1.5, 1), "fridge": (1.5, 1), "counter": (1, 2),
        "sink": (1, 1), "appliance": (0.3, 2),
    },
    "bedroom": {"bed": (4, 2), "nightstand": (1, 2)},
    "living room": {"sofa": (2, 2), "screen": (0.3, 1), "table": (0.3, 1), "pillow": (0.2, 2)},
    "office": {"desk": (1.5, 4), "screen": (0.3, 4), "chair": (0.25, 2), "whiteboard": (0.3, 1)},
    "meeting room": {"table": (0.6, 1), "chair": (0.25, 8), "whiteboard": (0.7, 1)},
    "storeroom": {"rack": (1.5, 4), "pallet": (1, 3), "shelf": (0.5, 4), "box": (0.1, 5)},
    "stairwell": {"stairs": (2, 1)},
}  # fmt: skip
_ENOUGH = 2  # with a lower score the kind is not told
CORRIDOR_WIDTH = 3.0  # metres at most
CORRIDOR_SHAPE = 3.0  # the least ratio of its length to its width
_CORRIDOR_SCORE = 2.9  # a sofa or a shelf leaves it a corridor, and a stove does not

KINDS = (*_SIGNS, CORRIDOR, UNKNOWN)


def kind_of(labels: Iterable[str], area: float, width: float) -> str:
    """From its objects' classes, its m², and the metres across its widest place."""
    counts = Counter(labels)
    scores = {
        kind: sum(weight * min(counts[name], most) for name, (weight, most) in signs.items())
        for kind, signs in _SIGNS.items()
    }
    if width <= CORRIDOR_WIDTH and area >= CORRIDOR_SHAPE * width**2:
        scores[CORRIDOR] = _CORRIDOR_SCORE
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] >= _ENOUGH else UNKNOWN
