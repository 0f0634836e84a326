"""The rows of an axis that are inequalities. With speed u', position C and inverse effective mass W:

    limit:   (lower - C) / h ≤ u' + κ ≤ (upper - C) / h,  and λ pushes only at the bound that holds
    motor:   λ = clamp(drive - impedance u', ±cap),  so  λ = clamp((drive - impedance u₀) / (1 + impedance W))

where u₀ is the speed without the motor. On an axis that has a drivetrain, drivetrain.py solves the motor.
Source: the limit and motor rows of Box2D v3's joints.
"""

from fx2d_sim.kernels.constants import MIN_INVERSE_MASS, STICKING_WEIGHT
from fx2d_sim.kernels.data.kinematics import push, velocity
from fx2d_sim.kernels.data.scratch import ACTIVE, INACTIVE, LOADED, READY, UNUSED, WANTED, Limit, Motion, Row, Shift
from fx2d_sim.kernels.data.state import Axis, Body
from fx2d_sim.kernels.data.tables import ANGLE, NONE, POSITION, VELOCITY, X
from fx2d_sim.kernels.data.world import World, node_at
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, anywhere, uniform, where
from fx2d_sim.kernels.simd.records import Table
from fx2d_sim.kernels.simd.triples import clamp, minus_dot
from fx2d_sim.kernels.simd.vectors import block_width
from fx2d_sim.kernels.solver.joints.cholesky import (
    add_term_to_response,
    compute_response,
    compute_torque_response,
    list_path,
    push_term,
)
from fx2d_sim.kernels.solver.joints.drivetrain import solve_drivetrain
from fx2d_sim.kernels.solver.joints.force_laws import activation_speed, soft_compliance
from fx2d_sim.kernels.solver.joints.jacobians import further_speed


@kernel
def limit_speed(w: World, n: int, k: int, of: Table[Body] | Table[Motion] | Table[Shift]) -> Lanes:
    """Of node n's axis k, whose row has been listed."""
    node, limit = w.nodes[n], w.limits[3 * n + k]
    a, b = velocity(of[node.a]), velocity(of[node.b])
    if k == ANGLE:
        return b[2] - a[2]
    speed = limit.nx * (b[0] - a[0]) + limit.ny * (b[1] - a[1]) + limit.arm_b * b[2] - limit.arm_a * a[2]
    for t in range(node.first_term, node.last_term):
        speed += further_speed(w, t, of)[0]
    return speed


@kernel
def push_limit(w: World, row: Row, impulse: Lanes) -> None:
    limit, a, b = w.limits[row.index], w.motions[row.a], w.motions[row.b]
    if row.axis == ANGLE:
        a.spin -= a.inverse_inertia * impulse
        b.spin += b.inverse_inertia * impulse
    else:
        x, y = limit.nx * impulse, limit.ny * impulse
        push(a, -x, -y, -limit.arm_a * impulse)
        push(b, x, y, limit.arm_b * impulse)
        for t in range(w.nodes[row.node].first_term, w.nodes[row.node].last_term):
            push_term(w, t, False, (-impulse, uniform(w, 0.0), uniform(w, 0.0)), w.motions)


@kernel
def _compute_inverse_mass(w: World, row: Row) -> Lanes:
    limit = w.limits[row.index]
    list_path(w, row, 1)
    if row.axis == ANGLE:
        compute_torque_response(w, row)
    else:
        for t in range(w.nodes[row.node].first_term, w.nodes[row.node].last_term):
            add_term_to_response(w, row, t)
        compute_response(w, row, 0, limit.nx, limit.ny, limit.arm_a, limit.arm_b)
    inverse_mass = free = w.joint_rows[row.index].inverse_mass
    for index in range(row.first_response, row.first_response + row.path_length):
        change = w.responses[index].change
        inverse_mass = minus_dot(inverse_mass, change, change)
    return max(inverse_mass, free * MIN_INVERSE_MASS + 1e-20)


@kernel
def _limit_status(w: World, axis: Axis, limit: Limit, speed: Lanes) -> Lanes:
    force, springy = axis.limit_force, axis.limit_compliance + axis.limit_softness
    loaded = where(springy > 0.0, 0.0, abs(force))
    approach = where(loaded > 0.0, where(force > 0.0, -speed, speed), 0.0)
    w.progress[0].approach = max(w.progress[0].approach, approach)
    closeness = activation_speed(w) + max(limit.min_speed, -limit.max_speed)
    expected = where(springy > 0.0, max(abs(force), max(limit.min_speed - speed, speed - limit.max_speed)), closeness)
    return where(loaded > 0.0, LOADED, where(expected > 0.0, ACTIVE, INACTIVE))


@stage
def list_limits(w: World) -> None:
    count = 0
    for number in range(w.counts[0].nodes):
        n = node_at(w, number)
        node = w.nodes[n]
        for k in range(3):
            axis, info, limit = w.axes[3 * node.joint + k], w.axis_infos[3 * n + k], w.limits[3 * n + k]
            driven = info.mode in (POSITION, VELOCITY)
            if not (info.limited or driven or info.drivetrain != NONE):
                continue
            limit.motor_impulse = limit.limit_impulse = limit.impact_impulse = limit.committed_impulse = 0.0
            status = (
                _limit_status(w, axis, limit, w.joint_rows[3 * n + k].speed) if info.limited else uniform(w, INACTIVE)
            )
            limit.limiting = status
            if info.drivetrain != NONE:
                status = max(status, ACTIVE)
            elif driven:
                status = max(status, where(limit.cap > 0.0, ACTIVE, INACTIVE))
            wanted = anywhere(status > INACTIVE)
            if not (info.limited or wanted):
                continue
            row, limit.status = w.limit_rows[count], status
            row.index, row.axis, row.a, row.b, row.response = 3 * n + k, k, node.a, node.b, WANTED if wanted else UNUSED
            row.node, row.drivetrain = n, info.drivetrain
            count += 1
            if k != ANGLE:
                end = w.jacobians[2 * n + 1]
                limit.nx, limit.ny = (end.nx, end.ny) if k == X else (-end.ny, end.nx)
                limit.arm_a, limit.arm_b = -w.jacobians[2 * n].arms[k], end.arms[k]
    w.counts[0].limits = count


@kernel
def axis_of(w: World, row: Row) -> Axis:
    return w.axes[3 * w.nodes[row.node].joint + row.axis]


@stage
def prepare_limits(w: World) -> None:
    for index in range(w.counts[0].limits):
        row = w.limit_rows[index]
        if row.response != WANTED:
            continue
        axis, info, limit = axis_of(w, row), w.axis_infos[row.index], w.limits[row.index]
        row.response, limit.inverse_mass = READY, _compute_inverse_mass(w, row)
        if info.mode in (POSITION, VELOCITY):
            limit.motor_gain = 1.0 / (1.0 + limit.impedance * limit.inverse_mass)
        if info.limited:
            compliance = limit.compliance
            if anywhere(limit.softening > 0.0):
                compliance += soft_compliance(limit.softening, axis.limit_soft_mass, limit.inverse_mass)
            limit.limit_gain = 1.0 / (limit.inverse_mass + compliance)


@stage
def warm_start_limits(w: World, h: float, impact_share: Lanes) -> None:
    """Keep the share `impact_share` of each impulse so far, and go on from the last force where there was none.

    Under a great ratio of masses it always does, since the sweeps could not find that force again."""
    for index in range(w.counts[0].limits):
        row = w.limit_rows[index]
        if row.response != READY:
            continue
        axis, info, limit = axis_of(w, row), w.axis_infos[row.index], w.limits[row.index]
        impulse = uniform(w, 0.0)
        if row.drivetrain != NONE:
            impulse = limit.motor_impulse = w.drivetrains[row.drivetrain].force * h
        elif info.mode in (POSITION, VELOCITY):
            impulse = limit.motor_impulse = clamp(axis.motor_force * h, -limit.cap, limit.cap)
        if info.limited:
            limit.impact_impulse = limit.limit_impulse * impact_share
            steady = (limit.limit_impulse == 0.0) | (w.progress[0].link_weight > 1.0)
            limit.limit_impulse = where(steady, axis.limit_force * h, 0.0)
            impulse += limit.limit_impulse + limit.impact_impulse
        push_limit(w, row, impulse)


@kernel
def project_limit(w: World, row: Row, speed: Lanes, active: Lanes, min_status: float) -> tuple[Lanes, Lanes, bool]:
    """Solve the motor and then the limit. Return the change of impulse, the error that it shows, and if it matters."""
    limit, info, visited = w.limits[row.index], w.axis_infos[row.index], w.progress[0].visited
    change = uniform(w, 0.0)
    if (info.mode in (POSITION, VELOCITY) or row.drivetrain != NONE) and min_status < LOADED:
        unpowered = speed - limit.inverse_mass * limit.motor_impulse
        if row.drivetrain != NONE:
            wanted = solve_drivetrain(w, row, unpowered, active > 0.0)
            visited = (max(visited, active) if info.limited else visited) * STICKING_WEIGHT
        else:
            wanted = clamp((limit.drive - limit.impedance * unpowered) * limit.motor_gain, -limit.cap, limit.cap)
            visited = max(visited, active)
        impulse = where(active > 0.0, wanted, limit.motor_impulse)
        change, limit.motor_impulse = impulse - limit.motor_impulse, impulse
    if info.limited:
        unlimited = speed + limit.inverse_mass * (change - limit.limit_impulse)
        impulse = (clamp(unlimited, limit.min_speed, limit.max_speed) - unlimited) * limit.limit_gain
        more = (impulse - limit.limit_impulse) * min(active, limit.limiting)
        change, limit.limit_impulse = change + more, limit.limit_impulse + more
    # Among many worlds, asking whether anything changed costs more than applying nothing.
    return change, abs(change) * limit.inverse_mass * visited, block_width(w) > 1 or anywhere(abs(change) > 0.0)
