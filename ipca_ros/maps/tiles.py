"""A large map in tiles, on a grid that is fixed to the map's frame.

The map is cut into columns as wide as the margin. A tile owns a square of columns
and also sees the ring around them. Its result depends on nothing else, so it is kept under a digest
of what it saw, and is used again for as long as the map stays the same there.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ipca_ros.maps.joining import join
from ipca_ros.method.results import Labels
from ipca_ros.method.voxels import ORIGIN_STEP, Voxels
from ipca_ros.ops.keys import pack, unpack
from ipca_ros.ops.segments import segment_sum
from ipca_ros.ops.sorting import distinct, sort_keys

WHOLE = 100_000  # voxels of 5 cm, about three rooms; a smaller map is taken in one piece
_WHOLE_EXTENT = 200  # metres; far corners of a map have nothing to tell each other
MARGIN = 0.6  # metres

Labeller = Callable[[Voxels], Labels]
Progress = Callable[[Sequence[Any]], Iterable[Any]]  # wraps the tiles that are to be computed
TileCache = dict[tuple[Any, ...], Labels]

_MIXERS = (np.random.default_rng(0).integers(1 << 62, size=10) | 1).tolist()


@dataclass(frozen=True)
class _Tile:
    name: tuple[Any, ...]  # its place, its size and the digest of what it sees
    columns: list[int]  # its own, then those of its margin
    own: int  # voxels


def _digests(voxels: Voxels, cells: Tensor) -> Tensor:
    """[V] int64 hashes of all that is known of each voxel, whatever the map's origin."""
    values = [cells, voxels.within.view(torch.int32)]
    if voxels.rgb is not None:
        values.append(voxels.rgb.view(torch.int32))
    mixed = torch.zeros_like(voxels.keys)
    for column, factor in zip((c for each in values for c in each.T), _MIXERS[1:], strict=False):
        mixed.add_(column, alpha=factor)
    mixed = mixed.bitwise_xor_(mixed >> 32).mul_(_MIXERS[0])
    return mixed.bitwise_xor_(mixed >> 29)


def _tiles(places: list[list[int]], sizes: list[int], digests: list[int], span: int) -> list[_Tile]:
    """From each column's x and y. `span` columns make a tile's side."""
    own, margin = defaultdict(list), defaultdict(list)
    for column, (x, y) in enumerate(places):
        home = x // span, y // span
        own[home].append(column)
        for seen_by in product(*({(at - 1) // span, (at + 1) // span} for at in (x, y))):
            if seen_by != home:
                margin[seen_by].append(column)
    tiles = []
    for place, columns in own.items():
        seen = columns + margin[place]
        name = *place, span, sum(digests[column] for column in seen)
        tiles.append(_Tile(name, seen, sum(sizes[column] for column in columns)))
    return tiles


def _label_tile(voxels: Voxels, cells: Tensor, rows: Tensor, label: Labeller) -> Labels:
    """The labels of these [R] rows, in their order."""
    rows, order = rows.sort()
    cells, part = cells.index_select(0, rows), voxels.subset(rows)
    corner = cells.amin(0) // ORIGIN_STEP * ORIGIN_STEP
    cells = cells - corner
    xyz, origin = ((cells + 0.5 + part.within) * voxels.size).contiguous(), tuple(corner.tolist())
    return label(replace(part, keys=pack(cells), xyz=xyz, origin=origin)).spread(order, len(order))


def fits_whole(voxels: Voxels) -> bool:
    if len(voxels.keys) > WHOLE * (0.05 / voxels.size) ** 2:
        return False
    some = voxels.xyz[:: 1 + len(voxels.keys) // 1000]
    return bool((some.amax(0) - some.amin(0)).max() < _WHOLE_EXTENT)


def label_in_tiles(
    voxels: Voxels, side: float, label: Labeller, cache: TileCache, progress: Progress
) -> Labels:
    """`side` is in metres. Only this map's tiles stay in the `cache`."""
    cells = unpack(voxels.keys) + voxels.keys.new_tensor(voxels.origin)
    width = round(MARGIN / voxels.size)
    # Columns count from the origin's, which keeps their keys within range.
    first = cells.new_tensor(voxels.origin) // width
    places = cells // width - first
    places[:, 2] = 0
    keys, column = distinct(pack(places))
    sizes = torch.bincount(column).tolist()
    tiles = _tiles(
        (unpack(keys) + first)[:, :2].tolist(),
        sizes,
        segment_sum(_digests(voxels, cells), column, len(keys)).tolist(),
        max(round(side / MARGIN), 2),
    )

    of_column = sort_keys(column)[1].int().split(sizes)
    rows = {tile.name: torch.cat([of_column[each] for each in tile.columns]) for tile in tiles}
    for name in cache.keys() - rows.keys():
        del cache[name]
    for tile in progress([tile for tile in tiles if tile.name not in cache]):
        cache[tile.name] = _label_tile(voxels, cells, rows[tile.name], label)
    return join(len(column), [(rows[tile.name], tile.own, cache[tile.name]) for tile in tiles])
