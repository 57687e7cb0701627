"""Scanning a building, with the flaws of real sensors: noise, glass, mirrors and passers-by."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ipca_ros.synth.buildings import Building
from ipca_ros.synth.furniture.people import person
from ipca_ros.synth.materials import CLEAR, SHINE
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.raycast import MISS, Tracer
from ipca_ros.synth.routes import route, walk
from ipca_ros.synth.sensors import Sensor

_BLIND = 0.3  # metres within which a sensor gives nothing
_ASTRAY = 0.13  # metres; a return that is further than this from its surface is a ghost


@dataclass(frozen=True, eq=False)
class Returns:
    xyz: np.ndarray  # [N, 3] metres, where the mapper puts them
    face: np.ndarray  # [N] the building's triangle
    normal: np.ndarray  # [N, 3] towards the sensor
    ghost: np.ndarray  # [N] bool: nothing stands there


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", a, b)


def _rays(orientations: Rotation, pattern: np.ndarray) -> np.ndarray:
    """[S * R, 3] from [S] orientations and the [S or 1, R, 3] rays in the sensor's frame."""
    turns = orientations.as_matrix().astype(np.float32)
    return (pattern @ turns.transpose(0, 2, 1)).reshape(-1, 3)


def _trace(
    rand: Random, tracer: Tracer, materials: np.ndarray, origins: np.ndarray, rays: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """[N] metres, triangles, and whether each ray was mirrored. Rays may pass through glass."""
    distance, face = tracer.cast(origins, rays)
    mirrored = np.zeros(len(rays), bool)
    shine, clear = materials[:, SHINE], materials[:, CLEAR]
    rows = np.flatnonzero((shine + clear > 0)[face] & (distance < MISS))
    starts, onward, step = origins[rows], rays[rows], distance[rows]
    for _ in range(3):  # A pane has two faces, and a mirror may stand behind it.
        draw = rand.rng.random(len(rows))
        bounces = draw < shine[face[rows]]
        going = (bounces | (draw > 1 - clear[face[rows]])) & (step < MISS)
        starts = (starts + step[:, None] * onward)[going]
        rows, onward, bounces = rows[going], onward[going], bounces[going]
        normals = tracer.normals[face[rows]]
        onward = onward - (2 * bounces * _dot(onward, normals))[:, None] * normals
        step, face[rows] = tracer.cast(starts, onward)
        distance[rows] += step
        mirrored[rows] |= bounces
    return distance, face, mirrored


def _passer_by(
    rand: Random, building: Building, positions: np.ndarray, rays: np.ndarray
) -> np.ndarray:
    """[S * R] metres to a person who is somewhere else in each scan, or MISS."""
    scans, places = len(positions), np.full(positions.shape, MISS, np.float32)
    count = rand.count(min(scans, 8), min(scans, 40))
    first = rand.count(0, scans - count)
    places[first : first + count] = walk(rand, rand.pick(*building.plans), rand.count(1, 2), count)
    origins = (positions - places).repeat(len(rays) // scans, 0)
    return Tracer(person(rand).centred().moved(yaw=rand(0, 6.3)).triangles).cast(origins, rays)[0]


def _believed_poses(
    rand: Random, sensor: Sensor, positions: np.ndarray, orientations: Rotation
) -> tuple[np.ndarray, Rotation]:
    """The poses as the mapper estimates them."""
    drift = rand(*sensor.drift)
    errors = rand.rng.normal(0, drift, positions.shape)
    if drift and rand.chance(0.2):  # A loop that is not closed doubles the walls.
        errors[int(len(errors) * rand(0.4, 0.8)) :] += rand.rng.normal(0, (0.05, 0.05, 0.015))
    turns = Rotation.from_rotvec(rand.rng.normal(0, drift / 8, positions.shape))
    return positions + errors, turns * orientations


def _range_errors(rand: Random, sensor: Sensor, distance: np.ndarray) -> np.ndarray:
    """[N] metres along the rays."""
    errors = rand(*sensor.noise) * rand.rng.standard_normal(len(distance), np.float32)
    if depth_noise := rand(*sensor.depth_noise):
        # Matching two images errs in patches, so these errors last for some rays.
        knots = rand.rng.standard_normal(len(distance) // 12 + 2)
        waves = np.interp(np.arange(len(distance)) / 12, np.arange(len(knots)), knots)
        errors += depth_noise * np.minimum(distance, 10) ** 2 * waves
    # A beam that straddles an edge gives a point between the two surfaces.
    gap = np.diff(distance, append=MISS)
    rows = np.flatnonzero((np.abs(gap) > 0.1) & (np.abs(gap) < 1))
    rows = rows[rand.rng.random(len(rows)) < rand.pick(0, rand(0, 0.5))]
    errors[rows] += gap[rows] * rand.rng.random(len(rows))
    return errors


def scan(rand: Random, building: Building, sensor: Sensor, spacing: float) -> Returns:
    """All that the sensor returns on its way. `spacing` is that of the map to come, in metres."""
    tracer = Tracer(building.triangles)
    positions, orientations = route(rand, building, sensor)
    pattern = sensor.pattern(rand, len(positions), spacing)
    origins = positions.astype(np.float32).repeat(pattern.shape[1], 0)
    rays = _rays(orientations, pattern)
    if sensor.laser or rand.chance(0.3):
        distance, face, ghost = _trace(rand, tracer, building.materials, origins, rays)
    else:
        distance, face = tracer.cast(origins, rays)
        ghost = np.zeros(len(rays), bool)
    if sensor.carrier == "robot":
        for _ in range(rand.pick(0, 0, 0, 1, 1, 2)):
            nearer = _passer_by(rand, building, positions, rays)
            ghost |= nearer < distance
            distance = np.minimum(distance, nearer)

    normal = tracer.normals.take(face, 0)
    facing = -_dot(normal, rays)
    kept = (distance > _BLIND) & (distance < rand(*sensor.reach))
    kept &= ghost | (np.abs(facing) > (rand(0.02, 0.12) if sensor.laser else rand(0.1, 0.35)))
    if not sensor.laser and rand.chance(0.67):  # A depth camera loses the pixels at an edge.
        kept &= np.maximum(np.roll(distance, 1), np.roll(distance, -1)) < distance + 0.15
    if sensor.carrier == "robot":
        errors = _range_errors(rand, sensor, distance)
        ghost |= np.abs(errors) > _ASTRAY
        distance = distance + errors
        positions, orientations = _believed_poses(rand, sensor, positions, orientations)
        origins = positions.astype(np.float32).repeat(pattern.shape[1], 0)
        rays = _rays(orientations, pattern)

    rows = np.flatnonzero(kept)
    xyz = origins.take(rows, 0) + distance[rows, None] * rays.take(rows, 0)
    normal = normal.take(rows, 0) * np.sign(facing[rows, None])
    return Returns(xyz, face[rows], normal, ghost[rows])
