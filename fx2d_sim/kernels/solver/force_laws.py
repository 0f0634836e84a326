"""What springs, dampers, motors and stops ask of an axis in one substep.

Forces are linear in the axis's new speed, impulse = drive - resistance * speed, so that they can
be solved with the joints and no gain is unstable.
"""

from fx2d_sim.kernels.data.scratch import Gauge
from fx2d_sim.kernels.data.state import Axis
from fx2d_sim.kernels.data.tables import POSITION, Rule
from fx2d_sim.kernels.simd.compiling import kernel
from fx2d_sim.kernels.simd.lanes import Lanes, float32, uniform, where
from fx2d_sim.kernels.simd.trig import wrap
from fx2d_sim.kernels.simd.triples import clamp

RIGID = 1e5
"""A motor's resistance stops at this multiple of its bodies' own inertia, where float32 runs out."""
UNCAPPED = 1e30
SERVO_SPEED = 20.0
"""How fast a rigid servo closes on its target, in rad/s or m/s."""
DISTANT_SPEED = 0.1
"""m/s or rad/s: a rigid stop is distant if it takes more than this to reach it in a substep."""
SOFT_GIVE = 0.11
"""The mobility of a soft stop that has no mass of its own, as a share of its row's."""


@kernel
def spring_law(
    stiffness: Lanes, damping: Lanes, armature: Lanes, error: Lanes, gauge: Gauge, crowd: int, h: float
) -> tuple[Lanes, Lanes]:
    """Return the drive and resistance of a spring that is `error` short of its rest position.

    What a substep resolves is integrated to second order, with Numerov's extra inertia to keep the
    spring from running fast. As the spring or the damper outgrows the substep, the scheme blends
    into backward Euler: sooner if `crowd` joints share a body, since their springs add up.
    """
    drag, spring = damping * (h * 0.5), stiffness * (h * h)
    heft = 1.0 + armature * gauge.mobility
    inverse = 1.0 / max(max(spring * float32(crowd / 2), drag) * gauge.mobility, heft)
    explicit, phase = (heft * inverse) * (heft * inverse), spring * gauge.mobility * inverse
    armature, drag = armature + spring * (explicit * (1 / 12)), drag + drag * phase * (explicit * (1 / 12))
    # A fast vibration with next to no damping of its own would gain energy from the joints' errors.
    calming = spring * phase - drag
    drive = stiffness * h * error + (armature - drag * explicit) * gauge.speed
    return drive, armature + drag + max((drag + spring) * (1.0 - explicit), calming)


@kernel
def motor_law(axis: Axis, rule: Rule, gauge: Gauge, crowd: int, h: float) -> tuple[Lanes, Lanes, Lanes]:
    """Return the PID's drive and resistance, and its position error."""
    zero, inertia = uniform(axis, 0.0), 1.0 / (gauge.mobility + 1e-12)
    if rule.mode == POSITION:
        resolved = inertia * (1 / (h * h))
        stiffness, damping, armature = min(axis.p, resolved * RIGID), min(axis.d, inertia * (RIGID / h)), zero
        # A servo too stiff for the substep would fight its own limit with whatever force rounding gives.
        error = where(stiffness > resolved, clamp(axis.target, axis.lower, axis.upper), axis.target) - gauge.position
        if rule.wraps:
            error = wrap(error)
        # It would also cross the whole error in one substep, too fast for the joints to follow, unless a cap slows it.
        capped = where(axis.max_effort < UNCAPPED, axis.max_effort + damping * abs(gauge.speed), 0.0)
        reach = SERVO_SPEED * h + max(SERVO_SPEED * damping + 0.5 * resolved, capped) / (stiffness + 1e-20)
        pull, force = clamp(error, -reach, reach), axis.i * axis.integral
    else:
        stiffness = pull = error = zero
        damping, armature = min(axis.p + axis.i * h, inertia * (RIGID / h)), min(axis.d, inertia * RIGID)
        force = damping * axis.target + axis.i * axis.integral
    drive, resistance = spring_law(stiffness, damping, armature, pull, gauge, crowd, h)
    return drive + force * h, resistance, error


@kernel
def rigid_stop(gap: Lanes, rate: float) -> Lanes:
    """The least speed at which a gap may open: it may close, and no more. `push_out` undoes overlap."""
    return max(gap, 0.0) * -rate


@kernel
def kept_speed(softness: Lanes, rate: float) -> Lanes:
    """The share of its speed that a critically damped overlap keeps through a substep."""
    root = softness * rate / (softness * rate + 1.0)
    return root * root


@kernel
def soft_stop(gap: Lanes, speed: Lanes, softness: Lanes, rate: float) -> Lanes:
    """As `rigid_stop`, where overlap follows that spring."""
    carried, pace = where(gap > 0.0, min(speed, 0.0), speed), rate / (softness * rate + 1.0)
    spring = kept_speed(softness, rate) * carried - min(gap, 0.0) * pace * pace / rate
    return rigid_stop(gap, rate) + where(softness > 0.0, spring, 0.0)


@kernel
def soft_give(kept: Lanes, soft_mass: Lanes, mobility: Lanes) -> Lanes:
    """The speed by which a unit impulse makes a soft stop miss its goal."""
    return kept * where(soft_mass > 0.0, 1.0 / soft_mass, SOFT_GIVE * mobility)
