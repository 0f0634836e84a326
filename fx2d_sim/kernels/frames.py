"""A joint's geometry: where b's frame is in a's, and how that changes as the bodies move."""

from math import tau

from fx2d_sim.kernels.bodies import offset
from fx2d_sim.kernels.compiling import kernel, stage
from fx2d_sim.kernels.lanes import Lanes, Triple, float32, sqrt, where
from fx2d_sim.kernels.scratch import End
from fx2d_sim.kernels.tables import DISTANCE, PINNED, TURNING
from fx2d_sim.kernels.trig import wrap
from fx2d_sim.kernels.triples import add, rotate, unrotate
from fx2d_sim.kernels.world import World


@kernel
def end_speed(end: End, moving: Triple) -> Triple:
    """What one body's motion adds to the speed of each axis."""
    along, across = unrotate(end.nx, end.ny, moving[0], moving[1])
    arms = end.arms
    return along + arms[0] * moving[2], across + arms[1] * moving[2], arms[2] * moving[2]


@kernel
def joint_speed(w: World, n: int, a: Triple, b: Triple) -> Triple:
    return add(end_speed(w.ends[2 * n], a), end_speed(w.ends[2 * n + 1], b))


@kernel
def anchor_swing(w: World, n: int, whirl_a: Lanes, whirl_b: Lanes, h: float) -> tuple[Lanes, Lanes]:
    a, b, half = w.ends[2 * n].arms, w.ends[2 * n + 1].arms, h * 0.5
    return (whirl_a * a[1] + whirl_b * b[1]) * -half, (whirl_a * a[0] + whirl_b * b[0]) * half


@stage
def orient_joint(w: World, n: int, h: float) -> None:
    """Write node n's Jacobian, and each of its gauges' position, speed and swing."""
    node, along, across, turn = w.nodes[n], w.gauges[3 * n], w.gauges[3 * n + 1], w.gauges[3 * n + 2]
    joint, a, b = w.joints[node.joint], w.bodies[node.a], w.bodies[node.b]
    end_a, end_b = w.ends[2 * n], w.ends[2 * n + 1]
    angle = (b.angle - a.angle - joint.reference_angle) + (b.angle_low - a.angle_low)
    turn.position, turn.speed = angle + (b.turns - a.turns - joint.reference_turns) * tau, b.spin - a.spin
    turn.swing = 0.0
    ax, ay = rotate(a.cos, a.sin, joint.anchor_ax, joint.anchor_ay)
    bx, by = rotate(b.cos, b.sin, joint.anchor_bx, joint.anchor_by)
    # Large terms cancel first, so that a joint far from the origin is as exact as one near it.
    x = ((b.x - a.x) - ax + bx) + (b.x_low - a.x_low - joint.anchor_ax_low)
    y = ((b.y - a.y) - ay + by) + (b.y_low - a.y_low - joint.anchor_ay_low)
    vx, vy = b.vx - a.vx, b.vy - a.vy
    if node.frame == PINNED:
        end_a.nx, end_a.ny, end_b.nx, end_b.ny = -1.0, 0.0, 1.0, 0.0
        ax, ay = ax + x, ay + y  # both bodies are pushed at one point, which conserves angular momentum
    else:
        nx, ny = joint.direction_x, joint.direction_y
        if node.frame == TURNING:
            nx, ny = rotate(a.cos, a.sin, nx, ny)
            ax, ay = offset(a, b)
            ax, ay = ax + bx, ay + by
        elif node.frame == DISTANCE:
            length = sqrt(x * x + y * y)
            nx, ny = where(length > 1e-9, x / length, nx), where(length > 1e-9, y / length, ny)
        end_a.nx, end_a.ny, end_b.nx, end_b.ny = -nx, -ny, nx, ny
        x, y = unrotate(nx, ny, x, y)
        ax, ay = unrotate(nx, ny, ax, ay)
        bx, by = unrotate(nx, ny, bx, by)
        vx, vy = unrotate(nx, ny, vx, vy)
    along.position, across.position, end_a.arms, end_b.arms = x, y, (ay, -ax, -1.0), (-by, bx, 1.0)
    along.speed, across.speed = vx + ay * a.spin - by * b.spin, vy - ax * a.spin + bx * b.spin

    along.swing, across.swing = anchor_swing(w, n, w.motions[node.a].whirl, w.motions[node.b].whirl, h)
    if node.frame == TURNING:
        along.swing += a.spin * h * across.speed
        across.swing -= a.spin * h * along.speed
    elif node.frame == DISTANCE:
        along.swing += across.speed * across.speed / max(along.position, 1e-3) * (h * 0.5)


@kernel
def survey_joint(w: World, n: int) -> None:
    """For the callers outside a substep, which have no use for the swing."""
    orient_joint(w, n, float32(0))


@stage
def measure_joints(w: World) -> None:
    for n in range(len(w.nodes)):
        survey_joint(w, n)
        for k in range(3):
            axis, gauge = w.axes[3 * w.nodes[n].joint + k], w.gauges[3 * n + k]
            axis.position = wrap(gauge.position) if w.rules[3 * n + k].wraps else gauge.position
            axis.speed = gauge.speed


@kernel
def row_mobilities(end: End, inverse_mass: Lanes, inverse_inertia: Lanes) -> tuple[Triple, Triple]:
    """The diagonal and lower triangle of J M^-1 J^T for one end."""
    arms = end.arms
    first, second = arms[0] * inverse_inertia, arms[1] * inverse_inertia
    diagonal = inverse_mass + arms[0] * first, inverse_mass + arms[1] * second, inverse_inertia
    return diagonal, (arms[1] * first, arms[2] * first, arms[2] * second)
