"""What joints and direct constraints share: two bodies, two anchors, and a rule for each axis."""

from math import inf, tau
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import Field, model_serializer, model_validator

from fx2d_sim.spec.parts import (
    WORLD,
    AxisPart,
    BodyKind,
    BodyPart,
    ControlMode,
    DrivetrainPart,
    JointPart,
    Pose,
    Vector,
)
from fx2d_sim.spec.planar import ORIGIN, to_local, to_world
from fx2d_sim.spec.values import (
    WORLD_NAME,
    Amount,
    Cap,
    ImpedanceCurve,
    Limit,
    Mode,
    Name,
    Number,
    Point,
    Positive,
    Ratio,
    SceneError,
    Spec,
    in_order,
)

X, Y, ANGLE = range(3)
AXIS_NAMES = ("x", "y", "angle")
WORLD_BODY = BodyPart(kind=BodyKind.STATIC, mass=0.0)
IDEAL = DrivetrainPart()
UNLIMITED = -inf, inf


class End(NamedTuple):
    """One of a connection's bodies, and its index in the blueprint."""

    number: int = WORLD
    body: BodyPart = WORLD_BODY
    enabled: bool = True

    def from_center(self, point: Vector) -> Vector:
        """A point of the body's frame, as the solver measures it."""
        return point[0] - self.body.center[0], point[1] - self.body.center[1]


def reduced_mass(a: End, b: End) -> float:
    inverses = [1 / end.body.mass for end in (a, b) if end.body.kind is BodyKind.DYNAMIC]
    return 1 / sum(inverses) if inverses else 1.0


def spring_rates(frequency: float, damping_ratio: float, mass: float) -> dict[str, Any]:
    """k = m (2πf)² and c = 2 m ζ (2πf)."""
    rate = tau * frequency
    return {"stiffness": mass * rate**2, "damping": 2 * mass * damping_ratio * rate}


def check_drivetrain(armature: float, backlash: float, no_load_speed: float, max_effort: float) -> None:
    if backlash and not armature:
        raise SceneError("needs an 'armature', which is the inertia of the motor behind the play", "backlash")
    if no_load_speed < inf and max_effort == inf:
        raise SceneError("needs a 'max_effort', which is the motor's cap at rest", "no_load_speed")


class Drive(Spec):
    """What can act along a free axis: a spring, friction, the compliance of its limits, and a motor."""

    spellings: ClassVar = {"max_torque": "max_effort", "max_force": "max_effort"}
    limit_keys: ClassVar[tuple[str, str] | None] = None
    stiffness: Amount = 0.0
    damping: Amount = 0.0
    rest: Number = 0.0
    armature: Amount = 0.0
    dry_friction: Amount = 0.0
    no_load_speed: Annotated[Cap, Field(gt=0)] = inf
    motor_lag: Amount = 0.0
    backlash: Amount = 0.0
    limit_compliance: Amount = 0.0
    limit_softness: Amount = 0.0
    limit_soft_mass: Amount = 0.0
    limit_softness_damping: Ratio = 1.0
    limit_softness_impedance: ImpedanceCurve | None = None
    control_mode: Mode = ControlMode.POSITION
    target: Number | None = None
    """None leaves the axis passive."""
    pid: tuple[Cap, Amount, Amount] = (1.0, 0.0, 0.0)
    max_effort: Cap = inf
    max_speed: Positive | None = None
    """The range of an environment's actions in velocity mode. The solver does not enforce it."""
    target_range: Point | None = None
    """The range of an environment's actions in `control_mode`. The solver does not enforce it."""
    enabled: bool = True
    """Switches the motor alone."""

    @classmethod
    def _expand(cls, data: Any) -> Any:
        names_a_motor = isinstance(data, dict) and ("pid" in data or "control_mode" in data)
        return {"target": 0.0, **data} if names_a_motor else data

    @model_serializer(mode="wrap")
    def _stay_passive(self, serialise: Any) -> Any:
        data = serialise(self)
        return data | {"target": self.target} if "pid" in data or "control_mode" in data else data

    @model_validator(mode="after")
    def _limits_are_in_order(self) -> Self:
        if self.limit_keys:
            in_order(*self.limits, *self.limit_keys)
        if self.target_range:
            in_order(*self.target_range, "target_range", "its second value")
        return self

    @model_validator(mode="after")
    def _drivetrain_is_whole(self) -> Self:
        check_drivetrain(self.armature, self.backlash, self.no_load_speed, self.max_effort)
        return self

    @property
    def drivetrain(self) -> DrivetrainPart | None:
        numbers = self.dry_friction, self.no_load_speed, self.motor_lag, self.backlash
        return None if numbers == IDEAL else DrivetrainPart(*numbers)

    @property
    def limits(self) -> Vector:
        return (
            (getattr(self, self.limit_keys[0]), getattr(self, self.limit_keys[1])) if self.limit_keys else (-inf, inf)
        )

    @property
    def driven(self) -> bool:
        return self.enabled and self.target is not None

    @property
    def limit_law(self) -> dict[str, Any]:
        return {key: self.__dict__[key] for key in _LIMIT_LAW}

    def acting_limits(self, lower: float, upper: float) -> Vector:
        """What the solver makes of these values of the limits' keys."""
        return lower, upper

    def free_axis(self, may_wrap: bool = False) -> AxisPart:
        lower, upper = self.acting_limits(*self.limits)
        return AxisPart(
            rest=self.rest,
            lower=lower,
            upper=upper,
            **self.limit_law,
            stiffness=self.stiffness,
            damping=self.damping,
            armature=self.armature,
            mode=self.control_mode if self.driven else None,
            target=self.target or 0.0,
            pid=self.pid,
            max_effort=self.max_effort,
            wraps=may_wrap and (lower, upper) == (-inf, inf),
            drivetrain=self.drivetrain,
        )


_LIMIT_LAW = [key for key in Drive.model_fields if key.startswith("limit_")]


class AxisRule(Drive):
    """One axis of a generic joint."""

    limit_keys: ClassVar = ("min", "max")
    name: Name | None = None
    """Stands for this axis wherever a joint is named."""
    locked: bool = False
    min: Limit = -inf
    max: Limit = inf

    @classmethod
    def _expand(cls, data: Any) -> Any:
        if not isinstance(data, str):
            return super()._expand(data)
        if data.lower() not in ("locked", "free"):
            raise SceneError(f"should be 'locked', 'free' or a block such as {{min: -1, max: 1}}; got {data!r:.60}")
        return {"locked": data.lower() == "locked"}

    @model_validator(mode="after")
    def _locked_is_plain(self) -> Self:
        acts = self.driven or self.stiffness or self.damping or self.drivetrain
        if self.locked and (acts or self.limits != (-inf, inf)):
            problem = "a locked axis can have no limits, spring, friction or motor; remove them or the lock"
            raise SceneError(problem, "locked")
        return self


class ConnectionSpec(Spec):
    """Keys left as None are worked out from where the bodies are when the connection is made: see `resolved`."""

    locks: ClassVar[bool] = True
    """Whether it has a lock or a limit for `compliance` to soften."""
    separate_anchors: ClassVar[bool] = False
    sized_by_mass: ClassVar[bool] = False
    """Whether it has a spring whose rates follow from its bodies' masses."""
    type: str
    parent: Name
    child: Name
    anchor: Point | None = None
    """In the parent's frame."""
    child_anchor: Point | None = None
    world_anchor: Point | None = None
    compliance: Amount = 0.0
    entities_collide: bool = False
    active: bool = True
    break_force: Cap = inf
    break_torque: Cap = inf

    @model_validator(mode="after")
    def _joins_two_bodies(self) -> Self:
        if self.parent == self.child:
            raise SceneError(f"is the same as the parent, '{self.parent}'; name another body", "child")
        if self.world_anchor and any(self.anchor or ()):
            raise SceneError("says where the anchor is, and so does 'anchor'; keep one", "world_anchor")
        return self

    def edited(self, **changes: Any) -> Self:
        if changes.get("world_anchor") is not None:
            changes = {"anchor": None} | ({} if self.separate_anchors else {"child_anchor": None}) | changes
        return super().edited(**changes)

    def check_compliance(self) -> None:
        """Not a validator, because a file of format 1 may give one."""
        if self.compliance and not self.locks:
            raise SceneError(f"a {self.type} joint locks nothing; lower its 'frequency' to soften it", "compliance")

    def resolved(self, parent: Pose = ORIGIN, child: Pose = ORIGIN) -> Self:
        """A copy that no longer depends on where its bodies are, which now is at these poses."""
        return self.model_copy(update=self._measured(parent, child))

    def _measured(self, parent: Pose, child: Pose) -> dict[str, Any]:
        anchor = to_local(parent, self.world_anchor) if self.world_anchor else self.anchor
        if anchor is None and self.child_anchor is None and self.child == WORLD_NAME:
            anchor = (0.0, 0.0)
        if anchor is None:
            child_anchor = self.child_anchor or (0.0, 0.0)
            anchor = to_local(parent, to_world(child, child_anchor))
        else:
            child_anchor = self.child_anchor or to_local(child, to_world(parent, anchor))
        return {"anchor": anchor, "child_anchor": child_anchor, "world_anchor": None}

    def part(self, a: End, b: End) -> JointPart:
        """Lower a resolved connection."""
        assert self.anchor and self.child_anchor
        shared: dict[str, Any] = {
            "anchor_a": a.from_center(self.anchor),
            "anchor_b": b.from_center(self.child_anchor),
            "active": self.active and a.enabled and b.enabled,
            # Pinning a body to the world never changes what it collides with.
            "collide": self.entities_collide or WORLD in (a.number, b.number),
            "break_force": self.break_force,
            "break_torque": self.break_torque,
        }
        return JointPart(a.number, b.number, **shared | self._preset(a, b))

    def _preset(self, a: End, b: End) -> dict[str, Any]:
        """The fields of JointPart that make this type of connection what it is."""
        raise NotImplementedError

    def _lock(self, rest: float = 0.0) -> AxisPart:
        return AxisPart(locked=True, compliance=self.compliance, rest=rest)
