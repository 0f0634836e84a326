"""Which pairs of shapes are close enough to solve in this substep, and what each one asks for.

A pair joins the solve before it touches and may then close its gap but no more, so nothing
tunnels. Its manifold is worked out again only once the shapes have moved enough to change it.
"""

from fx2d_sim.kernels.bodies import offset, velocity
from fx2d_sim.kernels.bounces import aim_bounce
from fx2d_sim.kernels.compiling import kernel, stage
from fx2d_sim.kernels.lanes import Lanes, Triple, anywhere, uniform, where
from fx2d_sim.kernels.laws import kept_speed, rigid_stop, soft_stop
from fx2d_sim.kernels.narrow import FAR, collide, least_distance
from fx2d_sim.kernels.state import Pair
from fx2d_sim.kernels.tables import NONE, PLANE, TERRAIN, PairInfo
from fx2d_sim.kernels.triples import choose, unrotate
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
def _aim(w: World, index: int, info: PairInfo, rate: float) -> bool:
    """Say whether the contact is soft in any lane."""
    pair, contact = w.pairs[index], w.contacts[index]
    a, b = w.shapes[w.shape_infos[info.shape_a].source], w.shapes[info.shape_b]
    first, second, sliding = speeds = pair_speeds(pair, velocity(w.bodies[info.a]), velocity(w.bodies[info.b]))
    close, softness = contact.close > 0.0, max(a.softness, b.softness)
    first_goal, second_goal = rigid_stop(pair.first_gap, rate), rigid_stop(pair.second_gap, rate)
    contact.kept = contact.creep = 0.0
    soft = anywhere(softness > 0.0)
    if soft:
        first_goal, second_goal = _soften(w, index, info, speeds, rate)
    static, dynamic = min(a.static_friction, b.static_friction), min(a.dynamic_friction, b.dynamic_friction)
    contact.friction = where(abs(sliding) < SLIP_SPEED, max(static, dynamic), dynamic)

    elasticity = where(softness == 0.0, max(a.elasticity, b.elasticity) * contact.close, 0.0)
    aim_bounce(w, index, info, (first, second), elasticity, rate)
    contact.insists = contact.first_least + contact.second_least + contact.creep
    contact.first_goal = where(close & (pair.first_gap < 0.5 * FAR), first_goal, -FAR * rate)
    contact.second_goal = where(close & (pair.second_gap < 0.5 * FAR), second_goal, -FAR * rate)
    return soft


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
        refreshed = anywhere(contact.slack < 0.0)
        if refreshed:
            _refresh(w, index, info, travel, h)
            apart, zero = contact.close < 1.0, uniform(w, 0.0)
            pair.force = choose(apart, (zero, zero, zero), pair.force)
            pair.bounce_stage = where(apart, 0.0, pair.bounce_stage)
        if anywhere(contact.close > 0.0):
            row = w.contact_rows[count]
            row.index, row.a, row.b = index, info.a, info.b
            row.soft, row.refreshed = _aim(w, index, info, rate), refreshed
            count += 1
    w.counts[0].contacts = count
