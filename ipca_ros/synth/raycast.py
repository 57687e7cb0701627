"""Depth images of a triangle soup, fused into cells."""

import numpy as np

from ipca_ros.ops.compiling import compiled


@compiled(fastmath=True, error_model="numpy")
def _cast(corners: np.ndarray, tangent: float, depth: np.ndarray, face: np.ndarray) -> None:
    """Fill `depth` and `face`, [rows, columns], from [F, 3, 3] corners in the camera's frame.

    The ray (u, v, 1) meets a triangle where its triple products with the three edges share a sign.
    That needs no clipping at the near plane.
    """
    rows, columns = depth.shape
    focal = columns / (2 * tangent)
    for f in range(len(corners)):
        ax, ay, az = corners[f, 0, 0], corners[f, 0, 1], corners[f, 0, 2]
        bx, by, bz = corners[f, 1, 0], corners[f, 1, 1], corners[f, 1, 2]
        cx, cy, cz = corners[f, 2, 0], corners[f, 2, 1], corners[f, 2, 2]
        if max(az, bz, cz) < 0.05:
            continue
        if min(ax - az * tangent, bx - bz * tangent, cx - cz * tangent) > 0:
            continue
        if max(ax + az * tangent, bx + bz * tangent, cx + cz * tangent) < 0:
            continue
        left, right, top, bottom = 0, columns, 0, rows
        if min(az, bz, cz) > 0.01:
            left = max(left, int(np.ceil(min(ax / az, bx / bz, cx / cz) * focal + columns / 2)))
            right = min(right, int(max(ax / az, bx / bz, cx / cz) * focal + columns / 2 + 1))
            top = max(top, int(np.ceil(min(ay / az, by / bz, cy / cz) * focal + rows / 2)))
            bottom = min(bottom, int(max(ay / az, by / bz, cy / cz) * focal + rows / 2 + 1))
        px, py, pz = by * cz - bz * cy, bz * cx - bx * cz, bx * cy - by * cx
        qx, qy, qz = cy * az - cz * ay, cz * ax - cx * az, cx * ay - cy * ax
        rx, ry, rz = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
        volume = ax * px + ay * py + az * pz
        for row in range(top, bottom):
            v = (row - rows / 2) / focal
            for column in range(left, right):
                u = (column - columns / 2) / focal
                p, q, r = px * u + py * v + pz, qx * u + qy * v + qz, rx * u + ry * v + rz
                if min(p * volume, q * volume, r * volume) >= 0 and p + q + r != 0:
                    z = volume / (p + q + r)
                    if 0.05 < z < depth[row, column]:
                        depth[row, column], face[row, column] = z, f


@compiled(fastmath=True, error_model="numpy")
def _fuse(
    depth: np.ndarray,
    face: np.ndarray,
    tangent: float,
    pose: np.ndarray,
    normals: np.ndarray,
    limits: np.ndarray,
    noise: np.ndarray,
    cell: float,
    slots: np.ndarray,
    sums: np.ndarray,
    used: int,
) -> int:
    rows, columns = depth.shape
    focal = columns / (2 * tangent)
    near, far, grazing, edge = limits
    for row in range(1, rows - 1):
        for column in range(1, columns - 1):
            z, f = depth[row, column], face[row, column]
            if not near < z < far or max(depth[row, column - 1], depth[row, column + 1]) > z + edge:
                continue
            u, v = (column - columns / 2) / focal, (row - rows / 2) / focal
            dx = pose[0, 0] * u + pose[1, 0] * v + pose[2, 0]
            dy = pose[0, 1] * u + pose[1, 1] * v + pose[2, 1]
            dz = pose[0, 2] * u + pose[1, 2] * v + pose[2, 2]
            facing = -(dx * normals[f, 0] + dy * normals[f, 1] + dz * normals[f, 2])
            if abs(facing) < grazing:
                continue
            z *= 1 + noise[row, column]
            x, y, h = pose[3, 0] + dx * z, pose[3, 1] + dy * z, pose[3, 2] + dz * z
            i, j, k = int(x / cell), int(y / cell), int(h / cell)
            if not (0 < i < slots.shape[0] and 0 < j < slots.shape[1] and 0 < k < slots.shape[2]):
                continue
            if slots[i, j, k] == 0:
                if used == len(sums):
                    continue
                slots[i, j, k] = used
                used += 1
            total = sums[slots[i, j, k]]
            total[0] += x
            total[1] += y
            total[2] += h
            for axis in range(3):
                total[3 + axis] += np.sign(facing) * normals[f, axis]
            total[6] += 1
            total[7] = f
    return used


@compiled(fastmath=True)
def blur(cells: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[N, C] means and [N] counts over the 3x3x3 block around each of [N, 3] positive cells."""
    slots = np.zeros(
        (cells[:, 0].max() + 2, cells[:, 1].max() + 2, cells[:, 2].max() + 2), np.int32
    )
    for n in range(len(cells)):
        slots[cells[n, 0], cells[n, 1], cells[n, 2]] = n + 1
    means, counts = np.zeros_like(values), np.zeros(len(cells), np.int32)
    for n in range(len(cells)):
        count = 0
        for i in range(cells[n, 0] - 1, cells[n, 0] + 2):
            for j in range(cells[n, 1] - 1, cells[n, 1] + 2):
                for k in range(cells[n, 2] - 1, cells[n, 2] + 2):
                    other = slots[i, j, k]
                    if other > 0:
                        count += 1
                        for channel in range(values.shape[1]):
                            means[n, channel] += values[other - 1, channel]
        for channel in range(values.shape[1]):
            means[n, channel] /= count
        counts[n] = count
    return means, counts


class Fusion:
    """The mean of the returns in each cell of a box that reaches from the origin to `extent`."""

    _CAPACITY = 2_000_000  # cells

    def __init__(self, triangles: np.ndarray, extent: np.ndarray, cell: float) -> None:
        self._corners = triangles.reshape(-1, 3).astype(np.float32)
        normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        self._normals = normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)
        self._cell = cell
        self._slots = np.zeros((extent / cell).astype(int), np.int32)
        self._sums = np.zeros((self._CAPACITY, 8), np.float32)  # xyz, normal, count, last face
        self._used = 1  # slot 0 stands for an empty cell

    def add(
        self,
        pose: np.ndarray,
        believed: np.ndarray,
        tangent: float,
        limits: np.ndarray,
        noise: np.ndarray,
    ) -> None:
        """Take one image.

        A pose is [4, 3]: the right, down and forward axes, then the position. The image is taken
        from `pose` and fused as if from `believed`. `tangent` is that of half the horizontal field
        of view. `limits` holds the least and greatest depth, the least cosine of incidence, and the
        step in depth beside which a pixel is lost. `noise`, [rows, columns], is relative to depth.
        """
        axes, position = pose[:3].astype(np.float32), pose[3].astype(np.float32)
        corners = _into_camera(self._corners, axes, position).reshape(-1, 3, 3)
        depth, face = np.full(noise.shape, 1e3, np.float32), np.zeros(noise.shape, np.int32)
        _cast(corners, tangent, depth, face)
        self._used = _fuse(
            depth, face, tangent, believed, self._normals, limits, noise,
            self._cell, self._slots, self._sums, self._used,
        )  # fmt: skip

    def points(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """[N, 3] positions, [N, 3] mean normals towards the sensor, and [N] triangles."""
        sums = self._sums[1 : self._used]
        return sums[:, :3] / sums[:, 6:7], sums[:, 3:6] / sums[:, 6:7], sums[:, 7].astype(int)


@compiled(fastmath=True)
def _into_camera(xyz: np.ndarray, axes: np.ndarray, position: np.ndarray) -> np.ndarray:
    seen = np.empty_like(xyz)
    for n in range(len(xyz)):
        x, y, z = xyz[n, 0] - position[0], xyz[n, 1] - position[1], xyz[n, 2] - position[2]
        for axis in range(3):
            seen[n, axis] = axes[axis, 0] * x + axes[axis, 1] * y + axes[axis, 2] * z
    return seen
