"""Putting worlds into a chosen state, as a reset does."""

from fx2d_sim.kernels.constants import ASSEMBLY_ITERATIONS
from fx2d_sim.kernels.data.tables import NONE, Branch
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Mask, Triple, uniform, where
from fx2d_sim.kernels.simd.triples import choose, rotate
from fx2d_sim.kernels.solver.joints.jacobians import evaluate_joint, measure_joints
from fx2d_sim.kernels.solver.stepping.assembly import match_positions, match_speeds
from fx2d_sim.kernels.solver.stepping.integration import keep_unless, orient, shift


@stage
def measure(w: World) -> None:
    """Bring everything that follows from the poses and velocities up to date."""
    w.settings[0].safe_time = 0.0
    for index in range(len(w.bodies)):
        orient(w.bodies[index])
    measure_joints(w)


@kernel
def _place_child(w: World, branch: Branch) -> None:
    """Start the child on top of its parent, turn it, and then close what the joint shows as left."""
    n, parent, child = branch.node, w.bodies[branch.parent], w.bodies[branch.child]
    joint, end = w.joints[w.nodes[n].joint], w.jacobians[2 * n + 1]
    sign = uniform(w, 1.0 if branch.child == w.nodes[n].b else -1.0)
    x, y, angle = w.axes[3 * w.nodes[n].joint], w.axes[3 * w.nodes[n].joint + 1], w.axes[3 * w.nodes[n].joint + 2]
    child.x, child.y, child.x_low, child.y_low = parent.x, parent.y, parent.x_low, parent.y_low
    child.angle, child.angle_low = parent.angle + sign * (joint.reference_angle + angle.position), parent.angle_low
    child.turns = parent.turns + sign * joint.reference_turns
    child.vx, child.vy, child.spin = parent.vx, parent.vy, parent.spin + sign * angle.speed
    orient(child)
    along, across = w.joint_rows[3 * n], w.joint_rows[3 * n + 1]
    for _ in range(2):  # the speeds are right only once the child is in its place
        evaluate_joint(w, n)
        nx, ny = end.nx * sign, end.ny * sign
        move_x, move_y = rotate(nx, ny, x.position - along.position, y.position - across.position)
        shift(child, move_x, move_y)
    gain_x, gain_y = rotate(nx, ny, x.speed - along.speed, y.speed - across.speed)
    child.vx, child.vy = child.vx + gain_x, child.vy + gain_y


@stage
def place(w: World, mask: Mask) -> None:
    """Pose the masked worlds from their root bodies and each axis's position and speed."""
    w.settings[0].safe_time = where(mask, 0.0, w.settings[0].safe_time)
    for index in range(len(w.bodies)):
        orient(w.bodies[index])
    for index in range(len(w.axis_infos)):
        if w.axis_infos[index].locked:
            axis = w.axes[3 * w.nodes[index // 3].joint + index % 3]
            axis.position, axis.speed = axis.rest, 0.0
    for index in range(w.options[0].tree_length):
        child = w.bodies[w.tree[index].child]
        w.old_bodies[0] = child
        _place_child(w, w.tree[index])
        keep_unless(mask, child, w.old_bodies[0])
    if w.options[0].has_loops:
        match_positions(w, mask, NONE, ASSEMBLY_ITERATIONS)
        match_speeds(w, mask, NONE)
    measure_joints(w)


@stage
def forget(w: World, mask: Mask) -> None:
    """Clear all that the solver remembers of the masked worlds' past."""
    for index in range(len(w.forgotten_slots)):
        w.memory[w.forgotten_slots[index]] = where(mask, 0.0, w.memory[w.forgotten_slots[index]])
    clear_pairs(w, mask)


@stage
def clear_pairs(w: World, mask: Mask) -> None:
    zero = uniform(w, 0.0)
    zeros: Triple = zero, zero, zero
    for index in range(len(w.pairs)):
        pair = w.pairs[index]
        pair.force, pair.impulse = choose(mask, zeros, pair.force), choose(mask, zeros, pair.impulse)
        pair.arm_a, pair.arm_b = choose(mask, zeros, pair.arm_a), choose(mask, zeros, pair.arm_b)
        pair.nx, pair.ny, pair.touching = choose(mask, zeros, (pair.nx, pair.ny, pair.touching))
        pair.first_gap, pair.second_gap = where(mask, 0.0, pair.first_gap), where(mask, 0.0, pair.second_gap)
