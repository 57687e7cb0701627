"""The sparse convolution in Triton, for float32, float16 and bfloat16. Sums are in float32.

A program owns a tile of the output and gathers its inputs, so nothing is added atomically and a
result is the same on every run. The norm and ReLU are applied to the gathered tile, and the
shortcut to the sums, so each step of a U-Net is one launch. Row counts are not specialised on, so a
new map compiles nothing; nor is anything tuned at run time, which would stall a robot's first map.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from ipca_ros.ops.conv import ConvKernels, sparse_conv
from ipca_ros.ops.norm import EPSILON, Norm

_EPSILON = tl.constexpr(EPSILON)
_ROWS = 64  # of a tile
_SPAN = 1024  # rows whose share of a weight's gradient one program sums


def _tile(width: int, most: int) -> int:
    """The largest power of two from 16, the least of a tensor core, that wastes no columns."""
    return max(16, min(most, width & -width))


def forward_tile(inputs: int, outputs: int, element_bytes: int) -> dict[str, int]:
    # The wide levels have few rows, so narrower tiles than the widest make enough programs.
    columns = _tile(outputs, 64)
    return {"ROWS": _ROWS, "DEPTH": _tile(inputs, 128 // element_bytes), "COLUMNS": columns}


def gradient_tile(inputs: int, outputs: int) -> dict[str, int]:
    return {"SPAN": _SPAN, "ROWS": _ROWS, "DEPTH": _tile(inputs, 64), "COLUMNS": _tile(outputs, 64)}


@triton.jit(do_not_specialize=["rows", "table"])
def convolve_kernel(
    x: tl.tensor, weight: tl.tensor, table: tl.tensor, out: tl.tensor, add: tl.tensor,
    mean: tl.tensor, variance: tl.tensor, gain: tl.tensor, bias: tl.tensor, rows: tl.tensor,
    OFFSETS: tl.constexpr, INPUTS: tl.constexpr, OUTPUTS: tl.constexpr,
    NORM: tl.constexpr, ADD: tl.constexpr,
    ROWS: tl.constexpr, DEPTH: tl.constexpr, COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    row = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    column = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    sums = tl.zeros((ROWS, COLUMNS), tl.float32)
    for first in range(0, INPUTS, DEPTH):
        channel = first + tl.arange(0, DEPTH)
        real = channel < INPUTS
        if NORM:
            deviation = tl.sqrt(tl.load(variance + channel, real, 1.0) + _EPSILON)
            scale = tl.load(gain + channel, real, 0.0) / deviation
            shift = tl.load(bias + channel, real, 0.0) - tl.load(mean + channel, real, 0.0) * scale
        for offset in range(OFFSETS):
            source = tl.load(table + offset * rows.to(tl.int64) + row, row < rows, -1).to(tl.int64)
            there = (source >= 0)[:, None] & real[None, :]
            values = tl.load(x + source[:, None] * INPUTS + channel[None, :], there, 0.0)
            if NORM:
                active = tl.maximum(values.to(tl.float32) * scale[None, :] + shift[None, :], 0.0)
                values = tl.where(there, active, 0.0).to(x.dtype.element_ty)
            places = (offset * INPUTS + channel[:, None]) * OUTPUTS + column[None, :]
            matrix = tl.load(weight + places, real[:, None] & (column < OUTPUTS)[None, :], 0.0)
            # Plain TF32 has the precision of float16, and float32 is asked for to have more.
            sums = tl.dot(values, matrix, sums, input_precision="tf32x3")
    places = row[:, None] * OUTPUTS + column[None, :]
    inside = (row < rows)[:, None] & (column < OUTPUTS)[None, :]
    if ADD:
        sums += tl.load(add + places, inside, 0.0).to(tl.float32)
    tl.store(out + places, sums.to(out.dtype.element_ty), inside)


def convolve(
    x: Tensor, weight: Tensor, table: Tensor, norm: Norm | None, add: Tensor | None
) -> Tensor:
    (offsets, inputs, outputs), rows = weight.shape, table.shape[1]
    out = x.new_empty(rows, outputs)
    tile = forward_tile(inputs, outputs, x.element_size())
    convolve_kernel[triton.cdiv(rows, _ROWS), triton.cdiv(outputs, tile["COLUMNS"])](
        x.contiguous(), weight.contiguous(), table, out, None if add is None else add.contiguous(),
        *(norm or [None] * 4), rows, offsets, inputs, outputs, norm is not None, add is not None,
        **tile,
    )  # fmt: skip
    return out


@triton.jit(do_not_specialize=["rows", "table"])
def weight_gradient_kernel(
    x: tl.tensor, grad: tl.tensor, table: tl.tensor, out: tl.tensor, rows: tl.tensor,
    INPUTS: tl.constexpr, OUTPUTS: tl.constexpr,
    SPAN: tl.constexpr, ROWS: tl.constexpr, DEPTH: tl.constexpr, COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    span, offset = tl.program_id(0).to(tl.int64), tl.program_id(1).to(tl.int64)
    across: tl.constexpr = (OUTPUTS + COLUMNS - 1) // COLUMNS
    channel = tl.program_id(2) // across * DEPTH + tl.arange(0, DEPTH)
    column = tl.program_id(2) % across * COLUMNS + tl.arange(0, COLUMNS)
    sums = tl.zeros((DEPTH, COLUMNS), tl.float32)
    for first in range(0, SPAN, ROWS):
        row = span * SPAN + first + tl.arange(0, ROWS)
        # A masked load would be plainer, but Triton 3.2 and earlier fail to compile it here.
        source = tl.load(table + offset * rows + tl.minimum(row, rows - 1)).to(tl.int64)
        there = ((source >= 0) & (row < rows))[:, None]
        places = source[:, None] * INPUTS + channel[None, :]
        values = tl.load(x + places, there & (channel < INPUTS)[None, :], 0.0)
        places = row[:, None] * OUTPUTS + column[None, :]
        upstream = tl.load(grad + places, there & (column < OUTPUTS)[None, :], 0.0)
        sums = tl.dot(tl.trans(values), upstream, sums, input_precision="tf32x3")
    places = ((span * tl.num_programs(1) + offset) * INPUTS + channel[:, None]) * OUTPUTS
    inside = (channel < INPUTS)[:, None] & (column < OUTPUTS)[None, :]
    tl.store(out + places + column[None, :], sums, inside)


def weight_gradient(x: Tensor, grad: Tensor, table: Tensor) -> Tensor:
    (offsets, rows), inputs, outputs = table.shape, x.shape[1], grad.shape[1]
    tile = gradient_tile(inputs, outputs)
    spans = triton.cdiv(rows, tile["SPAN"])
    shares = x.new_empty(spans, offsets, inputs, outputs, dtype=torch.float32)
    tiles = triton.cdiv(inputs, tile["DEPTH"]) * triton.cdiv(outputs, tile["COLUMNS"])
    weight_gradient_kernel[spans, offsets, tiles](
        x.contiguous(), grad, table, shares, rows, inputs, outputs, **tile
    )
    return shares.sum(0).to(x.dtype)


sparse_conv.on_cuda(ConvKernels(convolve, weight_gradient))
