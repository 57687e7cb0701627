"""Pictures of one object that look as much like photographs as a point cloud allows."""

import numpy as np
from scipy.ndimage import gaussian_filter, minimum_filter
from scipy.spatial import KDTree

from ipca_ros.objects.language.crops import Crop

VIEWS = 2

_AZIMUTHS = np.radians(np.arange(0, 360, 30))  # from the long side of the box
_ELEVATION = np.radians(25)  # about that of a person who photographs furniture
_APART = np.radians(55)  # Views that are closer than this show nothing new.
_DISTANCE = 3.0  # of the camera, in radii of the object
_LEAST_FIELD = 0.9  # metres across a view; a smaller thing would be a few large blobs
_FRAME = 1.2  # of a view, over the object's own width in it
_COARSE = 48  # pixels across the trial views, which only measure what is hidden
_FADE = 0.45  # of the surroundings' contrast is left, so that the object is what the view is of
_OFF_CENTRE = 0.1  # metres; surroundings whose middle is nearer than this favour no side
_BACKGROUND = 235.0


def draw_views(crop: Crop, pixels: int) -> np.ndarray:
    """[VIEWS, pixels, pixels, 3] uint8, from the sides on which most of the object is in sight."""
    spacing = _spacing(crop.xyz[crop.own])
    cameras = [_Camera(crop, azimuth, spacing) for azimuth in _AZIMUTHS]
    merits = np.array([camera.area_in_sight() for camera in cameras])
    merits *= _openness(crop)
    views = []
    for _ in range(VIEWS):
        best = merits.argmax()
        views.append(cameras[best].draw(pixels))
        merits[np.cos(_AZIMUTHS - _AZIMUTHS[best]) > np.cos(_APART)] = -1
    return np.stack(views)


def _openness(crop: Crop) -> np.ndarray:
    """[azimuths] weights, low behind a wall.

    Points look the same from both sides, so a picture would as soon be drawn from outside the
    building. The room is on the side that has more of the other points.
    """
    around = crop.xyz[~crop.own, :2]
    if not len(around):
        return np.ones(len(_AZIMUTHS))
    towards = around.mean(0) / np.hypot(np.linalg.norm(around.mean(0)), _OFF_CENTRE)
    return 1 + 0.7 * (np.cos(_AZIMUTHS) * towards[0] + np.sin(_AZIMUTHS) * towards[1])


def _spacing(xyz: np.ndarray) -> float:
    """Metres between neighbours on a surface, from [P, 3] points."""
    # On a square lattice the eighth neighbour is 1.4 steps away, and among random points 1.6.
    distances, _ = KDTree(xyz).query(xyz[:: 1 + len(xyz) // 200], [min(9, len(xyz))])
    return float(np.clip(np.median(distances) / 1.5, 0.002, 0.15))


class _Camera:
    """A pinhole that looks down on the object, and frames it."""

    def __init__(self, crop: Crop, azimuth: float, spacing: float) -> None:
        self._crop, self._spacing = crop, spacing
        level = np.array([np.cos(azimuth), np.sin(azimuth), 0])
        away = -np.cos(_ELEVATION) * level - [0, 0, np.sin(_ELEVATION)]
        right = np.cross([0, 0, 1], level)
        seen = crop.xyz @ np.array([right, np.cross(away, right), away]).T

        radius = max(np.linalg.norm(crop.xyz[crop.own], axis=1).max(), _LEAST_FIELD)
        self._depth = seen[:, 2] + _DISTANCE * radius  # [P] metres
        plane = seen[:, :2] * (_DISTANCE * radius / self._depth)[:, None]
        low, high = plane[crop.own].min(0), plane[crop.own].max(0)
        self._field = max(_FRAME * (high - low).max(), _LEAST_FIELD)  # metres
        self._place = (plane - (low + high) / 2) / self._field + 0.5  # [P, 2] right and down
        self._framed = ((self._place >= 0) & (self._place < 1)).all(1)

    def area_in_sight(self) -> float:
        """Square metres of the object that nothing hides."""
        own = self._in_front(self._framed, _COARSE) & self._crop.own
        covered = np.isfinite(self._depths(own, _COARSE)).mean()
        # The share of points counts too: from the front a chair shows both its seat and its back.
        return float(covered * self._field**2 * own.sum() / self._crop.own.sum())

    def draw(self, pixels: int) -> np.ndarray:
        """[pixels, pixels, 3] uint8. Whatever stands before the object is left out."""
        own = self._crop.own
        behind_object = self._depth > self._at_points(self._depths(own, pixels))
        beside_object = np.isinf(self._at_points(self._depths(own, pixels)))
        shown = self._in_front(self._framed & (own | behind_object | beside_object), pixels)

        rgb = self._crop.rgb.astype(np.float32)
        rgb[~own] = _BACKGROUND + _FADE * (rgb[~own] - _BACKGROUND)
        sums = np.zeros((pixels, pixels, 4), np.float32)  # colours, and their weight
        np.add.at(sums, self._pixels(shown, pixels), np.c_[rgb[shown], np.ones(shown.sum())])

        # Narrow blobs keep the detail, and faint wide ones close the gaps between them.
        step = max(self._spacing / self._field * pixels, 1)
        narrow, wide = (gaussian_filter(sums, step * width, axes=(0, 1)) for width in (0.35, 0.9))
        sums = (narrow + 0.1 * wide) * step**2
        colours = sums[..., :3] / sums[..., 3:].clip(1e-12)
        opacity = (wide[..., 3:] * step**2 * 8 - 0.6).clip(0, 1)
        return (_BACKGROUND + opacity * (colours - _BACKGROUND)).round().astype(np.uint8)

    def _pixels(self, chosen: np.ndarray, pixels: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns of the [P] `chosen` points."""
        column, row = (self._place[chosen] * pixels).astype(int).clip(0, pixels - 1).T
        return row, column

    def _depths(self, chosen: np.ndarray, pixels: int) -> np.ndarray:
        """[pixels, pixels] metres to the nearest of the [P] `chosen` points, or infinity."""
        depths = np.full((pixels, pixels), np.inf)
        np.minimum.at(depths, self._pixels(chosen, pixels), self._depth[chosen])
        # A point covers the gap to its neighbours, or the surface would be a sieve.
        reach = round(0.8 * self._spacing / self._field * pixels)
        return minimum_filter(depths, 2 * reach + 1)

    def _at_points(self, image: np.ndarray) -> np.ndarray:
        """[P] the values of a square image."""
        return image[self._pixels(np.ones(len(self._depth), bool), len(image))]

    def _in_front(self, chosen: np.ndarray, pixels: int) -> np.ndarray:
        """[P] those of the [P] `chosen` points that none of the others hides."""
        # A surface that is seen at a slant recedes by a few steps within one point's cover.
        slack = 3 * max(self._spacing, self._field / pixels)
        return chosen & (self._depth < self._at_points(self._depths(chosen, pixels)) + slack)
