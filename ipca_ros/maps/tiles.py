"""A large map in tiles. A tile owns a rectangle of columns, and also sees a margin around it.

Margins are computed twice, so tiles are as few and as square as their limits allow.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from ipca_ros.basics.device import upload
from ipca_ros.maps.column_grid import ColumnGrid
from ipca_ros.maps.joining import Seen, join
from ipca_ros.method.pipeline import FEW
from ipca_ros.method.results import Labels
from ipca_ros.method.voxels import ORIGIN_STEP, Voxels
from ipca_ros.ops.keys import COLUMN_STEP, GROUP_STEP, HALVES

# Counts of voxels are for voxels of 5 cm, and follow the area of a voxel's face.
WHOLE = 100_000  # about three rooms; a smaller map is taken in one piece
TILE = 110_000  # that a tile owns at most; with more, a layer outgrows the blocks that malloc keeps
GPU_BATCH = 1_000_000  # in the tiles that a GPU takes at once, which is about 1 GB
MARGIN = 0.6  # metres
_WHOLE_EXTENT = 200  # metres; far corners of a map have nothing to tell each other
_BATCH_TILES = 64  # Each tile needs a group of keys for each class.

Labeller = Callable[[Voxels], Labels]
Progress = Callable[[Sequence[Any]], Iterable[Any]]  # wraps the batches of tiles


@dataclass(frozen=True, eq=False)
class _Tile:
    number: int
    columns: np.ndarray  # ascending rows of those that it sees
    voxels: int  # that it sees


def _scaled(count: float, voxels: Voxels) -> float:
    return count * (0.05 / voxels.size) ** 2


def extent(voxels: Voxels) -> float:
    """About the most metres that the voxels span along x or y."""
    some = voxels.xyz[:: 1 + len(voxels.keys) // 1000, :2]
    return float((some.amax(0) - some.amin(0)).max())


def fits_whole(voxels: Voxels) -> bool:
    return len(voxels.keys) <= _scaled(WHOLE, voxels) and extent(voxels) < _WHOLE_EXTENT


def _cut(
    rows: np.ndarray, xy: np.ndarray, sizes: np.ndarray, most: float, side: float
) -> list[np.ndarray]:
    """Columns in pieces of at most so many voxels and columns a side, by cuts across the longer."""
    low, lengths = xy[rows].min(0), np.ptp(xy[rows], axis=0) + 1
    axis = lengths.argmax()
    for_size, for_side = math.ceil(sizes[rows].sum() / most), math.ceil(lengths[axis] / side)
    pieces = max(for_size, for_side)
    if pieces == 1 or lengths[axis] == 1:
        return [rows]
    along, share = xy[rows, axis] - low[axis], pieces // 2 / pieces
    if for_size >= for_side:
        totals = np.bincount(along, sizes[rows]).cumsum()
        cut = min(totals.searchsorted(share * totals[-1]) + 1, lengths[axis] - 1)
    else:
        cut = round(share * lengths[axis])
    halves = rows[along < cut], rows[along >= cut]
    # A cut falls between columns, so without some slack a half could need one piece more.
    most *= 1.02
    return [piece for half in halves for piece in _cut(half, xy, sizes, most, side)]


def _batches(tiles: Sequence[_Tile], most: float) -> list[list[_Tile]]:
    """Runs of tiles with at most so many voxels together. A larger tile goes alone."""
    batches: list[list[_Tile]] = []
    room = 0.0
    for tile in tiles:
        if tile.voxels > room or len(batches[-1]) == _BATCH_TILES:
            batches.append([])
            room = most
        batches[-1].append(tile)
        room -= tile.voxels
    return batches


def _label_batch(voxels: Voxels, columns: ColumnGrid, tiles: list[_Tile], label: Labeller) -> Seen:
    """The tiles go through the method together, each in its own group of keys."""
    device, xy = voxels.keys.device, columns.xy
    # Voxels and columns both sort by x first, so the tiles lie within one run of the voxels.
    least = min(xy[tile.columns[0], 0] for tile in tiles)
    greatest = max(xy[tile.columns[-1], 0] for tile in tiles)
    ends = columns.keys.searchsorted([least * COLUMN_STEP, (greatest + 1) * COLUMN_STEP])
    run = slice(*(int(columns.sizes[:end].sum()) for end in ends))
    inside = torch.stack([columns.voxels_of(tile.columns, run) for tile in tiles])
    group, rows = torch.nonzero(inside).T
    rows = rows + run.start
    part = voxels.subset(rows)

    # Each tile has its own origin in x and y, so that cells finer than its voxels have keys too.
    corners = np.zeros((len(tiles), 3), np.int64)
    for corner, tile in zip(corners, tiles, strict=True):
        cells = (xy[tile.columns].min(0) << columns.bits) - HALVES[:2]
        corner[:2] = cells // ORIGIN_STEP * ORIGIN_STEP
    xyz = part.xyz - upload(corners * voxels.size, device, np.float32).index_select(0, group)
    labels = label(replace(part, keys=part.keys + group * GROUP_STEP, xyz=xyz))
    numbers = upload([tile.number for tile in tiles], device, np.int32)
    return Seen(rows, numbers.index_select(0, group), labels)


def label_in_tiles(
    voxels: Voxels, side: float, batch: float, label: Labeller, progress: Progress
) -> Labels | None:
    """In tiles of at most `side` metres, of which those with `batch` voxels together run at once.

    None if no tile has more than a few strays.
    """
    columns = ColumnGrid.of(voxels)
    every, longest = np.arange(len(columns.keys)), max(side, 2 * MARGIN) / columns.width
    owner, tiles = np.empty(len(every), np.int32), []
    pieces = _cut(every, columns.xy, columns.sizes, _scaled(TILE, voxels), round(longest))
    for number, own in enumerate(pieces):
        owner[own] = number
        seen = columns.near(columns.keys[own], MARGIN)
        tiles.append(_Tile(number, seen, int(columns.sizes[seen].sum())))
    batches = _batches([tile for tile in tiles if tile.voxels >= FEW], _scaled(batch, voxels))
    found = [_label_batch(voxels, columns, each, label) for each in progress(batches)]
    owners = upload(owner, voxels.keys.device).index_select(0, columns.of_voxel)
    return join(owners, found) if found else None
