"""How far objects reach. Objects are counted from 1, and row 0 of a result means nothing."""

import numpy as np
import torch
from numba import prange
from torch import Tensor

from ipca_ros.ops.bridge import share_threads, view
from ipca_ros.ops.compiling import compiled
from ipca_ros.ops.dispatch import Primitive
from ipca_ros.ops.segments import look_up, segment_count

_OUTLINE_VOXELS = 400  # of an object at most, which are enough to find its turn
_AT_ONCE = 256  # objects, whose outlines along 180 directions take 70 MB in the twin
_STEPS = np.float32(2**18)  # in a metre, which leaves an int32 room for objects of 8 km


@Primitive
def outlines(xyz: Tensor, instance: Tensor, count: int, directions: Tensor) -> Tensor:
    """[count, D] extents along [2, D] directions, from [V, 3] voxels and their [V] int32 objects.

    A large object is measured on every so many of its voxels. One with none has no extent.
    """
    sizes, order = segment_count(instance.long(), count), instance.argsort(stable=True)
    stride = (1 + sizes // _OUTLINE_VOXELS)[:, None]
    steps = torch.arange(_OUTLINE_VOXELS, device=xyz.device).minimum((sizes[:, None] - 1) // stride)
    rows = order[(sizes.cumsum(0) - sizes)[:, None] + steps * stride]
    ends = (torch.aminmax(xyz[each, :2] @ directions, dim=1) for each in rows.split(_AT_ONCE))
    return torch.cat([high - low for low, high in ends])


@outlines.on_cpu
def _outlines(xyz: Tensor, instance: Tensor, count: int, directions: Tensor) -> Tensor:
    share_threads()
    xy, ends = _samples(view(xyz), view(instance), count)
    return torch.from_numpy(_extents(xy, ends, view(directions)))


@compiled(nogil=True)
def _samples(xyz: np.ndarray, instance: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The [2, S] voxels on which the objects are measured, and where each object's end."""
    sizes = np.zeros(count, np.int64)
    for number in instance:
        if number:
            sizes[np.uint32(number)] += 1
    strides = 1 + sizes // _OUTLINE_VOXELS
    taken = (sizes + strides - 1) // strides
    ends = taken.cumsum() - taken
    xy, waiting = np.empty((2, taken.sum()), np.float32), np.ones(count, np.int64)
    for row in range(len(instance)):
        number = np.uint32(instance[row])
        if number:
            waiting[number] -= 1
            if not waiting[number]:
                xy[0, ends[number]], xy[1, ends[number]] = xyz[row, 0], xyz[row, 1]
                waiting[number] = strides[number]
                ends[number] += 1
    return xy, ends


@compiled(parallel=True, nogil=True, fastmath=True)
def _extents(xy: np.ndarray, ends: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """It compares integers, since only their least and greatest are found in vector registers."""
    extents = np.zeros((len(ends), directions.shape[1]), np.float32)
    for number in prange(1, len(ends)):
        start, end = np.uint64(ends[number - 1]), np.uint64(ends[number])
        for turn in range(directions.shape[1] if end > start else 0):
            cosine, sine = directions[0, turn] * _STEPS, directions[1, turn] * _STEPS
            least = most = np.int32(0)
            for row in range(start, end):
                x, y = xy[0, row] - xy[0, start], xy[1, row] - xy[1, start]
                along = np.int32(x * cosine + y * sine)
                least, most = min(least, along), max(most, along)
            extents[number, turn] = (most - least) / _STEPS
    return extents


@Primitive
def bounds(
    xyz: Tensor, of_point: Tensor, instance: Tensor, axes: Tensor, given: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Each object's least and greatest [L, 3] coordinates along its [L, 3, 3] float64 axes.

    The [N, 3] points have [N] voxels, or -1, and those have [V] int32 objects. The third result is
    [L] how many of the first `given` points an object has.
    """
    number = look_up(instance, of_point, 0).long()
    along = sum(axes[:, :, axis][number] * xyz[:, axis, None] for axis in range(3))
    spread, start = number[:, None].expand(-1, 3), axes.new_full((len(axes), 3), torch.inf)
    assert isinstance(along, Tensor)
    low = start.scatter_reduce(0, spread, along, "amin")
    high = (-start).scatter_reduce(0, spread, along, "amax")
    return low, high, segment_count(number[:given], len(axes))


@bounds.on_cpu
def _bounds(
    xyz: Tensor, of_point: Tensor, instance: Tensor, axes: Tensor, given: int
) -> tuple[Tensor, Tensor, Tensor]:
    low, high, counts = _shares(share_threads(), *map(view, (xyz, of_point, instance, axes)), given)
    least, greatest, points = map(torch.from_numpy, (low.min(0), high.max(0), counts.sum(0)))
    return least, greatest, points


@compiled(parallel=True, nogil=True, fastmath={"nnan", "nsz", "contract"})
def _shares(
    threads: int, xyz: np.ndarray, of_point: np.ndarray, instance: np.ndarray, axes: np.ndarray,
    given: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:  # fmt: skip
    """The results of `bounds` for each thread's share of the points."""
    low = np.full((threads, len(axes), 3), np.inf)
    high = np.full((threads, len(axes), 3), -np.inf)
    counts = np.zeros((threads, len(axes)), np.int64)
    share = len(xyz) // threads + 1
    for thread in prange(threads):
        first = int(np.int64(thread)) * share
        for row in range(np.uint64(first), np.uint64(min(first + share, len(xyz)))):
            number = np.uint64(instance[np.uint64(of_point[row])] if of_point[row] >= 0 else 0)
            if number:
                x, y, z = xyz[row, 0], xyz[row, 1], xyz[row, 2]
                counts[thread, number] += row < given
                for axis in range(3):
                    along = axes[number, axis, 0] * x + axes[number, axis, 1] * y
                    along += axes[number, axis, 2] * z
                    low[thread, number, axis] = min(low[thread, number, axis], along)
                    high[thread, number, axis] = max(high[thread, number, axis], along)
    return low, high, counts
