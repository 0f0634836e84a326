"""What springs, dampers, motors and stops ask of an axis in one substep.

Forces are linear in the axis's new speed, impulse = drive - resistance * speed, so that they can
be solved with the joints and no gain is unstable.
"""

from fx2d_sim.kernels.lanes import Lanes, anywhere, kernel, where
from fx2d_sim.kernels.state import Axis
from fx2d_sim.kernels.tables import POSITION, Rule
from fx2d_sim.kernels.trig import wrap
from fx2d_sim.kernels.triples import clamp

RIGID = 1e5
"""A motor's resistance stops at this multiple of its bodies' own inertia, where float32 runs out."""
SERVO_TRAVEL = 0.02
"""How far a rigid servo moves in one substep, in radians or metres."""
SOFT_GIVE = 0.11
"""A soft stop's row softness as a share of its mobility; MuJoCo's impedance of 0.9."""


@kernel
def spring_law(
    stiffness: Lanes, damping: Lanes, armature: Lanes, error: Lanes, speed: Lanes, mobility: Lanes, h: Lanes
) -> tuple[Lanes, Lanes]:
    """Return the drive and resistance of a spring that is `error` short of its rest position.

    What a substep resolves is integrated to second order and loses no energy. As the spring or
    the damper outgrows the substep, the scheme blends into backward Euler.
    """
    stiff = h * (damping + h * stiffness) * mobility
    implicit = stiff / (1.0 + armature * mobility + stiff)
    drag = damping * h * 0.5
    drive = stiffness * h * error + (armature - drag * (1.0 - implicit)) * speed
    return drive, armature + drag + (drag + stiffness * h * h) * implicit


@kernel
def motor_law(
    axis: Axis, rule: Rule, position: Lanes, speed: Lanes, mobility: Lanes, h: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    """Return the PID's drive and resistance, and its position error."""
    stiffest = RIGID / (h * mobility + 1e-20)
    if rule.mode == POSITION:
        stiffness, damping, armature = min(axis.p, stiffest / h), min(axis.d, stiffest), h * 0.0
        unresolved = stiffness * h * h * mobility
        # A servo too stiff for the substep would fight its own limit with whatever force rounding gives.
        error = where(unresolved > 1.0, clamp(axis.target, axis.lower, axis.upper), axis.target) - position
        if rule.wraps:
            error = wrap(error)
        # It would also cross the whole error in one substep, far too fast for the joints to follow.
        reach = SERVO_TRAVEL * (1.0 + (damping * h * mobility + 2.0) / (unresolved + 1e-20))
        pull, force = clamp(error, -reach, reach), axis.i * axis.integral
    else:
        stiffness = pull = error = h * 0.0
        damping, armature = min(axis.p + axis.i * h, stiffest), min(axis.d, stiffest * h)
        force = damping * axis.target + axis.i * axis.integral
    drive, resistance = spring_law(stiffness, damping, armature, pull, speed, mobility, h)
    return drive + force * h, resistance, error


@kernel
def stop_law(gap: Lanes, speed: Lanes, softness: Lanes, rate: Lanes) -> tuple[Lanes, Lanes]:
    """Return the least speed at which a gap may open, and the row's softness as a share of its mobility.

    A rigid stop lets the gap close and no more; `push_out` undoes overlap without adding speed.
    A soft one follows a critically damped spring, by backward Euler.
    """
    least, give = -max(gap, 0.0) * rate, softness * 0.0
    if anywhere(softness > 0.0):
        kept = softness * rate / (softness * rate + 1.0)
        carried = where(gap > 0.0, min(speed, 0.0), speed)
        spring = kept * kept * carried - (1.0 - kept) * (1.0 - kept) * min(gap, 0.0) * rate
        least, give = where(softness > 0.0, least + spring, least), SOFT_GIVE * kept * kept
    return least, give
