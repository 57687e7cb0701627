"""The floors of a level map."""

import numpy as np
import torch

from ipca_ros.ops.keys import HALVES, Y_STEP
from ipca_ros.voxels import Voxels

_HEADROOM = 2.0  # metres from a floor to the next, at least
_SLAB = 1.2  # metres from a ceiling to the floor above it, at most
_UNDER = 0.12  # metres below a floor at which its storey begins


def find_floors(voxels: Voxels) -> tuple[int, ...]:
    """The z cell of each storey's floor in the map's frame, lowest first.

    A floor is a level that holds many more voxels than the walls around it, and has a room above.
    """
    counts = torch.bincount(voxels.keys & Y_STEP - 1).cpu().numpy()
    bottom = int(np.flatnonzero(counts)[0])
    headroom, slab, band = (round(metres / voxels.size) for metres in (_HEADROOM, _SLAB, 0.1))
    counts = np.pad(counts[bottom:], (slab, headroom + slab))
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(counts, 4 * band), 8 * band + 1)
    excess = (counts - np.sort(windows)[:, 2 * band]).clip(0)  # over the walls' share of a slice
    areas = np.convolve(excess, np.ones(2 * band + 1), "same")
    sharp = np.convolve(counts, [1, 2, 1], "same")
    levels = [
        int(z)
        for z in np.flatnonzero(areas >= 0.15 * areas.max())
        if z == z - 2 * band + sharp[max(z - 2 * band, 0) : z + 2 * band + 1].argmax()
    ]

    def walls(z: int) -> float:
        """Voxels a slice in the room above a level."""
        return float(np.median(counts[z + 2 * band : z + headroom * 3 // 4]))

    floors: list[int] = []
    for z in levels:
        if floors and z - floors[-1] < headroom:
            between = counts[floors[-1] + band : z - band + 1]
            # Walls stop at a ceiling and start again at the next floor, but they pass a table.
            gap = len(between) < band or between.min() < 0.25 * walls(z)
            if len(floors) > 1 and z - floors[-1] <= slab and gap and areas[z] > areas[floors[-1]] / 4:
                floors[-1] = z
        elif walls(z) * headroom > (0.3 * areas[z] if floors else 0) and (
            not floors or walls(z) > 0.2 * walls(floors[-1])
        ):
            floors.append(z)
    lowest = int(np.searchsorted(counts.cumsum(), counts.sum() / 100))
    shift = bottom - slab - HALVES[2] + voxels.origin[2]
    return tuple(z + shift for z in floors or levels[:1] or [lowest])


def cuts_between(floors: tuple[int, ...], size: float) -> list[int]:
    """The lowest z cell of each storey but the first."""
    return [floor - round(_UNDER / size) for floor in floors[1:]]
