"""Drawing points as an image, with no screen or OpenGL."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import grey_erosion, uniform_filter
from scipy.spatial.transform import Rotation


@dataclass(frozen=True, eq=False)
class View:
    """An orthographic camera."""

    axes: np.ndarray  # [3, 3] rows: right, down, away
    corner: np.ndarray  # [3] metres along the axes at pixel (0, 0)
    scale: float  # pixels a metre
    shape: tuple[int, int]  # rows, columns

    @classmethod
    def framing(cls, xyz: np.ndarray, yaw: float, pixels: int) -> "View":
        """Look down on [N, 3] points, turned by `yaw` radians. Far strays stay out of the frame."""
        axes = Rotation.from_euler("zx", [yaw, np.radians(148)]).as_matrix()
        xyz = xyz if len(xyz) else np.zeros((1, 3))
        low, high = np.quantile(xyz @ axes.T, [0.001, 0.999], axis=0)
        margin = 0.04 * max(*(high - low)[:2], 1.0)
        width, height, _ = high - low + 2 * margin
        scale = pixels / max(width, height)
        return cls(axes, low - margin, scale, (int(height * scale) + 1, int(width * scale) + 1))

    def project(self, xyz: np.ndarray) -> np.ndarray:
        """[N, 3] metres to [N, 3] column, row and depth, in pixels."""
        return (xyz @ self.axes.T - self.corner) * self.scale

    def pixels(self, metres: float) -> int:
        """At least 1."""
        return max(1, round(metres * self.scale))


def nearest_points(xyz: np.ndarray, view: View, dot: float) -> tuple[np.ndarray, np.ndarray]:
    """[rows, columns] the point that each pixel shows, or -1; and its depth in pixels, or infinity.

    Each of the [N, 3] points is a square `dot` metres wide.
    """
    seen = view.project(xyz)
    inside = np.flatnonzero(((seen[:, :2] >= 0) & (seen[:, :2] < view.shape[::-1])).all(1))
    order = inside[np.argsort(seen[inside, 2])]
    ranks = np.full(view.shape, len(order))
    column, row = seen[order, :2].astype(int).T
    np.minimum.at(ranks, (row, column), np.arange(len(order)))
    ranks = grey_erosion(ranks, size=(view.pixels(dot),) * 2)
    return np.append(order, -1)[ranks], np.append(seen[order, 2], np.inf)[ranks]


def render(
    xyz: np.ndarray, colourings: Iterable[np.ndarray], view: View, dot: float
) -> Iterator[np.ndarray]:
    """[rows, columns, 3] uint8 for each [N, 3] colouring: squares `dot` metres wide, shaded."""
    points, depths = nearest_points(xyz, view, dot)
    drawn, window = points >= 0, 4 * view.pixels(dot)
    depth = np.where(drawn, depths, 0) / view.scale
    around = uniform_filter(depth, window) / uniform_filter(drawn * 1.0, window).clip(1e-6)
    shade = np.where(drawn, np.exp(-4 * (depth - around).clip(0, 0.25)), 1)
    for rgb in colourings:
        colours = np.vstack([rgb, np.full(3, 255, np.uint8)])[points]
        yield (colours * shade[..., None]).astype(np.uint8)
