"""Finish the impacts that speculative rows began in the last substep, before any force acts.

    v⁺ = v + M⁻¹ Jᵀ p,       0 ≤ p  ⊥  J v⁺ - bias ≥ 0          over the loaded rows

Solved with the forces, p would widen the friction cone for the whole substep and hold a limit too long.
Source: Moreau's inelastic impact law (1988). docs/solver.md derives the split and the dampers' share.
"""

from fx2d_sim.kernels.constants import IMPACT_RESIDUAL, IMPACT_SPEED
from fx2d_sim.kernels.data.kinematics import velocity
from fx2d_sim.kernels.data.scratch import LOADED
from fx2d_sim.kernels.data.tables import DYNAMIC, Stage
from fx2d_sim.kernels.data.world import World, enabled, node_at, scaled
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, anywhere, uniform, where
from fx2d_sim.kernels.simd.triples import clamp, dot, subtract
from fx2d_sim.kernels.solver.joints.cholesky import substitute_backward
from fx2d_sim.kernels.solver.pgs import iterate


@kernel
def _undamped_share(w: World) -> Lanes:
    """The dampers are about to resist the speed that the impact removes, which would leave it a rebound."""
    energy = damped = uniform(w, 0.0)
    for mover in range(w.counts[0].movers):
        index = w.live_movers[mover]
        if w.body_infos[index].kind == DYNAMIC:
            body = w.bodies[index]
            x, y, spin = subtract(velocity(w.motions[index]), velocity(body))
            energy += body.mass * (x * x + y * y) + (body.inertia + body.extra_inertia) * spin * spin
    for number in range(w.counts[0].nodes - 1, -1, -1):
        n = node_at(w, number)
        backward = substitute_backward(w, n)
        energy -= dot(w.pivots[n].residual, w.pivots[n].residual)
        for k in range(3):
            if not w.axis_infos[3 * n + k].locked:
                joint_row = w.joint_rows[3 * n + k]
                speed = backward[k] * joint_row.compliance
                damped += joint_row.drag * speed * speed
    return clamp(1.0 - damped / max(energy, 1e-20), uniform(w, 0.0), uniform(w, 1.0))


@stage
def resolve_impacts(w: World, sweeps: int) -> Lanes:
    """Leave in the loaded rows the impulses that stop them, and return the share of those to apply."""
    landing = w.progress[0].approach > scaled(w, IMPACT_SPEED)
    if not (anywhere(landing) and enabled(w, Stage.IMPACTS.value)):
        return uniform(w, 0.0)
    for mover in range(w.counts[0].movers):
        motion = w.motions[w.live_movers[mover]]
        motion.vx, motion.vy, motion.spin = velocity(w.bodies[w.live_movers[mover]])
    for number in range(w.counts[0].nodes):
        n = node_at(w, number)
        w.pivots[n].residual = (0.0, 0.0, 0.0)
    w.progress[0].unconverged = where(landing, 1.0, 0.0)
    w.progress[0].tolerance = scaled(w, IMPACT_RESIDUAL)
    iterate(w, LOADED, sweeps)
    return _undamped_share(w)
