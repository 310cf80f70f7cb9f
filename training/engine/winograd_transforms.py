"""The matrices of Winograd's convolution (Lavin and Gray, 2016), and a compiled loop that applies them."""

from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

TILE = 4
"""The side of the output that one patch gives. The patch's side is this plus the kernel's, less one."""
LANES = 8
"""Channels are transformed this many at a time."""
_POINTS = (0, 1, -1, 2, -2, 0.5, -0.5)


class Matrices(NamedTuple):
    """Along one axis, tile = of_tile.T @ ((of_kernel @ kernel) * (of_patch @ patch))."""

    of_patch: NDArray[np.float64]
    of_kernel: NDArray[np.float64]
    of_tile: NDArray[np.float64]


def _matrices(kernel: int) -> Matrices:
    patch = TILE + kernel - 1

    def evaluation(terms: int) -> NDArray[np.float64]:
        """From a polynomial's coefficients to its values at the points, and at infinity."""
        return np.vstack([np.vander(_POINTS[: patch - 1], terms, increasing=True), np.eye(terms)[-1]])

    return Matrices(np.linalg.inv(evaluation(patch)).T.round(12), evaluation(kernel), evaluation(TILE))


MATRICES = {kernel: _matrices(kernel) for kernel in (3, 5)}
"""By the kernel's side."""
_COMPILED = [matrix for each in MATRICES.values() for matrix in (each.of_patch, each.of_tile)]


def transform(matrix: NDArray[np.float64], source: Any, target: Any, back: bool = False) -> None:
    """target = matrix @ source, or with `back`, target += matrix.T @ source.

    Both are float32 views of shape (a, b, c, rows, channels), with the channels side by side in memory. Only
    `a` is shared among threads, so the target's views may overlap along the other axes.
    """
    number = next(number for number, known in enumerate(_COMPILED) if known is matrix)
    _transform(2 * number + back, source, target)


@numba.njit(cache=True, parallel=True)  # type: ignore[untyped-decorator]
def _transform(case: int, source: Any, target: Any) -> None:
    for a in numba.prange(source.shape[0]):
        for b in range(source.shape[1]):
            for c in range(source.shape[2]):
                _product(case, source[a, b, c], target[a, b, c])


@intrinsic  # type: ignore[untyped-decorator]
def _product(typing: Any, case: Any, source: Any, target: Any) -> Any:
    """Compiled for each matrix, as Numba would neither drop its zeros nor vectorise rows that may overlap."""
    vector = ir.VectorType(ir.FloatType(), LANES)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        read, written = (
            context.make_array(signature.args[n])(context, builder, arguments[n]) for n in (1, 2)
        )
        channels = builder.extract_value(read.shape, 1)

        def address(array: Any, row: int, channel: Any) -> Any:
            offset = builder.mul(builder.extract_value(array.strides, 0), channels.type(row))
            return cgutils.pointer_add(
                builder, builder.gep(array.data, [channel]), offset, vector.as_pointer()
            )

        def multiply(matrix: Any, adds: bool, channel: Any) -> None:
            rows = [builder.load(address(read, row, channel), align=4) for row in range(matrix.shape[1])]
            for row, factors in enumerate(matrix):
                place = address(written, row, channel)
                total = builder.load(place, align=4) if adds else vector(None)
                for column in np.flatnonzero(factors):
                    term = builder.fmul(
                        rows[column], vector([float(factors[column])] * LANES), flags=["fast"]
                    )
                    total = builder.fadd(total, term, flags=["fast"])
                builder.store(total, place, align=4)

        for number in range(2 * len(_COMPILED)):
            matrix, back = _COMPILED[number // 2], bool(number % 2)
            with (
                builder.if_then(builder.icmp_signed("==", arguments[0], arguments[0].type(number))),
                cgutils.for_range_slice(builder, channels.type(0), channels, channels.type(LANES)) as (at, _),
            ):
                multiply(matrix.T if back else matrix, back, at)

    return numba.void(case, source, target), generate
