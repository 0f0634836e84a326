"""Each joint's three rows before the solve, and its bookkeeping after. Every row reads

    J v' + compliance λ = bias

    locked axis:   bias = (rest - C) / h - κ       compliance = (m/N of the joint) / h²
    free axis:     bias = drive / impedance        compliance = 1 / impedance

with the drive and impedance of force_laws.py. Source: SHAKE (Ryckaert, Ciccotti and Berendsen, 1977)
for the lock, and Catto, "Soft constraints" (2011), for the compliant form.

A motor joins the factorisation while it is expected to stay under its cap, and has done so of late. Otherwise it is
iterated, in limit_rows.py. If the expectation proves wrong, the substep is solved again.
"""

from fx2d_sim.kernels.constants import (
    ARMATURE_CURVATURE,
    CLOSING_SPEED,
    CURVATURE_GAIN,
    FAR,
    FREE_COMPLIANCE,
    MOTOR_HEADROOM,
    OPEN_GAP,
    PINNED_SLOP,
    SLOP,
    SPEED_TOLERANCE,
    STRAIN_MEMORY,
    UNCAPPED,
)
from fx2d_sim.kernels.data.scratch import JointRow, Limit
from fx2d_sim.kernels.data.state import Axis
from fx2d_sim.kernels.data.tables import (
    ANGLE,
    EFFORT,
    NO_MOTOR,
    NONE,
    PINNED,
    POSITION,
    SUM,
    VELOCITY,
    AxisInfo,
    X,
)
from fx2d_sim.kernels.data.world import World, node_at, scaled
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, Mask, anywhere, negate, sqrt, uniform, where
from fx2d_sim.kernels.simd.triples import add_scaled, choose, clamp, rotate
from fx2d_sim.kernels.solver.joints.cholesky import begin_pivot, finish_pivot
from fx2d_sim.kernels.solver.joints.drivetrain import feel_rotor, finish_drivetrain, prepare_drivetrain, rigid_armature
from fx2d_sim.kernels.solver.joints.force_laws import (
    motor_law,
    rigid_bias,
    soft_bias,
    soft_spring,
    spring_law,
    springy_limit,
)
from fx2d_sim.kernels.solver.joints.geometric_stiffness import speed_taken
from fx2d_sim.kernels.solver.joints.jacobians import (
    curvature_behind,
    holds,
    linearise_joint,
    node_speed,
)
from fx2d_sim.kernels.solver.joints.limit_rows import limit_speed


@kernel
def _is_live(w: World, n: int) -> Mask:
    return holds(w, n) > w.bodies[w.nodes[n].hub].asleep


@kernel
def _lock(axis: Axis, info: AxisInfo, joint_row: JointRow, rate: float, nominal_rate: Lanes, slop: Lanes) -> None:
    closing, joint_row.compliance = (axis.rest - joint_row.position) * rate, 0.0
    if info.compliant:
        joint_row.compliance = axis.compliance * (rate * rate)
        max_speed = CLOSING_SPEED + 100.0 * joint_row.compliance / (joint_row.inverse_mass + 1e-20)
        closing = clamp(closing, -max_speed, max_speed)
    else:
        gap = max(abs(axis.rest - joint_row.position) - slop, 0.0)
        # A gap that a longer substep left closes no faster for the halving, which would throw the bodies.
        max_speed = where(slop < FAR, min(gap * nominal_rate + abs(joint_row.curvature), CLOSING_SPEED), 0.0)
        closing = min(max(closing, -max_speed), max_speed)
    joint_row.bias = closing - joint_row.curvature


@kernel
def _set_limit_biases(w: World, axis: Axis, info: AxisInfo, joint_row: JointRow, limit: Limit, rate: float) -> None:
    below, above = joint_row.position - axis.lower, axis.upper - joint_row.position
    min_speed, max_speed = rigid_bias(below, rate), -rigid_bias(above, rate)
    limit.softening = limit.compliance = 0.0
    if anywhere(axis.limit_softness + axis.limit_compliance > 0.0):
        depth = -min(below, above)
        spring = soft_spring(w, axis.limit_softness, axis.limit_softness_damping, info.impedance, depth, rate)
        limit.softening = spring[2]
        min_speed = soft_bias(w, below, joint_row.speed, spring, rate)
        max_speed = -soft_bias(w, above, -joint_row.speed, spring, rate)
        springy = axis.limit_compliance > 0.0
        if anywhere(springy):
            own, limit.softening = springy_limit(axis, joint_row, rate), where(springy, 0.0, spring[2])
            min_speed, max_speed, limit.compliance = choose(springy, own, (min_speed, max_speed, limit.compliance))
    limit.min_speed, limit.max_speed = min_speed - joint_row.curvature, max_speed - joint_row.curvature


@kernel
def _drive(w: World, n: int, k: int, joint_row: JointRow, degree: int, h: float, retry: bool) -> tuple[Lanes, Lanes]:
    """Return the part of the motor that goes into the factorisation."""
    axis, info, limit = w.axes[3 * w.nodes[n].joint + k], w.axis_infos[3 * n + k], w.limits[3 * n + k]
    inverse_mass = joint_row.inverse_mass / (1.0 + rigid_armature(w, n, k) * joint_row.inverse_mass)
    drive, impedance, limit.error = motor_law(axis, info, joint_row, inverse_mass, degree, h)
    if not retry:
        last = axis.motor_force * h
        expected = last + (drive - impedance * joint_row.speed - last) / (1.0 + impedance * inverse_mass)
        iterated = (abs(expected) > axis.max_effort * (MOTOR_HEADROOM * h)) | (axis.strained > 0.0)
        if info.limited:  # its row is visited anyway, and a gentle motor converges at once
            iterated = iterated | ((impedance * inverse_mass < 1.0) & (axis.max_effort < UNCAPPED))
        if info.drivetrain != NONE:  # only dry friction leaves the motor's law as it is
            train = w.drivetrains[info.drivetrain]
            iterated = iterated | (train.backlash + train.motor_lag > 0.0) | (train.no_load_speed < UNCAPPED)
        limit.iterated = where(iterated, 1.0, 0.0)
    iterated = limit.iterated > 0.0
    limit.drive, limit.impedance, limit.cap = drive, impedance, where(iterated, axis.max_effort * h, 0.0)
    return where(iterated, 0.0, drive), where(iterated, 0.0, impedance)


@kernel
def _free_axis(w: World, n: int, k: int, h: float, rate: float, retry: bool) -> None:
    axis, info = w.axes[3 * w.nodes[n].joint + k], w.axis_infos[3 * n + k]
    pivot, joint_row, limit = w.pivots[n], w.joint_rows[3 * n + k], w.limits[3 * n + k]
    a, b = w.body_infos[w.nodes[n].a], w.body_infos[w.nodes[n].b]
    degree = max(a.last_end - a.first_end, b.last_end - b.first_end)
    armature, ideal = rigid_armature(w, n, k), info.drivetrain == NONE
    gains, error = (axis.stiffness, axis.damping, armature), axis.rest - joint_row.position
    drive, impedance = spring_law(gains, error, joint_row.speed, joint_row.inverse_mass, degree, h)
    joint_row.drag, spring = axis.damping * h, axis.stiffness * (h * h)
    if w.options[0].euler:  # euler.py makes the damper implicit, after the contacts
        drive, impedance = axis.stiffness * h * error + (armature - joint_row.drag) * joint_row.speed, armature
    joint_row.drain = max(impedance - armature - spring * (1 / 12) - 2.0 * joint_row.drag, 0.0)
    if w.counts[0].slowed:
        drive += armature * speed_taken(w, n, k)
    bend = uniform(w, 0.0)
    if k != ANGLE and not w.options[0].euler and anywhere(axis.armature + (0.0 if ideal else 1.0) > 0.0):
        # An armature also resists the acceleration that comes from turning.
        bend = joint_row.curvature - curvature_behind(w, n, k, h)
        drive -= armature * bend
        felt_turn = abs(armature * joint_row.curvature) * joint_row.inverse_mass > scaled(w, ARMATURE_CURVATURE)
        w.progress[0].lagging = max(where(felt_turn, CURVATURE_GAIN, 0.0), w.progress[0].lagging)
    felt = joint_row if ideal else feel_rotor(w, n, k, bend)
    if info.mode == EFFORT and ideal:
        drive += clamp(axis.target, -axis.max_effort, axis.max_effort) * h
    elif info.mode in (POSITION, VELOCITY):
        limit.passive_impulse, limit.passive_impedance = drive, impedance
        drive, impedance = _drive(w, n, k, felt, degree, h, retry)
        drive, impedance = drive + limit.passive_impulse, impedance + limit.passive_impedance
    if not ideal:
        prepare_drivetrain(w, n, k, h, rate, _is_live(w, n))
    if retry and k != ANGLE:
        drive = where(pivot.capped > 0.0, pivot.capped_x if k == X else pivot.capped_y, drive)
        impedance = where(pivot.capped > 0.0, 0.0, impedance)
    joint_row.compliance = min(1.0 / (impedance + 1e-36), joint_row.inverse_mass * FREE_COMPLIANCE)
    joint_row.bias = drive * joint_row.compliance
    if info.limited:
        _set_limit_biases(w, axis, info, joint_row, limit, rate)


@kernel
def _release(joint_row: JointRow, limit: Limit, live: Mask) -> None:
    joint_row.bias, joint_row.compliance = (
        where(live, joint_row.bias, 0.0),
        where(live, joint_row.compliance, joint_row.inverse_mass * FREE_COMPLIANCE),
    )
    limit.min_speed, limit.max_speed = where(live, limit.min_speed, -UNCAPPED), where(live, limit.max_speed, UNCAPPED)
    limit.cap = where(live, limit.cap, 0.0)


@stage
def prepare_joints(w: World, h: float, rate: float, retry: bool) -> None:
    slop = w.settings[0].pinned * scaled(w, PINNED_SLOP) + w.settings[0].apart * FAR
    for number in range(w.counts[0].nodes):
        n = node_at(w, number)
        linearise_joint(w, n, h, False)
        if w.options[0].euler:
            w.joint_rows[3 * n].curvature = w.joint_rows[3 * n + 1].curvature = 0.0
        begin_pivot(w, n)
        if not retry:
            w.pivots[n].capped = 0.0
        for k in range(3):
            if w.axis_infos[3 * n + k].locked:
                axis, info = w.axes[3 * w.nodes[n].joint + k], w.axis_infos[3 * n + k]
                _lock(axis, info, w.joint_rows[3 * n + k], rate, w.attempts[0].nominal_rate, slop)
            else:
                _free_axis(w, n, k, h, rate, retry)
        if anywhere(negate(_is_live(w, n))):
            for row in range(3 * n, 3 * n + 3):
                _release(w.joint_rows[row], w.limits[row], _is_live(w, n))
        finish_pivot(w, n)


@kernel
def _exact_motor_impulse(w: World, n: int, k: int) -> Lanes:
    """The motor's share of a row's impulse; the rest came from the spring, damper and armature."""
    joint_row, limit, impulse = w.joint_rows[3 * n + k], w.limits[3 * n + k], w.pivots[n].impulse[k]
    return impulse - limit.passive_impulse + limit.passive_impedance * (joint_row.bias - joint_row.compliance * impulse)


@stage
def find_saturated(w: World, h: float) -> bool:
    """Mark every motor and target spring that passed its cap, and say whether there were any."""
    found = False
    for number in range(w.counts[0].nodes):
        n = node_at(w, number)
        pivot, joint, live = w.pivots[n], w.joints[w.nodes[n].joint], _is_live(w, n)
        for k in range(3):
            if w.axis_infos[3 * n + k].mode in (POSITION, VELOCITY):
                limit, cap = w.limits[3 * n + k], w.axes[3 * w.nodes[n].joint + k].max_effort * h
                over = live & (limit.iterated < 1.0) & (abs(_exact_motor_impulse(w, n, k)) > cap)
                limit.iterated = where(over, 1.0, limit.iterated)
                found |= anywhere(over)
        if not w.axis_infos[3 * n].locked and anywhere(joint.max_force < UNCAPPED):
            x, y, _ = pivot.impulse
            share = joint.max_force * h / sqrt(x * x + y * y)
            over = (pivot.capped < 1.0) & (share < 1.0)
            pivot.capped_x, pivot.capped_y = (
                where(over, x * share, pivot.capped_x),
                where(over, y * share, pivot.capped_y),
            )
            pivot.capped = where(over, 1.0, pivot.capped)
            found |= anywhere(over)
    return found


@kernel
def _integrate(axis: Axis, error: Lanes, h: float, saturated: Mask) -> None:
    """The integral waits while the motor or a limit already resists all that it would add."""
    blocked = (saturated & (axis.motor_force * error > 0.0)) | (axis.limit_force * error < 0.0)
    axis.integral += where(blocked | (axis.i == 0.0), 0.0, error * h)


@kernel
def _limit_work(w: World, n: int, k: int, h: float) -> tuple[Lanes, Lanes]:
    """Return λ (u + u') and |λ|, or zeros for a springy limit, which may give back what it stored."""
    axis, limit, row = w.axes[3 * w.nodes[n].joint + k], w.limits[3 * n + k], w.joint_rows[3 * n + k]
    impulse = limit.committed_impulse + limit.limit_impulse + limit.impact_impulse
    impulse = where(axis.limit_compliance + axis.limit_softness > 0.0, 0.0, impulse)
    speed = limit_speed(w, n, k, w.bodies)
    if anywhere(w.progress[0].link_weight > 1.0):  # A shorter substep leaves the sweeps less to do.
        stretch = max(axis.lower - row.position, row.position - axis.upper) - scaled(w, OPEN_GAP)
        yielding = max(limit.min_speed - speed, speed - limit.max_speed) * h - scaled(w, SLOP)
        failed = (w.progress[0].link_weight > 1.0) & (abs(impulse) > 0.0)
        w.attempts[0].too_fast = max(where(failed, min(stretch, yielding), 0.0), w.attempts[0].too_fast)
    return impulse * (row.speed + speed), abs(impulse)


@kernel
def _add_tension(w: World, t: int, force_x: Lanes, force_y: Lanes) -> None:
    for body, end in (w.terms[t].a, w.jacobians[2 * t]), (w.terms[t].b, w.jacobians[2 * t + 1]):
        if w.body_infos[body].first_end < w.body_infos[body].last_end:
            w.bodies[body].tension += force_x * end.arms[1] - force_y * end.arms[0]


@kernel
def _finish_motor(w: World, n: int, k: int, h: float, rate: float, share: float, live: Mask) -> Lanes:
    """Update the PID and the motor's report. Return the impulse that the sweeps gave the axis, limits aside."""
    axis, info, limit = w.axes[3 * w.nodes[n].joint + k], w.axis_infos[3 * n + k], w.limits[3 * n + k]
    ideal, swept, short = info.drivetrain == NONE, limit.motor_impulse, uniform(w, 0.0)
    if not ideal:
        finish_drivetrain(w, n, k, rate, limit_speed(w, n, k, w.bodies))
        swept, short = w.drivetrain_rows[info.drivetrain].motor_impulse, w.drivetrain_rows[info.drivetrain].saturated
    if info.mode == EFFORT:
        effort = clamp(axis.target, -axis.max_effort, axis.max_effort) if ideal else swept * rate
        axis.effort += where(live, effort * share, 0.0)
    elif info.mode in (POSITION, VELOCITY):
        impulse = where(limit.iterated > 0.0, swept, _exact_motor_impulse(w, n, k))
        axis.motor_force = where(live, impulse * rate + 0.0, 0.0)
        axis.effort += axis.motor_force * share
        error = limit.error if info.mode == POSITION else axis.target - node_speed(w, n, w.bodies)[k]
        saturated = abs(impulse) >= axis.max_effort * h
        axis.strained = where(saturated, STRAIN_MEMORY, max(axis.strained - h, 0.0))
        _integrate(axis, where(live, error, 0.0), h, saturated | (short > 0.0))
    return uniform(w, 0.0) if ideal and info.mode == EFFORT else limit.motor_impulse


@stage
def finish_joints(w: World, h: float, rate: float, share: float) -> None:
    """Update the PIDs, the tensions and the reports. `share` is this substep's part of the step."""
    work = load = uniform(w, 0.0)
    for number in range(w.counts[0].nodes):
        n = node_at(w, number)
        node = w.nodes[n]
        joint, live = w.joints[node.joint], _is_live(w, n)
        force_x = force_y = force = uniform(w, 0.0)
        for k in range(3):
            axis, info, limit = w.axes[3 * node.joint + k], w.axis_infos[3 * n + k], w.limits[3 * n + k]
            force_x, force_y, force = force_y, force, w.pivots[n].impulse[k] * rate
            if not info.locked:
                row = w.joint_rows[3 * n + k]
                speed = row.bias - row.compliance * w.pivots[n].impulse[k]
                work -= row.drag * 0.5 * (speed + row.speed) * (speed + row.speed)
            if info.limited:
                limit_work, limit_load = _limit_work(w, n, k, h)
                work, load = work + limit_work, load + limit_load
                axis.limit_force = (limit.committed_impulse + limit.limit_impulse) * rate + 0.0
                force += axis.limit_force + limit.impact_impulse * rate
            if info.mode != NO_MOTOR or info.drivetrain != NONE:
                force += _finish_motor(w, n, k, h, rate, share, live) * rate
        w.pivots[n].force_x, w.pivots[n].force_y = force_x, force_y
        _add_tension(w, n, force_x, force_y)
        for t in range(node.first_term, node.last_term):
            _add_tension(w, t, force_x, force_y)
        end = w.jacobians[2 * n + 1]
        x, y = (force_x, force_y) if node.frame in (PINNED, SUM) else rotate(end.nx, end.ny, force_x, force_y)
        joint.reaction = add_scaled(joint.reaction, (x, y, force), where(live, share, 0.0))
        broken = (x * x + y * y > joint.break_force * joint.break_force) | (abs(force) > joint.break_torque)
        joint.active = where(broken, 0.0, joint.active)
    w.settings[0].surplus += work
    w.attempts[0].work = work - load * scaled(w, 2 * SPEED_TOLERANCE)
