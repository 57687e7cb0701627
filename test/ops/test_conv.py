import pytest
import torch
from torch.nn import functional

from ipca_ros.ops.conv import sparse_conv
from ipca_ros.ops.conv_int8 import Int8Conv
from ipca_ros.ops.grid import SparseGrid
from ipca_ros.ops.keys import pack
from ipca_ros.ops.norm import Norm
from ipca_ros.ops.rulebook import Rulebook
from ipca_ros.ops.simd import INT8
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


@pytest.mark.skipif(not INT8, reason="this processor takes float32")
@pytest.mark.parametrize(("inputs", "outputs"), [(16, 16), (32, 48), (80, 64), (256, 112)])
@pytest.mark.parametrize("adding", [False, True])
@pytest.mark.parametrize("step", ["submanifold", "down", "up"])
@torch.no_grad()
def test_int8_is_near_float32(inputs, outputs, adding, step, threads):
    grid = grid_of(torch.rand(2, SIDE, SIDE, SIDE) < 0.3)
    coarse, down, up = grid.coarser
    rules = {"submanifold": grid.submanifold, "down": down, "up": up}[step].rules
    offsets, rows = len(rules.sources), len(coarse.keys if step == "up" else grid.keys)
    # Rows differ in size a thousandfold, and some are zero. Outputs differ a hundredfold.
    sizes = 10 ** (3 * torch.rand(rows, 1)) * (torch.rand(rows, 1) < 0.9)
    scales = 10 ** (2 * torch.rand(outputs))
    x, weight = torch.randn(rows, inputs) * sizes, torch.randn(offsets, inputs, outputs) * scales
    given = x, weight, rules, Norm(*torch.rand(4, inputs) + 0.1)
    add = torch.randn(rules.sources.shape[1], outputs) * 1000 * scales if adding else None
    got, wanted = Int8Conv()(*given, add) / scales, sparse_conv.twin(*given, add) / scales
    # The rounding grows with the root of the width.
    error = 0.002 * inputs**0.5
    assert ((got - wanted).norm(dim=1) <= 3 * error * wanted.norm(dim=1)).all()
    assert 1e-4 * wanted.norm() < (got - wanted).norm() < error * wanted.norm()


@pytest.mark.skipif(not INT8, reason="this processor takes float32")
@pytest.mark.parametrize("inputs", [16, 48, 256, 1024])
@pytest.mark.parametrize("sign", [1, -1])
@torch.no_grad()
def test_no_sum_overflows_where_an_input_lies_along_the_weights(inputs, sign):
    # Row n is the weights of output n. From the first to the last, they fill more of the channels.
    filled = torch.rand(64, inputs) < torch.linspace(0, 1, 64)[:, None]
    x = filled * (1 + torch.rand(64, inputs) * (torch.arange(64)[:, None] % 2))
    x[:, 0] = 1
    table, weight = torch.full((27, 64), -1).int(), torch.zeros(27, inputs, 64)
    table[13], weight[13] = torch.arange(64), sign * x.T
    plain = Norm(*torch.tensor([[0.0], [1], [1], [0]]).repeat(1, inputs))
    got = Int8Conv()(x, weight, Rulebook(table), plain)
    torch.testing.assert_close(got, sign * x @ x.T, rtol=0.15, atol=0)


@torch.no_grad()
def test_inputs_with_a_sign_stay_in_float32():
    grid = grid_of(torch.rand(2, SIDE, SIDE, SIDE) < 0.3)
    given = torch.randn(len(grid.keys), 32), torch.randn(27, 32, 32), grid.submanifold.rules
    assert torch.equal(Int8Conv()(*given), sparse_conv(*given))
