"""A still fluid, and the drag that it gives each body, as if the body were a box of sides x, y and z.

With density ρ, viscosity μ and d = (x + y + z) / 3, along the side x and about z:

    force = -3 π d μ u - ρ y z |u| u / 2          torque = -π d³ μ ω - ρ z (x⁴ + y⁴) |ω| ω / 64

Source: the inertia-based fluid model in MuJoCo's documentation.
"""

from collections.abc import Iterable
from math import atan2, dist, pi
from typing import Any

import numpy as np

from fx2d_sim.spec.entities import EntitySpec
from fx2d_sim.spec.parts import BodyKind, DragPart, Pose, Vector
from fx2d_sim.spec.planar import rotated
from fx2d_sim.spec.values import Amount, Spec


class Fluid(Spec):
    density: Amount = 0.0
    viscosity: Amount = 0.0

    def drags(self, entities: Iterable[EntitySpec]) -> tuple[DragPart, ...]:
        return tuple(self.drag(*box_of(each)) for each in entities) if self.density or self.viscosity else ()

    def drag(self, sides: Pose, angle: float) -> DragPart:
        x, y, z = sides
        stokes, half = pi * self.viscosity * (x + y + z), self.density * z / 2
        return DragPart(
            angle, (stokes, stokes, stokes * (x + y + z) ** 2 / 27), (half * y, half * x, half * (x**4 + y**4) / 32)
        )


def box_of(entity: EntitySpec, scale: Any = 1.0, stretch: tuple[Any, Any] | None = None) -> tuple[Pose, float]:
    """The sides and the angle, for a body that is made larger by these factors. They may be traced values."""
    physics, outlines = entity.physics, [shape.geometry.outline(shape.pose) for shape in _outlined(entity)]
    (wide, tall), stated = stretch or (1.0, 1.0), physics.fluid_box is not None
    if not (stated or outlines):
        side = (6 * entity.inertia / physics.mass) ** 0.5 if entity.kind is BodyKind.DYNAMIC else 0.0
        (x, y, z), angle, scale = (side, side, side), 0.0, 1.0
    elif not stated and len(outlines) == 1 and len(outlines[0][0]) <= 2:
        points, radius = outlines[0]
        u, v = wide * (points[-1][0] - points[0][0]), tall * (points[-1][1] - points[0][1])
        (x, y, z), angle = _box_of_capsule((u * u + v * v) ** 0.5, radius), np.arctan2(v, u)
    else:
        (x, y, z), angle = (physics.fluid_box, 0.0) if physics.fluid_box else _envelope(outlines)
        if stretch:
            cos, sin = rotated((1.0, 0.0), angle if physics.fluid_box_angle is None else physics.fluid_box_angle)
            x, y = x * np.hypot(wide * cos, tall * sin), y * np.hypot(wide * sin, tall * cos)
            z, angle = z if stated else np.minimum(x, y), np.arctan2(tall * sin, wide * cos)
    return (scale * x, scale * y, scale * z), angle if physics.fluid_box_angle is None else physics.fluid_box_angle


def _outlined(entity: EntitySpec) -> list[Any]:
    return [] if entity.physics.fluid_box else [shape for shape in entity.massive_shapes() if shape.geometry]


def _envelope(outlines: list[tuple[tuple[Vector, ...], float]]) -> tuple[Pose, float]:
    """A body is taken to be as deep as it is narrow."""
    from shapely import MultiPoint, oriented_envelope, union_all

    hulls = [MultiPoint(points).convex_hull.buffer(radius or 1e-12) for points, radius in outlines]
    first, second, third = oriented_envelope(union_all(hulls)).exterior.coords[:3]
    x, y = dist(first, second), dist(second, third)
    return (x, y, min(x, y)), atan2(second[1] - first[1], second[0] - first[0])


def _box_of_capsule(length: float, radius: float) -> Pose:
    """The box that has the inertia of a solid capsule or ball in space: each side is √(12 × its mean square)."""
    ends = 4 * radius / (4 * radius + 3 * length)
    along = (1 - ends) * length**2 / 12 + ends * (radius**2 / 5 + length**2 / 4 + 3 * length * radius / 8)
    across = (12 * radius**2 * ((1 - ends) / 4 + ends / 5)) ** 0.5
    return (12 * along) ** 0.5, across, across
