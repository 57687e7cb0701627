"""The sensors that scan generated buildings. A new one is one entry in SENSORS.

A sensor's frame has x forward and z up.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from ipca_ros.synth.randomness import Random
from ipca_ros.synth.shapes import Span

# Gives [scans or 1, R, 3] unit rays for so many scans and a spacing in metres. Rays that follow one
# another are neighbours on a scan line.
Pattern = Callable[[Random, int, float], np.ndarray]


def _directions(azimuth: np.ndarray, elevation: np.ndarray) -> np.ndarray:
    azimuth, elevation = azimuth.astype(np.float32), elevation.astype(np.float32)
    level = np.cos(elevation)
    axes = level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)
    return np.stack(np.broadcast_arrays(*axes), -1)


def _pinhole(rand: Random, scans: int, spacing: float, degrees: Span) -> np.ndarray:
    tangent = np.tan(np.radians(rand(*degrees)) / 2)
    columns = int(2 * tangent * 2.4 / spacing)  # A pixel is one cell wide at 2.4 m.
    across = np.linspace(-tangent, tangent, columns)
    up = np.linspace(-0.72 * tangent, 0.72 * tangent, int(0.72 * columns))[:, None]
    rays = np.stack(np.broadcast_arrays(1.0, across, up), -1).reshape(1, -1, 3)
    return (rays / np.linalg.norm(rays, axis=2, keepdims=True)).astype(np.float32)


def _spinning(rand: Random, scans: int, spacing: float) -> np.ndarray:
    """The lines and the fields of view are those of common Velodyne, Hesai and Ouster models."""
    lines, low, high = rand.pick(
        (16, -15, 15), (16, -15, 15), (32, -16, 15), (32, -31, 11), (64, -22, 22), (128, -45, 45)
    )
    azimuth = np.linspace(0, 2 * np.pi, min(600, 14_000 // lines), endpoint=False)
    phase = rand.rng.uniform(0, 1, (scans, 1, 1))
    elevation = np.radians(np.linspace(low, high, lines))[:, None]
    return _directions(azimuth + phase, elevation).reshape(scans, -1, 3)


def _dome(rand: Random, scans: int, spacing: float, elevations: Span) -> np.ndarray:
    """A beam that circles while it nods, and never repeats its path."""
    azimuth = 0.014 * np.arange(scans * 9000).reshape(scans, -1)
    middle, swing = np.radians([sum(elevations) / 2, (elevations[1] - elevations[0]) / 2])
    nod = 2 / np.pi * np.arcsin(np.sin(rand(0.55, 0.7) * azimuth))
    return _directions(azimuth % (2 * np.pi), middle + swing * nod)


def _rosette(rand: Random, scans: int, spacing: float) -> np.ndarray:
    """The flower that two turning prisms draw ahead of a forward Livox."""
    wide, high = np.radians(rand.pick((70, 77), (82, 25), (70, 70))) / 2
    turn = 0.016 * np.arange(scans * 8000).reshape(scans, -1)
    petals = (np.exp(1j * turn) + np.exp(-1j * rand(0.6, 0.68) * turn)) / 2
    return _directions(wide * petals.real, high * petals.imag)


@dataclass(frozen=True)
class Sensor:
    """Each map draws its own value from each range. Lengths are in metres."""

    share: float  # of the generated maps
    pattern: Pattern
    carrier: Literal["person", "robot"]
    height: Span
    # Degrees above the horizon. A person draws from the first for each view, and a robot's mount
    # is drawn once from any of them; 180 is upside down.
    pitches: tuple[Span, ...]
    reach: Span
    views: Span  # for each metre of a room's width plus depth
    noise: Span = (0, 0)  # deviation along a ray
    depth_noise: Span = (0, 0)  # the same, as a share of the square of the depth
    drift: Span = (0, 0)  # deviation of a scan's position in the map
    smoothing: Span = (0, 0)  # passes of blur, for a mapper that fuses depth into a surface
    colour: bool = True
    laser: bool = False  # sees through glass and in mirrors, and at grazing angles
    lattice: float = 0  # the map is the centres of cells of this size


_LEVEL = (-2.0, 2.0)
SENSORS = {
    "handheld": Sensor(
        0.38, partial(_pinhole, degrees=(58, 62)), "person", (1.15, 1.75), ((-55, -3),),
        reach=(2.9, 4.6), views=(4, 10), smoothing=(1, 1),
    ),
    "thorough": Sensor(
        0.07, partial(_pinhole, degrees=(65, 75)), "person", (0.9, 1.9), ((-55, 45),),
        reach=(3.5, 6), views=(6, 9), smoothing=(1, 1),
    ),
    "headset": Sensor(
        0.05, partial(_pinhole, degrees=(70, 80)), "person", (1.4, 1.8), ((-50, 35),),
        reach=(4, 6), views=(5, 8), smoothing=(4, 12), colour=False,
    ),
    "robot": Sensor(
        0.11, partial(_pinhole, degrees=(60, 87)), "robot", (0.15, 1.1), (_LEVEL, (-15, 15)),
        reach=(3, 6), views=(3, 7), noise=(0, 0.008), depth_noise=(0, 0.004), drift=(0.002, 0.018),
    ),
    "stereo": Sensor(
        0.02, partial(_pinhole, degrees=(70, 90)), "robot", (0.3, 1.4), ((-10, 10),),
        reach=(5, 9), views=(0.3, 2), depth_noise=(0.006, 0.03), drift=(0.01, 0.04),
    ),
    "lidar": Sensor(
        0.14, _spinning, "robot", (0.3, 1.4), (_LEVEL,),
        reach=(10, 25), views=(2.5, 7), noise=(0.005, 0.03), drift=(0.002, 0.02),
        colour=False, laser=True,
    ),
    "dome": Sensor(
        0.16, partial(_dome, elevations=(-7, 52)), "robot", (0.2, 1.2),
        (_LEVEL, _LEVEL, _LEVEL, (-45, -10), (178, 182)),
        reach=(8, 25), views=(2.5, 7), noise=(0.008, 0.03), drift=(0.002, 0.02),
        colour=False, laser=True,
    ),
    "forward": Sensor(
        0.035, _rosette, "robot", (0.3, 1.5), (_LEVEL, (-15, 10)),
        reach=(10, 25), views=(3, 7), noise=(0.008, 0.025), drift=(0.002, 0.02),
        colour=False, laser=True,
    ),
    "quadruped": Sensor(
        0.035, partial(_dome, elevations=(-25, 65)), "robot", (0.28, 0.4), ((165, 170),),
        reach=(3, 5), views=(4, 8), noise=(0.015, 0.035), drift=(0.01, 0.03),
        colour=False, laser=True, lattice=0.05,
    ),
}  # fmt: skip
