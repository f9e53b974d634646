"""Telling the compiler what it can't work out."""

from typing import Any

from numba.core import types

from curator_core.kernels.jit import intrinsic


@intrinsic
def borrowed(_: Any, array: Any) -> Any:
    """An argument without its reference count, which Numba would raise and lower atomically around each helper call.

    The result must not outlive the kernel.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        view.meminfo = view.meminfo.type(None)
        return view._getvalue()

    return array(array), generate


@intrinsic
def choose(_: Any, condition: Any, first: Any, second: Any) -> Any:
    """`first if condition else second` for integers, without a branch that the processor would mispredict."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), generate
