"""Which cells a scan sees through.

The scan's rays are drawn on the six faces of a cube around the sensor, which suits any pattern of
rays and any mounting. A cell is seen through if a ray passes right by it, and that ray and the
nearest ones on every side all end well behind it. A surface that is thin, hidden or seen at a
grazing angle always stops one of them, or has none pass close enough.
"""

import numpy as np
from numba import njit

from ipca_ros.ops.compiling import compiled

REACH = 10.0  # metres. Further off, an error of half a degree in the pose moves a ray by 9 cm.

_FOCAL = 128  # pixels for a tangent of 1, so a pixel is at most 0.45 degrees
_SEARCH = 7  # pixels within which rays are looked for; a 16-line lidar has them 2 degrees apart
_GATE = 4  # pixels along a square whose shortest ray rules out most cells with one look
_HALF = _FOCAL + 2 * _SEARCH + 2  # Faces overlap, so that no search leaves its own.
_WIDTH = 2 * _HALF
_BEHIND, _BEHIND_SHARE = 0.08, 0.02  # metres, and of the range: three deviations of a lidar's noise
# A ray passes through a cell within these metres of its mean. Further out it may only have missed
# a thin thing, and takes less support than a hit gives.
_THROUGH, _BESIDE = 0.01, 0.025
# A ray that is within this sine of level, and has these metres still to go to a cell's height, may
# be skimming a table top while the next ray passes under it. It proves nothing.
_SHALLOW, _SKIMMING = 0.17, 0.002
_GUARD = 0.03  # metres within which every ray must pass, for an error of the pose
_MISS, _NEAR_MISS = 4, 1


@njit(fastmath=True)
def _pixel(x: float, y: float, z: float, axis: int) -> tuple[int, float, float]:
    """The face on an axis that a point lies before, and the point's place on it."""
    depth, across, up = (x, y, z) if axis == 0 else (y, x, z) if axis == 1 else (z, x, y)
    scale = _FOCAL / max(abs(depth), 1e-6)
    return 2 * axis + (depth < 0), across * scale + _HALF, up * scale + _HALF


@compiled(nogil=True, fastmath=True)
def _draw(rays: np.ndarray, nearest: np.ndarray, shortest: np.ndarray, gate: np.ndarray) -> None:
    """Fills in each pixel's shortest of the [R, 4] rays, and each gate's length."""
    for ray in range(len(rays)):
        length = rays[ray, 3]
        for axis in range(3):
            face, u, v = _pixel(rays[ray, 0], rays[ray, 1], rays[ray, 2], axis)
            if 0 <= u < _WIDTH and 0 <= v < _WIDTH:
                a, b = int(u), int(v)
                if nearest[face, a, b] < 0 or length < rays[nearest[face, a, b], 3]:
                    nearest[face, a, b] = ray
                known = shortest[face, a // _GATE, b // _GATE]
                shortest[face, a // _GATE, b // _GATE] = min(known, length) if known else length
    # A ray that passes through a cell may lie just over the edge of its square.
    for face in range(6):
        for a in range(1, gate.shape[1] - 1):
            for b in range(1, gate.shape[2] - 1):
                beside = max(shortest[face, a - 1, b], shortest[face, a + 1, b])
                beside = max(beside, shortest[face, a, b - 1], shortest[face, a, b + 1])
                gate[face, a, b] = shortest[face, a, b] or beside


@compiled(nogil=True, fastmath=True)
def _seen_through(
    cells: np.ndarray, corner: np.ndarray, size: float, tick: int, rays: np.ndarray,
    nearest: np.ndarray, gate: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    rows, losses, count = np.empty(len(cells), np.int64), np.empty(len(cells), np.uint8), 0
    for row in range(len(cells)):
        cell = cells[row]
        if not cell["support"] or cell["last"] == tick:
            continue
        x = corner[0] + size * cell["xyz"][0]
        y = corner[1] + size * cell["xyz"][1]
        z = corner[2] + size * cell["xyz"][2]
        distance = np.sqrt(x * x + y * y + z * z)
        axis = 2 if abs(z) > max(abs(x), abs(y)) else int(abs(y) > abs(x))
        face, u, v = _pixel(x, y, z, axis)
        behind = distance * (1 + _BEHIND_SHARE) + _BEHIND
        if distance > REACH or gate[face, int(u) // _GATE, int(v) // _GATE] < behind:
            continue

        # Rings of pixels, from the middle outward. `sides` has a bit for each quadrant met.
        sides, closest, stopped = 0, 1e9, False
        guarded = _GUARD * _FOCAL / max(distance, 1e-6)
        for ring in range(_SEARCH + 1):
            if stopped or (ring > guarded + 1 and (sides == 15 or closest > _BESIDE**2)):
                break
            met = sides
            for a in range(-ring, ring + 1):
                for b in range(-ring, ring + 1, 1 if abs(a) == ring else 2 * ring):
                    ray = nearest[face, int(u) + a, int(v) + b]
                    if ray < 0:
                        continue
                    along = distance / rays[ray, 3]
                    dx, dy = rays[ray, 0] * along - x, rays[ray, 1] * along - y
                    dz = rays[ray, 2] * along - z
                    aside = dx * dx + dy * dy + dz * dz
                    _, ray_u, ray_v = _pixel(rays[ray, 0], rays[ray, 1], rays[ray, 2], axis)
                    side = 1 << 2 * (ray_u > u) + (ray_v > v)
                    if aside < _GUARD**2 or not sides & side:
                        stopped |= rays[ray, 3] < behind
                    met |= side
                    if not (abs(z) < _SHALLOW * distance and dz * np.sign(z) < -_SKIMMING):
                        closest = min(closest, aside)
            sides = met
        if not stopped and closest < _BESIDE**2:
            rows[count], losses[count] = row, _MISS if closest < _THROUGH**2 else _NEAR_MISS
            count += 1
    return rows[:count], losses[:count]


class RangeImage:
    """It is drawn again for each scan, in the same memory."""

    def __init__(self) -> None:
        self._nearest = np.empty((6, _WIDTH, _WIDTH), np.int32)
        self._gate = np.zeros((6, _WIDTH // _GATE, _WIDTH // _GATE), np.float32)
        self._rays = np.empty((0, 4), np.float32)

    def draw(self, rays: np.ndarray) -> None:
        """[R, 4] float32 metres: each point from the sensor, and its distance."""
        self._rays = rays
        self._nearest.fill(-1)
        _draw(rays, self._nearest, np.zeros_like(self._gate), self._gate)

    def misses(
        self, cells: np.ndarray, corner: np.ndarray, size: float, tick: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows of a chunk's cells that are seen through, and the support that each loses.

        `corner` is the chunk's, in metres from the sensor, and `size` a cell's.
        """
        return _seen_through(cells, corner, size, tick, self._rays, self._nearest, self._gate)
