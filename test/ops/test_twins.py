"""Each CPU kernel beside its twin, on seeded inputs from none to thousands of rows."""

import pytest
import torch

from ipca_ros.method.parts import edge_weights
from ipca_ros.ops.cells import cell_keys, cell_means, cell_sums
from ipca_ros.ops.dispatch import twins_only
from ipca_ros.ops.graph import cheapest_edges, contract
from ipca_ros.ops.keys import pack
from ipca_ros.ops.neighbours import pairs_within
from ipca_ros.ops.norm import Norm, norm_relu
from ipca_ros.ops.normals import estimate_normals
from ipca_ros.ops.rulebook import neighbour_table
from ipca_ros.ops.segments import max_of_rows
from ipca_ros.ops.sorting import distinct, sort_keys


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


ARGUMENTS = {
    distinct: lambda n: [keys(n) - 1],
    sort_keys: lambda n: [keys(n)],
    neighbour_table: lambda n: [keys(n).unique()],
    cell_keys: lambda n: [odd_points(n), 9 * torch.randn(3, 4).double()],
    cell_sums: lambda n: [torch.randn(n, 3), torch.rand(n, 3).mul(255).byte(), edges(n)[0], 50],
    cell_means: lambda n: [torch.rand(n, 7).double() + 1, torch.randn(3, 4).double(), 0.05],
    cheapest_edges: lambda n: [*edges(n), torch.rand(50)],
    contract: lambda n: [torch.randint(9, (50,)), *edges(n)],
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
    got, wanted = primitive.kernels["cpu"](*arguments), primitive.twin(*arguments)
    exact = primitive not in (cell_means, cell_sums, edge_weights, estimate_normals, norm_relu)
    tolerance = 0 if exact else 1e-4
    torch.testing.assert_close(got, wanted, rtol=tolerance, atol=tolerance)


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
