"""A mesh's result as points, so that its faces can be drawn."""

from dataclasses import replace

import numpy as np

from ipca_ros.cloud import Cloud, Segmentation

_PER_SQUARE_METRE = 20_000  # Random points this dense leave few gaps that a dot of 3 cm would show.


def sample_faces(result: Segmentation, most: int) -> Segmentation:
    """With up to `most` points on the faces, which take the labels that most of their corners have.

    A result with no faces is returned as it is.
    """
    cloud = result.cloud
    if cloud.faces is None:
        return result
    faces = cloud.faces[np.isfinite(cloud.xyz).all(1)[cloud.faces].all(1)]
    a, b, c = cloud.xyz[faces].astype(np.float64).transpose(1, 0, 2) * result.metres_per_unit
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
    count = min(most, int(areas.sum() * _PER_SQUARE_METRE))
    if not count:
        return result
    random = np.random.default_rng(0)
    corners = faces[random.choice(len(faces), count, p=areas / areas.sum())]  # [S, 3]
    weights = random.dirichlet(np.ones(3), count)  # [S, 3], even over a triangle

    def blended(values: np.ndarray) -> np.ndarray:
        inner = sum(values[corners[:, k]] * weights[:, k, None] for k in range(3))
        return np.vstack([values, inner])

    def by_majority(values: np.ndarray) -> np.ndarray:
        first, second, third = values[corners].T
        return np.concatenate([values, np.where(second == third, second, first)])

    rgb = None if cloud.rgb is None else blended(cloud.rgb).round().astype(np.uint8)
    return replace(
        result, cloud=Cloud(blended(cloud.xyz), rgb), instance=by_majority(result.instance),
        label=by_majority(result.label), score=by_majority(result.score),
    )  # fmt: skip
