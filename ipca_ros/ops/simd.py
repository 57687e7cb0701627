"""The innermost loops of the sparse convolution, as vector code that Numba inlines.

Both keep a tile of rows x `vectors` x LANES sums in registers and add one outer product to it a
step. LLVM maps the vectors onto whatever the processor has. Operands are float32, or else int32
that each hold two bfloat16, of which one instruction adds both products.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16
# AVX-512 has four times the register space of AVX2 and NEON, and takes a tile that much larger.
_FEATURES = config.CPU_FEATURES or binding.get_host_cpu_features().flatten()  # type: ignore[attr-defined]
WIDE = "+avx512f" in _FEATURES
BFLOAT16 = "+avx512bf16" in _FEATURES
PAIRS = 8 if WIDE else 6  # rows of the forward tile
CHANNELS = 8 if WIDE else 4  # rows of the gradient's tile; a divisor of LANES

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(64)


class _Array:
    """Addresses in a C-contiguous array."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        self._builder = builder
        self._array = context.make_array(kind)(context, builder, value)
        self.width = builder.extract_value(self._array.shape, kind.ndim - 1)

    def at(self, row: Any, column: Any) -> Any:
        builder = self._builder
        return builder.gep(self._array.data, [builder.add(builder.mul(row, self.width), column)])

    def item(self, index: Any) -> Any:
        return self._builder.load(self._builder.gep(self._array.data, [index]))


def _accumulate(
    builder: Any,
    vectors: int,
    steps: Any,
    sums: list[Any],
    operands: Callable[[Any], tuple[list[Any], Any]],
) -> None:
    """Emit `sums[r][:] += scalars[r] * row[:]` for each step; `operands` gives their addresses."""

    def vector_at(address: Any, number: int) -> Any:
        kind = ir.VectorType(address.type.pointee, LANES)
        return builder.bitcast(builder.gep(address, [_INDEX(number * LANES)]), kind.as_pointer())

    def multiply_add(a: Any, b: Any, total: Any) -> Any:
        if a.type == _VECTOR:
            name, arguments = f"llvm.fmuladd.v{LANES}f32", [a, b, total]
        else:
            name, arguments = "llvm.x86.avx512bf16.dpbf16ps.512", [total, a, b]
        kind = ir.FunctionType(_VECTOR, [each.type for each in arguments])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

    first_lane = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
    homes = [[vector_at(address, v) for v in range(vectors)] for address in sums]
    tile = [
        [cgutils.alloca_once_value(builder, builder.load(h, align=4)) for h in row] for row in homes
    ]
    with cgutils.for_range(builder, steps) as loop:
        scalars, address = operands(loop.index)
        row = [builder.load(vector_at(address, v), align=4) for v in range(vectors)]
        for scalar, registers in zip(scalars, tile, strict=True):
            lane = builder.insert_element(
                row[0].type(None), builder.load(scalar), ir.IntType(32)(0)
            )
            spread = builder.shuffle_vector(lane, lane, first_lane)
            for vector, register in zip(row, registers, strict=True):
                builder.store(multiply_add(spread, vector, builder.load(register)), register)
    for addresses, registers in zip(homes, tile, strict=True):
        for home, register in zip(addresses, registers, strict=True):
            builder.store(builder.load(register), home, align=4)


def _tile(emit: Callable[..., None], vectors: int) -> Any:
    @intrinsic
    def tile(
        _: Any, a: Any, b: Any, c: Any, sources: Any, targets: Any, i: Any, j: Any, k: Any
    ) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            pairs = zip(signature.args[:5], values[:5], strict=True)
            emit(
                builder, vectors, *(_Array(context, builder, *pair) for pair in pairs), *values[5:]
            )

        return types.void(
            a, b, c, sources, targets, types.int64, types.int64, types.int64
        ), generate

    return tile


def _forward(
    builder: Any, vectors: int, x: _Array, weight: _Array, out: _Array,
    sources: _Array, targets: _Array, first: Any, weight_row: Any, column: Any,
) -> None:  # fmt: skip
    """out[targets[p], column:] += x[sources[p]] @ weight[weight_row:, column:], PAIRS times."""
    pairs = [builder.add(first, _INDEX(r)) for r in range(PAIRS)]
    rows = [x.at(sources.item(pair), _INDEX(0)) for pair in pairs]

    def operands(channel: Any) -> tuple[list[Any], Any]:
        scalars = [builder.gep(row, [channel]) for row in rows]
        return scalars, weight.at(builder.add(weight_row, channel), column)

    _accumulate(
        builder, vectors, x.width, [out.at(targets.item(p), column) for p in pairs], operands
    )


def _gradient(
    builder: Any, vectors: int, x: _Array, grad: _Array, out: _Array,
    sources: _Array, targets: _Array, pairs: Any, channel: Any, column: Any,
) -> None:  # fmt: skip
    """out[channel:, column:] += x[sources, channel:].T @ grad[targets, column:], CHANNELS rows."""

    def operands(pair: Any) -> tuple[list[Any], Any]:
        row = x.at(sources.item(pair), channel)
        scalars = [builder.gep(row, [_INDEX(r)]) for r in range(CHANNELS)]
        return scalars, grad.at(targets.item(pair), column)

    sums = [out.at(builder.add(channel, _INDEX(r)), column) for r in range(CHANNELS)]
    _accumulate(builder, vectors, pairs, sums, operands)


forward_1, forward_2, forward_3 = (_tile(_forward, vectors) for vectors in (1, 2, 3))
gradient_1, gradient_2, gradient_3 = (_tile(_gradient, vectors) for vectors in (1, 2, 3))


def _interleave(_: Any, halves: Any, low: Any, high: Any, words: Any, row: Any) -> Any:
    """words[row] = halves[low] | halves[high] << 16, from int16 to int32. LANES divides a row."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        source, target = (_Array(context, builder, signature.args[n], values[n]) for n in (0, 3))
        narrow, wide = (ir.VectorType(ir.IntType(bits), LANES) for bits in (16, 32))
        with cgutils.for_range_slice(builder, _INDEX(0), source.width, _INDEX(LANES)) as (
            column,
            _,
        ):
            places = (
                builder.bitcast(source.at(values[n], column), narrow.as_pointer()) for n in (1, 2)
            )
            a, b = (builder.zext(builder.load(place, align=2), wide) for place in places)
            both = builder.or_(a, builder.shl(b, wide([16] * LANES)))
            builder.store(
                both, builder.bitcast(target.at(values[4], column), wide.as_pointer()), align=4
            )

    return types.void(halves, types.int64, types.int64, words, types.int64), generate


interleave: Any = intrinsic(_interleave)
