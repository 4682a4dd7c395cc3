"""SGD steps on a pair of rows, for numba kernels, which fetch a later step's rows as they go.

A large vocabulary does not fit the CPU's cache. Fetching whole rows at once stalls the core until most have
arrived. Fetching one cache line for each that is updated lets the arithmetic and the waiting overlap.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from instability.models.lanes import LANES, emit_fetch, emit_repeat

_FAST = ["contract", "arcp", "afn"]
_MATRIX, _INDICES = types.float32[:, ::1], (types.intp,) * 4


def _emit_step(
    update: Callable[..., None], untouched: int, context: Any, builder: Any, signature: Any, arguments: Any
) -> None:
    """`update` gets a pointer into rows i and j of each matrix, all but their last `untouched` columns."""
    *matrices, i, j, later_i, later_j, step = arguments
    arrays = [context.make_array(signature.args[0])(context, builder, matrix) for matrix in matrices]
    width, index = builder.extract_value(arrays[0].shape, 1), i.type
    now, later = (
        [builder.gep(array.data, [builder.mul(row, width)]) for array in arrays for row in rows]
        for rows in ((i, j), (later_i, later_j))
    )

    def fetch(column: Any) -> None:
        for row in later:
            emit_fetch(builder, builder.gep(row, [column]))

    start, end = index(0), builder.sub(width, index(untouched))
    for lanes in (LANES, 4, 1):
        stop, steps = builder.and_(end, index(-lanes)), emit_repeat(builder, step, lanes)
        with cgutils.for_range_slice(builder, start, stop, index(lanes)) as (column, _):
            if lanes == LANES:
                fetch(column)
            update(
                builder,
                steps,
                *(builder.bitcast(builder.gep(row, [column]), steps.type.as_pointer()) for row in now),
            )
        if lanes == LANES:
            fetch(stop)
            fetch(builder.sub(width, index(1)))
        start = stop


def _descend(builder: Any, steps: Any, *rows: Any) -> None:
    before = [builder.load(row, align=4) for row in rows]
    for row, other in zip(rows, before[::-1], strict=True):
        change = builder.fmul(steps, other, flags=_FAST)
        # Loaded again, since a word's entry with itself moves one row twice.
        builder.store(builder.fsub(builder.load(row, align=4), change, flags=_FAST), row, align=4)


def _descend_by_adagrad(builder: Any, steps: Any, word: Any, context: Any, *squares: Any) -> None:
    kind, before = steps.type, [builder.load(row, align=4) for row in (word, context)]
    sqrt = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(kind, [kind]), f"llvm.sqrt.v{kind.count}f32"
    )
    for row, sums, own, other in zip((word, context), squares, before, before[::-1], strict=True):
        change, total = builder.fmul(steps, other, flags=_FAST), builder.load(sums, align=4)
        scaled = builder.fdiv(change, builder.call(sqrt, [total], fastmath=_FAST), flags=_FAST)
        builder.store(builder.fsub(own, scaled, flags=_FAST), row, align=4)
        builder.store(
            builder.fadd(total, builder.fmul(change, change, flags=_FAST), flags=_FAST), sums, align=4
        )


@intrinsic
def plain_step(typing: Any, vectors: Any, i: Any, j: Any, later_i: Any, later_j: Any, step: Any) -> Any:
    """Takes `step` times each of rows i and j from the other."""
    return types.void(_MATRIX, *_INDICES, types.float32), partial(_emit_step, _descend, 0)


@intrinsic
def adagrad_step(
    typing: Any, model: Any, squares: Any, i: Any, j: Any, later_i: Any, later_j: Any, step: Any
) -> Any:
    """As `plain_step`, over the root of `squares`, to which it then adds. It leaves the last column, the bias."""
    return types.void(_MATRIX, _MATRIX, *_INDICES, types.float32), partial(_emit_step, _descend_by_adagrad, 1)
