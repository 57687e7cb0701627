import copy
from functools import partial
from importlib import import_module

import pytest
import torch
from helpers import TINY

from harness.waits import TRITON_WAITS, counting
from ipca_ros.method.model.ipca import IPCA
from ipca_ros.ops.conv import sparse_conv
from ipca_ros.ops.dispatch import twins_only
from ipca_ros.ops.graph import cheapest_edges, lowest_nodes
from ipca_ros.ops.grid import SparseGrid
from ipca_ros.ops.keys import pack
from ipca_ros.ops.neighbours import pairs_within, sorted_pairs
from ipca_ros.ops.norm import Norm
from ipca_ros.ops.rulebook import Rulebook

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
    x, grad = torch.randn(2, 1300, 16, device=device)
    table = torch.randint(-1, 1300, (1, 1300), dtype=torch.int32, device=device)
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
    assert_agree(kernels[lowest_nodes](700, *ends), lowest_nodes.twin(700, *ends), 0)
    graph = *ends, torch.rand(edges, device=device).round(decimals=1), torch.rand(700).to(device)
    assert torch.equal(kernels[cheapest_edges](*graph), cheapest_edges.twin(*graph))


def test_a_long_chain_in_any_order_is_one_component(kernels, device):
    nodes = torch.randperm(600, device=device)
    assert not kernels[lowest_nodes](600, nodes[1:], nodes[:-1]).any()


@pytest.mark.parametrize(("queries", "points"), [(200, 300), (1, 40), (0, 5), (5, 0)])
def test_the_search_lists_the_twins_pairs(kernels, device, monkeypatch, queries, points):
    a, b = (torch.randint(12, (n, 3), device=device) / 4 for n in (queries, points))
    groups = [torch.randint(-1, 2, (len(each),), device=device) for each in (a, b)]
    with twins_only():
        wanted = pairs_within(0.9, a, groups[0], b, groups[1])
    monkeypatch.setitem(sorted_pairs.kernels, device.type, kernels[sorted_pairs])
    assert_agree(pairs_within(0.9, a, groups[0], b, groups[1]), wanted, 0)


def launch_all(kernels, device, rows):
    """Each kernel once. Rows of a matrix lie at addresses that change with its width."""
    first, second = torch.randint(rows, (2, rows), device=device)
    weights, limit = torch.rand(2, rows, device=device)
    xyz, keys = torch.rand(rows, 3, device=device), torch.arange(rows, device=device)
    rules = Rulebook(torch.stack([first, second]).int()[1:])
    x = torch.rand(rows, 128, device=device, requires_grad=True)
    weight = torch.rand(1, 128, 128, device=device, requires_grad=True)
    yield lowest_nodes, lambda: kernels[lowest_nodes](rows, first, second)
    yield cheapest_edges, lambda: kernels[cheapest_edges](first, second, weights, limit)
    yield sorted_pairs, lambda: kernels[sorted_pairs](*(xyz, keys, keys) * 2, 0.1)
    yield sparse_conv, lambda: kernels[sparse_conv](x, weight, rules).sum().backward()


def intercept_launches(monkeypatch):
    """No kernel runs. The result collects what Triton would compile a kernel anew for."""
    variants = set()

    def launch(kernel, *args, **constants):
        given = dict(zip(kernel.arg_names, args, strict=False)) | constants
        key = [kernel.fn.__name__]
        for name, value in given.items():
            free = name in (getattr(kernel, "kwargs", vars(kernel)).get("do_not_specialize") or ())
            if isinstance(value, torch.Tensor):
                key.append((value.dtype, free or value.data_ptr() % 16 == 0))
            elif isinstance(value, int) and not name.isupper():
                key.append(free or (value == 1, value % 16 == 0))
            else:
                key.append(value)
        variants.add(tuple(key))

    kind = type(import_module("ipca_ros.cuda_ops.conv").convolve_kernel)
    monkeypatch.setattr(kind, "__getitem__", lambda kernel, _: partial(launch, kernel))
    return variants


def test_a_growing_map_compiles_no_kernel_again(kernels, device, monkeypatch):
    variants, counts = intercept_launches(monkeypatch), []
    for rows in (64, 1, 333, 4097, 8193, 20_000):
        for _, launch in launch_all(kernels, device, rows):
            launch()
        counts.append(len(variants))
    assert counts == [7] * 6


def test_the_launchers_wait_as_often_as_the_count_of_a_room_assumes(kernels, device, monkeypatch):
    intercept_launches(monkeypatch)
    found = {}
    for primitive, launch in launch_all(kernels, device, 50):
        with counting() as waits:
            launch()
        found[primitive] = waits.total()
    assert found == TRITON_WAITS and found.keys() == kernels.keys()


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
