"""Run a program on one block of worlds."""

from typing import Any

from fx2d_sim.kernels.collision.rays import cast_ray
from fx2d_sim.kernels.data.kinematics import total_speed
from fx2d_sim.kernels.data.tables import NONE
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.addresses import floats_at, read_column, words_at, write_column, write_flags
from fx2d_sim.kernels.simd.compiling import kernel
from fx2d_sim.kernels.simd.elementary import arctan2, exp, hashed, log, tanh
from fx2d_sim.kernels.simd.lanes import anywhere, first_lane, floor, rounded, sqrt, uniform, where
from fx2d_sim.kernels.simd.records import gather
from fx2d_sim.kernels.simd.trig import sin_cos, wrap
from fx2d_sim.kernels.simd.vectors import vector_count, vector_of
from fx2d_sim.kernels.solver.step import step
from fx2d_sim.kernels.solver.stepping.reset import forget, measure, place
from fx2d_sim.kernels.vm.arithmetic import floor_divide, maximum, minimum, power, remainder
from fx2d_sim.kernels.vm.contacts import add_reports, keep_reports, list_contacts, show_contact
from fx2d_sim.kernels.vm.operations import WORDS, Job, Op, Port


@kernel
def _restart(w: World, register: int, places: bool) -> None:
    """Episodes end in few lanes at a time, so this goes a vector at a time."""
    for index in range(vector_count(w)):
        part = vector_of(w, index)
        mask = part.registers[register] > 0
        if not anywhere(mask):
            continue
        if places:
            place(part, mask)
        else:
            forget(part, mask)


@kernel
def _row(job: Any, port: int, outputs: int, world: int, tick: int) -> tuple[int, int]:
    """The address of a world's row in a port, and the distance to the next world's."""
    at = Job.PORTS.value + port * Port.SIZE.value
    stride = job[at + Port.WORLD_STRIDE.value]
    start = job[at + Port.ADDRESS.value] + job[at + Port.IS_OUTPUT.value] * outputs
    return start + world * stride + tick * job[at + Port.TICK_STRIDE.value], stride


@kernel
def interpret(w: World, job: Any, outputs: int, world: int) -> None:
    """`world` numbers the block's first lane, and `outputs` is the address of the output buffer."""
    code, r, memory = words_at(job[Job.CODE.value]), w.registers, w.memory
    tick, at = job[Job.FIRST_TICK.value], 0
    while True:
        op, to, a, b, c = code[at], code[at + 1], code[at + 2], code[at + 3], code[at + 4]
        at += WORDS
        if op == Op.ADD:
            r[to] = r[a] + r[b]
        elif op == Op.SUBTRACT:
            r[to] = r[a] - r[b]
        elif op == Op.MULTIPLY:
            r[to] = r[a] * r[b]
        elif op == Op.DIVIDE:
            r[to] = r[a] / r[b]
        elif op == Op.MULTIPLY_ADD:
            r[to] = rounded(r[a] * r[b]) + r[c]
        elif op == Op.ADD_SIZE:
            r[to] = r[a] + abs(r[b])
        elif op == Op.MINIMUM:
            r[to] = minimum(r[a], r[b])
        elif op == Op.MAXIMUM:
            r[to] = maximum(r[a], r[b])
        elif op == Op.CLIP:
            r[to] = minimum(maximum(r[a], r[b]), r[c])
        elif op == Op.LESS:
            r[to] = where(r[a] < r[b], 1.0, 0.0)
        elif op == Op.LESS_EQUAL:
            r[to] = where(r[a] <= r[b], 1.0, 0.0)
        elif op == Op.EQUAL:
            r[to] = where(r[a] == r[b], 1.0, 0.0)
        elif op == Op.WHERE:
            r[to] = where(r[a] == 0, r[c], r[b])
        elif op == Op.ABSOLUTE:
            r[to] = abs(r[a])
        elif op == Op.FLOOR:
            r[to] = floor(r[a])
        elif op == Op.SQRT:
            r[to] = sqrt(r[a])
        elif op == Op.SIN:
            r[to] = sin_cos(r[a], uniform(w, 0.0))[0]
        elif op == Op.COS:
            r[to] = sin_cos(r[a], uniform(w, 0.0))[1]
        elif op == Op.WRAP:
            r[to] = wrap(r[a])
        elif op == Op.EXP:
            r[to] = exp(r[a])
        elif op == Op.LOG:
            r[to] = log(r[a])
        elif op == Op.TANH:
            r[to] = tanh(r[a])
        elif op == Op.ARCTAN2:
            r[to] = arctan2(r[a], r[b])
        elif op == Op.FLOOR_DIVIDE:
            r[to] = floor_divide(r[a], r[b])
        elif op == Op.REMAINDER:
            r[to] = remainder(r[a], r[b])
        elif op == Op.POWER:
            r[to] = power(r[a], r[b])
        elif op == Op.HASH:
            r[to] = hashed(r[a], r[b], r[c])
        elif op == Op.LOAD:
            r[to] = memory[a]
        elif op == Op.GATHER:
            r[to] = gather(memory, r[a])
        elif op == Op.STORE:
            memory[b] = r[a]
        elif op == Op.STORE_WHERE:
            memory[c] = where(r[b] == 0, memory[c], r[a])
        elif op == Op.READ:
            source, source_stride = _row(job, a, outputs, world, tick)
            r[to] = read_column(w, source + 4 * b, source_stride)
        elif op == Op.READ_SHARED:
            r[to] = floats_at(_row(job, a, outputs, world, tick)[0])[b]
        elif op == Op.WRITE:
            target, target_stride = _row(job, b, outputs, world, tick)
            write_column(r[a], target + 4 * c, target_stride)
        elif op == Op.WRITE_FLAG:
            write_flags(r[a] > 0, _row(job, b, outputs, world, tick)[0])
        elif op == Op.DOT:
            total = uniform(w, 0.0)
            for i in range(code[a]):
                total += memory[b + i] * r[code[a + 1 + i]]
            r[to] = total
        elif op == Op.DOT_SHARED:
            shared_total, weights = uniform(w, 0.0), floats_at(_row(job, b, outputs, world, tick)[0] + 4 * c)
            for j in range(code[a]):
                shared_total += weights[j] * r[code[a + 1 + j]]
            r[to] = shared_total
        elif op == Op.SKIP:
            if not anywhere(r[a] > 0):
                at = b
        elif op == Op.LEAVE:
            if not anywhere(r[a] > 0):
                break
        elif op in (Op.STEP.value, Op.RESUME.value):
            kept = keep_reports(w) if op == Op.RESUME else 0
            taken = w.settings[0].substeps_taken
            step(w, first_lane(r[a]), b + 0, c + 0, False)
            if op == Op.RESUME:
                w.settings[0].substeps_taken += taken
            if kept:
                add_reports(w, kept)
        elif op in (Op.PLACE.value, Op.FORGET.value):
            _restart(w, a + 0, op == Op.PLACE)
        elif op == Op.MEASURE:
            measure(w)
        elif op == Op.TOTAL_SPEED:
            r[to] = total_speed(w)
        elif op == Op.RAY:
            x, y, dx, dy, reach = r[code[a + 1]], r[code[a + 2]], r[code[a + 3]], r[code[a + 4]], r[code[a + 5]]
            r[to], r[0], r[1], r[2] = cast_ray(w, x, y, dx, dy, reach, b + 0)
        elif op == Op.HIT:
            r[to] = r[a]
        elif op == Op.LIST_CONTACTS:
            list_contacts(w)
        elif op == Op.FIRST_CONTACT:
            r[0] = 0.0
            show_contact(w, w.first_links[b], c + 0)
        elif op == Op.NEXT_CONTACT:
            if w.counts[0].link != NONE:
                r[0] += r[a]
                if show_contact(w, w.links[w.counts[0].link].next, code[b + 4] + 0):
                    at = b + WORDS
                    continue
            r[to] = r[0]
        else:
            tick, at = tick + 1, 0
            if tick >= job[Job.LAST_TICK.value]:
                break
