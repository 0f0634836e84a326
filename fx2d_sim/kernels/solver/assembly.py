"""Move bodies, outside time, until their joints agree: for closed loops and for the `instant` snaps.

Locked axes, and all axes of a joint that is in no loop, are brought to the `position` or `speed`
that the state holds for them. The rest give way as little as their masses allow.
"""

from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import stage
from fx2d_sim.kernels.simd.lanes import Lanes, Mask, anywhere, uniform, where
from fx2d_sim.kernels.simd.trig import wrap
from fx2d_sim.kernels.simd.triples import scale
from fx2d_sim.kernels.solver.cholesky import (
    FREE_SOFTNESS,
    apply_joints,
    close_link,
    factorise,
    open_link,
    substitute_forward,
)
from fx2d_sim.kernels.solver.integration import keep_unless, move, velocity, weigh_bodies
from fx2d_sim.kernels.solver.jacobians import survey_joint

LONGEST_TURN = 0.25
"""rad: Newton's method trusts its linearisation this far."""
TOLERANCE = 2e-6
LOOP_GIVE = 1e-5


@stage
def _solve_change(w: World, held_axis: int, of_speeds: bool) -> Lanes:
    """Leave in `motions` the least change that satisfies every held axis, and return the largest error."""
    weigh_bodies(w)
    worst = uniform(w, 0.0)
    for n in range(len(w.nodes)):
        node = w.nodes[n]
        survey_joint(w, n)
        open_link(w, n)
        for k in range(3):
            axis, rule, gauge = w.axes[3 * node.joint + k], w.rules[3 * n + k], w.gauges[3 * n + k]
            error = axis.speed - gauge.speed if of_speeds else axis.position - gauge.position
            if rule.wraps and not of_speeds:
                error = wrap(error)
            held = rule.locked or (node.in_tree and not node.in_loop) or 3 * node.joint + k == held_axis
            holding = w.joints[node.joint].active * (1.0 if held else 0.0) > 0.0
            gauge.goal, gauge.softness = where(holding, error, 0.0), where(holding, 0.0, FREE_SOFTNESS)
            worst = max(worst, abs(gauge.goal))
        close_link(w, n)
    factorise(w, LOOP_GIVE)
    substitute_forward(w)
    apply_joints(w)
    return worst


@stage
def match_positions(w: World, mask: Mask, held_axis: int, iterations: int) -> Lanes:
    """Return the error that was left. `held_axis` is a further row of `axes` to hold, or NONE."""
    error = uniform(w, 0.0)
    for _ in range(iterations):
        error = _solve_change(w, held_axis, False)
        mask = mask & (error > TOLERANCE)
        if not anywhere(mask):
            break
        turn = uniform(w, LONGEST_TURN)
        for mover in range(len(w.movers)):
            turn = max(turn, abs(w.motions[w.movers[mover]].spin))
        for mover in range(len(w.movers)):
            body, before = w.bodies[w.movers[mover]], w.old_bodies[0]
            w.old_bodies[0] = body
            move(body, scale(velocity(w.motions[w.movers[mover]]), LONGEST_TURN / turn))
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
