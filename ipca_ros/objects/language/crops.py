"""The small part of a map from which one object's views are drawn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ipca_ros.cloud import Cloud, Instance, Segmentation
from ipca_ros.errors import InputError

_MARGIN = 0.9  # metres around an object; enough to fill a wide view of a small one
# Points of an object, and of its surroundings. A view of 224 pixels shows no more than these.
_MOST_POINTS = 15_000


@dataclass(frozen=True, eq=False)
class Crop:
    """An object and its surroundings, in the frame of its box: centred, with z up."""

    xyz: np.ndarray  # [P, 3] float32, metres
    rgb: np.ndarray  # [P, 3] uint8
    own: np.ndarray  # [P] bool, true for the object's points

    @property
    def nbytes(self) -> int:
        return self.xyz.nbytes + self.rgb.nbytes + self.own.nbytes


def colours_of(cloud: Cloud) -> np.ndarray:
    """[N, 3] uint8. Some mappers fill the field with one value, which is no colour either."""
    if cloud.rgb is None or (cloud.rgb == cloud.rgb[:1]).all():
        raise InputError("the map has no colour, which a search by text needs: ask by label")
    return cloud.rgb


def crops(result: Segmentation, objects: Sequence[Instance]) -> Iterator[tuple[int, Crop]]:
    """The id and crop of each of `objects` that has points in `result`.

    The map is indexed once, so each crop costs only its own points.
    """
    if not objects:
        return
    rgb = colours_of(result.cloud)
    xyz, unit = result.cloud.xyz, result.metres_per_unit
    centres = np.array([each.center for each in objects]) / unit
    radii = (np.linalg.norm([each.size for each in objects], axis=1) / 2 + _MARGIN) / unit

    # The objects that changed are mostly near the robot, and then little needs an index.
    low, high = (centres - radii[:, None]).min(0), (centres + radii[:, None]).max(0)
    nearby = np.flatnonzero(((xyz >= low) & (xyz <= high)).all(1))
    tree = KDTree(xyz[nearby], leafsize=256, balanced_tree=False, compact_nodes=False)

    for each, centre, radius in zip(objects, centres, radii, strict=True):
        rows = nearby[tree.query_ball_point(centre, radius, return_sorted=True)]
        is_own = result.instance[rows] == each.id
        if not is_own.any():
            continue
        rows = np.concatenate([_thinned(rows[is_own]), _thinned(rows[~is_own])])
        axes = Rotation.from_quat(each.orientation).as_matrix()
        local = (xyz[rows] - centre) @ axes * unit
        yield each.id, Crop(local.astype(np.float32), rgb[rows], result.instance[rows] == each.id)


def _thinned(rows: np.ndarray) -> np.ndarray:
    """At random, because a stride would leave stripes in a map that is sorted."""
    if len(rows) <= _MOST_POINTS:
        return rows
    return np.random.default_rng(0).choice(rows, _MOST_POINTS, replace=False)
