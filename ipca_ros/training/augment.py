"""Random changes that make one room stand for many sensors and mappers."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import map_coordinates, uniform_filter
from scipy.spatial.transform import Rotation

from ipca_ros.cloud import Cloud, Room
from ipca_ros.synth.dice import Dice


def _crop(d: Dice, room: Room, points: int) -> np.ndarray:
    """Rows of the points around one object. Every class in the room is as likely to be central."""
    xyz = room.cloud.xyz
    if len(xyz) <= points:
        return np.arange(len(xyz))
    some = d.rng.integers(len(xyz), size=2000)
    if room.instance[some].any():
        some = some[room.instance[some] > 0]
    centre = xyz[d.rng.choice(some[room.label[some] == d.rng.choice(np.unique(room.label[some]))])]
    distances = np.maximum(np.abs(xyz[:, 0] - centre[0]), np.abs(xyz[:, 1] - centre[1]))
    return np.flatnonzero(distances <= np.partition(distances, points)[points])


def _warp(d: Dice, xyz: np.ndarray, plain: np.ndarray) -> np.ndarray:
    """[N, 3] points turned, stretched, bent and roughened. `plain`, [N], marks the room's shell."""
    yaw = d.count(0, 3) * np.pi / 2 + d.spread(0.02) if d.chance(0.25) else d(0, 2 * np.pi)
    turn = Rotation.from_euler("zxy", [yaw, d.spread(0.012), d.spread(0.012)]).as_matrix()
    stretch = np.diag([d(0.9, 1.1) * d.pick(-1, 1), d(0.9, 1.1), d(0.94, 1.06)])
    stretch[0, 1] = d.spread(0.03)
    xyz = (xyz - xyz[0]).astype(np.float32) @ (turn @ stretch).T.astype(np.float32)
    xyz += d.pick(d(0, 0.03), d(0, 0.08)) * d.field(xyz, d(4, 8), 3)
    xyz += d(0, 0.016) * d.field(xyz, d(0.5, 1.5), 3)
    # Real scans are lumpy in patches, and more so on furniture than on walls.
    lumps = np.where(plain, np.float32(d(0, 0.004)), np.float32(d(0.002, 0.013)))[:, None]
    xyz += lumps * np.exp(0.5 * d.field(xyz, 1.5)) * d.field(xyz, d(0.12, 0.35), 3)
    if d.chance(0.3):  # a badly closed loop doubles the surfaces of a region
        doubled = (d.field(xyz, 4)[:, 0] > d(0.3, 1.2)) & (d.rng.random(len(xyz)) < 0.4)
        xyz[doubled] += d.rng.normal(0, 0.03, 3).astype(np.float32)
    if d.chance(0.1):  # lost tracking leaves a far end of the map at the wrong height
        along = xyz @ np.array([d.spread(1), d.spread(1), 0], np.float32)
        xyz[along > np.quantile(along, d(0.8, 0.95)), 2] += d(-0.2, 0.35)
    strays = d.rng.integers(len(xyz), size=d.pick(0, 0, len(xyz) // 500))
    xyz[strays] += d.rng.normal(0, 0.15, (len(strays), 3)).astype(np.float32)
    jitter = d.rng.standard_normal(xyz.shape, np.float32) * d.pick(0, d(0, 0.003), d(0, 0.007))
    return xyz + jitter + d.rng.uniform(-1, 1, 3).astype(np.float32)


def _recolour(d: Dice, rgb: np.ndarray) -> np.ndarray:
    colours = (rgb / np.float32(255)) ** d(0.75, 1.35)
    grey = colours @ np.full((3, 1), 1 / 3, np.float32)
    colours = grey + d(0.5, 1.3) * (colours - grey)
    colours *= np.exp(d.rng.normal(0, 0.05, 3) + d(0, 0.2) * np.array([1, 0, -1.3]) + d.spread(0.2))
    return (colours + d(0, 0.025) * d.rng.standard_normal(colours.shape, np.float32)).clip(0, 1)


def _elastic(d: Dice, xyz: np.ndarray, spacing: float, size: float) -> np.ndarray:
    """[N, 3] shifts: noise of `size` metres on a lattice of `spacing`, twice blurred."""
    cells = (xyz - xyz.min(0)) / spacing + 2
    shape = np.minimum(cells.max(0) + 3, 128).astype(int)  # a larger room repeats it
    noise = d.rng.standard_normal((3, *shape), np.float32)
    for _ in range(2):
        noise = uniform_filter(noise, (1, 3, 3, 3), mode="wrap")
    shifts = [map_coordinates(each, cells.T, order=1, mode="grid-wrap") for each in noise]
    return size * np.stack(shifts, 1)


def as_in_the_paper(d: Dice, room: Room, crop_points: int) -> tuple[Room, np.ndarray]:
    """PointGroup's changes, and its [N, 3] elastic shifts, which only decide a point's voxel."""
    room = room.subset(_crop(d, room, crop_points))
    linear = np.eye(3) + d.rng.normal(0, 0.1, (3, 3))
    linear[0, 0] *= d.pick(-1, 1)
    linear = linear @ Rotation.from_euler("z", d(0, 2 * np.pi)).as_matrix()
    xyz, rgb = (room.cloud.xyz - room.cloud.xyz[0]) @ linear, room.cloud.rgb
    if rgb is not None:
        rgb = (rgb + d.rng.normal(0, 12.75, 3)).clip(0, 255).astype(np.uint8)
    shifts = _elastic(d, xyz, 0.24, 0.8)
    shifts += _elastic(d, xyz + shifts, 0.8, 3.2)
    return replace(room, cloud=Cloud(xyz.astype(np.float32), rgb)), shifts


def as_on_a_robot(d: Dice, room: Room, crop_points: int) -> Room:
    """`room` must have at least one point, and only finite ones."""
    rows = _crop(d, room, int(crop_points * d(0.6, 1.4)))
    share = d.pick(1, 0.6, 0.6, d(0.25, 0.6))
    kept = d.rng.random(len(rows)) < share
    if d.chance(0.25):  # many scans stop short of the ceiling
        heights = room.cloud.xyz[rows, 2]
        kept &= heights < heights.min() + d(1.6, 2.4)
    room = room.subset(rows[kept] if kept.any() else rows)
    shell = [
        number for number, name in enumerate(room.classes) if name in ("wall", "floor", "ceiling")
    ]
    xyz = _warp(d, room.cloud.xyz, np.isin(room.label, shell))
    rgb = room.cloud.rgb
    rgb = None if rgb is None or d.chance(0.3) else _recolour(d, rgb)
    if d.chance(0.4 if rgb is None else 0.05):  # the cell centres of an occupancy map
        cell = d.pick(0.05, 0.05, d(0.03, 0.05))
        xyz = (np.floor(xyz / cell) + 0.5) * cell + d.pick(0, d(0, cell))
    return replace(room, cloud=Cloud(xyz, rgb))
