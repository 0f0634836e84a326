"""Impacts at their own time t within the substep, with restitution e.

At t the bodies have the velocity v(t) = v + (1/2 + t / h) (v' - v). Two solves follow:

    compression:   0 ≤ p  ⊥  J v ≥ 0              restitution:   e p ≤ q  ⊥  J v ≥ 0

over the points that land at t, and the loaded contacts and limits of their island. The change Δv counts
for the whole move, so the pose is shifted by -t Δv. Rounds repeat until no point lands, which passes
a blow along a Newton's cradle. The impulses then join the substep's solve, so joints and motors feel them.

Source: Poisson's hypothesis as in Anitescu and Potra (1997), in the rounds of Smith and others,
"Reflections on simultaneous impact" (2012). docs/solver.md shows why e = 1 keeps the energy.
"""

from fx2d_sim.kernels.constants import FAR, IMPACT_ROUNDS, SIMULTANEOUS_GAP, TOUCHING_GAP
from fx2d_sim.kernels.data.kinematics import contact_speeds, set_velocity, velocity
from fx2d_sim.kernels.data.scratch import INACTIVE, LOADED, READY, WANTED, Motion
from fx2d_sim.kernels.data.world import World, node_at, scaled
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, Mask, anywhere, float32, uniform, where
from fx2d_sim.kernels.simd.records import Table
from fx2d_sim.kernels.simd.triples import add, add_scaled, subtract
from fx2d_sim.kernels.solver.contacts.contact_rows import prepare_contacts, push_contact, warm_start_contacts
from fx2d_sim.kernels.solver.contacts.impact_times import (
    elasticity_of,
    is_support,
    rebounds,
    shifted_gaps,
    time_impacts,
)
from fx2d_sim.kernels.solver.joints.cholesky import apply_joint_impulses, preview_joint_impulses, substitute_node
from fx2d_sim.kernels.solver.joints.jacobians import node_speed
from fx2d_sim.kernels.solver.joints.limit_rows import limit_speed, push_limit, warm_start_limits
from fx2d_sim.kernels.solver.pgs import iterate
from fx2d_sim.kernels.solver.stepping.integration import integrate_velocities


@stage
def _follow_joints(w: World, into: Table[Motion], with_forces: bool) -> None:
    """The motions, less any part that is not along the joints as they now stand."""
    for number in range(w.counts[0].nodes):
        n = node_at(w, number)
        speed = node_speed(w, n, w.motions)
        x = y = error = uniform(w, 0.0)
        for k in range(3):
            x, y, error = y, error, speed[k]
            if not w.axis_infos[3 * n + k].locked:
                error = error - w.joint_rows[3 * n + k].bias if with_forces else uniform(w, 0.0)
        w.pivots[n].rhs = x, y, error
    for number in range(w.counts[0].nodes):
        n = node_at(w, number)
        w.pivots[n].residual = substitute_node(w, n)
    preview_joint_impulses(w, into)
    for number in range(w.counts[0].nodes):
        n = node_at(w, number)
        w.pivots[n].residual = (0.0, 0.0, 0.0)


@kernel
def _point_bias(time: Lanes, now: Lanes, gap: Lanes, speed: Lanes, reach: Lanes, supports: Mask) -> Lanes:
    """0 for a point that touches at the time `now`. The others are left out."""
    landed = (time < FAR) & ((time - now) * -speed <= reach)
    return where(landed | (supports & (gap + speed * now < reach)), 0.0, -FAR)


@stage
def _choose_rows(w: World, rate: float) -> None:
    """Set every body to its velocity at its island's next impact, and mark that impact's rows as LOADED."""
    for index in range(len(w.bodies)):
        before, time = velocity(w.motions_before[index]), w.shifts[index].time
        share = where(time < FAR, time * rate + 0.5, 0.5)
        set_velocity(w.motions[index], add_scaled(before, subtract(velocity(w.motions_after[index]), before), share))
        w.trials[index] = w.motions[index]
    for index in range(w.counts[0].contacts):
        row = w.contact_rows[index]
        contact, force = w.contacts[row.index], w.pairs[row.index].force
        now, support = min(w.shifts[row.a].time, w.shifts[row.b].time), is_support(w, row)
        contact.status, contact.impulse = INACTIVE, (0.0, 0.0, 0.0)
        contact.first_min_impulse = contact.second_min_impulse = contact.forced = 0.0
        if not anywhere(now < FAR):
            continue
        gaps, speeds = shifted_gaps(w, row), contact_speeds(w, row, w.motions_after)
        close, touching = scaled(w, SIMULTANEOUS_GAP), scaled(w, TOUCHING_GAP)
        first, second = contact.first_time, contact.second_time
        first_rests, second_rests = (first == FAR) & (force[0] > 0.0), (second == FAR) & (force[1] > 0.0)
        first = _point_bias(first, now, gaps[0], speeds[0], where(first_rests, touching, close), first_rests)
        second = _point_bias(second, now, gaps[1], speeds[1], where(second_rests, touching, close), second_rests)
        lands = max(where(contact.first_time < FAR, first, -FAR), where(contact.second_time < FAR, second, -FAR))
        acts = (now < FAR) & (support | (lands == 0.0))
        contact.first_bias, contact.second_bias = first, second
        contact.status, contact.two_points = where(acts, LOADED, INACTIVE), 1.0
        if anywhere(acts):
            row.response, row.second_response = max(row.response, WANTED), max(row.second_response, WANTED)


@stage
def _bank_impulses(w: World, compressed: bool) -> None:
    """Add the last solve's impulses to the bounce's, and after a compression ask for their share back."""
    for index in range(w.counts[0].contacts):
        row = w.contact_rows[index]
        contact = w.contacts[row.index]
        if row.response == READY and anywhere(contact.status == LOADED):
            impulse, back = contact.impulse, elasticity_of(w, row) * float32(compressed)
            contact.first_min_impulse = where(contact.first_time < FAR, impulse[0] * back, 0.0)
            contact.second_min_impulse = where(contact.second_time < FAR, impulse[1] * back, 0.0)
            contact.forced = contact.first_min_impulse + contact.second_min_impulse
            contact.bounce_impulse, contact.impulse = add(contact.bounce_impulse, impulse), (0.0, 0.0, 0.0)
    for index in range(w.counts[0].limits):
        limit = w.limits[w.limit_rows[index].index]
        limit.bounce_impulse, limit.limit_impulse = limit.bounce_impulse + limit.limit_impulse, 0.0


@stage
def resolve_bounces(w: World, h: float, rate: float, drift: float, sweeps: int) -> None:
    """Leave each row's `bounce_impulse` and each body's shift. The rows must be prepared again afterwards."""
    progress, zero = w.progress[0], uniform(w, 0.0)
    for index in range(len(w.bodies)):
        set_velocity(w.motions[index], velocity(w.bodies[index]))
        set_velocity(w.shifts[index], (zero, zero, zero))
        w.shifts[index].clock = progress.start
    _follow_joints(w, w.motions_before, False)
    integrate_velocities(w)
    warm_start_limits(w, h, zero)
    warm_start_contacts(w, h, zero)
    _follow_joints(w, w.motions_after, True)
    for index in range(w.counts[0].contacts):
        w.contacts[w.contact_rows[index].index].bounce_impulse = (0.0, 0.0, 0.0)
    for index in range(w.counts[0].limits):
        limit = w.limits[w.limit_rows[index].index]
        limit.bounce_impulse = limit.limit_impulse = 0.0
    for round in range(IMPACT_ROUNDS):
        progress.tolerance = time_impacts(w, rate, drift, round)
        if not anywhere(progress.tolerance > 0.0):
            break
        _choose_rows(w, rate)
        prepare_contacts(w)
        for phase in range(2):
            progress.unconverged = where(progress.tolerance > 0.0, 1.0, 0.0)
            iterate(w, LOADED, sweeps)
            _bank_impulses(w, phase == 0)
        apply_joint_impulses(w)
        for mover in range(w.counts[0].movers):
            index = w.live_movers[mover]
            shift, before, after = w.shifts[index], w.motions_before[index], w.motions_after[index]
            change = subtract(velocity(w.motions[index]), velocity(w.trials[index]))
            struck = abs(change[0]) + abs(change[1]) + abs(change[2]) > 0.0
            set_velocity(before, add(velocity(before), change))
            set_velocity(after, add(velocity(after), change))
            set_velocity(shift, add_scaled(velocity(shift), change, where(shift.time < FAR, -shift.time, 0.0)))
            shift.clock = where(struck & (shift.time < FAR), shift.time, shift.clock)


@stage
def allow_for_bounces(w: World, rate: float, drift: float) -> None:
    """Set the biases from the shifted poses. A bounce that comes after the move is left for the next one."""
    progress = w.progress[0]
    watched = progress.bouncing > 0.0
    progress.approach, progress.lagging = (
        where(watched, 0.0, progress.approach),
        where(watched, FAR, progress.lagging),
    )
    for index in range(w.counts[0].contacts):
        row = w.contact_rows[index]
        contact, gaps = w.contacts[row.index], shifted_gaps(w, row)
        changes, (first, second) = watched & (contact.near > 0.0), rebounds(w, row, elasticity_of(w, row), rate)
        if row.soft:
            changes = changes & (contact.softening == 0.0)
        first_bias = max(gaps[0], 0.0) * where(first, -1.0 / drift, -rate)
        second_bias = max(gaps[1], 0.0) * where(second, -1.0 / drift, -rate)
        contact.first_bias = where(changes, first_bias, contact.first_bias)
        contact.second_bias = where(changes, second_bias, contact.second_bias)
    for index in range(w.counts[0].limits):
        row = w.limit_rows[index]
        if w.axis_infos[row.index].limited:
            limit = w.limits[row.index]
            moved = limit_speed(w, row.node, row.axis, w.shifts) * rate
            limit.min_speed = min(limit.min_speed - moved, max(limit.min_speed, 0.0))
            limit.max_speed = max(limit.max_speed - moved, min(limit.max_speed, 0.0))


@stage
def apply_bounces(w: World) -> None:
    for index in range(w.counts[0].contacts):
        row = w.contact_rows[index]
        push_contact(w, row, w.contacts[row.index].bounce_impulse)
    for index in range(w.counts[0].limits):
        row = w.limit_rows[index]
        limit = w.limits[row.index]
        limit.impact_impulse += limit.bounce_impulse
        push_limit(w, row, limit.bounce_impulse)


@stage
def report_bounces(w: World) -> None:
    elasticity = uniform(w, 0.0)
    for index in range(w.counts[0].contacts):
        row = w.contact_rows[index]
        pair, contact = w.pairs[row.index], w.contacts[row.index]
        pair.impulse = add(pair.impulse, contact.bounce_impulse)
        struck = contact.bounce_impulse[0] + contact.bounce_impulse[1] > 0.0
        pair.touching = where(struck, 1.0, pair.touching)
        if row.jointed:
            elasticity = max(where(struck, elasticity_of(w, row), 0.0), elasticity)
    w.progress[0].elasticity = elasticity


@stage
def add_shifts(w: World) -> None:
    """To the displacements that `motions` holds for the move."""
    for mover in range(w.counts[0].movers):
        motion = w.motions[w.live_movers[mover]]
        set_velocity(motion, add(velocity(motion), velocity(w.shifts[w.live_movers[mover]])))
