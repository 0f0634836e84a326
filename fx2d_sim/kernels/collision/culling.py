"""Leaving out the pairs of a long fixed list whose bounding boxes are apart.

A box holds its shape for some time, so most steps test each pair once. A pair is dormant while it is culled in
every world of the block. Each world culls by its own boxes alone, so the others cannot change its bits.
Source: the neighbour list of Verlet (1967).
"""

from fx2d_sim.kernels.collision.broad_phase import fit_box, shape_speed
from fx2d_sim.kernels.constants import CULLING_HORIZON, CULLING_MARGIN, FAR
from fx2d_sim.kernels.data.tables import STATIC, PairInfo
from fx2d_sim.kernels.data.world import World, is_live, pair_at
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, anywhere, float32, where


@kernel
def _separation(w: World, info: PairInfo) -> Lanes:
    a, b = w.boxes[info.shape_a], w.boxes[info.shape_b]
    return max(max(a.low_x - b.high_x, b.low_x - a.high_x), max(a.low_y - b.high_y, b.low_y - a.high_y))


@stage
def _fit(w: World, shape: int, h: float) -> None:
    """For the coming `h`, which is taken from its allowance at once."""
    fit_box(w, shape, h, float32(CULLING_HORIZON), CULLING_MARGIN)
    w.boxes[shape].allowance -= shape_speed(w, shape) * h


@stage
def cull_pairs(w: World, h: float) -> None:
    """At the start of a try, whose first moves last `h`. A pair that still has a force or a report stays awake."""
    for shape in range(len(w.boxes)):
        if is_live(w, w.shape_infos[shape].body):
            _fit(w, shape, h)
    for number in range(w.counts[0].pairs):
        index = pair_at(w, number)
        pair, separation = w.pairs[index], _separation(w, w.fixed_pairs[index])
        if anywhere(min(separation, -(pair.touching + pair.force[0] + pair.force[1])) < 0.0):
            w.pair_infos[index] = w.fixed_pairs[index]
            w.contacts[index].culled = where(separation < 0.0, 0.0, 1.0)
        else:
            w.pair_infos[index].dormant = 1


@kernel
def _grow_box(w: World, shape: int, h: float) -> bool:
    """Only in the worlds where the shape could leave it in this substep. Return whether there are any."""
    box = w.boxes[shape]
    box.allowance = left = box.allowance - shape_speed(w, shape) * h
    if not anywhere(left < 0.0):
        return False
    low_x, low_y, high_x, high_y = box.low_x, box.low_y, box.high_x, box.high_y
    _fit(w, shape, h)
    box.low_x, box.low_y = where(left < 0.0, box.low_x, low_x), where(left < 0.0, box.low_y, low_y)
    box.high_x, box.high_y = where(left < 0.0, box.high_x, high_x), where(left < 0.0, box.high_y, high_y)
    box.allowance = where(left < 0.0, box.allowance, left)
    return True


@stage
def wake_pairs(w: World, h: float) -> None:
    """Before each later substep. Boxes only grow, so no pair is culled again before the next try."""
    any_grown = False
    for shape in range(len(w.boxes)):
        body = w.shape_infos[shape].body
        grown = w.body_infos[body].kind != STATIC and is_live(w, body) and _grow_box(w, shape, h)
        w.grown[shape], any_grown = grown, any_grown or grown
    for number in range(w.counts[0].pairs if any_grown else 0):
        index = pair_at(w, number)
        info, contact = w.fixed_pairs[index], w.contacts[index]
        if w.grown[info.shape_a] | w.grown[info.shape_b] and anywhere(_separation(w, info) < 0.0):
            if w.pair_infos[index].dormant:
                w.pair_infos[index] = info
                contact.culled, contact.margin, contact.near = 1.0, FAR, 0.0
            woken = (_separation(w, info) < 0.0) & (contact.culled > 0.0)
            contact.culled, contact.margin = where(woken, 0.0, contact.culled), where(woken, -1.0, contact.margin)
