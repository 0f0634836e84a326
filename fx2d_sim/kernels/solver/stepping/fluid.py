"""The drag of a still fluid. Along each axis of a body's box, and in turning, the force is

    f = -(c₁ + c₂ |u|) u

Over a substep that is a decay at the rate x = (c₁ + c₂ |u|) h / m, while all other forces add Δ:

    u' - u - Δ = -(1 - exp(-x)) u - (1 - (1 - exp(-x)) / x) Δ

Δ is taken from the last substep, or from a trial solve in a step's first, where the efforts may have jumped. |u| is
that in the middle of the substep. So the drag is second order and stable, and a light fin on a heavy body feels all of
it, though x substeps late: what that misses counts as an error, for which the substep is refined.
Source: MuJoCo's inertia-box model, and exponential integration.
"""

from fx2d_sim.kernels.data.kinematics import set_velocity, velocity
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, where
from fx2d_sim.kernels.simd.triples import rotate, subtract, unrotate
from fx2d_sim.kernels.solver.joints.force_laws import relaxation


@kernel
def _slowing(speed: Lanes, forced: Lanes, linear: Lanes, quadratic: Lanes, per_force: Lanes) -> tuple[Lanes, Lanes]:
    """Return the change of speed, and the share of Δ in it."""
    change = share = -forced
    for _ in range(2):
        rate = (linear + quadratic * abs(speed + (forced + change) * 0.5)) * per_force
        share = relaxation(1.0 / max(rate, 1e-30))[1]
        change = -min(rate * (1.0 - share), 1.0) * speed - share * forced
    return change, share


@stage
def find_drag(w: World, h: float) -> None:
    for mover in range(len(w.drags)):
        drag, body, motion = w.drags[mover], w.bodies[w.movers[mover]], w.motions[w.movers[mover]]
        cos, sin = rotate(body.cos, body.sin, drag.cos, drag.sin)
        (u, v), (du, dv) = unrotate(cos, sin, body.vx, body.vy), unrotate(cos, sin, drag.forced[0], drag.forced[1])
        awake = where(body.asleep > 0.0, 0.0, h)
        u, along = _slowing(u, du, drag.linear[0], drag.quadratic[0], motion.inverse_mass * awake)
        v, across = _slowing(v, dv, drag.linear[1], drag.quadratic[1], motion.inverse_mass * awake)
        spin, turning = _slowing(
            body.spin, drag.forced[2], drag.linear[2], drag.quadratic[2], motion.inverse_inertia * awake
        )
        x, y = rotate(cos, sin, u, v)
        set_velocity(w.drag_changes[mover], (x, y, spin))
        w.drag_lags[mover].shares, w.drag_lags[mover].cos, w.drag_lags[mover].sin = (along, across, turning), cos, sin


@stage
def note_forced_change(w: World) -> None:
    """While `motions` holds the new velocities and the bodies their old ones."""
    for mover in range(len(w.drags)):
        change = subtract(velocity(w.motions[w.movers[mover]]), velocity(w.bodies[w.movers[mover]]))
        x, y, spin = subtract(change, velocity(w.drag_changes[mover]))
        w.drag_lags[mover].surprise = subtract((x, y, spin), w.drags[mover].forced)
        w.drags[mover].forced = x + 0.0, y + 0.0, spin + 0.0
