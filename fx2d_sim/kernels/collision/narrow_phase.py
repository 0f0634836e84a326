"""The contact manifold of two rounded convex shapes, in all lanes at once and so without branches.

Everything is in the world's axes, with b's centre as the origin. A manifold has a normal from a
to b, and two points that each have a gap and a coordinate along the tangent (-ny, nx).
Source: the separating-axis test with reference-face clipping, and ghost vertices on chains, as in Box2D.
"""

from typing import TypeAlias

from fx2d_sim.kernels.constants import COINCIDENT_SPAN, CORNER_TOLERANCE, FACE_TOLERANCE, FAR, SEAM_TOLERANCE
from fx2d_sim.kernels.data.kinematics import offset
from fx2d_sim.kernels.data.state import Body, Vertex
from fx2d_sim.kernels.data.tables import NONE, PLANE, TERRAIN, ShapeInfo
from fx2d_sim.kernels.data.world import World, scaled
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, Mask, Triple, anywhere, floor, negate, sqrt, uniform, where
from fx2d_sim.kernels.simd.records import Table, gather
from fx2d_sim.kernels.simd.triples import choose, clamp, rotate, unrotate

Manifold: TypeAlias = tuple[Triple, Triple, Triple]
"""(nx, ny, least distance), (first along, second along, level on the normal), (first gap, second gap, clearance).

The clearance is how far the deeper point can slide before it leaves the face that it is on.
"""
Side: TypeAlias = tuple[Lanes, Lanes, Lanes, Lanes]

GUIDE = -1e-20
"""The clearance of a line that only shows the search for a time of impact where to look, and must not push."""
SEAMS = 2
"""Rows at the start of `corners` for a segment's neighbours; the two shapes follow."""


@kernel
def choose_manifold(mask: Mask, yes: Manifold, no: Manifold) -> Manifold:
    return choose(mask, yes[0], no[0]), choose(mask, yes[1], no[1]), choose(mask, yes[2], no[2])


@kernel
def _choose_side(mask: Mask, yes: Side, no: Side) -> Side:
    return (
        where(mask, yes[0], no[0]),
        where(mask, yes[1], no[1]),
        where(mask, yes[2], no[2]),
        where(mask, yes[3], no[3]),
    )


@kernel
def _side(vertices: Table[Vertex], first: int, count: int, k: int) -> Side:
    start, end = vertices[first + k], vertices[first + (k + 1 if k + 1 < count else 0)]
    return start.x, start.y, end.x, end.y


@kernel
def _facing_side(vertices: Table[Vertex], first: int, count: int, nx: Lanes, ny: Lanes) -> Side:
    """The side that looks most directly against the direction n."""
    best, side = vertices[first].nx * nx + vertices[first].ny * ny, _side(vertices, first, count, 0)
    for k in range(1, count):
        facing = vertices[first + k].nx * nx + vertices[first + k].ny * ny
        best, side = min(facing, best), _choose_side(facing < best, _side(vertices, first, count, k), side)
    return side


@kernel
def _two_points(
    w: World, normal: Triple, level: Lanes, first: tuple[Lanes, Lanes], second: tuple[Lanes, Lanes]
) -> Manifold:
    """From each point's (along, gap); `level` is a's surface. Points that coincide become one."""
    deepest, single = min(first[1], second[1]), abs(second[0] - first[0]) < scaled(w, COINCIDENT_SPAN)
    gaps = where(single, deepest, first[1]), where(single, FAR, second[1]), deepest * 0.0
    return normal, (first[0], second[0], level + deepest * 0.5), gaps


@kernel
def _against_plane(w: World, shape: int, nx: Lanes, ny: Lanes, level: Lanes) -> Manifold:
    info = w.shape_infos[shape]
    body, surface = w.bodies[info.body], level + w.shapes[shape].radius
    local_x, local_y = unrotate(body.cos, body.sin, nx, ny)
    if info.vertex_count > 2:
        x1, y1, x2, y2 = _facing_side(w.vertices, info.first_vertex, info.vertex_count, local_x, local_y)
    else:
        x1, y1, x2, y2 = _side(w.vertices, info.first_vertex, info.vertex_count, 0)
    height1, along1 = unrotate(local_x, local_y, x1, y1)
    height2, along2 = unrotate(local_x, local_y, x2, y2)
    normal = nx, ny, min(height1, height2) - surface
    return _two_points(w, normal, level, (along2, height2 - surface), (along1, height1 - surface))


@kernel
def _put(corner: Vertex, body: Body, x: Lanes, y: Lanes, origin_x: Lanes, origin_y: Lanes) -> None:
    x, y = rotate(body.cos, body.sin, x, y)
    corner.x, corner.y = x + origin_x, y + origin_y


@stage
def load_hull(w: World, info: ShapeInfo, first: int, x: Lanes, y: Lanes) -> None:
    body = w.bodies[info.body]
    for k in range(info.vertex_count):
        vertex, corner = w.vertices[info.first_vertex + k], w.corners[first + k]
        _put(corner, body, vertex.x, vertex.y, x, y)
        corner.nx, corner.ny = rotate(body.cos, body.sin, vertex.nx, vertex.ny)
    for seam, row in enumerate((info.before, info.after)):
        if row != NONE and first == SEAMS:
            _put(w.corners[seam], body, w.vertices[row].x, w.vertices[row].y, x, y)


@kernel
def terrain_vertex(w: World, info: ShapeInfo, index: Lanes) -> tuple[Lanes, Lanes]:
    """In its body's frame. A terrain's two vertices are its first point and its spacing."""
    start, step = w.vertices[info.first_vertex], w.vertices[info.first_vertex + 1]
    index = min(max(index, 0.0), info.height_count - 1)
    return start.x + step.x * index, gather(w.heights, index + info.first_height)


@kernel
def _segment(w: World, info: ShapeInfo, piece: int, span: int, x: Lanes) -> Lanes:
    """Each segment stays with one piece while it is in the window around x, and so keeps its warm start."""
    under = (x - w.vertices[info.first_vertex].x) / w.vertices[info.first_vertex + 1].x
    return floor((under - piece + 0.5 * (span - 1)) / span) * span + piece


@kernel
def load_terrain(w: World, info: ShapeInfo, piece: int, span: int, x: Lanes, y: Lanes) -> Mask:
    """Load a piece's segment under the origin, and say where there is one."""
    body = w.bodies[info.body]
    segment = _segment(w, info, piece, span, unrotate(body.cos, body.sin, -x, -y)[0])
    for k, row in enumerate((0, SEAMS, SEAMS + 1, 1)):
        vertex_x, vertex_y = terrain_vertex(w, info, segment + (k - 1))
        _put(w.corners[row], body, vertex_x, vertex_y, x, y)
    first, second = w.corners[SEAMS], w.corners[SEAMS + 1]
    along_x, along_y = second.x - first.x, second.y - first.y
    inverse = 1.0 / sqrt(along_x * along_x + along_y * along_y + 1e-20)
    first.nx, first.ny = along_y * inverse, -along_x * inverse
    second.nx, second.ny = -first.nx, -first.ny
    return (segment >= 0.0) & (segment < info.height_count - 1)


@kernel
def _best_face(w: World, first: int, count: int, other: int, other_count: int) -> tuple[Triple, Side]:
    """The side that the other core lies furthest in front of: its normal with that distance, and its ends."""
    side = _side(w.corners, first, count, 0)
    zero = w.corners[first].nx * 0.0
    best = zero, zero + 1.0, zero - FAR
    for k in range(count if count > 1 else 0):
        corner = w.corners[first + k]
        nx, ny = corner.nx, corner.ny
        lowest = w.corners[other].x * nx + w.corners[other].y * ny
        for j in range(other + 1, other + other_count):
            lowest = min(lowest, w.corners[j].x * nx + w.corners[j].y * ny)
        separation = lowest - (corner.x * nx + corner.y * ny)
        better = separation > best[2]
        best, side = (
            choose(better, (nx, ny, separation), best),
            _choose_side(better, _side(w.corners, first, count, k), side),
        )
    return best, side


@kernel
def _seam(w: World, nx: Lanes, ny: Lanes) -> tuple[Mask, Lanes, Lanes]:
    """Whether a normal leans over one of segment a's seams, and the way that the chain goes on from there."""
    start, end = w.corners[SEAMS], w.corners[SEAMS + 1]
    lean = unrotate(start.nx, start.ny, nx, ny)[1]
    x = where(lean > 0.0, w.corners[1].x - end.x, w.corners[0].x - start.x)
    y = where(lean > 0.0, w.corners[1].y - end.y, w.corners[0].y - start.y)
    return (abs(lean) > SEAM_TOLERANCE) & (nx * x + ny * y > SEAM_TOLERANCE * sqrt(x * x + y * y)), x, y


@kernel
def between_corners(w: World, count_a: int, count_b: int, radius_a: Lanes, radius_b: Lanes, chained: bool) -> Manifold:
    """Clip the facing side of one core to the best face of the other, unless two vertices are closer."""
    first_b, radii = SEAMS + count_a, radius_a + radius_b
    face_a, side_a = _best_face(w, SEAMS, count_a, first_b, count_b)
    face_b, side_b = _best_face(w, first_b, count_b, SEAMS, count_a)
    flip = face_b[2] > face_a[2] + scaled(w, FACE_TOLERANCE)
    if chained:  # an overlap must be undone by the segment if b's face is going to be dropped
        flip = flip & negate((face_b[2] < radii) & _seam(w, -face_b[0], -face_b[1])[0])
    nx, ny, separation = choose(flip, face_b, face_a)
    face, facing = _choose_side(flip, side_b, side_a), _facing_side(w.corners, first_b, count_b, nx, ny)
    if anywhere(flip):
        facing = _choose_side(flip, _facing_side(w.corners, SEAMS, count_a, nx, ny), facing)
    level, start = unrotate(nx, ny, face[0], face[1])
    length = unrotate(nx, ny, face[2] - face[0], face[3] - face[1])[1]
    height1, along1 = unrotate(nx, ny, facing[0] - face[0], facing[1] - face[1])
    height2, along2 = unrotate(nx, ny, facing[2] - face[0], facing[3] - face[1])
    clipped1, clipped2 = clamp(along1, length * 0.0, length), clamp(along2, length * 0.0, length)
    over1, over2 = along1 - clipped1, along2 - clipped2
    slope = (height1 - height2) / max(along1 - along2, 1e-9)
    gap1, gap2 = height1 - slope * over1 - radii, height2 - slope * over2 - radii
    sign = where(flip, -1.0, 1.0)
    surface = where(flip, -level - radius_b - min(gap1, gap2), level + radius_a)
    manifold = _two_points(
        w,
        (nx * sign, ny * sign, separation - radii),
        surface,
        (where(flip, -start - clipped1, start + clipped2), where(flip, gap1, gap2)),
        (where(flip, -start - clipped2, start + clipped1), where(flip, gap2, gap1)),
    )

    deeper = where(gap1 < gap2, clipped1, clipped2)
    manifold = manifold[0], manifold[1], (manifold[2][0], manifold[2][1], min(deeper, length - deeper))

    square1, square2 = over1 * over1 + height1 * height1, over2 * over2 + height2 * height2
    nearer = square1 < square2
    over, height, clipped = choose(nearer, (over1, height1, clipped1), (over2, height2, clipped2))
    receding = where(nearer, -1.0, 1.0) * (over * (along1 - along2) + height * (height1 - height2)) >= 0.0
    aside = (along2 > length) | (along1 < 0.0)
    at_corner = aside | (receding & (separation > 0.0) & (abs(over) > 0.0))
    if anywhere(at_corner):
        distance = sqrt(min(square1, square2))
        at_corner = (aside | (at_corner & (distance - radii + scaled(w, FACE_TOLERANCE) < min(gap1, gap2)))) & (
            distance > 1e-9
        )
        mx, my = rotate(nx, ny, height * sign / distance, over * sign / distance)
        x, y = rotate(nx, ny, level, start + clipped)
        corner_level, along = unrotate(mx, my, x, y)
        gap = distance - radii
        surface = where(flip, corner_level - radius_b - gap, corner_level + radius_a)
        manifold = choose_manifold(
            at_corner, _two_points(w, (mx, my, gap), surface, (along, gap), (along, gap)), manifold
        )
    if count_a > 1 and count_b > 1:
        graze = scaled(w, CORNER_TOLERANCE)
        grazing = (radii == 0.0) & (separation > -graze) & ((along1 < graze) | (along2 > length - graze))
        manifold = _without(grazing, manifold)
    return manifold


@kernel
def _without(mask: Mask, manifold: Manifold) -> Manifold:
    normal, points, gaps = manifold
    return normal, points, (where(mask, FAR, gaps[0]), where(mask, FAR, gaps[1]), gaps[2])


@kernel
def without_guide(manifold: Manifold) -> Manifold:
    return _without(manifold[2][2] < 0.0, manifold)


@kernel
def _smooth_seams(w: World, a: ShapeInfo, shape_b: int, manifold: Manifold, travel: Lanes) -> Manifold:
    """Drop a contact with a segment's end that the neighbouring segment hides."""
    nx, ny, distance = manifold[0]
    hidden, next_x, next_y = _seam(w, nx, ny)
    start = w.corners[SEAMS]
    manifold = _without(hidden, manifold)
    # A shape could pass the seam and then cross this segment in one substep, so its line stands in.
    side = where(start.nx * nx + start.ny * ny > 0.0, 1.0, -1.0)
    nx, ny = start.nx * side, start.ny * side
    moving = hidden & (travel > scaled(w, CORNER_TOLERANCE))
    if anywhere(moving):
        level = start.x * nx + start.y * ny + w.shapes[a.source].radius
        (_, _, height), points, gaps = _against_plane(w, shape_b, nx, ny, level)
        hollow = nx * next_x + ny * next_y > 0.0
        line = (nx, ny, where(hollow, height, distance)), points, (gaps[0], gaps[1], where(hollow, 0.0, GUIDE))
        manifold = choose_manifold(moving & (height > 0.0), line, manifold)
    return manifold


@stage
def _between_hulls(w: World, shape_a: int, shape_b: int, x: Lanes, y: Lanes, travel: Lanes) -> Manifold:
    a, b = w.shape_infos[shape_a], w.shape_infos[shape_b]
    missing = x < x
    if a.kind == TERRAIN:
        missing = negate(load_terrain(w, a, a.piece, b.span, x, y))
    else:
        load_hull(w, a, SEAMS, x, y)
    load_hull(w, b, SEAMS + a.vertex_count, travel * 0.0, travel * 0.0)
    chained, radius_a, radius_b = (
        a.kind == TERRAIN or a.before != NONE,
        w.shapes[a.source].radius,
        w.shapes[shape_b].radius,
    )
    manifold = between_corners(w, a.vertex_count, b.vertex_count, radius_a, radius_b, chained)
    if chained:
        (nx, ny, distance), points, gaps = _without(missing, _smooth_seams(w, a, shape_b, manifold, travel))
        manifold = (nx, ny, where(missing, FAR, distance)), points, gaps
    return manifold


@kernel
def plane_level(w: World, info: ShapeInfo, x: Lanes, y: Lanes) -> Triple:
    """Its normal, and its level along that."""
    body, point = w.bodies[info.body], w.vertices[info.first_vertex]
    nx, ny = rotate(body.cos, body.sin, point.nx, point.ny)
    return nx, ny, (point.x * point.nx + point.y * point.ny) + (x * nx + y * ny)


@kernel
def locate(w: World, shape_a: int, shape_b: int) -> Triple:
    """Where shape a is: a plane's normal and level, or else its body's centre and 0."""
    info = w.shape_infos[shape_a]
    x, y = offset(w.bodies[w.shape_infos[shape_b].body], w.bodies[info.body])
    return plane_level(w, info, x, y) if info.kind == PLANE else (x, y, uniform(w, 0.0))


@stage
def _above_terrain(w: World, shape_a: int, shape_b: int, x: Lanes, y: Lanes) -> Lanes:
    """How far b's box, in the terrain's frame, is above or beside that of the piece's segment."""
    a, b = w.shape_infos[shape_a], w.shape_infos[shape_b]
    ground, body = w.bodies[a.body], w.bodies[b.body]
    (x, y), (cos, sin) = unrotate(ground.cos, ground.sin, -x, -y), unrotate(ground.cos, ground.sin, body.cos, body.sin)
    left, right, bottom = uniform(w, FAR), uniform(w, -FAR), uniform(w, FAR)
    for k in range(b.first_vertex, b.first_vertex + b.vertex_count):
        along, up = rotate(cos, sin, w.vertices[k].x, w.vertices[k].y)
        left, right, bottom = min(along, left), max(along, right), min(up, bottom)
    segment = _segment(w, a, a.piece, b.span, x)
    (start, first), (end, second) = terrain_vertex(w, a, segment), terrain_vertex(w, a, segment + 1.0)
    beside = max(start - x - right, x + left - end)
    return max(y + bottom - max(first, second), beside) - w.shapes[a.source].radius - w.shapes[shape_b].radius


@kernel
def least_distance(w: World, shape_a: int, shape_b: int, place: Triple) -> Lanes:
    """A quick lower bound, from circles about the bodies' centres or else from boxes."""
    kind, a, b = w.shape_infos[shape_a].kind, w.shapes[shape_a], w.shapes[shape_b]
    if kind == TERRAIN:
        return _above_terrain(w, shape_a, shape_b, place[0], place[1])
    if kind == PLANE:
        return -place[2] - b.reach - b.radius
    return max(abs(place[0]), abs(place[1])) - a.reach - a.radius - b.reach - b.radius


@kernel
def collide(w: World, shape_a: int, shape_b: int, place: Triple, travel: Lanes) -> Manifold:
    """Shape b is a hull. `travel` is how far the two may close in a substep."""
    if w.shape_infos[shape_a].kind == PLANE:
        return _against_plane(w, shape_b, place[0], place[1], place[2])
    return _between_hulls(w, shape_a, shape_b, place[0], place[1], travel)
