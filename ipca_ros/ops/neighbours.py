"""Pairs of points that lie close together."""

import numpy as np
import torch
from numba import njit, prange
from torch import Tensor

from ipca_ros.ops.bridge import share_threads, view
from ipca_ros.ops.keys import COLUMNS, pack


def pairs_within(
    radius: float,
    queries: Tensor,
    query_groups: Tensor | int = 0,
    points: Tensor | None = None,
    point_groups: Tensor | int = 0,
) -> tuple[Tensor, Tensor]:
    """[E] rows of `queries` [Q, 3] and [E] rows of `points` [N, 3] that are closer than `radius`.

    Only members of one group pair up. Without `points` the queries pair with each other, both ways,
    and each with itself. Time and memory follow the number of pairs.
    """
    query_keys, query_order = pack((queries / radius).floor(), query_groups).sort(stable=True)
    queries = queries.index_select(0, query_order)
    if points is None:
        points, keys, order = queries, query_keys, query_order
    else:
        keys, order = pack((points / radius).floor(), point_groups).sort(stable=True)
        points = points.index_select(0, order)
    search = sorted_pairs if queries.device.type == "cpu" else sorted_pairs_twin
    first, second = search(queries, query_keys, points, keys, radius)
    return query_order.index_select(0, first), order.index_select(0, second)


def sorted_pairs_twin(
    queries: Tensor, query_keys: Tensor, points: Tensor, keys: Tensor, radius: float
) -> tuple[Tensor, Tensor]:
    """The pairs among points that are sorted by the keys of their cells of size `radius`."""
    middles = (query_keys[:, None] + keys.new_tensor(COLUMNS)).flatten()
    starts = torch.searchsorted(keys, middles - 1)
    sizes = torch.searchsorted(keys, middles + 1, right=True) - starts
    run = torch.repeat_interleave(sizes)
    second = torch.arange(len(run), device=keys.device) + (starts - sizes.cumsum(0) + sizes)[run]
    first = run // len(COLUMNS)
    near = (queries[first] - points[second]).square().sum(1) < radius**2
    return first[near], second[near]


def sorted_pairs(
    queries: Tensor, query_keys: Tensor, points: Tensor, keys: Tensor, radius: float
) -> tuple[Tensor, Tensor]:
    """The CPU kernel for `sorted_pairs_twin`: one pass counts, and the next one writes."""
    arrays = view(queries), view(query_keys), view(points), view(keys), np.array(COLUMNS)
    search = (*arrays, np.float32(radius**2), share_threads())
    ends = np.zeros(len(queries) + 1, np.int64)
    _search(*search, ends, np.empty((2, 0), np.int64))
    ends = ends.cumsum()
    pairs = np.empty((2, ends[-1]), np.int64)
    if ends[-1]:
        _search(*search, ends, pairs)
    return torch.from_numpy(pairs[0]), torch.from_numpy(pairs[1])


@njit(cache=True, parallel=True, nogil=True)
def _search(
    queries: np.ndarray,
    query_keys: np.ndarray,
    points: np.ndarray,
    keys: np.ndarray,
    columns: np.ndarray,
    squared_radius: np.float32,
    threads: int,
    ends: np.ndarray,
    pairs: np.ndarray,
) -> None:
    writing = pairs.shape[1] > 0
    share = (len(queries) + threads - 1) // threads
    for thread in prange(threads):
        starts, stops = np.zeros(9, np.int64), np.zeros(9, np.int64)
        first = int(np.int64(thread)) * share
        for query in range(first, min(first + share, len(queries))):
            x, y, z = queries[query, 0], queries[query, 1], queries[query, 2]
            count = ends[query] if writing else 0
            for column in range(9):
                middle, start, stop = (
                    query_keys[query] + columns[column],
                    starts[column],
                    stops[column],
                )
                while start < len(keys) and keys[start] < middle - 1:
                    start += 1
                while stop < len(keys) and keys[stop] <= middle + 1:
                    stop += 1
                starts[column], stops[column] = start, stop
                for point in range(start, stop):
                    dx, dy, dz = points[point, 0] - x, points[point, 1] - y, points[point, 2] - z
                    # Written before the test, which is then no branch to mispredict.
                    if writing and count < ends[query + 1]:
                        pairs[0, count], pairs[1, count] = query, point
                    count += dx * dx + dy * dy + dz * dz < squared_radius
            if not writing:
                ends[query + 1] = count
