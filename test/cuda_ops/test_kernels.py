import copy

import pytest
import torch
from helpers import TINY

from ipca_ros.method.model.ipca import IPCA
from ipca_ros.ops.conv import sparse_conv
from ipca_ros.ops.dispatch import twins_only
from ipca_ros.ops.graph import cheapest_edges, components
from ipca_ros.ops.grid import SparseGrid
from ipca_ros.ops.keys import pack
from ipca_ros.ops.norm import Norm

precisions = pytest.mark.parametrize(
    ("kind", "tolerance"), [(torch.float32, 1e-4), (torch.float16, 2e-2)], ids=["single", "half"]
)


def grid_on(device, cells=90):
    return SparseGrid(pack(torch.randint(-3, 4, (cells, 3))).unique().to(device))


def assert_agree(got, wanted, tolerance):
    torch.testing.assert_close(got, wanted, rtol=tolerance, atol=tolerance, check_dtype=False)


@precisions
@pytest.mark.parametrize(
    ("step", "inputs", "outputs"), [("within", 6, 5), ("down", 48, 96), ("up", 64, 48)]
)
def test_convolutions_and_gradients_equal_the_twins(
    kernels, device, kind, tolerance, step, inputs, outputs
):
    grid = grid_on(device)
    coarse, down, up = grid.coarser
    rules = {"within": grid.submanifold, "down": down, "up": up}[step].rules
    offsets, rows = rules.sources.shape
    shapes = [(len((coarse if step == "up" else grid).keys), inputs), (offsets, inputs, outputs)]
    given = [torch.randn(shape, device=device) / 3 for shape in (*shapes, *[(rows, outputs)] * 2)]

    def results(conv, kind):
        x, weight, add, upstream = (each.to(kind).requires_grad_() for each in given)
        out = conv(x, weight, rules, None, add)
        return [out, *torch.autograd.grad(out, (x, weight, add), upstream)]

    assert_agree(
        results(kernels[sparse_conv], kind), results(sparse_conv.twin, torch.float64), tolerance
    )


def test_a_gradient_is_summed_over_spans_of_rows(kernels, device):
    x, grad = torch.randn(2, 700, 16, device=device)
    table = torch.randint(-1, 700, (1, 700), dtype=torch.int32, device=device)
    wanted = (x[table[0]] * (table.T >= 0)).T @ grad
    assert_agree(kernels[sparse_conv].weight_gradient(x, grad, table)[0], wanted, 1e-3)


@precisions
@torch.no_grad()
def test_the_fused_norm_leaves_missing_neighbours_at_zero(kernels, device, kind, tolerance):
    rules = grid_on(device).submanifold.rules
    x, weight = torch.randn(rules.sources.shape[1], 20), torch.randn(27, 20, 16) / 10
    x, weight, norm = x.to(device), weight.to(device), Norm(*torch.rand(4, 20).to(device) + 0.5)
    got = kernels[sparse_conv](x.to(kind), weight.to(kind), rules, norm)
    assert got.dtype == kind
    assert_agree(got, sparse_conv.twin(x, weight, rules, norm), tolerance)


@torch.no_grad()
def test_a_unet_in_half_precision_equals_the_twins_in_single(kernels, device, monkeypatch):
    unet, keys = IPCA(TINY).eval().to(device).backbone, grid_on(device, 50).keys
    x = torch.randn(len(keys), 16, device=device)
    with twins_only():
        wanted = unet(x, SparseGrid(keys))
    half = copy.deepcopy(unet)
    half.halve_precision()
    monkeypatch.setitem(sparse_conv.kernels, device.type, kernels[sparse_conv])
    assert_agree(half(x, SparseGrid(keys)), wanted, 2e-2)


@pytest.mark.parametrize("edges", [0, 200, 450, 3000])
def test_graph_kernels_equal_the_twins(kernels, device, edges):
    ends = torch.randint(700, (2, edges), device=device)
    assert_agree(kernels[components](700, *ends), components.twin(700, *ends), 0)
    graph = *ends, torch.rand(edges, device=device).round(decimals=1), torch.rand(700).to(device)
    assert torch.equal(kernels[cheapest_edges](*graph), cheapest_edges.twin(*graph))


def test_a_long_chain_in_any_order_is_one_component(kernels, device):
    nodes = torch.randperm(600, device=device)
    assert kernels[components](600, nodes[1:], nodes[:-1])[1] == 1


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize(
    "settings", [{}, {"precision": "single"}, {"engine": "torch"}], ids=["half", "single", "twins"]
)
def test_a_gpu_finds_the_objects_that_the_cpu_does(room, result, settings):
    from ipca_ros import Segmenter

    segmenter = Segmenter.load(device="cuda", **settings)
    found = segmenter(room.cloud)
    assert not segmenter.engine.warning
    assert sorted(o.label for o in found.objects) == sorted(o.label for o in result.objects)
    assert (found.label == result.label).mean() > 0.99
