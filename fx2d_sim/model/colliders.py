"""A blueprint's shapes as table rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate, chain, starmap
from math import hypot
from struct import pack
from typing import Any, NamedTuple

import numpy as np

from fx2d_sim.kernels.constants import FAR, MOST_GROWTH, PLANE_REACH, REFERENCE_SIZE, TERRAIN_MARGIN
from fx2d_sim.kernels.data.state import Shape, Vertex
from fx2d_sim.kernels.data.tables import DYNAMIC, HULL, NONE, PLANE, STATIC, TERRAIN, ShapeInfo
from fx2d_sim.model.parameters import Rows, copy_fields
from fx2d_sim.spec.parts import MAX_VERTICES, Blueprint, BodyPart, ShapeKind, ShapePart, Vector

WALLS = 2**30
"""The category of a bounded scene's walls and of the body centres that they stop."""
SHAPE_FIELDS = "radius elasticity static_friction dynamic_friction softness soft_mass creep softness_damping"

Outline = tuple[bytes, float, float]
"""A shape's rows of `vertices`, its reach, and half the least width of its core."""


class Colliders(NamedTuple):
    """The blueprint's own shapes come first, body by body; then pieces of terrain, walls, centres and outlines.

    An outline is the whole of a concave polygon, which only rays meet.
    """

    infos: Rows
    shapes: Rows
    vertices: Rows
    heights: list[float]
    first_shape: list[int]
    """Per body, and then the number of the blueprint's own shapes."""
    curves: dict[Any, int]
    """The rows of `impedances` so far."""


def hull_corners(vertices: tuple[Vector, ...]) -> list[tuple[float, ...]]:
    """Each vertex with the outward normal of the side that starts at it."""
    if not 1 <= len(vertices) <= MAX_VERTICES:
        raise ValueError(f"a convex shape has 1 to {MAX_VERTICES} vertices, not {len(vertices)}")
    corners: list[tuple[float, ...]] = []
    for (x, y), (next_x, next_y) in zip(vertices, vertices[1:] + vertices[:1], strict=True):
        length = hypot(next_x - x, next_y - y) or 1.0
        corners.append((x, y, (next_y - y) / length, (x - next_x) / length))
    return corners


def reach_of(vertices: tuple[Vector, ...]) -> float:
    return max(starmap(hypot, vertices))


def _half_width(vertices: tuple[Vector, ...]) -> float:
    if len(vertices) < 3:
        return 0.0
    corners = hull_corners(vertices)
    return min(max((x - u) * nx + (y - v) * ny for u, v in vertices) for x, y, nx, ny in corners) / 2


def _spacing(terrain: ShapePart) -> float:
    return (terrain.vertices[-1][0] - terrain.vertices[0][0]) / (len(terrain.vertices) - 1)


def _packed(corners: Sequence[tuple[float, ...]]) -> bytes:
    return pack(f"{4 * len(corners)}f", *chain(*corners))


@lru_cache(maxsize=4096)
def _hull_outline(vertices: tuple[Vector, ...], before: Vector | None, after: Vector | None) -> Outline:
    # The end of a chain is its own neighbour, which hides nothing.
    seams = (before or vertices[0], after or vertices[-1]) if before or after else ()
    return (
        _packed(hull_corners(vertices) + [(*seam, 0.0, 0.0) for seam in seams]),
        reach_of(vertices),
        _half_width(vertices),
    )


def _outline(shape: ShapePart) -> Outline:
    if shape.kind == HULL:
        return _hull_outline(shape.vertices, shape.before, shape.after)
    if shape.kind == PLANE:
        return _packed([(*shape.vertices[0], *shape.normal)]), PLANE_REACH, FAR
    return (
        _packed([(shape.vertices[0][0], 0.0, 0.0, 0.0), (_spacing(shape), 0.0, 0.0, 0.0)]),
        reach_of(shape.vertices),
        0.0,
    )


@lru_cache(maxsize=4096)
def _centre(elasticity: float) -> ShapePart:
    return ShapePart(((0.0, 0.0),), elasticity=elasticity, category=WALLS, mask=WALLS)


def _list_shapes(blueprint: Blueprint) -> tuple[list[ShapePart], list[int], list[int]]:
    """The shapes, the body of each, and `first_shape`."""
    bodies = blueprint.bodies
    shapes, counts = [shape for body in bodies for shape in body.shapes], [len(body.shapes) for body in bodies]
    owners = np.arange(len(bodies)).repeat(counts).tolist()
    if blueprint.size:
        origin, corner = (0.0, 0.0), blueprint.size
        for point, normal in (origin, (1.0, 0.0)), (origin, (0.0, 1.0)), (corner, (-1.0, 0.0)), (corner, (0.0, -1.0)):
            shapes.append(ShapePart((point,), 0.0, ShapeKind.PLANE, normal, category=WALLS, mask=WALLS))
            owners.append(len(bodies))
        for index, body in enumerate(bodies):
            if body.kind == DYNAMIC:
                shapes.append(_centre(body.shapes[0].elasticity if body.shapes else 0.0))
                owners.append(index)
    outlines = dict.fromkeys(
        (replace(shape, vertices=shape.whole, whole=(), mask=0), owner)
        for shape, owner in zip(shapes, owners, strict=True)
        if shape.whole
    )
    shapes += [outline for outline, _ in outlines]
    owners += [owner for _, owner in outlines]
    return shapes, owners, list(accumulate(counts, initial=0))


def list_colliders(blueprint: Blueprint) -> Colliders:
    """Works a column at a time, since every structural edit of a running scene comes here."""
    parts, owners, first_shape = _list_shapes(blueprint)
    outlines, own = list(map(_outline, parts)), first_shape[-1]
    packed, (reach, half_width) = (
        [outline[0] for outline in outlines],
        np.array([outline[1:] for outline in outlines]).reshape(-1, 2).T,
    )
    infos, shapes = np.zeros(len(parts), ShapeInfo.dtype), np.zeros(len(parts), Shape.dtype)
    copy_fields(shapes, SHAPE_FIELDS, parts)
    copy_fields(infos, "kind sensor category mask group", parts)
    shapes["reach"], infos["body"] = reach, owners
    curves = dict[Any, int]()
    infos["impedance"] = [
        curves.setdefault(c, len(curves)) if (c := part.softness_impedance) else NONE for part in parts
    ]
    shapes["thickness"] = half_width + shapes["radius"]

    kind, points = infos["kind"], np.array([len(part.vertices) for part in parts], int)
    rows = np.fromiter(map(len, packed), int) // Vertex.dtype.itemsize
    ends, hull = rows.cumsum(), kind == HULL
    chained = hull & (rows > points)
    infos["first_vertex"], infos["vertex_count"] = ends - rows, rows - 2 * chained
    infos["before"], infos["after"] = np.where(chained, (ends - 2, ends - 1), NONE)
    infos["leads"] = np.where(hull, chained, 2)
    infos["has_area"] = (shapes["radius"] > 0) | (kind == PLANE) | (hull & (points > 2))
    infos["is_centre"][own:], infos["source"] = (points == 1)[own:] & hull[own:], np.arange(len(parts))
    infos["piece"] = [bool(part.whole) for part in parts]  # rays pass by any piece of a larger shape

    terrains, heights = np.flatnonzero(kind == TERRAIN), []
    if len(terrains):
        heights = [y for index in terrains for _, y in parts[index].vertices]
        infos["height_count"][terrains] = points[terrains]
        infos["first_height"] = infos["height_count"].cumsum() - infos["height_count"]
        spacing = min(_spacing(parts[index]) for index in terrains)
        growth = np.array([MOST_GROWTH if body.reshaped else 1.0 for body in (*blueprint.bodies, BodyPart())])[owners]
        spans = np.ceil(2 * (growth * (reach + [part.radius for part in parts]) + TERRAIN_MARGIN) / spacing + 0.5) + 1
        infos["span"][:own] = (spans * hull)[:own] * [blueprint.bodies[body].kind != STATIC for body in owners[:own]]
        pieces = np.arange(1, infos["span"].max())
        copied = terrains.repeat(len(pieces))
        infos["source"][own:] += len(copied)
        order = np.insert(np.arange(len(parts)), own, copied)
        infos, shapes = infos[order], shapes[order]
        infos["piece"][own : own + len(copied)] = np.tile(pieces, len(terrains))
    return Colliders(infos, shapes, np.frombuffer(b"".join(packed), Vertex.dtype), heights, first_shape, curves)


def bar_length(mass: Any, inertia: Any) -> Any:
    return (12 * inertia / mass) ** 0.5


def scale_and_thickness(colliders: Colliders, bodies: Sequence[BodyPart], dynamic: Rows) -> tuple[float, float]:
    """The fields of `Settings`. A body's size is the width of its shapes, or else that of a bar with its inertia."""
    shapes, owners = colliders.shapes, colliders.infos["body"]
    masses, inertias = np.array([(body.mass or 1.0, body.inertia) for body in bodies]).T
    sizes = np.where(np.isfinite(inertias), bar_length(masses, inertias), 0.0)
    sizes[owners[: colliders.first_shape[-1]]] = 0.0
    np.maximum.at(sizes, owners, 2 * (shapes["reach"] + shapes["radius"]))
    smallest = sizes[dynamic & (sizes > 0)].min(initial=REFERENCE_SIZE)
    solid = dynamic[owners] & (shapes["thickness"] > 0)
    return smallest / REFERENCE_SIZE, shapes["thickness"][solid].min(initial=FAR)
