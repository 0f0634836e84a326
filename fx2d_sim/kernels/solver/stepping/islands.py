"""Islands: bodies that joints or overlapping boxes connect, found by union-find.

Only joints refine the substep for good. So a refined world with a broad phase takes its step in two parts: the islands
that have no joint at their own substep, and then the others at the short one. Boxes cover their shapes' whole paths,
so the parts cannot have met unless a box joins them. Source: multirate integration, as in Gear and Wells (1984).
"""

from fx2d_sim.kernels.data.tables import STATIC
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.records import scalar_only
from fx2d_sim.kernels.solver.joints.jacobians import body_at

WHOLE, LOOSE, JOINTED = range(3)


@kernel
def root(w: World, body: int) -> int:
    while w.islands[body] != body:
        w.islands[body] = w.islands[w.islands[body]]
        body = w.islands[body]
    return body


@stage
def join(w: World, a: int, b: int) -> None:
    if w.body_infos[a].kind != STATIC and w.body_infos[b].kind != STATIC:
        w.islands[root(w, a)] = root(w, b)


@scalar_only
def select_part(w: World, part: int) -> bool:
    """Leave the other part's bodies and pairs out. Return false if a body has changed parts since the try began."""
    counts, world = w.counts[0], len(w.bodies) - 1
    for body in range(len(w.bodies)):
        w.islands[body] = body
    for n in range(len(w.nodes)):
        for end in range(2 * w.nodes[n].first_term - 2, 2 * w.nodes[n].last_term):
            w.islands[root(w, body_at(w, n, end))] = root(w, world)
    for index in range(counts.pairs):
        join(w, w.pair_infos[index].a, w.pair_infos[index].b)
    counts.movers, jointed, before = 0, root(w, world), counts.loose
    for mover in range(len(w.movers)):
        w.live_movers[counts.movers] = w.movers[mover]
        counts.movers += (root(w, w.movers[mover]) == jointed) == (part == JOINTED)
    for index in range(counts.pairs):
        info = w.pair_infos[index]
        moving = info.b if w.body_infos[info.a].kind == STATIC else info.a
        info.dormant |= (root(w, moving) == jointed) != (part == JOINTED)
    counts.loose = counts.movers if part == LOOSE else len(w.movers) - counts.movers
    return before < 0 or counts.loose == before
