"""Shapes as people write them, and their convex pieces."""

from itertools import pairwise
from math import dist
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, Field, model_validator

from fx2d_sim.spec import polygons
from fx2d_sim.spec.parts import MAX_VERTICES, Pose, ShapeKind, ShapePart, Vector
from fx2d_sim.spec.planar import ORIGIN, rotated, to_world
from fx2d_sim.spec.values import Amount, Direction, Number, Point, Positive, SceneError, Spec

MAX_CHAIN_POINTS = 100_000
SHORTEST_SIDE = 1e-6


def _distinct(points: tuple[Vector, ...]) -> tuple[Vector, ...]:
    for number, (a, b) in enumerate(pairwise(points), 1):
        if dist(a, b) < SHORTEST_SIDE:
            raise SceneError("repeats the point before it; remove one of them", number)
    return points


def _simple(points: tuple[Vector, ...]) -> tuple[Vector, ...]:
    ring = points[:-1] if dist(points[0], points[-1]) < SHORTEST_SIDE else points
    polygons.check_simple(_distinct(ring))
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


Polygon = Annotated[tuple[Point, ...], Field(min_length=3, max_length=MAX_VERTICES), AfterValidator(_simple)]
Chain = Annotated[tuple[Point, ...], Field(min_length=2, max_length=MAX_CHAIN_POINTS), AfterValidator(_distinct)]
Side = Annotated[Positive, Field(ge=SHORTEST_SIDE)]
KINDS = ("circle", "rectangle", "capsule", "polygon", "edge", "chain", "plane", "terrain")


class Geometry(Spec):
    """Exactly one shape."""

    circle: Positive | None = None
    rectangle: tuple[Side, Side] | None = None
    capsule: Capsule | None = None
    polygon: Polygon | None = None
    """Convex or not. It is moved so that its centroid is at the shape's pose."""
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
            points = polygons.centred(self.polygon, radius)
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
        if self.polygon and not polygons.is_convex(ring := polygons.centred(self.polygon, radius)):
            return [
                ShapePart(tuple(to_world(pose, point) for point in piece), radius, whole=points, **surface)
                for piece in polygons.convex_pieces(ring)
            ]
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
