"""Which way is up.

The directions of a map's large planes give the candidates. Furniture stands low and a storey is
not tall, which mostly settles it. Where that leaves doubt the model is asked: it recognises little
in a room that lies on its side.
"""

from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation

from ipca_ros.maps.patches import Patches

Up = tuple[float, ...]  # a unit vector

_SAME = np.cos(np.radians(20))  # candidates closer than this are one
_TILT, _RISE = np.radians(3.5), 0.4  # the most tilt, and metres of it across a map, that is left
# The model's evidence is about the number of sure objects. Rooms on their side reach 3.
_SOME, _ENOUGH, PLENTY = 1.0, 1.5, 3.5


def rotation_to(up: Up | np.ndarray) -> np.ndarray:
    """The least [3, 3] rotation that takes a unit vector to z. Exact for the axes."""
    axis, sine = np.array([up[1], -up[0], 0]), np.hypot(up[0], up[1])
    turn = (axis / sine if sine > 1e-12 else np.array([1.0, 0, 0])) * np.arctan2(sine, up[2])
    return Rotation.from_rotvec(turn).as_matrix().round(15)


def is_level_enough(up: np.ndarray, truth: np.ndarray, patches: Patches) -> bool:
    """Whether the floor's fit in each tile makes up for taking `up` in place of `truth`."""
    error = np.sort(patches.xyz @ (truth - up))
    low, high = error[[len(error) // 50, -1 - len(error) // 50]]
    return bool(up @ truth > np.cos(_TILT) and high - low < _RISE)


def looks_like_a_camera(sample: np.ndarray) -> bool:
    """Whether [S, 3] points fill a view along z from the origin, as a depth image's do."""
    if (sample[:, 2] <= 0).any():
        return False
    slopes = np.abs(sample[:, :2] / sample[:, 2:])
    return bool(slopes.max() < 1.6 and (sample[:, :2].min(0) < 0).all() and slopes.max() > 0.3)


def _refined(normals: np.ndarray, up: np.ndarray) -> tuple[np.ndarray, float]:
    """The nearby direction that [P, 3] normals lie along or across, and the share that do."""
    for degrees in (15, 10, 7, 5):
        squares, band = (normals @ up) ** 2, np.sin(np.radians(degrees)) ** 2
        along, across = (1 - (1 - squares) / band).clip(0), (1 - squares / band).clip(0)
        # The last term holds the direction still where the surfaces leave it free.
        spread = normals.T @ (normals * (along - across)[:, None]) + np.outer(up, up)
        best = np.linalg.eigh(spread)[1][:, 2]
        up = best * np.sign(best @ up)
    return up, (along + across).sum() / len(normals)


def _candidates(patches: Patches, expected: np.ndarray) -> list[np.ndarray]:
    """Unit vectors, both ways along each main direction. The nearest to `expected` comes first."""
    normals = rest = patches.normals[patches.normals.any(1)].astype(np.float64)
    if len(normals) < 20:
        return [expected]
    seeds = [expected]
    while len(seeds) < 4 and len(rest) > max(10, 0.05 * len(normals)):
        some = rest[:: 1 + len(rest) // 48]
        seeds.append(some[(np.abs(some @ rest.T) > 0.98).sum(1).argmax()])
        rest = rest[np.abs(rest @ seeds[-1]) < 0.85]
    if len(seeds) > 2:  # a floor that was hardly seen still lies across two walls
        across = np.cross(seeds[1], seeds[2])
        seeds.append(across / np.linalg.norm(across))
    fits = sorted((_refined(normals, seed) for seed in seeds), key=lambda fit: -fit[1])
    axes: list[np.ndarray] = []
    for axis, share in fits:
        if share > 0.6 * fits[0][1] and all(abs(axis @ other) < _SAME for other in axes):
            axes.append(axis)
    both = [sign * axis for axis in axes for sign in (1, -1)]
    both.sort(key=lambda up: -(up @ expected))
    return both if both[0] @ expected > 0.6 else [expected, *both]


def _plausibility(patches: Patches, up: np.ndarray) -> float:
    """The share of patches where furniture would be, less that of patches where nothing should."""
    heights, slant, solid = patches.xyz @ up, np.abs(patches.normals @ up), patches.voxels >= 3
    level = heights[slant > 0.9]
    if len(level) < 5:
        return -1.0
    bands = np.convolve(np.bincount(((level - level.min()) / 0.1).astype(int)), [1, 1, 1])[1:-1]
    lowest = np.flatnonzero(bands >= 0.2 * bands.max())[0]
    heights = heights[solid] - level.min() - 0.1 * (lowest + bands[lowest:][:3].argmax() + 0.5)
    top = np.sort(heights)[int(0.97 * len(heights))]
    things = heights[((slant > 0.3) | ~patches.normals.any(1))[solid]]
    low = ((things > 0.25) & (things < 1.25)).sum()
    high = ((things > 1.45) & (things < (top - 0.3 if top > 2 else top))).sum()
    return float(low - high - 2 * (heights < -0.3).sum()) / len(heights)


def find_up(
    patches: Patches, expected: np.ndarray, settled: bool, evidence: Callable[[np.ndarray], float]
) -> tuple[np.ndarray, bool]:
    """A unit vector in the patches' frame, and whether it is sure.

    `expected` wins unless another is clearly better. It is `settled` if an earlier map proved it.
    `evidence` runs the model with a given up, and sums the cubes of the objects' scores.
    """
    first, *others = _candidates(patches, expected)
    own, scores = _plausibility(patches, first), [_plausibility(patches, up) for up in others]
    lead = own - max(scores, default=0)
    if (own > 0.04 and lead > 0.15) or (settled and first @ expected > _SAME and lead > -0.15):
        return first, True
    known = evidence(first)
    if known > (_ENOUGH if lead > 0.03 else PLENTY if lead > -0.1 else 2 * PLENTY):
        return first, True

    best, most = first, 0.0
    for number in np.argsort(scores)[::-1]:
        found = evidence(others[number])
        if found > most:
            best, most = others[number], found
        if most > max(PLENTY, 3 * known):
            break
    if most > max(_SOME, 2 * known):
        return best, True
    if known < _SOME and lead < -0.5 and max(scores, default=0) > 0.1:
        return others[int(np.argmax(scores))], False
    return first, known > max(_SOME, 2 * most)
