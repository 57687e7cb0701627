"""Pairs of points that lie close together, in Triton.

The twin lists every candidate and then the near ones, and waits for the GPU each time. This kernel
counts each query's pairs, and after one wait for their total it runs again to write them.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from ipca_ros.ops.neighbours import runs_around, sorted_pairs

_BLOCK = 128


@triton.jit(do_not_specialize=["count"])
def pairs_kernel(
    queries: tl.tensor, query_rows: tl.tensor, points: tl.tensor, rows: tl.tensor,
    starts: tl.tensor, sizes: tl.tensor, tally: tl.tensor, first: tl.tensor, second: tl.tensor,
    limit: tl.tensor, count: tl.tensor, WRITE: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """`tally` gets each query's number of pairs, or to WRITE them it has where they start."""
    query = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    real = query < count
    x = tl.load(queries + 3 * query, real, 0.0)
    y = tl.load(queries + 3 * query + 1, real, 0.0)
    z = tl.load(queries + 3 * query + 2, real, 0.0)
    own, place = tl.load(query_rows + query, real, 0), tl.load(tally + query, real, 0)
    for column in range(9):
        point = tl.load(starts + 9 * query + column, real, 0)
        end = point + tl.load(sizes + 9 * query + column, real, 0)
        while tl.max(end - point) > 0:
            live = point < end
            dx = tl.load(points + 3 * point, live, 0.0) - x
            dy = tl.load(points + 3 * point + 1, live, 0.0) - y
            dz = tl.load(points + 3 * point + 2, live, 0.0) - z
            # The products are joined by hand, so that both passes round alike and count alike.
            near = live & (tl.fma(dz, dz, tl.fma(dy, dy, dx * dx)) < limit)
            if WRITE:
                tl.store(first + place, own, near)
                tl.store(second + place, tl.load(rows + point, near, 0), near)
            place += near.to(tl.int64)
            point += 1
    if not WRITE:
        tl.store(tally + query, place, real)


@sorted_pairs.on_cuda
def _sorted_pairs(
    queries: Tensor, query_keys: Tensor, query_rows: Tensor,
    points: Tensor, keys: Tensor, rows: Tensor, radius: float,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    if not len(queries) or not len(points):
        return rows[:0], rows[:0]
    launch = pairs_kernel[(triton.cdiv(len(queries), _BLOCK),)]
    runs = runs_around(query_keys, keys)
    given = queries.contiguous(), query_rows, points.contiguous(), rows, *runs
    counts, limit = torch.zeros_like(query_keys), float(radius) ** 2
    launch(*given, counts, None, None, limit, len(queries), False, _BLOCK)
    ends = counts.cumsum(0)
    total = int(ends[-1])
    first, second = rows.new_empty(total), rows.new_empty(total)
    launch(*given, ends - counts, first, second, limit, len(queries), True, _BLOCK)
    return first, second
