"""What in a map cannot be used, in words for the user."""

import numpy as np

from ipca_ros.config import ModelConfig
from ipca_ros.errors import InputError
from ipca_ros.ops.neighbours import pairs_within
from ipca_ros.scene import Voxels

MAX_VOXELS = 2_000_000
REACH = np.array([500.0, 500.0, 100.0])  # metres from the map's median, which voxel keys can span

_FLAT = 0.1  # metres of height
_SAMPLE = 2000


def usable_points(xyz: np.ndarray) -> tuple[np.ndarray | slice, list[str]]:
    """The rows of [N, 3] that are finite and within reach, and notes about the rest."""
    if not len(xyz):
        return slice(None), ["the cloud is empty"]
    columns = np.ascontiguousarray(xyz.T)
    usable, notes = np.isfinite(columns).all(0), []
    if lost := len(xyz) - np.count_nonzero(usable):
        notes.append(f"{lost} of {len(xyz)} points are not finite and have no label")
    if lost == len(xyz):
        return usable, notes

    finite = columns[:, usable] if lost else columns
    middle = np.quantile(finite[:, :: 1 + finite.shape[1] // _SAMPLE], 0.5, axis=1, method="lower")
    usable &= ((columns >= (middle - REACH)[:, None]) & (columns <= (middle + REACH)[:, None])).all(
        0
    )
    far = len(xyz) - lost - np.count_nonzero(usable)
    beyond = (
        f"over {REACH[0]:.0f} m aside from the map's middle, or {REACH[2]:.0f} m above or below it"
    )
    if far > 0.2 * (len(xyz) - lost) + 10:
        raise InputError(
            f"{far} points lie {beyond}. Lengths must be metres: is the map in millimetres?"
        )
    if far:
        notes.append(f"{far} of {len(xyz)} points have no label: they lie {beyond}")
    return usable if lost or far else slice(None), notes


def screen_voxels(voxels: Voxels, config: ModelConfig) -> str | None:
    """Why no objects can be found among these voxels, if that is so."""
    count, xyz = len(voxels.keys), voxels.xyz
    if count > MAX_VOXELS:
        raise InputError(
            f"the map fills {count:,} voxels of {100 * config.voxel:g} cm, and the limit is "
            f"{MAX_VOXELS:,}: cut it into smaller maps"
        )
    if count < config.grouping.min_voxels:
        return f"the map fills only {count} voxels, too few for an object"
    if xyz[:, 2].max() - xyz[:, 2].min() < _FLAT:
        return "the map is flat, so it has no objects: set the mapper to publish a 3D map"
    # Parts need surfaces: on average, more neighbours than points along a line have.
    sample = xyz[:: 1 + count // _SAMPLE]
    if len(pairs_within(config.parts.radius, sample, points=xyz)[0]) < 2.5 * len(sample):
        return (
            f"the map is too sparse: this model needs a point every {62 * config.parts.radius:.0f} "
            "cm or closer. Lower the mapper's voxel or leaf size, and check that the unit is metres"
        )
    return None
