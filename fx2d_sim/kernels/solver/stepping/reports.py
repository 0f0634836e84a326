"""The sums over a step that callers read afterwards: efforts, reactions and contact impulses."""

from fx2d_sim.kernels.data.tables import NO_MOTOR
from fx2d_sim.kernels.data.world import World, node_at, pair_at
from fx2d_sim.kernels.simd.compiling import kernel
from fx2d_sim.kernels.simd.lanes import uniform
from fx2d_sim.kernels.simd.triples import choose, clamp


@kernel
def open_reports(w: World) -> None:
    """Clear the sums, but for those of sleeping bodies, which still hold."""
    zero = uniform(w, 0.0)
    for number in range(w.counts[0].nodes):
        n = node_at(w, number)
        node = w.nodes[n]
        joint = w.joints[node.joint]
        asleep = joint.active * w.bodies[node.hub].asleep > 0.0
        joint.reaction = choose(asleep, joint.reaction, (zero, zero, zero))
        for k in range(3):
            w.axes[3 * node.joint + k].effort = 0.0
    for number in range(w.counts[0].pairs):
        index = pair_at(w, number)
        if not w.pair_infos[index].dormant:
            w.pairs[index].impulse, w.pairs[index].touching = (0.0, 0.0, 0.0), 0.0


@kernel
def close_reports(w: World) -> None:
    for index in range(len(w.bodies)):
        body = w.bodies[index]
        body.force_x = body.force_y = body.torque = 0.0
    for index in range(len(w.axis_infos)):
        if w.axis_infos[index].mode != NO_MOTOR:
            axis = w.axes[3 * w.nodes[index // 3].joint + index % 3]
            axis.effort = clamp(axis.effort, -axis.max_effort, axis.max_effort)  # the mean may round past it
