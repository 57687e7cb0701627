"""Where a map of scans has changed since the model last looked, block by block."""

import numpy as np

from ipca_ros.maps.columns import Columns
from ipca_ros.maps.scans.chunks import BLOCK, SIDE
from ipca_ros.maps.scans.corrections import Clock
from ipca_ros.maps.scans.grid import Grid, Key, by_chunk

_NOTICEABLE = 6  # changes in a block; the face of a 20 cm thing makes about ten
_URGENT = 1000  # changes that are counted for a block which is to be looked at again


class Changes:
    """It is true while any block has noticeable ones."""

    def __init__(self, grid: Grid, clock: Clock) -> None:
        self._grid, self._clock = grid, clock
        self._since: dict[Key, int] = {}  # the chunks that have such blocks, and since which tick

    def __bool__(self) -> bool:
        return bool(self._since)

    def note(self, key: Key) -> None:
        """A chunk's cells have changed, or it was dropped."""
        if key not in self._grid.chunks:
            self._since.pop(key, None)
        elif key not in self._since and self._grid.chunks[key].changes.max() >= _NOTICEABLE:
            self._since[key] = self._clock.tick

    def blocks(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The [B, 3] middles of the blocks with noticeable changes, how many, and for how long."""
        rows = [np.zeros((0, 5))]
        for key, since in self._since.items():
            changes = self._grid.chunks[key].changes
            blocks = np.argwhere(changes >= _NOTICEABLE)
            middles = self._grid.metres(key, (blocks + 0.5) * BLOCK)
            waited = np.full(len(blocks), self._clock.tick - since)
            rows.append(np.column_stack([middles, changes[tuple(blocks.T)], waited]))
        table = np.concatenate(rows)
        return table[:, :3], table[:, 3], table[:, 4]

    def settle(self, bounds: Columns) -> None:
        """The blocks whose middles lie in some columns have been looked at."""
        middles = (np.indices((SIDE // BLOCK,) * 3).reshape(3, -1).T + 0.5) * BLOCK
        for key in self._grid.within(bounds):
            changes = self._grid.chunks[key].changes.reshape(-1)
            changes[bounds.hold(self._grid.metres(key, middles))] = 0
            if changes.max() < _NOTICEABLE:
                self._since.pop(key, None)

    def stir(self, xyz: np.ndarray | None = None) -> None:
        """The blocks at [N, 3] metres, or else all that have cells, want another look."""
        if xyz is None:
            places = {
                key: each.cells["xyz"][each.alive()] for key, each in self._grid.chunks.items()
            }
        else:
            places = {key: within for key, _, within in by_chunk(xyz / np.float64(self._grid.cell))}
        for key, within in places.items():
            if key in self._grid.chunks and len(within):
                blocks = (within // BLOCK).astype(int).clip(0, SIDE // BLOCK - 1)
                self._grid.chunks[key].changes[tuple(blocks.T)] += _URGENT
                self._since.setdefault(key, self._clock.tick)
