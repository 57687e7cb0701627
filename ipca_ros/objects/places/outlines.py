"""The polygon around a mask."""

import numpy as np
from contourpy import contour_generator

_TOLERANCE = 1.2  # cells; a slanted wall's staircase of cells then becomes one side


def outline(mask: np.ndarray) -> np.ndarray:
    """[C, 2] anticlockwise corners of the largest part of an [X, Y] mask, without its holes.

    They are counted in cells from the mask's corner.
    """
    lines = contour_generator(z=np.pad(mask, 1).T.astype(float)).lines(0.5)
    ring = max((np.asarray(each) for each in lines), key=_area)[:-1] - 0.5
    # The point furthest from the middle is a true corner, so the ring is opened there.
    ring = np.roll(ring, -np.linalg.norm(ring - ring.mean(0), axis=1).argmax(), 0)
    half = len(ring) // 2
    return np.array(_simplified(ring[: half + 1]) + _simplified(np.vstack([ring[half:], ring[0]])))


def _area(ring: np.ndarray) -> float:
    """Of [N, 2] points whose last repeats the first; negative if they go clockwise."""
    return float(ring[:-1, 0] @ ring[1:, 1] - ring[1:, 0] @ ring[:-1, 1]) / 2


def _simplified(line: np.ndarray) -> list[np.ndarray]:
    """The corners of a line of [N, 2] points but for its end, by Douglas and Peucker's method."""
    chord = line[-1] - line[0]
    offsets = np.abs((line - line[0]) @ [-chord[1], chord[0]])
    worst = int(offsets.argmax())
    if offsets[worst] <= _TOLERANCE * np.linalg.norm(chord):
        return [line[0]]
    return _simplified(line[: worst + 1]) + _simplified(line[worst:])
