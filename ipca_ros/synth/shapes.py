"""Solids and sheets. A shape is a soup of triangles, [F, 3, 3] in metres."""

from collections.abc import Sequence
from itertools import product

import numpy as np

Shape = np.ndarray
Span = tuple[float, float]

_CORNERS = np.array(list(product((0.0, 1.0), repeat=3)))
_SIDES = np.array(
    [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
)
_CUBE = _CORNERS[np.vstack([_SIDES[:, [0, 1, 2]], _SIDES[:, [0, 2, 3]]])]


def about(width: float, middle: float = 0) -> Span:
    return middle - width / 2, middle + width / 2


def _stretch(unit: Shape, x: Span, y: Span, z: Span) -> Shape:
    return unit * (x[1] - x[0], y[1] - y[0], z[1] - z[0]) + (x[0], y[0], z[0])


def box(x: Span, y: Span, z: Span) -> Shape:
    return _stretch(_CUBE, x, y, z)


def sheet(x: np.ndarray | float, y: np.ndarray | float, z: np.ndarray | float) -> Shape:
    """The surface through a grid of points, whose coordinates broadcast to [rows, columns]."""
    grid = np.stack(np.broadcast_arrays(x, y, z), -1)
    a, b, c, rand = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]
    return np.stack([a, b, c, a, c, rand], 2).reshape(-1, 3, 3)


def _squared(values: np.ndarray, roundness: float) -> np.ndarray:
    return np.sign(values) * np.abs(values).round(9) ** roundness


def pad(x: Span, y: Span, z: Span, roundness: float = 0.35) -> Shape:
    """A cushion: a box at roundness 0, an ellipsoid at 1."""
    rise = np.linspace(-np.pi / 2, np.pi / 2, 7)[:, None]
    turn = np.linspace(0, 2 * np.pi, 13)
    ring = _squared(np.cos(rise), roundness)
    unit = sheet(
        ring * _squared(np.cos(turn), roundness),
        ring * _squared(np.sin(turn), roundness),
        _squared(np.sin(rise), roundness),
    )
    return _stretch(unit / 2 + 0.5, x, y, z)


def lathe(x: Span, y: Span, profile: Sequence[Span], roundness: float = 1) -> Shape:
    """A profile of (share of the radius, z) turned about the vertical; square at roundness 0."""
    radius, z = np.array(profile).T[:, :, None]
    turn = np.linspace(0, 2 * np.pi, 17)
    across, along = (radius * _squared(wave(turn), roundness) for wave in (np.cos, np.sin))
    return _stretch(sheet(across / 2 + 0.5, along / 2 + 0.5, z), x, y, (0, 1))


def drum(x: Span, y: Span, z: Span, roundness: float = 1) -> Shape:
    return lathe(x, y, [(0, z[0]), (1, z[0]), (1, z[1]), (0, z[1])], roundness)


def rod(start: Sequence[float], end: Sequence[float], width: float) -> Shape:
    along = np.subtract(end, start)
    first, second = np.linalg.svd(along[None])[2][1:] * width
    return (_CUBE - (0.5, 0.5, 0)) @ np.stack([first, second, along]) + start


def frame(x: Span, y: Span, z: Span, width: float, sill: bool = True) -> list[Shape]:
    """The bars around an upright opening, inside the given spans."""
    bars = [box((x[0], x[0] + width), y, z), box((x[1] - width, x[1]), y, z)]
    bars.append(box(x, y, (z[1] - width, z[1])))
    return bars + [box(x, y, (z[0], z[0] + width))] * sill


def legs(x: Span, y: Span, top: float, width: float, splay: float = 0) -> list[Shape]:
    return [
        rod((x[i] + (2 * i - 1) * splay, y[j] + (2 * j - 1) * splay, 0), (x[i], y[j], top), width)
        for i, j in product((0, 1), repeat=2)
    ]


def lean(shape: Shape, slope: float, above: float) -> Shape:
    """Shear backwards by `slope` metres for each metre above a height."""
    leaning = shape.copy()
    leaning[..., 1] -= slope * (shape[..., 2] - above)
    return leaning


def moved(shape: np.ndarray, x: float = 0, y: float = 0, z: float = 0, yaw: float = 0) -> Shape:
    """[..., 3] points turned about the vertical, then shifted."""
    c, s = np.cos(yaw), np.sin(yaw)
    turned = shape.reshape(-1, 3) @ np.array([[c, s, 0], [-s, c, 0], [0, 0, 1]])
    return (turned + np.array([x, y, z])).reshape(shape.shape)


def divide(span: Span, size: float) -> list[Span]:
    """Equal pieces of about the given size."""
    edges = np.linspace(*span, max(1, round((span[1] - span[0]) / size)) + 1).tolist()
    return list(zip(edges[:-1], edges[1:], strict=True))


def inset(span: Span, margin: float) -> Span:
    return span[0] + margin, span[1] - margin
