"""A large map in tiles, on a grid that is fixed to the map's frame.

The map is cut into columns as wide as the margin, storey by storey. A tile owns a square of columns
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
from ipca_ros.maps.storeys import Storeys
from ipca_ros.method.labels import Labeller, Labels
from ipca_ros.method.voxels import ORIGIN_STEP, Voxels
from ipca_ros.ops.keys import pack, unpack
from ipca_ros.ops.segments import segment_sum
from ipca_ros.ops.sorting import distinct, sort_keys

WHOLE = 100_000  # voxels of 5 cm, about three rooms; each storey of a smaller map is one tile
MARGIN = 0.6  # metres

Progress = Callable[[Sequence[Any]], Iterable[Any]]  # wraps the tiles that are to be computed
TileCache = dict[tuple[Any, ...], Labels]

_MIXERS = (np.random.default_rng(0).integers(1 << 62, size=10) | 1).tolist()


@dataclass(frozen=True)
class _Tile:
    name: tuple[Any, ...]  # its place, its floor and the digest of what it sees
    floor: int  # z cell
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


def _tiles(
    places: list[list[int]], sizes: list[int], digests: list[int], floors: Sequence[int], span: int
) -> list[_Tile]:
    """From each column's x, y and storey. `span` columns make a tile's side."""
    own, margin = defaultdict(list), defaultdict(list)
    for column, (x, y, storey) in enumerate(places):
        home = x // span, y // span, storey
        own[home].append(column)
        for seen_by in product(
            *({(at - 1) // span, (at + 1) // span, at // span} for at in (x, y))
        ):
            if seen_by != home[:2]:
                margin[(*seen_by, storey)].append(column)
    tiles = []
    for place, columns in own.items():
        seen, floor = columns + margin[place], floors[place[2]]
        name = *place[:2], span, floor, sum(digests[column] for column in seen)
        tiles.append(_Tile(name, floor, seen, sum(sizes[column] for column in columns)))
    return tiles


def _label_tile(voxels: Voxels, cells: Tensor, rows: Tensor, floor: int, label: Labeller) -> Labels:
    """Of these [R] rows, in their order."""
    rows, order = rows.sort()
    cells, part = cells.index_select(0, rows), voxels.subset(rows)
    corner = cells.amin(0) // ORIGIN_STEP * ORIGIN_STEP
    cells = cells - corner
    xyz, origin = ((cells + 0.5 + part.within) * voxels.size).contiguous(), tuple(corner.tolist())
    tile = replace(part, keys=pack(cells), xyz=xyz, origin=origin)
    return label(tile, (floor + 0.5 - origin[2]) * voxels.size).spread(order, len(order))


def label_in_tiles(
    voxels: Voxels, storeys: Storeys, side: float | None, label: Labeller,
    cache: TileCache, progress: Progress,
) -> Labels:  # fmt: skip
    """`side` is in metres; without it a storey is one tile. Only this map's stay in the `cache`."""
    whole = side is None
    if whole and len(storeys.floors) == 1:
        cache.clear()
        return label(voxels, None)

    cells = unpack(voxels.keys) + voxels.keys.new_tensor(voxels.origin)
    width = round(MARGIN / voxels.size)
    first = [0 if whole else at // width for at in voxels.origin[:2]]
    # Keys of x, y and storey. Columns count from the origin's, which keeps them within range.
    x, y = (cells[:, axis] // width * (not whole) - first[axis] for axis in (0, 1))
    cuts = cells.new_tensor(storeys.cuts(voxels.size))
    storey = torch.bucketize(cells[:, 2].contiguous(), cuts, right=True)
    keys, column = distinct(pack(torch.stack([x, y, storey]).T))
    sizes = torch.bincount(column).tolist()
    tiles = _tiles(
        (unpack(keys) + keys.new_tensor([*first, 0])).tolist(),
        sizes,
        segment_sum(_digests(voxels, cells), column, len(keys)).tolist(),
        storeys.floors,
        max(round((side or 0) / MARGIN), 2),
    )

    of_column = sort_keys(column)[1].int().split(sizes)
    rows = {tile.name: torch.cat([of_column[each] for each in tile.columns]) for tile in tiles}
    for name in cache.keys() - rows.keys():
        del cache[name]
    for tile in progress([tile for tile in tiles if tile.name not in cache]):
        cache[tile.name] = _label_tile(voxels, cells, rows[tile.name], tile.floor, label)
    return join(len(column), [(rows[tile.name], tile.own, cache[tile.name]) for tile in tiles])
