"""A real drive between an axis's command and its joint, solved exactly within the axis's row.

With the joint's speed u and the rotor's ω, primed after the substep, and impulses throughout:

    command             c = clamp(drive - impedance ω', ±cap)
    lag                 T de/dt = c - e,  and m is the mean of e over the substep
    torque-speed line   m is held between -cap (1 + ω / ω₀) and cap (1 - ω / ω₀), each within 0 and the cap
    backlash            a (ω' - ω) = m - λ,  and λ is 0 unless the offset between rotor and joint is at ±b / 2
    dry friction        |f| ≤ F h,  and u' = 0 unless f is at a bound
    the joint           u' = u₀ + W (λ + f)

Each law falls as the speed rises, so clamping one after the other solves them all. Source: the inelastic
backlash of Nordin and Gutman, "Controlling mechanical systems with backlash" (2002), and Coulomb's law.
"""

from fx2d_sim.kernels.constants import LIGHTEST_ROTOR, UNCAPPED
from fx2d_sim.kernels.data.scratch import DrivetrainRow, JointRow, Row
from fx2d_sim.kernels.data.tables import EFFORT, NO_MOTOR, NONE
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, Mask, uniform, where
from fx2d_sim.kernels.simd.triples import clamp
from fx2d_sim.kernels.solver.joints.force_laws import relaxation


@kernel
def rigid_armature(w: World, n: int, k: int) -> Lanes:
    """The armature that moves with the joint. Behind backlash it is the rotor's instead."""
    armature, index = w.axes[3 * w.nodes[n].joint + k].armature, w.axis_infos[3 * n + k].drivetrain
    return armature if index == NONE else where(w.drivetrains[index].backlash > 0.0, 0.0, armature)


@stage
def feel_rotor(w: World, n: int, k: int, bend: Lanes) -> JointRow:
    """The axis as its PID sees it: the joint's position, and the rotor's speed. `bend` is κ(h) - κ(-h)."""
    index, joint = w.axis_infos[3 * n + k].drivetrain, w.joint_rows[3 * n + k]
    train, rotor, loose = w.drivetrains[index], w.rotors[index], w.drivetrains[index].backlash > 0.0
    inertia = max(w.axes[3 * w.nodes[n].joint + k].armature, LIGHTEST_ROTOR / max(joint.inverse_mass, 1e-12))
    w.drivetrain_rows[index].inertia = where(loose, inertia, 0.0)
    rotor.speed = joint.speed + where(loose, train.rotor_slip - bend, 0.0)
    rotor.position, rotor.inverse_mass = joint.position, where(loose, 1.0 / inertia, joint.inverse_mass)
    return rotor


@kernel
def _motor(row: DrivetrainRow, speed: Lanes, inverse_mass: Lanes) -> tuple[Lanes, Lanes]:
    """Its impulse on what has this speed without it, and what it would be with no torque-speed line."""
    wanted = clamp((row.drive - row.impedance * speed) / (1.0 + row.impedance * inverse_mass), row.lowest, row.highest)
    gain, fall = 1.0 / (1.0 + row.slope * inverse_mass), row.slope * speed
    most, least = max((row.forward_stall - fall) * gain, 0.0), min((-row.backward_stall - fall) * gain, 0.0)
    return clamp(wanted, least, most), wanted


@stage
def prepare_drivetrain(w: World, n: int, k: int, h: float, rate: float, live: Mask) -> None:
    """After the PID, if there is one, has left its law in the axis's `Limit`."""
    axis, info, limit = w.axes[3 * w.nodes[n].joint + k], w.axis_infos[3 * n + k], w.limits[3 * n + k]
    train, row, rotor = w.drivetrains[info.drivetrain], w.drivetrain_rows[info.drivetrain], w.rotors[info.drivetrain]
    if info.mode in (EFFORT, NO_MOTOR):
        limit.drive, limit.impedance = axis.target * h, 0.0
        limit.cap = axis.max_effort * h if info.mode == EFFORT else uniform(w, 0.0)
    cap, share = where(live, limit.cap, 0.0), relaxation(train.motor_lag * rate)[1]
    past = clamp(train.lagged_effort * h, -cap, cap) * (1.0 - share)
    row.drive, row.impedance = past + limit.drive * share, limit.impedance * share
    row.lowest, row.highest = past - cap * share, past + cap * share
    # The line is a damper: by the trapezoidal rule, leaning to the new speed where that would overshoot.
    slope = where(train.no_load_speed < UNCAPPED, min(cap / max(train.no_load_speed, 1e-12), UNCAPPED), 0.0)
    before = min(slope * 0.5, 1.0 / max(rotor.inverse_mass, 1e-12) + rigid_armature(w, n, k))
    row.forward_stall, row.backward_stall = cap - before * rotor.speed, cap + before * rotor.speed
    row.slope, row.friction_cap = slope - before, where(live, train.dry_friction * h, 0.0)
    row.free_speed = rotor.speed + rotor.inverse_mass * _motor(row, rotor.speed, rotor.inverse_mass)[0]
    row.inertia, reach = where(live, row.inertia, 0.0), train.backlash * 0.5
    offset = clamp(train.rotor_offset, -reach, reach)
    row.min_slip, row.max_slip = (-reach - offset) * rate, (reach - offset) * rate
    row.motor_impulse = row.friction_impulse = row.saturated = 0.0


@kernel
def _transmit(row: DrivetrainRow, rotor: JointRow, speed: Lanes, inverse_mass: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """λ on a joint that has this speed without it, and then what `_motor` gives."""
    slip = clamp(row.free_speed - speed, row.min_slip, row.max_slip)
    share = 1.0 / (1.0 + row.inertia * inverse_mass)
    lead = (speed + slip - rotor.speed) * share  # of the speed at which the two would turn together
    motor, wanted = _motor(row, where(row.inertia > 0.0, rotor.speed + lead, speed), inverse_mass * share)
    apart = (slip > row.min_slip) & (slip < row.max_slip)
    return where(apart, 0.0, motor * share - row.inertia * lead), motor, wanted


@stage
def solve_drivetrain(w: World, axis_row: Row, speed: Lanes, active: Mask) -> Lanes:
    """Return λ + f for a joint that has this speed without them."""
    row, rotor = w.drivetrain_rows[axis_row.drivetrain], w.rotors[axis_row.drivetrain]
    inverse_mass, still = w.limits[axis_row.index].inverse_mass, -w.joint_rows[axis_row.index].curvature
    holding = (still - speed) / inverse_mass - _transmit(row, rotor, still, uniform(w, 0.0))[0]
    friction = clamp(holding, -row.friction_cap, row.friction_cap)
    transmitted, motor, wanted = _transmit(row, rotor, speed + inverse_mass * friction, inverse_mass)
    row.friction_impulse = where(active, friction, row.friction_impulse)
    row.motor_impulse = where(active, motor, row.motor_impulse)
    row.saturated = where(active, abs(wanted - motor), row.saturated)
    return transmitted + friction


@stage
def finish_drivetrain(w: World, n: int, k: int, rate: float, speed: Lanes) -> None:
    """Keep the rotor's speed, and move the lag on. `speed` is the joint's new one."""
    index, limit = w.axis_infos[3 * n + k].drivetrain, w.limits[3 * n + k]
    train, row = w.drivetrains[index], w.drivetrain_rows[index]
    train.force = limit.motor_impulse * rate + 0.0
    train.rotor_slip = clamp(row.free_speed - speed, row.min_slip, row.max_slip) + 0.0
    asked = limit.drive - limit.impedance * (speed + train.rotor_slip)
    command = clamp(asked, -limit.cap, limit.cap) * rate
    train.lagged_effort = command + (train.lagged_effort - command) * relaxation(train.motor_lag * rate)[0] + 0.0
    row.saturated = where(limit.cap > 0.0, max(row.saturated, abs(asked) - limit.cap), 0.0)
