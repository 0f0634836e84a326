"""Polygons, convex or not: checking them, centring them, and covering them with convex pieces.

Shapely is imported only for a concave polygon, since loading it takes as long as loading a scene.
"""

from functools import lru_cache
from itertools import combinations
from math import atan2, dist, hypot, pi, tau
from typing import Any

from fx2d_sim.spec import moments
from fx2d_sim.spec.parts import MAX_VERTICES, Vector
from fx2d_sim.spec.planar import moved, rotated, sides, turns
from fx2d_sim.spec.values import SceneError

Ring = tuple[Vector, ...]

STRAIGHT = 1e-6
"""rad: a smaller turn is no corner."""
BEVEL = 0.02
"""rad: how steeply a piece dives under its neighbour's surface. A steeper one deflects what slides over the seam."""
ARC_SIDES = 256
"""To a quarter circle, where the rounded corners of a concave polygon are measured as polygons."""


def is_convex(ring: Ring) -> bool:
    """Of an anticlockwise ring."""
    return len(ring) < 4 or min(turns(ring)) >= -STRAIGHT


def check_simple(ring: Ring) -> None:
    angles = turns(ring)
    if len(ring) < 3 or max(map(abs, angles)) > pi - 1e-9:
        raise SceneError("has no area, or doubles back on itself; for a line use 'edge' or 'chain'")
    if abs(abs(sum(angles)) - tau) > 1e-6 or not (is_convex(corners(ring)) or _polygon(ring).is_valid):
        raise SceneError("crosses itself, or touches itself; list the corners in order around the outline")


def corners(ring: Ring) -> Ring:
    """Anticlockwise, without the vertices that lie on a straight side."""
    angles = turns(ring)
    kept = tuple(point for point, turn in zip(ring, angles, strict=True) if abs(turn) > STRAIGHT)
    return kept if sum(angles) > 0 else kept[::-1]


def vertex_mean(ring: Ring) -> Vector:
    x, y = (sum(values) / len(values) for values in zip(*ring, strict=True))
    return x, y


@lru_cache(maxsize=4096)
def centroid_from_mean(ring: Ring, radius: float) -> Vector:
    """The centroid of the grown polygon, less the mean of the vertices. It is exactly 0 for a symmetric one."""
    about_mean = _about(corners(ring), vertex_mean(ring))
    x, y = area_moments(about_mean, radius).centroid
    noise = 1e-12 * max(hypot(*point) for point in about_mean)
    return x if abs(x) > noise else 0.0, y if abs(y) > noise else 0.0


@lru_cache(maxsize=4096)
def centred(ring: Ring, radius: float) -> Ring:
    """Its corners, anticlockwise, about the centroid."""
    return _about(_about(corners(ring), vertex_mean(ring)), centroid_from_mean(ring, radius))


@lru_cache(maxsize=4096)
def area_moments(ring: Ring, radius: float) -> moments.Moments:
    """Of any anticlockwise ring grown by `radius`, which may fill its notches or close them into holes."""
    if not radius or is_convex(ring):
        return moments.Moments(*map(float, moments.of_area(ring, radius)))
    import shapely

    grown = shapely.orient_polygons(_polygon(ring).buffer(radius, quad_segs=ARC_SIDES))
    return moments.total(moments.of_area(edge.coords[:-1]) for edge in shapely.get_rings(grown))


@lru_cache(maxsize=4096)
def convex_pieces(ring: Ring) -> tuple[Ring, ...]:
    """Convex rings whose union is the concave one.

    Triangulate, and drop every diagonal that leaves a convex piece (Hertel and Mehlhorn, 1983). Then let each piece
    run on under its neighbours, so that a body that is sunk into the surface meets no inner side end on.
    """
    import shapely

    polygon = _polygon(ring)
    pieces = [
        corners(tuple(each.exterior.coords[:-1])) for each in shapely.constrained_delaunay_triangles(polygon).geoms
    ]
    pieces = sorted(piece for piece in pieces if len(piece) == 3)
    while merger := next(filter(None, (_merged(*pair) for pair in combinations(pieces, 2))), None):
        pieces = [piece for piece in pieces if not set(piece) <= set(merger)] + [merger]
    room = polygon.buffer(1e-9 * polygon.length)
    return tuple(_overlapping(piece, ring, room) for piece in pieces)


def _polygon(ring: Ring) -> Any:
    import shapely

    return shapely.Polygon(ring)


def _about(ring: Ring, origin: Vector) -> Ring:
    return tuple((x - origin[0], y - origin[1]) for x, y in ring)


def _merged(first: Ring, second: Ring) -> Ring | None:
    """The two as one, if they share a side and that is convex."""
    if len(set(first) & set(second)) != 2:
        return None
    for i, (a, b) in enumerate(sides(first), 1):
        if (b, a) in sides(second):
            j = second.index(a)
            both = (first[i:] + first[:i])[:-1] + (second[j:] + second[:j])[:-1]
            return both if is_convex(both) else None
    return None


def _overlapping(piece: Ring, ring: Ring, room: Any) -> Ring:
    """Where a piece's outer side ends at a seam, carry it on into the polygon as far as `room` allows."""
    grown, own_sides = piece, set(sides(piece))
    for before, corner, after, turn in zip(
        (ring[-1], *ring[:-1]), ring, (*ring[1:], ring[0]), turns(ring), strict=True
    ):
        arrives, leaves = (before, corner) in own_sides, (corner, after) in own_sides
        if arrives == leaves:
            continue
        start, inward = (before, 1) if arrives else (after, -1)
        heading = atan2(corner[1] - start[1], corner[0] - start[0]) + inward * max(turn + BEVEL, 0.0)
        for halvings in range(1, 7):
            reach = max(dist(before, corner), dist(corner, after)) / 2**halvings
            hull = _polygon((*grown, moved(corner, rotated((reach, 0.0), heading)))).convex_hull
            if len(hull.exterior.coords) <= MAX_VERTICES and room.covers(hull):
                grown = tuple(hull.exterior.coords[:0:-1])
                break
    # Two sides along one line may have been carried on to the same point.
    return corners(tuple(a for a, b in sides(grown) if dist(a, b) > 1e-7 * room.length))
