"""Finish the impacts that the last substep began, before any force acts.

A row that lands in mid-substep keeps the speed that just closes its gap. If the next substep's
forces were solved together with the rest of that impact, they would borrow its impulse: a foot
would grip harder than friction allows, and a limit would let go late. Agents learn to use that.
"""

from fx2d_sim.kernels.data.scratch import LOADED
from fx2d_sim.kernels.data.tables import DYNAMIC
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, anywhere, uniform, where
from fx2d_sim.kernels.simd.triples import clamp, dot, subtract
from fx2d_sim.kernels.solver.cholesky import substitute_backward
from fx2d_sim.kernels.solver.integration import velocity
from fx2d_sim.kernels.solver.pgs import settle

LANDING_SPEED = 0.25
"""m/s or rad/s: a loaded row that closes faster has just landed. It is also this pass's tolerance."""


@kernel
def _undamped_share(w: World) -> Lanes:
    """The dampers are about to resist the speed that the landing removes, which would leave it a rebound."""
    work = damped = uniform(w, 0.0)
    for mover in range(len(w.movers)):
        index = w.movers[mover]
        if w.body_infos[index].kind == DYNAMIC:
            body = w.bodies[index]
            x, y, spin = subtract(velocity(w.motions[index]), velocity(body))
            work += body.mass * (x * x + y * y) + (body.inertia + body.extra_inertia) * spin * spin
    for n in range(len(w.nodes) - 1, -1, -1):
        recoil = substitute_backward(w, n)
        work -= dot(w.links[n].residual, w.links[n].residual)
        for k in range(3):
            if not w.rules[3 * n + k].locked:
                gauge = w.gauges[3 * n + k]
                speed = recoil[k] * gauge.softness
                damped += gauge.drag * speed * speed
    return clamp(1.0 - damped / max(work, 1e-20), uniform(w, 0.0), uniform(w, 1.0))


@stage
def finish_landings(w: World, sweeps: int) -> Lanes:
    """Leave in the loaded rows the impulses that stop them, and return the share of those to apply."""
    landing = w.progress[0].approach > LANDING_SPEED
    if not anywhere(landing):
        return uniform(w, 0.0)
    for mover in range(len(w.movers)):
        motion = w.motions[w.movers[mover]]
        motion.vx, motion.vy, motion.spin = velocity(w.bodies[w.movers[mover]])
    for n in range(len(w.nodes)):
        w.links[n].residual = (0.0, 0.0, 0.0)
    w.progress[0].unsettled = where(landing, 1.0, 0.0)
    settle(w, LANDING_SPEED, LOADED, sweeps)
    return _undamped_share(w)
