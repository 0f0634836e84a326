"""Which pairs of shapes are near enough to get rows in this substep, and their contact manifolds.

    near:   distance < (closing speed + SPECULATIVE_SPEED) h

A manifold is kept, with its gaps advanced by h u, until the shapes have moved by MANIFOLD_DRIFT.
Source: Box2D v3's speculative contacts.
"""

from fx2d_sim.kernels.collision.narrow_phase import Manifold, collide, least_distance, locate
from fx2d_sim.kernels.constants import FAR, MANIFOLD_DRIFT, SPECULATIVE_SPEED
from fx2d_sim.kernels.data.kinematics import offset
from fx2d_sim.kernels.data.state import Pair
from fx2d_sim.kernels.data.tables import NONE, STATIC, TERRAIN, PairInfo
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, Mask, Triple, anywhere, uniform, where
from fx2d_sim.kernels.simd.triples import add_scaled, choose, unrotate


@kernel
def _exchange(values: Triple, mask: Mask) -> Triple:
    return where(mask, values[1], values[0]), where(mask, values[0], values[1]), values[2]


@kernel
def _deeper_first(pair: Pair, points: Triple, gaps: Triple, near: Mask) -> tuple[Triple, Triple]:
    """The second point can then mostly be left out. A side that rocks from end to end takes its forces along."""
    points, gaps = _exchange(points, gaps[1] < gaps[0]), (min(gaps[0], gaps[1]), max(gaps[0], gaps[1]), gaps[2])
    span, loads = points[0] - points[1], pair.force[0] + pair.force[1] + pair.impulse[0] + pair.impulse[1]
    rocking = min(min(span * (pair.arm_b[0] - pair.arm_b[1]), abs(span) + gaps[0] - gaps[1]), loads + pair.bounce_stage)
    if anywhere(rocking > 0.0):
        rocked = near & (rocking > 0.0)
        pair.force, pair.impulse = _exchange(pair.force, rocked), _exchange(pair.impulse, rocked)
        rebounds = pair.first_rebound, pair.second_rebound, pair.bounce_share
        pair.first_rebound, pair.second_rebound, _ = _exchange(rebounds, rocked)
    return points, gaps


@kernel
def _keep_manifold(w: World, pair: Pair, info: PairInfo, jointed: bool, manifold: Manifold, near: Mask) -> None:
    (nx, ny, _), points, gaps = manifold
    if jointed:
        points, gaps = _deeper_first(pair, points, gaps, near)
    first, second, level = points
    pair.nx, pair.ny = where(near, nx, pair.nx), where(near, ny, pair.ny)
    pair.arm_b = choose(near, (-first, -second, level), pair.arm_b)
    pair.first_gap, pair.second_gap = where(near, gaps[0], pair.first_gap), where(near, gaps[1], pair.second_gap)
    if w.body_infos[info.a].kind != STATIC:
        x, y = offset(w.bodies[info.b], w.bodies[info.a])
        a_level, a_along = unrotate(nx, ny, x, y)
        pair.arm_a = choose(near, (a_along - first, a_along - second, level - a_level), pair.arm_a)


@kernel
def _refresh(w: World, index: int, info: PairInfo, jointed: bool, travel: Lanes, h: float) -> None:
    pair, contact, place = w.pairs[index], w.contacts[index], locate(w, info.shape_a, info.shape_b)
    # Each mask is one comparison with zero, which is cheaper to repeat than a mask is to keep across a branch.
    stale, reach = contact.margin, travel + SPECULATIVE_SPEED * h
    margin = least_distance(w, info.shape_a, info.shape_b, place) - reach
    for row in range(info.first_exclusion, info.last_exclusion):
        joint = w.exclusions[row].joint
        margin = uniform(w, FAR) if joint == NONE else where(w.joints[joint].active > 0.0, FAR, margin)
    candidate = near = max(stale, margin)
    if anywhere(candidate < 0.0):
        manifold = collide(w, info.shape_a, info.shape_b, place, travel)
        distance = manifold[0][2]
        room, near = max(distance - reach, MANIFOLD_DRIFT), max(candidate, distance - reach)
        if w.shape_infos[info.shape_a].kind == TERRAIN:  # the piece moves on to another segment without notice
            room = min(room, 0.25 * w.vertices[w.shape_infos[info.shape_a].first_vertex + 1].x)
        margin = where(candidate < 0.0, room, margin)
        if info.sensor:
            pair.touching, near = where(max(candidate, distance) < 0.0, 1.0, pair.touching), uniform(w, 0.0)
        elif anywhere(near < 0.0):
            _keep_manifold(w, pair, info, jointed, manifold, near < 0.0)
    contact.margin = where(stale < 0.0, margin, stale)
    contact.near = near = where(stale < 0.0, where(near < 0.0, 1.0, 0.0), contact.near)
    if anywhere(pair.force[0] + pair.force[1] + pair.bounce_stage > near * (FAR * FAR)):
        pair.force, pair.bounce_stage = add_scaled((0.0, 0.0, 0.0), pair.force, near), pair.bounce_stage * near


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
        contact.margin = uniform(w, -1.0) if renew else contact.margin - travel
        if renew:
            yielding = shape_a.softness + shape_b.softness + shape_a.elasticity + shape_b.elasticity
            info.plain = not anywhere(yielding + w.pairs[index].bounce_stage > 0.0)
        jointed = min(w.body_infos[info.a].first_node, w.body_infos[info.b].first_node) < len(w.nodes)
        refreshed = anywhere(contact.margin < 0.0)
        if refreshed:
            _refresh(w, index, info, jointed, travel, h)
        if anywhere(contact.near > 0.0):
            row = w.contact_rows[count]
            row.index, row.a, row.b, row.jointed, row.refreshed = index, info.a, info.b, jointed, refreshed
            count += 1
    w.counts[0].contacts = count
