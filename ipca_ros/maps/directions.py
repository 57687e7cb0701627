"""The directions of a map's large planes, which are the candidates for up."""

import numpy as np

from ipca_ros.maps.patches import Patches

Up = tuple[float, ...]  # a unit vector

SAME = np.cos(np.radians(20))  # Directions closer than this are one.

_FEWEST_NORMALS = 12  # Fewer flat patches than this give no direction.
_PARALLEL = np.cos(np.radians(11))  # Normals of one plane scatter by about this much.
_EXPLAINED = np.cos(np.radians(32))  # Normals this near to a seed need no seed of their own.
_SHARE_OF_BEST = 0.6  # A direction that fits a smaller share of the planes is a slanted thing's.
_NEAR_EXPECTED = np.cos(np.radians(53))  # Any direction has one of three square axes about so near.


def rotation_to(up: Up | np.ndarray) -> np.ndarray:
    """The least [3, 3] rotation that takes a unit vector to z. Exact for the axes."""
    up = np.divide(up, np.linalg.norm(up))
    sine = np.hypot(up[0], up[1])
    x, y = (up[1] / sine, -up[0] / sine) if sine > 1e-12 else (1.0, 0.0)  # the axis of the turn
    cross = np.array([[0, 0, y], [0, 0, -x], [-y, x, 0]])
    return (np.eye(3) + sine * cross + (1 - up[2]) * cross @ cross).round(15)  # Rodrigues' formula


def _refined(normals: np.ndarray, ups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Near each of [S, 3] seeds, the direction that [P, 3] normals lie along or across.

    The second result is the [S] shares of the normals that do.
    """
    products = (normals[:, :, None] * normals[:, None]).reshape(-1, 9)
    for degrees in (15, 10, 7, 5):  # The band narrows as the fit settles.
        squares, band = (ups @ normals.T) ** 2, np.sin(np.radians(degrees)) ** 2
        along, across = (1 - (1 - squares) / band).clip(0), (1 - squares / band).clip(0)
        # The last term holds the direction still where the surfaces leave it free.
        spread = ((along - across) @ products).reshape(-1, 3, 3) + ups[:, :, None] * ups[:, None]
        best = np.linalg.eigh(spread)[1][:, :, 2]
        ups = best * np.sign((best * ups).sum(1, keepdims=True))
    return ups, (along + across).mean(1)


def candidates(patches: Patches, expected: np.ndarray) -> list[np.ndarray]:
    """Unit vectors, both ways along each main direction. The nearest to `expected` comes first."""
    normals = rest = patches.normals[patches.normals.any(1)].astype(np.float64)
    if len(normals) < _FEWEST_NORMALS:
        return [expected]
    # Up to three seeds, each the commonest among the normals that the others leave over.
    seeds = [expected]
    while len(seeds) < 4 and len(rest) > max(10, 0.05 * len(normals)):
        some = rest[:: 1 + len(rest) // 48]
        seeds.append(some[(np.abs(some @ rest.T) > _PARALLEL).sum(1).argmax()])
        rest = rest[np.abs(rest @ seeds[-1]) < _EXPLAINED]
    if len(seeds) > 2:  # a floor that was hardly seen still lies across two walls
        across = np.cross(seeds[1], seeds[2])
        seeds.append(across / np.linalg.norm(across))
    fits = sorted(zip(*_refined(normals, np.array(seeds)), strict=True), key=lambda fit: -fit[1])
    axes: list[np.ndarray] = []
    for axis, share in fits:
        if share > _SHARE_OF_BEST * fits[0][1] and all(abs(axis @ other) < SAME for other in axes):
            axes.append(axis)
    both = [sign * axis for axis in axes for sign in (1, -1)]
    both.sort(key=lambda up: -(up @ expected))
    return both if both[0] @ expected > _NEAR_EXPECTED else [expected, *both]
