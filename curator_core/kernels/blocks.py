"""Testing 64 bytes at once. Each test gives a mask with one bit for each byte, the first byte's being the lowest.

LLVM turns the vectors into whatever instructions the processor has.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import models, register_model

from curator_core.kernels.jit import checked_address, inline, intrinsic

BLOCK = 64
NONE, ONE, ALL = np.uint64(0), np.uint64(1), np.uint64(2**64 - 1)
signed: Callable[[Any], Any] = np.int64
"""In a kernel, `int` would leave an unsigned number unsigned, and a constant a type of its own."""
_BYTE, _WORD = ir.IntType(8), ir.IntType(64)
_VECTOR = ir.VectorType(_BYTE, BLOCK)


class _BlockType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Block")


@register_model(_BlockType)
class _BlockModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_block = _BlockType()


def _each_byte(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), builder.trunc(value, _BYTE), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), BLOCK)(None))


def _load_padded(kind: Any, size: int, context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    address, left = builder.gep(array.data, [arguments[1]]), builder.sub(array.nitems, arguments[1])
    spare = builder.bitcast(cgutils.alloca_once(builder, kind), address.type)
    is_short, before = builder.icmp_signed("<", left, _WORD(size)), builder.block
    with builder.if_then(is_short, likely=False):
        count = builder.select(builder.icmp_signed(">", left, _WORD(0)), left, _WORD(0))
        cgutils.memset(builder, spare, _WORD(size), 0)
        cgutils.raw_memcpy(builder, spare, address, count, 1)
        copied = builder.block
    source = builder.phi(address.type)
    source.add_incoming(address, before)
    source.add_incoming(spare, copied)
    return builder.load(builder.bitcast(source, kind.as_pointer()), align=1)


@intrinsic
def load_block(_: Any, data: Any, position: Any) -> Any:
    """The 64 bytes at `data[position]`. Those past the array's end read as zero."""
    return _block(data, types.int64), lambda *call: _load_padded(_VECTOR, BLOCK, *call)


@intrinsic
def store_block(_: Any, data: Any, position: Any, block: Any) -> Any:
    """Write a block to the 64 bytes at `data[position]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = checked_address(context, builder, signature.args[0], arguments[0], arguments[1], _WORD(BLOCK))
        builder.store(arguments[2], builder.bitcast(address, _VECTOR.as_pointer()), align=1)

    return types.void(data, types.int64, _block), generate


@intrinsic
def load8_padded(_: Any, data: Any, position: Any) -> Any:
    """The eight bytes at `data[position]` as one integer. Those past the array's end read as zero."""
    return types.uint64(data, types.int64), lambda *call: _load_padded(_WORD, 8, *call)


@intrinsic
def equal(_: Any, block: Any, byte: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(builder.icmp_unsigned("==", arguments[0], _each_byte(builder, arguments[1])), _WORD)

    return types.uint64(_block, types.int64), generate


@intrinsic
def between(_: Any, block: Any, low: Any, high: Any) -> Any:
    """The bytes from `low` to `high`, both included."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block, low, high = arguments
        above, span = builder.sub(block, _each_byte(builder, low)), _each_byte(builder, builder.sub(high, low))
        return builder.bitcast(builder.icmp_unsigned("<=", above, span), _WORD)

    return types.uint64(_block, types.int64, types.int64), generate


@intrinsic
def with_bits(_: Any, block: Any, bits: Any) -> Any:
    """The block with `bits` set in every byte. Setting 32 puts ASCII letters in lower case."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.or_(arguments[0], _each_byte(builder, arguments[1]))

    return _block(_block, types.int64), generate


@intrinsic
def lowest(_: Any, count: Any) -> Any:
    """A mask of the lowest `count` bits: none below 1, all from 64 on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        count = builder.select(builder.icmp_signed(">", arguments[0], _WORD(0)), arguments[0], _WORD(0))
        some = builder.not_(builder.shl(_WORD(-1), count))
        return builder.select(builder.icmp_signed("<", count, _WORD(64)), some, _WORD(-1))

    return types.uint64(types.int64), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start bringing `array[index]` into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        number = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), number(0), number(3), number(1)])

    return types.void(array, types.uint64), generate


@inline
def without_first(mask: np.uint64) -> np.uint64:
    return mask & (mask - ONE)
