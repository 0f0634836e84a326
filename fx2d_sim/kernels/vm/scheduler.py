"""How threads share a run, without the GIL.

Waking a thread takes as long as stepping a hundred worlds, so a helper stays a moment for the next
run. The leader never depends on one: it does whatever they leave.
"""

import os

from numba import types

from fx2d_sim.kernels.simd.addresses import claim, facts_at, peek
from fx2d_sim.kernels.simd.compiling import kernel
from fx2d_sim.kernels.vm.operations import Job

LOOKS = 1_000_000
"""How often a thread reads a counter before it gives up its core, which takes about 0.3 ms."""
SHARES_OF_THE_REST = 3
"""For each worker."""

_sleep = types.ExternalFunction("Sleep" if os.name == "nt" else "usleep", types.void(types.uint32))


@kernel
def open_run(address: int, outputs: int) -> None:
    job = facts_at(address)
    job[Job.OUTPUTS.value], job[Job.CLAIMED.value], job[Job.SEATED.value] = outputs, 0, 0
    claim(address, Job.TURN.value, 1)


@kernel
def close_run(address: int) -> None:
    """Wait for the helpers here, where Ctrl-C cannot free the memory that they write."""
    claim(address, Job.TURN.value, 1)
    looks = 0
    while peek(address, Job.BUSY.value):
        looks += 1
        if looks > LOOKS:
            _sleep(1)


@kernel
def join_run(address: int, last_turn: int) -> tuple[int, int]:
    """Wait for a new run. Return its turn and a seat that is this thread's alone, or seat 0 to go home."""
    seat = 0
    claim(address, Job.WAITING.value, 1)
    for _ in range(LOOKS):
        turn = peek(address, Job.TURN.value)
        if turn & 1 and turn != last_turn:
            last_turn = turn
            claim(address, Job.BUSY.value, 1)
            if peek(address, Job.TURN.value) == turn:  # else the leader may have missed that we are busy
                seat = claim(address, Job.SEATED.value, 1) + 1
                if seat >= facts_at(address)[Job.WORKERS.value]:
                    seat = 0
                    leave_run(address)
                break
            leave_run(address)
    claim(address, Job.WAITING.value, -1)
    return last_turn, seat


@kernel
def claim_worlds(address: int, width: int) -> tuple[int, int]:
    """Long stretches come first, for the cache, and single blocks last, so that the threads finish together."""
    job = facts_at(address)
    left = job[Job.WORLDS.value] - peek(address, Job.CLAIMED.value)
    share = width * max(left // (SHARES_OF_THE_REST * job[Job.WORKERS.value] * width), 1)
    first = claim(address, Job.CLAIMED.value, share)
    return first, first + share


@kernel
def leave_run(address: int) -> None:
    claim(address, Job.BUSY.value, -1)
