"""The half move that starts a step, and when it needs a look for contacts.

The last step's rows already cover it, unless the motion has been changed since or a bounce is due. Then
the manifolds are found before the move. In a world where a gap g would close in it,

    g + u h / 2 < -SLOP

they are kept for the first substep, which takes that impact at its own time, before its start.
"""

from fx2d_sim.kernels.collision.broad_phase import shape_speed
from fx2d_sim.kernels.collision.manifolds import find_contacts
from fx2d_sim.kernels.constants import MAX_CORRECTION, SLOP
from fx2d_sim.kernels.data.kinematics import contact_speeds
from fx2d_sim.kernels.data.tables import STATIC
from fx2d_sim.kernels.data.world import World, axis_at, pair_at, scaled
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import anywhere, float32, uniform, where


@kernel
def _refine_for_limits(w: World, half: float) -> None:
    """A limit has no time of impact, so the move is cut until one position correction can undo its overrun."""
    for number in range(3 * w.counts[0].nodes):
        index = axis_at(w, number)
        if w.axis_infos[index].limited:
            axis, attempt = w.axes[3 * w.nodes[index // 3].joint + index % 3], w.attempts[0]
            room = max(where(axis.speed > 0.0, axis.upper - axis.position, axis.position - axis.lower), 0.0)
            overrun = abs(axis.speed) * half - room - scaled(w, MAX_CORRECTION)
            rigid = (axis.limit_compliance + axis.limit_softness == 0.0) & (w.settings[0].safe_time < half)
            attempt.too_fast = max(where(rigid, overrun, 0.0), attempt.too_fast)


@stage
def look_before_moving(w: World, h: float) -> None:
    """Set `start` to minus half a substep in the worlds that have an impact in the first move."""
    progress, half, zero = w.progress[0], float32(h / 2), uniform(w, 0.0)
    if not anywhere(w.settings[0].safe_time < half):
        return
    _refine_for_limits(w, half)
    travel = zero
    for shape in range(len(w.shape_infos)):
        if w.body_infos[w.shape_infos[shape].body].kind != STATIC:
            travel = max(shape_speed(w, shape), travel)
    unsafe = (w.settings[0].safe_time < half) & (travel * h > scaled(w, SLOP))
    if not anywhere(unsafe):
        return
    for number in range(w.counts[0].pairs):
        w.contacts[pair_at(w, number)].near = where(unsafe, 0.0, 1.0)
    find_contacts(w, h + half, True, where(unsafe, 0.0, 1.0))
    deepest = zero
    for index in range(w.counts[0].contacts):
        row = w.contact_rows[index]
        pair, (first, second, _) = w.pairs[row.index], contact_speeds(w, row, w.bodies)
        gap = min(max(pair.first_gap, 0.0) + first * half, max(pair.second_gap, 0.0) + second * half)
        info = w.pair_infos[row.index]
        a, b = w.shapes[w.shape_infos[info.shape_a].source], w.shapes[info.shape_b]
        allowed = where(a.softness + b.softness > 0.0, 0.5 * (a.thickness + b.thickness), scaled(w, SLOP))
        deepest = min(where(unsafe, (gap + allowed) * w.contacts[row.index].near, 0.0), deepest)
    progress.start = where(deepest < 0.0, -half, 0.0)
    for index in range(w.counts[0].contacts):
        row = w.contact_rows[index]
        pair, (first, second, _) = w.pairs[row.index], contact_speeds(w, row, w.bodies)
        moves = (deepest < 0.0) & (w.contacts[row.index].near > 0.0)
        pair.first_gap = where(moves, pair.first_gap + first * half, pair.first_gap)
        pair.second_gap = where(moves, pair.second_gap + second * half, pair.second_gap)
