"""Sleeping. Bodies whose boxes overlap, or that are joined, form an island, which sleeps once all have had

    |vx| + |vy| + |ω| ≤ RESTING_SPEED       for TIME_TO_SLEEP

Boxes reach ahead of their shapes, so an island is awake before anything strikes it.
Source: Box2D's islands.
"""

from fx2d_sim.kernels.constants import RESTING_SPEED
from fx2d_sim.kernels.data.tables import DYNAMIC, STATIC
from fx2d_sim.kernels.data.world import World, scaled
from fx2d_sim.kernels.simd.compiling import kernel
from fx2d_sim.kernels.simd.lanes import Lanes, anywhere, where
from fx2d_sim.kernels.simd.records import scalar_only
from fx2d_sim.kernels.solver.joints.jacobians import body_at
from fx2d_sim.kernels.solver.stepping.islands import join, root


@kernel
def _is_still(w: World, body: int) -> bool:
    return w.body_infos[body].kind == STATIC or anywhere(w.bodies[body].asleep > 0.0)


@scalar_only
def update_islands(w: World, time_to_sleep: float) -> bool:
    for mover in range(len(w.movers)):
        index = w.movers[mover]
        body = w.bodies[index]
        stirred = abs(body.force_x) + abs(body.force_y) + abs(body.torque) > 0.0
        moving = abs(body.vx) + abs(body.vy) + abs(body.spin) > scaled(w, RESTING_SPEED)
        w.islands[index], body.asleep, body.rest_time = index, 1.0, where(stirred | moving, 0.0, body.rest_time)
    for index in range(w.counts[0].pairs):
        if not w.pair_infos[index].sensor:
            join(w, w.pair_infos[index].a, w.pair_infos[index].b)
    for n in range(len(w.nodes)):
        node = w.nodes[n]
        if anywhere(w.joints[node.joint].active > 0.0):
            for index in range(2 * node.first_term - 2, 2 * node.last_term):
                join(w, node.hub, body_at(w, n, index))
                if node.keeps_awake:
                    w.bodies[body_at(w, n, index)].rest_time = 0.0
    for mover in range(len(w.movers)):
        if anywhere(w.bodies[w.movers[mover]].rest_time < time_to_sleep):
            w.bodies[root(w, w.movers[mover])].asleep = 0.0
    for mover in range(len(w.movers)):
        body = w.bodies[w.movers[mover]]
        body.asleep = w.bodies[root(w, w.movers[mover])].asleep
        if anywhere(body.asleep > 0.0):
            body.vx = body.vy = body.spin = 0.0
    for index in range(w.counts[0].pairs):
        info = w.pair_infos[index]
        info.dormant = _is_still(w, info.a) and _is_still(w, info.b)
    return True


@kernel
def count_rest(w: World, dt: Lanes) -> None:
    for mover in range(len(w.movers)):
        index = w.movers[mover]
        body = w.bodies[index]
        speed = abs(body.vx) + abs(body.vy) + abs(body.spin)
        # A kinematic body keeps whatever speed it was given, however slow.
        resting = speed <= scaled(w, RESTING_SPEED if w.body_infos[index].kind == DYNAMIC else 0.0)
        body.rest_time = where(resting, body.rest_time + dt, 0.0)
