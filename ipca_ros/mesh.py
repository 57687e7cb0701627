"""Points on the faces of a mesh."""

import numpy as np

from ipca_ros.cloud import Cloud
from ipca_ros.errors import InputError
from ipca_ros.limits import MAX_POINTS

_PER_VOXEL = 6  # points on a voxel's worth of face
_PLASTIC = 1.324717957244746  # its inverse powers spread a sequence evenly over the unit square


def fill_faces(cloud: Cloud, voxel: float) -> Cloud:
    """The cloud's own points, then points on each face that is longer than a voxel."""
    if cloud.faces is None:
        return cloud
    faces = cloud.faces[np.isfinite(cloud.xyz).all(1)[cloud.faces].all(1)]
    a, b, c = cloud.xyz[faces].astype(np.float64).transpose(1, 0, 2)
    longest = np.linalg.norm([b - a, c - b, a - c], axis=2).max(0, initial=0)
    area = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
    counts = np.where(longest > voxel, np.ceil(_PER_VOXEL * area / voxel**2 + longest / voxel), 0)
    if counts.sum() > MAX_POINTS / 10:
        raise InputError(
            f"the mesh's faces would give {counts.sum():,.0f} points, and the limit is "
            f"{MAX_POINTS // 10:,}. If it is in millimetres or centimetres, set unit (--unit)"
        )

    face = np.repeat(np.arange(len(faces)), counts.astype(int))
    number = np.arange(1, len(face) + 1) - (counts.cumsum() - counts)[face]
    u, v = (0.5 + number / [[_PLASTIC], [_PLASTIC**2]]) % 1
    u, v = np.where(u + v > 1, [1 - u, 1 - v], [u, v])

    def filled(values: np.ndarray) -> np.ndarray:
        corners = zip((1 - u - v, u, v), faces[face].T, strict=True)
        inner = sum(weight[:, None] * values[corner] for weight, corner in corners)
        return np.vstack(
            [values, np.asarray(inner + 0.5 * (values.dtype == np.uint8), values.dtype)]
        )

    return Cloud(filled(cloud.xyz), None if cloud.rgb is None else filled(cloud.rgb))
