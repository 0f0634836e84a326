"""Which pairs of shapes are close enough to solve in this substep, and what each one asks for.

A pair joins the solve before it touches and may then close its gap but no more, so nothing
tunnels. Its manifold is worked out again only once the shapes have moved enough to change it.
"""

from fx2d_sim.kernels.bodies import offset, velocity
from fx2d_sim.kernels.bounces import aim_bounce
from fx2d_sim.kernels.compiling import kernel, stage
from fx2d_sim.kernels.lanes import Lanes, Mask, Triple, anywhere, uniform, where
from fx2d_sim.kernels.laws import kept_speed, rigid_stop, soft_stop
from fx2d_sim.kernels.narrow import FAR, Manifold, collide, least_distance, locate
from fx2d_sim.kernels.records import Table
from fx2d_sim.kernels.scratch import ENGAGED, IDLE, LOADED, WANTED, Motion, Row
from fx2d_sim.kernels.state import Body, Pair
from fx2d_sim.kernels.tables import NONE, PLANE, STATIC, TERRAIN, PairInfo
from fx2d_sim.kernels.triples import add, add_scaled, choose, scale, unrotate
from fx2d_sim.kernels.world import World

SURPRISE = 5.0
"""m/s: a pair joins early enough for its closing speed to grow by this much within a substep."""
DRIFT = 3e-4
"""m: how far two close shapes move before their manifold is worked out again."""
DEEPEST_SOFT_OVERLAP = 0.02
"""m, between sharp shapes. Rounded ones stop short of each other's cores, and a plane has no far side."""
SLIP_SPEED = 0.01
"""m/s: dynamic friction takes over from static above this."""


@kernel
def row_speeds(w: World, row: Row, of: Table[Body] | Table[Motion]) -> Triple:
    pair, (x, y, spin) = w.pairs[row.index], velocity(of[row.b])
    if w.body_infos[row.a].kind == STATIC:
        opening, sliding = unrotate(pair.nx, pair.ny, x, y)
        return add_scaled((opening, opening, sliding), pair.arm_b, spin)
    a = of[row.a]
    opening, sliding = unrotate(pair.nx, pair.ny, x - a.vx, y - a.vy)
    return add((opening, opening, sliding), add_scaled(scale(pair.arm_b, spin), pair.arm_a, -a.spin))


@kernel
def _exchange(values: Triple, mask: Mask) -> Triple:
    return where(mask, values[1], values[0]), where(mask, values[0], values[1]), values[2]


@kernel
def _deeper_first(pair: Pair, points: Triple, gaps: Triple, close: Mask) -> tuple[Triple, Triple]:
    """The second point can then mostly be left out. A side that rocks from end to end takes its forces along."""
    points, gaps = _exchange(points, gaps[1] < gaps[0]), (min(gaps[0], gaps[1]), max(gaps[0], gaps[1]), gaps[2])
    span, loads = points[0] - points[1], pair.force[0] + pair.force[1] + pair.impulse[0] + pair.impulse[1]
    rocking = min(span * (pair.arm_b[0] - pair.arm_b[1]), abs(span) + gaps[0] - gaps[1])
    if anywhere(min(rocking, loads + pair.bounce_stage) > 0.0):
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


@kernel
def _soft_goal(gap: Lanes, speed: Lanes, softness: Lanes, creep: Lanes, deepest: Lanes, rate: float) -> Lanes:
    # Sliding lifts a creeping point, so it may not join before it touches.
    early = (creep > 0.0) & (gap * rate + 0.5 * speed > 0.0)
    return max(rigid_stop(gap + deepest, rate), where(early, -FAR * rate, soft_stop(gap, speed, softness, rate)))


@stage
def _soften(w: World, index: int, info: PairInfo, speeds: Triple, rate: float) -> tuple[Lanes, Lanes]:
    """Return the two points' goals."""
    pair, contact = w.pairs[index], w.contacts[index]
    a, b = w.shapes[w.shape_infos[info.shape_a].source], w.shapes[info.shape_b]
    softness, deepest = max(a.softness, b.softness), uniform(w, FAR)
    if w.shape_infos[info.shape_a].kind != PLANE:
        deepest = where(a.radius + b.radius > 0.0, 0.8 * (a.radius + b.radius), DEEPEST_SOFT_OVERLAP)
    # A spring sized for a far lighter body would let this one sink right through.
    bottomed = min(pair.first_gap * rate + speeds[0], pair.second_gap * rate + speeds[1]) + deepest * rate < 0.0
    contact.kept, contact.soft_mass = kept_speed(softness, rate), where(bottomed, 0.0, max(a.soft_mass, b.soft_mass))
    creep = where(softness > 0.0, max(a.creep, b.creep), 0.0)
    contact.creep = where(max(pair.first_gap, pair.second_gap) < 0.0, 0.5 * creep, creep)  # two points grip twice
    contact.sliding_goal = where(creep > 0.0, contact.kept * speeds[2], 0.0)
    return (
        _soft_goal(pair.first_gap, speeds[0], softness, creep, deepest, rate),
        _soft_goal(pair.second_gap, speeds[1], softness, creep, deepest, rate),
    )


@kernel
def _cast_parts(w: World, row: Row, speeds: Triple, plain: bool) -> None:
    pair, contact, zero = w.pairs[row.index], w.contacts[row.index], uniform(w, 0.0)
    first, second = pair.force[0] > 0.0, pair.force[1] > 0.0
    approach = -min(where(first, speeds[0], zero), where(second, speeds[1], zero))
    paired = max(where(second, 1.0, zero), where(speeds[1] < contact.second_goal, 1.0, zero))
    part = where(pair.force[0] + pair.force[1] > 0.0, LOADED, where(speeds[0] < contact.first_goal, ENGAGED, paired))
    if not plain:
        creeping = (contact.creep > 0.0) & (max(contact.first_goal, contact.second_goal) > -FAR)
        yielding = creeping | (contact.bouncing > 0.0) | (contact.kept * part > 0.0)
        part, paired, approach = choose(yielding, (zero + ENGAGED, zero + 1.0, zero), (part, paired, approach))
    contact.part, contact.paired = part, paired
    row.response, row.second_response = WANTED * anywhere(part > IDLE), WANTED * anywhere(paired > 0.0)
    w.progress[0].approach = max(w.progress[0].approach, approach)


@kernel
def _aim(w: World, row: Row, info: PairInfo, rate: float, plain: bool) -> None:
    pair, contact = w.pairs[row.index], w.contacts[row.index]
    a, b = w.shapes[w.shape_infos[info.shape_a].source], w.shapes[info.shape_b]
    first, second, sliding = speeds = row_speeds(w, row, w.bodies)
    first_goal, second_goal = rigid_stop(pair.first_gap, rate), rigid_stop(pair.second_gap, rate)
    static, dynamic = min(a.static_friction, b.static_friction), min(a.dynamic_friction, b.dynamic_friction)
    contact.friction = where(abs(sliding) < SLIP_SPEED, max(static, dynamic), dynamic)
    row.plain, row.soft = plain, False
    if not plain:
        softness, contact.kept, contact.creep = max(a.softness, b.softness), 0.0, 0.0
        row.soft = anywhere(softness > 0.0)
        if row.soft:
            first_goal, second_goal = _soften(w, row.index, info, speeds, rate)
        elasticity = where(softness == 0.0, max(a.elasticity, b.elasticity) * contact.close, 0.0)
        aim_bounce(w, row.index, info, (first, second), elasticity, rate)
        contact.insists = contact.first_least + contact.second_least + contact.creep
        first_goal = where(pair.first_gap < 0.5 * FAR, first_goal, -FAR * rate)
        second_goal = where(pair.second_gap < 0.5 * FAR, second_goal, -FAR * rate)
    close = contact.close > 0.0
    contact.first_goal, contact.second_goal = (
        where(close, first_goal, -FAR * rate),
        where(close, second_goal, -FAR * rate),
    )
    if row.jointed:
        _cast_parts(w, row, speeds, plain)
    else:
        contact.part = contact.paired = contact.close
        row.response = row.second_response = WANTED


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
        if w.body_infos[info.a].kind == STATIC:
            travel = (abs(b.vx) + abs(b.vy) + abs(b.spin) * shape_b.reach) * h
        else:
            travel = (
                abs(b.vx - a.vx) + abs(b.vy - a.vy) + abs(a.spin) * shape_a.reach + abs(b.spin) * shape_b.reach
            ) * h
        contact.slack = uniform(w, -1.0) if renew else contact.slack - travel
        jointed = min(w.body_infos[info.a].first_node, w.body_infos[info.b].first_node) < len(w.nodes)
        refreshed = anywhere(contact.slack < 0.0)
        if refreshed:
            _refresh(w, index, info, jointed, travel, h)
        if anywhere(contact.close > 0.0):
            row = w.contact_rows[count]
            row.index, row.a, row.b, row.jointed, row.refreshed = index, info.a, info.b, jointed, refreshed
            count += 1
    w.counts[0].contacts = count


@stage
def aim_contacts(w: World, rate: float) -> None:
    for index in range(w.counts[0].contacts):
        row = w.contact_rows[index]
        info = w.pair_infos[row.index]
        a, b = w.shapes[w.shape_infos[info.shape_a].source], w.shapes[info.shape_b]
        if anywhere(a.softness + b.softness + a.elasticity + b.elasticity + w.pairs[row.index].bounce_stage > 0.0):
            _aim(w, row, info, rate, False)
        else:
            _aim(w, row, info, rate, True)
