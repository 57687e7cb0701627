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
    return torch.from_numpy(_extents(view(xyz), view(instance), count, *view(directions)))


@compiled(nogil=True, fastmath=True)
def _extents(
    xyz: np.ndarray, instance: np.ndarray, count: int, cosines: np.ndarray, sines: np.ndarray
) -> np.ndarray:
    low = np.full((count, len(cosines)), 1e9, np.float32)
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
                least, most = low[place, turn], high[place, turn]
                # Numba's `min` and `max` take almost twice as long here.
                low[place, turn] = along if along < least else least
                high[place, turn] = along if along > most else most
    return np.maximum(high - low, np.float32(0))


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
