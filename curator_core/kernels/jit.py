"""How every CPU kernel is compiled, and the array types that kernels take."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic as _intrinsic
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile a serial loop. Dask supplies the parallelism, and `nogil` keeps the worker's heartbeat going."""
    return cast(_Function, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def inline(function: _Function) -> _Function:
    """Compile a helper into its callers."""
    return cast(_Function, numba.njit(inline="always", error_model="numpy")(function))


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """An instruction that kernels can call, without the definition's first parameter."""
    return _intrinsic(definition)


def checked_address(context: Any, builder: Any, array_type: Any, array: Any, position: Any, width: Any) -> Any:
    view = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        last = builder.add(position, builder.sub(width, position.type(1)))
        with builder.if_then(builder.icmp_signed(">", width, width.type(0))):
            cgutils.do_boundscheck(context, builder, position, view.nitems)
            cgutils.do_boundscheck(context, builder, last, view.nitems)
    return builder.gep(view.data, [position])


def _word_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = checked_address(context, builder, signature.args[0], arguments[0], arguments[1], ir.IntType(64)(8))
    return builder.bitcast(address, ir.IntType(64).as_pointer())


@intrinsic
def load8(_: Any, data: Any, position: Any) -> Any:
    """The eight bytes at `data[position]` as one little-endian integer."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_word_address(context, builder, signature, arguments), align=1)

    return types.uint64(data, types.int64), generate


@intrinsic
def store8(_: Any, data: Any, position: Any, word: Any) -> Any:
    """Write an integer to the eight bytes at `data[position]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _word_address(context, builder, signature, arguments), align=1)

    return types.void(data, types.int64, types.uint64), generate


@intrinsic
def copy_bytes(_: Any, target: Any, target_start: Any, source: Any, source_start: Any, count: Any) -> Any:
    """memcpy between byte arrays. Numba's own slice assignment goes a byte at a time."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        to = checked_address(context, builder, signature.args[0], arguments[0], arguments[1], arguments[4])
        origin = checked_address(context, builder, signature.args[2], arguments[2], arguments[3], arguments[4])
        cgutils.raw_memcpy(builder, to, origin, arguments[4], 1)

    return types.void(target, types.int64, source, types.int64, types.int64), generate


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    """The number of zero bits below the lowest set bit; 64 for zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.uint64), generate


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    """The number of set bits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate
