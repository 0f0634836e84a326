"""The joint types, each a preset of the one generic joint."""

from collections.abc import Iterator
from math import dist, inf, pi
from typing import Any, ClassVar, NamedTuple, Self, cast

from pydantic import model_validator

from fx2d_sim.spec.connections import (
    ANGLE,
    AXIS_NAMES,
    UNLIMITED,
    AxisRule,
    ConnectionSpec,
    Drive,
    End,
    X,
    reduced_mass,
    spring_rates,
)
from fx2d_sim.spec.parts import FREE, AxisPart, FrameKind, Pose, Pulley, Suspension, Vector
from fx2d_sim.spec.planar import dot, rotated, to_world
from fx2d_sim.spec.values import (
    WORLD_NAME,
    Amount,
    Cap,
    Direction,
    Limit,
    Name,
    Number,
    Point,
    Positive,
    SceneError,
    in_order,
)

UNLIMITED_WITHIN = 1e-3
SHORTEST_ROD = 1e-6


class OwnConstraint(NamedTuple):
    """One of the constraints that a joint is made of, and the keys that tune it."""

    label: str
    compliance_key: str
    limit_keys: tuple[str, str] | None = None
    block: str | None = None
    """The generic joint's axis that holds those keys."""


ANCHOR = OwnConstraint("Anchor", "compliance")
ALONG_AXIS = OwnConstraint("MotionAlongAxis", "compliance")
ANGLE_LOCK = OwnConstraint("AngleLock", "angular_compliance")
TRAVEL_KEYS = "position_min", "position_max"
TRAVEL = OwnConstraint("LinearLmt", "limit_compliance", TRAVEL_KEYS)


class JointSpec(ConnectionSpec):
    main_axis: ClassVar[int | None] = None

    def drives(self) -> dict[int, Drive]:
        """The axes that can have a motor."""
        return {} if self.main_axis is None else {self.main_axis: cast(Drive, self)}

    def axis_names(self, name: str) -> dict[int, str]:
        """What those axes are called, when the joint is called `name`."""
        return dict.fromkeys(self.drives(), name)

    def with_drive(self, axis: int, **changes: Any) -> Self:
        return self.edited(**changes)

    def position(self, axis: int, parent: Pose, child: Pose) -> float:
        """What an axis of a resolved joint reads, whole turns included, when its bodies have these poses."""
        assert self.anchor and self.child_anchor
        part, start, end = self.part(End(), End()), to_world(parent, self.anchor), to_world(child, self.child_anchor)
        if axis == ANGLE:
            return child[2] - parent[2] - part.reference_angle
        if part.frame is FrameKind.DISTANCE:
            return dist(start, end)
        direction = rotated(part.direction, axis * pi / 2 + parent[2] * (part.frame is FrameKind.TURNING))
        return dot(direction, (end[0] - start[0], end[1] - start[1]))

    def own_constraints(self) -> tuple[OwnConstraint, ...]:
        return ()

    def constraint_names(self, name: str) -> Iterator[tuple[str, OwnConstraint]]:
        labels: list[str] = []
        for own in self.own_constraints():
            repeats = labels.count(own.label)
            labels.append(own.label)
            yield f"{name}_{own.label}" + (f"_{repeats}" if repeats else ""), own


class AngledSpec(JointSpec):
    reference_angle: Number | None = None

    def _measured(self, parent: Pose, child: Pose) -> dict[str, Any]:
        angle = child[2] - parent[2] if self.reference_angle is None else self.reference_angle
        return super()._measured(parent, child) | {"reference_angle": angle}


class AlignedSpec(AngledSpec):
    """May lock the angle."""

    angular_compliance: Amount | None = None
    """None follows `compliance`."""

    def _angle_lock(self, rest: float = 0.0) -> AxisPart:
        compliance = self.compliance if self.angular_compliance is None else self.angular_compliance
        return AxisPart(locked=True, compliance=compliance, rest=rest)


class RevoluteSpec(Drive, AngledSpec):
    main_axis: ClassVar = ANGLE
    limit_keys: ClassVar = ("angle_min", "angle_max")
    anchor: Point | None = (0.0, 0.0)
    reference_angle: Number | None = 0.0
    angle_min: Limit = -pi
    angle_max: Limit = pi
    limited: bool = False
    """Makes limits at ±π real ones."""
    multi_turn: bool = False

    def own_constraints(self) -> tuple[OwnConstraint, ...]:
        return ANCHOR, OwnConstraint("AngleLmt", "limit_compliance", self.limit_keys)

    def acting_limits(self, lower: float, upper: float) -> Vector:
        unlimited = abs(lower + pi) <= UNLIMITED_WITHIN and abs(upper - pi) <= UNLIMITED_WITHIN
        return UNLIMITED if unlimited and not self.limited else (lower, upper)

    def _preset(self, a: End, b: End) -> dict[str, Any]:
        turn = self.free_axis(may_wrap=not self.multi_turn)
        return {"axes": (self._lock(), self._lock(), turn), "reference_angle": self.reference_angle}


class BallSpec(RevoluteSpec):
    """In the plane a ball joint is a hinge."""


class PrismaticSpec(Drive, AlignedSpec):
    main_axis: ClassVar = X
    limit_keys: ClassVar = TRAVEL_KEYS
    axis: Direction = (1.0, 0.0)
    position_min: Limit = -inf
    position_max: Limit = inf

    def own_constraints(self) -> tuple[OwnConstraint, ...]:
        return ALONG_AXIS, TRAVEL, ANGLE_LOCK

    def _preset(self, a: End, b: End) -> dict[str, Any]:
        axes = self.free_axis(), self._lock(), self._angle_lock()
        return {"axes": axes, "direction": self.axis, "reference_angle": self.reference_angle}


class WeldSpec(AlignedSpec):
    def own_constraints(self) -> tuple[OwnConstraint, ...]:
        return ANCHOR, ANGLE_LOCK

    def _preset(self, a: End, b: End) -> dict[str, Any]:
        return {"axes": (self._lock(), self._lock(), self._angle_lock()), "reference_angle": self.reference_angle}


class WheelSpec(Drive, AngledSpec):
    """The child turns, driven or not, on a sprung slide. The limits are those of the slide."""

    main_axis: ClassVar = ANGLE
    sized_by_mass: ClassVar = True
    axis: Direction = (0.0, 1.0)
    position_min: Limit = -inf
    position_max: Limit = inf
    frequency: Amount = 4.0
    damping_ratio: Amount = 0.7
    sprung_mass: Positive | None = None
    """What the frequency refers to. None takes the wheel's share of the vehicle."""
    suspension_stiffness: Amount | None = None
    suspension_damping: Amount | None = None
    """These two override the rates that frequency and damping ratio give."""
    multi_turn: bool = False

    @model_validator(mode="after")
    def _travel_is_in_order(self) -> Self:
        in_order(self.position_min, self.position_max, "position_min", "position_max")
        return self

    def own_constraints(self) -> tuple[OwnConstraint, ...]:
        return ALONG_AXIS, TRAVEL

    def _preset(self, a: End, b: End) -> dict[str, Any]:
        given = {"stiffness": self.suspension_stiffness, "damping": self.suspension_damping}
        # The reduced mass stands in until the whole vehicle is known: see `sprung_masses`.
        mass = reduced_mass(a, b) if self.sprung_mass is None else self.sprung_mass
        rates = spring_rates(self.frequency, self.damping_ratio, mass)
        per_kg = spring_rates(self.frequency, self.damping_ratio, 1.0)
        suspension = Suspension(
            *(per_kg[key] if given[key] is None and self.sprung_mass is None else None for key in given)
        )
        slide = AxisPart(
            lower=self.position_min,
            upper=self.position_max,
            **self.limit_law,
            stiffness=rates["stiffness"] if self.suspension_stiffness is None else self.suspension_stiffness,
            damping=rates["damping"] if self.suspension_damping is None else self.suspension_damping,
        )
        axes = slide, self._lock(), self.free_axis(may_wrap=not self.multi_turn)
        return {"axes": axes, "direction": self.axis, "reference_angle": self.reference_angle, "suspension": suspension}


class SpanSpec(JointSpec):
    """Acts along the line between two separate anchors."""

    separate_anchors: ClassVar = True
    anchor: Point | None = (0.0, 0.0)
    child_anchor: Point | None = (0.0, 0.0)
    length: Amount | None = None

    def _measured(self, parent: Pose, child: Pose) -> dict[str, Any]:
        keys = super()._measured(parent, child)
        span = dist(to_world(parent, keys["anchor"]), to_world(child, keys["child_anchor"]))
        return keys | {"length": span if self.length is None else self.length}


class DistanceSpec(SpanSpec):
    rope: bool = False
    """A rope only pulls."""

    def _measured(self, parent: Pose, child: Pose) -> dict[str, Any]:
        keys = super()._measured(parent, child)
        if keys["length"] < SHORTEST_ROD:
            raise SceneError("is zero; move the anchors apart, or use a 'ball' joint", "length")
        return keys

    def _preset(self, a: End, b: End) -> dict[str, Any]:
        assert self.length is not None
        span = AxisPart(upper=self.length, limit_compliance=self.compliance) if self.rope else self._lock(self.length)
        return {"axes": (span, FREE, FREE), "frame": FrameKind.DISTANCE}


class SpringSpec(SpanSpec):
    sized_by_mass: ClassVar = True
    locks: ClassVar = False
    frequency: Positive = 4.0
    damping_ratio: Amount = 0.5

    def _preset(self, a: End, b: End) -> dict[str, Any]:
        assert self.length is not None
        span = AxisPart(rest=self.length, **spring_rates(self.frequency, self.damping_ratio, reduced_mass(a, b)))
        return {"axes": (span, FREE, FREE), "frame": FrameKind.DISTANCE}


class TendonSpec(Drive, JointSpec):
    """An axis whose position is the distance between two anchors."""

    main_axis: ClassVar = X
    limit_keys: ClassVar = ("length_min", "length_max")
    locks: ClassVar = False
    separate_anchors: ClassVar = True
    anchor: Point | None = (0.0, 0.0)
    child_anchor: Point | None = (0.0, 0.0)
    length_min: Limit = -inf
    length_max: Limit = inf

    def check_compliance(self) -> None:
        if self.compliance:
            raise SceneError("a tendon locks nothing; soften its limits with 'limit_compliance'", "compliance")

    def _preset(self, a: End, b: End) -> dict[str, Any]:
        return {"axes": (self.free_axis(), FREE, FREE), "frame": FrameKind.DISTANCE}


class PulleySpec(JointSpec):
    """A rope runs from each body over a fixed point. The parent's, and `ratio` times the child's, share `length`."""

    separate_anchors: ClassVar = True
    anchor: Point | None = (0.0, 0.0)
    child_anchor: Point | None = (0.0, 0.0)
    entities_collide: bool = True
    ground_anchor: Point
    child_ground_anchor: Point
    ratio: Positive = 1.0
    length: Positive | None = None

    def _measured(self, parent: Pose, child: Pose) -> dict[str, Any]:
        keys = super()._measured(parent, child)
        span = dist(to_world(parent, keys["anchor"]), self.ground_anchor)
        span += self.ratio * dist(to_world(child, keys["child_anchor"]), self.child_ground_anchor)
        if self.length is None and span < SHORTEST_ROD:
            raise SceneError("is zero; move the ground anchors away from the bodies", "length")
        return keys | {"length": self.length or span}

    def _preset(self, a: End, b: End) -> dict[str, Any]:
        assert self.length is not None
        pulley = Pulley(self.ground_anchor, self.child_ground_anchor, self.ratio)
        rope = AxisPart(upper=self.length, limit_compliance=self.compliance)
        return {"axes": (rope, FREE, FREE), "frame": FrameKind.SUM, "pulley": pulley}


class TargetSpec(JointSpec):
    """Pulls `child_anchor` towards `anchor`, the target: a point of the world."""

    spellings: ClassVar = {"target": "anchor", "local_anchor": "child_anchor"}
    locks: ClassVar = False
    separate_anchors: ClassVar = True
    sized_by_mass: ClassVar = True
    parent: Name = WORLD_NAME
    child_anchor: Point | None = (0.0, 0.0)
    max_force: Cap = 1000.0
    frequency: Positive = 5.0
    damping_ratio: Amount = 0.7

    @model_validator(mode="after")
    def _pulls_from_the_world(self) -> Self:
        if self.parent != WORLD_NAME:
            raise SceneError("a target joint has only a child; remove this key, or use a 'spring'", "parent")
        return self

    def _preset(self, a: End, b: End) -> dict[str, Any]:
        pull = AxisPart(**spring_rates(self.frequency, self.damping_ratio, reduced_mass(a, b)))
        return {"axes": (pull, pull, FREE), "frame": FrameKind.FIXED, "max_force": self.max_force, "keeps_awake": True}


class GenericSpec(AlignedSpec):
    axis: Direction = (1.0, 0.0)
    """The direction of x. y is a quarter turn anticlockwise from it."""
    axis_is_local: bool = True
    x: AxisRule = AxisRule(locked=True)
    y: AxisRule = AxisRule(locked=True)
    angle: AxisRule = AxisRule()
    multi_turn: bool = False

    def drives(self) -> dict[int, Drive]:
        return {axis: rule for axis, rule in enumerate((self.x, self.y, self.angle)) if not rule.locked}

    def axis_names(self, name: str) -> dict[int, str]:
        return {axis: getattr(self, AXIS_NAMES[axis]).name or f"{name}.{AXIS_NAMES[axis]}" for axis in self.drives()}

    def with_drive(self, axis: int, **changes: Any) -> Self:
        return self.edited(**{AXIS_NAMES[axis]: getattr(self, AXIS_NAMES[axis]).edited(**changes)})

    def own_constraints(self) -> tuple[OwnConstraint, ...]:
        locks = ((), (ALONG_AXIS,), (ANCHOR,))[self.x.locked + self.y.locked]
        limits = [
            OwnConstraint("AngleLmt" if axis == ANGLE else "LinearLmt", "limit_compliance", ("min", "max"), block)
            for axis, block in enumerate(AXIS_NAMES)
            if getattr(self, block).limits != (-inf, inf)
        ]
        return (*locks, *limits, *([ANGLE_LOCK] if self.angle.locked else []))

    def _preset(self, a: End, b: End) -> dict[str, Any]:
        x, y = (self._lock(rule.rest) if rule.locked else rule.free_axis() for rule in (self.x, self.y))
        turn = self.angle
        angle = self._angle_lock(turn.rest) if turn.locked else turn.free_axis(may_wrap=not self.multi_turn)
        frame = FrameKind.TURNING if self.axis_is_local else FrameKind.FIXED
        return {"axes": (x, y, angle), "direction": self.axis, "frame": frame, "reference_angle": self.reference_angle}


JOINT_TYPES: dict[str, type[JointSpec]] = {
    "revolute": RevoluteSpec,
    "prismatic": PrismaticSpec,
    "ball": BallSpec,
    "weld": WeldSpec,
    "wheel": WheelSpec,
    "distance": DistanceSpec,
    "spring": SpringSpec,
    "tendon": TendonSpec,
    "pulley": PulleySpec,
    "target": TargetSpec,
    "generic": GenericSpec,
}
