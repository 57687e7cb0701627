"""The colours in which objects and classes are shown."""

import zlib
from collections.abc import Sequence

import numpy as np

from ipca_ros.basics.classes import CLASSES, NO_LABEL

_GREY = 190


def object_colours(ids: np.ndarray) -> np.ndarray:
    """[N, 3] uint8 for [N] ids. An id always has the same colour, and 0 is grey."""
    if len(ids) > (top := int(ids.max(initial=0))) + 1:
        return object_colours(np.arange(top + 1)).take(ids, 0)
    ids = ids[:, None]
    # Steps of the golden ratio keep consecutive ids far apart in hue.
    hue, saturation, value = ids * 0.618034 % 1, 0.85 - 0.25 * (ids % 2), 0.95 - 0.12 * (ids % 3)
    sixths = (6 * hue + [5, 3, 1]) % 6
    colours = 255 * value * (1 - saturation * np.minimum(sixths, 4 - sixths).clip(0, 1))
    return np.where(ids > 0, colours, _GREY).astype(np.uint8)


def class_colours(names: Sequence[str]) -> np.ndarray:
    """[C, 3] uint8. A name always has the same colour, and the room's shell a pale one."""
    ids = [CLASSES.index(n) if n in CLASSES else 1 + zlib.crc32(ascii(n).encode()) for n in names]
    pale = {"": (_GREY,) * 3, "wall": (200, 215, 235), "floor": (230, 220, 195)}
    pairs = zip(names, object_colours(np.array(ids)), strict=True)
    return np.array([pale.get(name, colour) for name, colour in pairs], np.uint8)


def label_colours(label: np.ndarray, classes: Sequence[str]) -> np.ndarray:
    """[N, 3] uint8 for [N] indices into `classes`. A point with no label is grey."""
    rows = np.where(label == NO_LABEL, len(classes), label)
    return class_colours((*classes, ""))[rows]
