"""Limits and saturating motors, solved by Gauss-Seidel sweeps through the joint factorisation."""

from fx2d_sim.kernels.data.prefetch import fetch_ahead
from fx2d_sim.kernels.data.scratch import ENGAGED, IDLE, LOADED, READY, UNUSED, WANTED, Row, Stop
from fx2d_sim.kernels.data.state import Axis
from fx2d_sim.kernels.data.tables import ANGLE, POSITION, VELOCITY, X
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, Triple, anywhere, uniform, where
from fx2d_sim.kernels.simd.triples import add_scaled, clamp, minus_dot
from fx2d_sim.kernels.simd.vectors import block_width
from fx2d_sim.kernels.solver.cholesky import respond, respond_to_torque, trace_path
from fx2d_sim.kernels.solver.force_laws import DISTANT_SPEED, soft_give
from fx2d_sim.kernels.solver.integration import push, velocity

LEAST_MOBILITY = 2e-5
"""As a share of the free bodies' mobility, for a row that the joints leave no room to move."""


@kernel
def stop_speed(stop: Stop, k: int, a: Triple, b: Triple) -> Lanes:
    if k == ANGLE:
        return b[2] - a[2]
    return stop.nx * (b[0] - a[0]) + stop.ny * (b[1] - a[1]) + stop.arm_b * b[2] - stop.arm_a * a[2]


@kernel
def _push(w: World, row: Row, impulse: Lanes) -> None:
    stop, a, b = w.stops[row.index], w.motions[row.a], w.motions[row.b]
    if row.axis == ANGLE:
        a.spin -= a.inverse_inertia * impulse
        b.spin += b.inverse_inertia * impulse
    else:
        x, y = stop.nx * impulse, stop.ny * impulse
        push(a, -x, -y, -stop.arm_a * impulse)
        push(b, x, y, stop.arm_b * impulse)


@kernel
def _measure_mobility(w: World, row: Row) -> Lanes:
    stop = w.stops[row.index]
    trace_path(w, row, 1)
    if row.axis == ANGLE:
        respond_to_torque(w, row)
    else:
        respond(w, row, 0, stop.nx, stop.ny, stop.arm_a, stop.arm_b)
    mobility = free = w.gauges[row.index].mobility
    for index in range(row.first_response, row.first_response + row.path_length):
        change = w.responses[index].change
        mobility = minus_dot(mobility, change, change)
    return max(mobility, free * LEAST_MOBILITY + 1e-20)


@kernel
def _limit_part(w: World, axis: Axis, stop: Stop, speed: Lanes) -> Lanes:
    force, springy = axis.limit_force, axis.limit_compliance + axis.limit_softness
    loaded = where(springy > 0.0, 0.0, abs(force))
    approach = where(loaded > 0.0, where(force > 0.0, -speed, speed), 0.0)
    w.progress[0].approach = max(w.progress[0].approach, approach)
    near = DISTANT_SPEED + max(stop.slowest, -stop.fastest)
    expected = where(springy > 0.0, max(abs(force), max(stop.slowest - speed, speed - stop.fastest)), near)
    return where(loaded > 0.0, LOADED, where(expected > 0.0, ENGAGED, IDLE))


@stage
def list_stops(w: World) -> None:
    count = 0
    for n in range(len(w.nodes)):
        node = w.nodes[n]
        for k in range(3):
            axis, rule, stop = w.axes[3 * node.joint + k], w.rules[3 * n + k], w.stops[3 * n + k]
            driven = rule.mode in (POSITION, VELOCITY)
            if not (rule.limited or driven):
                continue
            stop.motor_impulse = stop.limit_impulse = stop.landing_impulse = stop.given_impulse = 0.0
            part = _limit_part(w, axis, stop, w.gauges[3 * n + k].speed) if rule.limited else uniform(w, IDLE)
            stop.limiting = part
            if driven:
                part = max(part, where(stop.cap > 0.0, ENGAGED, IDLE))
            wanted = anywhere(part > IDLE)
            if not (rule.limited or wanted):
                continue
            row, stop.part = w.stop_rows[count], part
            row.index, row.axis, row.a, row.b, row.response = 3 * n + k, k, node.a, node.b, WANTED if wanted else UNUSED
            count += 1
            if k != ANGLE:
                end = w.ends[2 * n + 1]
                stop.nx, stop.ny = (end.nx, end.ny) if k == X else (-end.ny, end.nx)
                stop.arm_a, stop.arm_b = -w.ends[2 * n].arms[k], end.arms[k]
    w.counts[0].stops = count


@kernel
def axis_of(w: World, row: Row) -> Axis:
    return w.axes[3 * w.nodes[row.index // 3].joint + row.axis]


@stage
def prepare_stops(w: World, rate: float) -> None:
    for index in range(w.counts[0].stops):
        row = w.stop_rows[index]
        if row.response != WANTED:
            continue
        axis, rule, stop = axis_of(w, row), w.rules[row.index], w.stops[row.index]
        row.response, stop.mobility = READY, _measure_mobility(w, row)
        if rule.mode in (POSITION, VELOCITY):
            stop.motor_gain = 1.0 / (1.0 + stop.resistance * stop.mobility)
        if rule.limited:
            give = axis.limit_compliance * (rate * rate)
            if anywhere(stop.kept > 0.0):
                give += soft_give(stop.kept, axis.limit_soft_mass, stop.mobility)
            stop.limit_gain = 1.0 / (stop.mobility + give)


@stage
def start_stops(w: World, h: float, landed: Lanes) -> None:
    """Keep the share `landed` of each impulse so far, and go on from the last force where there was none."""
    for index in range(w.counts[0].stops):
        row = w.stop_rows[index]
        if row.response != READY:
            continue
        axis, rule, stop = axis_of(w, row), w.rules[row.index], w.stops[row.index]
        impulse = uniform(w, 0.0)
        if rule.mode in (POSITION, VELOCITY):
            impulse = stop.motor_impulse = clamp(axis.motor_force * h, -stop.cap, stop.cap)
        if rule.limited:
            stop.landing_impulse = stop.limit_impulse * landed
            stop.limit_impulse = where(stop.limit_impulse == 0.0, axis.limit_force * h, 0.0)
            impulse += stop.limit_impulse + stop.landing_impulse
        _push(w, row, impulse)


@kernel
def sweep_stops(w: World, backward: bool, least_part: float) -> None:
    progress, count = w.progress[0], w.counts[0].stops
    for index in range(count):
        row = w.stop_rows[count - 1 - index if backward else index]
        if row.response != READY:
            continue
        stop, rule = w.stops[row.index], w.rules[row.index]
        active = where(stop.part >= least_part, progress.unsettled, 0.0)
        if not (backward or anywhere(active > 0.0)):
            continue
        fetch_ahead(w)
        speed = stop_speed(stop, row.axis, velocity(w.motions[row.a]), velocity(w.motions[row.b]))
        for k in range(row.first_response, row.first_response + row.path_length):
            speed = minus_dot(speed, w.responses[k].change, w.links[w.paths[k]].residual)
        change = uniform(w, 0.0)
        if rule.mode in (POSITION, VELOCITY) and least_part < LOADED:
            wanted = (stop.drive - stop.resistance * (speed - stop.mobility * stop.motor_impulse)) * stop.motor_gain
            impulse = where(active > 0.0, clamp(wanted, -stop.cap, stop.cap), stop.motor_impulse)
            change, stop.motor_impulse = impulse - stop.motor_impulse, impulse
            progress.visited = max(progress.visited, active)
        if rule.limited:
            unlimited = speed + stop.mobility * (change - stop.limit_impulse)
            impulse = (clamp(unlimited, stop.slowest, stop.fastest) - unlimited) * stop.limit_gain
            more = (impulse - stop.limit_impulse) * min(active, stop.limiting)
            change, stop.limit_impulse = change + more, stop.limit_impulse + more
        if block_width(w) > 1 or anywhere(abs(change) > 0.0):  # among many worlds, asking costs more than doing
            _push(w, row, change)
            for k in range(row.first_response, row.first_response + row.path_length):
                link = w.links[w.paths[k]]
                link.residual = add_scaled(link.residual, w.responses[k].change, change)
            progress.unseen = max(abs(change) * stop.mobility * progress.visited, progress.unseen)
        progress.visited = max(progress.visited, active)
