"""The exact solve of all joints at once: a sparse Cholesky factorisation in 3x3 blocks.

    K = J M^-1 J^T + softness = G G^T        y = G^-1 (J v - goal)        impulse = -G^-T y

Contacts and stops are solved between the forward and the backward substitution. A row r has the
response z = G^-1 J M^-1 r^T, which is zero off its bodies' paths to the root of the elimination
tree. With the joints holding, it then reads the speed r v - z·y, and an impulse p adds p z to y.
So a foot meets the ground with the whole robot behind it, and a free body has an empty path.
"""

from fx2d_sim.kernels.data.prefetch import fetch_ahead
from fx2d_sim.kernels.data.scratch import Block, Link, Row
from fx2d_sim.kernels.data.tables import PINNED
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, Triple, sqrt, where
from fx2d_sim.kernels.simd.triples import add, add_scaled, minus_dots, minus_gram, rotate, scale, subtract, unrotate
from fx2d_sim.kernels.solver.integration import push, velocity
from fx2d_sim.kernels.solver.jacobians import end_speed, joint_speed

LOOP_GIVE = 5e-4
"""Rows in a closed loop may repeat each other, so each is softened by this share of its mobility."""
TREE_GIVE = 1e-7
FREE_SOFTNESS = 1e12


@kernel
def open_link(w: World, n: int) -> None:
    """Start node n's diagonal block from its Jacobian."""
    node, link = w.nodes[n], w.links[n]
    a, b = w.motions[node.a], w.motions[node.b]
    (ax, ay, _), (bx, by, _) = w.ends[2 * n].arms, w.ends[2 * n + 1].arms
    linear, turn_a, turn_b = a.inverse_mass + b.inverse_mass, a.inverse_inertia, b.inverse_inertia
    xa, ya, xb, yb = ax * turn_a, ay * turn_a, bx * turn_b, by * turn_b
    w.gauges[3 * n].mobility, w.gauges[3 * n + 1].mobility = linear + ax * xa + bx * xb, linear + ay * ya + by * yb
    w.gauges[3 * n + 2].mobility, link.lower = turn_a + turn_b, (ay * xa + by * xb, xb - xa, yb - ya)


@kernel
def close_link(w: World, n: int) -> None:
    """Finish the block with the gauges' softness."""
    x, y, angle = w.gauges[3 * n], w.gauges[3 * n + 1], w.gauges[3 * n + 2]
    w.links[n].diagonal = x.mobility + x.softness, y.mobility + y.softness, angle.mobility + angle.softness


@kernel
def _coupling(w: World, index: int) -> tuple[Triple, Triple, Triple]:
    coupling = w.couplings[index]
    row, column, motion = w.ends[coupling.row_end], w.ends[coupling.column_end], w.motions[coupling.body]
    cos, sin = unrotate(column.nx, column.ny, row.nx * motion.inverse_mass, row.ny * motion.inverse_mass)
    (x, y, angle), (first, second, third) = column.arms, scale(row.arms, motion.inverse_inertia)
    return (
        (cos + x * first, sin + y * first, angle * first),
        (x * second - sin, cos + y * second, angle * second),
        scale(column.arms, third),
    )


@kernel
def _couple(w: World, index: int) -> None:
    entry, block = w.entries[index], w.blocks[index]
    if entry.first_coupling == entry.last_coupling:
        block.first = block.second = block.third = (0.0, 0.0, 0.0)
        return
    block.first, block.second, block.third = _coupling(w, entry.first_coupling)
    for other in range(entry.first_coupling + 1, entry.last_coupling):
        first, second, third = _coupling(w, other)
        block.first, block.second, block.third = (
            add(block.first, first),
            add(block.second, second),
            add(block.third, third),
        )


@kernel
def _inverse_root(pivot: Lanes, give: Lanes) -> Lanes:
    return where(give > 1e-27, 1.0 / sqrt(max(pivot, 0.0) + give), 0.0)


@kernel
def _factorise_link(link: Link, mobility: Triple, give: float) -> None:
    diagonal, lower = link.diagonal, link.lower
    first = _inverse_root(diagonal[0], mobility[0] * give)
    g10, g20 = lower[0] * first, lower[1] * first
    second = _inverse_root(diagonal[1] - g10 * g10, mobility[1] * give)
    g21 = (lower[2] - g20 * g10) * second
    third = _inverse_root(diagonal[2] - g20 * g20 - g21 * g21, mobility[2] * give)
    link.diagonal, link.lower = (first, second, third), (g10, g20, g21)


@kernel
def _forward(link: Link, value: Triple) -> Triple:
    inverse, lower = link.diagonal, link.lower
    first = value[0] * inverse[0]
    second = (value[1] - lower[0] * first) * inverse[1]
    return first, second, (value[2] - lower[1] * first - lower[2] * second) * inverse[2]


@kernel
def _less(total: Triple, block: Block, value: Triple) -> Triple:
    return minus_dots(total, (block.first, block.second, block.third), value)


@stage
def factorise(w: World, loop_give: float) -> None:
    for index in range(len(w.entries)):
        _couple(w, index)
    for n in range(len(w.nodes)):
        node, link = w.nodes[n], w.links[n]
        mobility = w.gauges[3 * n].mobility, w.gauges[3 * n + 1].mobility, w.gauges[3 * n + 2].mobility
        fetch_ahead(w)
        _factorise_link(link, mobility, loop_give if node.in_loop else TREE_GIVE)
        for index in range(node.first_entry, node.last_entry):
            block, later = w.blocks[index], w.links[w.entries[index].node]
            first, second, third = (
                _forward(link, block.first),
                _forward(link, block.second),
                _forward(link, block.third),
            )
            block.first, block.second, block.third = first, second, third
            later.diagonal, later.lower = minus_gram(later.diagonal, later.lower, (first, second, third))
        for index in range(node.first_update, node.last_update):
            update = w.updates[index]
            target, left, right = w.blocks[update.target], w.blocks[update.left], w.blocks[update.right]
            target.first = _less(target.first, right, left.first)
            target.second = _less(target.second, right, left.second)
            target.third = _less(target.third, right, left.third)


@stage
def substitute_forward(w: World) -> None:
    """Start the residuals from the predicted motions and the gauges' goals."""
    for n in range(len(w.nodes)):
        speed = joint_speed(w, n, velocity(w.motions[w.nodes[n].a]), velocity(w.motions[w.nodes[n].b]))
        w.links[n].work = subtract(speed, (w.gauges[3 * n].goal, w.gauges[3 * n + 1].goal, w.gauges[3 * n + 2].goal))
    for n in range(len(w.nodes)):
        w.links[n].residual, w.links[n].impulse = pass_on(w, n), (0.0, 0.0, 0.0)


@kernel
def substitute_backward(w: World, n: int) -> Triple:
    """Work out node n's part of G^-T y, which is minus its impulse, from those of the later nodes."""
    node, link = w.nodes[n], w.links[n]
    total = link.residual
    fetch_ahead(w)
    for index in range(node.first_entry, node.last_entry):
        block, later = w.blocks[index], w.links[w.entries[index].node].recoil
        total = add_scaled(total, block.first, -later[0])
        total = add_scaled(add_scaled(total, block.second, -later[1]), block.third, -later[2])
    inverse, lower = link.diagonal, link.lower
    third = total[2] * inverse[2]
    second = (total[1] - lower[2] * third) * inverse[1]
    link.recoil = recoil = (total[0] - lower[0] * second - lower[1] * third) * inverse[0], second, third
    return recoil


@kernel
def twists(w: World, n: int, recoil: Triple) -> tuple[Lanes, Lanes]:
    """How a recoil turns body a, and how it turns body b the other way."""
    (x, y, twist), a, b = recoil, w.ends[2 * n].arms, w.ends[2 * n + 1].arms
    return twist - a[0] * x - a[1] * y, twist + b[0] * x + b[1] * y


@stage
def apply_joints(w: World) -> None:
    """Bring the motions up to date with the residuals, which leaves none."""
    for n in range(len(w.nodes) - 1, -1, -1):
        node, link, b = w.nodes[n], w.links[n], w.ends[2 * n + 1]
        x, y, _ = recoil = substitute_backward(w, n)
        link.impulse, link.residual = subtract(link.impulse, recoil), (0.0, 0.0, 0.0)
        twist_a, twist_b = twists(w, n, recoil)
        if node.frame != PINNED:
            x, y = rotate(b.nx, b.ny, x, y)
        push(w.motions[node.a], x, y, twist_a)
        push(w.motions[node.b], -x, -y, -twist_b)


@kernel
def trace_path(w: World, row: Row, copies: int) -> None:
    """List the nodes that an impulse between the row's bodies disturbs, with room for `copies` responses."""
    counts, root = w.counts[0], len(w.nodes)
    from_a, from_b, length = w.body_infos[row.a].first_node, w.body_infos[row.b].first_node, 0
    while min(from_a, from_b) < root:
        n = min(from_a, from_b)
        w.paths[counts.responses + length] = n
        from_a = w.nodes[n].parent if from_a == n else from_a
        from_b = w.nodes[n].parent if from_b == n else from_b
        length += 1
    row.first_response, row.path_length = counts.responses, length
    counts.responses += copies * length


@kernel
def _disturb(w: World, body: int, x: Lanes, y: Lanes, twist: Lanes) -> None:
    info, motion = w.body_infos[body], w.motions[body]
    if info.first_end < info.last_end:
        moving = x * motion.inverse_mass, y * motion.inverse_mass, twist * motion.inverse_inertia
        for index in range(info.first_end, info.last_end):
            end = w.body_ends[index]
            link = w.links[end >> 1]
            link.work = add(link.work, end_speed(w, end, moving))


@kernel
def _twist(w: World, body: int, sign: float) -> None:
    info, spin = w.body_infos[body], w.motions[body].inverse_inertia * sign
    for index in range(info.first_end, info.last_end):
        end = w.body_ends[index]
        link = w.links[end >> 1]
        link.work = add_scaled(link.work, w.ends[end].arms, spin)


@kernel
def respond(w: World, row: Row, copy: int, nx: Lanes, ny: Lanes, arm_a: Lanes, arm_b: Lanes) -> None:
    """Work out the response of the row (-nx, -ny, -arm_a, nx, ny, arm_b)."""
    _disturb(w, row.a, -nx, -ny, -arm_a)
    _disturb(w, row.b, nx, ny, arm_b)
    _propagate(w, row, copy)


@kernel
def respond_to_torque(w: World, row: Row) -> None:
    _twist(w, row.a, -1.0)
    _twist(w, row.b, 1.0)
    _propagate(w, row, 0)


@kernel
def _propagate(w: World, row: Row, copy: int) -> None:
    first, length = row.first_response, row.path_length
    for k in range(first, first + length):
        w.responses[k + copy * length].change = pass_on(w, w.paths[k])


@kernel
def pass_on(w: World, n: int) -> Triple:
    """Substitute node n's `work` forward into the later nodes', and return the change to its own residual."""
    node, link = w.nodes[n], w.links[n]
    fetch_ahead(w)
    change, link.work = _forward(link, link.work), (0.0, 0.0, 0.0)
    for index in range(node.first_entry, node.last_entry):
        later = w.links[w.entries[index].node]
        later.work = _less(later.work, w.blocks[index], change)
    return change
