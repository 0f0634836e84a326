"""Ray casts. A ray sees a shape's boundary from outside only, so it passes out of a shape that it starts in."""

from fx2d_sim.kernels.collision.narrow_phase import terrain_vertex
from fx2d_sim.kernels.data.tables import HULL, NONE, PLANE, ShapeInfo
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, Triple, anywhere, floor, negate, sqrt, uniform, where
from fx2d_sim.kernels.simd.triples import choose, rotate, unrotate

Ray = tuple[Lanes, Lanes, Lanes, Lanes]
"""Origin and unit direction. A hit is a triple: distance, nx, ny."""


@kernel
def _hit_side(ray: Ray, x: Lanes, y: Lanes, nx: Lanes, ny: Lanes, radius: Lanes, length: Lanes, hit: Triple) -> Triple:
    """The side starts at (x, y), runs anticlockwise for `length`, and stands `radius` out."""
    height, along = unrotate(nx, ny, ray[0] - x, ray[1] - y)
    rising, sliding = unrotate(nx, ny, ray[2], ray[3])
    distance = (radius - height) / rising
    along += sliding * distance
    within = (along >= -1e-6) & (along <= length + 1e-6)
    return choose((rising < 0.0) & (distance >= 0.0) & (distance < hit[0]) & within, (distance, nx, ny), hit)


@kernel
def _hit_hull(w: World, info: ShapeInfo, ray: Ray, hit: Triple) -> Triple:
    radius, count, before = w.shapes[info.source].radius, info.vertex_count, hit
    in_core, in_skin = radius >= (0.0 if count > 2 else 1e30), radius < 0.0
    for k in range(count):
        start, end = w.vertices[info.first_vertex + k], w.vertices[info.first_vertex + (k + 1) % count]
        x, y = ray[0] - start.x, ray[1] - start.y
        if count > 1:
            length = unrotate(start.nx, start.ny, end.x - start.x, end.y - start.y)[1]
            hit = _hit_side(ray, start.x, start.y, start.nx, start.ny, radius, length, hit)
            height, along = unrotate(start.nx, start.ny, x, y)
            in_core = in_core & (height < 0.0)
            in_skin = in_skin | ((abs(height) < radius) & (along > 0.0) & (along < length))
        if anywhere(radius > 0.0):
            ahead, aside = unrotate(ray[2], ray[3], -x, -y)
            chord = radius * radius - aside * aside
            distance = ahead - sqrt(max(chord, 0.0))
            found = distance, (x + ray[2] * distance) / radius, (y + ray[3] * distance) / radius
            hit = choose((chord > 0.0) & (distance >= 0.0) & (distance < hit[0]), found, hit)
            in_skin = in_skin | (x * x + y * y < radius * radius)
    return choose(in_core | in_skin, before, hit)


@kernel
def _hit_terrain(w: World, info: ShapeInfo, ray: Ray, hit: Triple) -> Triple:
    """Walk the segments under the ray until it hits or runs out."""
    start, spacing = w.vertices[info.first_vertex].x, w.vertices[info.first_vertex + 1].x
    rightward, last = ray[2] >= 0.0, info.height_count - 2
    segment = min(max(floor((ray[0] - start) / spacing), 0.0), last)
    stride, radius = where(rightward, 1.0, -1.0), w.shapes[info.source].radius
    near_x, near_y = terrain_vertex(w, info, segment + where(rightward, 0.0, 1.0))
    going = segment >= 0.0
    while anywhere(going):
        far_x, far_y = terrain_vertex(w, info, segment + where(rightward, 1.0, 0.0))
        rise = (far_y - near_y) * stride
        length = sqrt(spacing * spacing + rise * rise)
        right_x, right_y = where(rightward, far_x, near_x), where(rightward, far_y, near_y)
        hit = choose(
            going, _hit_side(ray, right_x, right_y, -rise / length, spacing / length, radius, length, hit), hit
        )
        near_x, near_y, segment = far_x, far_y, segment + stride
        passed = (far_x - ray[0] - ray[2] * hit[0]) * stride >= 0.0
        going = going & negate(passed) & (segment >= 0.0) & (segment <= last)
    return hit


@stage
def cast_ray(
    w: World, x: Lanes, y: Lanes, dx: Lanes, dy: Lanes, reach: Lanes, mask: int
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Return the distance (`reach` for a miss), the shape (NONE for a miss) and the normal. Sensors are skipped."""
    nearest, zero = uniform(w, NONE), uniform(w, 0.0)
    best = reach, zero, zero
    for shape in range(len(w.shape_infos)):
        info = w.shape_infos[shape]
        if info.sensor or info.piece or not info.category & mask:
            continue
        body = w.bodies[info.body]
        from_x, from_y = (x - body.x) - body.x_low, (y - body.y) - body.y_low
        within = abs(dx * from_y - dy * from_x) <= w.shapes[shape].reach + w.shapes[shape].radius + 1e-4
        if info.kind == HULL and not anywhere(within):
            continue
        ray = (*unrotate(body.cos, body.sin, from_x, from_y), *unrotate(body.cos, body.sin, dx, dy))
        if info.kind == HULL:
            hit = choose(within, _hit_hull(w, info, ray, best), best)
        elif info.kind == PLANE:
            point = w.vertices[info.first_vertex]
            height = (ray[0] - point.x) * point.nx + (ray[1] - point.y) * point.ny
            distance = -height / (ray[2] * point.nx + ray[3] * point.ny)
            hit = choose(
                (height >= 0.0) & (distance >= 0.0) & (distance < best[0]), (distance, point.nx, point.ny), best
            )
        else:
            hit = _hit_terrain(w, info, ray, best)
        nx, ny = rotate(body.cos, body.sin, hit[1], hit[2])
        nearer = (hit[0] < best[0]) & (w.frames[info.body].enabled > 0.0)
        nearest, best = where(nearer, shape, nearest), choose(nearer, (hit[0], nx, ny), best)
    return best[0], nearest, best[1], best[2]
