"""Which shapes a probe overlaps."""

from fx2d_sim.kernels.collision.narrow_phase import SEAMS, between_corners, load_hull, load_terrain, plane_level
from fx2d_sim.kernels.data.tables import PLANE, TERRAIN
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import stage
from fx2d_sim.kernels.simd.lanes import Lanes, anywhere, first_lane, uniform


@stage
def _overlaps(w: World, shape: int, count: int, x: Lanes, y: Lanes, radius: Lanes, reach: Lanes) -> bool:
    """(x, y) is the centre of the shape's body, seen from the probe."""
    info = w.shape_infos[shape]
    if info.kind == PLANE:
        nx, ny, level = plane_level(w, info, x, y)
        lowest = reach
        for k in range(count):
            lowest = min(lowest, w.probe[k].x * nx + w.probe[k].y * ny - radius)
        return anywhere(lowest <= level)
    for k in range(count):
        w.corners[SEAMS + info.vertex_count + k] = w.probe[k]
    span = 1
    if info.kind == TERRAIN:
        span = int(first_lane(min(2.0 * reach / w.vertices[info.first_vertex + 1].x, 2 * info.height_count))) + 3
    for piece in range(span):
        if info.kind != TERRAIN:
            load_hull(w, info, SEAMS, x, y)
        elif not anywhere(load_terrain(w, info, piece, span, x, y)):
            continue
        if anywhere(between_corners(w, info.vertex_count, count, w.shapes[shape].radius, radius, False)[0][2] <= 0.0):
            return True
    return False


@stage
def find_overlaps(w: World, shapes: int, count: int, x: float, y: float, radius: float, reach: float) -> int:
    """List in `neighbours` those of the first `shapes` that touch a hull about (x, y). One world only.

    The hull is the first `count` rows of `probe`.
    """
    found = 0
    for shape in range(shapes):
        info = w.shape_infos[shape]
        body = w.bodies[info.body]
        from_x = uniform(w, first_lane(body.x) - x + first_lane(body.x_low))
        from_y = uniform(w, first_lane(body.y) - y + first_lane(body.y_low))
        near = max(abs(from_x), abs(from_y)) <= w.shapes[shape].reach + w.shapes[shape].radius + (reach + 1e-4)
        tried = (info.kind in (PLANE, TERRAIN) or anywhere(near)) and anywhere(w.frames[info.body].enabled > 0.0)
        if tried and _overlaps(w, shape, count, from_x, from_y, uniform(w, radius), uniform(w, reach)):
            w.neighbours[found] = shape
            found += 1
    return found
