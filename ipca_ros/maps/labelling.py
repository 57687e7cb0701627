"""Labelling a level map within the memory that there is: whole, or in tiles that are joined."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np

from ipca_ros.maps import tiles
from ipca_ros.maps.tiles import Labeller, Progress
from ipca_ros.maps.updating import Labelled, update
from ipca_ros.method.pipeline import FEW
from ipca_ros.method.results import Labels
from ipca_ros.method.voxels import Voxels

_FLOOR_MARGIN = 2.4  # metres around a change, in which a model that needs the floor can fit it


@contextmanager
def as_memory_error() -> Iterator[None]:
    """torch's allocators raise a RuntimeError."""
    try:
        yield
    except RuntimeError as error:
        if not re.search("out of memory|can't allocate", str(error)):
            raise
        raise MemoryError("out of memory") from error


@dataclass(frozen=True)
class Method:
    """The method, and what may be asked of it."""

    label: Labeller
    classes: int
    # Whether it is told nothing of a voxel's position. It then gives the same for tiles in a batch,
    # and needs to see little around a change.
    positionless: bool


@dataclass
class Tiling:
    """What one mapper's maps leave for the next: the labels, and how large tiles may be."""

    last: Labelled | None = None
    largest: float = np.inf  # metres of tile for which there was memory
    shortages: int = 0  # maps on which memory ran out
    wait: int = 0  # maps until the usual size is tried again

    def label(
        self, voxels: Voxels, side: float, method: Method, progress: Progress, notes: list[str]
    ) -> Labels:
        """In tiles of at most `side` metres, and only where the map differs from the last."""
        if self.wait:
            self.wait -= 1
        else:
            self.largest = np.inf
        anew = partial(self._within_memory, side, method, progress, notes)
        margin = tiles.MARGIN if method.positionless else _FLOOR_MARGIN
        labels = self.last and update(self.last, voxels, margin, anew)
        labels = labels or anew(voxels)
        self.last = Labelled.of(voxels, labels)
        return labels

    def _within_memory(
        self, side: float, method: Method, progress: Progress, notes: list[str], voxels: Voxels
    ) -> Labels:
        """When memory runs out tiles are halved, with a note."""
        tried, nothing = self.largest, partial(Labels.none, voxels.keys, method.classes)
        if len(voxels.keys) < FEW:
            return nothing()
        while True:
            plenty, batch = self.largest == np.inf, 0
            if plenty and method.positionless:
                batch = tiles.GPU_BATCH if voxels.keys.is_cuda else tiles.TILE
            side = min(side, self.largest)
            try:
                with as_memory_error():
                    if plenty and tiles.fits_whole(voxels):
                        return method.label(voxels)
                    labels = tiles.label_in_tiles(voxels, side, batch, method.label, progress)
                    return labels or nothing()
            except MemoryError:
                if not plenty and side <= 2 * tiles.MARGIN:
                    raise
            if self.largest == tried:
                # Each new try costs a full run, so they get rarer if memory stays short.
                self.wait, self.shortages = 4**self.shortages - 1, self.shortages + 1
            self.largest = max(min(side, tiles.extent(voxels)) / 2, 2 * tiles.MARGIN)
            notes.append(f"memory ran out, so tiles are now {self.largest:.1f} m wide")
