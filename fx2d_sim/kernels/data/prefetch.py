"""Bringing the next block's state into the cache while this one is solved.

A large batch lies in main memory, and a step reads it in an order that the processor cannot
foresee. It drops requests that come in a burst, so the arithmetic loops each ask for a little.
"""

from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.addresses import SLOTS_AT_A_TIME, prefetch_slots
from fx2d_sim.kernels.simd.compiling import kernel
from fx2d_sim.kernels.simd.vectors import block_width


@kernel
def plan_prefetch(w: World, slots: int) -> None:
    w.counts[0].next_fetch, w.counts[0].last_fetch = slots, 2 * slots


@kernel
def prefetch(w: World) -> None:
    counts = w.counts[0]
    if block_width(w) > 1 and counts.next_fetch < counts.last_fetch:
        prefetch_slots(w, counts.next_fetch)
        counts.next_fetch += SLOTS_AT_A_TIME
