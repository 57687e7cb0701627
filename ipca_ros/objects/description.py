"""From scored masks of voxels to objects with boxes, and to the labels of points."""

from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numba import prange
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from torch import Tensor

from ipca_ros.basics.classes import NO_LABEL, STANDING
from ipca_ros.basics.device import download, upload
from ipca_ros.cloud import Hypothesis, Instance
from ipca_ros.objects.occupancy import Occupancy
from ipca_ros.ops.bridge import share_threads
from ipca_ros.ops.compiling import compiled
from ipca_ros.ops.dispatch import kernels_allowed
from ipca_ros.ops.extents import bounds, outlines

MIN_HYPOTHESIS = 0.001  # the paper's least score

_YAWS = np.radians(np.arange(0, 90, 1.0))
_TURNS = np.r_[_YAWS, _YAWS + np.pi / 2]
_DIRECTIONS = np.array([np.cos(_TURNS), np.sin(_TURNS)], np.float32)
# [yaws, 3, 3] the axes of an upright box, row by row.
_AXES = Rotation.from_euler("z", -_YAWS[:, None]).as_matrix()
_REMEMBERED = 4096  # objects, about a hundred rooms
_NONE = np.uint16(NO_LABEL)
_FLOOR_POINTS = 9  # whose median height is the floor's; a few mislabelled ones do not move it
_FLOOR_REACH = 1.5  # metres beside a box; a low sensor sees little floor near furniture
_LONGEST_LEGS = 1.0  # metres, as under a bar table


class Boxes(NamedTuple):
    """Upright boxes that are tight around the points of L objects, as tensors or as arrays."""

    yaw: Any  # [L] rows of `_YAWS`
    low: Any  # [L, 3] metres along the box's axes, from the origin of the input's frame
    high: Any  # [L, 3]
    points: Any  # [L]

    @classmethod
    def around(
        cls, xyz: Tensor, metres: float, of_point: Tensor, given: int,
        level: Tensor, instance: Tensor, count: int, rotation: np.ndarray,
    ) -> "Boxes":  # fmt: skip
        """On the points' device. The arguments are as in `describe` and in an `Occupancy`."""
        extents = outlines(level, instance, count + 1, upload(_DIRECTIONS, xyz.device))
        along, across = extents.chunk(2, 1)
        # By area alone an L-shaped outline would as soon lie along its diagonal.
        yaw = (along + across).argmin(1)
        axes = upload(_AXES @ rotation * metres, xyz.device)[yaw]
        return cls(*(each[1:] for each in (yaw, *bounds(xyz, of_point, instance, axes, given))))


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


@lru_cache(_REMEMBERED)
def _hypotheses(scores: bytes, classes: tuple[str, ...]) -> tuple[Hypothesis, ...]:
    """Best first, from float64 scores. In an update most objects have those that they had."""
    named = zip(classes, np.frombuffer(scores).tolist(), strict=True)
    likely = [Hypothesis(name, score) for name, score in named if score >= MIN_HYPOTHESIS]
    return tuple(sorted(likely, key=attrgetter("score"), reverse=True))


def describe(
    xyz: np.ndarray, metres: float, of_point: np.ndarray, given: int,
    occupancy: Occupancy, scores: np.ndarray, classes: tuple[str, ...], boxes: Boxes | None = None,
) -> tuple[Instance, ...]:  # fmt: skip
    """Objects 1 to L, from [N, 3] points in units of `metres`, and [L, classes] scores.

    Only the first `given` points are counted; any others were sampled from a mesh's faces.
    A box is upright and tight around the points, and its x is its longer side. That of a thing
    which stands reaches down to the voxels whose class is floor. The tight `boxes` may be given as
    arrays, if they were measured where the points are.
    """
    if not len(scores):
        return ()
    if boxes is None:
        arrays = xyz, of_point, occupancy.level, occupancy.instance
        points, voxel, level, instance = (upload(each, "cpu") for each in arrays)
        measured = Boxes.around(
            points, metres, voxel, given, level, instance, len(scores), occupancy.rotation
        )
        boxes = Boxes(*download(*measured))
    yaw, low, high, counts = (each[: len(scores)].copy() for each in boxes)
    axes = _AXES[yaw] @ occupancy.rotation
    if "floor" in classes:
        is_floor = occupancy.label == classes.index("floor")
        floor = occupancy.level.take(np.flatnonzero(is_floor)[::8], 0)
        bottoms = np.c_[(low + high)[:, :2] / 2, low[:, 2]]
        bottoms = np.einsum("la,lab->lb", bottoms, axes) - occupancy.origin
        drops = _drops_to_floor(floor, bottoms @ occupancy.rotation.T, (high - low)[:, :2].max(1))
        low[:, 2] -= drops * np.array([name in STANDING for name in classes])[scores.argmax(1)]
    centres, sizes = np.einsum("la,lab->lb", (low + high) / 2, axes), high - low
    turned = sizes[:, 1] > sizes[:, 0]
    sizes[turned, :2] = sizes[turned, 1::-1]
    upright = Rotation.from_rotvec((_YAWS[yaw] - np.pi / 2 * turned)[:, None] * [0, 0, 1])
    quaternions = (Rotation.from_matrix(occupancy.rotation.T) * upright).as_quat()

    objects: list[Instance] = []
    columns = (each.tolist() for each in (centres, sizes, quaternions, counts))
    for row, centre, size, turn, count in zip(scores.astype(np.float64), *columns, strict=True):
        hypotheses = _hypotheses(row.tobytes(), classes)
        best, box = hypotheses[0], (tuple(centre), tuple(size), tuple(turn))
        objects.append(Instance(len(objects) + 1, best.label, best.score, hypotheses, *box, count))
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
    # The last entry is for the points that have no voxel.
    instance = np.append(instance, np.int32(0))
    label = np.where(instance, kinds.take(instance), np.append(label.view(np.uint16), _NONE))
    if not kernels_allowed():
        number = instance[of_point]
        return ids[number], label[of_point], scores[number]
    outputs = tuple(np.empty(len(of_point), kind) for kind in (np.uint32, np.uint16, np.float32))
    share_threads()
    _spread(of_point, instance, label, ids, scores, *outputs)
    return outputs[0], outputs[1], outputs[2]


@compiled(parallel=True, nogil=True)
def _spread(
    of_point: np.ndarray, instance: np.ndarray, label: np.ndarray, ids: np.ndarray,
    scores: np.ndarray, point_ids: np.ndarray, point_labels: np.ndarray, point_scores: np.ndarray,
) -> None:  # fmt: skip
    for row in prange(len(of_point)):
        voxel = of_point[row]
        number = np.uint32(instance[voxel])
        point_ids[row], point_scores[row] = ids[number], scores[number]
        point_labels[row] = label[voxel]
