"""A map seen from above, as upright columns of voxels. Tiles and updates are planned on these."""

import math
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from ipca_ros.basics.device import download, upload
from ipca_ros.method.voxels import Voxels
from ipca_ros.ops.keys import COLUMN_STEP, column_of
from ipca_ros.ops.segments import segment_count
from ipca_ros.ops.sorting import distinct_valid

_WIDTH = 0.2  # metres, about; narrower columns follow a change more closely, but are more


@dataclass(frozen=True, eq=False)
class ColumnGrid:
    keys: np.ndarray  # [C] sorted, as `column_of` gives them
    sizes: np.ndarray  # [C] voxels
    of_voxel: Tensor  # [V] rows of the columns, on the voxels' device
    bits: int  # A column is 2**bits voxels wide.
    width: float  # metres

    @classmethod
    def of(cls, voxels: Voxels) -> "ColumnGrid":
        bits = max(round(math.log2(_WIDTH / voxels.size)), 0)
        keys, of_voxel = distinct_valid(column_of(voxels.keys, bits))
        on_host, sizes = download(keys, segment_count(of_voxel, len(keys)))
        return cls(on_host, sizes, of_voxel, bits, voxels.size * 2**bits)

    @property
    def xy(self) -> np.ndarray:
        """[C, 2] in widths of a column."""
        return np.stack(np.divmod(self.keys, COLUMN_STEP), 1)

    def near(self, keys: np.ndarray, metres: float) -> np.ndarray:
        """The ascending rows of the columns within so many metres, along x and y, of some keys."""
        reach = math.ceil(round(metres / self.width, 6))
        steps = np.arange(-reach, reach + 1)[:, None]
        for step in (1, COLUMN_STEP):
            keys = np.sort(keys + steps * step, axis=None)
            keys = keys[np.diff(keys, prepend=keys[:1] - 1) > 0]
        rows = self.keys.searchsorted(keys)
        return rows[self.keys.take(rows, mode="clip") == keys]

    def voxels_of(self, rows: np.ndarray, among: slice = slice(None)) -> Tensor:
        """Whether each of the voxels, or of a run of them, lies in these rows of the columns."""
        chosen = np.zeros(len(self.keys), bool)
        chosen[rows] = True
        return upload(chosen, self.of_voxel.device).index_select(0, self.of_voxel[among])
