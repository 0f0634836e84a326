"""A contact's rows: one along the normal n for each of two points, and one for friction along t.

    J = (-n, -r_a × n, n, r_b × n)            W = J M⁻¹ Jᵀ - z·z, with z as in cholesky.py
    0 ≤ λ_n  ⊥  J v' - bias ≥ 0               |λ_t| ≤ μ Σ λ_n, and against any sliding

Source: Signorini's and Coulomb's laws on velocities, as in Stewart and Trinkle (1996).
"""

from fx2d_sim.kernels.constants import FAR, MAX_SINKING, MIN_INVERSE_MASS, NO_INVERSE_MASS, TOUCHING_GAP
from fx2d_sim.kernels.data.kinematics import contact_speeds, push
from fx2d_sim.kernels.data.scratch import READY, WANTED, Row
from fx2d_sim.kernels.data.tables import DYNAMIC
from fx2d_sim.kernels.data.world import World, scaled
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, Mask, Triple, anywhere, rounded, uniform, where
from fx2d_sim.kernels.simd.triples import add, add_scaled, choose, dot, minus_gram, rotate, scale
from fx2d_sim.kernels.solver.contacts.one_point_block import invert_point, solve_point
from fx2d_sim.kernels.solver.contacts.two_point_block import invert_manifold, needs, solve_manifold
from fx2d_sim.kernels.solver.joints.cholesky import compute_response, list_path, responses_at


@kernel
def push_contact(w: World, row: Row, impulse: Triple) -> None:
    pair = w.pairs[row.index]
    x, y = rotate(pair.nx, pair.ny, impulse[0] + impulse[1], impulse[2])
    if w.body_infos[row.a].kind == DYNAMIC:
        push(w.motions[row.a], -x, -y, -dot(pair.arm_a, impulse))
    push(w.motions[row.b], x, y, dot(pair.arm_b, impulse))


@stage
def _compute_responses(w: World, row: Row) -> None:
    pair = w.pairs[row.index]
    for k in range(0, 3, 1 if row.second_response else 2):
        nx, ny = (pair.nx, pair.ny) if k < 2 else (-pair.ny, pair.nx)
        compute_response(w, row, k, nx, ny, pair.arm_a[k], pair.arm_b[k])


@kernel
def _compute_inverse_mass(w: World, row: Row, two_points: bool) -> None:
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
        diagonal, lower = minus_gram(diagonal, lower, responses_at(w, row, k, 3))
    if row.jointed:
        contact.first_relief = where(diagonal[0] < free[0] * NO_INVERSE_MASS, FAR, 0.0)
        contact.second_relief = where(diagonal[1] < free[1] * NO_INVERSE_MASS, FAR, 0.0)
    diagonal = add_scaled((max(diagonal[0], 0.0), max(diagonal[1], 0.0), max(diagonal[2], 0.0)), free, MIN_INVERSE_MASS)
    if not two_points or row.jointed:
        invert_point(contact, diagonal, lower, free)
    if two_points:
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
            contact.impulse = contact.impact_impulse = contact.committed_impulse = (0.0, 0.0, 0.0)
            list_path(w, row, 3)
        row.response = READY
        if row.jointed:
            _compute_responses(w, row)
        if not row.second_response:
            _compute_inverse_mass(w, row, False)
            continue
        row.second_response = READY
        if w.pair_infos[row.index].plain:
            contact.first_min_impulse = contact.second_min_impulse = contact.forced = 0.0
        if row.jointed or row.refreshed or row.soft:  # else it is as it was
            _compute_inverse_mass(w, row, True)


@stage
def warm_start_contacts(w: World, h: float, impact_share: Lanes) -> None:
    """As `warm_start_limits`."""
    zero = uniform(w, 0.0)
    for index in range(w.counts[0].contacts):
        row = w.contact_rows[index]
        if row.response != READY:
            continue
        contact, last = w.contacts[row.index], scale(w.pairs[row.index].force, h)
        impulse = last
        if row.jointed:
            contact.impact_impulse = scale(contact.impulse, impact_share)
            last = choose(
                (contact.impulse[0] + contact.impulse[1] > 0.0) & (w.progress[0].link_weight == 1.0),
                (zero, zero, zero),
                last,
            )
            impulse = add(last, contact.impact_impulse)
        contact.impulse = last
        push_contact(w, row, impulse)


@kernel
def project_contact(w: World, row: Row, speeds: Triple, active: Mask, two_points: bool) -> tuple[Triple, Lanes, bool]:
    """As `project_limit`. A lone point gets the same bits whether or not `two_points` is set."""
    contact, zero = w.contacts[row.index], uniform(w, 0.0)
    impulse = old = contact.impulse
    if row.jointed:
        speeds = speeds[0] + contact.first_relief, speeds[1] + contact.second_relief, speeds[2]
    if not two_points or (row.jointed and anywhere(where(active, contact.two_points, 1.0) < 1.0)):
        impulse = solve_point(contact, speeds, old)
    if two_points:
        first, second = needs(contact, speeds, old)
        # Friction could also jam a point that is passing clear of the surface. Doing nothing comes first.
        both = contact.two_points > 0.0
        pressed = active & both & (max(max(first, second), contact.forced) > 0.0)
        impulse = choose(both, (zero, zero, zero), impulse)
        if anywhere(pressed):
            pressing = solve_manifold(contact, first, second, speeds[2], old, pressed, row.soft)
            impulse = choose(pressed, pressing, impulse)
        elif not (row.jointed or anywhere(abs(old[0]) + abs(old[1]) + abs(old[2]) > 0.0)):
            return (zero, zero, zero), zero, False
    contact.impulse = impulse = choose(active, impulse, old)
    change = impulse[0] - old[0], impulse[1] - old[1] if two_points else zero, impulse[2] - old[2]
    visited, coupling = w.progress[0].visited, contact.lower[0]
    diagonal = contact.diagonal if two_points else contact.point
    first, sliding = diagonal[0] * change[0], abs(change[2] * diagonal[2])
    if not two_points:
        return change, max(abs(first), sliding) * visited, True
    second = abs(coupling * change[0] + diagonal[1] * change[1]) * contact.two_points
    most = max(max(abs(rounded(first) + coupling * change[1]), second), sliding)
    # Two sliding points take several visits, so their own change counts.
    return (
        change,
        most * (max(visited, contact.two_points) * (zero + 1.0 if row.jointed else w.progress[0].pile_weight)),
        True,
    )


@kernel
def _overreach(w: World, row: Row, gap: Lanes, h: float) -> Lanes:
    """Positive if a vertex's arc leaves its row's straight line by enough to cross the other shape."""
    info, a, b = w.pair_infos[row.index], w.bodies[row.a], w.bodies[row.b]
    shape_a, shape_b = w.shapes[w.shape_infos[info.shape_a].source], w.shapes[info.shape_b]
    bend = (shape_a.reach * a.spin * a.spin + shape_b.reach * b.spin * b.spin) * (h * h)
    return bend - shape_a.thickness - shape_b.thickness - 2.0 * max(gap, 0.0)


@stage
def finish_contacts(w: World, h: float, rate: float, drift: float) -> None:
    """Carry the gaps over the coming move, and keep the forces for the next substep and the reports."""
    attempt, sinking, early = w.attempts[0], uniform(w, 0.0), w.progress[0].start < 0.0
    for index in range(w.counts[0].contacts):
        row = w.contact_rows[index]
        pair, contact = w.pairs[row.index], w.contacts[row.index]
        first, second, _ = contact_speeds(w, row, w.bodies)
        before = where(early, 0.0, min(min(pair.first_gap, pair.second_gap), 0.0))
        if w.counts[0].bounced:
            shifts = contact_speeds(w, row, w.shifts)
            pair.first_gap += shifts[0] * contact.near
            pair.second_gap += shifts[1] * contact.near
        pair.first_gap += first * (contact.near * drift)
        pair.second_gap += second * (contact.near * drift)
        gap = min(pair.first_gap, pair.second_gap)
        rigid = (contact.near - contact.softening if row.soft else contact.near) == 1.0
        sinking = max(where(rigid, before - gap, 0.0), sinking)
        touching = scaled(w, TOUCHING_GAP) - gap
        if row.response == READY:
            impulse = add(contact.committed_impulse, contact.impulse) if row.jointed else contact.impulse
            pair.force = impulse[0] * rate + 0.0, impulse[1] * rate + 0.0, impulse[2] * rate + 0.0
            if row.jointed:
                impulse = add(impulse, contact.impact_impulse)
                load = impulse[0] + impulse[1]
                contact.struck = where(load > 0.0, load * load * contact.point[0], 0.0)
            pair.impulse = add(pair.impulse, impulse)
            touching = max(touching, impulse[0] + impulse[1])
        pair.touching = max(where(touching > 0.0, contact.near, 0.0), pair.touching)
        if row.curved:
            attempt.too_fast = max(where(contact.near > 0.0, _overreach(w, row, gap, h), 0.0), attempt.too_fast)
    attempt.too_fast = max(sinking - w.settings[0].thickness * MAX_SINKING, attempt.too_fast)
