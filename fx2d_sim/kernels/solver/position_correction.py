"""Undo overlaps and limit overruns by moving bodies, never by giving them speed.

Speed given here would be energy for an agent to harvest. The rows of the substep just solved are
aimed at displacements instead and swept again, with `motions` holding the displacements.
"""

from fx2d_sim.kernels.collision.narrow_phase import FAR
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, Mask, anywhere, uniform, where
from fx2d_sim.kernels.solver.active_set import engage_missed
from fx2d_sim.kernels.solver.integration import velocity
from fx2d_sim.kernels.solver.limit_rows import axis_of, stop_speed
from fx2d_sim.kernels.solver.pgs import finish_solving

SLOP = 2e-4
"""Overlap that is left alone, in metres or radians, so that resting contacts stay closed."""
SHARE = 0.8
LONGEST_PUSH = 0.02
SETTLED_PUSH = 5e-5


@kernel
def _least_move(gap: Lanes, rigid: Mask) -> Lanes:
    depth = -gap - SLOP
    return where(depth > 0.0, where(rigid, min(depth * SHARE, LONGEST_PUSH), -FAR), depth)


@stage
def _aim(w: World, h: float) -> None:
    """Leave as unsettled the worlds in which anything needs moving."""
    most = uniform(w, 0.0)
    for index in range(w.counts[0].contacts):
        pair, contact = w.pairs[w.contact_rows[index].index], w.contacts[w.contact_rows[index].index]
        close, rigid = contact.close > 0.0, (contact.kept if w.contact_rows[index].soft else uniform(w, 0.0)) == 0.0
        contact.first_goal = where(close, _least_move(pair.first_gap, rigid), -FAR)
        contact.second_goal = where(close, _least_move(pair.second_gap, rigid), -FAR)
        contact.impulse, contact.friction, contact.first_least, contact.second_least = (0.0, 0.0, 0.0), 0.0, 0.0, 0.0
        most = max(max(contact.first_goal, contact.second_goal), most)
    for index in range(w.counts[0].stops):
        row = w.stop_rows[index]
        stop, k = w.stops[row.index], row.axis
        stop.cap = stop.motor_impulse = stop.limit_impulse = 0.0
        if w.rules[row.index].limited:
            axis = axis_of(w, row)
            speed = stop_speed(stop, k, velocity(w.bodies[row.a]), velocity(w.bodies[row.b]))
            position = w.gauges[row.index].position + (speed + w.gauges[row.index].swing) * h
            rigid = (axis.limit_compliance + axis.limit_softness == 0.0) & (stop.slowest > -1e29)
            stop.slowest = _least_move(position - axis.lower, rigid)
            stop.fastest = -_least_move(axis.upper - position, rigid)
            most = max(max(stop.slowest, -stop.fastest), most)
    w.progress[0].unsettled = where(most > 0.0, 1.0, 0.0)


@kernel
def undo_overlaps(w: World, h: float, rate: float, sweeps: int) -> None:
    _aim(w, h)
    if anywhere(w.progress[0].unsettled > 0.0):
        engage_missed(w)
        finish_solving(w, SETTLED_PUSH, sweeps, rate)
