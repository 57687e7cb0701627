"""Points on the faces of a mesh."""

import numpy as np

from ipca_ros.basics.limits import MAX_POINTS
from ipca_ros.cloud import Cloud
from ipca_ros.errors import InputError
from ipca_ros.ops.compiling import compiled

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

    def filled(values: np.ndarray) -> np.ndarray:
        inner = _on_faces(values.astype(np.float64), faces.astype(np.int64), counts.astype(int))
        inner += 0.5 * (values.dtype == np.uint8)
        return np.concatenate([values, inner], dtype=values.dtype, casting="unsafe")

    return Cloud(filled(cloud.xyz), None if cloud.rgb is None else filled(cloud.rgb))


@compiled(nogil=True)
def _on_faces(values: np.ndarray, faces: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """[sum of counts, 3]: the vertices' [N, 3] values at so many places on each of [F, 3] faces."""
    inner, row = np.empty((counts.sum(), 3)), 0
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        for number in range(1, counts[face] + 1):
            u, v = 0.5 + number / _PLASTIC, 0.5 + number / _PLASTIC**2
            u, v = u - np.floor(u), v - np.floor(v)
            u, v = (1 - u, 1 - v) if u + v > 1 else (u, v)
            for axis in range(3):
                inner[row, axis] = (
                    (1 - u - v) * values[a, axis] + u * values[b, axis] + v * values[c, axis]
                )
            row += 1
    return inner
