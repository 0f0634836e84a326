"""A body, its look and its collision shapes."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import inf
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, WrapSerializer, model_validator

from fx2d_sim.spec import moments, polygons
from fx2d_sim.spec.geometry import Geometry
from fx2d_sim.spec.parts import ALL_CATEGORIES, UNSTATED, BodyKind, BodyPart, Pose, ShapePart, Vector
from fx2d_sim.spec.planar import ORIGIN, composed, shifted
from fx2d_sim.spec.values import (
    Amount,
    Bits,
    Colour,
    ImpedanceCurve,
    Name,
    Number,
    Paint,
    Point,
    Ratio,
    SceneError,
    Spec,
    Triple,
)

Share = Annotated[float, Field(ge=0, le=1)]
Group = Annotated[int, Field(ge=-(2**30), le=2**30)]
LIGHTEST = 1e-15
DEFAULT_ELASTICITY = 0.1


def both_frictions(static: float | None, dynamic: float | None) -> dict[str, float | None]:
    return {
        "static_friction": dynamic if static is None else static,
        "dynamic_friction": static if dynamic is None else dynamic,
    }


def stated_frictions(static: float | None, dynamic: float | None) -> dict[str, float]:
    """As a shape has them."""
    return {key: UNSTATED if value is None else value for key, value in both_frictions(static, dynamic).items()}


def about(center: Vector, pose: Pose) -> Pose:
    """A pose in a body's frame, as seen from its centre of mass."""
    return pose[0] - center[0], pose[1] - center[1], pose[2]


class Physics(Spec):
    spellings: ClassVar = {"velocity_damping": "vel_damping"}
    mass: Amount = 1.0
    inertia: Amount | None = None
    """About the centre of mass. 0 means that the body never turns."""
    center_of_mass: Point | None = (0.0, 0.0)
    """In the body's frame. None takes the centroid of the shapes."""
    gravity_scale: Number = 1.0
    vel_damping: Amount = 0.0
    table_friction: Amount = 0.0
    """For a scene that is seen from above: the coefficient of friction with the table."""
    fluid_box: tuple[Amount, Amount, Amount] | None = None
    """The box that a fluid drags on: its sides along x and y, and its depth. None takes it from the shapes."""
    fluid_box_angle: Number | None = None
    external_forces_enabled: bool = True
    ccd: bool = False
    elasticity: Share | None = None
    """None takes the other surface's, or DEFAULT_ELASTICITY if that states none either."""
    static_friction: Amount | None = None
    dynamic_friction: Amount | None = None
    """One alone stands for both. With neither, a contact takes the other surface's."""
    softness: Amount = 0.0
    softness_damping: Ratio = 1.0
    softness_impedance: ImpedanceCurve | None = None
    soft_mass: Amount = 0.0
    creep: Amount = 0.0
    sensor: bool = False
    category: Bits = 1
    mask: Bits = ALL_CATEGORIES
    group: Group = 0

    @model_validator(mode="after")
    def _fits_float32(self) -> Self:
        for key, value in (("mass", self.mass), ("inertia", self.inertia)):
            if value and value < LIGHTEST:
                raise SceneError(f"should be 0, or at least {LIGHTEST:g}", key)
        return self


class Visual(Spec):
    geometry: Geometry | None = None
    """Left out, the collision shapes are drawn in this style, moved by `pose`."""
    pose: Triple = ORIGIN
    texture: Paint | None = None
    border_color: Colour | None = None
    border_thickness: Amount | None = None


class Collision(Spec):
    """One shape. Its surface keys override those of the body's `physics`."""

    geometry: Geometry
    pose: Triple = ORIGIN
    elasticity: Share | None = None
    static_friction: Amount | None = None
    dynamic_friction: Amount | None = None
    softness: Amount | None = None
    softness_damping: Ratio | None = None
    softness_impedance: ImpedanceCurve | None = None
    soft_mass: Amount | None = None
    creep: Amount | None = None
    sensor: bool | None = None
    category: Bits | None = None
    mask: Bits | None = None
    group: Group | None = None

    @model_validator(mode="after")
    def _terrain_is_level(self) -> Self:
        if self.geometry.terrain and self.pose[2]:
            raise SceneError("a terrain cannot be turned; use a 'chain'", "pose")
        return self

    def pieces(self, physics: Physics, center: Vector) -> list[ShapePart]:
        own, shared = self.__dict__, physics.__dict__
        surface = {key: shared[key] if own[key] is None else own[key] for key in SURFACE}
        surface["elasticity"] = -DEFAULT_ELASTICITY if surface["elasticity"] is None else surface["elasticity"]
        surface |= stated_frictions(surface["static_friction"], surface["dynamic_friction"])
        return self.geometry.pieces(about(center, self.pose), **surface)


SURFACE = tuple(key for key in Collision.model_fields if key in Physics.model_fields)


def moments_of(shapes: Iterable[Collision | Visual]) -> moments.Moments | None:
    """About the body's origin, over the shapes' areas, or along their lines if they have no area."""
    solids, lines = [], []
    for shape in shapes:
        geometry = shape.geometry
        if geometry is None or geometry.plane or geometry.terrain:
            continue
        points, radius = geometry.outline()
        if geometry.edge or geometry.chain:
            lines += [moments.placed(moments.of_line(*ends), *shape.pose) for ends in pairwise(points)]
        else:
            solids.append(moments.placed(polygons.area_moments(points, radius), *shape.pose))
    total = moments.total(solids or lines) if solids or lines else None
    return total if total and total.size > 0 else None


def _listed(value: Any) -> Any:
    return () if value is None else value if isinstance(value, list | tuple) else (value,)


def _unlisted(values: tuple[Any, ...], serialise: Any) -> Any:
    return serialise(values)[0] if len(values) == 1 else serialise(values)


class EntitySpec(Spec):
    pose: Triple = ORIGIN
    """Of the body's frame."""
    init_velocity: Triple = ORIGIN
    """Of the centre of mass."""
    enabled: bool = True
    physics: Physics = Physics()
    visual: Annotated[tuple[Visual, ...], BeforeValidator(_listed), WrapSerializer(_unlisted)] = ()
    collision: Annotated[tuple[Collision, ...], BeforeValidator(_listed), WrapSerializer(_unlisted)] = ()
    sites: dict[Name, Point] = Field(default_factory=dict)
    """Named points of the body's frame."""

    @model_validator(mode="after")
    def _ground_stays_put(self) -> Self:
        for shape in self.collision:
            if (shape.geometry.plane or shape.geometry.terrain) and self.kind is BodyKind.DYNAMIC:
                raise SceneError("a plane or terrain cannot belong to a dynamic body; set mass to 0", "physics", "mass")
            if shape.geometry.terrain and (self.pose[2] or self.init_velocity[2]):
                raise SceneError("a terrain cannot be turned; use a 'chain'", "pose")
        return self

    @property
    def kind(self) -> BodyKind:
        physics = self.physics
        if self.enabled and physics.mass and physics.external_forces_enabled:
            return BodyKind.DYNAMIC
        moves = any(self.init_velocity) or (physics.mass and physics.gravity_scale)
        return BodyKind.KINEMATIC if self.enabled and moves else BodyKind.STATIC

    @property
    def center(self) -> Vector:
        """The centre of mass, in the body's frame."""
        center = self.physics.center_of_mass
        if center == (0.0, 0.0) or any(shape.geometry.terrain for shape in self.collision):
            return 0.0, 0.0  # A terrain neither turns nor is pushed, and its heights are measured from the frame.
        return center or (spread.centroid if (spread := self._moments()) else (0.0, 0.0))

    @property
    def inertia(self) -> float:
        """About the centre of mass."""
        return self.physics.mass * self.gyration if self.physics.inertia is None else self.physics.inertia

    @property
    def gyration(self) -> float:
        """The inertia of each kg, by its shapes."""
        return 1.0 if (spread := self._moments()) is None else spread.gyration_about(self.center)

    def massive_shapes(self) -> Sequence[Collision | Visual]:
        """Those over which its mass is spread."""
        return next(filter(moments_of, self._shape_groups()), ())

    def _moments(self) -> moments.Moments | None:
        return next(filter(None, map(moments_of, self._shape_groups())), None)

    def _shape_groups(self) -> tuple[Sequence[Collision | Visual], ...]:
        """The solid collision shapes, or failing those the sensors, or failing those the visual shapes."""
        solid = [each for each in self.collision if not (self.physics.sensor if each.sensor is None else each.sensor)]
        return solid, self.collision, self.visual

    def drawn_shapes(self) -> list[tuple[Geometry, Pose, Visual]]:
        """A style with no geometry of its own goes on the collision shapes, as does the default style."""
        return [
            (shape.geometry, shape.pose if shape is style else composed(style.pose, shape.pose), style)
            for style in (self.visual or (Visual(),)) * self.enabled
            for shape in ((style,) if style.geometry else self.collision)
            if shape.geometry
        ]

    def part(self) -> BodyPart:
        physics, kind, center = self.physics, self.kind, self.center
        shapes = self.collision if self.enabled else ()
        return BodyPart(
            pose=shifted(self.pose, center) if any(center) else self.pose,
            velocity=self.init_velocity if self.enabled else ORIGIN,
            kind=kind,
            mass=physics.mass,
            inertia=self.inertia or inf,
            gravity_scale=physics.gravity_scale if physics.mass and self.enabled else 0.0,
            damping=physics.vel_damping,
            shapes=tuple(piece for shape in shapes for piece in shape.pieces(physics, center)),
            center=center,
            table_friction=physics.table_friction,
        )
