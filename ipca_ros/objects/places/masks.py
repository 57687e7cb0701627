"""Growing and shrinking [X, Y] masks by a disc, many times quicker than scipy.ndimage does it."""

import numpy as np


def grown(mask: np.ndarray, radius: float) -> np.ndarray:
    """The cells whose middles are within `radius` cells of one of the mask's."""
    result, widened, width = np.zeros_like(mask), mask.copy(), 0
    # A disc is a stack of rows, which widen from its edge to its middle.
    for shift in range(min(int(radius), len(mask) - 1), -1, -1):
        while (width + 1) ** 2 + shift**2 <= radius**2:
            width += 1
            widened[:, width:] |= mask[:, :-width]
            widened[:, :-width] |= mask[:, width:]
        result[shift:] |= widened[: len(mask) - shift]
        result[: len(mask) - shift] |= widened[shift:]
    return result


def shrunk(mask: np.ndarray, radius: float) -> np.ndarray:
    """The cells with none but the mask's within `radius` cells."""
    return ~grown(~mask, radius)


def closed(mask: np.ndarray, radius: float) -> np.ndarray:
    """The mask with the gaps filled in which no disc of `radius` cells fits."""
    rim = int(radius) + 1
    return shrunk(grown(np.pad(mask, rim), radius), radius)[rim:-rim, rim:-rim]
