"""Joints aim at where their anchors' arcs will take them, which depends on the spins being solved for.

The last substep's spins are a good guess, except under tension, where they would feed the links'
vibration. There the aim is corrected in mid-solve, which needs no new factorisation.
"""

from fx2d_sim.kernels.compiling import stage
from fx2d_sim.kernels.factor import pass_on
from fx2d_sim.kernels.frames import anchor_swing
from fx2d_sim.kernels.lanes import Mask, where
from fx2d_sim.kernels.world import World


@stage
def correct_aim(w: World, taut: Mask, h: float) -> None:
    for mover in range(len(w.movers)):
        motion = w.motions[w.movers[mover]]
        motion.revision = where(taut, motion.spin * motion.spin - motion.whirl, 0.0)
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
        link.residual = pass_on(w, n)
