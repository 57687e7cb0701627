"""Innermost loops, as vector code that Numba inlines.

Those of the sparse convolution keep a tile of rows x `vectors` x LANES sums in registers and add
one outer product to it a step. LLVM maps the vectors onto whatever the processor has. Operands are
float32, or else int32 that each hold two bfloat16 or four bytes.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16
# AVX-512 has four times the register space of AVX2 and NEON, and takes a tile that much larger.
FEATURES = config.CPU_FEATURES or binding.get_host_cpu_features().flatten()  # type: ignore[attr-defined]
WIDE = "+avx512f" in FEATURES
BFLOAT16 = "+avx512bf16" in FEATURES
# Where this holds, one instruction multiplies bytes, four times as many as of float32.
INT8 = ("+avx512bw" if WIDE else "+avx2") in FEATURES
PAIRS = 8 if WIDE else 6  # rows of the forward tile
CHANNELS = 8 if WIDE else 4  # rows of the gradient's tile; a divisor of LANES

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX, _WORD = ir.IntType(64), ir.IntType(32)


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


def _vector_at(builder: Any, address: Any, number: int = 0, lanes: int = LANES) -> Any:
    kind = ir.VectorType(address.type.pointee, lanes)
    return builder.bitcast(builder.gep(address, [_INDEX(number * lanes)]), kind.as_pointer())


def _spread(builder: Any, scalar: Any, lanes: int = LANES) -> Any:
    vector = builder.insert_element(ir.VectorType(scalar.type, lanes)(None), scalar, _WORD(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(_WORD, lanes)(None))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [each.type for each in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _accumulate(
    builder: Any,
    vectors: int,
    steps: Any,
    sums: list[Any],
    operands: Callable[[Any], tuple[list[Any], Any]],
) -> None:
    """Emit `sums[r][:] += scalars[r] * row[:]` for each step; `operands` gives their addresses."""

    def multiply_add(a: Any, b: Any, total: Any) -> Any:
        if a.type == _VECTOR:
            name, arguments = f"llvm.fmuladd.v{LANES}f32", [a, b, total]
        else:
            name, arguments = "llvm.x86.avx512bf16.dpbf16ps.512", [total, a, b]
        return _call(builder, name, _VECTOR, *arguments)

    homes = [[_vector_at(builder, address, v) for v in range(vectors)] for address in sums]
    tile = [
        [cgutils.alloca_once_value(builder, builder.load(h, align=4)) for h in row] for row in homes
    ]
    with cgutils.for_range(builder, steps) as loop:
        scalars, address = operands(loop.index)
        row = [builder.load(_vector_at(builder, address, v), align=4) for v in range(vectors)]
        for scalar, registers in zip(scalars, tile, strict=True):
            spread = _spread(builder, builder.load(scalar))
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


def _int8_tile(vectors: int) -> Any:
    lanes = LANES if WIDE else LANES // 2  # of one register
    registers = range(vectors * LANES // lanes)
    octets, halves, wholes = (
        ir.VectorType(ir.IntType(bits), lanes * 32 // bits) for bits in (8, 16, 32)
    )
    floats = ir.VectorType(ir.FloatType(), lanes)
    # Each multiplies its operands' numbers and adds neighbouring products, at twice the width.
    pair_octets = "llvm.x86.avx512.pmaddubs.w.512" if WIDE else "llvm.x86.avx2.pmadd.ub.sw"
    pair_halves = "llvm.x86.avx512.pmaddw.d.512" if WIDE else "llvm.x86.avx2.pmadd.wd"

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        x, steps, weight, out, sources, targets = (
            _Array(context, builder, signature.args[n], values[n]) for n in range(6)
        )
        first, weight_row, column = values[6:]

        def weights(row: Any, kind: Any) -> list[Any]:
            address = weight.at(builder.add(weight_row, row), column)
            places = (_vector_at(builder, address, r, lanes) for r in registers)
            return [builder.bitcast(builder.load(each, align=4), kind) for each in places]

        pairs = [builder.add(first, _INDEX(r)) for r in range(PAIRS)]
        rows = [x.at(builder.zext(sources.item(pair), _INDEX), _INDEX(0)) for pair in pairs]
        tile = [
            [cgutils.alloca_once_value(builder, halves(None)) for _ in registers] for _ in pairs
        ]
        with cgutils.for_range(builder, x.width) as loop:
            matrix = weights(loop.index, octets)
            for row, totals in zip(rows, tile, strict=True):
                word = builder.load(builder.gep(row, [loop.index]))
                spread = builder.bitcast(_spread(builder, word, lanes), octets)
                for vector, total in zip(matrix, totals, strict=True):
                    product = _call(builder, pair_octets, halves, spread, vector)
                    builder.store(builder.add(builder.load(total), product), total)
        multiples = weights(x.width, halves)
        for pair, totals in zip(pairs, tile, strict=True):
            step = _spread(builder, steps.item(builder.zext(sources.item(pair), _INDEX)), lanes)
            address = out.at(builder.zext(targets.item(pair), _INDEX), column)
            for register, total, multiple in zip(registers, totals, multiples, strict=True):
                home = _vector_at(builder, address, register, lanes)
                whole = _call(builder, pair_halves, wholes, builder.load(total), multiple)
                terms = builder.sitofp(whole, floats), step, builder.load(home, align=4)
                result = _call(builder, f"llvm.fmuladd.v{lanes}f32", floats, *terms)
                builder.store(result, home, align=4)

    @intrinsic
    def tile(
        _: Any, x: Any, steps: Any, weight: Any, out: Any, sources: Any, targets: Any,
        first: Any, weight_row: Any, column: Any,
    ) -> Any:  # fmt: skip
        """As `_forward`, on words of four bytes that are laid out as `conv_int8.py` says."""
        return types.void(x, steps, weight, out, sources, targets, *[types.int64] * 3), generate

    return tile


int8_1, int8_2, int8_3 = (_int8_tile(vectors) for vectors in (1, 2, 3))


def _quantise(_: Any, x: Any, affine: Any, words: Any, row: Any, length: Any) -> Any:
    """words[row] gets max(x[row] * affine[0] + affine[1], 0) as bytes, four to a word.

    The longer of the row's two strands gets that Euclidean `length`, and the result is what one
    step of the bytes is worth. LANES divides a row.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source, terms, target = (
            _Array(context, builder, signature.args[n], values[n]) for n in range(3)
        )
        row, length = values[3:]

        def greater(a: Any, b: Any) -> Any:
            return builder.select(builder.fcmp_ordered(">", a, b), a, b)

        def multiply_add(*operands: Any) -> Any:
            return _call(builder, f"llvm.fmuladd.v{LANES}f32", _VECTOR, *operands)

        def activated(column: Any) -> Any:
            places = source.at(row, column), *(terms.at(_INDEX(n), column) for n in range(2))
            operands = (builder.load(_vector_at(builder, place), align=4) for place in places)
            return greater(multiply_add(*operands), _VECTOR(None))

        def columns() -> Any:
            return cgutils.for_range_slice(builder, _INDEX(0), source.width, _INDEX(LANES))

        def lanes_of(vector: Any, lanes: range) -> Any:
            return builder.shuffle_vector(
                vector, vector, ir.VectorType(_WORD, len(lanes))([*lanes])
            )

        # The start is not zero, so that a row of zeros can be divided by it.
        total = cgutils.alloca_once_value(builder, _VECTOR([1e-30] * LANES))
        with columns() as (column, _):
            value = activated(column)
            builder.store(multiply_add(value, value, builder.load(total)), total)
        squares = builder.load(total)
        for half in (8, 4):
            low, high = lanes_of(squares, range(half)), lanes_of(squares, range(half, 2 * half))
            squares = builder.fadd(low, high)
        a, b, c, d = (builder.extract_element(squares, _WORD(lane)) for lane in range(4))
        longer = greater(builder.fadd(a, b), builder.fadd(c, d))
        longer = _call(builder, "llvm.sqrt.f32", ir.FloatType(), longer)

        factor, octet = _spread(builder, builder.fdiv(length, longer)), ir.IntType(8)
        start = builder.bitcast(target.at(row, _INDEX(0)), octet.as_pointer())
        with columns() as (column, _):
            # Nothing is negative, so cutting off the fraction rounds once a half is added.
            scaled = multiply_add(activated(column), factor, _VECTOR([0.5] * LANES))
            place = _vector_at(builder, builder.gep(start, [column]))
            builder.store(builder.fptoui(scaled, ir.VectorType(octet, LANES)), place, align=1)
        return builder.fdiv(longer, length)

    return types.float32(x, affine, words, types.int64, types.float32), generate


quantise: Any = intrinsic(_quantise)


def _count_bits(_: Any, word: Any) -> Any:
    """How many bits of an int64 are set."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])


count_bits: Any = intrinsic(_count_bits)


def _add_to_row(_: Any, sums: Any, row: Any, terms: Any) -> Any:
    """sums[row] += terms, which is a tuple as long as a row, in one vector."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _Array(context, builder, sums, values[0]).at(values[1], _INDEX(0))
        home = _vector_at(builder, address, 0, len(terms))
        vector = home.type.pointee(None)
        for lane, term in enumerate(cgutils.unpack_tuple(builder, values[2])):
            vector = builder.insert_element(vector, term, _WORD(lane))
        builder.store(builder.fadd(builder.load(home, align=8), vector), home, align=8)

    return types.void(sums, types.int64, terms), generate


add_to_row: Any = intrinsic(_add_to_row)
