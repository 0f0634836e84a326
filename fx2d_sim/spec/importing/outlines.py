"""Shapes as they look along the plane's normal, written as a scene's geometry."""

from math import atan2, inf, pi
from typing import Any

import numpy as np
import shapely

from fx2d_sim.spec import polygons
from fx2d_sim.spec.importing.mechanism import Array, Block, Shape
from fx2d_sim.spec.importing.plane import ALIGNED, Plane, parallel
from fx2d_sim.spec.parts import MAX_VERTICES, Pose
from fx2d_sim.spec.values import SceneError

ELLIPSE_SIDES = 32
DETAIL = 3e-3
"""An outline may stray by this share of its size, and by more if it would have too many vertices."""
THINNEST = 1e-5
"""m: what is narrower is a line or a point."""
MAX_PARTS = 32
"""A mesh in more separate parts is taken as its convex hull."""


def depth_range(shape: Shape, plane: Plane) -> tuple[float, float]:
    """Where the shape lies along the normal. A plane that faces the viewer fills all that is behind it."""
    middle, along = float(shape.frame.origin @ plane.normal), plane.normal @ shape.frame.axes
    if shape.kind == "plane":
        return (-inf, inf) if abs(along[2]) < 1 - ALIGNED**2 else (-inf, middle) if along[2] > 0 else (middle, inf)
    if shape.kind in ("ellipsoid", "cylinder"):
        x, y, z = abs(along * shape.size)
        half = np.hypot(x, y) + z if shape.kind == "cylinder" else np.linalg.norm([x, y, z])
        return middle - half, middle + half
    points, radius = shape.core()
    return (points @ plane.normal).min() - radius, (points @ plane.normal).max() + radius


def faces_viewer(shape: Shape, plane: Plane) -> bool:
    """Whether it is ground that has no edge-on view."""
    return shape.kind in ("plane", "heights") and bool(abs(shape.frame.axes[:, 2] @ plane.normal) > ALIGNED)


class Outlines:
    """A shape's solid outline is the one that collides."""

    def __init__(self, plane: Plane) -> None:
        self.plane = plane
        self._traced: dict[tuple[int, int], list[Any]] = {}

    def area(self, shape: Shape) -> Any:
        """The solid outline of a shape that is no ground, as one of Shapely's geometries."""
        parts, radius = self._parts(shape, solid=True)
        return shapely.union_all(shapely.buffer(parts, radius))

    def blocks(self, shape: Shape, pose: Pose, *, solid: bool) -> list[Block]:
        """Blocks of `geometry` and `pose`, in the frame that is at `pose`."""
        plane, margin = self.plane, shape.surface.margin if solid and shape.surface else 0.0
        turn = np.array([[np.cos(pose[2]), -np.sin(pose[2])], [np.sin(pose[2]), np.cos(pose[2])]])

        def local(points: Array) -> Array:
            return np.round((points - pose[:2]) @ turn, 9)

        if faces_viewer(shape, plane):
            return []
        if shape.kind not in ("plane", "heights"):
            parts, radius = self._parts(shape, solid=solid)
            return [_block(shapely.transform(part, local), radius + margin) for part in parts]
        normal = plane.flat(shape.frame.axes[:, 2]) @ turn
        normal = np.round(normal / np.linalg.norm(normal), 9)
        if shape.kind == "plane":
            point = local(plane.flat(shape.frame.origin)) + margin * normal
            return [_placed("plane" if normal[1] == 1 else {"plane": normal}, point)]
        section = _section(local(plane.flat(shape.frame.point(shape.vertices))), shape)
        return [{"geometry": {"chain": section + margin * normal}}]

    def _parts(self, shape: Shape, *, solid: bool) -> tuple[list[Any], float]:
        """Points, lines or polygons, and the radius that grows them."""
        plane = self.plane
        if shape.kind in ("ellipsoid", "cylinder"):
            center, spans = plane.flat(shape.frame.origin), plane.flat(shape.frame.axes.T) * shape.size[:, None]
            _, radii, axes = np.linalg.svd(spans if shape.kind == "ellipsoid" else spans[:2])
            upright = shape.kind == "ellipsoid" or parallel(shape.frame.axes[:, 2], plane.normal)
            if upright and radii[0] - radii[1] <= DETAIL * radii[0]:
                return [shapely.Point(center)], radii[0]
            angles = np.linspace(0, 2 * pi, ELLIPSE_SIDES, endpoint=False)
            circle = np.c_[np.cos(angles), np.sin(angles)]
            # Rounded by nearly its least radius of curvature, an ellipse rolls on arcs and not on corners.
            radius = 0.95 * radii[1] ** 2 / radii[0] * upright
            outward = circle * radii[::-1]
            outward /= np.linalg.norm(outward, axis=1, keepdims=True).clip(1e-12)
            ellipse = center + (circle * radii - radius * outward) @ axes
            points = ellipse if upright else np.r_[ellipse - spans[2], ellipse + spans[2]]
        else:
            core, radius = shape.core()
            points = plane.flat(core)
        hull = shapely.linestrings(points).convex_hull
        if shape.triangles is None or (solid and shape.collides_as_hull) or _is_thin(hull):
            return [hull], radius
        if (key := (hash(points.tobytes()), len(shape.triangles))) not in self._traced:
            from fx2d_sim.spec.importing.silhouettes import silhouette  # late, since SciPy is slow to load

            parts = [part for part in silhouette(points, shape.triangles) if part.area > DETAIL**2 * hull.area]
            self._traced[key] = parts if 0 < len(parts) <= MAX_PARTS else [hull]
        return self._traced[key], radius


def _is_thin(part: Any) -> bool:
    return bool(part.area <= THINNEST * part.length / 2)


def _placed(geometry: Any, center: Any, angle: float = 0.0) -> Block:
    pose = np.round([*center, angle], 9)
    return {"geometry": geometry} | ({"pose": pose} if pose.any() else {})


def _section(grid: Array, shape: Shape) -> Array:
    for rows in grid, grid.swapaxes(0, 1):
        if abs(rows - rows[0]).max() < THINNEST:
            return rows[0]
    raise SceneError(f"geom '{shape.name}' is a height field that varies across the plane; give it equal rows")


def _block(part: Any, radius: float) -> Block:
    if _is_thin(part):
        points, radius = shapely.get_coordinates(part), max(radius, THINNEST)
        along = points[:, np.argmax(np.ptp(points, axis=0))]
        start, end = points[np.argmin(along)], points[np.argmax(along)]
        if np.linalg.norm(end - start) < THINNEST:
            return _placed({"circle": radius}, start)
        return {"geometry": {"capsule": {"from": start, "to": end, "radius": radius}}}
    box, rounding = part.minimum_rotated_rectangle, {"radius": radius} if radius else {}
    if part.area > (1 - DETAIL) * box.area:
        corners = np.array(box.exterior.coords[:4])
        sides = corners - np.roll(corners, 1, 0)
        number = int(np.argmax(sides[:, 0] / np.linalg.norm(sides, axis=1)))
        size, (x, y) = np.linalg.norm(sides[[number, number - 1]], axis=1), sides[number]
        return _placed({"rectangle": size, **rounding}, corners.mean(axis=0), atan2(y, x))
    ring = _ring(part)
    centroid = np.add(polygons.vertex_mean(ring), polygons.centroid_from_mean(ring, radius))
    return _placed({"polygon": ring, **rounding}, centroid)


def _ring(polygon: Any) -> polygons.Ring:
    """Few vertices, with few digits. Closing it first takes away the slits that rounding would make cross."""
    tolerance = DETAIL * min(np.sqrt(polygon.area), 20 * polygon.area / polygon.length)
    digits = min(int(np.ceil(-np.log10(tolerance))) + 1, 7)
    polygon = polygon.buffer(tolerance, join_style="mitre").buffer(-tolerance, join_style="mitre")
    polygon = shapely.Polygon(max(shapely.get_parts(polygon), key=lambda part: part.area).exterior)
    while len((simple := polygon.simplify(tolerance)).exterior.coords) > MAX_VERTICES:
        tolerance *= 1.5
    rounded = max(shapely.get_parts(shapely.set_precision(simple, 10.0**-digits)), key=lambda part: part.area)
    return tuple(map(tuple, np.round(rounded.exterior.coords[:-1], digits).tolist()))
