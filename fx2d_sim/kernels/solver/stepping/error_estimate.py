"""Whether a substep resolved the motion. All energies here are doubled.

The leapfrog rule keeps an energy that differs from the true one by about

    error = (h² / 8) vᵀ K v = Σ |f·κ| h / 4 + Σ k (h u)² / 8

over the joints' forces f and springs k. What the solver does to stay stable adds to it: damping a spring that is too
fast, slowing a link under tension, and a drag that lags. The substep holds if

    error < ENERGY_TOLERANCE × (energy at stake) + (what dampers and impacts are removing anyway)

The energy at stake is the greatest kinetic energy of late, or what the motors are about to give. So a vibration that
holds a negligible share of it is left unresolved. Source: the modified energy of Hairer, Lubich and Wanner, "Geometric
Numerical Integration". docs/solver.md derives the estimate.
"""

from fx2d_sim.kernels.constants import (
    BOUNCE_STRICTNESS,
    CALM_ERROR,
    CALM_TURN,
    DISSIPATION_TIME,
    DRAIN_TIME,
    ENERGY_MEMORY,
    ENERGY_TOLERANCE,
    LONGEST_SUBSTEP,
    LONGEST_TURN,
    MOTOR_REACH,
    OPEN_GAP,
    REFERENCE_SIZE,
    STILL_TURN,
    UNCAPPED,
)
from fx2d_sim.kernels.data.scratch import READY
from fx2d_sim.kernels.data.tables import ANGLE, DISTANCE, DYNAMIC, EFFORT, NO_MOTOR, NONE, SUM
from fx2d_sim.kernels.data.world import World, axis_at, node_at, scaled
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, Mask, anywhere, float32, uniform, where
from fx2d_sim.kernels.simd.triples import unrotate
from fx2d_sim.kernels.solver.joints.drivetrain import rigid_armature
from fx2d_sim.kernels.solver.joints.jacobians import coupling_curvature
from fx2d_sim.kernels.solver.stepping.islands import body_of


@stage
def twice_kinetic_energy(w: World) -> Lanes:
    """With a floor for each link under tension, below which its motion is rounding error."""
    total = uniform(w, 0.0)
    for mover in range(w.counts[0].movers):
        if w.body_infos[w.live_movers[mover]].kind == DYNAMIC:
            body = w.bodies[w.live_movers[mover]]
            turning = where(body.inertia < UNCAPPED, body.inertia * body.spin * body.spin, 0.0)
            total += body.mass * (body.vx * body.vx + body.vy * body.vy) + turning
            total += abs(body.tension) * (STILL_TURN**2 / 4 / ENERGY_TOLERANCE)
    return total


@kernel
def fastest_link(w: World) -> Lanes:
    spin = uniform(w, 0.0)
    for mover in range(w.counts[0].movers):
        info = w.body_infos[w.live_movers[mover]]
        if info.first_end < info.last_end:
            spin = max(abs(w.bodies[w.live_movers[mover]].spin), spin)
    return spin


@stage
def take_stock(w: World, dt: float) -> None:
    """At the start of a step: the energy at stake."""
    settings, efforts = w.settings[0], uniform(w, 0.0)
    settings.peak_energy = max(twice_kinetic_energy(w), settings.peak_energy * float32(1 / (1 + dt / ENERGY_MEMORY)))
    for index in range(len(w.axis_infos)):
        if w.axis_infos[index].mode != NO_MOTOR:
            axis = w.axes[3 * w.nodes[index // 3].joint + index % 3]
            effort = min(abs(axis.target), axis.max_effort) if w.axis_infos[index].mode == EFFORT else abs(axis.effort)
            efforts += effort if index % 3 == ANGLE else effort * scaled(w, REFERENCE_SIZE)
    w.attempts[0].stake = max(settings.peak_energy, efforts * (2 * MOTOR_REACH))


@kernel
def _axis_speed(w: World, n: int, k: int) -> Lanes:
    """Of a free axis, after the solve."""
    return w.joint_rows[3 * n + k].bias - w.joint_rows[3 * n + k].compliance * w.pivots[n].impulse[k]


@kernel
def _spring_error(w: World, n: int, k: int, h: float) -> Lanes:
    """Numerical damping adds up, but it cannot remove more than the vibration holds."""
    axis, row, speed = w.axes[3 * w.nodes[n].joint + k], w.joint_rows[3 * n + k], _axis_speed(w, n, k)
    square, armature = speed * speed, rigid_armature(w, n, k)
    error = (axis.stiffness * (h * h * 0.25) - armature * ENERGY_TOLERANCE) * square
    if anywhere(row.drain > 0.0):
        deflection = row.position - axis.rest
        held = axis.stiffness * deflection * deflection + square * (armature + 1.0 / (row.inverse_mass + 1e-20))
        error += where(row.drain > 0.0, min(row.drain * square * float32(DRAIN_TIME / h), held), 0.0)
    return error


@kernel
def _joint_error(w: World, n: int, h: float) -> Lanes:
    pivot, along, frame = w.pivots[n], w.joint_rows[3 * n], w.nodes[n].frame
    bending = pivot.force_x * along.curvature + pivot.force_y * w.joint_rows[3 * n + 1].curvature
    if frame == SUM:  # its terms' errors cancel only for an instant
        bending = pivot.force_x * coupling_curvature(w, n, True)
    error = abs(bending) * (h * 0.5)
    if frame == DISTANCE:  # its force turns right round where its ends pass each other
        error += abs(pivot.force_x) * max(abs(along.speed) * (2 * h) - along.position, 0.0) * 2.0
    for k in range(3):
        if not w.axis_infos[3 * n + k].locked:
            error += _spring_error(w, n, k, h)
    return error


@kernel
def _link_error(w: World, body: int, h: float) -> Lanes:
    """A link's added inertia must shrink again. An impact does that once, but under a lasting tension it adds up."""
    load = w.loads[body]
    lasting = (load.energy_taken > 0.0) & (w.bodies[body].extra_inertia > load.inertia_added)
    return load.energy_taken * where(lasting, float32(2 * DRAIN_TIME / h), 2.0)


@stage
def _slowing_error(w: World, h: float) -> Lanes:
    error = uniform(w, 0.0)
    for mover in range(w.counts[0].movers):
        index = w.live_movers[mover]
        if w.body_infos[index].first_end < w.body_infos[index].last_end:
            error += _link_error(w, index, h)
    return error


@stage
def _drag_error(w: World) -> Lanes:
    """The work that drag will miss. It is `late` substeps behind, so one substep shows 1 / late² of that.

    Drag that is weak makes up in the next substep for all but its share."""
    error = uniform(w, 0.0)
    for mover in range(len(w.drags)):
        body, lag = w.bodies[w.movers[mover]], w.drag_lags[mover]
        if w.body_infos[w.movers[mover]].first_node < len(w.nodes):
            (u, v), (du, dv) = (
                unrotate(lag.cos, lag.sin, body.vx, body.vy),
                unrotate(lag.cos, lag.sin, lag.surprise[0], lag.surprise[1]),
            )
            turning = where(body.inertia < UNCAPPED, body.inertia, 0.0) * body.spin * lag.surprise[2]
            works = body.mass * u * du, body.mass * v * dv, turning
            for k in range(3):
                late = 1.0 / max(1.0 - lag.shares[k], 1e-6)
                error += 2.0 * abs(works[k]) * (lag.shares[k] * late) * (lag.shares[k] * late)
    return error


@stage
def _dissipation(w: World, h: float) -> Lanes:
    """What impacts have removed in this substep, and what dampers and friction would in DISSIPATION_TIME."""
    power = struck = uniform(w, 0.0)
    for number in range(3 * w.counts[0].nodes):
        index = axis_at(w, number)
        info, (n, k) = w.axis_infos[index], divmod(index, 3)
        if not info.locked:
            speed = _axis_speed(w, n, k)
            power += w.axes[3 * w.nodes[n].joint + k].damping * speed * speed
            if info.drivetrain != NONE:
                power += abs(w.drivetrain_rows[info.drivetrain].friction_impulse * speed) * float32(1 / h)
            if info.limited:  # A taut rope that swings has the speed of its curvature, and strikes nothing.
                approach = max(abs(w.joint_rows[index].speed) - 2.0 * abs(w.joint_rows[index].curvature), 0.0)
                struck += abs(w.limits[index].limit_impulse + w.limits[index].impact_impulse) * approach
    for index in range(w.counts[0].contacts):
        row = w.contact_rows[index]
        if row.jointed and row.response == READY:
            struck += w.contacts[row.index].struck
    return struck + power * (2 * DISSIPATION_TIME)


@stage
def _blame(w: World, h: float, unresolved: Mask) -> None:
    worst, settings = uniform(w, -1.0), w.settings[0]
    for number in range(w.counts[0].nodes):
        n = node_at(w, number)
        error = _joint_error(w, n, h)
        settings.culprit = where(unresolved & (error > worst), float32(w.nodes[n].joint), settings.culprit)
        worst = max(error, worst)


@kernel
def _arc(w: World, n: int) -> Lanes:
    return abs(w.joint_rows[3 * n].curvature) + abs(w.joint_rows[3 * n + 1].curvature)


@kernel
def _is_agitated(share: Lanes, stray: Lanes) -> Mask:
    return max(share * CALM_ERROR, stray * CALM_TURN**2) > 1.0


@stage
def _refine_islands(w: World, h: float, level: int, failed: bool, per_error: Lanes, per_arc: Lanes) -> None:
    """Agitated ones keep this level. Those that made it fail go past it, or all do if no joint explains that."""
    nodes, unexplained = w.counts[0].nodes, failed
    for number in range(nodes):
        n = node_at(w, number)
        error, turn, refinement = _joint_error(w, n, h), uniform(w, 0.0), w.refinements[body_of(w, n)]
        for body in w.nodes[n].a, w.nodes[n].b:
            if w.body_infos[body].first_end < w.body_infos[body].last_end:
                error, turn = error + _link_error(w, body, h), max(abs(w.bodies[body].spin) * (h / LONGEST_TURN), turn)
        # A sum passes its bound only if a term passes an equal share of that.
        share, stray = error * per_error * float32(nodes), max(turn * turn, _arc(w, n) * per_arc)
        if failed and anywhere(max(share, stray) > 1.0):
            refinement.own, unexplained = max(refinement.own, float32(level + 1)), False
        elif anywhere(_is_agitated(share, stray)):
            refinement.own = max(refinement.own, float32(level))
    for number in range(nodes if unexplained else 0):
        refinement = w.refinements[body_of(w, node_at(w, number))]
        refinement.own = max(refinement.own, float32(level + 1))


@kernel
def excess_error(w: World, h: float, level: int) -> Lanes:
    """The error, a joint's gap or a link's turn squared, as a ratio to what is allowed. Below 1 it is only a bound.

    It also notes the worlds and islands that a substep twice as long would not resolve, and the joint to blame."""
    attempt, error, arc = w.attempts[0], uniform(w, 0.0), uniform(w, 0.0)
    if w.options[0].euler:  # its errors are MuJoCo's, and are kept
        return fastest_link(w) * (h / LONGEST_TURN)
    for number in range(w.counts[0].nodes):
        n = node_at(w, number)
        error += _joint_error(w, n, h)
        arc = max(_arc(w, n), arc)
    # Between steps a joint shows the gap κ h / 4. Whoever asks for long substeps accepts a wider one.
    turn, fineness = (
        max(fastest_link(w), attempt.spin) * (h / LONGEST_TURN),
        min(attempt.nominal_rate * LONGEST_SUBSTEP, 1.0),
    )
    per_arc, strictness = (fineness * fineness) * float32(h / 4 / OPEN_GAP), uniform(w, 1.0)
    stray = max(turn * turn, arc * per_arc)
    if w.counts[0].slowed:
        error += _slowing_error(w, h)
    if w.counts[0].bounced:  # A bounce that loses 1 - e² of its energy hides the error, and keeps the rest for good.
        elasticity = w.progress[0].elasticity
        strictness = 1.0 / max(1.0 - elasticity * elasticity, 1 / BOUNCE_STRICTNESS)
        error *= strictness
    if len(w.drags):
        error += _drag_error(w)
    if not (level or anywhere((error > attempt.stake * ENERGY_TOLERANCE) | (stray > 1.0))):
        return uniform(w, 0.0)
    allowed = max(twice_kinetic_energy(w), attempt.stake) * ENERGY_TOLERANCE + _dissipation(w, h) + 1e-30
    share, leads = error / allowed, attempt.refinement <= level
    agitated, excess = _is_agitated(share, stray), max(share, stray)
    attempt.agitated = where(leads & agitated, 1.0, attempt.agitated)
    unresolved = excess * attempt.valid > 1.0
    if anywhere(leads & unresolved):
        _blame(w, h, leads & unresolved)
    if len(w.refinements) and w.options[0].mechanisms > 1 and anywhere(agitated):  # a lone one follows the world
        _refine_islands(w, h, level, anywhere(unresolved), strictness / allowed, per_arc)
    return excess
