"""How a shape's area is spread: what its centroid and its inertia follow from. Points may be traced values."""

from collections.abc import Iterable, Sequence
from math import pi
from typing import NamedTuple

import numpy as np

from fx2d_sim.spec.parts import Vector
from fx2d_sim.spec.planar import cross, dot, rotated, sides


class Moments(NamedTuple):
    """The integrals of 1, x, y and x² + y², over an area or along a line."""

    size: float
    x: float
    y: float
    polar: float

    @property
    def centroid(self) -> Vector:
        return self.x / self.size, self.y / self.size

    def gyration_about(self, point: Vector) -> float:
        """The square of the radius of gyration, which is the inertia of each kg."""
        return placed(self, -point[0], -point[1], 0.0).polar / self.size


def total(moments: Iterable[Moments]) -> Moments:
    return Moments(*map(sum, zip(*moments, strict=True)))


def _distance(a: Vector, b: Vector) -> float:
    return ((b[0] - a[0]) ** 2 + (b[1] - a[1]) ** 2) ** 0.5


def of_line(a: Vector, b: Vector) -> Moments:
    length = _distance(a, b)
    polar = length * (dot(a, a) + dot(a, b) + dot(b, b)) / 3
    return Moments(length, length * (a[0] + b[0]) / 2, length * (a[1] + b[1]) / 2, polar)


def of_area(ring: Sequence[Vector], radius: float = 0.0) -> Moments:
    """Of an anticlockwise ring grown by `radius`. If it is concave, that is exact only with no radius.

    The parts are a triangle from the origin to each side, a strip along each side, and a sector at each corner.
    """
    if len(ring) == 1:
        area, (x, y) = pi * radius**2, ring[0]
        return Moments(area, area * x, area * y, area * (radius**2 / 2 + x * x + y * y))
    parts = [_of_triangle(a, b) for a, b in sides(ring)]
    steps = [(b[0] - a[0], b[1] - a[1], _distance(a, b)) for a, b in sides(ring)] if radius else []
    normals = [(y / length, -x / length) for x, y, length in steps]
    for number, (a, b) in enumerate(sides(ring) if radius else ()):
        (before, normal), length = (normals[number - 1], normals[number]), steps[number][2]
        x, y = (a[0] + b[0] + radius * normal[0]) / 2, (a[1] + b[1] + radius * normal[1]) / 2
        turn = pi if len(ring) == 2 else np.arctan2(cross(before, normal), dot(before, normal))
        strip, sector = length * radius, turn * radius**2 / 2
        parts.append(Moments(strip, strip * x, strip * y, strip * ((length**2 + radius**2) / 12 + x * x + y * y)))
        about_corner = radius**3 / 3 * (normal[1] - before[1]), radius**3 / 3 * (before[0] - normal[0])
        polar = sector * (radius**2 / 2 + dot(a, a)) + 2 * dot(a, about_corner)
        parts.append(Moments(sector, sector * a[0] + about_corner[0], sector * a[1] + about_corner[1], polar))
    return total(parts)


def _of_triangle(a: Vector, b: Vector) -> Moments:
    area = cross(a, b) / 2
    polar = area * (dot(a, a) + dot(a, b) + dot(b, b)) / 6
    return Moments(area, area * (a[0] + b[0]) / 3, area * (a[1] + b[1]) / 3, polar)


def placed(moments: Moments, x: float, y: float, angle: float) -> Moments:
    """Turned about the origin and then moved, by the parallel axis theorem."""
    size, (u, v) = moments.size, rotated((moments.x, moments.y), angle)
    return Moments(size, u + size * x, v + size * y, moments.polar + 2 * (x * u + y * v) + size * (x * x + y * y))
