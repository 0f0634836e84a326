"""Limits and saturating motors, solved by Gauss-Seidel sweeps through the joint factorisation."""

from fx2d_sim.kernels.bodies import push, velocity
from fx2d_sim.kernels.compiling import kernel, stage
from fx2d_sim.kernels.factor import respond, respond_to_torque, trace_path
from fx2d_sim.kernels.fetching import fetch_ahead
from fx2d_sim.kernels.lanes import Lanes, Triple, anywhere, uniform, where
from fx2d_sim.kernels.laws import soft_give
from fx2d_sim.kernels.scratch import Row, Stop
from fx2d_sim.kernels.tables import ANGLE, POSITION, VELOCITY, X
from fx2d_sim.kernels.triples import add_scaled, clamp, minus_dot
from fx2d_sim.kernels.vectors import block_width
from fx2d_sim.kernels.world import World

LEAST_MOBILITY = 2e-5
"""As a share of the free bodies' mobility, for a row that the joints leave no room to move."""


@kernel
def stop_speed(stop: Stop, k: int, a: Triple, b: Triple) -> Lanes:
    if k == ANGLE:
        return b[2] - a[2]
    return stop.nx * (b[0] - a[0]) + stop.ny * (b[1] - a[1]) + stop.arm_b * b[2] - stop.arm_a * a[2]


@kernel
def _apply(w: World, row: Row, impulse: Lanes) -> None:
    stop, a, b = w.stops[row.index], w.motions[row.a], w.motions[row.b]
    if row.axis == ANGLE:
        a.spin -= a.inverse_inertia * impulse
        b.spin += b.inverse_inertia * impulse
    else:
        x, y = stop.nx * impulse, stop.ny * impulse
        push(a, -x, -y, -stop.arm_a * impulse)
        push(b, x, y, stop.arm_b * impulse)
    for k in range(row.first_response, row.first_response + row.path_length):
        link = w.links[w.paths[k]]
        link.residual = add_scaled(link.residual, w.responses[k].change, impulse)


@kernel
def _measure_mobility(w: World, row: Row, n: int, k: int) -> Lanes:
    stop, end = w.stops[row.index], w.ends[2 * n + 1]
    trace_path(w, row, 1)
    if k == ANGLE:
        respond_to_torque(w, row)
    else:
        stop.nx, stop.ny = (end.nx, end.ny) if k == X else (-end.ny, end.nx)
        stop.arm_a, stop.arm_b = -w.ends[2 * n].arms[k], end.arms[k]
        respond(w, row, 0, stop.nx, stop.ny, stop.arm_a, stop.arm_b)
    mobility = free = w.gauges[row.index].mobility
    for index in range(row.first_response, row.first_response + row.path_length):
        change = w.responses[index].change
        mobility = minus_dot(mobility, change, change)
    return max(mobility, free * LEAST_MOBILITY + 1e-20)


@stage
def prepare_stops(w: World, h: float, rate: float) -> None:
    """List the stops, and start each from its last force."""
    counts = w.counts[0]
    counts.stops = counts.responses = 0
    for n in range(len(w.nodes)):
        node = w.nodes[n]
        for k in range(3):
            axis, rule, stop = w.axes[3 * node.joint + k], w.rules[3 * n + k], w.stops[3 * n + k]
            driven = rule.mode in (POSITION, VELOCITY)
            if driven:
                stop.motor_impulse = 0.0
            if not (rule.limited or (driven and anywhere(stop.cap > 0.0))):
                continue
            row = w.stop_rows[counts.stops]
            counts.stops += 1
            row.index, row.axis, row.a, row.b = 3 * n + k, k, node.a, node.b
            stop.mobility = _measure_mobility(w, row, n, k)
            impulse = uniform(w, 0.0)
            if driven:
                stop.motor_gain = 1.0 / (1.0 + stop.resistance * stop.mobility)
                impulse = stop.motor_impulse = clamp(axis.motor_force * h, -stop.cap, stop.cap)
            if rule.limited:
                give = axis.limit_compliance * (rate * rate)
                if anywhere(stop.kept > 0.0):
                    give += soft_give(stop.kept, axis.limit_soft_mass, stop.mobility)
                stop.limit_gain = 1.0 / (stop.mobility + give)
                stop.limit_impulse = axis.limit_force * h
                impulse += stop.limit_impulse
            _apply(w, row, impulse)


@stage
def sweep_stops(w: World, backward: bool) -> Lanes:
    """Return the largest change of speed."""
    largest, count = uniform(w, 0.0), w.counts[0].stops
    for index in range(count):
        row = w.stop_rows[count - 1 - index if backward else index]
        stop, rule = w.stops[row.index], w.rules[row.index]
        fetch_ahead(w)
        speed = stop_speed(stop, row.axis, velocity(w.motions[row.a]), velocity(w.motions[row.b]))
        for k in range(row.first_response, row.first_response + row.path_length):
            speed = minus_dot(speed, w.responses[k].change, w.links[w.paths[k]].residual)
        change = uniform(w, 0.0)
        if rule.mode in (POSITION, VELOCITY):
            wanted = (stop.drive - stop.resistance * (speed - stop.mobility * stop.motor_impulse)) * stop.motor_gain
            impulse = where(w.unsettled[0] > 0.0, clamp(wanted, -stop.cap, stop.cap), stop.motor_impulse)
            change, stop.motor_impulse = impulse - stop.motor_impulse, impulse
        if rule.limited:
            unlimited = speed + stop.mobility * (change - stop.limit_impulse)
            impulse = (clamp(unlimited, stop.slowest, stop.fastest) - unlimited) * stop.limit_gain
            more = (impulse - stop.limit_impulse) * w.unsettled[0]
            change, stop.limit_impulse = change + more, stop.limit_impulse + more
        if block_width(w) > 1 or anywhere(abs(change) > 0.0):  # among many worlds, asking costs more than doing
            _apply(w, row, change)
            largest = max(abs(change) * stop.mobility, largest)
    return largest
