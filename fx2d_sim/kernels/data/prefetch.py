"""Bringing the next block's state into the cache while this one is solved.

A large batch lies in main memory, and a step reads it in an order that the processor cannot
foresee. It drops requests that come in a burst, so the arithmetic loops each ask for a little.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel
from fx2d_sim.kernels.simd.records import FLOAT, INDEX, INT32, Memory
from fx2d_sim.kernels.simd.vectors import block_width

SLOTS_AT_A_TIME = 6
FOR_READING, INTO_SECOND_LEVEL, AS_DATA = 0, 2, 1


@intrinsic
def _fetch(typing_context: Any, w: Any, first: Any) -> Any:
    """Only a hint, so an address past the last block does no harm."""

    def emit(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
        kind = ir.FunctionType(ir.VoidType(), [FLOAT.as_pointer(), INT32, INT32, INT32])
        state = builder.extract_value(args[0], int(Memory.STATE))
        for slot in range(SLOTS_AT_A_TIME if w.width > 1 else 0):
            address = builder.gep(state, [builder.mul(builder.add(args[1], INDEX(slot)), INDEX(w.stride))])
            prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
            builder.call(prefetch, [address, *map(INT32, (FOR_READING, INTO_SECOND_LEVEL, AS_DATA))])
        return context.get_dummy_value()

    return types.none(w, types.intp), emit


@kernel
def plan_fetching(w: World, slots: int) -> None:
    w.counts[0].next_fetch, w.counts[0].last_fetch = slots, 2 * slots


@kernel
def fetch_ahead(w: World) -> None:
    counts = w.counts[0]
    if block_width(w) > 1 and counts.next_fetch < counts.last_fetch:
        _fetch(w, counts.next_fetch)
        counts.next_fetch += SLOTS_AT_A_TIME
