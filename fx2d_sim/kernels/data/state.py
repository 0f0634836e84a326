"""What each world owns. Every parameter is here too, so any of them may differ between worlds."""

from typing import Any

from fx2d_sim.kernels.simd.lanes import Lanes, Triple
from fx2d_sim.kernels.simd.records import Changes, Record

MOVING: Any = Changes.SAVED
CARRIED: Any = Changes.SAVED | Changes.FORGOTTEN
NOTED: Any = Changes.FORGOTTEN


class Settings(Record):
    gravity_x: Lanes
    gravity_y: Lanes
    width: Lanes
    height: Lanes
    pair_count: Lanes = MOVING
    """How many rows of `pairs` are in use."""
    scale: Lanes
    """The factor on every tolerance of length or speed: under 1 if the scene has small bodies."""
    thickness: Lanes
    """The least of its moving shapes'."""
    safe_time: Lanes = CARRIED
    """How long the bodies can move on without a look for contacts. Set it to 0 after any change of motion."""
    refinement: Lanes = NOTED
    """How many times the substep is halved, in the islands that need it most."""
    surplus: Lanes = CARRIED
    """Twice the work that limits and dampers have done since the last reset. Only a timing error makes it positive."""
    calm_time: Lanes = NOTED
    """How long the motion has been slow enough for one halving less."""
    peak_energy: Lanes = NOTED
    """Twice the greatest kinetic energy of late."""
    expected_jolt: Lanes = CARRIED
    """The change of speed in a substep that the next step allows for, if that is more than the usual."""
    culprit: Lanes = NOTED
    """The joint whose error was the greatest when the substep was last halved for good."""
    apart: Lanes = CARRIED
    """1 while joints that were found open are being closed, which position correction does."""
    halvings: Lanes = NOTED
    """How many times the last step did halve its substep, which a sudden event can make more than `refinement`."""
    substeps_taken: Lanes = NOTED
    failure: Lanes = CARRIED
    """0, or the `Failure` of the first step since the last reset that broke a law."""
    pinned: Lanes
    """1 holds `refinement` as it is and tightens the sweeps, so that the step is a smooth function of the state."""
    euler: Lanes
    """1 if the scene takes Euler steps. It tells which steps a stored state is for, and the solver does not read it."""


class Body(Record):
    # A coordinate is its high part plus its low part, so that small steps survive far from the
    # origin. The whole angle is angle + angle_low + 2π turns.
    x: Lanes = MOVING
    y: Lanes = MOVING
    angle: Lanes = MOVING
    x_low: Lanes = MOVING
    y_low: Lanes = MOVING
    angle_low: Lanes = MOVING
    turns: Lanes = MOVING
    cos: Lanes = MOVING
    sin: Lanes = MOVING
    vx: Lanes = MOVING
    vy: Lanes = MOVING
    spin: Lanes = MOVING
    tension: Lanes = CARRIED
    extra_inertia: Lanes = CARRIED
    """The geometric stiffness of its joints' forces, in N m/rad, and the inertia that keeps it stable."""
    force_x: Lanes = NOTED
    force_y: Lanes = NOTED
    torque: Lanes = NOTED
    """The force and torque last for the whole next step, which then clears them."""
    mass: Lanes
    inertia: Lanes
    gravity_scale: Lanes
    damping: Lanes
    rest_time: Lanes = CARRIED
    """Set it to 0 to wake the body and all that it touches."""
    asleep: Lanes = MOVING


class Frame(Record):
    """A body as users see it, beside the scene file's. The solver reads only `enabled` and the centre."""

    center_x: Lanes
    center_y: Lanes
    """The centre of mass in the body's frame."""
    scale: Lanes
    stretch_x: Lanes
    stretch_y: Lanes
    enabled: Lanes
    was_enabled: Lanes
    """In the last step. The step after that still visits its pairs, to clear their reports."""


class Joint(Record):
    active: Lanes = MOVING
    """1 or 0. Breaking clears it."""
    anchor_ax: Lanes
    anchor_ay: Lanes
    anchor_bx: Lanes
    anchor_by: Lanes
    anchor_ax_low: Lanes
    anchor_ay_low: Lanes
    """Low parts of anchor a in the world's axes, for an anchor on the world far from the origin."""
    direction_x: Lanes
    direction_y: Lanes
    reference_angle: Lanes
    reference_turns: Lanes
    reaction: Triple = NOTED
    """Force in the world's axes and torque about the anchor, on b, averaged over the last step."""
    max_force: Lanes
    break_force: Lanes
    break_torque: Lanes
    refinement: Lanes = NOTED
    """As in `Settings`, for its own island, less the share of `CALM_TIME` for which that has been calm."""


class Axis(Record):
    position: Lanes
    speed: Lanes
    """Written by `measure` and by every step; read by `place` and by assembly."""
    effort: Lanes = NOTED
    """What the motor applied, averaged over the last step."""
    target: Lanes
    max_effort: Lanes
    integral: Lanes = CARRIED
    motor_force: Lanes = CARRIED
    limit_force: Lanes = CARRIED
    strained: Lanes = CARRIED
    """For how much longer its motor is expected to reach its cap again."""
    p: Lanes
    i: Lanes
    d: Lanes
    lower: Lanes
    upper: Lanes
    limit_compliance: Lanes
    limit_softness: Lanes
    limit_soft_mass: Lanes
    limit_softness_damping: Lanes
    stiffness: Lanes
    damping: Lanes
    armature: Lanes
    rest: Lanes
    compliance: Lanes


class Drivetrain(Record):
    """What lies between an axis's command and its joint. An ideal axis has none."""

    dry_friction: Lanes
    no_load_speed: Lanes
    motor_lag: Lanes
    backlash: Lanes
    force: Lanes = CARRIED
    """On the joint in the last substep, from the motor and the friction together."""
    lagged_effort: Lanes = CARRIED
    rotor_offset: Lanes = CARRIED
    rotor_slip: Lanes = CARRIED
    """The rotor's position and speed, less the joint's."""


class Drag(Record):
    """A body in a fluid. Triples hold: along its box, across it, and turning."""

    cos: Lanes
    sin: Lanes
    """Of the box's angle in the body."""
    linear: Triple
    quadratic: Triple
    """Force per speed, and per speed squared."""
    forced: Triple = CARRIED
    """What all else changed its vx, vy and spin by in the last substep."""


class CentripetalLag(Record):
    time: Lanes
    growth: Lanes = CARRIED
    """How fast the square of the body's spin grew in the last substep."""


class Shape(Record):
    radius: Lanes
    reach: Lanes
    """No vertex lies further than this from the body's centre."""
    thickness: Lanes
    """Half its least width."""
    elasticity: Lanes
    static_friction: Lanes
    dynamic_friction: Lanes
    softness: Lanes
    soft_mass: Lanes
    creep: Lanes
    softness_damping: Lanes


class Impedance(Record):
    """How a soft row stiffens with depth: MuJoCo's `solimp`."""

    least: Lanes
    most: Lanes
    width: Lanes
    midpoint: Lanes
    power: Lanes


class TableFriction(Record):
    coefficient: Lanes
    force: Triple = CARRIED
    """In the last substep: along x and y, and the torque over the body's mean radius."""


class Vertex(Record):
    x: Lanes
    y: Lanes
    nx: Lanes
    ny: Lanes
    """The outward normal of the side that starts here."""


class Pair(Record):
    """Two shapes that may touch. Triples hold: first point, second point, friction."""

    shape_a: Lanes
    shape_b: Lanes
    """Only ever compared, never used as an index, so a foreign state cannot reach other memory."""
    force: Triple
    touching: Lanes
    """1 if they touched or overlapped at any time in the last step."""
    impulse: Triple
    """Summed over the last step, on b: along the normal twice, then along (-ny, nx)."""
    nx: Lanes
    ny: Lanes
    """The normal, from a to b."""
    arm_a: Triple
    arm_b: Triple
    """Moment arms about each body's centre, which say where the points are."""
    first_gap: Lanes
    second_gap: Lanes
