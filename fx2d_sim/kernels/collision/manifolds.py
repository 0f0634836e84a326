"""Which pairs of shapes are near enough to get rows in this substep, and their contact manifolds.

    near:   distance < (closing speed + SPECULATIVE_SPEED) h

A manifold is kept, with its gaps advanced by h u, until the shapes have moved by MANIFOLD_DRIFT.
Source: Box2D v3's speculative contacts.
"""

from fx2d_sim.kernels.collision.narrow_phase import Manifold, collide, least_distance, locate, without_guide
from fx2d_sim.kernels.collision.time_of_impact import arms_of, sweep_shapes
from fx2d_sim.kernels.constants import FAR, MANIFOLD_DRIFT, TERRAIN_SLOPE
from fx2d_sim.kernels.data.kinematics import offset
from fx2d_sim.kernels.data.state import Pair
from fx2d_sim.kernels.data.tables import DYNAMIC, NONE, PLANE, STATIC, TERRAIN, PairInfo, Stage
from fx2d_sim.kernels.data.world import World, enabled, pair_at, scaled
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, Mask, Triple, anywhere, uniform, where
from fx2d_sim.kernels.simd.triples import add_scaled, choose
from fx2d_sim.kernels.simd.vectors import vector_count, vector_of


@kernel
def _exchange(values: Triple, mask: Mask) -> Triple:
    return where(mask, values[1], values[0]), where(mask, values[0], values[1]), values[2]


@kernel
def _deeper_first(pair: Pair, points: Triple, gaps: Triple, near: Mask) -> tuple[Triple, Triple]:
    """The second point can then mostly be left out. A side that rocks from end to end takes its forces along."""
    points, gaps = _exchange(points, gaps[1] < gaps[0]), (min(gaps[0], gaps[1]), max(gaps[0], gaps[1]), gaps[2])
    span, loads = points[0] - points[1], pair.force[0] + pair.force[1] + pair.impulse[0] + pair.impulse[1]
    rocking = min(min(span * (pair.arm_b[0] - pair.arm_b[1]), abs(span) + gaps[0] - gaps[1]), loads)
    if anywhere(rocking > 0.0):
        rocked = near & (rocking > 0.0)
        pair.force, pair.impulse = _exchange(pair.force, rocked), _exchange(pair.impulse, rocked)
    return points, gaps


@kernel
def _keep_manifold(w: World, index: int, jointed: bool, manifold: Manifold, x: Lanes, y: Lanes, near: Mask) -> None:
    """a's centre is at (x, y) from b's."""
    pair, (normal, points, gaps) = w.pairs[index], manifold
    if jointed:
        points, gaps = _deeper_first(pair, points, gaps, near)
    arm_a, arm_b = arms_of((normal, points, gaps), x, y)
    pair.nx, pair.ny = where(near, normal[0], pair.nx), where(near, normal[1], pair.ny)
    pair.arm_b = choose(near, arm_b, pair.arm_b)
    pair.first_gap, pair.second_gap = where(near, gaps[0], pair.first_gap), where(near, gaps[1], pair.second_gap)
    if w.body_infos[w.pair_infos[index].a].kind != STATIC:
        pair.arm_a = choose(near, arm_a, pair.arm_a)


@kernel
def _terrain_window(w: World, info: PairInfo, h: float) -> tuple[Lanes, Lanes]:
    """How far a shape may move before a piece moves on to another segment, and by how much it outruns that."""
    window = 0.25 * w.vertices[w.shape_infos[info.shape_a].first_vertex + 1].x
    return window, abs(w.bodies[info.b].vx - w.bodies[info.a].vx) * h - window - w.shapes[info.shape_b].thickness


@kernel
def _bound_margin(w: World, index: int, info: PairInfo, h: float) -> None:
    """Where the margin has run out, take a new one from a quick bound. It stays negative if that does not suffice."""
    contact, place = w.contacts[index], locate(w, info.shape_a, info.shape_b)
    margin = least_distance(w, info.shape_a, info.shape_b, place) - (
        contact.travel + w.attempts[0].speculative_speed * h
    )
    if w.shape_infos[info.shape_a].kind == TERRAIN:
        window, beyond = _terrain_window(w, info, h)
        margin = where(beyond > 0.0, -FAR, min(margin, window))
    for row in range(info.first_exclusion, info.last_exclusion):
        joint = w.exclusions[row].joint
        margin = uniform(w, FAR) if joint == NONE else where(w.joints[joint].active > 0.0, FAR, margin)
    if w.options[0].culling:
        margin = where(contact.culled > 0.0, FAR, margin)
    stale = contact.margin < 0.0
    contact.margin, contact.near = where(stale, margin, contact.margin), where(stale, 0.0, contact.near)


@kernel
def _refresh(w: World, index: int, info: PairInfo, jointed: bool, h: float) -> None:
    """Find the manifold where the margin is negative."""
    pair, contact, place = w.pairs[index], w.contacts[index], locate(w, info.shape_a, info.shape_b)
    # Each mask is one comparison with zero, which is cheaper to repeat than a mask is to keep across a branch.
    stale, travel = contact.margin, contact.travel
    manifold = collide(w, info.shape_a, info.shape_b, place, travel)
    distance, reach = manifold[0][2], travel + w.attempts[0].speculative_speed * h
    room, near = max(distance - reach, scaled(w, MANIFOLD_DRIFT)), max(stale, distance - reach)
    if w.shape_infos[info.shape_a].kind == TERRAIN:
        window, beyond = _terrain_window(w, info, h)
        outruns = min(min(beyond, travel * TERRAIN_SLOPE - distance), -stale)
        room, w.attempts[0].too_fast = min(room, window), max(outruns, w.attempts[0].too_fast)
    contact.margin = where(stale < 0.0, room, stale)
    if info.sensor:
        pair.touching = where(max(stale, distance) < 0.0, 1.0, pair.touching)
    elif anywhere(near < 0.0):
        x, y, _ = place
        if w.shape_infos[info.shape_a].kind == PLANE:
            x, y = offset(w.bodies[info.b], w.bodies[info.a])
        else:
            ahead = max(max(near, distance - travel), scaled(w, MANIFOLD_DRIFT) - travel)
            if anywhere(ahead < 0.0) and enabled(w, Stage.TIME_OF_IMPACT.value):
                manifold, x, y, swept = sweep_shapes(w, index, manifold, place, ahead < 0.0, travel, h)
                if w.body_infos[info.a].kind == DYNAMIC and w.body_infos[info.b].kind == DYNAMIC:
                    softness = w.shapes[w.shape_infos[info.shape_a].source].softness + w.shapes[info.shape_b].softness
                    contact.swept = where(softness > 0.0, 0.0, swept)  # a soft contact has no instant of impact
                    w.progress[0].bouncing = max(w.progress[0].bouncing, contact.swept)
            manifold = without_guide(manifold)
        _keep_manifold(w, index, jointed, manifold, x, y, near < 0.0)
        contact.near = where(near < 0.0, 1.0, contact.near)


@stage
def find_contacts(w: World, h: float, renew: bool, kept: Lanes) -> None:
    """List the pairs that are near in any lane. Where `kept` is 1, the manifolds stay as they are."""
    count, keeping = 0, anywhere(kept > 0.0)
    for number in range(w.counts[0].pairs):
        index = pair_at(w, number)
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
        contact.swept = 0.0
        if keeping:
            contact.margin = where(kept > 0.0, 0.0, contact.margin)
        if renew:
            yielding = shape_a.softness + shape_b.softness + abs(max(shape_a.elasticity, shape_b.elasticity))
            info.plain = not anywhere(yielding > 0.0)
        jointed = min(w.body_infos[info.a].first_node, w.body_infos[info.b].first_node) < len(w.nodes)
        refreshed = anywhere(contact.margin < 0.0)
        if refreshed:
            contact.travel, pair = travel, w.pairs[index]
            _bound_margin(w, index, info, h)
            for part in range(vector_count(w)):  # Few of a block's worlds are near in any one pair.
                vector = vector_of(w, part)
                if anywhere(vector.contacts[index].margin < 0.0):
                    _refresh(vector, index, info, jointed, h)
            pair.force = add_scaled((0.0, 0.0, 0.0), pair.force, contact.near)
        if anywhere(contact.near > 0.0):
            row = w.contact_rows[count]
            row.index, row.a, row.b, row.jointed, row.refreshed = index, info.a, info.b, jointed, refreshed or keeping
            row.curved, count = w.shape_infos[info.shape_a].kind != PLANE, count + 1
    w.counts[0].contacts = count
