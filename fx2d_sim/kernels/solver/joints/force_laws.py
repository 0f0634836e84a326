"""What springs, dampers, motors and soft rows ask of an axis in one substep.

A force is linear in the axis's new speed u', so that it is solved with the joints and no gain is unstable:

    λ = drive - impedance u'
    λ = k h e - c h (u + u') / 2 - (a + k h² / 12) (u' - u)       stiffness k, error e, damping c, armature a

Source: the trapezoidal rule for the damper and Numerov's method for the spring. docs/solver.md derives
the blend into backward Euler. Soft rows follow MuJoCo's reference acceleration.
"""

from fx2d_sim.kernels.constants import (
    ACTIVATION_SPEED,
    FAR,
    LONGEST_LAG,
    MAX_IMPEDANCE,
    SERVO_SPEED,
    SHORTEST_EULER_SOFTNESS,
    SHORTEST_SOFTNESS,
    SOFT_COMPLIANCE,
    UNCAPPED,
    UNDAMPED_PHASE,
)
from fx2d_sim.kernels.data.scratch import JointRow
from fx2d_sim.kernels.data.state import Axis, Impedance
from fx2d_sim.kernels.data.tables import NONE, POSITION, AxisInfo, Stage
from fx2d_sim.kernels.data.world import World, enabled, scaled
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.elementary import exp, log
from fx2d_sim.kernels.simd.lanes import Lanes, Triple, anywhere, float32, sqrt, uniform, where
from fx2d_sim.kernels.simd.trig import wrap
from fx2d_sim.kernels.simd.triples import clamp


@kernel
def spring_law(
    gains: Triple, error: Lanes, speed: Lanes, inverse_mass: Lanes, degree: int, h: float
) -> tuple[Lanes, Lanes]:
    """Return the drive and impedance of a spring that is `error` short of its rest position.

    `gains` are its stiffness, damping and armature. What a substep resolves is integrated to second order, with
    Numerov's extra inertia to keep the spring from running fast. As the spring or the damper outgrows the substep,
    the scheme blends into backward Euler: sooner if `degree` joints share a body, since their springs add up.
    """
    stiffness, damping, armature = gains
    drag, spring = damping * (h * 0.5), stiffness * (h * h)
    geared = 1.0 + armature * inverse_mass
    inverse = 1.0 / max(max(spring * float32(degree / 2), drag) * inverse_mass, geared)
    explicit, phase = (geared * inverse) * (geared * inverse), spring * inverse_mass * inverse
    armature, drag = armature + spring * (explicit * (1 / 12)), drag + drag * phase * (explicit * (1 / 12))
    numerical_damping = spring * (phase - UNDAMPED_PHASE) - drag
    drive = stiffness * h * error + (armature - drag * explicit) * speed
    return drive, armature + drag + max((drag + spring) * (1.0 - explicit), numerical_damping)


@kernel
def motor_law(axis: Axis, info: AxisInfo, joint_row: JointRow, inverse_mass: Lanes, degree: int, h: float) -> Triple:
    """Return the PID's drive and impedance, and its position error. `inverse_mass` counts the axis's armature."""
    zero, inertia = uniform(axis, 0.0), 1.0 / (inverse_mass + 1e-12)
    if info.mode == POSITION:
        resolved = inertia * (1 / (h * h))
        stiffness, damping, armature = (
            min(axis.p, resolved * MAX_IMPEDANCE),
            min(axis.d, inertia * (MAX_IMPEDANCE / h)),
            zero,
        )
        # A servo too stiff for the substep would fight its own limit with whatever force rounding gives.
        error = (
            where(stiffness > resolved, clamp(axis.target, axis.lower, axis.upper), axis.target) - joint_row.position
        )
        if info.wraps:
            error = wrap(error)
        # It would also cross the whole error in one substep, too fast for the joints to follow, unless a cap slows it.
        capped = where(axis.max_effort < UNCAPPED, axis.max_effort + damping * abs(joint_row.speed), 0.0)
        reach = SERVO_SPEED * h + max(SERVO_SPEED * damping + 0.5 * resolved, capped) / (stiffness + 1e-20)
        pull, force = clamp(error, -reach, reach), axis.i * axis.integral
    else:
        stiffness = pull = error = zero
        damping, armature = (
            min(axis.p + axis.i * h, inertia * (MAX_IMPEDANCE / h)),
            min(axis.d, inertia * MAX_IMPEDANCE),
        )
        force = damping * axis.target + axis.i * axis.integral
    drive, impedance = spring_law((stiffness, damping, armature), pull, joint_row.speed, inverse_mass, degree, h)
    return drive + force * h, impedance, error


@kernel
def relaxation(time: Lanes) -> Triple:
    """Of a first-order lag whose time constant is 1 / x substeps: the share of its state that one substep leaves,
    exp(-x), its input's share in the substep's mean, 1 - (1 - exp(-x)) / x, and 1 - exp(-x) with no cancellation.
    exp(x) is its series to x³."""
    time = min(time, LONGEST_LAG)
    moved = (time * 0.5 + 1 / 3) * time + 1 / 6
    inverse = 1.0 / (((time + 1.0) * time + 0.5) * time + 1 / 6)
    return time * time * time * inverse, moved * inverse, ((time + 0.5) * time + 1 / 6) * inverse


@kernel
def activation_speed(w: World) -> Lanes:
    """An unloaded row starts in the active set if its bias is above minus this."""
    return scaled(w, ACTIVATION_SPEED if enabled(w, Stage.ACTIVE_SET.value) else FAR)


@kernel
def rigid_bias(gap: Lanes, rate: float) -> Lanes:
    """The least speed at which a gap may open: it may close, and no more. Position correction undoes overlap."""
    return max(gap, 0.0) * -rate


@stage
def _impedance(curve: Impedance, depth: Lanes) -> Lanes:
    """Two powers that meet at the midpoint, and lead from the least to the most within the width."""
    along = min(depth / curve.width, 1.0)
    early = along <= curve.midpoint
    side, span = where(early, along, 1.0 - along), where(early, curve.midpoint, 1.0 - curve.midpoint)
    rise = side / span
    rise = (
        rise * rise
        if not anywhere(abs(curve.power - 2.0) > 0.0)
        else where(curve.power == 2.0, rise * rise, exp(curve.power * log(max(rise, 1e-12))))
    )
    return curve.least + (curve.most - curve.least) * where(early, rise * span, 1.0 - rise * span)


@kernel
def _two_modes(x: Lanes, ratio: Lanes, kept: Lanes) -> Lanes:
    """(1 - ρ₁) (1 - ρ₂) / p, for a spring that is `ratio` times as stiff as a critically damped one.

    Its modes' exponents have the sum 2 x and the product p = ratio x². With 1 / ρ as its series to the cube, the result
    is a rational function of those two, and needs no roots. For a spring that rings it is a Padé form, held where a
    quarter of its period would pass in a substep."""
    product = ratio * x * x
    above = 1.0 + x * (1.0 + x * (2 / 3)) + product * (x * (1 / 6) - 1 / 12 + product * (1 / 36))
    share = above / (1.0 + x * (2.0 + x * (2.0 + x * (4 / 3))) + product * (above - 1.0 - x))
    if anywhere(ratio > 1.0):
        lost = kept * (1.0 + x * (0.5 + x * (1 / 6)))
        ringing = lost * lost / (1.0 + (product - x * x) * lost * lost * (1 / 12))
        share = where(ratio > 1.0, min(ringing, (1.0 + kept * kept) / product), share)
    return share


@kernel
def soft_spring(w: World, softness: Lanes, damping: Lanes, curve: int, depth: Lanes, rate: float) -> Triple:
    """An overlap g with time constant τ, damping ratio ζ and impedance d obeys

        g̈ = -(2 / τ) ġ - (d / d_max) g / (τ ζ)²

    If its two modes leave the shares ρ₁ and ρ₂ of themselves after a substep, then exactly

        u' = ρ₁ ρ₂ u - (1 - ρ₁) (1 - ρ₂) g / h,       ρ₁ ρ₂ = exp(-2 h / τ)

    An Euler step has 1 - 2 h / τ and (d / d_max) h / (τ ζ)² in their places.
    Return the factors on u and on g, and the one on the row's compliance that keeps its depth at rest."""
    ratio, give = 1.0 / (damping * damping), uniform(w, 1.0)
    if curve != NONE:
        impedance, most = _impedance(w.impedances[curve], max(depth, 0.0)), w.impedances[curve].most
        ratio, give = ratio * (impedance / most), (1.0 - impedance) * most / (impedance * (1.0 - most))
    x = 1.0 / max(softness * rate, SHORTEST_EULER_SOFTNESS if w.options[0].explicit_softness else SHORTEST_SOFTNESS)
    carried, share = 1.0 - 2.0 * x, where(softness > 0.0, 1.0, 0.0)
    if not w.options[0].explicit_softness:
        kept = 1.0 / (1.0 + x * (1.0 + x * (0.5 + x * (1 / 6))))
        carried, share = kept * kept, where(softness > 0.0, _two_modes(x, ratio, kept), 0.0)
    return carried, share * ratio * x * x * rate, share * give


@kernel
def soft_bias(w: World, gap: Lanes, speed: Lanes, spring: Triple, rate: float) -> Lanes:
    """As `rigid_bias`, where overlap follows that spring. An Euler step does nothing until there is some."""
    if w.options[0].explicit_softness:
        soft = where(gap > 0.0, -FAR * rate, spring[0] * speed - spring[1] * gap)
        return where(spring[1] > 0.0, soft, rigid_bias(gap, rate))
    carried = where(gap > 0.0, min(speed, 0.0), speed)
    return rigid_bias(gap, rate) + where(spring[1] > 0.0, spring[0] * carried - spring[1] * min(gap, 0.0), 0.0)


@stage
def springy_limit(axis: Axis, row: JointRow, rate: float) -> Triple:
    """The least and the greatest speed of a limit with stiffness k, and its compliance. With the depths g₋, g and g₊
    at the last, this and the next substep,

        f = k max(0, A g₊ + (1 - A) max(g₋, 0)),        A = θ + c / (2 k h)

    θ = 1/2 is second order and never gains energy. It rises to backward Euler's 1 as the spring outgrows the substep.
    The damper c = k `limit_softness` is MuJoCo's for a cable: its force saturates at 2 k g going in, and k g going out.
    """
    h, below, above = float32(1 / rate), axis.lower - row.position, row.position - axis.upper
    speed = row.speed - row.curvature
    depth, inward = max(below, above), where(below > above, -speed, speed)
    geared = 1.0 + axis.armature * row.inverse_mass
    phase = min(row.inverse_mass * (h * h) / (axis.limit_compliance * geared + 1e-30), 1.0)
    cap, drag = max(depth, 0.0) * where(inward > 0.0, 2.0, 1.0), axis.limit_softness * inward
    damping = axis.limit_softness * cap / sqrt(cap * cap + drag * drag + 1e-30)
    inverse = 2.0 / (1.0 + phase * phase + damping * rate)
    carried = (inverse - 1.0) * (max(below + speed * h, 0.0) - max(above - speed * h, 0.0))
    return (carried + below) * rate, (carried - above) * rate, axis.limit_compliance * (rate * rate) * inverse


@kernel
def soft_compliance(softening: Lanes, soft_mass: Lanes, inverse_mass: Lanes) -> Lanes:
    """The speed by which a unit impulse makes a soft row miss its bias."""
    return softening * where(soft_mass > 0.0, 1.0 / soft_mass, SOFT_COMPLIANCE * inverse_mass)
