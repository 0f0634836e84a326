"""Which pairs of shapes are close enough to solve in this substep, and where they would touch.

A pair joins the solve before it touches and may then close its gap but no more, so nothing
tunnels. Its manifold is worked out again only once the shapes have moved enough to change it.
"""

from fx2d_sim.kernels.collision.narrow_phase import FAR, Manifold, collide, least_distance, locate
from fx2d_sim.kernels.data.state import Pair
from fx2d_sim.kernels.data.tables import NONE, STATIC, TERRAIN, PairInfo
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, Mask, Triple, anywhere, uniform, where
from fx2d_sim.kernels.simd.triples import add_scaled, choose, unrotate
from fx2d_sim.kernels.solver.integration import offset

SURPRISE = 5.0
"""m/s: a pair joins early enough for its closing speed to grow by this much within a substep."""
DRIFT = 3e-4
"""m: how far two close shapes move before their manifold is worked out again."""


@kernel
def _exchange(values: Triple, mask: Mask) -> Triple:
    return where(mask, values[1], values[0]), where(mask, values[0], values[1]), values[2]


@kernel
def _deeper_first(pair: Pair, points: Triple, gaps: Triple, close: Mask) -> tuple[Triple, Triple]:
    """The second point can then mostly be left out. A side that rocks from end to end takes its forces along."""
    points, gaps = _exchange(points, gaps[1] < gaps[0]), (min(gaps[0], gaps[1]), max(gaps[0], gaps[1]), gaps[2])
    span, loads = points[0] - points[1], pair.force[0] + pair.force[1] + pair.impulse[0] + pair.impulse[1]
    rocking = min(min(span * (pair.arm_b[0] - pair.arm_b[1]), abs(span) + gaps[0] - gaps[1]), loads + pair.bounce_stage)
    if anywhere(rocking > 0.0):
        rocked = close & (rocking > 0.0)
        pair.force, pair.impulse = _exchange(pair.force, rocked), _exchange(pair.impulse, rocked)
        rebounds = pair.first_rebound, pair.second_rebound, pair.bounce_share
        pair.first_rebound, pair.second_rebound, _ = _exchange(rebounds, rocked)
    return points, gaps


@kernel
def _keep_manifold(w: World, pair: Pair, info: PairInfo, jointed: bool, manifold: Manifold, close: Mask) -> None:
    (nx, ny, _), points, gaps = manifold
    if jointed:
        points, gaps = _deeper_first(pair, points, gaps, close)
    first, second, level = points
    pair.nx, pair.ny = where(close, nx, pair.nx), where(close, ny, pair.ny)
    pair.arm_b = choose(close, (-first, -second, level), pair.arm_b)
    pair.first_gap, pair.second_gap = where(close, gaps[0], pair.first_gap), where(close, gaps[1], pair.second_gap)
    if w.body_infos[info.a].kind != STATIC:
        x, y = offset(w.bodies[info.b], w.bodies[info.a])
        a_level, a_along = unrotate(nx, ny, x, y)
        pair.arm_a = choose(close, (a_along - first, a_along - second, level - a_level), pair.arm_a)


@kernel
def _refresh(w: World, index: int, info: PairInfo, jointed: bool, travel: Lanes, h: float) -> None:
    pair, contact, place = w.pairs[index], w.contacts[index], locate(w, info.shape_a, info.shape_b)
    # Each mask is one comparison with zero, which is cheaper to repeat than a mask is to keep across a branch.
    stale, reach = contact.slack, travel + SURPRISE * h
    slack = least_distance(w, info.shape_a, info.shape_b, place) - reach
    for row in range(info.first_mute, info.last_mute):
        joint = w.mutes[row].joint
        slack = uniform(w, FAR) if joint == NONE else where(w.joints[joint].active > 0.0, FAR, slack)
    near = close = max(stale, slack)
    if anywhere(near < 0.0):
        manifold = collide(w, info.shape_a, info.shape_b, place, travel)
        distance = manifold[0][2]
        room, close = max(distance - reach, DRIFT), max(near, distance - reach)
        if w.shape_infos[info.shape_a].kind == TERRAIN:  # the piece moves on to another segment without notice
            room = min(room, 0.25 * w.vertices[w.shape_infos[info.shape_a].first_vertex + 1].x)
        slack = where(near < 0.0, room, slack)
        if info.sensor:
            pair.touching, close = where(max(near, distance) < 0.0, 1.0, pair.touching), uniform(w, 0.0)
        elif anywhere(close < 0.0):
            _keep_manifold(w, pair, info, jointed, manifold, close < 0.0)
    contact.slack = where(stale < 0.0, slack, stale)
    contact.close = close = where(stale < 0.0, where(close < 0.0, 1.0, 0.0), contact.close)
    if anywhere(pair.force[0] + pair.force[1] + pair.bounce_stage > close * (FAR * FAR)):
        pair.force, pair.bounce_stage = add_scaled((0.0, 0.0, 0.0), pair.force, close), pair.bounce_stage * close


@stage
def find_contacts(w: World, h: float, renew: bool) -> None:
    """List the pairs that are close in any lane."""
    count = 0
    for index in range(w.counts[0].pairs):
        info, contact = w.pair_infos[index], w.contacts[index]
        if info.dormant:
            continue
        a, b = w.bodies[info.a], w.bodies[info.b]
        shape_a, shape_b = w.shapes[w.shape_infos[info.shape_a].source], w.shapes[info.shape_b]
        travel = abs(b.spin) * shape_b.reach
        if w.body_infos[info.a].kind == STATIC:
            travel = (abs(b.vx) + abs(b.vy) + travel) * h
        else:
            travel = (abs(b.vx - a.vx) + abs(b.vy - a.vy) + abs(a.spin) * shape_a.reach + travel) * h
        contact.slack = uniform(w, -1.0) if renew else contact.slack - travel
        if renew:
            yielding = shape_a.softness + shape_b.softness + shape_a.elasticity + shape_b.elasticity
            info.plain = not anywhere(yielding + w.pairs[index].bounce_stage > 0.0)
        jointed = min(w.body_infos[info.a].first_node, w.body_infos[info.b].first_node) < len(w.nodes)
        refreshed = anywhere(contact.slack < 0.0)
        if refreshed:
            _refresh(w, index, info, jointed, travel, h)
        if anywhere(contact.close > 0.0):
            row = w.contact_rows[count]
            row.index, row.a, row.b, row.jointed, row.refreshed = index, info.a, info.b, jointed, refreshed
            count += 1
    w.counts[0].contacts = count
