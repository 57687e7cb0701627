"""Each CPU kernel beside its twin, on seeded inputs from none to thousands of rows."""

import pytest
import torch
from torch.utils._pytree import tree_leaves

from ipca_ros.method.architecture import NetworkConfig, PartsConfig
from ipca_ros.method.linking import average_linkage
from ipca_ros.method.model.ipn import neighbourhoods
from ipca_ros.method.model.pairs import pair_inputs
from ipca_ros.method.parts import edge_weights, felzenszwalb
from ipca_ros.ops.cells import cell_keys, cell_means, cell_sums, pack_points
from ipca_ros.ops.comparing import same_rows
from ipca_ros.ops.conv import project
from ipca_ros.ops.dispatch import twins_only
from ipca_ros.ops.extents import bounds, outlines
from ipca_ros.ops.graph import keep_edges, lowest_nodes
from ipca_ros.ops.grid import coarsen
from ipca_ros.ops.keys import pack
from ipca_ros.ops.neighbours import pairs_within
from ipca_ros.ops.norm import Norm, norm_relu
from ipca_ros.ops.normals import estimate_normals
from ipca_ros.ops.rulebook import neighbour_table
from ipca_ros.ops.segments import max_of_rows, segment_count, segment_max, segment_sum
from ipca_ros.ops.sorting import distinct, distinct_valid, number_keys, sort_keys


def keys(n):
    return pack(torch.randint(-9, 9, (n, 3)), torch.randint(3, (n,)))


def edges(n):
    return *torch.randint(50, (2, n)), torch.rand(n).round(decimals=1)


def odd_points(n):
    xyz = torch.randn(n, 3)
    xyz[::7, 0], xyz[1::7, 1], xyz[2::7, 2] = torch.nan, -torch.inf, 1e30
    return xyz


def surface(n):
    xyz = torch.rand(n, 3) * torch.tensor([1, 1, 0.02])
    return xyz, *pairs_within(0.1, xyz)


def graph(n):
    """With enough nodes for several rounds of merging."""
    return n // 4 + 1, *torch.randint(n // 4 + 1, (2, n))


def two_maps(n):
    old, values = torch.arange(n + 1) * 2, torch.rand(2, n + 1, 3)
    rows = torch.randperm(n + 1)[: n // 2 + 1].sort().values
    moved = values[:, rows] + 0.01 * (torch.rand(2, len(rows), 3) < 0.05)
    return old[rows] + (rows % 7 == 3), list(moved), old, list(values)


ARGUMENTS = {
    distinct_valid: lambda n: [torch.where(torch.rand(n) < 0.2, -1, keys(n))],
    number_keys: lambda n: [keys(n) - keys(n)],
    coarsen: lambda n: [keys(n).unique()],
    pack_points: lambda n: [torch.randn(n, 3) * 9 ** (8 * torch.rand(n, 1)), 0.3, edges(n)[0] - 1],
    felzenszwalb: lambda n: [*graph(n), edges(n)[2], PartsConfig(merging=0.3, min_voxels=3)],
    average_linkage: lambda n: [*graph(n), torch.rand(n, 2).double() + torch.tensor([0, 0.5]), 0.5],
    lowest_nodes: lambda n: [3000, *torch.randint(3000, (2, n))],
    keep_edges: lambda n: [torch.rand(n) < 0.5, *edges(n)[:2]],
    segment_count: lambda n: [edges(n)[0], 60],
    segment_sum: lambda n: [torch.randn(n, 21), edges(n)[0], 60],
    segment_max: lambda n: [torch.randn(n, 21) - 2, edges(n)[0], 60],
    project: lambda n: [torch.randn(n, 21), torch.randn(40, 21)],
    neighbourhoods: lambda n: [
        torch.rand(500, 3) / 2,
        torch.randint(500, (n // 20 + 1, 16)),
        NetworkConfig(),
    ],
    pair_inputs: lambda n: [torch.randn(50, 21), torch.randint(50, (2, n)), torch.rand(3, n)],
    same_rows: two_maps,
    outlines: lambda n: [
        torch.randn(n + 1, 3),
        torch.randint(3, (n + 1,)).int(),
        4,
        torch.randn(2, 9),
    ],
    bounds: lambda n: [
        torch.randn(n, 3),
        edges(n)[0] - 1,
        torch.randint(5, (50,)).int(),
        torch.randn(6, 3, 3).double(),
        n // 2,
    ],
    distinct: lambda n: [keys(n) - 1],
    sort_keys: lambda n: [keys(n)],
    neighbour_table: lambda n: [keys(n).unique()],
    cell_keys: lambda n: [odd_points(n), 9 * torch.randn(3, 4).double()],
    cell_sums: lambda n: [torch.randn(n, 3), torch.rand(n, 3).mul(255).byte(), edges(n)[0] - 1, 50],
    cell_means: lambda n: [torch.rand(n, 7).double() + 1, torch.randn(3, 4).double(), 0.05],
    edge_weights: lambda n: [torch.randn(50, 9), *edges(n)[:2], 2.0, 0.3],
    estimate_normals: surface,
    max_of_rows: lambda n: [torch.randn(50, 21), torch.randint(50, (n, 5))],
    norm_relu: lambda n: [torch.randn(n, 21), Norm(*torch.rand(4, 21))],
}


@pytest.mark.parametrize("rows", [0, 1, 3, 2000])
@pytest.mark.parametrize("primitive", ARGUMENTS, ids=lambda each: each.__name__)
@torch.no_grad()
def test_a_kernel_equals_its_twin(primitive, rows, threads):
    arguments = ARGUMENTS[primitive](rows)
    with twins_only():
        wanted = primitive(*arguments)
    got = primitive.kernels["cpu"](*arguments)
    if primitive is outlines:
        got, wanted = got[1:], wanted[1:]
    if primitive is bounds:
        got, wanted = ([each[1:] for each in result] for result in (got, wanted))
    for ours, theirs in zip(tree_leaves(got), tree_leaves(wanted), strict=True):
        tolerance = 1e-4 if torch.as_tensor(ours).is_floating_point() else 0
        torch.testing.assert_close(ours, theirs, rtol=tolerance, atol=tolerance)


def test_the_hash_table_grows():
    many = torch.randint(1 << 62, (400_000,)).repeat(2)
    assert all(map(torch.equal, distinct(many), distinct.twin(many)))


def test_no_kernel_runs_among_twins_only(monkeypatch):
    monkeypatch.setitem(distinct.kernels, "cpu", lambda _: "kernel")
    with twins_only():
        assert distinct(torch.tensor([3, 3]))[0].tolist() == [3]
    assert distinct(torch.tensor([3, 3])) == "kernel"


def test_the_twins_sums_of_georeferenced_points_do_not_depend_on_their_order():
    """A GPU runs the twin, and adds in any order."""
    xyz = torch.rand(5000, 3, dtype=torch.float64) + torch.tensor([5e5, 4e6, 100])
    cell, order = torch.randint(20, (5000,)), torch.randperm(5000)
    once, again = (cell_sums.twin(xyz[rows], None, cell[rows], 20) for rows in (slice(None), order))
    assert torch.equal(once, again)
