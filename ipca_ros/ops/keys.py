"""Integer cells packed into one sortable number: group, then x, y and z."""

import torch
from torch import Tensor

GROUPS = 1 << 15
_XY_BITS, _Z_BITS = 17, 14
Y_STEP = 1 << _Z_BITS
X_STEP = Y_STEP << _XY_BITS
GROUP_STEP = X_STEP << _XY_BITS
COLUMN_STEP = 1 << _XY_BITS
STEPS = (X_STEP, Y_STEP, 1)
# Cells from 1 - HALVES to HALVES - 2 have keys, which leaves room for their neighbours'.
HALVES = (1 << _XY_BITS - 1, 1 << _XY_BITS - 1, 1 << _Z_BITS - 1)

# From a key to the middle of each of the nine columns of cells around it.
COLUMNS = tuple(x * X_STEP + y * Y_STEP for x in (-1, 0, 1) for y in (-1, 0, 1))


def pack(cells: Tensor, group: Tensor | int = 0) -> Tensor:
    """[N] int64 keys of [N, 3] signed cells. Cells out of range are moved to its border."""
    keys = group * GROUP_STEP + sum(half * step for half, step in zip(HALVES, STEPS, strict=True))
    for axis, half, step in zip(cells.long().T, HALVES, STEPS, strict=True):
        keys = torch.add(keys, axis.clamp(1 - half, half - 2), alpha=step)
    assert isinstance(keys, Tensor)
    return keys


def unpack(keys: Tensor) -> Tensor:
    """The [N, 3] signed cells of [N] keys."""
    axes = zip(HALVES, (_XY_BITS + _Z_BITS, _Z_BITS, 0), strict=True)
    return torch.stack([(keys >> shift & 2 * half - 1) - half for half, shift in axes]).T


def group_of(keys: Tensor) -> Tensor:
    return keys >> 2 * _XY_BITS + _Z_BITS


def column_of(keys: Tensor, bits: int) -> Tensor:
    """The upright columns, 2**bits cells wide, of keys in group 0, as x * COLUMN_STEP + y."""
    return (keys >> _Z_BITS + bits).bitwise_and_(~(COLUMN_STEP - (COLUMN_STEP >> bits)))


def halve(keys: Tensor) -> tuple[Tensor, Tensor]:
    """The key of each cell's parent of twice the size, and the cell's place in it, 0 to 7."""
    place = keys >> _XY_BITS + _Z_BITS - 2 & 4 | keys >> _Z_BITS - 1 & 2 | keys & 1
    cell = keys & (GROUP_STEP - 1 & ~(X_STEP | Y_STEP | 1))
    return (keys & -GROUP_STEP) | cell >> 1, place
