"""Each joint's rows before the solve, and its bookkeeping after.

A motor is solved exactly with the joints while it is expected to stay under its cap, and by the
sweeps, which can never exceed the cap, otherwise. If the expectation proves wrong, the substep is
solved again.
"""

from fx2d_sim.kernels.bodies import velocity
from fx2d_sim.kernels.factor import FREE_SOFTNESS, close_link, open_link
from fx2d_sim.kernels.frames import joint_speed, orient_joint
from fx2d_sim.kernels.lanes import Lanes, Mask, anywhere, kernel, negate, sqrt, stage, uniform, where
from fx2d_sim.kernels.laws import motor_law, spring_law, stop_law
from fx2d_sim.kernels.scratch import Stop
from fx2d_sim.kernels.state import Axis
from fx2d_sim.kernels.tables import ANGLE, EFFORT, POSITION, VELOCITY, Node, Rule, X
from fx2d_sim.kernels.triples import add_scaled, clamp, rotate
from fx2d_sim.kernels.world import World

CLOSING_SPEED = 4.0
"""The fastest that a joint pulls itself together if it starts apart, in m/s or rad/s."""
HEADROOM = 0.8
"""A motor that is expected to need more than this share of its cap goes to the sweeps."""
UNCAPPED = 1e30


@kernel
def _is_live(w: World, node: Node) -> Mask:
    return w.joints[node.joint].active > w.bodies[node.a].asleep + w.bodies[node.b].asleep


@kernel
def _lock(axis: Axis, position: Lanes, swing: Lanes, mobility: Lanes, rate: Lanes) -> tuple[Lanes, Lanes]:
    softness, fastest = axis.compliance * rate * rate, uniform(rate, CLOSING_SPEED)
    if anywhere(softness > 0.0):
        fastest += 100.0 * softness / (mobility + 1e-20)
    # The anchors move on arcs: aim at where they will be, and no energy is lost.
    return clamp((axis.rest - position) * rate, -fastest, fastest) - swing, softness


@kernel
def _bound(axis: Axis, stop: Stop, position: Lanes, speed: Lanes, swing: Lanes, live: Mask, rate: Lanes) -> None:
    below, above = position - axis.lower, axis.upper - position
    slowest, stop.give = stop_law(below, speed, axis.limit_softness, rate)
    fastest, _ = stop_law(above, -speed, axis.limit_softness, rate)
    springy = axis.limit_compliance > 0.0
    stop.slowest = where(live, where(springy, -below * rate, slowest) - swing, -UNCAPPED)
    stop.fastest = where(live, where(springy, above * rate, -fastest) - swing, UNCAPPED)


@kernel
def _drive(
    axis: Axis, rule: Rule, stop: Stop, position: Lanes, speed: Lanes, mobility: Lanes, h: Lanes, retry: bool
) -> tuple[Lanes, Lanes]:
    """Return the part of the motor that goes into the factorisation."""
    drive, resistance, stop.error = motor_law(axis, rule, position, speed, mobility, h)
    if not retry:
        last = axis.motor_force * h
        expected = last + (drive - resistance * speed - last) / (1.0 + resistance * mobility)
        stop.swept = where(abs(expected) > HEADROOM * axis.max_effort * h, 1.0, 0.0)
    swept = stop.swept > 0.0
    stop.drive, stop.resistance, stop.cap = drive, resistance, where(swept, axis.max_effort * h, 0.0)
    return where(swept, 0.0, drive), where(swept, 0.0, resistance)


@stage
def prepare_joints(w: World, h: Lanes, rate: Lanes, retry: bool) -> None:
    for n in range(len(w.nodes)):
        link, first_axis, live = w.links[n], 3 * w.nodes[n].joint, _is_live(w, w.nodes[n])
        position, speed, curvature = orient_joint(w, n)
        open_link(w, n)
        if not retry:
            link.capped = 0.0
        goal_x = goal_y = goal = softness_x = softness_y = softness = h
        for k in range(3):
            axis, rule, stop = w.axes[first_axis + k], w.rules[3 * n + k], w.stops[3 * n + k]
            at, moving, mobility, swing = position[k], speed[k], link.mobility[k], curvature[k] * h * 0.5
            goal_x, softness_x, goal_y, softness_y = goal_y, softness_y, goal, softness
            if rule.locked:
                goal, softness = _lock(axis, at, swing, mobility, rate)
            else:
                drive, resistance = spring_law(
                    axis.stiffness, axis.damping, axis.armature, axis.rest - at, moving, mobility, h
                )
                if k != ANGLE:  # an armature also resists the acceleration that comes from turning
                    drive -= axis.armature * 2.0 * swing
                if rule.mode == EFFORT:
                    drive += clamp(axis.target, -axis.max_effort, axis.max_effort) * h
                elif rule.mode in (POSITION, VELOCITY):
                    motor_drive, motor_resistance = _drive(axis, rule, stop, at, moving, mobility, h, retry)
                    stop.cap = where(live, stop.cap, 0.0)
                    stop.passive_impulse, stop.passive_share = drive, resistance
                    drive, resistance = drive + motor_drive, resistance + motor_resistance
                if retry and k != ANGLE:
                    drive = where(link.capped > 0.0, link.capped_x if k == X else link.capped_y, drive)
                    resistance = where(link.capped > 0.0, 0.0, resistance)
                softness = 1.0 / max(resistance, 1 / FREE_SOFTNESS)
                goal = drive * softness
                if rule.limited:
                    _bound(axis, stop, at, moving, swing, live, rate)
                    stop.position = at + swing * h
            if anywhere(negate(live)):
                goal, softness = where(live, goal, 0.0), where(live, softness, FREE_SOFTNESS)
        close_link(w, n, (goal_x, goal_y, goal), (softness_x, softness_y, softness))


@kernel
def _exact_motor_impulse(w: World, n: int, k: int) -> Lanes:
    """The motor's share of a row's impulse; the rest came from the spring, damper and armature."""
    link, stop = w.links[n], w.stops[3 * n + k]
    impulse = link.residual[k]
    return impulse - stop.passive_impulse + stop.passive_share * (link.goal[k] - link.softness[k] * impulse)


@stage
def find_overloads(w: World, h: Lanes) -> bool:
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
        if anywhere(joint.max_force < UNCAPPED):
            x, y, _ = link.residual
            share = joint.max_force * h / sqrt(x * x + y * y)
            over = (link.capped < 1.0) & (share < 1.0)
            link.capped_x, link.capped_y = where(over, x * share, link.capped_x), where(over, y * share, link.capped_y)
            link.capped = where(over, 1.0, link.capped)
            found |= anywhere(over)
    return found


@kernel
def _integrate(axis: Axis, error: Lanes, h: Lanes, saturated: Mask) -> None:
    """The integral waits while the motor or a limit already resists all that it would add."""
    blocked = (saturated & (axis.motor_force * error > 0.0)) | (axis.limit_force * error < 0.0)
    axis.integral += where(blocked | (axis.i == 0.0), 0.0, error * h)


@stage
def finish_joints(w: World, h: Lanes, rate: Lanes, share: Lanes) -> None:
    """Update the PIDs, the tensions and the reports. `share` is this substep's part of the step."""
    for n in range(len(w.nodes)):
        node = w.nodes[n]
        joint, a, b, live = w.joints[node.joint], w.bodies[node.a], w.bodies[node.b], _is_live(w, node)
        force_x = force_y = force = h
        for k in range(3):
            axis, rule, stop = w.axes[3 * node.joint + k], w.rules[3 * n + k], w.stops[3 * n + k]
            force_x, force_y, force = force_y, force, w.links[n].residual[k] * rate
            if rule.limited:
                axis.limit_force = stop.limit_impulse * rate + 0.0
                force += axis.limit_force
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
        x, y = rotate(end_b.nx, end_b.ny, force_x, force_y)
        joint.reaction = add_scaled(joint.reaction, (x, y, force), where(live, share, 0.0))
        broken = (x * x + y * y > joint.break_force * joint.break_force) | (abs(force) > joint.break_torque)
        joint.active = where(broken, 0.0, joint.active)
