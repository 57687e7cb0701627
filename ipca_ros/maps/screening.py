"""What in a map cannot be used, in words for the user."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from torch import Tensor

from ipca_ros.basics.limits import MAX_VOXELS
from ipca_ros.config import NodeSettings, Settings
from ipca_ros.errors import InputError
from ipca_ros.maps.directions import Up
from ipca_ros.maps.patches import SIDE, Patches
from ipca_ros.maps.points import Points
from ipca_ros.maps.units import likely_unit, screen_extent
from ipca_ros.method.architecture import ModelConfig
from ipca_ros.method.voxels import Voxels

_FLAT = 0.1  # metres


def lost_points(xyz: Tensor, voxels: Voxels, cropped: bool) -> list[str]:
    """Notes on the [N, 3] points that have no voxel. Those outside a region were meant not to."""
    if voxels.of_point.min() >= 0:
        return []
    lost = xyz[voxels.of_point < 0]
    far = int(lost.isfinite().all(1).sum())
    causes = {"are not finite": len(lost) - far, "lie far outside the map": 0 if cropped else far}
    return [
        f"{n} of {len(xyz)} points {cause} and have no label" for cause, n in causes.items() if n
    ]


def screen_voxels(
    voxels: Voxels, patches: Patches, config: ModelConfig, settings: Settings, unit: float
) -> str | None:
    """Why no objects can be found among these voxels, if that is so."""
    count = len(voxels.keys)
    if count > MAX_VOXELS:
        raise InputError(
            f"the map fills {count:,} voxels of {100 * config.voxel:g} cm, and the limit is "
            f"{MAX_VOXELS:,}: cut it into smaller maps"
        )
    if count < config.grouping.min_voxels:
        advice = "" if unit == 1 else f". Is its unit really {unit:g} m?"
        return f"the map fills only {count} voxels, too few for an object{advice}"
    sample = patches.sample
    if np.ptp(np.quantile(sample, [0.005, 0.995], axis=0), axis=0).min() < _FLAT:
        return "the map is flat, so it has no objects: set the mapper to publish a 3D map"
    # Points that lie further apart than most of the model's reach form no parts.
    enough = (SIDE / (0.8 * config.parts.reach)) ** 2
    if patches.voxels[patches.voxels >= enough].sum() < 0.1 * patches.voxels.sum():
        tree = KDTree(voxels.xyz.cpu().numpy(), balanced_tree=False, compact_nodes=False)
        spacing = np.median(tree.query(sample, 3)[0][:, 2])
        advice = "Lower the mapper's voxel or leaf size"
        if isinstance(settings, NodeSettings) and not settings.accumulate:  # a bag has its own note
            advice += ", or accumulate its registered scans (accumulate:=true)"
        if spacing > 0.25 and (other := likely_unit(sample, unit)):
            advice += f". {other}"
        return (
            f"the map is too sparse: it has a point every {100 * spacing:.0f} cm, and this model "
            f"needs one every {66 * config.parts.reach:.0f} cm or closer. {advice}"
        )
    return None


@dataclass(frozen=True, eq=False)
class CheckedMap:
    points: Points  # those within the region
    sample: np.ndarray  # [S, 3] of them, in metres in the input's frame
    voxels: Voxels  # for the first guess at up
    patches: Patches  # of those voxels


def check_map(
    given: Points, up: Up, config: ModelConfig, settings: Settings, notes: list[str]
) -> CheckedMap | None:
    """None if there is nothing to go on. The reason then is in the `notes`, or is raised."""
    if not len(given.xyz):
        notes.append("the cloud is empty")
        return None
    region = settings.region_corners
    points = given.within(region) if region else given
    sample = points.sample * points.metres_per_unit
    if len(sample):
        screen_extent(sample, config, points.metres_per_unit)
    voxels = points.voxels(up)
    notes += lost_points(given.xyz, voxels, bool(region))
    if not len(voxels.keys):
        if region:
            notes.append("no point lies in the region")
        return None
    patches = Patches.of(voxels)
    if reason := screen_voxels(voxels, patches, config, settings, points.metres_per_unit):
        notes.append(reason)
        return None
    return CheckedMap(points, sample, voxels, patches)
