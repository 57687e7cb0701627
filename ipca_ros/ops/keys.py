"""Integer cells packed into one sortable number: group, then x, y and z."""

import torch
from torch import Tensor

GROUPS = 1 << 15
_XY_BITS, _Z_BITS = 17, 14
Y_STEP = 1 << _Z_BITS
X_STEP = Y_STEP << _XY_BITS
GROUP_STEP = X_STEP << _XY_BITS

# From a key to the middle of each of the nine columns of cells around it.
COLUMNS = tuple(x * X_STEP + y * Y_STEP for x in (-1, 0, 1) for y in (-1, 0, 1))


def pack(cells: Tensor, group: Tensor | int = 0) -> Tensor:
    """[N] int64 keys of [N, 3] signed cells. Cells out of range are moved to its border."""
    keys = group * GROUP_STEP
    for axis, (bits, step) in enumerate(((_XY_BITS, X_STEP), (_XY_BITS, Y_STEP), (_Z_BITS, 1))):
        half = 1 << bits - 1
        keys = keys + (cells[:, axis].long().clamp(1 - half, half - 2) + half) * step
    assert isinstance(keys, Tensor)
    return keys


def halve(keys: Tensor) -> tuple[Tensor, Tensor]:
    """The key of each cell's parent of twice the size, and the cell's place in it, 0 to 7."""
    x, y, z = (keys & X_STEP) != 0, (keys & Y_STEP) != 0, (keys & 1) != 0
    cell = keys & (GROUP_STEP - 1) & ~(X_STEP | Y_STEP | 1)
    return (keys & -GROUP_STEP) | cell >> 1, (4 * x + 2 * y + z).to(torch.int64)
