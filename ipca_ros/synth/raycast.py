"""Rays against a triangle soup, through a bounding volume hierarchy."""

import numpy as np
from numba import njit

from ipca_ros.ops.compiling import compiled

MISS = np.float32(1e6)  # metres, the distance of a ray that meets nothing

_LEAF = 4  # triangles; testing so few costs no more than another level of boxes
_BINS = 8  # places at which a split is tried
_NEAR = np.float32(1e-3)  # metres; a ray that leaves a surface must not meet it again
_DEPTH = 256  # of the stacks, far beyond that of any tree that is built here


class Tracer:
    """Casts rays against [F, 3, 3] triangles in metres."""

    def __init__(self, triangles: np.ndarray) -> None:
        triangles = triangles.astype(np.float32)
        a, b, c = triangles.transpose(1, 0, 2)
        low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
        self._boxes, self._children, self._order = _build(np.hstack([low, high]))
        self._edges = np.hstack([a, b - a, c - a]).take(self._order, 0)
        normals = np.cross(b - a, c - a)
        self.normals = normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)

    def cast(self, origins: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[R] metres to the first hit and [R] its triangle, for [R, 3] rays of unit length.

        A ray that meets nothing gets MISS and triangle 0.
        """
        rays = (np.ascontiguousarray(each, np.float32) for each in (origins, directions))
        return _cast(self._boxes, self._children, self._edges, self._order, *rays)


@njit(inline="always")
def _empty(boxes: np.ndarray, row: int) -> None:
    for axis in range(3):
        boxes[row, axis], boxes[row, 3 + axis] = MISS, -MISS


@njit(inline="always")
def _grow(boxes: np.ndarray, row: int, others: np.ndarray, other: int) -> None:
    for axis in range(3):
        boxes[row, axis] = min(boxes[row, axis], others[other, axis])
        boxes[row, 3 + axis] = max(boxes[row, 3 + axis], others[other, 3 + axis])


@njit(inline="always")
def _area(boxes: np.ndarray, row: int) -> float:
    x = boxes[row, 3] - boxes[row, 0]
    y = boxes[row, 4] - boxes[row, 1]
    z = boxes[row, 5] - boxes[row, 2]
    return x * y + y * z + z * x


@compiled(fastmath=True, error_model="numpy")
def _build(bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A tree over [F, 6] boxes, split by the surface area heuristic.

    It is the nodes' [N, 6] boxes, their [N, 2] children, and the [F] order of the triangles. A
    node's children are its first triangle and their count, or its first child node and 0.
    """
    order = np.arange(len(bounds)).astype(np.int32)
    middles = bounds[:, :3] + bounds[:, 3:]
    boxes = np.empty((2 * len(bounds), 6), np.float32)
    children = np.zeros((2 * len(bounds), 2), np.int32)
    bins, running = np.empty((_BINS, 6), np.float32), np.empty((1, 6), np.float32)
    counts, costs = np.empty(_BINS, np.int64), np.empty(_BINS)
    low, high = np.empty(3, np.float32), np.empty(3, np.float32)
    children[0, 1], nodes, node = len(bounds), 1, -1
    while node + 1 < nodes:
        node += 1
        first, count = children[node, 0], children[node, 1]
        _empty(boxes, node)
        low[:], high[:] = MISS, -MISS
        for place in range(first, first + count):
            _grow(boxes, node, bounds, order[place])
            for axis in range(3):
                low[axis] = min(low[axis], middles[order[place], axis])
                high[axis] = max(high[axis], middles[order[place], axis])
        axis = 0
        for other in (1, 2):
            if high[other] - low[other] > high[axis] - low[axis]:
                axis = other
        if count <= _LEAF or high[axis] - low[axis] < 1e-4:
            continue

        scale = (_BINS - 0.01) / (high[axis] - low[axis])
        for number in range(_BINS):
            _empty(bins, number)
            counts[number] = 0
        for place in range(first, first + count):
            number = int((middles[order[place], axis] - low[axis]) * scale)
            _grow(bins, number, bounds, order[place])
            counts[number] += 1
        # costs[n] is that of a split after bin n. The first and the last bin are never empty.
        _empty(running, 0)
        held = 0
        for number in range(_BINS - 1):
            _grow(running, 0, bins, number)
            held += counts[number]
            costs[number] = held * _area(running, 0)
        _empty(running, 0)
        held = 0
        for number in range(_BINS - 1, 0, -1):
            _grow(running, 0, bins, number)
            held += counts[number]
            costs[number - 1] += held * _area(running, 0)
        split, cut = costs[: _BINS - 1].argmin(), first
        for place in range(first, first + count):
            if int((middles[order[place], axis] - low[axis]) * scale) <= split:
                order[place], order[cut] = order[cut], order[place]
                cut += 1
        children[nodes, 0], children[nodes, 1] = first, cut - first
        children[nodes + 1, 0], children[nodes + 1, 1] = cut, first + count - cut
        children[node, 0], children[node, 1] = nodes, 0
        nodes += 2
    return boxes[:nodes], children[:nodes], order


Triple = tuple[float, float, float]


@njit(inline="always")
def _entry(boxes: np.ndarray, node: np.uint32, origin: Triple, inverse: Triple) -> float:
    """Metres at which a ray enters a node's box, or MISS."""
    x0, x1 = (boxes[node, 0] - origin[0]) * inverse[0], (boxes[node, 3] - origin[0]) * inverse[0]
    y0, y1 = (boxes[node, 1] - origin[1]) * inverse[1], (boxes[node, 4] - origin[1]) * inverse[1]
    z0, z1 = (boxes[node, 2] - origin[2]) * inverse[2], (boxes[node, 5] - origin[2]) * inverse[2]
    enters = max(max(min(x0, x1), min(y0, y1)), max(min(z0, z1), _NEAR))
    leaves = min(min(max(x0, x1), max(y0, y1)), max(z0, z1))
    return float(enters if enters <= leaves + np.float32(1e-5) else MISS)


@njit(inline="always")
def _hit(edges: np.ndarray, row: np.uint32, origin: Triple, ray: Triple) -> float:
    """Metres at which a ray meets a triangle, or MISS (Möller and Trumbore, 1997)."""
    ax, ay, az = edges[row, 3], edges[row, 4], edges[row, 5]
    bx, by, bz = edges[row, 6], edges[row, 7], edges[row, 8]
    tx, ty, tz = origin[0] - edges[row, 0], origin[1] - edges[row, 1], origin[2] - edges[row, 2]
    px, py, pz = ray[1] * bz - ray[2] * by, ray[2] * bx - ray[0] * bz, ray[0] * by - ray[1] * bx
    qx, qy, qz = ty * az - tz * ay, tz * ax - tx * az, tx * ay - ty * ax
    determinant = ax * px + ay * py + az * pz
    if abs(determinant) < 1e-12:
        return float(MISS)
    scale = np.float32(1) / determinant
    u = (tx * px + ty * py + tz * pz) * scale
    v = (ray[0] * qx + ray[1] * qy + ray[2] * qz) * scale
    distance = (bx * qx + by * qy + bz * qz) * scale
    inside = (u >= 0) & (v >= 0) & (u + v <= 1) & (distance > _NEAR)
    return distance if inside else float(MISS)


@compiled(fastmath=True, error_model="numpy")
def _cast(
    boxes: np.ndarray, children: np.ndarray, edges: np.ndarray, order: np.ndarray,
    origins: np.ndarray, directions: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    distances, faces = np.empty(len(origins), np.float32), np.zeros(len(origins), np.int32)
    waiting, entries = np.empty(_DEPTH, np.uint32), np.empty(_DEPTH, np.float32)
    one, tiny, last = np.float32(1), np.float32(1e-12), np.uint32(0)
    for number in range(len(origins)):
        origin = origins[number, 0], origins[number, 1], origins[number, 2]
        ray = directions[number, 0], directions[number, 1], directions[number, 2]
        inverse = one / (ray[0] + tiny), one / (ray[1] + tiny), one / (ray[2] + tiny)
        # Neighbouring rays mostly meet the same triangle, which then bounds the search at once.
        nearest = _hit(edges, last, origin, ray)
        waiting[0], entries[0], top = 0, 0, 1
        while top:
            top -= 1
            node, entry = waiting[top], entries[top]
            while entry < nearest and not children[node, 1]:
                node = np.uint32(children[node, 0])
                other = np.uint32(node + 1)
                entry = _entry(boxes, node, origin, inverse)
                later = _entry(boxes, other, origin, inverse)
                if later < entry:
                    node, other, entry, later = other, node, later, entry
                if later < nearest:
                    waiting[top], entries[top] = other, later
                    top += 1
            if entry < nearest:
                for row in range(children[node, 0], children[node, 0] + children[node, 1]):
                    distance = _hit(edges, np.uint32(row), origin, ray)
                    if distance < nearest:
                        nearest, last = distance, np.uint32(row)
        distances[number] = nearest
        faces[number] = order[last] if nearest < MISS else 0
    return distances, faces
