"""The floors of a level map. Heights here are z cells of the voxels' keys."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ipca_ros.method.voxels import Voxels
from ipca_ros.ops.keys import HALVES, Y_STEP, pack, unpack
from ipca_ros.ops.sorting import distinct

_HEADROOM = 2.0  # metres from a floor to the next, at least
_SLAB = 1.2  # metres from a ceiling to the floor above it, at most
_UNDER = 0.12  # metres below a floor at which its storey begins
_DEEP = 0.3  # metres below the lowest floor, from which a point is a stray
_LARGE = 0.15  # of the largest level; the ground floor has at least so much
_ROOM = 2.0  # m² that an upper floor has at least
_SUNKEN = 1.0  # m² of level surface down there that make it a place after all


@dataclass(frozen=True)
class Storeys:
    floors: tuple[int, ...]  # z cells in the map's frame, lowest first
    bottom: int | None = None  # below this z cell lie only strays and reflections

    def cuts(self, size: float) -> list[int]:
        """The lowest z cell of each storey but the first."""
        return [floor - round(_UNDER / size) for floor in self.floors[1:]]


class _Profile:
    """Voxels by height. A level is a height that has many more than the walls around it give."""

    def __init__(self, voxels: Voxels) -> None:
        self.keys, self.z = voxels.keys, voxels.keys & Y_STEP - 1
        self.band, self.headroom = round(0.1 / voxels.size) or 1, round(_HEADROOM / voxels.size)
        band, low = self.band, int(self.z.min())
        self.counts = np.pad(torch.bincount(self.z).cpu().numpy(), (0, self.headroom))
        counts = np.pad(self.counts[low:], 4 * band)
        windows = np.lib.stride_tricks.sliding_window_view(counts, 8 * band + 1)
        excess = (self.counts[low:] - np.sort(windows)[:, 2 * band]).clip(0)
        areas = np.convolve(excess, np.ones(2 * band + 1))[band:-band]
        sharp = np.convolve(counts, [1, 2, 1], "same")
        self.areas = np.pad(areas, (low, 0))  # in voxels
        self.levels = [
            int(z) + low
            for z in np.flatnonzero(areas >= min(_LARGE * areas.max(), _ROOM / voxels.size**2))
            if sharp[z + 2 * band : z + 6 * band + 1].argmax() == 2 * band
        ]

    def walls(self, z: int) -> float:
        """Voxels in a slice of the room above a level."""
        return float(np.median(self.counts[z + 2 * self.band : z + self.headroom * 3 // 4]))

    def bears_a_room(self, z: int) -> bool:
        """Whether walls stand on a level itself. Beside a low ceiling they may go on too."""
        least = 1.2 * np.sqrt(self.areas[z])  # a square room's walls are 4 times this root
        if self.walls(z) < least or self.areas[z] < 2.5 * self.walls(z):
            return False
        top, side, near = z + self.headroom * 3 // 4, 6 * self.band, 2 * self.band
        layer = distinct(self.keys[(self.z - z).abs() <= near] & -Y_STEP)[0]  # seen from above
        above = self.keys[(self.z > z + near) & (self.z < top)]
        plan = unpack(torch.cat([layer, above & -Y_STEP])) // side
        keys, column = distinct(pack(plan))
        covered = torch.bincount(column[: len(layer)], minlength=len(keys)) > 0.25 * side * side
        rise = (above & Y_STEP - 1)[covered[column[len(layer) :]]] - z
        return bool(torch.bincount(rise, minlength=top - z)[near + 1 :].median() >= least)

    def is_a_mirror(self, z: int) -> bool:
        """Whether all that lies under a level is a fainter image of what stands on it."""
        under = z - 2 * self.band
        if under <= 0 or self.areas[: max(z - self.headroom, 1)].max() > self.areas[z] / 2:
            return False  # a storey lies there
        if self.counts[:under].sum() < self.counts.sum() / 200:
            return False
        keys = self.keys[self.z < under]
        keys = keys[:: 1 + len(keys) // 500]
        images = keys + 2 * (z - (keys & Y_STEP - 1))
        first, last = (torch.searchsorted(self.keys, images + reach) for reach in (-2, 3))
        return bool((last > first).float().mean() > 0.7)


def find_storeys(voxels: Voxels) -> Storeys:
    profile, shift = _Profile(voxels), voxels.origin[2] - HALVES[2]
    levels, areas, counts, band = profile.levels, profile.areas, profile.counts, profile.band
    large = [z for z in levels if areas[z] >= _LARGE * areas.max()]
    large = large or [int(np.searchsorted(counts.cumsum(), counts.sum() / 100))]
    ground = next((z for z in large if profile.is_a_mirror(z)), None)
    if ground is None:
        ground, bottom = large[0], max(large[0] - round(_DEEP / voxels.size), 1)
        if areas[:bottom].max() * voxels.size**2 > _SUNKEN or not counts[:bottom].any():
            bottom = 0
    else:
        bottom = ground - band

    floors = [ground]
    for z in levels:
        rise = z - floors[-1]
        if rise >= profile.headroom and profile.bears_a_room(z):
            floors.append(z)
        elif len(floors) > 1 and 0 < rise <= _SLAB / voxels.size:
            # Was that a ceiling? Walls stop at one and start again, but they pass a table.
            between = counts[floors[-1] + band : z - band + 1]
            filled = between.min() / max(profile.walls(z), 1) if len(between) >= band else 0
            share = areas[z] / areas[floors[-1]]
            if (filled < 0.4 and share > 0.2) or (filled < 0.9 and share > 0.7):
                floors[-1] = z
    return Storeys(tuple(z + shift for z in floors), bottom + shift if bottom else None)


def heights(voxels: Voxels) -> Tensor:
    """[V] z cells in the map's frame."""
    return (voxels.keys & Y_STEP - 1) + (voxels.origin[2] - HALVES[2])
