"""A block of worlds as the processor's own vectors, for work that only a few of its lanes still need."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fx2d_sim.kernels.simd.lanes import Mask
from fx2d_sim.kernels.simd.linking import target
from fx2d_sim.kernels.simd.records import INDEX, Memory, WorldType


def _lanes_in_a_vector(width: int) -> int:
    features = target()[2].split(",")
    return min(16 if "+avx512f" in features else 8 if "+avx" in features else 4, width)


@intrinsic
def _block_width(typing_context: Any, w: Any) -> Any:
    return types.intp(w), lambda *_: INDEX(w.width)


@intrinsic
def _vector_count(typing_context: Any, w: Any) -> Any:
    return types.intp(w), lambda *_: INDEX(w.width // _lanes_in_a_vector(w.width))


@intrinsic
def _vector_of(typing_context: Any, w: Any, index: Any) -> Any:
    lanes = _lanes_in_a_vector(w.width)

    def emit(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
        view, offset = args[0], builder.mul(args[1], INDEX(lanes))
        for memory in int(Memory.STATE), int(Memory.SCRATCH):
            view = builder.insert_value(view, builder.gep(builder.extract_value(view, memory), [offset]), memory)
        return view

    return WorldType(w.layout, lanes, w.stride, w.list_stride)(w, types.intp), emit


@intrinsic
def _vectors_with(typing_context: Any, mask: Any) -> Any:
    lanes = _lanes_in_a_vector(mask.width)

    def emit(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
        bits, count = builder.bitcast(args[0], ir.IntType(mask.width)), INDEX(0)
        for first in range(0, mask.width, lanes):
            own = builder.and_(bits, bits.type((1 << lanes) - 1 << first))
            count = builder.add(count, builder.zext(builder.icmp_unsigned("!=", own, bits.type(0)), INDEX))
        return count

    return types.intp(mask), emit


block_width: Callable[[Any], int] = _block_width
vector_count: Callable[[Any], int] = _vector_count
vector_of: Callable[[Any, int], Any] = _vector_of
"""The worlds of one vector, as a narrower block in the same memory."""
vectors_with: Callable[[Mask], int] = _vectors_with
"""In how many vectors the mask holds anywhere."""
