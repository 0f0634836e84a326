"""A joint's geometry: where b's frame is in a's, and how that changes as the bodies move."""

from math import tau

from fx2d_sim.kernels.bodies import offset, velocity
from fx2d_sim.kernels.lanes import Lanes, Triple, kernel, sqrt, stage, uniform, where
from fx2d_sim.kernels.scratch import End
from fx2d_sim.kernels.tables import DISTANCE, TURNING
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
def orient_joint(w: World, n: int) -> tuple[Triple, Triple, Triple]:
    """Write node n's Jacobian. Return each axis's position, its speed, and its acceleration if the bodies coast."""
    node = w.nodes[n]
    joint, a, b = w.joints[node.joint], w.bodies[node.a], w.bodies[node.b]
    ax, ay = rotate(a.cos, a.sin, joint.anchor_ax, joint.anchor_ay)
    bx, by = rotate(b.cos, b.sin, joint.anchor_bx, joint.anchor_by)
    # Large terms cancel first, so that a joint far from the origin is as exact as one near it.
    gap_x = ((b.x - a.x) - ax + bx) + (b.x_low - a.x_low - joint.anchor_ax_low)
    gap_y = ((b.y - a.y) - ay + by) + (b.y_low - a.y_low - joint.anchor_ay_low)
    nx, ny = joint.direction_x, joint.direction_y
    if node.frame == TURNING:
        nx, ny = rotate(a.cos, a.sin, nx, ny)
        ax, ay = offset(a, b)
        ax, ay = ax + bx, ay + by
    elif node.frame == DISTANCE:
        length = sqrt(gap_x * gap_x + gap_y * gap_y)
        nx, ny = where(length > 1e-9, gap_x / length, nx), where(length > 1e-9, gap_y / length, ny)
    x, y = unrotate(nx, ny, gap_x, gap_y)
    ax, ay = unrotate(nx, ny, ax, ay)
    bx, by = unrotate(nx, ny, bx, by)
    end_a, end_b = w.ends[2 * n], w.ends[2 * n + 1]
    end_a.nx, end_a.ny, end_a.arms = -nx, -ny, (ay, -ax, -1.0)
    end_b.nx, end_b.ny, end_b.arms = nx, ny, (-by, bx, 1.0)

    angle = (b.angle - a.angle - joint.reference_angle) + (b.angle_low - a.angle_low)
    angle += (b.turns - a.turns - joint.reference_turns) * tau
    speed = joint_speed(w, n, velocity(a), velocity(b))
    whirl_a, whirl_b = w.motions[node.a].whirl, w.motions[node.b].whirl
    curve_x, curve_y = whirl_a * ax - whirl_b * bx, whirl_a * ay - whirl_b * by
    if node.frame == TURNING:
        curve_x, curve_y = curve_x + 2.0 * a.spin * speed[1], curve_y - 2.0 * a.spin * speed[0]
    elif node.frame == DISTANCE:
        curve_x += speed[1] * speed[1] / max(x, 1e-3)
    return (x, y, angle), speed, (curve_x, curve_y, uniform(w, 0.0))


@stage
def survey_joint(w: World, n: int) -> tuple[Triple, Triple]:
    """`orient_joint` for the callers outside the substep, which share this one copy."""
    position, speed, _ = orient_joint(w, n)
    return position, speed


@stage
def measure_joints(w: World) -> None:
    for n in range(len(w.nodes)):
        position, speed = survey_joint(w, n)
        for k in range(3):
            axis = w.axes[3 * w.nodes[n].joint + k]
            axis.position, axis.speed = wrap(position[k]) if w.rules[3 * n + k].wraps else position[k], speed[k]


@kernel
def row_mobilities(end: End, inverse_mass: Lanes, inverse_inertia: Lanes) -> tuple[Triple, Triple]:
    """The diagonal and lower triangle of J M^-1 J^T for one end."""
    arms = end.arms
    first, second = arms[0] * inverse_inertia, arms[1] * inverse_inertia
    diagonal = inverse_mass + arms[0] * first, inverse_mass + arms[1] * second, inverse_inertia
    return diagonal, (arms[1] * first, arms[2] * first, arms[2] * second)
