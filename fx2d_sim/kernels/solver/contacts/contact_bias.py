"""What each near pair asks of the solve: its points' biases, its friction and its status. With gap g:

    rigid:   bias = -max(g, 0) / h
    soft:    bias = -max(g, 0) / h + ρ₁ ρ₂ u - (1 - ρ₁) (1 - ρ₂) min(g, 0) / h

A rigid point may close its gap and no more. A soft one is a damped spring, which `soft_spring` integrates
exactly. Source: Box2D v3's speculative contacts, and MuJoCo's `solref`.
"""

from fx2d_sim.kernels.constants import FAR, MAX_SOFT_OVERLAP, OPEN_GAP, SLIP_SPEED, UNCAPPED
from fx2d_sim.kernels.data.kinematics import contact_speeds
from fx2d_sim.kernels.data.scratch import ACTIVE, INACTIVE, LOADED, WANTED, Row
from fx2d_sim.kernels.data.tables import DYNAMIC, NONE, PLANE, STATIC, PairInfo
from fx2d_sim.kernels.data.world import World, scaled
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, Triple, anywhere, uniform, where
from fx2d_sim.kernels.simd.triples import choose
from fx2d_sim.kernels.solver.contacts.impact_times import watch_for_bounce
from fx2d_sim.kernels.solver.contacts.joint_space import find_bias_accelerations, overlooked
from fx2d_sim.kernels.solver.joints.force_laws import activation_speed, rigid_bias, soft_bias, soft_spring


@kernel
def _soft_bias(
    w: World, gap: Lanes, speed: Lanes, spring: Triple, lift: Lanes, creep: Lanes, deepest: Lanes, rate: float
) -> Lanes:
    # Sliding lifts a creeping point, so it may not join before it touches.
    apart = (gap if w.options[0].explicit_softness else gap * rate + 0.5 * speed) > 0.0
    bias = soft_bias(w, gap, speed, spring, rate) + where(apart, 0.0, lift)
    return max(rigid_bias(gap + deepest, rate), where(apart & (creep > 0.0), -FAR * rate, bias))


@stage
def _soften(w: World, row: Row, info: PairInfo, speeds: Triple, rate: float) -> tuple[Lanes, Lanes]:
    """Return the two points' biases."""
    pair, contact = w.pairs[row.index], w.contacts[row.index]
    a, b = w.shapes[w.shape_infos[info.shape_a].source], w.shapes[info.shape_b]
    softness, deepest = max(a.softness, b.softness), uniform(w, FAR)
    if w.shape_infos[info.shape_a].kind != PLANE:
        deepest = where(a.radius + b.radius > 0.0, 0.8 * (a.radius + b.radius), scaled(w, MAX_SOFT_OVERLAP))
    # A spring sized for a far lighter body would let this one sink right through.
    bottomed = min(pair.first_gap * rate + speeds[0], pair.second_gap * rate + speeds[1]) + deepest * rate < 0.0
    curves = w.shape_infos[info.shape_a].impedance, w.shape_infos[info.shape_b].impedance
    damping = where(a.softness > b.softness, a.softness_damping, b.softness_damping)
    spring = second = soft_spring(w, softness, damping, curves[1], -pair.first_gap, rate)
    if curves[1] != NONE:
        second = soft_spring(w, softness, damping, curves[1], -pair.second_gap, rate)
    if curves[0] != curves[1] and anywhere(a.softness > b.softness):
        spring = choose(
            a.softness > b.softness, soft_spring(w, softness, damping, curves[0], -pair.first_gap, rate), spring
        )
        second = choose(
            a.softness > b.softness, soft_spring(w, softness, damping, curves[0], -pair.second_gap, rate), second
        )
    contact.second_softening = second[2]
    contact.softening, contact.soft_mass = spring[2], where(bottomed, 0.0, max(a.soft_mass, b.soft_mass))
    creep = where(softness > 0.0, max(a.creep, b.creep), 0.0)
    contact.creep = where(max(pair.first_gap, pair.second_gap) < 0.0, 0.5 * creep, creep)  # two points grip twice
    lift, sliding = uniform(w, 0.0), spring[0] * speeds[2]
    if len(w.bias_accelerations) and not w.options[0].euler:
        # A steady acceleration acts for this long against the contact's damper, in a substep.
        (opening, along), time = overlooked(w, row), 0.5 * softness * (1.0 - spring[0])
        lift, sliding = time * opening, sliding + time * along
    contact.sliding_bias = where(creep > 0.0, sliding, 0.0)
    return (
        _soft_bias(w, pair.first_gap, speeds[0], spring, lift, creep, deepest, rate),
        _soft_bias(w, pair.second_gap, speeds[1], second, lift, creep, deepest, rate),
    )


@kernel
def _set_status(w: World, row: Row, speeds: Triple, plain: bool) -> None:
    """A soft contact needs both its points, and has no impact to finish."""
    pair, contact, zero = w.pairs[row.index], w.contacts[row.index], uniform(w, 0.0)
    first, second = pair.force[0] > 0.0, pair.force[1] > 0.0
    approach = -min(where(first, speeds[0], zero), where(second, speeds[1], zero))
    # A rigid point starts in the solve only if it all but touches, and a soft one if it is about to.
    threshold = zero - activation_speed(w), zero - activation_speed(w), zero
    if not plain:
        threshold = choose(contact.softening > 0.0, speeds, threshold)
    two_points = max(where(second, 1.0, zero), where(threshold[1] < contact.second_bias, 1.0, zero))
    status = where(
        pair.force[0] + pair.force[1] > 0.0, LOADED, where(threshold[0] < contact.first_bias, ACTIVE, two_points)
    )
    if not plain:
        creeping = (contact.creep > 0.0) & (max(contact.first_bias, contact.second_bias) > -FAR)
        yielding = creeping | (contact.softening * status > 0.0)
        status, two_points, approach = choose(
            yielding, (zero + ACTIVE, zero + 1.0, zero), (status, two_points, approach)
        )
    contact.status, contact.two_points = status, two_points
    row.response, row.second_response = WANTED * anywhere(status > INACTIVE), WANTED * anywhere(two_points > 0.0)
    w.progress[0].approach = max(w.progress[0].approach, approach)


@stage
def _curvature_between(w: World, row: Row) -> Lanes:
    """Of a joint between the row's own bodies, which may hold them deep inside each other at a dead centre.

    The row knows nothing of that arc, and resisting it would throw them."""
    own, other = (row.b, row.a) if w.body_infos[row.b].kind == DYNAMIC else (row.a, row.b)
    most = uniform(w, 0.0)
    for index in range(w.body_infos[own].first_end, w.body_infos[own].last_end):
        term = w.terms[w.body_ends[index] >> 1]
        far = term.a if w.body_ends[index] & 1 else term.b
        if far == other or w.body_infos[far].kind == w.body_infos[other].kind == STATIC:
            most = max(
                abs(w.joint_rows[3 * term.node].curvature) + abs(w.joint_rows[3 * term.node + 1].curvature), most
            )
    return most


@kernel
def _set_biases(w: World, row: Row, info: PairInfo, rate: float, plain: bool) -> None:
    pair, contact = w.pairs[row.index], w.contacts[row.index]
    a, b = w.shapes[w.shape_infos[info.shape_a].source], w.shapes[info.shape_b]
    speeds = contact_speeds(w, row, w.bodies)
    first_bias, second_bias = rigid_bias(pair.first_gap, rate), rigid_bias(pair.second_gap, rate)
    if row.jointed and anywhere(pair.first_gap < scaled(w, -OPEN_GAP)):
        slack = where(pair.first_gap < scaled(w, -OPEN_GAP), 2.0 * _curvature_between(w, row), 0.0)
        first_bias, second_bias = first_bias - slack, second_bias - slack
    static, dynamic = min(a.static_friction, b.static_friction), min(a.dynamic_friction, b.dynamic_friction)
    friction = where(abs(speeds[2]) < scaled(w, SLIP_SPEED), max(static, dynamic), dynamic)
    contact.friction = where(dynamic < UNCAPPED, friction, 0.0)  # neither surface states one
    row.soft = False
    if not plain:
        softness, contact.softening, contact.creep = max(a.softness, b.softness), 0.0, 0.0
        row.soft = anywhere(softness > 0.0)
        if row.soft:
            first_bias, second_bias = _soften(w, row, info, speeds, rate)
        contact.first_min_impulse = contact.second_min_impulse = 0.0
        contact.forced = contact.creep
        elasticity = where(softness == 0.0, abs(max(a.elasticity, b.elasticity)) * contact.near, 0.0)
        watch_for_bounce(w, row, speeds, elasticity, rate)
        first_bias = where(pair.first_gap < 0.5 * FAR, first_bias, -FAR * rate)
        second_bias = where(pair.second_gap < 0.5 * FAR, second_bias, -FAR * rate)
    near = contact.near > 0.0
    contact.first_bias = where(near, first_bias, -FAR * rate)
    contact.second_bias = where(near, second_bias, -FAR * rate)
    if row.jointed:
        _set_status(w, row, speeds, plain)
    else:
        contact.status = contact.two_points = contact.near
        row.response = row.second_response = WANTED


@stage
def set_contact_biases(w: World, rate: float) -> None:
    if len(w.bias_accelerations) and (w.counts[0].contacts or w.options[0].euler):
        find_bias_accelerations(w)
    for index in range(w.counts[0].contacts):
        row = w.contact_rows[index]
        info = w.pair_infos[row.index]
        if info.plain:  # a constant, so that this copy leaves the rest out
            _set_biases(w, row, info, rate, True)
        else:
            _set_biases(w, row, info, rate, False)
