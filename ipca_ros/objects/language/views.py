"""Pictures of one object that look as much like photographs as a point cloud allows."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter, minimum_filter
from scipy.spatial import KDTree

from ipca_ros.objects.language.crops import Crop

_AZIMUTHS = np.radians(np.arange(0, 360, 30))  # from the long side of the box
_ELEVATION = np.radians(25)  # about that of a person who photographs furniture
_DISTANCE = 3.0  # of the camera, in radii of the object; it gives a normal lens's perspective
_COARSE = 48  # pixels across the trial views, which only measure what is hidden
_OFF_CENTRE = 0.1  # metres; surroundings whose middle is nearer than this favour no side
_BEHIND = 0.7  # of a view's merit is lost behind a wall, and gained before it
_BACKGROUND = 235.0  # a light grey, against which white things still show


class _Shot(NamedTuple):
    frame: float  # the view's width over the object's own
    least_field: float  # metres across the view; in a closer one a small thing is a few blobs
    contrast: float  # the share of their contrast that the surroundings keep


# The first says which thing is meant, and the second where it stands. Together they are named
# rightly more often than two views of the first kind from two sides.
_CLOSE, _WIDE = _Shot(1.2, 0.9, 0.45), _Shot(1.6, 1.3, 1.0)


def draw_views(crop: Crop, pixels: int) -> np.ndarray:
    """[2, pixels, pixels, 3] uint8, from the side on which most of the object is in sight."""
    spacing = _spacing(crop.xyz[crop.own])
    areas = [_Camera(crop, spacing, azimuth, _CLOSE).area_in_sight() for azimuth in _AZIMUTHS]
    best = _AZIMUTHS[np.argmax(areas * _openness(crop))]
    return np.stack([_Camera(crop, spacing, best, shot).draw(pixels) for shot in (_CLOSE, _WIDE)])


def _openness(crop: Crop) -> np.ndarray:
    """[azimuths] weights, low behind a wall.

    Points look the same from both sides, so a picture would as soon be drawn from outside the
    building. The room is on the side that has more of the other points.
    """
    around = crop.xyz[~crop.own, :2]
    if not len(around):
        return np.ones(len(_AZIMUTHS))
    towards = around.mean(0) / np.hypot(np.linalg.norm(around.mean(0)), _OFF_CENTRE)
    return 1 + _BEHIND * (np.cos(_AZIMUTHS) * towards[0] + np.sin(_AZIMUTHS) * towards[1])


def _spacing(xyz: np.ndarray) -> float:
    """Metres between neighbours on a surface, from [P, 3] points."""
    # On a square lattice the eighth neighbour is 1.4 steps away, and among random points 1.6.
    distances, _ = KDTree(xyz).query(xyz[:: 1 + len(xyz) // 200], [min(9, len(xyz))])
    return float(np.clip(np.median(distances) / 1.5, 0.002, 0.15))


class _Camera:
    """A pinhole that looks down on the object, and frames it."""

    def __init__(self, crop: Crop, spacing: float, azimuth: float, shot: _Shot) -> None:
        self._crop, self._spacing, self._contrast = crop, spacing, shot.contrast
        level = np.array([np.cos(azimuth), np.sin(azimuth), 0])
        away = -np.cos(_ELEVATION) * level - [0, 0, np.sin(_ELEVATION)]
        right = np.cross([0, 0, 1], level)
        seen = crop.xyz @ np.array([right, np.cross(away, right), away]).T

        radius = max(np.linalg.norm(crop.xyz[crop.own], axis=1).max(), shot.least_field)
        self._depth = seen[:, 2] + _DISTANCE * radius  # [P] metres
        # What lies at the camera or behind it is thrown out of the frame.
        plane = seen[:, :2] * (_DISTANCE * radius / self._depth.clip(1e-6))[:, None]
        low, high = plane[crop.own].min(0), plane[crop.own].max(0)
        self._field = max(shot.frame * (high - low).max(), shot.least_field)  # metres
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
        object_depth = self._at_points(self._depths(own, pixels))
        in_the_way = ~own & np.isfinite(object_depth) & (self._depth <= object_depth)
        shown = self._in_front(self._framed & ~in_the_way, pixels)

        rgb = self._crop.rgb.astype(np.float32)
        rgb[~own] = _BACKGROUND + self._contrast * (rgb[~own] - _BACKGROUND)
        sums = np.zeros((pixels, pixels, 4), np.float32)  # colours, and their weight
        np.add.at(sums, self._pixels(shown, pixels), np.c_[rgb[shown], np.ones(shown.sum())])

        # Narrow blobs keep the detail, and faint wide ones close the gaps between them.
        step = max(self._spacing / self._field * pixels, 1)
        narrow, wide = (gaussian_filter(sums, step * width, axes=(0, 1)) for width in (0.35, 0.9))
        sums = narrow + 0.1 * wide
        colours = sums[..., :3] / sums[..., 3:].clip(1e-12)
        # The density is 1 on a whole surface. An outline fades where it falls below a fifth.
        density = wide[..., 3:] * step**2
        opacity = np.interp(density, [0.075, 0.2], [0, 1])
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
