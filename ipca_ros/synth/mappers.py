"""What mappers and their users do to a finished map. Training draws these anew for each crop."""

from dataclasses import replace

import numpy as np

from ipca_ros.basics.classes import GHOST
from ipca_ros.cloud import Cloud, Room
from ipca_ros.method.voxels import voxelise_cloud
from ipca_ros.synth.randomness import Random


def is_of(room: Room, *names: str) -> np.ndarray:
    """[N] whether each point has one of these classes."""
    numbers = [number for number, name in enumerate(room.classes) if name in names]
    return np.isin(room.label, numbers, kind="sort")


def cut_like_a_mapper(rand: Random, room: Room) -> Room:
    """Perhaps with the ground filtered out, with a band of heights alone, or with no ceiling."""
    xyz, floor = room.cloud.xyz, is_of(room, "floor")
    level = np.median(xyz[floor, 2][::20]) if floor.any() else xyz[:, 2].min()
    heights, kept = xyz[:, 2] - level, np.ones(len(xyz), bool)
    if rand.chance(0.17):
        kept &= heights > rand.pick(rand(0.04, 0.2), rand(0.04, 0.55))
    elif rand.chance(0.03):
        kept &= ~floor
    if rand.chance(0.3):
        kept &= heights < rand.pick(rand(0.9, 1.6), rand(1.6, 2.4), rand(1.6, 2.4))
    elif rand.chance(0.25):  # A scan that is aimed at the furniture ends in a ragged edge.
        kept &= heights < rand(1.4, 2.2) + rand(0.15, 0.45) * rand.field(xyz, rand(2, 5))[:, 0]
    return room.subset(np.flatnonzero(kept)) if kept.any() else room


def on_a_polished_floor(rand: Random, room: Room) -> Room:
    """With a fainter image of what stands on the floor hanging under it."""
    xyz, floor = room.cloud.xyz, is_of(room, "floor")
    if not floor.any():
        return room
    level = np.median(xyz[floor, 2])
    shown = (xyz[:, 2] > level + 0.05) & (xyz[:, 2] < level + rand(0.8, 2))
    shown &= (room.instance > 0) | rand.chance(0.6)
    images = np.flatnonzero(shown & (rand.rng.random(len(xyz)) < rand(0.05, 0.7)))
    both, added = room.subset(np.r_[np.arange(len(xyz)), images]), slice(len(xyz), None)
    both.cloud.xyz[added, 2] = 2 * level - xyz[images, 2]
    both.label[added], both.instance[added] = room.classes.index(GHOST), 0
    return both


def on_a_lattice(rand: Random, room: Room, cell: float) -> Room:
    """Each point moves to the centre of its cell, as in an occupancy map."""
    xyz = (np.floor(room.cloud.xyz / cell) + 0.5) * cell + rand.pick(0, rand(0, cell))
    return replace(room, cloud=Cloud(xyz, room.cloud.rgb))


def thinned(rand: Random, room: Room, cell: float) -> Room:
    """One point for each cell of so many metres: any of its points, their mean, or its centre."""
    voxels = voxelise_cloud(room.cloud, cell)
    rows, order = np.zeros(len(voxels.keys) + 1, int), rand.rng.permutation(len(room.cloud))
    rows[voxels.of_point.numpy()[order]] = order  # Points with no cell go to the spare last row.
    room, means = room.subset(rows[:-1]), voxels.xyz + voxels.xyz.new_tensor(voxels.origin_metres)
    centres = means - cell * voxels.within
    xyz = rand.pick(room.cloud.xyz, room.cloud.xyz, means.numpy(), means.numpy(), centres.numpy())
    return replace(room, cloud=Cloud(xyz, room.cloud.rgb))
