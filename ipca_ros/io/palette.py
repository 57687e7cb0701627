"""The colours in which objects are shown."""

from colorsys import hsv_to_rgb

import numpy as np

_GREY = 190


def object_colours(ids: np.ndarray) -> np.ndarray:
    """[N, 3] uint8 for [N] ids. An id always has the same colour, and 0 is grey."""
    # Steps of the golden ratio keep consecutive ids far apart in hue.
    table = [
        hsv_to_rgb(number * 0.618034 % 1, 0.85 - 0.25 * (number % 2), 0.95 - 0.12 * (number % 3))
        for number in range(int(ids.max(initial=0)) + 1)
    ]
    colours = (np.array(table) * 255).astype(np.uint8)
    colours[0] = _GREY
    return colours.take(ids, 0)
