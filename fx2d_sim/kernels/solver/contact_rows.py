"""Contacts, solved by warm-started Gauss-Seidel sweeps through the joint factorisation."""

from fx2d_sim.kernels.data.prefetch import fetch_ahead
from fx2d_sim.kernels.data.scratch import READY, WANTED, Row
from fx2d_sim.kernels.data.tables import DYNAMIC
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, Mask, Triple, anywhere, rounded, uniform, where
from fx2d_sim.kernels.simd.triples import add, add_scaled, choose, dot, minus_dots, minus_gram, rotate, scale
from fx2d_sim.kernels.solver.cholesky import respond, trace_path
from fx2d_sim.kernels.solver.contact_bias import row_speeds
from fx2d_sim.kernels.solver.integration import push
from fx2d_sim.kernels.solver.limit_rows import LEAST_MOBILITY
from fx2d_sim.kernels.solver.one_point_block import invert_point, solve_point
from fx2d_sim.kernels.solver.restitution import finish_bounce
from fx2d_sim.kernels.solver.two_point_block import invert_manifold, needs, solve_manifold

TOUCHING_GAP = 5e-4
PILE_WEIGHT = 0.2
"""Contacts between free bodies are many, so they settle for less: their changes count this much."""


@kernel
def _responses(w: World, row: Row, k: int) -> tuple[Triple, Triple, Triple]:
    length = row.path_length
    return w.responses[k].change, w.responses[k + length].change, w.responses[k + 2 * length].change


@kernel
def _push(w: World, row: Row, impulse: Triple) -> None:
    pair = w.pairs[row.index]
    x, y = rotate(pair.nx, pair.ny, impulse[0] + impulse[1], impulse[2])
    if w.body_infos[row.a].kind == DYNAMIC:
        push(w.motions[row.a], -x, -y, -dot(pair.arm_a, impulse))
    push(w.motions[row.b], x, y, dot(pair.arm_b, impulse))


@stage
def _respond(w: World, row: Row) -> None:
    pair = w.pairs[row.index]
    for k in range(0, 3, 1 if row.second_response else 2):
        nx, ny = (pair.nx, pair.ny) if k < 2 else (-pair.ny, pair.nx)
        respond(w, row, k, nx, ny, pair.arm_a[k], pair.arm_b[k])


@kernel
def _measure_mobility(w: World, row: Row, paired: bool) -> None:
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
    if not paired or row.jointed:
        invert_point(contact, diagonal, lower, free)
    if paired:
        invert_manifold(contact, diagonal, lower, free, row.soft)


@stage
def prepare_contacts(w: World) -> None:
    """Work out the responses that are wanted."""
    for index in range(w.counts[0].contacts):
        row = w.contact_rows[index]
        if WANTED not in (row.response, row.second_response):
            continue
        contact = w.contacts[row.index]
        if row.response == WANTED:
            contact.impulse = contact.landing_impulse = contact.given_impulse = (0.0, 0.0, 0.0)
            trace_path(w, row, 3)
        row.response = READY
        if row.jointed:
            _respond(w, row)
        if not row.second_response:
            _measure_mobility(w, row, False)
            continue
        row.second_response = READY
        if w.pair_infos[row.index].plain:
            contact.first_least = contact.second_least = contact.insists = 0.0
        if row.jointed or row.refreshed or row.soft:  # else it is as it was
            _measure_mobility(w, row, True)


@stage
def start_contacts(w: World, h: float, landed: Lanes) -> None:
    """As `start_stops`."""
    zero = uniform(w, 0.0)
    for index in range(w.counts[0].contacts):
        row = w.contact_rows[index]
        if row.response != READY:
            continue
        contact, last = w.contacts[row.index], scale(w.pairs[row.index].force, h)
        impulse = last
        if row.jointed:
            contact.landing_impulse = scale(contact.impulse, landed)
            last = choose(contact.impulse[0] + contact.impulse[1] > 0.0, (zero, zero, zero), last)
            impulse = add(last, contact.landing_impulse)
        contact.impulse = last
        _push(w, row, impulse)


@kernel
def _visit(w: World, row: Row, active: Mask, paired: bool) -> None:
    """`paired` is a constant, so one copy leaves the second point out. A lone point gets the same bits from both."""
    contact, zero = w.contacts[row.index], uniform(w, 0.0)
    speeds = row_speeds(w, row, w.motions)
    for k in range(row.first_response, row.first_response + row.path_length):
        speeds = minus_dots(speeds, _responses(w, row, k), w.links[w.paths[k]].residual)
    impulse = old = contact.impulse
    if not paired or row.jointed:
        impulse = solve_point(contact, speeds, old)
    if paired:
        first, second = needs(contact, speeds, old)
        # Friction could also jam a point that is passing clear of the surface. Doing nothing comes first.
        both = contact.paired > 0.0
        pressed = active & both & (max(max(first, second), contact.insists) > 0.0)
        impulse = choose(both, (zero, zero, zero), impulse)
        if anywhere(pressed):
            pressing = solve_manifold(contact, first, second, speeds[2], old, pressed, row.soft)
            impulse = choose(pressed, pressing, impulse)
        elif not (row.jointed or anywhere(old[0] + old[1] + abs(old[2]) > 0.0)):
            return
    contact.impulse = impulse = choose(active, impulse, old)
    change = impulse[0] - old[0], impulse[1] - old[1] if paired else zero, impulse[2] - old[2]
    _push(w, row, change)
    for k in range(row.first_response, row.first_response + row.path_length):
        link = w.links[w.paths[k]]
        on_first, on_second, on_sliding = _responses(w, row, k)
        residual = add_scaled(add_scaled(link.residual, on_first, change[0]), on_sliding, change[2])
        link.residual = add_scaled(residual, on_second, change[1]) if paired else residual
    progress, coupling = w.progress[0], contact.lower[0]
    diagonal = contact.diagonal if paired else contact.point
    first, sliding = diagonal[0] * change[0], abs(change[2] * diagonal[2])
    if paired:
        second = abs(coupling * change[0] + diagonal[1] * change[1]) * contact.paired
        most = max(max(abs(rounded(first) + coupling * change[1]), second), sliding)
        # Two sliding points take several visits, so their own change counts.
        most *= max(progress.visited, contact.paired) * (1.0 if row.jointed else PILE_WEIGHT)
    else:
        most = max(abs(first), sliding) * progress.visited
    progress.unseen = max(most, progress.unseen)


@kernel
def sweep_contacts(w: World, backward: bool, with_free_bodies: bool, least_part: float) -> None:
    progress, count = w.progress[0], w.counts[0].contacts
    for index in range(count):
        row = w.contact_rows[count - 1 - index if backward else index]
        if row.response != READY or not (row.jointed or with_free_bodies):
            continue
        contact = w.contacts[row.index]
        active = where(contact.part >= least_part, progress.unsettled, 0.0)
        if not (backward or anywhere(active > 0.0)):
            continue
        fetch_ahead(w)
        if row.second_response == READY and anywhere(active * contact.paired > 0.0):
            _visit(w, row, active > 0.0, True)
        else:
            _visit(w, row, active > 0.0, False)
        progress.visited = max(progress.visited, active)


@stage
def finish_contacts(w: World, h: float, rate: float) -> None:
    """Carry the gaps forward, and keep the forces for the next substep and the reports."""
    for index in range(w.counts[0].contacts):
        row = w.contact_rows[index]
        pair, contact = w.pairs[row.index], w.contacts[row.index]
        first, second, _ = row_speeds(w, row, w.bodies)
        pair.first_gap += first * (contact.close * h)
        pair.second_gap += second * (contact.close * h)
        touching = TOUCHING_GAP - min(pair.first_gap, pair.second_gap)
        if row.response == READY:
            impulse = add(contact.given_impulse, contact.impulse) if row.jointed else contact.impulse
            force = impulse[0] * rate + 0.0, impulse[1] * rate + 0.0, impulse[2] * rate + 0.0
            if row.jointed:
                impulse = add(impulse, contact.landing_impulse)
            pair.force = force if w.pair_infos[row.index].plain else finish_bounce(pair, contact, force)
            pair.impulse = add(pair.impulse, impulse)
            touching = max(touching, impulse[0] + impulse[1])
        pair.touching = max(where(touching > 0.0, contact.close, 0.0), pair.touching)
