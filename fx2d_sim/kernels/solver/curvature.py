"""Correct the curvature terms κ with the spins that the solve has found.

    J v' = bias - κ(v')

κ is first taken from the last substep's spins. Under tension that lag feeds the links' vibration, so
one step of the chord method follows: y += G⁻¹ (κ(v') - κ(v)), with the same factorisation.
Source: the iteration of SHAKE (Ryckaert, Ciccotti and Berendsen, 1977).
"""

from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import stage
from fx2d_sim.kernels.simd.lanes import Mask, where
from fx2d_sim.kernels.simd.triples import add
from fx2d_sim.kernels.solver.cholesky import substitute_backward, substitute_node, torques
from fx2d_sim.kernels.solver.jacobians import anchor_curvature


@stage
def correct_curvature(w: World, stiffened: Mask, h: float) -> None:
    for mover in range(len(w.movers)):
        w.motions[w.movers[mover]].spin_squared_change = 0.0
    for n in range(len(w.nodes) - 1, -1, -1):
        a, b = w.motions[w.nodes[n].a], w.motions[w.nodes[n].b]
        torque_a, torque_b = torques(w, n, substitute_backward(w, n))
        a.spin_squared_change += a.inverse_inertia * torque_a
        b.spin_squared_change -= b.inverse_inertia * torque_b
    for mover in range(len(w.movers)):
        motion = w.motions[w.movers[mover]]
        spin = motion.spin + motion.spin_squared_change
        motion.spin_squared_change = where(stiffened, spin * spin - motion.spin_squared, 0.0)
    for n in range(len(w.nodes)):
        pivot, node = w.pivots[n], w.nodes[n]
        curvature = anchor_curvature(
            w, n, w.motions[node.a].spin_squared_change, w.motions[node.b].spin_squared_change, h
        )
        for k in range(2):
            if w.axis_infos[3 * n + k].limited:
                limit = w.limits[3 * n + k]
                limit.min_speed, limit.max_speed = limit.min_speed - curvature[k], limit.max_speed - curvature[k]
                w.joint_rows[3 * n + k].curvature += curvature[k]
        x, y, angle = pivot.rhs
        x, y = (
            x + curvature[0] if w.axis_infos[3 * n].locked else x,
            y + curvature[1] if w.axis_infos[3 * n + 1].locked else y,
        )
        pivot.rhs = x, y, angle
        pivot.residual = add(pivot.residual, substitute_node(w, n))
