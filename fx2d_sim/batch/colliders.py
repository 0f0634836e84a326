"""A blueprint's shapes as table rows."""

from dataclasses import dataclass, field
from functools import lru_cache
from itertools import starmap
from math import ceil, hypot
from typing import Any

from fx2d_sim.description.parts import MAX_VERTICES, Blueprint, BodyKind, ShapeKind, ShapePart, Vector
from fx2d_sim.kernels.tables import NONE

WALLS = 2**30
"""The category of a bounded scene's walls and of the body centres that they stop."""
PLANE_REACH = 100.0
"""m: how far along a turning plane its speed is allowed for."""
TERRAIN_MARGIN = 0.02

Corner = tuple[float, float, float, float]


@lru_cache(maxsize=4096)
def hull_corners(vertices: tuple[Vector, ...]) -> tuple[Corner, ...]:
    """Each vertex with the outward normal of the side that starts at it."""
    if not 1 <= len(vertices) <= MAX_VERTICES:
        raise ValueError(f"a convex shape has 1 to {MAX_VERTICES} vertices, not {len(vertices)}")
    corners = []
    for (x, y), (next_x, next_y) in zip(vertices, vertices[1:] + vertices[:1], strict=True):
        length = hypot(next_x - x, next_y - y) or 1.0
        corners.append((x, y, (next_y - y) / length, (x - next_x) / length))
    return tuple(corners)


def reach_of(shape: ShapePart) -> float:
    return PLANE_REACH if shape.kind == ShapeKind.PLANE else max(starmap(hypot, shape.vertices))


def _spacing(terrain: ShapePart) -> float:
    return (terrain.vertices[-1][0] - terrain.vertices[0][0]) / (len(terrain.vertices) - 1)


@dataclass
class Colliders:
    """The blueprint's own shapes come first, body by body; then pieces of terrain, walls and centres."""

    infos: list[dict[str, Any]] = field(default_factory=list)
    shapes: list[tuple[float, ...]] = field(default_factory=list)
    vertices: list[Corner] = field(default_factory=list)
    heights: list[float] = field(default_factory=list)
    first_shape: list[int] = field(default_factory=list)
    """Per body, and then the number of the blueprint's own shapes."""

    def _seam(self, vertex: Vector | None) -> int:
        if vertex is None:
            return NONE
        self.vertices.append((*vertex, 0.0, 0.0))
        return len(self.vertices) - 1

    def add(self, body: int, shape: ShapePart, spacing: float = 0.0, is_centre: bool = False) -> None:
        reach, count, chained = reach_of(shape), len(shape.vertices), bool(shape.before or shape.after)
        info = {
            "body": body,
            "kind": shape.kind,
            "source": len(self.infos),
            "first_vertex": len(self.vertices),
            "vertex_count": count,
            "leads": 2 if shape.kind != ShapeKind.HULL else chained,
            "has_area": shape.radius > 0
            or shape.kind == ShapeKind.PLANE
            or (shape.kind == ShapeKind.HULL and count > 2),
            "is_centre": is_centre,
            "sensor": shape.sensor,
            "category": shape.category,
            "mask": shape.mask,
            "group": shape.group,
            "first_height": len(self.heights),
            "height_count": 0,
            "piece": 0,
            "span": 0,
        }
        if shape.kind == ShapeKind.HULL:
            self.vertices += hull_corners(shape.vertices)
            if spacing:
                info["span"] = ceil(2 * (reach + shape.radius + TERRAIN_MARGIN) / spacing + 0.5) + 1
        elif shape.kind == ShapeKind.PLANE:
            self.vertices.append((*shape.vertices[0], *shape.normal))
        else:
            info.update(vertex_count=2, height_count=count)
            self.vertices += [(shape.vertices[0][0], 0.0, 0.0, 0.0), (_spacing(shape), 0.0, 0.0, 0.0)]
            self.heights += [y for _, y in shape.vertices]
        # The end of a chain is its own neighbour, which hides nothing.
        info["before"] = self._seam(shape.before or shape.vertices[0] if chained else None)
        info["after"] = self._seam(shape.after or shape.vertices[-1] if chained else None)
        self.infos.append(info)
        surface = shape.elasticity, shape.static_friction, shape.dynamic_friction
        self.shapes.append((shape.radius, reach, *surface, shape.softness, shape.soft_mass, shape.creep))


def list_colliders(blueprint: Blueprint) -> Colliders:
    colliders, bodies = Colliders(), blueprint.bodies
    terrains = [shape for body in bodies for shape in body.shapes if shape.kind == ShapeKind.TERRAIN]
    spacing = min(map(_spacing, terrains), default=0.0)
    for index, body in enumerate(bodies):
        colliders.first_shape.append(len(colliders.infos))
        for shape in body.shapes:
            colliders.add(index, shape, 0.0 if body.kind == BodyKind.STATIC else spacing)
    colliders.first_shape.append(len(colliders.infos))

    pieces = max((info["span"] for info in colliders.infos), default=0)
    for info in [info for info in colliders.infos if info["kind"] == ShapeKind.TERRAIN]:
        colliders.infos += [{**info, "piece": piece} for piece in range(1, pieces)]
        colliders.shapes += [colliders.shapes[info["source"]]] * max(pieces - 1, 0)

    if blueprint.size:
        origin, corner = (0.0, 0.0), blueprint.size
        for point, normal in (origin, (1.0, 0.0)), (origin, (0.0, 1.0)), (corner, (-1.0, 0.0)), (corner, (0.0, -1.0)):
            colliders.add(len(bodies), ShapePart((point,), 0.0, ShapeKind.PLANE, normal, category=WALLS, mask=WALLS))
        for index, body in enumerate(bodies):
            if body.kind == BodyKind.DYNAMIC:
                elasticity = body.shapes[0].elasticity if body.shapes else 0.0
                centre = ShapePart((origin,), elasticity=elasticity, category=WALLS, mask=WALLS)
                colliders.add(index, centre, is_centre=True)
    return colliders
