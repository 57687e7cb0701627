"""A map of bounded size, from registered scans."""

import numpy as np
import torch

from ipca_ros.cloud import Cloud
from ipca_ros.config import Settings
from ipca_ros.method.voxels import sample_of
from ipca_ros.ops.cells import cell_keys, cell_sums
from ipca_ros.ops.keys import unpack
from ipca_ros.ops.sorting import distinct

_BATCH = 1_000_000  # points that wait, since a merge takes time in proportion to the whole map
_MEMORY = 100  # points after which a cell's mean stands still, so that its tile need not be redone
_CELL = np.dtype([("within", "f4", 3), ("rgb", "f4", 3), ("points", "f4"), ("seen", "u4")])


class VoxelMap:
    """The mean point of each cell. When there are too many, those longest unseen are dropped.

    Nothing is cleared by seeing through it, so what has moved stays where it was too.
    """

    def __init__(
        self, cell: float = Settings.scan_cell, max_cells: int = Settings.max_cells
    ) -> None:
        self._cell, self._max_cells = cell, max_cells
        self._origin: np.ndarray | None = None  # [3] cells; the first scan's middle
        self._keys, self._cells = np.empty(0, np.int64), np.empty(0, _CELL)
        self._waiting: list[Cloud] = []
        self._merges, self._dropped, self._coloured = 0, 0, False

    @property
    def notes(self) -> list[str]:
        full = f"the accumulated map is full, and {self._dropped:,} cells were dropped from it"
        return [f"{full}: raise max_cells or scan_cell"] if self._dropped else []

    def add(self, scan: Cloud) -> None:
        """Points in the map's frame. Those that are not finite, or kilometres off, are left out."""
        if self._origin is None:
            if not len(sample := sample_of(torch.tensor(scan.xyz))):
                return
            self._origin = np.round(np.median(sample, 0) / self._cell)
        self._coloured |= scan.rgb is not None
        rgb = np.zeros(scan.xyz.shape, np.uint8) if scan.rgb is None else scan.rgb.copy()
        self._waiting.append(Cloud((scan.xyz / np.float64(self._cell) - self._origin), rgb))
        if sum(map(len, self._waiting)) >= min(_BATCH, self._max_cells):
            self._merge()

    def cloud(self) -> Cloud:
        """Float32, or float64 if the map is too far from its frame's origin for that."""
        self._merge()
        if self._origin is None:
            return Cloud(np.empty((0, 3), np.float32))
        kind = np.float32 if np.abs(self._origin).max() * self._cell < 2000 else np.float64
        xyz: np.ndarray = unpack(torch.from_numpy(self._keys)).numpy().astype(kind, order="C")
        xyz += self._origin.astype(kind)
        xyz += self._cells["within"]
        xyz *= kind(self._cell)
        return Cloud(xyz, (self._cells["rgb"] + 0.5).astype(np.uint8) if self._coloured else None)

    def _merge(self) -> None:
        waiting, self._waiting = self._waiting, []
        if not waiting:
            return
        xyz, rgb = (
            torch.from_numpy(np.vstack([getattr(scan, name) for scan in waiting]))
            for name in ("xyz", "rgb")
        )
        found, cell = distinct(cell_keys(xyz, torch.eye(3, 4, dtype=torch.float64, device="cpu")))
        sums = cell_sums(xyz, rgb, cell, len(found))[found >= 0].numpy()
        found = found[found >= 0]
        keys, means = found.numpy(), sums[:, :6] / sums[:, 6:]
        means[:, :3] -= unpack(found).numpy()

        rows = self._keys.searchsorted(keys)
        new = rows == self._keys.searchsorted(keys, "right")
        self._keys = np.insert(self._keys, rows[new], keys[new])
        self._cells = np.insert(self._cells.view("V32"), rows[new], bytes(32)).view(_CELL)
        rows += new.cumsum() - new
        self._merges += 1
        cells = self._cells.take(rows)
        share = (sums[:, 6] / (cells["points"] + sums[:, 6]) * (cells["points"] < _MEMORY))[:, None]
        cells["within"] += share * (means[:, :3] - cells["within"])
        cells["rgb"] += share * (means[:, 3:] - cells["rgb"])
        cells["points"] += sums[:, 6]
        cells["seen"] = self._merges
        self._cells.put(rows, cells)

        if (extra := len(self._keys) - self._max_cells) > 0:
            self._dropped += extra
            kept = np.sort(self._cells["seen"].argsort(kind="stable")[extra:])
            self._keys, self._cells = self._keys.take(kept), self._cells.take(kept)
