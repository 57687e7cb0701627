"""Which voxels two maps have in common."""

import numpy as np
import torch
from torch import Tensor

from ipca_ros.ops.bridge import view
from ipca_ros.ops.compiling import compiled
from ipca_ros.ops.dispatch import Primitive

_ROUNDING = 1e-4  # Means that differ by less were only summed in another order or frame.


@Primitive
def same_rows(keys: Tensor, values: list[Tensor], old_keys: Tensor, old: list[Tensor]) -> Tensor:
    """[V] the old row that has the same key and values, or -1.

    Both sets of keys are sorted, and there is at least one old key. Each of the values is [V, 3].
    """
    rows = torch.searchsorted(old_keys, keys).clamp(max=len(old_keys) - 1)
    same = old_keys[rows] == keys
    for now, then in zip(values, old, strict=True):
        same &= ((now - then[rows]).abs() < _ROUNDING).all(1)
    return rows.where(same, -1)


@same_rows.on_cpu
def _same_rows(keys: Tensor, values: list[Tensor], old_keys: Tensor, old: list[Tensor]) -> Tensor:
    rows = _merge(view(keys), view(old_keys))
    for now, then in zip(values, old, strict=True):
        _compare(view(now), view(then), rows)
    return torch.from_numpy(rows)


@compiled(nogil=True)
def _merge(keys: np.ndarray, old_keys: np.ndarray) -> np.ndarray:
    rows, old, last = np.empty_like(keys), np.uint64(0), np.uint64(len(old_keys) - 1)
    for row in range(len(keys)):
        while old < last and old_keys[old] < keys[row]:
            old += np.uint64(1)
        rows[row] = np.int64(old) if old_keys[old] == keys[row] else -1
    return rows


@compiled(nogil=True)
def _compare(now: np.ndarray, then: np.ndarray, rows: np.ndarray) -> None:
    for row in range(len(rows)):
        old, same = np.uint64(max(rows[row], 0)), True
        for axis in range(3):
            same &= abs(now[row, axis] - then[old, axis]) < np.float32(_ROUNDING)
        rows[row] = rows[row] if same else -1
