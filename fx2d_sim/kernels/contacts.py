"""Contacts, solved by warm-started Gauss-Seidel sweeps through the joint factorisation."""

from fx2d_sim.kernels.bodies import push, velocity
from fx2d_sim.kernels.bounces import finish_bounce
from fx2d_sim.kernels.compiling import kernel, stage
from fx2d_sim.kernels.factor import respond, trace_path
from fx2d_sim.kernels.fetching import fetch_ahead
from fx2d_sim.kernels.lanes import Lanes, Triple, anywhere, uniform, where
from fx2d_sim.kernels.manifolds import invert_manifold, needs, solve_manifold
from fx2d_sim.kernels.pairs import pair_speeds
from fx2d_sim.kernels.scratch import Row
from fx2d_sim.kernels.stops import LEAST_MOBILITY
from fx2d_sim.kernels.tables import DYNAMIC
from fx2d_sim.kernels.triples import (
    add,
    add_scaled,
    choose,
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
    invert_manifold(contact, diagonal, lower, free, row.soft)


@stage
def prepare_contacts(w: World, h: float) -> None:
    """Start each contact from its last force."""
    for index in range(w.counts[0].contacts):
        row = w.contact_rows[index]
        trace_path(w, row, 3)
        if row.path_length:
            _respond(w, row)
        if row.path_length or row.refreshed or row.soft:  # else it is as it was
            _measure_mobility(w, row)
        impulse = w.contacts[row.index].impulse = scale(w.pairs[row.index].force, h)
        _apply(w, row, impulse)


@stage
def sweep_contacts(w: World, backward: bool, with_free_bodies: bool) -> Lanes:
    """Return the largest change of speed."""
    largest = zero = uniform(w, 0.0)
    count = w.counts[0].contacts
    for index in range(count):
        row = w.contact_rows[count - 1 - index if backward else index]
        contact, unsettled = w.contacts[row.index], w.unsettled[0]
        if not ((row.path_length or with_free_bodies) and anywhere(unsettled * contact.close > 0.0)):
            continue
        fetch_ahead(w)
        speeds = pair_speeds(w.pairs[row.index], velocity(w.motions[row.a]), velocity(w.motions[row.b]))
        for k in range(row.first_response, row.first_response + row.path_length):
            speeds = minus_dots(speeds, _responses(w, row, k), w.links[w.paths[k]].residual)
        old, lower = contact.impulse, contact.lower
        first, second = needs(contact, speeds, old)
        # Friction could also jam a point that is passing clear of the surface. Doing nothing comes first.
        pressing = max(max(first, second), contact.insists) * unsettled
        if not anywhere(max(pressing, (old[0] + old[1] + abs(old[2])) * unsettled) > 0.0):
            continue
        pressed = pressing > 0.0
        impulse = choose(
            pressed, solve_manifold(contact, first, second, speeds[2], old, pressed, row.soft), (zero, zero, zero)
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
