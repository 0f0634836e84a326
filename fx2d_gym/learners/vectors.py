"""Neighbours in a matrix's row as one SIMD value, on which the engine's lane arithmetic works."""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fx2d_sim.kernels.simd.lanes import LanesType

WIDE, NARROW = 16, 4


def _element(context: Any, builder: ir.IRBuilder, sig: Any, args: Any, kind: ir.Type) -> ir.Value:
    """The address of matrix[row, column], unchecked. Where a vector lies, the columns must be adjacent."""
    matrix = context.make_array(sig.args[0])(context, builder, args[0])
    row_step = builder.extract_value(matrix.strides, 0)
    column_step = row_step.type(4) if isinstance(kind, ir.VectorType) else builder.extract_value(matrix.strides, 1)
    offset = builder.add(builder.mul(args[1], row_step), builder.mul(args[2], column_step))
    address = builder.gep(builder.bitcast(matrix.data, ir.IntType(8).as_pointer()), [offset])
    return builder.bitcast(address, kind.as_pointer())


def _load(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
    return builder.load(_element(context, builder, sig, args, context.get_value_type(sig.return_type)), align=4)


def reader(width: int) -> Any:
    """Make `read(matrix, row, column)`, which gives `width` elements from there on."""

    @intrinsic
    def read(typing_context: Any, matrix: Any, row: Any, column: Any) -> Any:
        return LanesType(width)(matrix, types.intp, types.intp), _load

    return read


@intrinsic
def _write(typing_context: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
        builder.store(args[3], _element(context, builder, sig, args, args[3].type), align=4)
        return context.get_dummy_value()

    return types.none(matrix, types.intp, types.intp, value), emit


@intrinsic
def _read_one(typing_context: Any, matrix: Any, row: Any, column: Any) -> Any:
    return types.float32(matrix, types.intp, types.intp), _load


@intrinsic
def _sum_lanes(typing_context: Any, value: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
        return reduce(builder.fadd, (builder.extract_element(args[0], ir.IntType(32)(i)) for i in range(value.width)))

    return types.float32(value), emit


sum_lanes: Any = _sum_lanes
read: Any = reader(NARROW)
write: Any = _write
"""`write(matrix, row, column, lanes)`"""
read_one: Any = _read_one
"""`matrix[row, column]` with any strides, and no test for a negative index."""
