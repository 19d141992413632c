"""Vector arithmetic and prefetching on rows of weights, which numba would not use by itself.

A row has only a few floats, and numba cannot tell that two matrices do not overlap, so it would
work on them one at a time. The row functions take C-contiguous float32 matrices, and a tuple as
long as a row, which makes the width a compile-time constant. Row numbers are not checked.
`benchmarks/kernel.py` measures what this gains over plain loops.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

ROWS_AHEAD = 16  # a row is prefetched so many turns of a loop before it is used

# Untyped, because callers do not pass the first argument, which numba supplies.
intrinsic: Any = extending.intrinsic


class _Rows:
    """Emits the instructions for one call, whose last argument is the tuple."""

    def __init__(self, context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        self.context, self.builder, self.types, self.args = context, builder, signature.args, args
        self.vector = ir.VectorType(ir.FloatType(), self.types[-1].count)

    def _address(self, argument: int) -> ir.Value:
        """Locate a row. This argument is its matrix, and the next one is its number."""
        context, builder = self.context, self.builder
        matrix = context.make_array(self.types[argument])(context, builder, self.args[argument])
        row = context.cast(builder, self.args[argument + 1], self.types[argument + 1], types.intp)
        start = builder.gep(matrix.data, [builder.mul(row, row.type(self.vector.count))])
        return builder.bitcast(start, self.vector.as_pointer())

    def load(self, argument: int) -> ir.Value:
        return self.builder.load(self._address(argument), align=4)

    def store(self, argument: int, row: ir.Value) -> None:
        self.builder.store(row, self._address(argument), align=4)

    def pack(self, values: list[ir.Value]) -> ir.Value:
        row = self.vector(ir.Undefined)
        for column, value in enumerate(values):
            row = self.builder.insert_element(row, value, ir.IntType(32)(column))
        return row

    def repeat(self, argument: int) -> ir.Value:
        return self.pack([self.args[argument]] * self.vector.count)

    def sqrt(self, row: ir.Value) -> ir.Value:
        kind, name = (
            ir.FunctionType(self.vector, [self.vector]),
            f"llvm.sqrt.v{self.vector.count}f32",
        )
        return self.builder.call(
            cgutils.get_or_insert_function(self.builder.module, kind, name), [row]
        )


@intrinsic
def add_scaled(_: Any, target: Any, i: Any, source: Any, j: Any, scale: Any, like: Any) -> Any:
    """Do target[i] += source[j] · scale."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        rows = _Rows(context, builder, signature, args)
        rows.store(0, builder.fadd(rows.load(0), builder.fmul(rows.load(2), rows.repeat(4))))

    return types.void(target, i, source, j, types.float32, like), emit


@intrinsic
def adagrad_step(
    _: Any, weights: Any, i: Any, squares: Any, j: Any, gradients: Any, k: Any, rates: Any
) -> Any:
    """Do squares[j] += gradients[k]², then weights[i] −= rates · gradients[k] / √squares[j]."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        rows = _Rows(context, builder, signature, args)
        gradient = rows.load(4)
        total = builder.fadd(rows.load(2), builder.fmul(gradient, gradient))
        step = builder.fmul(rows.pack(cgutils.unpack_tuple(builder, args[-1])), gradient)
        rows.store(2, total)
        rows.store(0, builder.fsub(rows.load(0), builder.fdiv(step, rows.sqrt(total))))

    return types.void(weights, i, squares, j, gradients, k, rates), emit


@intrinsic
def prefetch(_: Any, matrix: Any, i: Any) -> Any:
    """Start loading both ends of matrix[i] into the cache. The matrix may hold any numbers."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        array, flag = context.make_array(matrix)(context, builder, args[0]), ir.IntType(32)
        width = builder.extract_value(array.shape, 1)
        first = builder.mul(context.cast(builder, args[1], i, types.intp), width)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for cell in (first, builder.add(first, builder.sub(width, width.type(1)))):
            address = builder.bitcast(builder.gep(array.data, [cell]), cgutils.voidptr_t)
            builder.call(function, [address, flag(0), flag(3), flag(1)])  # read, keep, data

    return types.void(matrix, i), emit
