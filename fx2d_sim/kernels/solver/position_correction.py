"""Undo overlaps and limit overruns by moving bodies, never by giving them speed, which would be energy.

    Δq = M⁻¹ Jᵀ p,       0 ≤ p  ⊥  J Δq - CORRECTION_SHARE (depth - SLOP) ≥ 0

The substep's own rows are swept again, with `motions` holding Δq. Source: Bullet's split impulse.
"""

from fx2d_sim.kernels.constants import CORRECTION_SHARE, CORRECTION_TOLERANCE, FAR, MAX_CORRECTION, SLOP
from fx2d_sim.kernels.data.kinematics import velocity
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, Mask, anywhere, uniform, where
from fx2d_sim.kernels.solver.active_set import activate_violated
from fx2d_sim.kernels.solver.limit_rows import axis_of, limit_speed
from fx2d_sim.kernels.solver.pgs import finish_solving


@kernel
def _min_displacement(gap: Lanes, rigid: Mask) -> Lanes:
    depth = -gap - SLOP
    return where(depth > 0.0, where(rigid, min(depth * CORRECTION_SHARE, MAX_CORRECTION), -FAR), depth)


@stage
def _set_biases(w: World, h: float) -> None:
    """Leave as unconverged the worlds in which anything needs moving."""
    most = uniform(w, 0.0)
    for index in range(w.counts[0].contacts):
        pair, contact = w.pairs[w.contact_rows[index].index], w.contacts[w.contact_rows[index].index]
        near, rigid = contact.near > 0.0, (contact.retention if w.contact_rows[index].soft else uniform(w, 0.0)) == 0.0
        contact.first_bias = where(near, _min_displacement(pair.first_gap, rigid), -FAR)
        contact.second_bias = where(near, _min_displacement(pair.second_gap, rigid), -FAR)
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
        if w.axis_infos[row.index].limited:
            axis = axis_of(w, row)
            speed = limit_speed(limit, k, velocity(w.bodies[row.a]), velocity(w.bodies[row.b]))
            position = w.joint_rows[row.index].position + (speed + w.joint_rows[row.index].curvature) * h
            rigid = (axis.limit_compliance + axis.limit_softness == 0.0) & (limit.min_speed > -1e29)
            limit.min_speed = _min_displacement(position - axis.lower, rigid)
            limit.max_speed = -_min_displacement(axis.upper - position, rigid)
            most = max(max(limit.min_speed, -limit.max_speed), most)
    w.progress[0].unconverged = where(most > 0.0, 1.0, 0.0)


@kernel
def correct_positions(w: World, h: float, rate: float, sweeps: int) -> None:
    _set_biases(w, h)
    if anywhere(w.progress[0].unconverged > 0.0):
        activate_violated(w)
        finish_solving(w, CORRECTION_TOLERANCE, sweeps, rate)
