"""Labelling a level map within the memory that there is: whole, or in tiles that are joined."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from ipca_ros.maps import tiles
from ipca_ros.maps.tiles import Labeller, Progress, TileCache
from ipca_ros.method.results import Labels
from ipca_ros.method.voxels import Voxels


@contextmanager
def as_memory_error() -> Iterator[None]:
    """torch's allocators raise a RuntimeError."""
    try:
        yield
    except RuntimeError as error:
        if not re.search("out of memory|can't allocate", str(error)):
            raise
        raise MemoryError("out of memory") from error


@dataclass
class Tiling:
    """What one mapper's maps leave for the next: the tiles, and how large they may be."""

    cache: TileCache = field(default_factory=dict)
    largest: float = np.inf  # metres of tile for which there was memory
    shortages: int = 0  # maps on which memory ran out
    wait: int = 0  # maps until the usual size is tried again

    def label(
        self, voxels: Voxels, side: float, label: Labeller, progress: Progress, notes: list[str]
    ) -> Labels:
        """In tiles of `side` metres. When memory runs out they are halved, with a note."""
        if self.wait:
            self.wait -= 1
        else:
            self.largest = np.inf
        tried = self.largest
        while True:
            whole = tiles.fits_whole(voxels) and self.largest == np.inf
            side = min(side, self.largest)
            try:
                with as_memory_error():
                    if whole:
                        self.cache.clear()
                        return label(voxels)
                    return tiles.label_in_tiles(voxels, side, label, self.cache, progress)
            except MemoryError:
                if not whole and side <= 2 * tiles.MARGIN:
                    raise
            if self.largest == tried:
                # Each new try costs a full run, so they get rarer if memory stays short.
                self.wait, self.shortages = 4**self.shortages - 1, self.shortages + 1
            self.largest = side if whole else max(side / 2, 2 * tiles.MARGIN)
            notes.append(f"memory ran out, so tiles are now {self.largest:.1f} m wide")
