"""Undo overlaps, limit overruns and open joints by moving bodies, never by giving them speed, which would be energy.

    Δq = M⁻¹ Jᵀ p,       0 ≤ p  ⊥  J Δq - CORRECTION_SHARE (depth - SLOP) ≥ 0

The substep's own rows are swept again, with `motions` holding Δq. Source: Bullet's split impulse.
"""

from fx2d_sim.kernels.constants import (
    CORRECTION_SHARE,
    CORRECTION_TOLERANCE,
    FAR,
    MAX_CORRECTION,
    MAX_CORRECTION_TURN,
    OPEN_GAP,
    SLOP,
    UNCAPPED,
)
from fx2d_sim.kernels.data.kinematics import set_velocity, velocity
from fx2d_sim.kernels.data.tables import NONE
from fx2d_sim.kernels.data.world import World, node_at, scaled
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, Mask, anywhere, uniform, where
from fx2d_sim.kernels.simd.triples import scale
from fx2d_sim.kernels.solver.active_set import activate_violated
from fx2d_sim.kernels.solver.joints.cholesky import apply_joint_impulses, substitute_node
from fx2d_sim.kernels.solver.joints.jacobians import holds, linearise_joint
from fx2d_sim.kernels.solver.joints.limit_rows import axis_of, limit_speed
from fx2d_sim.kernels.solver.pgs import finish_solving


@kernel
def _min_displacement(w: World, gap: Lanes, rigid: Mask) -> Lanes:
    depth = -gap - scaled(w, SLOP)
    return where(depth > 0.0, where(rigid, min(depth * CORRECTION_SHARE, scaled(w, MAX_CORRECTION)), -FAR), depth)


@stage
def _set_biases(w: World, h: float) -> None:
    """Leave as unconverged the worlds in which anything needs moving."""
    most = uniform(w, 0.0)
    for index in range(w.counts[0].contacts):
        pair, contact = w.pairs[w.contact_rows[index].index], w.contacts[w.contact_rows[index].index]
        near, rigid = contact.near > 0.0, (contact.softening if w.contact_rows[index].soft else uniform(w, 0.0)) == 0.0
        contact.first_bias = where(near, _min_displacement(w, pair.first_gap, rigid), -FAR)
        contact.second_bias = where(near, _min_displacement(w, pair.second_gap, rigid), -FAR)
        contact.impulse, contact.friction, contact.first_min_impulse, contact.second_min_impulse = (
            (0.0, 0.0, 0.0),
            0.0,
            0.0,
            0.0,
        )
        most = max(max(contact.first_bias, contact.second_bias), most)
    for index in range(w.counts[0].limits):
        row = w.limit_rows[index]
        limit, k = w.limits[row.index], row.axis
        limit.cap = limit.motor_impulse = limit.limit_impulse = 0.0
        row.drivetrain = NONE
        if w.axis_infos[row.index].limited:
            axis = axis_of(w, row)
            speed = limit_speed(w, row.node, k, w.bodies)
            position = w.joint_rows[row.index].position + (speed + w.joint_rows[row.index].curvature) * h
            if w.counts[0].bounced:
                position += limit_speed(w, row.node, k, w.shifts)
            rigid = (axis.limit_compliance + axis.limit_softness == 0.0) & (
                min(-limit.min_speed, limit.max_speed) < 0.1 * UNCAPPED
            )
            limit.min_speed = _min_displacement(w, position - axis.lower, rigid)
            limit.max_speed = -_min_displacement(w, axis.upper - position, rigid)
            most = max(max(limit.min_speed, -limit.max_speed), most)
    w.progress[0].unconverged = where(most > 0.0, 1.0, 0.0)


@kernel
def _gap(w: World, n: int, k: int, position: Lanes) -> Lanes:
    """Of an axis that is locked."""
    axis = w.axes[3 * w.nodes[n].joint + k]
    return where(axis.compliance > 0.0, 0.0, (position - axis.rest) * holds(w, n))


@stage
def notice_open_joints(w: World, h: float, suspect: Mask) -> None:
    """At the start of a try. Between steps a turning joint shows a gap of up to κ h, which does not count."""
    settings, widest = w.settings[0], uniform(w, 0.0)
    allowed = where(settings.apart > 0.0, scaled(w, SLOP), where(suspect, scaled(w, OPEN_GAP), FAR))
    for index in range(len(w.axis_infos)):
        if w.axis_infos[index].locked:
            n, k = divmod(index, 3)
            widest = max(abs(w.axes[3 * w.nodes[n].joint + k].position - w.axes[3 * w.nodes[n].joint + k].rest), widest)
    settings.apart = 0.0
    for n in range(len(w.nodes) if anywhere(widest > allowed) else 0):
        linearise_joint(w, n, h, False)
        arc = (abs(w.joint_rows[3 * n].curvature) + abs(w.joint_rows[3 * n + 1].curvature)) * h
        for k in range(3):
            if w.axis_infos[3 * n + k].locked:
                gap = abs(_gap(w, n, k, w.joint_rows[3 * n + k].position))
                settings.apart = where(min(gap - arc, widest) > allowed, 1.0, settings.apart)


@stage
def _close_joints(w: World) -> None:
    """A Newton step on the locked axes, in the worlds that are `apart`."""
    apart = w.settings[0].apart
    for number in range(w.counts[0].nodes):
        n = node_at(w, number)
        x = y = angle = uniform(w, 0.0)
        for k in range(3):
            gap = _gap(w, n, k, w.joint_rows[3 * n + k].position) if w.axis_infos[3 * n + k].locked else apart * 0.0
            x, y, angle = y, angle, gap * apart
        w.pivots[n].rhs = x, y, angle
    for number in range(w.counts[0].nodes):
        n = node_at(w, number)
        w.pivots[n].residual = substitute_node(w, n)
    apply_joint_impulses(w)
    w.progress[0].unconverged = max(w.progress[0].unconverged, apart)


@stage
def _shorten(w: World) -> None:
    """A light body in a wedge would be shot past what its rows describe. A share of the solution still meets them."""
    longest, turn, settings = uniform(w, 1.0), uniform(w, 0.0), w.settings[0]
    for mover in range(w.counts[0].movers):
        motion, free = w.motions[w.live_movers[mover]], w.body_infos[w.live_movers[mover]].first_node >= len(w.nodes)
        length = max(abs(motion.vx), abs(motion.vy)) / scaled(w, MAX_CORRECTION)
        longest = max(
            max(length if free else length * settings.apart, abs(motion.spin) * (1 / MAX_CORRECTION_TURN)), longest
        )
        turn = turn if free else max(abs(motion.spin), turn)
    settings.apart = where(turn > MAX_CORRECTION_TURN / 2, 1.0, settings.apart)  # its joints open by their arcs
    for mover in range(w.counts[0].movers if anywhere(longest > 1.0) else 0):
        motion = w.motions[w.live_movers[mover]]
        set_velocity(motion, scale(velocity(motion), 1.0 / longest))


@kernel
def correct_positions(w: World, h: float, sweeps: int) -> None:
    _set_biases(w, h)
    closing = anywhere(w.settings[0].apart > 0.0)
    if closing:
        _close_joints(w)
    if anywhere(w.progress[0].unconverged > 0.0):
        activate_violated(w)
        w.progress[0].tolerance = scaled(w, CORRECTION_TOLERANCE)
        finish_solving(w, sweeps)
        _shorten(w)
