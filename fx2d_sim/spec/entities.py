"""A body, its look and its collision shapes."""

from math import inf
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, WrapSerializer, model_validator

from fx2d_sim.spec.geometry import Geometry, inertia_per_kg
from fx2d_sim.spec.parts import ALL_CATEGORIES, BodyKind, BodyPart, ShapeKind, ShapePart
from fx2d_sim.spec.planar import ORIGIN
from fx2d_sim.spec.values import Amount, Bits, Colour, Number, Paint, SceneError, Spec, Triple

Share = Annotated[float, Field(ge=0, le=1)]
Group = Annotated[int, Field(ge=-(2**30), le=2**30)]
LIGHTEST = 1e-15


class Physics(Spec):
    spellings: ClassVar = {"velocity_damping": "vel_damping"}
    mass: Amount = 1.0
    inertia: Amount | None = None
    """0 means that the body never turns."""
    gravity_scale: Number = 1.0
    vel_damping: Amount = 0.0
    external_forces_enabled: bool = True
    ccd: bool = False
    elasticity: Share = 0.1
    static_friction: Amount = 0.0
    dynamic_friction: Amount = 0.0
    softness: Amount = 0.0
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
    """Left out, the collision shapes are drawn in this style."""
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

    def pieces(self, physics: Physics) -> list[ShapePart]:
        own, shared = self.__dict__, physics.__dict__
        return self.geometry.pieces(
            self.pose, **{key: shared[key] if own[key] is None else own[key] for key in SURFACE}
        )


SURFACE = tuple(key for key in Collision.model_fields if key in Physics.model_fields)


def _listed(value: Any) -> Any:
    return () if value is None else value if isinstance(value, list | tuple) else (value,)


def _unlisted(values: tuple[Any, ...], serialise: Any) -> Any:
    return serialise(values)[0] if len(values) == 1 else serialise(values)


class EntitySpec(Spec):
    pose: Triple = ORIGIN
    """Of the centre of mass."""
    init_velocity: Triple = ORIGIN
    enabled: bool = True
    physics: Physics = Physics()
    visual: Annotated[tuple[Visual, ...], BeforeValidator(_listed), WrapSerializer(_unlisted)] = ()
    collision: Annotated[tuple[Collision, ...], BeforeValidator(_listed), WrapSerializer(_unlisted)] = ()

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
    def inertia(self) -> float:
        if self.physics.inertia is not None:
            return self.physics.inertia
        for shapes in (self.visual, self.collision):
            pieces = (piece for shape in shapes if shape.geometry for piece in shape.geometry.pieces(shape.pose))
            if per_kg := inertia_per_kg(piece for piece in pieces if piece.kind is ShapeKind.HULL):
                return self.physics.mass * per_kg
        return self.physics.mass

    def part(self) -> BodyPart:
        physics, kind = self.physics, self.kind
        return BodyPart(
            pose=self.pose,
            velocity=self.init_velocity if self.enabled else ORIGIN,
            kind=kind,
            mass=physics.mass,
            inertia=self.inertia or inf,
            gravity_scale=physics.gravity_scale if physics.mass and self.enabled else 0.0,
            damping=physics.vel_damping,
            shapes=tuple(piece for shape in self.collision for piece in shape.pieces(physics)) if self.enabled else (),
        )
