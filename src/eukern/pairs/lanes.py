"""Short vectors for compiled loops, which LLVM maps to the registers of whatever CPU it is on.

The auto-vectoriser cannot keep a sum in registers across an outer loop; with these it need not.
Positions count items from the start of a contiguous array and are not checked. Numba's cache
does not see edits here: touch sweep.py after one.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model


class Lanes(types.Type):
    """The Numba type of `count` unsigned integers or floats."""

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        item = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(item, lanes.count))


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any, target: Any) -> Any:
    first = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(first, [at]), target.as_pointer())


def _lane(position: int) -> Any:
    return ir.IntType(32)(position)


def _matched(builder: Any, value: Any, like: Any) -> Any:
    """A scalar or a vector, as a vector of the type `like`."""
    if not isinstance(value.type, ir.VectorType):
        if value.type != like.element:
            value = builder.trunc(value, like.element)
        first = builder.insert_element(like(ir.Undefined), value, _lane(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), like.count)(None))
    if value.type == like:
        return value
    resize = builder.zext if value.type.element.width < like.element.width else builder.trunc
    return resize(value, like)


@intrinsic(prefer_literal=True)
def zeros(_: Any, like: Any, count: Any) -> Any:
    """`count` zeros with the dtype of an array."""
    lanes = Lanes(like.dtype, count.literal_value)
    return lanes(like, count), lambda context, *_: context.get_value_type(lanes)(None)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, at: Any, count: Any) -> Any:
    """array[at : at + count]."""
    lanes = Lanes(array.dtype, count.literal_value)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = _address(
            context, builder, array, values[0], values[1], context.get_value_type(lanes)
        )
        return builder.load(address, align=1)

    return lanes(array, types.intp, count), emit


@intrinsic
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    """array[at : at + len(lanes)] = lanes."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = _address(context, builder, array, values[0], values[1], values[2].type)
        builder.store(values[2], address, align=1)

    return (types.void(array, types.intp, lanes), emit) if array.dtype == lanes.dtype else None


@intrinsic(prefer_literal=True)
def gather(_: Any, table: Any, codes: Any, at: Any, count: Any) -> Any:
    """table[codes[at : at + count]] for uint32 codes. Gather instructions are often slower."""
    lanes = Lanes(table.dtype, count.literal_value)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        result = context.get_value_type(lanes)(ir.Undefined)
        word = ir.IntType(64)
        first = _address(context, builder, codes, values[1], values[2], word)
        entries = context.make_array(table)(context, builder, values[0]).data
        for lane in range(0, lanes.count, 2):
            # Loads are the bottleneck, so one fetches two codes.
            both = builder.load(builder.gep(first, [_lane(lane // 2)]), align=4)
            halves = builder.and_(both, word(2**32 - 1)), builder.lshr(both, word(32))
            for half, code in enumerate(halves):
                entry = builder.load(builder.gep(entries, [code]))
                result = builder.insert_element(result, entry, _lane(lane + half))
        return result

    return lanes(table, codes, types.intp, count), emit


def _operation(instruction: str) -> Callable[..., Any]:
    """An operation on each lane. The second operand is converted to the type of the first."""

    def operation(_: Any, left: Any, right: Any) -> Any:
        def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
            other = _matched(builder, values[1], values[0].type)
            return getattr(builder, instruction)(values[0], other)

        return left(left, right), emit

    operation.__name__ = instruction
    return intrinsic(operation)


add, bit_and, shift_right = _operation("add"), _operation("and_"), _operation("lshr")


def _call(builder: Any, name: str, result: Any, values: Any) -> Any:
    shape = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), values)


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """left * right + addend, for float64 lanes."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return _call(builder, f"llvm.fmuladd.v{left.count}f64", values[0].type, values)

    return left(left, right, addend), emit


@intrinsic
def popcount(_: Any, words: Any) -> Any:
    """The number of ones in a 64-bit word, or in each of a vector of them."""
    name = f"llvm.ctpop.v{words.count}i64" if isinstance(words, Lanes) else "llvm.ctpop.i64"
    return words(words), lambda _, builder, __, values: _call(builder, name, values[0].type, values)


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest one in a 64-bit word."""
    return types.intp(word), lambda _, builder, __, values: builder.cttz(
        values[0], cgutils.true_bit
    )


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of float lanes, by halves."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        vector = values[0]
        while half := vector.type.count // 2:
            mask = ir.VectorType(ir.IntType(32), half)
            low = builder.shuffle_vector(vector, vector, mask(list(range(half))))
            high = builder.shuffle_vector(vector, vector, mask(list(range(half, 2 * half))))
            vector = builder.fadd(low, high)
        return builder.extract_element(vector, _lane(0))

    return lanes.dtype(lanes), emit
