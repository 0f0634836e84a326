"""A scene reduced to what the solver knows: bodies, convex shapes and one kind of joint.

Scene files and handles validate their input and then lower it to these parts.
"""

from dataclasses import dataclass, replace
from enum import Enum, IntEnum
from math import inf
from typing import NamedTuple, Self

from fx2d_sim.pickling import picklable

Vector = tuple[float, float]
Pose = tuple[float, float, float]
Curve = tuple[float, float, float, float, float]
"""An impedance at no depth and at most, the depth between them, and the midpoint and power of its rise."""

WORLD = -1
"""Stands for a body index where a joint anchors to the world."""
ALL_CATEGORIES = 2**30 - 1
MAX_VERTICES = 64
UNSTATED = inf
"""The friction of a surface that states none. A pair takes the smaller, and has no friction if both are this."""


@picklable("fx2d_sim.ControlMode")
class ControlMode(Enum):
    """What a motor's target means."""

    POSITION = "position"
    """The PID drives the position to the target."""
    VELOCITY = "velocity"
    """The PID drives the speed to the target."""
    EFFORT = "effort"
    """The target is the torque or force itself."""


class BodyKind(IntEnum):
    STATIC = 0
    KINEMATIC = 1
    """Follows its velocity and its share of gravity; forces, joints and contacts do not move it."""
    DYNAMIC = 2


class ShapeKind(IntEnum):
    HULL = 0
    """A convex core, anticlockwise, grown by `radius`: one vertex is a circle, two a capsule."""
    PLANE = 1
    """Everything behind the line through the one vertex, looking along `normal`."""
    TERRAIN = 2
    """A chain, evenly spaced along x, whose heights may differ from world to world."""


class FrameKind(IntEnum):
    TURNING = 0
    """The joint's axes turn with body a."""
    FIXED = 1
    """The joint's axes keep their direction in the world."""
    DISTANCE = 2
    """The x axis points from anchor to anchor, so it measures their distance. Leave y free."""
    SUM = 3
    """The x axis measures a weighted sum: of other joints' axes, or of a pulley's ropes. Leave y and the angle free."""


@dataclass(frozen=True, slots=True)
class ShapePart:
    vertices: tuple[Vector, ...]
    """From the body's centre of mass, in its axes."""
    radius: float = 0.0
    kind: ShapeKind = ShapeKind.HULL
    normal: Vector = (0.0, 1.0)
    before: Vector | None = None
    after: Vector | None = None
    """A chain segment's neighbouring vertices, so that nothing catches on the seams."""
    whole: tuple[Vector, ...] = ()
    """The outline of the concave polygon that this is a piece of. Rays meet that instead."""
    elasticity: float = 0.0
    """A pair takes the size of the larger. So a default is negative, and gives way to any that is stated."""
    static_friction: float = 0.0
    dynamic_friction: float = 0.0
    softness: float = 0.0
    """Time constant in seconds of an overlap's decay; 0 is rigid. A pair takes the larger, with its next two."""
    softness_damping: float = 1.0
    softness_impedance: Curve | None = None
    soft_mass: float = 0.0
    """The mass that a soft contact's spring and damper are sized for; 0 sizes them for whatever touches."""
    creep: float = 0.0
    """A soft contact's compliance along the surface, as a multiple of its compliance along the normal."""
    sensor: bool = False
    category: int = 1
    mask: int = ALL_CATEGORIES
    """Two shapes meet if each one's category shares a bit with the other's mask."""
    group: int = 0
    """Shapes with the same non-zero group never meet."""


@dataclass(frozen=True, slots=True)
class BodyPart:
    pose: Pose = (0.0, 0.0, 0.0)
    """Of the centre of mass."""
    velocity: Pose = (0.0, 0.0, 0.0)
    kind: BodyKind = BodyKind.DYNAMIC
    mass: float = 1.0
    inertia: float = 1.0
    gravity_scale: float = 1.0
    damping: float = 0.0
    shapes: tuple[ShapePart, ...] = ()
    center: Vector = (0.0, 0.0)
    """The centre of mass in the frame that users see. The solver knows only the centre of mass."""
    table_friction: float = 0.0
    switched: bool = False
    reshaped: bool = False
    """Whether worlds may differ in whether it is enabled, and in its size or its centre of mass."""


@dataclass(frozen=True, slots=True)
class AxisPart:
    """One degree of freedom: locked at `rest`, or free with any of limits, a spring and a motor."""

    locked: bool = False
    compliance: float = 0.0
    rest: float = 0.0
    lower: float = -inf
    upper: float = inf
    limit_compliance: float = 0.0
    limit_softness: float = 0.0
    """A time constant, as `ShapePart.softness`."""
    limit_soft_mass: float = 0.0
    limit_softness_damping: float = 1.0
    limit_softness_impedance: Curve | None = None
    stiffness: float = 0.0
    damping: float = 0.0
    armature: float = 0.0
    mode: ControlMode | None = None
    target: float = 0.0
    pid: tuple[float, float, float] = (1.0, 0.0, 0.0)
    """P may be `inf`, for a rigid servo or an ideal velocity motor."""
    max_effort: float = inf
    wraps: bool = False
    """The angle reads within ±π, and a position target takes the short way round."""
    drivetrain: "DrivetrainPart | None" = None
    """None is an ideal drive, which costs the solver nothing."""

    @property
    def limited(self) -> bool:
        return self.lower > -inf or self.upper < inf


class DrivetrainPart(NamedTuple):
    dry_friction: float = 0.0
    no_load_speed: float = inf
    motor_lag: float = 0.0
    backlash: float = 0.0


FREE = AxisPart()
LOCKED = AxisPart(locked=True)


class Suspension(NamedTuple):
    """The spring and damper of a wheel's slide, for each kg that it carries. None is a rate that was given outright."""

    stiffness: float | None
    damping: float | None


class Term(NamedTuple):
    """One axis of a joint in a weighted sum."""

    joint: int
    axis: int
    weight: float


class Pulley(NamedTuple):
    """The points of the world that a's rope and b's run over, and how many times b's counts."""

    ground_a: Vector
    ground_b: Vector
    ratio: float


@dataclass(frozen=True, slots=True)
class JointPart:
    """Two frames, and a rule for each of the x, y and angle of b's frame as seen from a's."""

    a: int
    b: int
    anchor_a: Vector = (0.0, 0.0)
    anchor_b: Vector = (0.0, 0.0)
    """Each from its own body's centre of mass, in that body's axes."""
    direction: Vector = (1.0, 0.0)
    """The unit x axis: in a's frame if TURNING, in the world if FIXED."""
    reference_angle: float = 0.0
    """The angle axis reads b's angle, less a's, less this."""
    axes: tuple[AxisPart, AxisPart, AxisPart] = (LOCKED, LOCKED, FREE)
    frame: FrameKind = FrameKind.TURNING
    active: bool = True
    collide: bool = False
    """If false, a and b pass through each other while the joint is active."""
    max_force: float = inf
    """Caps the length of the force of the x and y springs, as a target joint needs."""
    break_force: float = inf
    break_torque: float = inf
    keeps_awake: bool = False
    """Its bodies never sleep. A motor has the same effect."""
    suspension: Suspension | None = None
    """Only a wheel joint has one."""
    terms: tuple[Term, ...] = ()
    """Only a coupling has them. Its own bodies and anchors mean nothing."""
    pulley: Pulley | None = None

    def carrying(self, mass: float | None) -> Self:
        """With its suspension sized for this mass."""
        if mass is None or self.suspension is None:
            return self
        rates = {key: mass * rate for key, rate in self.suspension._asdict().items() if rate is not None}
        return replace(self, axes=(replace(self.axes[0], **rates), *self.axes[1:]))


class DragPart(NamedTuple):
    """What a fluid does to a body: along a box that is turned by `angle`, across it, and in turning."""

    angle: float
    linear: Pose
    quadratic: Pose


@dataclass(frozen=True, slots=True)
class Blueprint:
    bodies: tuple[BodyPart, ...] = ()
    joints: tuple[JointPart, ...] = ()
    gravity: Vector = (0.0, -9.81)
    size: Vector | None = None
    """Body centres stay between (0, 0) and this corner."""
    no_collision: frozenset[tuple[int, int]] = frozenset()
    """Further pairs of bodies that never collide."""
    drags: tuple[DragPart, ...] = ()
    """One for each body, or none where there is no fluid."""
    integrator: str = "leapfrog"
    soft_law: str = "exact"
    centripetal_lag: float = 0.0
