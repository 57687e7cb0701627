"""From scored masks of voxels to objects with boxes, and to the labels of points."""

import numpy as np
from numba import prange
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ipca_ros.basics.classes import NO_LABEL, STANDING
from ipca_ros.cloud import Hypothesis, Instance
from ipca_ros.objects.occupancy import Occupancy
from ipca_ros.ops.bridge import share_threads
from ipca_ros.ops.compiling import compiled

MIN_HYPOTHESIS = 0.001  # the paper's least score

_YAWS = np.radians(np.arange(0, 90, 1.0))
_TURNS = np.r_[_YAWS, _YAWS + np.pi / 2]
_OUTLINE_VOXELS = 400  # enough to find the turn
_FLOOR_POINTS = 9  # whose median height is the floor's; a few mislabelled ones do not move it
_FLOOR_REACH = 1.5  # metres beside a box; a low sensor sees little floor near furniture
_LONGEST_LEGS = 1.0  # metres, as under a bar table


@compiled(nogil=True, fastmath=True)
def _outlines(xyz: np.ndarray, instance: np.ndarray, count: int) -> np.ndarray:
    """[count, turns] each object's extent along each of `_TURNS`, from a sample of its voxels."""
    cosines, sines = np.cos(_TURNS).astype(np.float32), np.sin(_TURNS).astype(np.float32)
    low = np.full((count, len(_TURNS)), 1e9, np.float32)
    high, sizes, waiting = -low, np.zeros(count, np.int64), np.ones(count, np.int64)
    for number in instance:
        if number:
            sizes[number] += 1
    for row, number in enumerate(instance):
        if number:
            waiting[number] -= 1
        if number and not waiting[number]:
            waiting[number] = 1 + sizes[number] // _OUTLINE_VOXELS
            x, y, place = xyz[row, 0], xyz[row, 1], np.uint64(number)
            for turn in range(len(cosines)):
                along = x * cosines[turn] + y * sines[turn]
                low[place, turn] = min(low[place, turn], along)
                high[place, turn] = max(high[place, turn], along)
    return high - low


@compiled(parallel=True, nogil=True)
def _bounds(
    threads: int, xyz: np.ndarray, of_point: np.ndarray, instance: np.ndarray, axes: np.ndarray,
    given: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:  # fmt: skip
    """For each thread and object: least and greatest coordinates along its axes, and its points."""
    low = np.full((threads, len(axes), 3), np.inf)
    high = np.full((threads, len(axes), 3), -np.inf)
    counts = np.zeros((threads, len(axes)), np.int64)
    share = len(xyz) // threads + 1
    for thread in prange(threads):
        first = int(np.int64(thread)) * share
        for row in range(first, min(first + share, len(xyz))):
            number = np.uint64(instance[of_point[row]] if of_point[row] >= 0 else 0)
            if number:
                counts[thread, number] += row < given
                for axis in range(3):
                    along = 0.0
                    for each in range(3):
                        along += axes[number, axis, each] * xyz[row, each]
                    low[thread, number, axis] = min(low[thread, number, axis], along)
                    high[thread, number, axis] = max(high[thread, number, axis], along)
    return low, high, counts


def _drops_to_floor(floor: np.ndarray, bottoms: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """[L] metres from the [L, 3] middles of some boxes' bottoms down to [F, 3] points of floor.

    It is zero where no floor was seen near a box of that [L] width, or only far below it.
    """
    if len(floor) < _FLOOR_POINTS:
        return np.zeros(len(bottoms))
    tree = KDTree(floor, balanced_tree=False, compact_nodes=False)
    distances, nearest = tree.query(bottoms, _FLOOR_POINTS)
    drops = bottoms[:, 2] - np.median(floor[nearest, 2], 1)
    beside = distances[:, -1] < widths / 2 + _FLOOR_REACH
    return np.where(beside & (drops > 0) & (drops < _LONGEST_LEGS), drops, 0)


def describe(
    xyz: np.ndarray, metres: float, of_point: np.ndarray, given: int,
    occupancy: Occupancy, scores: np.ndarray, classes: tuple[str, ...],
) -> tuple[Instance, ...]:  # fmt: skip
    """Objects 1 to L, from [N, 3] points in units of `metres`, and [L, classes] scores.

    Only the first `given` points are counted; any others were sampled from a mesh's faces.
    A box is upright and tight around the points, and its x is its longer side. That of a thing
    which stands reaches down to the voxels whose class is floor.
    """
    if not len(scores):
        return ()
    along, across = np.split(_outlines(occupancy.level, occupancy.instance, len(scores) + 1), 2, 1)
    # By area alone an L-shaped outline would as soon lie along its diagonal.
    yaws = _YAWS[np.argmin(along + across, 1)]

    def poses(yaws: np.ndarray) -> Rotation:
        upright = Rotation.from_rotvec(yaws[:, None] * [0, 0, 1])
        return Rotation.from_matrix(occupancy.rotation.T) * upright

    axes = np.ascontiguousarray(poses(yaws).as_matrix().transpose(0, 2, 1))
    low, high, counts = _bounds(
        share_threads(), xyz, of_point, occupancy.instance, axes * metres, given
    )
    low, high = low.min(0)[1:], high.max(0)[1:]
    if "floor" in classes:
        is_floor = occupancy.label == classes.index("floor")
        floor = occupancy.level.take(np.flatnonzero(is_floor)[::8], 0)
        bottoms = np.c_[(low + high)[:, :2] / 2, low[:, 2]]
        bottoms = np.einsum("la,lab->lb", bottoms, axes[1:]) - occupancy.origin
        drops = _drops_to_floor(floor, bottoms @ occupancy.rotation.T, (high - low)[:, :2].max(1))
        low[:, 2] -= drops * np.isin(classes, STANDING)[scores.argmax(1)]
    centres, sizes = np.einsum("la,lab->lb", (low + high) / 2, axes[1:]), high - low
    turned = sizes[:, 1] > sizes[:, 0]
    sizes[turned, :2] = sizes[turned, 1::-1]
    quaternions = poses(yaws[1:] - np.pi / 2 * turned).as_quat()
    ranks, likely = np.argsort(-scores, 1, kind="stable"), (scores >= MIN_HYPOTHESIS).sum(1)

    objects: list[Instance] = []
    columns = scores, ranks, likely, centres, sizes, quaternions, counts.sum(0)[1:]
    for row, ranked, listed, centre, size, turn, points in zip(
        *(each.tolist() for each in columns), strict=True
    ):
        hypotheses = tuple(Hypothesis(classes[each], row[each]) for each in ranked[:listed])
        best, box = hypotheses[0], (tuple(centre), tuple(size), tuple(turn))
        objects.append(Instance(len(objects) + 1, best.label, best.score, hypotheses, *box, points))
    return tuple(objects)


def label_points(
    of_point: np.ndarray, instance: np.ndarray, label: np.ndarray, objects: tuple[Instance, ...],
    classes: tuple[str, ...],
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:  # fmt: skip
    """[N] ids, classes and scores, from the voxels' [V] classes and places in `objects` plus 1.

    The points of an object have its class, whatever their voxels' own.
    """
    kinds = np.array([0, *(classes.index(each.label) for each in objects)], np.uint16)
    ids = np.array([0, *(each.id for each in objects)], np.uint32)
    scores = np.array([0, *(each.score for each in objects)], np.float32)
    outputs = tuple(np.empty(len(of_point), kind) for kind in (np.uint32, np.uint16, np.float32))
    share_threads()
    _spread(of_point, instance, label, ids, kinds, scores, *outputs)
    return outputs[0], outputs[1], outputs[2]


@compiled(parallel=True, nogil=True)
def _spread(
    of_point: np.ndarray, instance: np.ndarray, label: np.ndarray, ids: np.ndarray,
    kinds: np.ndarray, scores: np.ndarray, point_ids: np.ndarray, point_labels: np.ndarray,
    point_scores: np.ndarray,
) -> None:  # fmt: skip
    for row in prange(len(of_point)):
        voxel = of_point[row]
        number = instance[voxel] if voxel >= 0 else 0
        point_ids[row], point_scores[row] = ids[number], scores[number]
        if number:
            point_labels[row] = kinds[number]
        else:
            point_labels[row] = label[voxel] if voxel >= 0 else NO_LABEL
