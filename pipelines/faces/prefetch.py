"""The processor's prefetch instruction, for Numba's code."""

from typing import Any

import numba
from llvmlite import ir
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

CACHE_LINE = 64
_FOR_READING, _INTO_EVERY_CACHE, _AS_DATA = 0, 3, 1


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing: Any, address: Any) -> Any:
    """Start to load the memory at an address. It is only a hint, so a wrong address does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        hints = map(number, (_FOR_READING, _INTO_EVERY_CACHE, _AS_DATA))
        function = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.inttoptr(arguments[0], pointer), *hints])

    return numba.void(address), generate
