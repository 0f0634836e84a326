"""The broad phase of large scenes: a hashed grid of boxes, each grown by how far its shape may move.

It runs one world at a time, and leaves `pair_infos` and `pairs` as a fixed list would have them.
Source: Teschner and others, "Optimized spatial hashing for collision detection of deformable objects" (2003).
"""

from fx2d_sim.kernels.collision.filtering import describe_pair_kernel
from fx2d_sim.kernels.constants import BOX_HORIZON, BOX_MARGIN, LARGE_BOX
from fx2d_sim.kernels.data.scratch import Box
from fx2d_sim.kernels.data.state import Body, Pair, Vertex
from fx2d_sim.kernels.data.tables import HULL, NONE, STATIC, Failure
from fx2d_sim.kernels.data.world import World, is_live, scaled
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, anywhere, first_lane, float32, floor, uniform, where
from fx2d_sim.kernels.simd.records import scalar_only
from fx2d_sim.kernels.simd.triples import clamp, rotate

OUTSIDE_GRID = -2
ENDLESS = 1e12


@kernel
def shape_speed(w: World, shape: int) -> Lanes:
    info = w.shape_infos[shape]
    body = w.bodies[info.body]
    return abs(body.vx) + abs(body.vy) + abs(body.spin) * w.shapes[info.source].reach


@kernel
def _size(box: Box) -> Lanes:
    return max(box.high_x - box.low_x, box.high_y - box.low_y)


@kernel
def _fit_endless(box: Box, body: Body, point: Vertex, grown: Lanes) -> None:
    """Only a plane that faces along an axis has a side to its box."""
    x, y = rotate(body.cos, body.sin, point.x, point.y)
    nx, ny = rotate(body.cos, body.sin, point.nx, point.ny)
    upright, level = (ny == 0.0) & (body.spin == 0.0), (nx == 0.0) & (body.spin == 0.0)
    box.low_x = min(where(upright & (nx < 0.0), body.x + x - grown, -ENDLESS), box.low_x)
    box.high_x = max(where(upright & (nx > 0.0), body.x + x + grown, ENDLESS), box.high_x)
    box.low_y = min(where(level & (ny < 0.0), body.y + y - grown, -ENDLESS), box.low_y)
    box.high_y = max(where(level & (ny > 0.0), body.y + y + grown, ENDLESS), box.high_y)


@kernel
def fit_box(w: World, shape: int, h: float, horizon: float, margin: float) -> None:
    """Grow a box around its shape. Boxes never shrink within a step, so no pair loses its report."""
    info, box = w.shape_infos[shape], w.boxes[shape]
    body = w.bodies[info.body]
    box.allowance = shape_speed(w, shape) * (horizon + h) + scaled(
        w, 0.0 if w.body_infos[info.body].kind == STATIC else margin
    )
    grown = box.allowance + w.shapes[info.source].radius + 0.5 * w.attempts[0].speculative_speed * h
    if info.kind != HULL:
        _fit_endless(box, body, w.vertices[info.first_vertex], grown)
    for k in range(info.first_vertex, info.first_vertex + info.vertex_count * (info.kind == HULL)):
        x, y = rotate(body.cos, body.sin, w.vertices[k].x, w.vertices[k].y)
        box.low_x, box.high_x = min(body.x + x - grown, box.low_x), max(body.x + x + grown, box.high_x)
        box.low_y, box.high_y = min(body.y + y - grown, box.low_y), max(body.y + y + grown, box.high_y)
    if len(w.live):  # past the end of even an endless box
        box.low_x = where(w.frames[info.body].enabled > 0.0, box.low_x, 2 * ENDLESS)


@kernel
def _in_grid(w: World, shape: int) -> bool:
    return not w.shape_infos[shape].is_centre and is_live(w, w.shape_infos[shape].body)


@kernel
def _fit_boxes(w: World, h: float, horizon: float) -> None:
    for shape in range(len(w.boxes)):
        w.boxes[shape].allowance = 0.0
        if is_live(w, w.shape_infos[shape].body):
            fit_box(w, shape, h, horizon, horizon * (BOX_MARGIN / BOX_HORIZON))


@scalar_only
def boxes_hold(w: World, h: float) -> bool:
    """Whether every shape stays in its box for one more substep."""
    hold = True
    for shape in range(len(w.boxes)):
        box = w.boxes[shape]
        box.allowance -= shape_speed(w, shape) * h
        hold &= not anywhere(box.allowance < 0.0)
    return hold


@kernel
def _cell(coordinate: Lanes, inverse_size: Lanes) -> int:
    return int(first_lane(floor(clamp(coordinate * inverse_size, uniform(coordinate, -1e9), uniform(coordinate, 1e9)))))


@kernel
def _bucket(w: World, column: int, row: int) -> int:
    # The table's length is a power of two from 64, so nine neighbouring cells never share a bucket.
    return (column + row * (len(w.cells) * 3 // 16 + 1)) & (len(w.cells) - 1)


@kernel
def _fill_grid(w: World) -> tuple[Lanes, int]:
    """Return the inverse of the cell size, and how many large shapes were put at the end of `neighbours`."""
    shapes, total, hulls = len(w.boxes), uniform(w, 0.0), 0
    for shape in range(shapes):
        if w.shape_infos[shape].kind == HULL and _in_grid(w, shape):
            total, hulls = total + _size(w.boxes[shape]), hulls + 1
    largest, size, large = total * (LARGE_BOX / max(hulls, 1)), uniform(w, 1e-6), 0
    for shape in range(shapes):
        if anywhere(_size(w.boxes[shape]) <= largest):
            size = max(size, _size(w.boxes[shape]))
    inverse = 0.999 / size
    for cell in range(len(w.cells)):
        w.cells[cell] = NONE
    for shape in range(shapes):
        box = w.boxes[shape]
        if not _in_grid(w, shape):
            w.next_in_cell[shape] = NONE
        elif anywhere(_size(box) <= largest):
            bucket = _bucket(w, _cell(box.low_x, inverse), _cell(box.low_y, inverse))
            w.next_in_cell[shape], w.cells[bucket] = w.cells[bucket], shape
        else:
            w.next_in_cell[shape], w.neighbours[shapes + large] = OUTSIDE_GRID, shape
            large += 1
    return inverse, large


@kernel
def _note(w: World, shape: int, other: int, count: int) -> int:
    """Add `other` to the sorted neighbours of `shape` if their boxes overlap."""
    a, b = w.boxes[shape], w.boxes[other]
    if not anywhere((a.low_x <= b.high_x) & (b.low_x <= a.high_x) & (a.low_y <= b.high_y) & (b.low_y <= a.high_y)):
        return count
    place = count
    while place and w.neighbours[place - 1] > other:
        w.neighbours[place] = w.neighbours[place - 1]
        place -= 1
    w.neighbours[place] = other
    return count + 1


@stage
def _list_pairs(w: World, most_moving: int) -> tuple[int, int]:
    """Return how many pairs there are, which may be more than were listed, and how many have no static body."""
    inverse, large = _fill_grid(w)
    shapes, capacity, total = len(w.boxes), len(w.pairs), 0
    moving = 0
    for shape in range(shapes):
        if not is_live(w, w.shape_infos[shape].body):
            continue
        count = 0
        if w.next_in_cell[shape] == OUTSIDE_GRID:
            for other in range(shape + 1, shapes):
                count = _note(w, shape, other, count) if is_live(w, w.shape_infos[other].body) else count
        else:
            column, row = _cell(w.boxes[shape].low_x, inverse), _cell(w.boxes[shape].low_y, inverse)
            for k in range(0 if w.shape_infos[shape].is_centre else 9):
                other = w.cells[_bucket(w, column + k % 3 - 1, row + k // 3 - 1)]
                while other > shape:  # a bucket lists its shapes from the highest down
                    count, other = _note(w, shape, other, count), w.next_in_cell[other]
            for k in range(shapes, shapes + large):
                if w.neighbours[k] > shape:
                    count = _note(w, shape, w.neighbours[k], count)
        for k in range(count):
            info = w.pair_infos[min(total, capacity)]
            if describe_pair_kernel(w, shape, w.neighbours[k], info):
                static = w.body_infos[info.a].kind == STATIC or w.body_infos[info.b].kind == STATIC
                moving += not static
                total += static or moving <= most_moving
    return total, moving


@kernel
def pair_key(pair: Pair) -> float:
    return float(first_lane(min(pair.shape_a, pair.shape_b))) * 2.0**24 + first_lane(max(pair.shape_a, pair.shape_b))


@kernel
def pairs_in_use(w: World) -> int:
    return int(first_lane(clamp(w.settings[0].pair_count, uniform(w, 0.0), uniform(w, len(w.pairs)))))


@kernel
def _carry_pairs(w: World, total: int) -> None:
    """Give each listed pair what it remembered. Both lists are sorted by their lower, then higher, shape."""
    known, same = pairs_in_use(w), 0
    while same < min(known, total) and anywhere(
        (w.pairs[same].shape_a == w.pair_infos[same].shape_a) & (w.pairs[same].shape_b == w.pair_infos[same].shape_b)
    ):
        same += 1
    for index in range(same, known):
        w.old_pairs[index] = w.pairs[index]
    old = same
    for index in range(same, total):
        pair, info = w.pairs[index], w.pair_infos[index]
        pair.shape_a, pair.shape_b = info.shape_a, info.shape_b
        key = pair_key(pair)
        while old < known and pair_key(w.old_pairs[old]) < key:
            old += 1
        if old < known and pair_key(w.old_pairs[old]) == key:
            w.pairs[index] = w.old_pairs[old]
        else:
            pair.force = pair.impulse = (0.0, 0.0, 0.0)
            pair.touching = 0.0


@scalar_only
def find_pairs(w: World, h: float) -> bool:
    """Return false, with the state as it was, if `pairs` is too short and the caller can lengthen it.

    If it cannot, the boxes are fitted for this substep alone, and then the substep is refined. Only
    shapes that lie on top of each other can still overfill the list, which is a failure. Static pairs are kept first.
    """
    capacity = len(w.pairs)
    _fit_boxes(w, h, float32(BOX_HORIZON))
    total, moving = _list_pairs(w, capacity + 1)
    if total > capacity:
        if w.counts[0].can_grow:
            return False
        empty_boxes(w)
        _fit_boxes(w, h, float32(0))
        total, moving = _list_pairs(w, 2**40)
    if total > capacity:
        attempt = w.attempts[0]
        for shape in range(len(w.boxes)):
            travel = (shape_speed(w, shape) + attempt.speculative_speed) * h
            attempt.too_fast = max(travel - 0.25 * w.settings[0].thickness, attempt.too_fast)
        w.settings[0].failure = Failure.TOO_MANY_PAIRS.value
        total = min(_list_pairs(w, capacity - (total - moving))[0], capacity)
    _carry_pairs(w, total)
    w.counts[0].pairs, w.settings[0].pair_count = total, total
    return True


@kernel
def empty_boxes(w: World) -> None:
    for shape in range(len(w.boxes)):
        box = w.boxes[shape]
        box.low_x = box.low_y = ENDLESS
        box.high_x = box.high_y = -ENDLESS
