"""Which pairs of shapes are close enough to solve in this substep, and what each one asks for.

A pair joins the solve before it touches and may then close its gap but no more, so nothing
tunnels. Its manifold is worked out again only once the shapes have moved enough to change it.
"""

from fx2d_sim.kernels.bodies import offset, velocity
from fx2d_sim.kernels.lanes import Lanes, Mask, Triple, anywhere, kernel, sqrt, stage, uniform, where
from fx2d_sim.kernels.laws import rigid_stop, soft_stop
from fx2d_sim.kernels.narrow import FAR, collide, least_distance
from fx2d_sim.kernels.state import Pair
from fx2d_sim.kernels.tables import NONE, TERRAIN, PairInfo
from fx2d_sim.kernels.triples import choose, unrotate
from fx2d_sim.kernels.world import World

SURPRISE = 5.0
"""m/s: a pair joins early enough for its closing speed to grow by this much within a substep."""
DRIFT = 3e-4
"""m: how far two close shapes move before their manifold is worked out again."""
IMPACT_SPEED = 0.25
"""m/s: a slower landing does not bounce."""
SLIP_SPEED = 0.01
"""m/s: dynamic friction takes over from static above this."""


@kernel
def pair_speeds(pair: Pair, a: Triple, b: Triple) -> Triple:
    opening, sliding = unrotate(pair.nx, pair.ny, b[0] - a[0], b[1] - a[1])
    arm_a, arm_b = pair.arm_a, pair.arm_b
    return (
        opening + (arm_b[0] * b[2] - arm_a[0] * a[2]),
        opening + (arm_b[1] * b[2] - arm_a[1] * a[2]),
        sliding + (arm_b[2] * b[2] - arm_a[2] * a[2]),
    )


@stage
def _refresh(w: World, index: int, info: PairInfo, travel: Lanes, h: float) -> None:
    pair, contact = w.pairs[index], w.contacts[index]
    stale = contact.slack < 0.0
    for row in range(info.first_mute, info.last_mute):
        joint = w.mutes[row].joint
        muted = stale if joint == NONE else stale & (w.joints[joint].active > 0.0)
        contact.close, contact.slack = where(muted, 0.0, contact.close), where(muted, FAR, contact.slack)
        stale = stale ^ muted
    room = least_distance(w, info.shape_a, info.shape_b) - travel - SURPRISE * h
    distant = stale & (room > 0.0)
    contact.close, contact.slack = where(distant, 0.0, contact.close), where(distant, room, contact.slack)
    stale = stale ^ distant
    if not anywhere(stale):
        return
    (nx, ny, distance), (first, second, level), gaps = collide(w, info.shape_a, info.shape_b, travel)
    room = distance - travel - SURPRISE * h
    slack = max(room, DRIFT)
    if w.shape_infos[info.shape_a].kind == TERRAIN:  # the piece moves on to another segment without notice
        slack = min(slack, 0.25 * w.vertices[w.shape_infos[info.shape_a].first_vertex + 1].x)
    contact.slack = where(stale, slack, contact.slack)
    if info.sensor:
        pair.touching, contact.close = where(stale & (distance < 0.0), 1.0, pair.touching), 0.0
        return
    contact.close = where(stale, where(room < 0.0, 1.0, 0.0), contact.close)
    close = stale & (room < 0.0)
    if anywhere(close):
        x, y = offset(w.bodies[info.b], w.bodies[info.a])
        a_level, a_along = unrotate(nx, ny, x, y)
        pair.nx, pair.ny = where(close, nx, pair.nx), where(close, ny, pair.ny)
        pair.arm_a = choose(close, (a_along - first, a_along - second, level - a_level), pair.arm_a)
        pair.arm_b = choose(close, (-first, -second, level), pair.arm_b)
        pair.first_gap, pair.second_gap = where(close, gaps[0], pair.first_gap), where(close, gaps[1], pair.second_gap)


@kernel
def _rebound(gap: Lanes, speed: Lanes, closing: Lanes, elasticity: Lanes, rate: float) -> Lanes:
    """The speed to leave with if this point lands now. Loads add `closing` to its approach every substep."""
    approach = closing * 0.5 - speed
    impact = sqrt(max(approach * approach + 2.0 * closing * rate * max(gap, 0.0), 0.0))
    return where(speed < -IMPACT_SPEED, max(elasticity * impact - closing * 0.5, 0.0), 0.0)


@kernel
def _aim(w: World, index: int, info: PairInfo, close: Mask, rate: float) -> None:
    pair, contact = w.pairs[index], w.contacts[index]
    a, b = w.shapes[w.shape_infos[info.shape_a].source], w.shapes[info.shape_b]
    first, second, sliding = pair_speeds(pair, velocity(w.bodies[info.a]), velocity(w.bodies[info.b]))
    softness, elasticity = max(a.softness, b.softness), max(a.elasticity, b.elasticity)
    first_goal, second_goal, contact.give = rigid_stop(pair.first_gap, rate), rigid_stop(pair.second_gap, rate), 0.0
    if anywhere(softness > 0.0):
        first_goal, contact.give = soft_stop(pair.first_gap, first, softness, rate)
        second_goal, _ = soft_stop(pair.second_gap, second, softness, rate)
    static, dynamic = min(a.static_friction, b.static_friction), min(a.dynamic_friction, b.dynamic_friction)
    contact.friction = where(abs(sliding) < SLIP_SPEED, max(static, dynamic), dynamic)

    # A bounce takes two substeps: one lands exactly on the surface, and the next leaves it.
    leaving = pair.first_rebound + pair.second_rebound > 0.0
    bouncing = close & (leaving | ((min(first, second) < -IMPACT_SPEED) & (elasticity > 0.0) & (softness == 0.0)))
    contact.struck = where(bouncing, 1.0, 0.0)
    if anywhere(bouncing):
        first_goal = where(pair.first_rebound > 0.0, pair.first_rebound, first_goal)
        second_goal = where(pair.second_rebound > 0.0, pair.second_rebound, second_goal)
        load_a, load_b = w.loads[info.a], w.loads[info.b]
        closing = (load_a.gain_x - load_b.gain_x) * pair.nx + (load_a.gain_y - load_b.gain_y) * pair.ny
        first = _rebound(pair.first_gap, first, closing, elasticity, rate)
        second = _rebound(pair.second_gap, second, closing, elasticity, rate)
        pair.first_rebound = where(bouncing & (pair.first_rebound == 0.0), first, 0.0)
        pair.second_rebound = where(bouncing & (pair.second_rebound == 0.0), second, 0.0)
    contact.first_goal = where(close & (pair.first_gap < 0.5 * FAR), first_goal, -FAR * rate)
    contact.second_goal = where(close & (pair.second_gap < 0.5 * FAR), second_goal, -FAR * rate)


@stage
def find_contacts(w: World, h: float, rate: float, renew: bool) -> None:
    """List the pairs that are close in any lane."""
    count = 0
    for index in range(w.counts[0].pairs):
        info, pair, contact = w.pair_infos[index], w.pairs[index], w.contacts[index]
        if info.dormant:
            continue
        a, b = w.bodies[info.a], w.bodies[info.b]
        turning = abs(a.spin) * w.shapes[w.shape_infos[info.shape_a].source].reach
        turning += abs(b.spin) * w.shapes[info.shape_b].reach
        travel = (abs(b.vx - a.vx) + abs(b.vy - a.vy) + turning) * h
        contact.slack = uniform(w, -1.0) if renew else contact.slack - travel
        if anywhere(contact.slack < 0.0):
            _refresh(w, index, info, travel, h)
            apart, zero = contact.close < 1.0, uniform(w, 0.0)
            pair.force = choose(apart, (zero, zero, zero), pair.force)
            pair.first_rebound = where(apart, 0.0, pair.first_rebound)
            pair.second_rebound = where(apart, 0.0, pair.second_rebound)
        if anywhere(contact.close > 0.0):
            _aim(w, index, info, contact.close > 0.0, rate)
            row = w.contact_rows[count]
            row.index, row.a, row.b = index, info.a, info.b
            count += 1
    w.counts[0].contacts = count
