"""Each joint's rows before the solve, and its bookkeeping after.

A motor is solved exactly with the joints while it is expected to stay under its cap, and by the
sweeps, which can never exceed the cap, otherwise. If the expectation proves wrong, the substep is
solved again. Gentle motors on limited axes are always swept, which saves that.
"""

from fx2d_sim.kernels.data.scratch import Gauge, Stop
from fx2d_sim.kernels.data.state import Axis
from fx2d_sim.kernels.data.tables import ANGLE, EFFORT, PINNED, POSITION, VELOCITY, Node, Rule, X
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, Mask, anywhere, negate, sqrt, uniform, where
from fx2d_sim.kernels.simd.triples import add_scaled, clamp, rotate
from fx2d_sim.kernels.solver.cholesky import FREE_SOFTNESS, close_link, open_link
from fx2d_sim.kernels.solver.force_laws import UNCAPPED, kept_speed, motor_law, rigid_stop, soft_stop, spring_law
from fx2d_sim.kernels.solver.integration import velocity
from fx2d_sim.kernels.solver.jacobians import joint_speed, orient_joint

CLOSING_SPEED = 4.0
"""The fastest that a joint pulls itself together if it starts apart, in m/s or rad/s."""
HEADROOM = 0.8
"""A motor that is expected to need more than this share of its cap goes to the sweeps."""


@kernel
def _is_live(w: World, node: Node) -> Mask:
    return w.joints[node.joint].active > w.bodies[node.a].asleep + w.bodies[node.b].asleep


@kernel
def _lock(axis: Axis, rule: Rule, gauge: Gauge, rate: float) -> None:
    closing, gauge.softness = (axis.rest - gauge.position) * rate, 0.0
    if rule.compliant:
        gauge.softness = axis.compliance * (rate * rate)
        fastest = CLOSING_SPEED + 100.0 * gauge.softness / (gauge.mobility + 1e-20)
        closing = clamp(closing, -fastest, fastest)
    else:
        closing = min(max(closing, -CLOSING_SPEED), CLOSING_SPEED)
    # Aim at where the anchors' arcs will take them, and no energy is lost.
    gauge.goal = closing - gauge.swing


@kernel
def _bound(axis: Axis, gauge: Gauge, stop: Stop, rate: float) -> None:
    below, above = gauge.position - axis.lower, axis.upper - gauge.position
    slowest, fastest, stop.kept = rigid_stop(below, rate), -rigid_stop(above, rate), 0.0
    if anywhere(axis.limit_softness + axis.limit_compliance > 0.0):
        stop.kept = kept_speed(axis.limit_softness, rate)
        slowest = soft_stop(below, gauge.speed, axis.limit_softness, rate)
        fastest = -soft_stop(above, -gauge.speed, axis.limit_softness, rate)
        springy = axis.limit_compliance > 0.0
        slowest, fastest = where(springy, -below * rate, slowest), where(springy, above * rate, fastest)
    stop.slowest, stop.fastest = slowest - gauge.swing, fastest - gauge.swing


@kernel
def _drive(axis: Axis, rule: Rule, gauge: Gauge, stop: Stop, crowd: int, h: float, retry: bool) -> tuple[Lanes, Lanes]:
    """Return the part of the motor that goes into the factorisation."""
    drive, resistance, stop.error = motor_law(axis, rule, gauge, crowd, h)
    if not retry:
        last = axis.motor_force * h
        expected = last + (drive - resistance * gauge.speed - last) / (1.0 + resistance * gauge.mobility)
        swept = abs(expected) > axis.max_effort * (HEADROOM * h)
        if rule.limited:  # its row is swept anyway, and a gentle motor settles at once
            gentle = resistance * gauge.mobility < 1.0 + axis.armature * gauge.mobility
            swept = swept | (gentle & (axis.max_effort < UNCAPPED))
        stop.swept = where(swept, 1.0, 0.0)
    swept = stop.swept > 0.0
    stop.drive, stop.resistance, stop.cap = drive, resistance, where(swept, axis.max_effort * h, 0.0)
    return where(swept, 0.0, drive), where(swept, 0.0, resistance)


@kernel
def _free_axis(w: World, n: int, k: int, h: float, rate: float, retry: bool) -> None:
    axis, rule = w.axes[3 * w.nodes[n].joint + k], w.rules[3 * n + k]
    link, gauge, stop = w.links[n], w.gauges[3 * n + k], w.stops[3 * n + k]
    a, b = w.body_infos[w.nodes[n].a], w.body_infos[w.nodes[n].b]
    crowd = max(a.last_end - a.first_end, b.last_end - b.first_end)
    drive, resistance = spring_law(
        axis.stiffness, axis.damping, axis.armature, axis.rest - gauge.position, gauge, crowd, h
    )
    gauge.drag = axis.damping * h
    if k != ANGLE:  # an armature also resists the acceleration that comes from turning
        drive -= axis.armature * 2.0 * gauge.swing
    if rule.mode == EFFORT:
        drive += clamp(axis.target, -axis.max_effort, axis.max_effort) * h
    elif rule.mode in (POSITION, VELOCITY):
        stop.passive_impulse, stop.passive_resistance = drive, resistance
        drive, resistance = _drive(axis, rule, gauge, stop, crowd, h, retry)
        drive, resistance = drive + stop.passive_impulse, resistance + stop.passive_resistance
    if retry and k != ANGLE:
        drive = where(link.capped > 0.0, link.capped_x if k == X else link.capped_y, drive)
        resistance = where(link.capped > 0.0, 0.0, resistance)
    gauge.softness = 1.0 / max(resistance, 1 / FREE_SOFTNESS)
    gauge.goal = drive * gauge.softness
    if rule.limited:
        _bound(axis, gauge, stop, rate)


@kernel
def _let_go(gauge: Gauge, stop: Stop, live: Mask) -> None:
    gauge.goal, gauge.softness = where(live, gauge.goal, 0.0), where(live, gauge.softness, FREE_SOFTNESS)
    stop.slowest, stop.fastest = where(live, stop.slowest, -UNCAPPED), where(live, stop.fastest, UNCAPPED)
    stop.cap = where(live, stop.cap, 0.0)


@stage
def prepare_joints(w: World, h: float, rate: float, retry: bool) -> None:
    for n in range(len(w.nodes)):
        orient_joint(w, n, h, False)
        open_link(w, n)
        if not retry:
            w.links[n].capped = 0.0
        for k in range(3):
            if w.rules[3 * n + k].locked:
                _lock(w.axes[3 * w.nodes[n].joint + k], w.rules[3 * n + k], w.gauges[3 * n + k], rate)
            else:
                _free_axis(w, n, k, h, rate, retry)
        if anywhere(negate(_is_live(w, w.nodes[n]))):
            for row in range(3 * n, 3 * n + 3):
                _let_go(w.gauges[row], w.stops[row], _is_live(w, w.nodes[n]))
        close_link(w, n)


@kernel
def _exact_motor_impulse(w: World, n: int, k: int) -> Lanes:
    """The motor's share of a row's impulse; the rest came from the spring, damper and armature."""
    gauge, stop, impulse = w.gauges[3 * n + k], w.stops[3 * n + k], w.links[n].impulse[k]
    return impulse - stop.passive_impulse + stop.passive_resistance * (gauge.goal - gauge.softness * impulse)


@stage
def find_overloads(w: World, h: float) -> bool:
    """Mark every motor and target spring that passed its cap, and say whether there were any."""
    found = False
    for n in range(len(w.nodes)):
        link, joint, live = w.links[n], w.joints[w.nodes[n].joint], _is_live(w, w.nodes[n])
        for k in range(3):
            if w.rules[3 * n + k].mode in (POSITION, VELOCITY):
                stop, cap = w.stops[3 * n + k], w.axes[3 * w.nodes[n].joint + k].max_effort * h
                over = live & (stop.swept < 1.0) & (abs(_exact_motor_impulse(w, n, k)) > cap)
                stop.swept = where(over, 1.0, stop.swept)
                found |= anywhere(over)
        if not w.rules[3 * n].locked and anywhere(joint.max_force < UNCAPPED):
            x, y, _ = link.impulse
            kept = joint.max_force * h / sqrt(x * x + y * y)
            over = (link.capped < 1.0) & (kept < 1.0)
            link.capped_x, link.capped_y = where(over, x * kept, link.capped_x), where(over, y * kept, link.capped_y)
            link.capped = where(over, 1.0, link.capped)
            found |= anywhere(over)
    return found


@kernel
def _integrate(axis: Axis, error: Lanes, h: float, saturated: Mask) -> None:
    """The integral waits while the motor or a limit already resists all that it would add."""
    blocked = (saturated & (axis.motor_force * error > 0.0)) | (axis.limit_force * error < 0.0)
    axis.integral += where(blocked | (axis.i == 0.0), 0.0, error * h)


@stage
def finish_joints(w: World, h: float, rate: float, share: float) -> None:
    """Update the PIDs, the tensions and the reports. `share` is this substep's part of the step."""
    for n in range(len(w.nodes)):
        node = w.nodes[n]
        joint, a, b, live = w.joints[node.joint], w.bodies[node.a], w.bodies[node.b], _is_live(w, node)
        force_x = force_y = force = uniform(w, 0.0)
        for k in range(3):
            axis, rule, stop = w.axes[3 * node.joint + k], w.rules[3 * n + k], w.stops[3 * n + k]
            force_x, force_y, force = force_y, force, w.links[n].impulse[k] * rate
            if rule.limited:
                axis.limit_force = (stop.given_impulse + stop.limit_impulse) * rate + 0.0
                force += axis.limit_force + stop.landing_impulse * rate
            if rule.mode == EFFORT:
                axis.effort += where(live, clamp(axis.target, -axis.max_effort, axis.max_effort) * share, 0.0)
            elif rule.mode in (POSITION, VELOCITY):
                impulse = where(stop.swept > 0.0, stop.motor_impulse, _exact_motor_impulse(w, n, k))
                axis.motor_force = where(live, impulse * rate + 0.0, 0.0)
                axis.effort += axis.motor_force * share
                force += stop.motor_impulse * rate
                error = stop.error
                if rule.mode == VELOCITY:
                    error = axis.target - joint_speed(w, n, velocity(a), velocity(b))[k]
                _integrate(axis, where(live, error, 0.0), h, abs(impulse) >= axis.max_effort * h)
        end_a, end_b = w.ends[2 * n], w.ends[2 * n + 1]
        if w.body_infos[node.a].first_end < w.body_infos[node.a].last_end:
            a.tension += force_x * end_a.arms[1] - force_y * end_a.arms[0]
        if w.body_infos[node.b].first_end < w.body_infos[node.b].last_end:
            b.tension += force_x * end_b.arms[1] - force_y * end_b.arms[0]
        x, y = (force_x, force_y) if node.frame == PINNED else rotate(end_b.nx, end_b.ny, force_x, force_y)
        joint.reaction = add_scaled(joint.reaction, (x, y, force), where(live, share, 0.0))
        broken = (x * x + y * y > joint.break_force * joint.break_force) | (abs(force) > joint.break_torque)
        joint.active = where(broken, 0.0, joint.active)
