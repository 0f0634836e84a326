"""Contacts, solved by warm-started Gauss-Seidel sweeps through the joint factorisation.

Each visit solves a manifold's two normal rows together and exactly, and then its one friction
row: in a plane, both points slide along the same line.
"""

from fx2d_sim.kernels.bodies import push, velocity
from fx2d_sim.kernels.bounces import finish_bounce
from fx2d_sim.kernels.compiling import kernel, stage
from fx2d_sim.kernels.factor import respond, trace_path
from fx2d_sim.kernels.lanes import Lanes, Mask, Triple, anywhere, uniform, where
from fx2d_sim.kernels.laws import soft_give
from fx2d_sim.kernels.pairs import pair_speeds
from fx2d_sim.kernels.scratch import Contact, Row
from fx2d_sim.kernels.stops import LEAST_MOBILITY
from fx2d_sim.kernels.tables import DYNAMIC
from fx2d_sim.kernels.triples import (
    add,
    add_scaled,
    choose,
    clamp,
    dot,
    minus_dots,
    minus_gram,
    rotate,
    scale,
    subtract,
)
from fx2d_sim.kernels.world import World

TOUCHING_GAP = 5e-4
PILE_WEIGHT = 0.2
"""Contacts between free bodies are many, so they settle for less: their changes count this much."""


@kernel
def _responses(w: World, row: Row, k: int) -> tuple[Triple, Triple, Triple]:
    length = row.path_length
    return w.responses[k].change, w.responses[k + length].change, w.responses[k + 2 * length].change


@kernel
def _apply(w: World, row: Row, impulse: Triple) -> None:
    pair = w.pairs[row.index]
    x, y = rotate(pair.nx, pair.ny, impulse[0] + impulse[1], impulse[2])
    if w.body_infos[row.a].kind == DYNAMIC:
        push(w.motions[row.a], -x, -y, -dot(pair.arm_a, impulse))
    push(w.motions[row.b], x, y, dot(pair.arm_b, impulse))
    for k in range(row.first_response, row.first_response + row.path_length):
        link = w.links[w.paths[k]]
        first, second, sliding = _responses(w, row, k)
        link.residual = add_scaled(
            add_scaled(add_scaled(link.residual, first, impulse[0]), second, impulse[1]), sliding, impulse[2]
        )


@stage
def _respond(w: World, row: Row) -> None:
    pair = w.pairs[row.index]
    for k in range(3):
        nx, ny = (pair.nx, pair.ny) if k < 2 else (-pair.ny, pair.nx)
        respond(w, row, k, nx, ny, pair.arm_a[k], pair.arm_b[k])


@kernel
def _invert(first: Lanes, second: Lanes, coupling: Lanes) -> Triple:
    """Impulse per speed: on each point alone, and on the second while the first is held."""
    inverse = 1.0 / first
    return inverse, 1.0 / second, 1.0 / max(second - coupling * coupling * inverse, second * LEAST_MOBILITY)


@kernel
def _measure_mobility(w: World, row: Row) -> None:
    pair, contact, a, b = w.pairs[row.index], w.contacts[row.index], w.motions[row.a], w.motions[row.b]
    arm_a, arm_b, linear = pair.arm_a, pair.arm_b, a.inverse_mass + b.inverse_mass
    turn_a, turn_b = scale(arm_a, a.inverse_inertia), scale(arm_b, b.inverse_inertia)
    diagonal = free = (
        linear + arm_a[0] * turn_a[0] + arm_b[0] * turn_b[0],
        linear + arm_a[1] * turn_a[1] + arm_b[1] * turn_b[1],
        linear + arm_a[2] * turn_a[2] + arm_b[2] * turn_b[2],
    )
    lower = (
        linear + arm_a[1] * turn_a[0] + arm_b[1] * turn_b[0],
        arm_a[2] * turn_a[0] + arm_b[2] * turn_b[0],
        arm_a[2] * turn_a[1] + arm_b[2] * turn_b[1],
    )
    for k in range(row.first_response, row.first_response + row.path_length):
        diagonal, lower = minus_gram(diagonal, lower, _responses(w, row, k))
    diagonal = add_scaled((max(diagonal[0], 0.0), max(diagonal[1], 0.0), max(diagonal[2], 0.0)), free, LEAST_MOBILITY)
    first_soft, second_soft, contact.sliding_give = diagonal[0], diagonal[1], 0.0
    if anywhere(contact.kept > 0.0):
        first_soft += soft_give(contact.kept, contact.soft_mass, diagonal[0])
        second_soft += soft_give(contact.kept, contact.soft_mass, diagonal[1])
        contact.sliding_give = soft_give(contact.kept, contact.soft_mass, diagonal[2]) * contact.creep
    inverse = 1.0 / (diagonal[2] + contact.sliding_give)
    contact.diagonal, contact.lower = diagonal, lower
    contact.leverage = leverage = lower[1] * inverse, lower[2] * inverse, inverse
    contact.inverse = _invert(first_soft, second_soft, lower[0])
    contact.stuck_coupling = lower[0] - lower[1] * leverage[1]
    first_stuck = max(first_soft - lower[1] * leverage[0], free[0] * LEAST_MOBILITY)
    second_stuck = max(second_soft - lower[2] * leverage[1], free[1] * LEAST_MOBILITY)
    contact.stuck_inverse = _invert(first_stuck, second_stuck, contact.stuck_coupling)


@stage
def prepare_contacts(w: World, h: float) -> None:
    """Start each contact from its last force."""
    for index in range(w.counts[0].contacts):
        row = w.contact_rows[index]
        trace_path(w, row, 3)
        if row.path_length:
            _respond(w, row)
        if row.path_length or row.refreshed or row.creeps:
            _measure_mobility(w, row)
        impulse = w.contacts[row.index].impulse = scale(w.pairs[row.index].force, h)
        _apply(w, row, impulse)


@kernel
def _press(
    contact: Contact, first_need: Lanes, second_need: Lanes, inverse: Triple, coupling: Lanes
) -> tuple[Lanes, Lanes]:
    """Clamping the second impulse as if both points pushed, then each in turn, covers all four cases."""
    second = (second_need - coupling * first_need * inverse[0]) * inverse[2]
    first = max((first_need - coupling * max(second, contact.second_least)) * inverse[0], contact.first_least)
    return first, max((second_need - coupling * first) * inverse[1], contact.second_least)


@kernel
def _needs(contact: Contact, speeds: Triple, old: Triple) -> tuple[Lanes, Lanes]:
    """By how much each point would miss its goal if the manifold gave no impulse."""
    diagonal, lower = contact.diagonal, contact.lower
    return (
        contact.first_goal - speeds[0] + diagonal[0] * old[0] + lower[0] * old[1] + lower[1] * old[2],
        contact.second_goal - speeds[1] + lower[0] * old[0] + diagonal[1] * old[1] + lower[2] * old[2],
    )


@stage
def _slide_and_lift(contact: Contact, first_need: Lanes, second_need: Lanes, holding: Lanes, pull: Lanes) -> Triple:
    """MuJoCo's convex friction: each point is one row along the edge of its cone, so sliding pushes it out."""
    lower, shared = contact.lower, pull * pull / contact.leverage[2]
    lift = pull * holding / contact.leverage[2]
    first = 1.0 / contact.inverse[0] + 2.0 * pull * lower[1] + shared
    second = 1.0 / contact.inverse[1] + 2.0 * pull * lower[2] + shared
    coupling = lower[0] + pull * (lower[1] + lower[2]) + shared
    first, second = _press(contact, first_need + lift, second_need + lift, _invert(first, second, coupling), coupling)
    return first, second, pull * (first + second)


@kernel
def _solve_manifold(
    contact: Contact, first_need: Lanes, second_need: Lanes, sliding: Lanes, old: Triple, pressed: Mask, creeps: int
) -> Triple:
    """Try whether friction holds, and else let the points slide. The result counts only where `pressed`."""
    lower, leverage = contact.lower, contact.leverage
    if creeps:
        sliding += contact.sliding_give * old[2] - contact.sliding_goal
    holding = old[2] + leverage[0] * old[0] + leverage[1] * old[1] - sliding * leverage[2]
    first, second = _press(
        contact,
        first_need - lower[1] * holding,
        second_need - lower[2] * holding,
        contact.stuck_inverse,
        contact.stuck_coupling,
    )
    friction = holding - leverage[0] * first - leverage[1] * second
    slips = pressed & (abs(friction) > contact.friction * (first + second))
    if not anywhere(slips):
        return first, second, friction
    # Friction that lightens the load would overshoot from sweep to sweep, so its step is damped by that much.
    inverse, pull = contact.inverse, where(friction > 0.0, contact.friction, -contact.friction)
    lightening = max(max(pull * lower[1] * inverse[0], pull * lower[2] * inverse[1]), 0.0)
    grip = (contact.friction * (old[0] + old[1]) + lightening * abs(old[2])) / (1.0 + lightening)
    drag = clamp(friction, -grip, grip)
    slid = _press(contact, first_need - lower[1] * drag, second_need - lower[2] * drag, inverse, lower[0])
    grip = contact.friction * (slid[0] + slid[1])
    impulse = slid[0], slid[1], clamp(drag, -grip, grip)
    if creeps:
        impulse = choose(contact.creep > 0.0, _slide_and_lift(contact, first_need, second_need, holding, pull), impulse)
    return choose(slips, impulse, (first, second, friction))


@stage
def sweep_contacts(w: World, unsettled: Lanes, backward: bool, with_free_bodies: bool) -> Lanes:
    """Return the largest change of speed."""
    largest = zero = uniform(w, 0.0)
    count = w.counts[0].contacts
    for index in range(count):
        row = w.contact_rows[count - 1 - index if backward else index]
        contact = w.contacts[row.index]
        if not ((row.path_length or with_free_bodies) and anywhere(unsettled * contact.close > 0.0)):
            continue
        speeds = pair_speeds(w.pairs[row.index], velocity(w.motions[row.a]), velocity(w.motions[row.b]))
        for k in range(row.first_response, row.first_response + row.path_length):
            speeds = minus_dots(speeds, _responses(w, row, k), w.links[w.paths[k]].residual)
        old, lower = contact.impulse, contact.lower
        first, second = _needs(contact, speeds, old)
        # Friction could also jam a point that is passing clear of the surface. Doing nothing comes first.
        pressing = max(max(first, second), contact.insists) * unsettled
        if not anywhere(max(pressing, (old[0] + old[1] + abs(old[2])) * unsettled) > 0.0):
            continue
        pressed = pressing > 0.0
        impulse = choose(
            pressed, _solve_manifold(contact, first, second, speeds[2], old, pressed, row.creeps), (zero, zero, zero)
        )
        contact.impulse = impulse = choose(unsettled > 0.0, impulse, old)
        change = subtract(impulse, old)
        _apply(w, row, change)
        diagonal = contact.diagonal
        first = diagonal[0] * change[0] + lower[0] * change[1]
        second = lower[0] * change[0] + diagonal[1] * change[1]
        most = max(max(abs(first), abs(second)), abs(change[2]) * diagonal[2])
        largest = max(most * (1.0 if row.path_length else PILE_WEIGHT), largest)
    return largest


@stage
def finish_contacts(w: World, h: float, rate: float) -> None:
    """Carry the gaps forward, and keep the forces for the next substep and the reports."""
    for index in range(w.counts[0].contacts):
        row = w.contact_rows[index]
        pair, contact = w.pairs[row.index], w.contacts[row.index]
        close, impulse = contact.close > 0.0, contact.impulse
        first, second, _ = pair_speeds(pair, velocity(w.bodies[row.a]), velocity(w.bodies[row.b]))
        pair.first_gap += where(close, first * h, 0.0)
        pair.second_gap += where(close, second * h, 0.0)
        force = impulse[0] * rate + 0.0, impulse[1] * rate + 0.0, impulse[2] * rate + 0.0
        pair.force, pair.impulse = finish_bounce(pair, contact, force), add(pair.impulse, impulse)
        touching = (impulse[0] + impulse[1] > 0.0) | (close & (min(pair.first_gap, pair.second_gap) < TOUCHING_GAP))
        pair.touching = where(touching, 1.0, pair.touching)
