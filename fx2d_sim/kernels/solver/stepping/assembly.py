"""Move bodies, outside time, until their joints agree: for closed loops and for the `instant` snaps.

    Δq = M⁻¹ Jᵀ (J M⁻¹ Jᵀ)⁻¹ (wanted - C)

Locked axes, and all axes of a joint that is in no loop, are brought to the `position` or `speed` that
the state holds for them. The rest move as little as their masses allow. Source: Newton's method with
the least-norm step.
"""

from fx2d_sim.kernels.constants import ASSEMBLY_COMPLIANCE, ASSEMBLY_TOLERANCE, ASSEMBLY_TURN, FREE_COMPLIANCE
from fx2d_sim.kernels.data.kinematics import velocity
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import stage
from fx2d_sim.kernels.simd.lanes import Lanes, Mask, anywhere, uniform, where
from fx2d_sim.kernels.simd.trig import wrap
from fx2d_sim.kernels.simd.triples import scale
from fx2d_sim.kernels.solver.joints.cholesky import (
    apply_joint_impulses,
    begin_pivot,
    factorise,
    finish_pivot,
    substitute_forward,
)
from fx2d_sim.kernels.solver.joints.jacobians import evaluate_joint, holds
from fx2d_sim.kernels.solver.stepping.integration import invert_masses, keep_unless, move
from fx2d_sim.kernels.solver.stepping.switching import list_all_nodes


@stage
def _solve_change(w: World, held_axis: int, of_speeds: bool) -> Lanes:
    """Leave in `motions` the least change that satisfies every held axis, and return the largest error."""
    list_all_nodes(w)
    invert_masses(w)
    worst = uniform(w, 0.0)
    for n in range(len(w.nodes)):
        node = w.nodes[n]
        evaluate_joint(w, n)
        begin_pivot(w, n)
        for k in range(3):
            axis, info, joint_row = w.axes[3 * node.joint + k], w.axis_infos[3 * n + k], w.joint_rows[3 * n + k]
            error = axis.speed - joint_row.speed if of_speeds else axis.position - joint_row.position
            if info.wraps and not of_speeds:
                error = wrap(error)
            held = info.locked or (node.in_tree and not node.in_loop) or 3 * node.joint + k == held_axis
            holding = holds(w, n) * (1.0 if held else 0.0) > 0.0
            joint_row.bias = where(holding, error, 0.0)
            joint_row.compliance = where(holding, 0.0, joint_row.inverse_mass * FREE_COMPLIANCE)
            worst = max(worst, abs(joint_row.bias))
        finish_pivot(w, n)
    factorise(w, ASSEMBLY_COMPLIANCE)
    substitute_forward(w)
    apply_joint_impulses(w)
    return worst


@stage
def match_positions(w: World, mask: Mask, held_axis: int, iterations: int) -> Lanes:
    """Return the error that was left. `held_axis` is a further row of `axes` to hold, or NONE."""
    error = uniform(w, 0.0)
    for _ in range(iterations):
        error = _solve_change(w, held_axis, False)
        mask = mask & (error > ASSEMBLY_TOLERANCE)
        if not anywhere(mask):
            break
        turn = uniform(w, ASSEMBLY_TURN)
        for mover in range(len(w.movers)):
            turn = max(turn, abs(w.motions[w.movers[mover]].spin))
        for mover in range(len(w.movers)):
            body, before = w.bodies[w.movers[mover]], w.old_bodies[0]
            w.old_bodies[0] = body
            move(body, scale(velocity(w.motions[w.movers[mover]]), ASSEMBLY_TURN / turn))
            keep_unless(mask, body, before)
    return error


@stage
def match_speeds(w: World, mask: Mask, held_axis: int) -> None:
    _solve_change(w, held_axis, True)
    for mover in range(len(w.movers)):
        body, change = w.bodies[w.movers[mover]], w.motions[w.movers[mover]]
        body.vx = where(mask, body.vx + change.vx, body.vx)
        body.vy = where(mask, body.vy + change.vy, body.vy)
        body.spin = where(mask, body.spin + change.spin, body.spin)
