"""The ways into the VM: a processor thread takes blocks of worlds, and a GPU thread takes one world."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from fx2d_sim.kernels.data.prefetch import plan_prefetch
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.addresses import facts_at, floats_at, peek, world_viewer
from fx2d_sim.kernels.vm.interpreter import interpret
from fx2d_sim.kernels.vm.operations import Job
from fx2d_sim.kernels.vm.scheduler import claim_worlds, close_run, join_run, leave_run, open_run

OPEN, LEAD, HELP = 1, 2, 4
"""The duties of a call. One thread opens a run and leads it, and any number help."""
PROCESSOR_SIGNATURE = types.boolean(types.int64, types.uint8[::1], types.int64)
WARP = 32


def processor_entry(width: int) -> Callable[[int, Any, int], bool]:
    view = world_viewer(World, width, width)

    def run(address: int, outputs: Any, duties: int) -> bool:
        """False, with nothing changed, if a checked input is not finite."""
        job, turn, seat = facts_at(address), 0, 0
        if duties & OPEN:
            checked, finite = floats_at(job[Job.CHECKED.value]), True
            for i in range(job[Job.CHECKED_COUNT.value]):
                finite &= abs(checked[i]) < np.float32(np.inf)
            if not finite:
                return False
            open_run(address, int(outputs.ctypes.data))
        if duties == LEAD and not peek(address, Job.TURN.value) & 1:
            return True  # it was never opened
        while duties != OPEN:
            if duties & HELP:
                turn, seat = join_run(address, turn)
                if not seat:
                    break
            scratch = job[Job.SCRATCH.value] + 4 * width * seat * job[Job.SCRATCH_SLOTS.value]
            lists = job[Job.LISTS.value] + 4 * seat * job[Job.LIST_SLOTS.value]
            world = last = stepped = 0
            while True:
                if world == last:
                    world, last = claim_worlds(address, width)
                if world >= job[Job.WORLDS.value]:
                    break
                state = job[Job.STATE.value] + 4 * world * job[Job.STATE_SLOTS.value]
                w = view(state, scratch, job[Job.MODEL.value], lists)
                plan_prefetch(w, job[Job.STATE_SLOTS.value])
                interpret(w, job, job[Job.OUTPUTS.value], world)
                world, stepped = world + width, stepped + width
            if duties & LEAD:
                close_run(address)
                break
            leave_run(address)
            if stepped >= job[Job.WORLDS.value]:  # the leader did nothing, so it must be waiting for this core
                break
        return True

    return run


def gpu_entry(thread: Callable[[int], int]) -> Callable[[int, int], None]:
    """`thread(1)` is the thread's number. The worlds of a warp lie side by side in state, scratch and lists alike."""
    view = world_viewer(World, 1, WARP, WARP)

    def run(address: int, outputs: int) -> None:
        job = facts_at(address)
        world: Any = np.int64(thread(1))
        if world < job[Job.WORLDS.value]:
            lane = world % WARP
            state = job[Job.STATE.value] + 4 * ((world - lane) * job[Job.STATE_SLOTS.value] + lane)
            scratch = job[Job.SCRATCH.value] + 4 * ((world - lane) * job[Job.SCRATCH_SLOTS.value] + lane)
            lists = job[Job.LISTS.value] + 4 * ((world - lane) * job[Job.LIST_SLOTS.value] + lane)
            interpret(view(state, scratch, job[Job.MODEL.value], lists), job, outputs, world)

    return run
