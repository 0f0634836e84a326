"""What each close pair asks of the solve: its points' least speeds, its friction, and whether it takes part."""

from fx2d_sim.kernels.collision.narrow_phase import FAR
from fx2d_sim.kernels.data.scratch import ENGAGED, IDLE, LOADED, WANTED, Motion, Row
from fx2d_sim.kernels.data.state import Body
from fx2d_sim.kernels.data.tables import PLANE, STATIC, PairInfo
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, Triple, anywhere, uniform, where
from fx2d_sim.kernels.simd.records import Table
from fx2d_sim.kernels.simd.triples import add, add_scaled, choose, scale, unrotate
from fx2d_sim.kernels.solver.force_laws import DISTANT_SPEED, kept_speed, rigid_stop, soft_stop
from fx2d_sim.kernels.solver.integration import velocity
from fx2d_sim.kernels.solver.restitution import aim_bounce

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
    """A contact that gives way or bounces needs both its points, and has no landing to finish."""
    pair, contact, zero = w.pairs[row.index], w.contacts[row.index], uniform(w, 0.0)
    first, second = pair.force[0] > 0.0, pair.force[1] > 0.0
    approach = -min(where(first, speeds[0], zero), where(second, speeds[1], zero))
    # A rigid point starts in the solve only if it is at its stop, and a soft one if it is heading there.
    near = zero - DISTANT_SPEED, zero - DISTANT_SPEED, zero
    if not plain:
        near = choose(contact.kept > 0.0, speeds, near)
    paired = max(where(second, 1.0, zero), where(near[1] < contact.second_goal, 1.0, zero))
    part = where(pair.force[0] + pair.force[1] > 0.0, LOADED, where(near[0] < contact.first_goal, ENGAGED, paired))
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
    row.soft = False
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
    contact.first_goal = where(close, first_goal, -FAR * rate)
    contact.second_goal = where(close, second_goal, -FAR * rate)
    if row.jointed:
        _cast_parts(w, row, speeds, plain)
    else:
        contact.part = contact.paired = contact.close
        row.response = row.second_response = WANTED


@stage
def aim_contacts(w: World, rate: float) -> None:
    for index in range(w.counts[0].contacts):
        row = w.contact_rows[index]
        info = w.pair_infos[row.index]
        if info.plain:  # a constant, so that this copy leaves the rest out
            _aim(w, row, info, rate, True)
        else:
            _aim(w, row, info, rate, False)
