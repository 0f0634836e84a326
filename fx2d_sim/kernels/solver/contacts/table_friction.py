"""Coulomb friction with the table under a scene that is seen from above.

A body's impulse p = (p_x, p_y, p_θ / r) on its speeds u = (v_x, v_y, r ω) lies in a ball, and removes the most energy:

    |p| ≤ μ m g h,       p = -μ m g h u' / |u'|  unless u' = 0

where r is its mean radius. Each visit takes projected gradient steps, p ← project(p - u / |W|).
Source: the ellipsoidal limit surface of Lee and Cutkosky, "Fixture planning with friction" (1991).
"""

from fx2d_sim.kernels.constants import (
    MEAN_RADIUS,
    MIN_INVERSE_MASS,
    STICKING_WEIGHT,
    TABLE_GRAVITY,
    TABLE_ITERATIONS,
    UNCAPPED,
)
from fx2d_sim.kernels.data.kinematics import push
from fx2d_sim.kernels.data.scratch import Rubbing
from fx2d_sim.kernels.data.tables import DYNAMIC
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Triple, anywhere, float32, sqrt, uniform, where
from fx2d_sim.kernels.simd.triples import add, add_scaled, choose, dot, minus_gram, scale, subtract
from fx2d_sim.kernels.solver.joints.cholesky import (
    compute_response,
    list_path,
    push_through_joints,
    responses_at,
    speeds_through_joints,
)


@kernel
def _within(rubbing: Rubbing, impulse: Triple) -> Triple:
    return scale(impulse, min(rubbing.cap / (sqrt(dot(impulse, impulse)) + 1e-30), 1.0))


@kernel
def _speeds_from(rubbing: Rubbing, impulse: Triple) -> Triple:
    (x, y, turn), (xy, xt, yt) = rubbing.diagonal, rubbing.lower
    return dot((x, xy, xt), impulse), dot((xy, y, yt), impulse), dot((xt, yt, turn), impulse)


@stage
def start_rubbing(w: World, h: float) -> None:
    """List the rows, and apply the last substep's friction. They are in the sweeps until `finish_rubbing`."""
    count, zero = 0, uniform(w, 0.0)
    for mover in range(w.counts[0].movers):
        index = w.live_movers[mover]
        body, motion, table = w.bodies[index], w.motions[index], w.table_frictions[index]
        cap = where(body.asleep > 0.0, 0.0, table.coefficient * body.mass * (TABLE_GRAVITY * h))
        if w.body_infos[index].kind != DYNAMIC or not anywhere(cap > 0.0):
            table.force = zero, zero, zero
            continue
        row, rubbing = w.rubbing_rows[count], w.rubbing[count]
        row.a, row.b, count = len(w.bodies) - 1, index, count + 1
        rubbing.cap, rubbing.radius = (
            cap,
            where(body.inertia < UNCAPPED, MEAN_RADIUS * sqrt(body.inertia / body.mass), 0.0),
        )
        list_path(w, row, 3)
        for k in range(3 if row.path_length else 0):
            compute_response(
                w, row, k, zero + float32(k == 0), zero + float32(k == 1), zero, rubbing.radius * float32(k == 2)
            )
        turning = rubbing.radius * rubbing.radius * motion.inverse_inertia
        diagonal, lower = (motion.inverse_mass, motion.inverse_mass, turning), (zero, zero, zero)
        for k in range(row.first_response, row.first_response + row.path_length):
            diagonal, lower = minus_gram(diagonal, lower, responses_at(w, row, k, 3))
        x, y, turn = add(
            diagonal, (abs(lower[0]) + abs(lower[1]), abs(lower[0]) + abs(lower[2]), abs(lower[1]) + abs(lower[2]))
        )
        rubbing.diagonal, rubbing.lower = diagonal, lower
        rubbing.gain = 1.0 / max(max(max(x, y), turn), motion.inverse_mass * MIN_INVERSE_MASS)  # Gershgorin's bound
        rubbing.impulse = impulse = _within(rubbing, scale(table.force, h))
        push(motion, impulse[0], impulse[1], impulse[2] * rubbing.radius)
    w.counts[0].rubbing = count


@stage
def sweep_table(w: World) -> None:
    progress = w.progress[0]
    for index in range(w.counts[0].rubbing):
        row, rubbing = w.rubbing_rows[index], w.rubbing[index]
        motion, old = w.motions[row.b], rubbing.impulse
        speeds = speeds_through_joints(w, row, (motion.vx, motion.vy, motion.spin * rubbing.radius), 3)
        impulse = old
        for _ in range(TABLE_ITERATIONS):
            now = add(speeds, _speeds_from(rubbing, subtract(impulse, old)))
            impulse = _within(rubbing, add_scaled(impulse, now, -rubbing.gain))
        rubbing.impulse = impulse = choose(progress.unconverged > 0.0, impulse, old)
        change = subtract(impulse, old)
        push(motion, change[0], change[1], change[2] * rubbing.radius)
        push_through_joints(w, row, change, 3)
        x, y, turn = _speeds_from(rubbing, change)
        progress.largest_change = max((abs(x) + abs(y) + abs(turn)) * STICKING_WEIGHT, progress.largest_change)
        progress.visited = max(progress.visited, where(rubbing.cap > 0.0, progress.unconverged, 0.0))


@stage
def finish_rubbing(w: World, rate: float) -> None:
    for index in range(w.counts[0].rubbing):
        x, y, turn = scale(w.rubbing[index].impulse, uniform(w, rate))
        w.table_frictions[w.rubbing_rows[index].b].force = x + 0.0, y + 0.0, turn + 0.0
