import pytest
import torch
from torch.nn import functional

from ipca_ros.ops.conv import sparse_conv
from ipca_ros.ops.conv_int16 import Int16Conv
from ipca_ros.ops.grid import SparseGrid
from ipca_ros.ops.keys import pack
from ipca_ros.ops.norm import Norm
from ipca_ros.ops.rulebook import Rulebook
from ipca_ros.ops.simd import INT16
from ipca_ros.ops.spconv_engine import SpconvGrids

SIDE = 10
engines = pytest.mark.parametrize("conv", [sparse_conv, sparse_conv.twin], ids=["kernel", "twin"])
widths = pytest.mark.parametrize(
    ("inputs", "outputs"), [(3, 5), (16, 16), (32, 48), (80, 64), (7, 112)]
)


def grid_of(occupied):
    """Cells go negative, and two rooms lie on top of each other."""
    cells = occupied.nonzero()
    return SparseGrid(pack(cells[:, 1:] - 4, cells[:, 0]))


def densify(x, occupied):
    dense = x.new_zeros(*occupied.shape, x.shape[1])
    return dense.index_put(occupied.nonzero(as_tuple=True), x).movedim(-1, 1)


def assert_same_with_gradients(sparse, dense, x, weight):
    x, weight = x.requires_grad_(), weight.requires_grad_()
    actual, expected = sparse(x, weight), dense(x.double(), weight.double()).float()
    upstream = torch.randn_like(expected)
    for got, wanted in zip(
        (actual, *torch.autograd.grad(actual, (x, weight), upstream)),
        (expected, *torch.autograd.grad(expected, (x, weight), upstream)),
        strict=True,
    ):
        torch.testing.assert_close(got, wanted, rtol=1e-4, atol=1e-3)


@engines
@widths
@pytest.mark.parametrize("fill", [0.002, 0.35, 1])
def test_submanifold_equals_conv3d(conv, inputs, outputs, fill, threads):
    occupied = torch.rand(2, SIDE, SIDE, SIDE) < fill
    rules = grid_of(occupied).submanifold.rules

    def dense(x, weight):
        kernel = weight.permute(2, 1, 0).unflatten(2, (3, 3, 3))
        return functional.conv3d(densify(x, occupied), kernel, padding=1).movedim(1, -1)[occupied]

    x, weight = torch.randn(occupied.sum(), inputs), torch.randn(27, inputs, outputs)
    assert_same_with_gradients(lambda x, w: conv(x, w, rules), dense, x, weight)


@engines
@widths
def test_down_and_up_equal_strided_and_transposed_conv3d(conv, inputs, outputs, threads):
    fine = torch.rand(2, SIDE, SIDE, SIDE) < 0.2
    coarse = functional.max_pool3d(fine.float(), 2) > 0
    _, down, up = grid_of(fine).coarser

    def dense_down(x, weight):
        kernel = weight.permute(2, 1, 0).unflatten(2, (2, 2, 2))
        return functional.conv3d(densify(x, fine), kernel, stride=2).movedim(1, -1)[coarse]

    def dense_up(x, weight):
        kernel = weight.permute(1, 2, 0).unflatten(2, (2, 2, 2))
        return functional.conv_transpose3d(densify(x, coarse), kernel, stride=2).movedim(1, -1)[
            fine
        ]

    for rules, dense, source in ((down.rules, dense_down, fine), (up.rules, dense_up, coarse)):
        x, weight = torch.randn(source.sum(), inputs), torch.randn(8, inputs, outputs)
        assert_same_with_gradients(lambda x, w, rules=rules: conv(x, w, rules), dense, x, weight)


@engines
def test_one_offset_is_a_linear_layer(conv):
    x, weight = torch.randn(7, 3), torch.randn(1, 3, 5)
    torch.testing.assert_close(
        conv(x, weight, Rulebook(torch.arange(7).int()[None])), x @ weight[0]
    )


def test_so_it_is_on_spconv():
    pytest.importorskip("spconv")
    x, weight = torch.randn(7, 3), torch.randn(1, 3, 5)
    grid = SpconvGrids(x.device)(pack(torch.arange(21).view(7, 3)))
    torch.testing.assert_close(grid.pointwise(x, weight, None, None), x @ weight[0])


@engines
def test_no_voxels_give_no_rows(conv):
    rules = SparseGrid(torch.zeros(0, dtype=torch.int64)).submanifold.rules
    assert conv(torch.zeros(0, 16), torch.ones(27, 16, 16), rules).shape == (0, 16)


def test_the_kernel_gives_the_same_bits_on_any_number_of_threads():
    rules = grid_of(torch.rand(2, SIDE, SIDE, SIDE) < 0.4).submanifold.rules
    x, weight = torch.randn(rules.sources.shape[1], 32), torch.randn(27, 32, 32)
    torch.set_num_threads(1)
    alone = sparse_conv(x, weight, rules)
    torch.set_num_threads(2)
    assert torch.equal(alone, sparse_conv(x, weight, rules))


@widths
@pytest.mark.parametrize("learning", [False, True])
def test_the_fused_norm_and_shortcut_equal_separate_steps(inputs, outputs, learning, threads):
    rules = grid_of(torch.rand(2, SIDE, SIDE, SIDE) < 0.3).submanifold.rules
    x, add = (torch.randn(rules.sources.shape[1], width) for width in (inputs, outputs))
    weight, norm = torch.randn(27, inputs, outputs), Norm(*torch.rand(4, inputs) + 0.1)
    active = ((x - norm.mean) / (norm.variance + 1e-4).sqrt() * norm.weight + norm.bias).relu()
    with torch.set_grad_enabled(learning):
        got = sparse_conv(x, weight, rules, norm, add.requires_grad_())
    wanted = sparse_conv.twin(active, weight, rules) + add
    torch.testing.assert_close(got, wanted, rtol=1e-4, atol=1e-3)
    if learning:
        assert torch.equal(torch.autograd.grad(got, add, wanted)[0], wanted)


@pytest.mark.skipif(not INT16, reason="this processor takes float32")
@pytest.mark.parametrize(("inputs", "outputs"), [(16, 16), (32, 48), (80, 64), (256, 112)])
@pytest.mark.parametrize("normed", [False, True])
@torch.no_grad()
def test_int16_is_within_a_thousandth_of_float32(inputs, outputs, normed, threads):
    grid, conv = grid_of(torch.rand(2, SIDE, SIDE, SIDE) < 0.3), Int16Conv()
    coarse, down, up = grid.coarser
    norm = Norm(*torch.rand(4, inputs) + 0.1) if normed else None
    for source, step in ((grid, grid.submanifold), (grid, down), (coarse, up)):
        # Rows differ in size a thousandfold, and some are zero.
        sizes = 10 ** (3 * torch.rand(len(source.keys), 1)) * (
            torch.rand(len(source.keys), 1) < 0.9
        )
        x, (offsets, rows) = torch.randn(len(sizes), inputs) * sizes, step.rules.sources.shape
        given = x, torch.randn(offsets, inputs, outputs), step.rules, norm
        add = torch.randn(rows, outputs) if normed else None
        got, wanted = conv(*given, add), sparse_conv.twin(*given, add)
        assert ((got - wanted).norm(dim=1) <= 2e-3 * wanted.norm(dim=1)).all()
        assert 0 < (got - wanted).norm() < 1e-3 * wanted.norm()


@pytest.mark.skipif(not INT16, reason="this processor takes float32")
@torch.no_grad()
def test_no_int16_sum_overflows():
    rules = Rulebook(torch.arange(3).int()[None])
    got = Int16Conv()(torch.full((3, 1024), 7.0), torch.full((1, 1024, 16), -3.0), rules)
    torch.testing.assert_close(got, torch.full((3, 16), -21.0 * 1024))
