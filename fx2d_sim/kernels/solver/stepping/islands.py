"""Islands: bodies that joints or overlapping boxes connect, found by union-find.

In a world with a broad phase, each island has the substep that its own joints need. A step is taken in parts, one for
each number of halvings in use, from the longest substep to the shortest. Boxes cover their shapes' whole paths, so two
parts cannot have met unless a box joins them. Source: multirate integration, as in Gear and Wells (1984).
"""

from fx2d_sim.kernels.constants import CALM_KEPT, CALM_TIME
from fx2d_sim.kernels.data.tables import STATIC
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, anywhere, first_lane, float32, floor, where
from fx2d_sim.kernels.simd.records import scalar_only
from fx2d_sim.kernels.solver.joints.geometric_stiffness import link_lacks
from fx2d_sim.kernels.solver.joints.jacobians import term_at

WHOLE = -1
"""In place of a part's halvings, for a step that is taken in one."""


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


@kernel
def _moving(w: World, a: int, b: int) -> int:
    return b if w.body_infos[a].kind == STATIC else a


@kernel
def body_of(w: World, n: int) -> int:
    """The body that stands for node n in its island."""
    return _moving(w, w.nodes[n].a, w.nodes[n].b)


@kernel
def _rounded_up(refinement: Lanes) -> int:
    return -int(first_lane(floor(-refinement)))


@kernel
def _part_of(w: World, body: int) -> int:
    """The most refined islands follow the world's own rule, which a pinned world applies to all that have joints."""
    level, lasting = _rounded_up(w.refinements[body].island), int(first_lane(w.attempts[0].refinement))
    return lasting if level >= w.counts[0].top else min(max(level, 0), lasting)


@stage
def _share_refinements(w: World, pairs: int) -> None:
    for body in range(len(w.bodies)):
        w.islands[body] = body
    for n in range(len(w.nodes)):
        for index in range(w.nodes[n].first_term - 1, w.nodes[n].last_term):
            term = w.terms[term_at(w, n, index)]
            join(w, term.a, term.b)
            w.islands[root(w, _moving(w, term.a, term.b))] = root(w, body_of(w, n))
    for index in range(pairs):
        join(w, w.pair_infos[index].a, w.pair_infos[index].b)
    for body in range(len(w.bodies)):
        shared = w.refinements[root(w, body)]
        shared.island = max(w.refinements[body].island, shared.island)
    for body in range(len(w.bodies)):
        w.refinements[body].island = w.refinements[root(w, body)].island


@stage
def load_refinements(w: World) -> None:
    for body in range(len(w.refinements)):
        w.refinements[body].own = w.refinements[body].island = -1.0
    for n in range(len(w.live_nodes)):
        kept, refinement = w.joints[w.nodes[n].joint].refinement, w.refinements[body_of(w, n)]
        refinement.own = max(where(kept > 0.0, min(kept, w.attempts[0].refinement), 0.0), refinement.own)


@kernel
def _would_ring(w: World, n: int, level: int) -> bool:
    """A link at rest under a great load is calm, but may need its substep."""
    h, rings = float32(1 / (1 << level)) / w.attempts[0].nominal_rate, False
    for body in w.nodes[n].a, w.nodes[n].b:
        if w.body_infos[body].first_end < w.body_infos[body].last_end:
            rings |= anywhere(link_lacks(w, body, h) > 0.0)
    return rings


@stage
def keep_refinements(w: World, dt: float) -> None:
    """Each joint takes its island's, which falls by a halving in CALM_TIME unless error_estimate.py renews it."""
    for n in range(len(w.live_nodes)):
        refinement = w.refinements[body_of(w, n)]
        kept = max(refinement.own, refinement.island)
        calmer, below = kept - float32(dt / CALM_TIME), -floor(-kept) - 1.0
        if anywhere((calmer <= below) & (below >= 0.0)):
            calmer = kept if _would_ring(w, n, _rounded_up(below)) else below - CALM_KEPT
        w.joints[w.nodes[n].joint].refinement = where(calmer > 0.0, min(calmer, w.settings[0].refinement), 0.0)


@scalar_only
def plan_parts(w: World, lasting: int) -> bool:
    """List the parts of a try, and say whether there is more than one. Boxes may yet leave some of them empty."""
    counts = w.counts[0]
    counts.top, counts.parts, counts.level_sum = 0, 1 << lasting, -1
    for body in range(len(w.bodies)):
        w.refinements[body].island = own = w.refinements[body].own
        counts.top = 0 if anywhere(w.settings[0].pinned > 0.0) else max(_rounded_up(own), counts.top)
    _share_refinements(w, 0)
    for body in range(len(w.bodies)):
        if w.body_infos[body].kind != STATIC or anywhere(w.refinements[body].own >= 0.0):
            counts.parts |= 1 << _part_of(w, body)
    return counts.parts != 1 << lasting


@scalar_only
def select_part(w: World, part: int) -> bool:
    """Leave out the other parts' bodies, joints and pairs. Return false if any has changed parts within the try."""
    counts, before = w.counts[0], w.counts[0].level_sum
    _share_refinements(w, counts.pairs)
    counts.movers = counts.nodes = counts.level_sum = 0
    for mover in range(len(w.movers)):
        own, w.live_movers[counts.movers] = _part_of(w, w.movers[mover]), w.movers[mover]
        counts.movers, counts.level_sum = counts.movers + (own == part), counts.level_sum + own
    for n in range(len(w.nodes)):
        w.live_nodes[counts.nodes] = n
        counts.nodes += _part_of(w, body_of(w, n)) == part
    for index in range(counts.pairs):
        info = w.pair_infos[index]
        info.dormant |= _part_of(w, _moving(w, info.a, info.b)) != part
    return before < 0 or counts.level_sum == before
