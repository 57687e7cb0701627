"""Random changes that make one room stand for many sensors and mappers."""

from dataclasses import replace

import numpy as np
import torch
from scipy.ndimage import map_coordinates, uniform_filter
from scipy.spatial.transform import Rotation

from ipca_ros.basics.classes import GHOST, NO_LABEL, OBJECT
from ipca_ros.cloud import Cloud, Room
from ipca_ros.ops.keys import pack
from ipca_ros.ops.sorting import distinct
from ipca_ros.synth.mappers import (
    cut_like_a_mapper,
    is_of,
    on_a_lattice,
    on_a_polished_floor,
    thinned,
)
from ipca_ros.synth.randomness import Random

# A hand-held scan has about three points in a voxel of 5 cm, and a noisy or sparse map has fewer.
_VOXEL, _POINTS_A_VOXEL = 0.05, 3


def _crop(rand: Random, room: Room, points: int) -> np.ndarray:
    """Rows of the points around one object. Every class in the room is as likely to be central."""
    xyz = room.cloud.xyz
    if len(xyz) <= points:
        return np.arange(len(xyz))
    some = rand.rng.integers(len(xyz), size=2000)
    if room.instance[some].any():
        some = some[room.instance[some] > 0]
    centre = xyz[
        rand.rng.choice(some[room.label[some] == rand.rng.choice(np.unique(room.label[some]))])
    ]
    distances = np.maximum(np.abs(xyz[:, 0] - centre[0]), np.abs(xyz[:, 1] - centre[1]))
    return np.flatnonzero(distances <= np.partition(distances, points)[points])


def _warp(rand: Random, xyz: np.ndarray, plain: np.ndarray) -> np.ndarray:
    """[N, 3] points turned, stretched, bent and roughened. `plain`, [N], marks the room's shell."""
    yaw = (
        rand.count(0, 3) * np.pi / 2 + rand.spread(0.02)
        if rand.chance(0.25)
        else rand(0, 2 * np.pi)
    )
    tilt = rand.pick(0.014, 0.014, 0.014, 0.05)  # Drift tilts some parts of a level map.
    turn = Rotation.from_euler("zxy", [yaw, rand.spread(tilt), rand.spread(tilt)]).as_matrix()
    stretch = np.diag([rand(0.9, 1.1) * rand.pick(-1, 1), rand(0.9, 1.1), rand(0.94, 1.06)])
    stretch[0, 1] = rand.spread(0.03)
    xyz = (xyz - xyz[0]).astype(np.float32) @ (turn @ stretch).T.astype(np.float32)
    xyz += rand.pick(rand(0, 0.03), rand(0, 0.08)) * rand.field(xyz, rand(4, 8), 3)
    xyz += rand(0, 0.016) * rand.field(xyz, rand(0.5, 1.5), 3)
    # Real scans are lumpy in patches, and more so on furniture than on walls.
    lumps = np.where(plain, np.float32(rand(0, 0.004)), np.float32(rand(0.002, 0.013)))[:, None]
    xyz += lumps * np.exp(0.5 * rand.field(xyz, 1.5)) * rand.field(xyz, rand(0.12, 0.35), 3)
    if rand.chance(0.3):  # a badly closed loop doubles the surfaces of a region
        doubled = (rand.field(xyz, 4)[:, 0] > rand(0.3, 1.2)) & (rand.rng.random(len(xyz)) < 0.4)
        xyz[doubled] += rand.rng.normal(0, 0.03, 3).astype(np.float32)
    if rand.chance(0.1):  # lost tracking leaves a far end of the map at the wrong height
        along = xyz @ np.array([rand.spread(1), rand.spread(1), 0], np.float32)
        xyz[along > np.quantile(along, rand(0.8, 0.95)), 2] += rand(-0.2, 0.35)
    strays = rand.rng.integers(len(xyz), size=rand.pick(0, 0, len(xyz) // 500))
    xyz[strays] += rand.rng.normal(0, 0.15, (len(strays), 3)).astype(np.float32)
    jitter = rand.rng.standard_normal(xyz.shape, np.float32) * rand.pick(
        0, rand(0, 0.003), rand(0, 0.007)
    )
    return xyz + jitter + rand.rng.uniform(-1, 1, 3).astype(np.float32)


def _shading(rand: Random, xyz: np.ndarray) -> np.ndarray:
    """[N, 3] logarithms of light at [N, 3] points: shadows, glare, stains and changing exposure.

    The sizes are set so that colour varies within one surface as much as it does in real scans.
    """
    light = np.zeros(xyz.shape, np.float32)
    patchy = np.exp(0.6 * rand.field(xyz, 1.2))
    for wavelength, size in ((0.16, 0.055), (0.5, 0.1), (1.7, 0.17)):
        noise = rand.field(xyz, wavelength * rand(0.7, 1.4), 4)
        light += size * (noise[:, :1] + 0.22 * noise[:, 1:]) * (patchy if wavelength < 1 else 1)
    shadows = rand(0, 0.15) * np.tanh(6 * rand.field(xyz, rand(1, 2.5)))
    return rand(0.5, 2.1) * (light + shadows)


def _recolour(rand: Random, rgb: np.ndarray, xyz: np.ndarray) -> np.ndarray:
    colours = (rgb / np.float32(255)) ** rand(0.7, 1.25)
    # Real rooms are furnished to match, so neighbours differ less than the generator's do.
    usual = colours[::50].mean(0).clip(0.05)
    colours = usual * (colours / usual) ** rand.pick(1, rand(0.4, 1), rand(0.4, 1))
    grey = colours @ np.full((3, 1), 1 / 3, np.float32)
    colours = grey + rand(0.4, 1.1) * (colours - grey)
    cast = rand.rng.normal(0, 0.05, 3) + rand(0, 0.22) * np.array([1, 0, -1.3]) + rand.spread(0.22)
    colours *= np.exp(_shading(rand, xyz) + (cast - 0.08).astype(np.float32))
    grain = rand(0, 0.02) * rand.rng.standard_normal(colours.shape, np.float32)
    return (colours + grain).clip(0, 1)


def _elastic(rand: Random, xyz: np.ndarray, spacing: float, size: float) -> np.ndarray:
    """[N, 3] shifts: noise of `size` metres on a lattice of `spacing`, twice blurred."""
    cells = (xyz - xyz.min(0)) / spacing + 2
    shape = np.minimum(cells.max(0) + 3, 128).astype(int)  # a larger room repeats it
    noise = rand.rng.standard_normal((3, *shape), np.float32)
    for _ in range(2):
        noise = uniform_filter(noise, (1, 3, 3, 3), mode="wrap")
    shifts = [map_coordinates(each, cells.T, order=1, mode="grid-wrap") for each in noise]
    return size * np.stack(shifts, 1)


def as_in_the_paper(rand: Random, room: Room, crop_points: int) -> tuple[Room, np.ndarray]:
    """PointGroup's changes, and its [N, 3] elastic shifts, which only decide a point's voxel."""
    room = room.subset(_crop(rand, room, crop_points))
    linear = np.eye(3) + rand.rng.normal(0, 0.1, (3, 3))
    linear[0, 0] *= rand.pick(-1, 1)
    linear = linear @ Rotation.from_euler("z", rand(0, 2 * np.pi)).as_matrix()
    xyz, rgb = (room.cloud.xyz - room.cloud.xyz[0]) @ linear, room.cloud.rgb
    if rgb is not None:
        rgb = (rgb + rand.rng.normal(0, 12.75, 3)).clip(0, 255).astype(np.uint8)
    shifts = _elastic(rand, xyz, 0.24, 0.8)
    shifts += _elastic(rand, xyz + shifts, 0.8, 3.2)
    return replace(room, cloud=Cloud(xyz.astype(np.float32), rgb)), shifts


def _within_budget(room: Room, voxels: int) -> Room:
    """The middle of a crop that fills too many voxels. All processes wait for the largest batch."""
    xyz = room.cloud.xyz
    share = voxels / len(distinct(pack(torch.from_numpy(xyz / _VOXEL).floor()))[0])
    if share >= 1:
        return room
    distances = np.abs(xyz[:, :2] - np.median(xyz[::20, :2], 0)).max(1)
    return room.subset(np.flatnonzero(distances <= np.quantile(distances[::5], share)))


def _tipped_over(rand: Random, room: Room) -> Room:
    """On its side or upside down, where no thing deserves a name and no wall is a wall."""
    turn = Rotation.from_euler(
        "zx", [rand(0, 360), rand.pick(90, 180, rand(45, 135))], degrees=True
    )
    xyz = room.cloud.xyz @ turn.as_matrix().T.astype(np.float32)
    label = np.where(room.instance > 0, room.classes.index(OBJECT), NO_LABEL).astype(np.uint16)
    return replace(room, cloud=Cloud(xyz, room.cloud.rgb), label=label)


def as_on_a_robot(rand: Random, room: Room, crop_points: int) -> Room:
    """`room` must have at least one point, and only finite ones."""
    # Points become voxels one for one once they are thinned, so fewer of them cost as much.
    cell = rand.pick(0.1, 0.1, rand(0.06, 0.13)) if rand.chance(0.14) else 0
    share = 1 if cell else rand.pick(1, 1, 1, 1, 0.7, rand(0.3, 0.7))
    if not cell and rand.chance(0.05):  # Thinned scans, laid over each other, are evenly sparse.
        share = rand(0.08, 0.25)
    sparse = cell or share < 0.3
    points = crop_points * rand(0.8, 1.4) * (2.5 if sparse else 1)
    room = room.subset(_crop(rand, room, int(2 * points)))
    room = cut_like_a_mapper(rand, room)
    rows = _crop(rand, room, int(points))
    kept = rand.rng.random(len(rows)) < share
    room = room.subset(rows[kept] if kept.any() else rows)
    if OBJECT in room.classes and rand.chance(0.025):
        room = _tipped_over(rand, room)
    elif GHOST in room.classes and rand.chance(0.04):
        room = on_a_polished_floor(rand, room)

    xyz = _warp(rand, room.cloud.xyz, is_of(room, "wall", "floor", "ceiling"))
    rgb = room.cloud.rgb
    rgb = None if rgb is None or rand.chance(0.6 if sparse else 0.1) else _recolour(rand, rgb, xyz)
    if rand.chance(0.4 if sparse else 0.14):  # Cheap sensors and loose registration blur surfaces.
        xyz += rand(0.008, 0.05 if sparse else 0.035) * rand.rng.standard_normal(
            xyz.shape, np.float32
        )
    room = replace(room, cloud=Cloud(xyz, rgb))
    if cell:
        room = thinned(rand, room, cell)
    elif rand.chance(0.15 if rgb is None else 0.03):
        room = on_a_lattice(rand, room, rand.pick(0.05, 0.05, rand(0.03, 0.05)))
    return _within_budget(room, crop_points // _POINTS_A_VOXEL)
