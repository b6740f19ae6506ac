"""Processor instructions that Numba has no name for. They can be called from kernels only."""

from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from boughtwith.miner._runtime.arrays import UInt32s, UInt64s

VECTOR_WORDS = 8

LANES = 16
"""How many entries `copy_lanes` copies, and how many columns `common_bits_across` counts."""

if TYPE_CHECKING:

    def common_bits(left: UInt64s, left_row: int, right: UInt64s, right_row: int) -> int: ...
    def common_bits_across(
        left: UInt64s, row: int, right: UInt64s, at: int, to: UInt32s
    ) -> None: ...
    def intersect(left: UInt64s, left_row: int, right: UInt64s, right_row: int) -> None: ...
    def reaching(counts: UInt32s, at: int, least: int) -> np.uint64: ...
    def bit_count(word: np.uint64) -> int: ...
    def lowest_bit(word: np.uint64) -> int: ...
    def prefetch(array: NDArray[Any], position: int | np.unsignedinteger) -> None: ...
    def copy_lanes(
        source: UInt32s, at: int, target: UInt32s, to: int, wanted: int
    ) -> np.uint64: ...

else:

    @intrinsic
    def common_bits(_, left, left_row, right, right_row) -> Any:
        """How many bits of the right row are in the left, which may be longer.

        Here and in `intersect`, the rows' lengths are multiples of `VECTOR_WORDS`.
        """

        def generate(context, builder, signature, values):
            vector = ir.VectorType(ir.IntType(64), VECTOR_WORDS)
            sums = cgutils.alloca_once_value(builder, vector(None))
            with _each_vector(context, builder, signature, values) as (both, _):
                builder.store(builder.add(builder.load(sums), _bit_counts(builder, both)), sums)
            add_up = cgutils.get_or_insert_function(
                builder.module,
                ir.FunctionType(vector.element, [vector]),
                f"llvm.vector.reduce.add.v{VECTOR_WORDS}i64",
            )
            return builder.call(add_up, [builder.load(sums)])

        return types.int64(left, types.int64, right, types.int64), generate

    @intrinsic
    def intersect(_, left, left_row, right, right_row) -> Any:
        """Write the bits that are in both rows to the next row of `left`."""

        def generate(context, builder, signature, values):
            _, words = _shape(context, builder, left, values[0])
            below = builder.udiv(words, words.type(VECTOR_WORDS))
            with _each_vector(context, builder, signature, values) as (both, address):
                builder.store(both, builder.gep(address, [below]), align=8)

        return types.void(left, types.int64, right, types.int64), generate

    @intrinsic
    def common_bits_across(_, left, row, right, at, to) -> Any:
        """How many bits a row of `left` shares with each of `LANES` columns of `right`.

        The columns start at `at`, and so do their counts in `to`.
        """

        def generate(context, builder, signature, values):
            vector = ir.VectorType(ir.IntType(64), LANES)
            start = builder.mul(values[1], _shape(context, builder, left, values[0])[1])
            own = _address(context, builder, left, values[0], start, vector.element)
            words, columns = _shape(context, builder, right, values[2])
            sums = cgutils.alloca_once_value(builder, vector(None))
            with cgutils.for_range(builder, words) as loop:
                place = builder.add(builder.mul(loop.index, columns), values[3])
                lanes = _address(context, builder, right, values[2], place, vector)
                word = _repeated(builder, builder.load(builder.gep(own, [loop.index])), LANES)
                counts = _bit_counts(builder, builder.and_(word, builder.load(lanes, align=8)))
                builder.store(builder.add(builder.load(sums), counts), sums)
            counts = builder.trunc(builder.load(sums), ir.VectorType(cgutils.int32_t, LANES))
            target = _address(context, builder, to, values[4], values[3], counts.type)
            builder.store(counts, target, align=4)

        return types.void(left, types.int64, right, types.int64, to), generate

    @intrinsic
    def reaching(_, counts, at, least) -> Any:
        """A bit for each of the 64 counts from `at` on, set if it is `least` or more."""

        def generate(context, builder, signature, values):
            least = _repeated(builder, values[2], 64)
            address = _address(context, builder, counts, *values[:2], least.type)
            is_enough = builder.icmp_unsigned(">=", builder.load(address, align=4), least)
            return builder.bitcast(is_enough, ir.IntType(64))

        return types.uint64(counts, types.int64, types.uint32), generate

    @intrinsic
    def bit_count(_, word) -> Any:
        def generate(context, builder, signature, values):
            return builder.ctpop(*values)

        return types.int64(types.uint64), generate

    @intrinsic
    def lowest_bit(_, word) -> Any:
        """The position of the lowest bit that is set."""

        def generate(context, builder, signature, values):
            return builder.cttz(*values, cgutils.false_bit)

        return types.int64(types.uint64), generate

    @intrinsic
    def prefetch(_, array, position) -> Any:
        """Start loading `array[position]` into the cache."""

        def generate(context, builder, signature, values):
            address = _address(context, builder, array, *values, cgutils.int8_t)
            to_read, keep_close, as_data = map(cgutils.int32_t, (0, 3, 1))
            kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
            function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
            builder.call(function, [address, to_read, keep_close, as_data])

        return types.void(array, types.uint64), generate

    @intrinsic
    def copy_lanes(_, source, at, target, to, wanted) -> Any:
        """Copy `LANES` entries at once. Returns a bit for each, set if it is `wanted`."""

        def generate(context, builder, signature, values):
            vector = ir.VectorType(cgutils.int32_t, LANES)
            lanes = builder.load(_address(context, builder, source, *values[:2], vector), align=4)
            builder.store(lanes, _address(context, builder, target, *values[2:4], vector), align=4)
            equal = builder.icmp_unsigned("==", lanes, _repeated(builder, values[4], LANES))
            return builder.zext(builder.bitcast(equal, ir.IntType(LANES)), ir.IntType(64))

        return types.uint64(source, types.int64, target, types.int64, types.uint32), generate

    @contextmanager
    def _each_vector(context, builder, signature, values):
        """Loop over two rows, giving the bits in both and the address in the left one."""
        vector, rows = ir.VectorType(ir.IntType(64), VECTOR_WORDS), []
        for kind, array, row in zip(signature.args[::2], values[::2], values[1::2], strict=True):
            _, words = _shape(context, builder, kind, array)
            rows.append(_address(context, builder, kind, array, builder.mul(row, words), vector))
        with cgutils.for_range(builder, builder.udiv(words, words.type(VECTOR_WORDS))) as loop:
            left, right = (builder.gep(row, [loop.index]) for row in rows)
            yield builder.and_(builder.load(left, align=8), builder.load(right, align=8)), left

    def _bit_counts(builder, words):
        kind, name = ir.FunctionType(words.type, [words.type]), f"llvm.ctpop.v{words.type.count}i64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [words])

    def _repeated(builder, value, times):
        zeros = ir.VectorType(cgutils.int32_t, times)(None)
        empty = ir.VectorType(value.type, times)(None)
        first = builder.insert_element(empty, value, cgutils.int32_t(0))
        return builder.shuffle_vector(first, first, zeros)

    def _shape(context, builder, array_type, array):
        shape = context.make_array(array_type)(context, builder, array).shape
        return cgutils.unpack_tuple(builder, shape)

    def _address(context, builder, array_type, array, position, pointee):
        data = context.make_array(array_type)(context, builder, array).data
        return builder.bitcast(builder.gep(data, [position]), pointee.as_pointer())
