"""Operations on matrix rows, 16 floats at a time, for numba kernels.

On rows this short, a loop that the compiler vectorizes spends most of its time on checks and leftovers. These
have neither, and they fix the order of each sum. Except for `prefetch`, every matrix must come from `padded`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16
_BLOCK, _INT = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)


def padded(matrix: np.ndarray) -> np.ndarray:
    """A float32 copy whose rows are filled up with zeros to whole blocks, each in a cache line of its own."""
    rows, width = len(matrix), -(-matrix.shape[1] // LANES) * LANES
    memory = np.zeros(rows * width + LANES, np.float32)
    copy = memory[-memory.ctypes.data // 4 % LANES :][: rows * width].reshape(rows, width)
    copy[:, : matrix.shape[1]] = matrix
    return copy


@contextmanager
def _each_block(context: Any, builder: Any, signature: Any, rows: Any) -> Iterator[list]:
    """Emits a loop over blocks. `rows` is matrix, row, matrix, row…, and it yields a pointer into each."""
    matrices = [context.make_array(signature.args[0])(context, builder, matrix) for matrix in rows[::2]]
    width = builder.extract_value(matrices[0].shape, 1)
    starts = [
        builder.bitcast(builder.gep(matrix.data, [builder.mul(row, width)]), _BLOCK.as_pointer())
        for matrix, row in zip(matrices, rows[1::2], strict=True)
    ]
    with cgutils.for_range(builder, builder.udiv(width, width.type(LANES))) as loop:
        yield [builder.gep(start, [loop.index]) for start in starts]


def _pick(builder: Any, block: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(block, block, ir.Constant(ir.VectorType(_INT, len(lanes)), lanes))


def emit_repeat(builder: Any, value: Any, lanes: int) -> Any:
    return _pick(builder, builder.insert_element(_BLOCK(None), value, _INT(0)), [0] * lanes)


def emit_fetch(builder: Any, entry: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(hint, [builder.bitcast(entry, cgutils.voidptr_t), _INT(0), _INT(3), _INT(1)])


def _multiply_add(builder: Any, x: Any, y: Any, total: Any) -> Any:
    return builder.fadd(builder.fmul(x, y, flags=["contract"]), total, flags=["contract"])


def _sum_of_lanes(builder: Any, total: Any) -> Any:
    while (half := total.type.count // 2) > 0:
        total = builder.fadd(*(_pick(builder, total, [*range(at, at + half)]) for at in (0, half)))
    return builder.extract_element(total, _INT(0))


@intrinsic
def add_scaled(typing: Any, target: Any, i: Any, source: Any, j: Any, scale: Any) -> Any:
    """target[i] += scale * source[j]"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        scales = emit_repeat(builder, arguments[4], LANES)
        with _each_block(context, builder, signature, arguments[:4]) as (to, of):
            builder.store(_multiply_add(builder, scales, builder.load(of), builder.load(to)), to)

    return types.void(target, types.intp, source, types.intp, types.float32), emit


@intrinsic
def dot(typing: Any, x: Any, i: Any, y: Any, j: Any) -> Any:
    """x[i] · y[j]"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = cgutils.alloca_once_value(builder, _BLOCK(None))
        with _each_block(context, builder, signature, arguments) as blocks:
            builder.store(_multiply_add(builder, *map(builder.load, (*blocks, sums))), sums)
        return _sum_of_lanes(builder, builder.load(sums))

    return types.float32(x, types.intp, y, types.intp), emit


@intrinsic
def l1_gap(typing: Any, x: Any, i: Any, y: Any, j: Any, z: Any, k: Any) -> Any:
    """‖x[i] + y[j] − z[k]‖₁"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = cgutils.alloca_once_value(builder, _BLOCK(None))
        kind = ir.FunctionType(_BLOCK, [_BLOCK])
        size_of = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fabs.v{LANES}f32")
        with _each_block(context, builder, signature, arguments) as blocks:
            first, second, third = map(builder.load, blocks)
            sizes = builder.call(size_of, [builder.fsub(builder.fadd(first, second), third)])
            builder.store(builder.fadd(builder.load(sums), sizes), sums)
        return _sum_of_lanes(builder, builder.load(sums))

    return types.float32(x, types.intp, y, types.intp, z, types.intp), emit


@intrinsic
def prefetch(typing: Any, matrix: Any, i: Any) -> Any:
    """Starts to load matrix[i] into the CPU's cache."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        matrix, one = (
            context.make_array(signature.args[0])(context, builder, arguments[0]),
            arguments[1].type(1),
        )
        width = builder.extract_value(matrix.shape, 1)
        start = builder.gep(matrix.data, [builder.mul(arguments[1], width)])
        with cgutils.for_range_slice(builder, width.type(0), width, width.type(LANES)) as (column, _):
            emit_fetch(builder, builder.gep(start, [column]))
        # A row that starts within a cache line ends in one more.
        emit_fetch(builder, builder.gep(start, [builder.sub(width, one)]))

    return types.void(matrix, types.intp), emit
