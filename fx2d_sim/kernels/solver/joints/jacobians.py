"""A joint's position C, its Jacobian J and its curvature term κ.

With anchors at arms r_a and r_b, and in the joint's own axes:

    C = (x_b + r_b - x_a - r_a,  θ_b - θ_a - θ_0)
    J v = (v_b + ω_b r_b⊥ - v_a - ω_a r_a⊥,  ω_b - ω_a)
    C(q + h v) = C + h (J v + κ)          κ = ±((cos hω - 1) r + (sin hω - hω) r⊥) / h, summed over b and a

A turning or distance frame adds its own turning to J and κ. In general a node's J is a sum of such terms,
each between two bodies. A joint has one term. A coupling has one for each axis i that it weighs:

    C = Σ w_i C_i          J = Σ w_i J_i          κ = Σ w_i κ_i

Source: Catto, "Iterative dynamics with temporal coherence" (2005), for J; docs/solver.md derives κ.
"""

from math import tau

from fx2d_sim.kernels.constants import DRIFT_PHASE
from fx2d_sim.kernels.data.kinematics import offset, velocity
from fx2d_sim.kernels.data.scratch import Motion, Shift
from fx2d_sim.kernels.data.state import Body, Joint
from fx2d_sim.kernels.data.tables import ANGLE, DISTANCE, PINNED, SUM, TURNING, X
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, Triple, float32, rounded, sqrt, uniform, where
from fx2d_sim.kernels.simd.records import Table
from fx2d_sim.kernels.simd.trig import wrap
from fx2d_sim.kernels.simd.triples import add, rotate, unrotate


@kernel
def end_speed(w: World, n: int, index: int, moving: Triple) -> Triple:
    """What the motion of an end's body adds to the speed of each axis of its node."""
    end, sign, (along, across, spin) = w.jacobians[index], float32(2 * (index & 1) - 1), moving
    if w.nodes[n].frame == PINNED:
        along, across = along * sign, across * sign
    else:
        along, across = unrotate(end.nx, end.ny, along, across)
    return along + end.arms[0] * spin, across + end.arms[1] * spin, sign * spin


@kernel
def _term_speed(w: World, t: int, pinned: bool, a: Triple, b: Triple) -> Triple:
    x, y, arms_a, arms_b = b[0] - a[0], b[1] - a[1], w.jacobians[2 * t].arms, w.jacobians[2 * t + 1].arms
    if not pinned:
        x, y = unrotate(w.jacobians[2 * t + 1].nx, w.jacobians[2 * t + 1].ny, x, y)
    return x + arms_a[0] * a[2] + arms_b[0] * b[2], y + arms_a[1] * a[2] + arms_b[1] * b[2], b[2] - a[2]


@kernel
def further_speed(w: World, t: int, of: Table[Body] | Table[Motion] | Table[Shift]) -> Triple:
    """Of a term after its node's first."""
    return _term_speed(w, t, False, velocity(of[w.terms[t].a]), velocity(of[w.terms[t].b]))


@kernel
def node_speed(w: World, n: int, of: Table[Body] | Table[Motion]) -> Triple:
    """J v."""
    node = w.nodes[n]
    speed = _term_speed(w, n, node.frame == PINNED, velocity(of[node.a]), velocity(of[node.b]))
    for t in range(node.first_term, node.last_term):
        speed = add(speed, further_speed(w, t, of))
    return speed


@kernel
def arc(spin: Lanes, h: float) -> tuple[Lanes, Lanes]:
    """(cos θ - 1) / h and (sin θ - θ) / h for θ = h ω, by series, since the differences would cancel."""
    turn = spin * h
    square = min(turn * turn, 4.0)
    return spin * turn * (square * (1 / 24) - 0.5), spin * square * (square * (1 / 120) - 1 / 6)


@kernel
def joint_curvature(w: World, n: int, a: Triple, b: Triple, h: float) -> tuple[Lanes, Lanes]:
    """κ of x and y, if the bodies move with the velocities a and b."""
    frame, arm_a, arm_b = w.nodes[n].frame, w.jacobians[2 * n].arms, w.jacobians[2 * n + 1].arms
    (bend_a, lag_a), (bend_b, lag_b) = arc(a[2], h), arc(b[2], h)
    x, y = bend_b * arm_b[1] + lag_b * arm_b[0], lag_b * arm_b[1] - bend_b * arm_b[0]
    if frame == TURNING:  # b's anchor is seen from axes that turn with a
        speed = _term_speed(w, n, False, a, b)
        moved_x, moved_y = speed[0] - a[2] * arm_a[0] + x, speed[1] - a[2] * arm_a[1] + y
        turned_x, turned_y = unrotate(bend_a * h, (a[2] + lag_a) * h, moved_x, moved_y)
        return x + turned_x - bend_a * arm_a[1] + lag_a * arm_a[0], y + turned_y + bend_a * arm_a[0] + lag_a * arm_a[1]
    x, y = x + bend_a * arm_a[1] + lag_a * arm_a[0], y - bend_a * arm_a[0] + lag_a * arm_a[1]
    if frame == DISTANCE:
        speed = _term_speed(w, n, False, a, b)
        along, across = w.joint_rows[3 * n].position + (speed[0] + x) * h, (speed[1] + y) * h
        swing = across * across / max(sqrt(along * along + across * across) + abs(along), 1e-12)
        x += (swing + (abs(along) - along)) / h  # added to `along`, the swing would be rounded away
    return x, y


@stage
def _turn_frame(w: World, n: int, h: float) -> None:
    """From the world's axes to those of a joint that is not pinned."""
    node, along, across = w.nodes[n], w.joint_rows[3 * n], w.joint_rows[3 * n + 1]
    joint, a, b = w.joints[node.joint], w.bodies[node.a], w.bodies[node.b]
    end_a, end_b = w.jacobians[2 * n], w.jacobians[2 * n + 1]
    x, y, nx, ny = along.position, across.position, joint.direction_x, joint.direction_y
    (ax, ay), (bx, by) = _anchors(joint, a, b)
    if node.frame == TURNING:
        nx, ny = rotate(a.cos, a.sin, nx, ny)
        ax, ay = offset(a, b)
        ax, ay = ax + bx, ay + by
    elif node.frame == DISTANCE:
        length = sqrt(x * x + y * y)
        nx, ny = where(length > 1e-9, x / length, nx), where(length > 1e-9, y / length, ny)
    end_a.nx, end_a.ny, end_b.nx, end_b.ny = -nx, -ny, nx, ny
    along.position, across.position = unrotate(nx, ny, x, y)
    ax, ay = unrotate(nx, ny, ax, ay)
    bx, by = unrotate(nx, ny, bx, by)
    end_a.arms, end_b.arms = (ay, -ax, -1.0), (-by, bx, 1.0)
    along.speed, across.speed, _ = _term_speed(w, n, False, velocity(a), velocity(b))
    along.curvature, across.curvature = joint_curvature(w, n, velocity(a), velocity(b), h)
    if node.frame == DISTANCE:  # it swings although neither body need turn
        progress = w.progress[0]
        progress.lagging = max(
            abs(along.curvature) * h / (along.position * (DRIFT_PHASE / 2) + 1e-20), progress.lagging
        )


@kernel
def _anchors(joint: Joint, a: Body, b: Body) -> tuple[tuple[Lanes, Lanes], tuple[Lanes, Lanes]]:
    on_a = rotate(a.cos, a.sin, joint.anchor_ax, joint.anchor_ay)
    return on_a, rotate(b.cos, b.sin, joint.anchor_bx, joint.anchor_by)


@kernel
def _relative_angle(joint: Joint, a: Body, b: Body) -> tuple[Lanes, Lanes]:
    """In two parts: radians, and whole turns."""
    angle = (b.angle - a.angle - joint.reference_angle) + (b.angle_low - a.angle_low)
    return angle, b.turns - a.turns - joint.reference_turns


@kernel
def term_at(w: World, n: int, index: int) -> int:
    """For a loop over all of a node's terms, from `first_term` - 1 to `last_term`."""
    return n if index < w.nodes[n].first_term else index


@kernel
def body_at(w: World, n: int, index: int) -> int:
    """For a loop over all of a node's ends, from 2 `first_term` - 2 to 2 `last_term`."""
    term = w.terms[term_at(w, n, index >> 1)]
    return term.b if index & 1 else term.a


@stage
def coupling_curvature(w: World, n: int, of_sizes: bool) -> Lanes:
    """Σ w κ, or the sum of those terms' sizes."""
    total = uniform(w, 0.0)
    for index in range(w.nodes[n].first_term - 1, w.nodes[n].last_term):
        term = w.terms[term_at(w, n, index)]
        curvature = w.weights[term.weight] * w.joint_rows[term.source].curvature
        total += abs(curvature) if of_sizes else curvature
    return total


@stage
def curvature_behind(w: World, n: int, k: int, h: float) -> Lanes:
    """κ(-h) of x or y, with which J v + κ is the mean speed of the move that led here."""
    total, couples = uniform(w, 0.0), w.nodes[n].frame == SUM
    for index in range(w.nodes[n].first_term - 1, w.nodes[n].last_term):
        term = w.terms[term_at(w, n, index)]
        m, own = divmod(term.source if couples else 3 * n + k, 3)
        if own != ANGLE:
            curvature = joint_curvature(w, m, velocity(w.bodies[term.a]), velocity(w.bodies[term.b]), -h)[own]
            total += curvature * w.weights[term.weight] if couples else curvature
    return total


@kernel
def _weigh_end(w: World, end: int, source_end: int, k: int, weight: Lanes) -> None:
    """Axis k of the source becomes the end's x."""
    to, source, zero = w.jacobians[end], w.jacobians[source_end], uniform(w, 0.0)
    nx, ny, (along, across, turn) = source.nx, source.ny, source.arms
    if k == ANGLE:
        nx, ny, along, across = zero, zero, turn, zero
    elif k != X:
        nx, ny, along, across = -ny, nx, across, -along
    to.nx, to.ny, to.arms = nx * weight, ny * weight, (along * weight, across * weight, zero)


@stage
def _linearise_coupling(w: World, n: int) -> None:
    """From its joints, which come before it. Only its x row is used."""
    position = speed = turns = turns_low = uniform(w, 0.0)
    for index in range(w.nodes[n].first_term - 1, w.nodes[n].last_term):
        t = term_at(w, n, index)
        term = w.terms[t]
        weight, source, (m, k) = w.weights[term.weight], w.joint_rows[term.source], divmod(term.source, 3)
        _weigh_end(w, 2 * t, 2 * m, k, weight)
        _weigh_end(w, 2 * t + 1, 2 * m + 1, k, weight)
        part = source.position
        if k == ANGLE:  # gears' turns cancel, so they are summed with no rounding: Dekker's product and Knuth's sum
            part, own = _relative_angle(w.joints[w.nodes[m].joint], w.bodies[term.a], w.bodies[term.b])
            product = rounded(weight * own)
            total = turns + product
            kept = total - turns
            turns, turns_low = total, turns_low + (weight * own - product) + (turns - (total - kept) + (product - kept))
        position, speed = position + weight * part, speed + weight * source.speed
    for row in range(3 * n, 3 * n + 3):
        w.joint_rows[row].position = w.joint_rows[row].speed = w.joint_rows[row].curvature = 0.0
    along = w.joint_rows[3 * n]
    along.position, along.speed, along.curvature = (
        position + (turns + turns_low) * tau,
        speed,
        coupling_curvature(w, n, False),
    )


@kernel
def linearise_joint(w: World, n: int, h: float, measuring: bool) -> None:
    """Write node n's Jacobian and rows. A pin's x and y get their speed if `measuring`, else their curvature."""
    node, along, across, turn = w.nodes[n], w.joint_rows[3 * n], w.joint_rows[3 * n + 1], w.joint_rows[3 * n + 2]
    if node.frame == SUM:
        _linearise_coupling(w, n)
        return
    joint, a, b = w.joints[node.joint], w.bodies[node.a], w.bodies[node.b]
    angle, turns = _relative_angle(joint, a, b)
    turn.position, turn.speed = angle + turns * tau, b.spin - a.spin
    turn.curvature = 0.0
    (ax, ay), (bx, by) = _anchors(joint, a, b)
    # Large terms cancel first, so that a joint far from the origin is as exact as one near it.
    along.position = x = ((b.x - a.x) - ax + bx) + (b.x_low - a.x_low - joint.anchor_ax_low)
    across.position = y = ((b.y - a.y) - ay + by) + (b.y_low - a.y_low - joint.anchor_ay_low)
    if node.frame != PINNED:
        _turn_frame(w, n, h)
        return
    # Both bodies are pushed at one point, which conserves angular momentum.
    end_a, end_b = w.jacobians[2 * n], w.jacobians[2 * n + 1]
    end_a.arms, end_b.arms = (ay + y, -ax - x, -1.0), (-by, bx, 1.0)
    end_a.nx, end_a.ny, end_b.nx, end_b.ny = -1.0, 0.0, 1.0, 0.0
    if measuring:
        along.speed, across.speed, _ = _term_speed(w, n, True, velocity(a), velocity(b))
    else:
        along.curvature, across.curvature = joint_curvature(w, n, velocity(a), velocity(b), h)


@kernel
def holds(w: World, n: int) -> Lanes:
    """1 while the node is active, and so is every joint that it follows."""
    node = w.nodes[n]
    active = w.joints[node.joint].active
    for index in range(node.first_term - (node.frame == SUM), node.last_term):
        active = min(active, w.joints[w.nodes[w.terms[term_at(w, n, index)].source // 3].joint].active)
    return active


@stage
def evaluate_joint(w: World, n: int) -> None:
    """For the callers outside a substep, which have no use for the curvature term."""
    linearise_joint(w, n, float32(1), True)


@stage
def measure_joints(w: World) -> None:
    for n in range(len(w.nodes)):
        evaluate_joint(w, n)
        for k in range(3):
            axis, joint_row = w.axes[3 * w.nodes[n].joint + k], w.joint_rows[3 * n + k]
            axis.position = wrap(joint_row.position) if w.axis_infos[3 * n + k].wraps else joint_row.position
            axis.speed = joint_row.speed
