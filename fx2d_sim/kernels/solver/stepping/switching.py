"""Bodies that are disabled in some worlds. They stand still there, and their boxes are empty, so they touch nothing.

A step leaves out those that are disabled in its whole block, with their pairs.
"""

from fx2d_sim.kernels.data.world import World, is_live
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import anywhere, where


@kernel
def list_all_nodes(w: World) -> None:
    w.counts[0].nodes = len(w.nodes)
    for n in range(len(w.live_nodes)):
        w.live_nodes[n] = n


@stage
def list_live(w: World) -> None:
    counts = w.counts[0]
    list_all_nodes(w)
    for index in range(len(w.live)):
        frame = w.frames[index]
        w.live[index], frame.was_enabled = anywhere(frame.enabled + frame.was_enabled > 0.0), frame.enabled
        if anywhere(frame.enabled == 0.0):
            body, on = w.bodies[index], frame.enabled > 0.0
            body.vx, body.vy, body.spin = where(on, body.vx, 0.0), where(on, body.vy, 0.0), where(on, body.spin, 0.0)
    counts.movers, counts.pairs = 0, 0 if len(w.live_pairs) else len(w.fixed_pairs)
    for mover in range(len(w.movers)):
        index = w.movers[mover]
        # Joints and `drags` have rows for their bodies in any case.
        if is_live(w, index) or w.body_infos[index].first_node < len(w.nodes) or len(w.drags):
            w.live_movers[counts.movers] = index
            counts.movers += 1
    for index in range(len(w.live_pairs)):
        w.live_pairs[counts.pairs] = index
        counts.pairs += w.live[w.fixed_pairs[index].a] & w.live[w.fixed_pairs[index].b]
