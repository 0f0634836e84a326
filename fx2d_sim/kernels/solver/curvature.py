"""Joints aim at where their anchors' arcs will take them, which depends on the spins being solved for.

The last substep's spins are a good guess, except under tension, where they would feed the links'
vibration faster than their dampers drain it. There the aim is corrected in mid-solve, which needs no new factorisation.
"""

from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import stage
from fx2d_sim.kernels.simd.lanes import Mask, where
from fx2d_sim.kernels.simd.triples import add
from fx2d_sim.kernels.solver.cholesky import pass_on, substitute_backward, twists
from fx2d_sim.kernels.solver.jacobians import anchor_swing


@stage
def correct_aim(w: World, taut: Mask, h: float) -> None:
    for mover in range(len(w.movers)):
        w.motions[w.movers[mover]].revision = 0.0
    for n in range(len(w.nodes) - 1, -1, -1):
        a, b = w.motions[w.nodes[n].a], w.motions[w.nodes[n].b]
        twist_a, twist_b = twists(w, n, substitute_backward(w, n))
        a.revision += a.inverse_inertia * twist_a
        b.revision -= b.inverse_inertia * twist_b
    for mover in range(len(w.movers)):
        motion = w.motions[w.movers[mover]]
        spin = motion.spin + motion.revision
        motion.revision = where(taut, spin * spin - motion.whirl, 0.0)
    for n in range(len(w.nodes)):
        link, node = w.links[n], w.nodes[n]
        swing = anchor_swing(w, n, w.motions[node.a].revision, w.motions[node.b].revision, h)
        for k in range(2):
            if w.rules[3 * n + k].limited:
                stop = w.stops[3 * n + k]
                stop.slowest, stop.fastest = stop.slowest - swing[k], stop.fastest - swing[k]
                w.gauges[3 * n + k].swing += swing[k]
        x, y, angle = link.work
        x, y = x + swing[0] if w.rules[3 * n].locked else x, y + swing[1] if w.rules[3 * n + 1].locked else y
        link.work = x, y, angle
        link.residual = add(link.residual, pass_on(w, n))
