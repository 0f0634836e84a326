"""Shapes as people write them, their convex pieces, and how their area is spread."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import atan2, cos, dist, hypot, pi, sin, tau
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, Field, model_validator

from fx2d_sim.spec.parts import MAX_VERTICES, Pose, ShapeKind, ShapePart, Vector
from fx2d_sim.spec.planar import ORIGIN, cross, dot, rotated, sides, to_world
from fx2d_sim.spec.values import Amount, Direction, Number, Point, Positive, SceneError, Spec

MAX_CHAIN_POINTS = 100_000
SHORTEST_SIDE = 1e-6


def _distinct(points: tuple[Vector, ...]) -> tuple[Vector, ...]:
    for number, (a, b) in enumerate(pairwise(points), 1):
        if dist(a, b) < SHORTEST_SIDE:
            raise SceneError("repeats the point before it; remove one of them", number)
    return points


def _turns(ring: Sequence[Vector]) -> list[float]:
    """How far the outline turns left at each vertex."""
    steps = [(b[0] - a[0], b[1] - a[1]) for a, b in sides(ring)]
    return [atan2(cross(a, b), dot(a, b)) for a, b in sides([steps[-1], *steps[:-1]])]


def _convex(points: tuple[Vector, ...]) -> tuple[Vector, ...]:
    ring = points[:-1] if dist(points[0], points[-1]) < SHORTEST_SIDE else points
    turns = _turns(_distinct(ring))
    if len(ring) < 3 or max(map(abs, turns)) > pi - 1e-9:
        raise SceneError("has no area, or doubles back on itself; for a line use 'edge' or 'chain'")
    if abs(abs(sum(turns)) - tau) > 1e-6:
        raise SceneError("crosses itself; list the corners in order around the outline")
    for number, turn in enumerate(turns):
        if turn * sum(turns) < -1e-6:
            raise SceneError("the polygon is concave here; split it into a list of convex shapes", number)
    return ring


class Capsule(Spec):
    """Round ends whose centres are `length` apart along x, or lie at `start` and `end`."""

    spellings: ClassVar = {"from": "start", "to": "end"}
    radius: Positive
    length: Amount | None = None
    start: Point | None = None
    end: Point | None = None

    @classmethod
    def _expand(cls, data: Any) -> Any:
        if not isinstance(data, list | tuple):
            return data
        if len(data) != 2:
            raise SceneError("should be [length, radius]")
        return {"length": data[0], "radius": data[1]}

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if not (self.start is None) == (self.end is None) == (self.length is not None):
            raise SceneError("needs either 'length', or both 'from' and 'to'")
        return self

    def core(self) -> tuple[Vector, ...]:
        half = (self.length or 0.0) / 2
        start, end = self.start or (-half, 0.0), self.end or (half, 0.0)
        return (start, end) if dist(start, end) >= SHORTEST_SIDE else (start,)


class Terrain(Spec):
    """Ground through evenly spaced heights, the first at x = `start`. `count` alone makes it flat."""

    heights: Annotated[tuple[Number, ...], Field(min_length=2, max_length=MAX_CHAIN_POINTS)] | None = None
    count: Annotated[int, Field(ge=2, le=MAX_CHAIN_POINTS)] | None = None
    spacing: Annotated[Positive, Field(ge=SHORTEST_SIDE)]
    start: Number = 0.0

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if (self.heights is None) == (self.count is None):
            raise SceneError("needs either 'heights' or 'count'")
        return self

    def points(self) -> tuple[Vector, ...]:
        heights = self.heights or (0.0,) * (self.count or 0)
        return tuple((self.start + number * self.spacing, height) for number, height in enumerate(heights))


Polygon = Annotated[tuple[Point, ...], Field(min_length=3, max_length=MAX_VERTICES), AfterValidator(_convex)]
Chain = Annotated[tuple[Point, ...], Field(min_length=2, max_length=MAX_CHAIN_POINTS), AfterValidator(_distinct)]
Side = Annotated[Positive, Field(ge=SHORTEST_SIDE)]
KINDS = ("circle", "rectangle", "capsule", "polygon", "edge", "chain", "plane", "terrain")


class Geometry(Spec):
    """Exactly one shape."""

    circle: Positive | None = None
    rectangle: tuple[Side, Side] | None = None
    capsule: Capsule | None = None
    polygon: Polygon | None = None
    edge: Annotated[tuple[Point, Point], AfterValidator(_distinct)] | None = None
    chain: Chain | None = None
    plane: Direction | None = None
    """The outward normal."""
    terrain: Terrain | None = None
    radius: Amount = 0.0
    """Grows a rectangle or polygon on every side, which rounds its corners."""

    @classmethod
    def _expand(cls, data: Any) -> Any:
        bare_plane = isinstance(data, dict) and data.keys() == {"plane"} and _means_yes(data["plane"])
        return {"plane": (0.0, 1.0)} if bare_plane or (isinstance(data, str) and data == "plane") else data

    @model_validator(mode="after")
    def _is_one_shape(self) -> Self:
        given = [kind for kind in KINDS if self.__dict__[kind] is not None]
        if not given:
            raise SceneError("needs a shape; use one of " + ", ".join(KINDS))
        if len(given) > 1:
            raise SceneError(f"is a second shape beside '{given[0]}'; make 'collision' or 'visual' a list", given[1])
        if self.radius and given[0] not in ("rectangle", "polygon"):
            raise SceneError(f"rounds only a rectangle or a polygon; remove it from this {given[0]}", "radius")
        return self

    def outline(self, pose: Pose = ORIGIN) -> tuple[tuple[Vector, ...], float]:
        """The vertices, placed at `pose`, and the radius that grows them. A closed outline is anticlockwise."""
        radius = self.circle or (self.capsule.radius if self.capsule else self.radius)
        if self.rectangle:
            x, y = self.rectangle[0] / 2, self.rectangle[1] / 2
            points: tuple[Vector, ...] = ((-x, -y), (x, -y), (x, y), (-x, y))
        elif self.polygon:
            x, y = (sum(values) / len(values) for values in zip(*self.polygon, strict=True))
            turns = _turns(self.polygon)
            corners = [point for point, turn in zip(self.polygon, turns, strict=True) if abs(turn) > 1e-6]
            points = tuple((px - x, py - y) for px, py in corners[:: 1 if sum(turns) > 0 else -1])
        elif self.capsule:
            points = self.capsule.core()
        elif self.terrain:
            points = self.terrain.points()
        else:
            points = self.edge or self.chain or ((0.0, 0.0),)
        return points if pose == ORIGIN else tuple(to_world(pose, point) for point in points), radius

    def pieces(self, pose: Pose = ORIGIN, **surface: Any) -> list[ShapePart]:
        points, radius = self.outline(pose)
        if self.plane:
            return [ShapePart(points, kind=ShapeKind.PLANE, normal=rotated(self.plane, pose[2]), **surface)]
        if self.terrain:
            return [ShapePart(points, kind=ShapeKind.TERRAIN, **surface)]
        if not self.chain:
            return [ShapePart(points, radius, **surface)]
        closed = len(points) > 3 and dist(points[0], points[-1]) < SHORTEST_SIDE
        around = (points[-2], *points, points[1]) if closed else (None, *points, None)
        return [
            ShapePart(segment, before=around[number], after=around[number + 3], **surface)
            for number, segment in enumerate(pairwise(points))
        ]


def _means_yes(value: Any) -> bool:
    return value is None or value is True or str(value).lower() in ("true", "yes", "on", "{}", "[]")


def _area_and_moment(core: Sequence[Vector], radius: float) -> tuple[float, float]:
    """Of a convex core grown by `radius`: triangles to the origin, a strip on each side, a sector at each corner."""
    area = moment = 0.0
    if len(core) == 1:
        area = pi * radius**2
        return area, area * (radius**2 / 2 + dot(core[0], core[0]))
    for a, b in sides(core):
        area += cross(a, b) / 2
        moment += cross(a, b) * (dot(a, a) + dot(a, b) + dot(b, b)) / 12
    if not radius:
        return area, moment
    for (a, b), turn in zip(sides(core), map(abs, _turns(core)), strict=True):
        length, outward = dist(a, b), atan2(a[0] - b[0], b[1] - a[1])
        middle = hypot((a[0] + b[0] + radius * cos(outward)) / 2, (a[1] + b[1] + radius * sin(outward)) / 2)
        strip, sector = length * radius, turn * radius**2 / 2
        sector_first_moment = rotated((2 / 3 * radius**3 * sin(turn / 2), 0.0), outward - turn / 2)
        area += strip + sector
        moment += strip * ((length**2 + radius**2) / 12 + middle**2)
        moment += sector * (radius**2 / 2 + dot(a, a)) + 2 * dot(a, sector_first_moment)
    return area, moment


def inertia_per_kg(pieces: Iterable[ShapePart]) -> float | None:
    """About the origin, with mass spread evenly over the area, or along the lines if there is no area."""
    solids, wires = [], []
    for piece in pieces:
        if piece.radius or len(piece.vertices) > 2:
            solids.append(_area_and_moment(piece.vertices, piece.radius))
        elif len(piece.vertices) == 2:
            a, b = piece.vertices
            wires.append((dist(a, b), dist(a, b) * (dot(a, a) + dot(a, b) + dot(b, b)) / 3))
    weight = sum(weight for weight, _ in solids or wires)
    return sum(moment for _, moment in solids or wires) / weight if weight > 0 else None
