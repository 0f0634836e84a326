"""MuJoCo's Euler step, for scenes that must follow one. In joint coordinates q, with damping D and the Jacobian J:

    M Δ₁ = h (f - D q̇ - Jᵀ m J̇ q̇) + impulses        (M + h D) Δ = M Δ₁        q̇' = q̇ + Δ        q' = q + h q̇'

The usual solve gives Δ₁, if the links first lose h J̇ q̇ and their joints have no curvature term. A second
factorisation then gives Δ, and the links move along their arcs. M includes the armatures.

Source: semi-implicit Euler in MuJoCo's "Computation" chapter.
"""

from fx2d_sim.kernels.constants import FREE_COMPLIANCE, LOOP_COMPLIANCE
from fx2d_sim.kernels.data.kinematics import set_velocity, velocity
from fx2d_sim.kernels.data.tables import ANGLE, DYNAMIC
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, anywhere, uniform, where
from fx2d_sim.kernels.simd.triples import rotate
from fx2d_sim.kernels.solver.contacts.joint_space import branch_arms, branch_sliding
from fx2d_sim.kernels.solver.joints.cholesky import (
    begin_pivot,
    factorise,
    finish_pivot,
    push_joint,
    substitute_backward,
    substitute_node,
)
from fx2d_sim.kernels.solver.joints.drivetrain import rigid_armature
from fx2d_sim.kernels.solver.joints.jacobians import arc, holds, node_speed


@stage
def remove_bias_accelerations(w: World, h: float) -> None:
    for mover in range(w.counts[0].movers):
        index = w.live_movers[mover]
        motion, own, time = w.motions[index], w.bias_accelerations[index], w.frames[index].enabled * h
        motion.vx, motion.vy = motion.vx - own.x * time, motion.vy - own.y * time


@kernel
def _resist_change(w: World, n: int, k: int, speed: Lanes) -> Lanes:
    """Make the row that of an armature and a damper, and return its right-hand side."""
    row, live = w.joint_rows[3 * n + k], holds(w, n) > 0.0
    if w.axis_infos[3 * n + k].locked:
        return uniform(w, 0.0)
    drag = where(live & (w.pivots[n].capped * (0.0 if k == ANGLE else 1.0) == 0.0), row.drag, 0.0)
    impedance = where(live, rigid_armature(w, n, k), 0.0) + drag
    row.compliance = min(1.0 / (impedance + 1e-36), row.inverse_mass * FREE_COMPLIANCE)
    return drag * (speed - row.speed) * row.compliance


@stage
def damp_implicitly(w: World) -> None:
    """From Δ₁ to Δ, in the bodies' own velocities."""
    unresisted = uniform(w, 0.0)
    for n in range(len(w.nodes)):
        begin_pivot(w, n)
        speeds, pivot = node_speed(w, n, w.bodies), w.pivots[n]
        for k in range(3):
            rhs = pivot.rhs
            pivot.rhs = rhs[1], rhs[2], _resist_change(w, n, k, speeds[k])
            unresisted += abs(pivot.rhs[2])
        finish_pivot(w, n)
    if not anywhere(unresisted > 0.0):
        return
    factorise(w, LOOP_COMPLIANCE)
    for n in range(len(w.nodes)):
        w.pivots[n].residual = substitute_node(w, n)
    for index in range(len(w.bodies)):
        w.trials[index] = w.motions[index]
        set_velocity(w.trials[index], velocity(w.bodies[index]))
    for n in range(len(w.nodes) - 1, -1, -1):
        push_joint(w, n, substitute_backward(w, n), w.trials)
    for mover in range(w.counts[0].movers):
        body, trial = w.bodies[w.live_movers[mover]], w.trials[w.live_movers[mover]]
        body.vx, body.vy, body.spin = trial.vx + 0.0, trial.vy + 0.0, trial.spin + 0.0


@kernel
def _arc_of(spin: Lanes, x: Lanes, y: Lanes, slide_x: Lanes, slide_y: Lanes, h: float) -> tuple[Lanes, ...]:
    """The `Arc` of a point at (x, y) from the middle of a turning frame, in which it slides."""
    bend, lag = arc(spin, h)
    (far_x, far_y), cos_less_one, sin = (x + slide_x * h, y + slide_y * h), bend * h, (lag + spin) * h
    moved_x, moved_y = rotate(cos_less_one, sin, far_x, far_y)
    turned_x, turned_y = rotate(cos_less_one, sin, slide_x, slide_y)
    return (
        moved_x + spin * h * y,
        moved_y - spin * h * x,
        turned_x - spin * (moved_y + slide_y * h),
        turned_y + spin * (moved_x + slide_x * h),
    )


@stage
def follow_arcs(w: World, h: float) -> None:
    """Before the move. Leave the velocities that the links have at its end, and in `motions` what it then lacks."""
    zero = uniform(w, 0.0)
    for index in range(len(w.bodies)):
        body, frame, own = w.bodies[index], w.frames[index], w.arcs[index]
        x, y = rotate(body.cos, body.sin, frame.center_x, frame.center_y)
        spin = body.spin if w.body_infos[index].kind == DYNAMIC else zero
        own.x, own.y, own.vx, own.vy = _arc_of(spin, x, y, zero, zero, h)
    for index in range(w.options[0].tree_length):
        branch = w.tree[index]
        above, own, held = w.arcs[branch.parent], w.arcs[branch.child], holds(w, branch.node) > 0.0
        x, y, far_x, far_y = arms = branch_arms(w, branch)
        slide_x, slide_y = branch_sliding(w, branch, arms)
        inner = _arc_of(w.bodies[branch.parent].spin, far_x, far_y, slide_x, slide_y, h)
        outer = _arc_of(w.bodies[branch.child].spin, x, y, zero, zero, h)
        own.x = where(held, above.x + inner[0] - outer[0], own.x)
        own.y = where(held, above.y + inner[1] - outer[1], own.y)
        own.vx = where(held, above.vx + inner[2] - outer[2], own.vx)
        own.vy = where(held, above.vy + inner[3] - outer[3], own.vy)
    for mover in range(w.counts[0].movers):
        index = w.live_movers[mover]
        body, motion, own, on = w.bodies[index], w.motions[index], w.arcs[index], w.frames[index].enabled
        body.vx, body.vy = body.vx + own.vx * on, body.vy + own.vy * on
        motion.vx, motion.vy = motion.vx + (own.x - own.vx * h) * on, motion.vy + (own.y - own.vy * h) * on
