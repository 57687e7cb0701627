"""Pairs of points that lie close together."""

import numpy as np
import torch
from numba import prange
from torch import Tensor

from ipca_ros.basics.device import upload
from ipca_ros.ops.bridge import share_threads, view
from ipca_ros.ops.cells import pack_points
from ipca_ros.ops.compiling import compiled
from ipca_ros.ops.dispatch import Primitive
from ipca_ros.ops.keys import COLUMNS
from ipca_ros.ops.sorting import sort_keys


def pairs_within(
    radius: float,
    queries: Tensor,
    query_groups: Tensor | int = 0,
    points: Tensor | None = None,
    point_groups: Tensor | int = 0,
) -> tuple[Tensor, Tensor]:
    """[E] rows of `queries` [Q, 3] and [E] rows of `points` [N, 3] that are closer than `radius`.

    Only members of one group pair up, so a point in group -1 is passed over by other queries.
    Without `points` the queries pair with each other, both ways, and each with itself. A query's
    pairs follow one another. Time and memory follow their number.
    """

    def by_cell(xyz: Tensor, groups: Tensor | int) -> tuple[Tensor, Tensor, Tensor]:
        keys, rows = sort_keys(pack_points(xyz, radius, groups))
        return xyz.index_select(0, rows), keys, rows

    asking = by_cell(queries, query_groups)
    return sorted_pairs(
        *asking, *(asking if points is None else by_cell(points, point_groups)), radius
    )


def runs_around(query_keys: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
    """[Q * 9] first rows and lengths of the sorted `keys` in the columns around each query."""
    middles = (query_keys[:, None] + upload(COLUMNS, keys.device)).flatten()
    starts = torch.searchsorted(keys, middles - 1)
    return starts, torch.searchsorted(keys, middles + 1, right=True) - starts


@Primitive
def sorted_pairs(
    queries: Tensor, query_keys: Tensor, query_rows: Tensor,
    points: Tensor, keys: Tensor, rows: Tensor, radius: float,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    """The pairs of rows among points that are sorted by their cells of size `radius`."""
    starts, sizes = runs_around(query_keys, keys)
    run = torch.repeat_interleave(sizes)
    second = torch.arange(len(run), device=keys.device) + (starts - sizes.cumsum(0) + sizes)[run]
    first = run // len(COLUMNS)
    near = torch.nonzero((queries[first] - points[second]).square().sum(1) < radius**2)[:, 0]
    return query_rows[first[near]], rows[second[near]]


@sorted_pairs.on_cpu
def _sorted_pairs(
    queries: Tensor, query_keys: Tensor, query_rows: Tensor,
    points: Tensor, keys: Tensor, rows: Tensor, radius: float,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    arrays = map(view, (queries, query_keys, query_rows, points, keys, rows))
    first, second = _search(share_threads(), np.float32(radius**2), *arrays)
    return torch.from_numpy(first), torch.from_numpy(second)


@compiled(parallel=True, nogil=True)
def _search(
    threads: int, limit: np.float32, queries: np.ndarray, query_keys: np.ndarray,
    query_rows: np.ndarray, points: np.ndarray, keys: np.ndarray, rows: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """Each thread lists the partners of its share of the queries. Then the lists are joined."""
    cuts = [len(queries) * thread // threads for thread in range(threads + 1)]
    partners = [np.empty(0, np.int32) for _ in range(threads)]
    ends = np.empty(len(queries), np.int64)
    for thread in prange(threads):
        low, high = cuts[thread], cuts[thread + 1]
        partners[thread] = _partners(
            queries[low:high], query_keys[low:high], points, keys, limit, ends[low:high]
        )
    starts = [0]
    for each in partners:
        starts.append(starts[-1] + len(each))
    first, second = np.empty(starts[-1], np.int64), np.empty(starts[-1], np.int64)
    for thread in prange(threads):
        listed, start, pair = partners[thread], starts[thread], 0
        for query in range(cuts[thread], cuts[thread + 1]):
            while pair < ends[query]:
                first[start + pair], second[start + pair] = query_rows[query], rows[listed[pair]]
                pair += 1
    return first, second


@compiled(nogil=True)
def _partners(
    queries: np.ndarray, query_keys: np.ndarray, points: np.ndarray, keys: np.ndarray,
    limit: np.float32, ends: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """The near points of one query after another. `ends` gets where each query's stop."""
    found, count, query = np.empty(8 * len(queries) + 256, np.int32), np.uint64(0), 0
    columns = np.array(COLUMNS)
    starts, stops = np.zeros(9, np.uint64), np.zeros(9, np.uint64)
    last, one = np.uint64(len(keys)), np.uint64(1)
    while query < len(queries):
        # Arrays are replaced out here only: within the loop their reference counts would be slow.
        earlier, found = found, np.empty(2 * len(found), np.int32)
        found[:count] = earlier[:count]
        around = np.empty(len(found), np.uint32)  # the points around the current cell
        while query < len(queries):
            key, size = query_keys[query], np.uint64(0)
            for column in range(9):
                middle, start = key + columns[column], starts[column]
                while start < last and keys[start] < middle - 1:
                    start += one
                stop = max(start, stops[column])
                while stop < last and keys[stop] <= middle + 1:
                    stop += one
                starts[column], stops[column] = start, stop
                size += stop - start
            end = query + 1
            while end < len(queries) and query_keys[end] == key:
                end += 1
            if count + size * np.uint64(end - query) + 8 > len(found):
                break
            place = np.uint64(0)
            for column in range(9):
                # Runs are short. Writing eight whatever their length saves a misprediction.
                start, length = starts[column], stops[column] - starts[column]
                for each in range(np.uint64(8)):
                    around[place + each] = start + each
                for each in range(np.uint64(8), length):
                    around[place + each] = start + each
                place += length
            while query < end:
                x, y, z = queries[query, 0], queries[query, 1], queries[query, 2]
                for each in range(size):
                    point = around[each]
                    dx, dy, dz = points[point, 0] - x, points[point, 1] - y, points[point, 2] - z
                    found[count] = point  # before the test, which is then no branch
                    count += np.uint64(dx * dx + dy * dy + dz * dz < limit)
                ends[query] = count
                query += 1
    return found[:count]
