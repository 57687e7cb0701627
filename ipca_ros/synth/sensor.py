"""Scanning a furnished room, with the flaws of real sensors and mappers."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.special import ndtr

from ipca_ros.basics.classes import STUFF
from ipca_ros.cloud import Cloud, Room
from ipca_ros.synth.plan import Plan
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.raycast import Fusion, blur
from ipca_ros.synth.shapes import Span

_MARGIN = np.array([2.5, 2.5, 0.3])  # metres scanned beyond the room's main rectangle


@dataclass(frozen=True)
class Sensor:
    height: Span  # metres
    pitch: Span  # degrees above the horizon
    field_of_view: float  # degrees, horizontal
    reach: Span  # metres; each room draws its greatest depth from this range
    views: Span  # for each metre of the room's width plus depth
    aimed: float  # share of the views that are aimed at an object
    noise: float  # greatest deviation of depth, as a share of depth
    drift: float  # greatest deviation of a view's position, in metres
    meshed: bool  # fused into a surface, which is thin and smooth but rounded and swollen


SENSORS = {
    "handheld": Sensor((1.15, 1.75), (-55, -5), 60, (2.8, 4.5), (4, 11), 0.6, 0, 0, True),
    "thorough": Sensor((0.9, 1.9), (-55, 45), 75, (3.5, 6), (6, 10), 0.3, 0, 0, True),
    "robot": Sensor((0.3, 1.2), (-15, 15), 80, (3.5, 6), (3, 7), 0.1, 0.006, 0.015, False),
    "lidar": Sensor((0.4, 1.6), (-40, 55), 100, (8, 12), (2, 4), 0, 0.004, 0.01, False),
}


def _poses(rand: Random, plan: Plan, sensor: Sensor) -> Iterator[np.ndarray]:
    places = plan.standing_room()
    targets = [item.bounds.mean(0) for item in plan.items if item.label not in STUFF]
    # A scan often covers only one end of a room.
    if rand.chance(0.2):
        along = places @ rand.rng.normal(size=2)
        places = places[along <= np.quantile(along, rand(0.3, 0.8))]
    for _ in range(int(rand(*sensor.views) * (plan.width + plan.depth))):
        spots = places[rand.rng.integers(len(places), size=6)]
        position = np.array([*spots[0], rand(*sensor.height)])
        yaw, pitch = rand(0, 2 * np.pi), np.radians(rand(*sensor.pitch))
        if targets and rand.chance(sensor.aimed):
            target = rand.pick(*targets)
            position[:2] = spots[np.abs(np.linalg.norm(spots - target[:2], axis=1) - 1.4).argmin()]
            x, y, z = target - position
            yaw, pitch = np.arctan2(y, x), min(np.arctan2(z, np.hypot(x, y)), 0.15)
        forward = np.array(
            [np.cos(yaw) * np.cos(pitch), np.sin(yaw) * np.cos(pitch), np.sin(pitch)]
        )
        right = np.array([np.sin(yaw), -np.cos(yaw), 0])
        yield np.stack([right, np.cross(forward, right), forward, position + _MARGIN])


def _colours(
    rand: Random, xyz: np.ndarray, normals: np.ndarray, materials: np.ndarray
) -> np.ndarray:
    """[N, 3] from 0 to about 1, under uneven light and a camera's changing exposure."""
    pattern = (
        rand.field(xyz, rand(0.1, 0.2))
        + 0.7 * rand.field(xyz, rand(0.25, 0.6))
        + 0.2 * rand.field(xyz, 0.3, 3)
    )
    light = normals @ np.array([rand.spread(0.12), rand.spread(0.12), rand(0, 0.25)], np.float32)
    light -= rand(0, 0.6) * np.exp(-(xyz[:, 2] - _MARGIN[2]) / 0.5) * (1 - np.abs(normals[:, 2]))
    exposure = rand(0.05, 0.3) * rand.field(xyz, rand(2, 5)) + rand(0.02, 0.08) * rand.field(
        xyz, rand(0.4, 1.2)
    )
    exposure += rand(0, 0.1) * np.tanh(8 * rand.field(xyz, 3))  # seams between the camera's frames
    gain = np.exp(light[:, None] + exposure + 0.025 * rand.field(xyz, 2.5, 3) + rand(-0.45, 0.1))
    return materials[:, :3] * np.exp(materials[:, 3:4] * pattern) * gain


def scan(
    rand: Random, plan: Plan, sensor: Sensor, spacing: float, classes: tuple[str, ...]
) -> Room:
    """About one point for each cell of `spacing` metres that the sensor saw."""
    items = plan.items + plan.shell()
    owners = np.repeat(np.arange(len(items)), [len(item.triangles) for item in items])
    extent = np.array([plan.width, plan.depth, plan.height]) + 2 * _MARGIN
    fusion = Fusion(np.concatenate([item.triangles for item in items]) + _MARGIN, extent, spacing)

    tangent = float(np.tan(np.radians(sensor.field_of_view) / 2))
    columns = int(2 * tangent * 2.8 / spacing)  # a pixel is one cell wide at 2.8 m
    limits = np.array([0.4, rand(*sensor.reach), rand(0.1, 0.35), rand.pick(0.15, 0.15, 1e9)])
    noise = rand.rng.normal(0, rand(0, sensor.noise), (columns * 3 // 4, columns))
    drift = rand(0, sensor.drift)
    for pose in _poses(rand, plan, sensor):
        error = Rotation.from_rotvec(rand.rng.normal(0, drift / 4, 3)).as_matrix()
        believed = np.vstack([pose[:3] @ error, pose[3] + rand.rng.normal(0, drift, 3)])
        fusion.add(pose, believed, tangent, limits, noise)
    xyz, normals, faces = fusion.points()

    materials = np.concatenate([item.materials for item in items])[faces]
    kept = ndtr(rand.field(xyz, rand(0.2, 0.6))[:, 0]) >= materials[:, 4]
    kept &= (rand.field(xyz, rand(0.5, 1.5)) + 0.5 * rand.field(xyz, 0.2))[:, 0] < rand(1.7, 3.5)
    xyz, normals, materials, owner = xyz[kept], normals[kept], materials[kept], owners[faces[kept]]
    rgb = _colours(rand, xyz, normals, materials)
    # Colour is registered to depth only roughly, so it is smeared over edges.
    smooth, company = blur(
        (xyz / spacing).astype(np.int32), np.hstack([xyz, rgb]).astype(np.float32)
    )
    rgb += rand(0.4, 1) * (smooth[:, 3:] - rgb)
    if sensor.meshed:
        xyz += rand(0.4, 1) * (smooth[:, :3] - xyz) + rand(0, 0.018) * normals
    xyz += rand(0.001, 0.006) * rand.field(xyz, rand(0.12, 0.3)) * normals
    xyz += rand(0.002, 0.01) * rand.field(xyz, rand(0.5, 1.2), 3)

    labels = np.array([classes.index(item.label) for item in items], np.uint16)
    ids = np.array([0 if item.label in STUFF else i + 1 for i, item in enumerate(items)], np.uint32)
    kept = company >= (rand.count(4, 7) if sensor.meshed else 0)  # meshing loses thin things
    xyz, rgb, owner = (xyz - _MARGIN)[kept], rgb[kept].clip(0, 1), owner[kept]
    return Room(Cloud(xyz.astype(np.float32), rgb), labels[owner], ids[owner], classes)
