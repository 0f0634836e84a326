"""The exact solve of all joints at once: a sparse Cholesky factorisation in 3x3 blocks.

    K = J M⁻¹ Jᵀ + compliance = G Gᵀ        y = G⁻¹ (J v - bias)        λ = -G⁻ᵀ y

Contacts, limits and motors are solved between the forward and the backward substitution. A row r has
the response z = G⁻¹ J M⁻¹ rᵀ, which is zero off its bodies' paths to the root of the elimination
tree. With the joints holding, its speed is r v - z·y, its inverse effective mass is r M⁻¹ rᵀ - z·z,
and an impulse p adds p z to y. So a foot meets the ground with the whole robot behind it.

Source: Baraff, "Linear-time dynamics using Lagrange multipliers" (1996), for primary and auxiliary
constraints. docs/solver.md derives the half-substituted form.
"""

from fx2d_sim.kernels.constants import REDUNDANT_PIVOT, TREE_COMPLIANCE
from fx2d_sim.kernels.data.kinematics import push
from fx2d_sim.kernels.data.prefetch import prefetch
from fx2d_sim.kernels.data.scratch import Block, Motion, Pivot, Row
from fx2d_sim.kernels.data.tables import PINNED, SUM
from fx2d_sim.kernels.data.world import World, node_at
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, Triple, sqrt, uniform, where
from fx2d_sim.kernels.simd.records import Table
from fx2d_sim.kernels.simd.triples import (
    add,
    add_scaled,
    clamp,
    minus_dots,
    minus_gram,
    rotate,
    scale,
    subtract,
    unrotate,
)
from fx2d_sim.kernels.solver.joints.jacobians import end_speed, node_speed


@stage
def _begin_coupling(w: World, n: int) -> None:
    """With no inverse mass, its y and angle rows drop out of the factor."""
    total = uniform(w, 0.0)
    for index in range(w.nodes[n].first_shared, w.nodes[n].last_shared):
        total += _through_body(w, index)[0][0]
    w.joint_rows[3 * n].inverse_mass, w.pivots[n].lower = max(total, 0.0), (0.0, 0.0, 0.0)
    w.joint_rows[3 * n + 1].inverse_mass = w.joint_rows[3 * n + 2].inverse_mass = 0.0


@kernel
def begin_pivot(w: World, n: int) -> None:
    """Start node n's diagonal block from its Jacobian."""
    node, pivot = w.nodes[n], w.pivots[n]
    if node.frame == SUM:
        _begin_coupling(w, n)
        return
    a, b = w.motions[node.a], w.motions[node.b]
    (ax, ay, _), (bx, by, _) = w.jacobians[2 * n].arms, w.jacobians[2 * n + 1].arms
    linear, turn_a, turn_b = a.inverse_mass + b.inverse_mass, a.inverse_inertia, b.inverse_inertia
    xa, ya, xb, yb = ax * turn_a, ay * turn_a, bx * turn_b, by * turn_b
    w.joint_rows[3 * n].inverse_mass, w.joint_rows[3 * n + 1].inverse_mass = (
        linear + ax * xa + bx * xb,
        linear + ay * ya + by * yb,
    )
    w.joint_rows[3 * n + 2].inverse_mass, pivot.lower = turn_a + turn_b, (ay * xa + by * xb, xb - xa, yb - ya)


@kernel
def finish_pivot(w: World, n: int) -> None:
    """Finish the block with the rows' compliance."""
    x, y, angle = w.joint_rows[3 * n], w.joint_rows[3 * n + 1], w.joint_rows[3 * n + 2]
    w.pivots[n].diagonal = (
        x.inverse_mass + x.compliance,
        y.inverse_mass + y.compliance,
        angle.inverse_mass + angle.compliance,
    )


@kernel
def _through_body(w: World, index: int) -> tuple[Triple, Triple, Triple]:
    """One body's part of a block of J M⁻¹ Jᵀ."""
    shared = w.shared_bodies[index]
    row, column, motion = w.jacobians[shared.row_end], w.jacobians[shared.column_end], w.motions[shared.body]
    cos, sin = unrotate(column.nx, column.ny, row.nx * motion.inverse_mass, row.ny * motion.inverse_mass)
    (x, y, angle), (first, second, third) = column.arms, scale(row.arms, motion.inverse_inertia)
    return (
        (cos + x * first, sin + y * first, angle * first),
        (x * second - sin, cos + y * second, angle * second),
        scale(column.arms, third),
    )


@kernel
def _begin_block(w: World, index: int) -> None:
    entry, block = w.entries[index], w.blocks[index]
    if entry.first_shared == entry.last_shared:
        block.first = block.second = block.third = (0.0, 0.0, 0.0)
        return
    block.first, block.second, block.third = _through_body(w, entry.first_shared)
    for other in range(entry.first_shared + 1, entry.last_shared):
        first, second, third = _through_body(w, other)
        block.first, block.second, block.third = (
            add(block.first, first),
            add(block.second, second),
            add(block.third, third),
        )


@kernel
def _inverse_root(pivot: Lanes, inverse_mass: Lanes, loop_compliance: float) -> Lanes:
    compliance = inverse_mass * TREE_COMPLIANCE
    if loop_compliance:
        compliance += clamp(inverse_mass - pivot * (1 / REDUNDANT_PIVOT), pivot * 0.0, inverse_mass) * loop_compliance
    return where(compliance > 1e-27, 1.0 / sqrt(max(pivot, 0.0) + compliance), 0.0)


@kernel
def _factorise_pivot(pivot: Pivot, inverse_mass: Triple, compliance: float) -> None:
    diagonal, lower = pivot.diagonal, pivot.lower
    first = _inverse_root(diagonal[0], inverse_mass[0], compliance)
    g10, g20 = lower[0] * first, lower[1] * first
    second = _inverse_root(diagonal[1] - g10 * g10, inverse_mass[1], compliance)
    g21 = (lower[2] - g20 * g10) * second
    third = _inverse_root(diagonal[2] - g20 * g20 - g21 * g21, inverse_mass[2], compliance)
    pivot.diagonal, pivot.lower = (first, second, third), (g10, g20, g21)


@kernel
def _forward(pivot: Pivot, value: Triple) -> Triple:
    inverse, lower = pivot.diagonal, pivot.lower
    first = value[0] * inverse[0]
    second = (value[1] - lower[0] * first) * inverse[1]
    return first, second, (value[2] - lower[1] * first - lower[2] * second) * inverse[2]


@kernel
def _less(total: Triple, block: Block, value: Triple) -> Triple:
    return minus_dots(total, (block.first, block.second, block.third), value)


@stage
def factorise(w: World, loop_compliance: float) -> None:
    for number in range(w.counts[0].nodes):
        node = w.nodes[node_at(w, number)]
        for index in range(node.first_entry, node.last_entry):
            _begin_block(w, index)
    for number in range(w.counts[0].nodes):
        n = node_at(w, number)
        node, pivot = w.nodes[n], w.pivots[n]
        inverse_mass = (
            w.joint_rows[3 * n].inverse_mass,
            w.joint_rows[3 * n + 1].inverse_mass,
            w.joint_rows[3 * n + 2].inverse_mass,
        )
        prefetch(w)
        _factorise_pivot(pivot, inverse_mass, loop_compliance if node.in_loop else 0.0)
        for index in range(node.first_entry, node.last_entry):
            block, later = w.blocks[index], w.pivots[w.entries[index].node]
            first, second, third = (
                _forward(pivot, block.first),
                _forward(pivot, block.second),
                _forward(pivot, block.third),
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
    """Start the residuals from the predicted motions and the rows' biases."""
    for number in range(w.counts[0].nodes):
        n = node_at(w, number)
        speed = node_speed(w, n, w.motions)
        w.pivots[n].rhs = subtract(
            speed, (w.joint_rows[3 * n].bias, w.joint_rows[3 * n + 1].bias, w.joint_rows[3 * n + 2].bias)
        )
    for number in range(w.counts[0].nodes):
        n = node_at(w, number)
        w.pivots[n].residual, w.pivots[n].impulse = substitute_node(w, n), (0.0, 0.0, 0.0)


@kernel
def substitute_backward(w: World, n: int) -> Triple:
    """Work out node n's part of G^-T y, which is minus its impulse, from those of the later nodes."""
    node, pivot = w.nodes[n], w.pivots[n]
    total = pivot.residual
    prefetch(w)
    for index in range(node.first_entry, node.last_entry):
        block, later = w.blocks[index], w.pivots[w.entries[index].node].backward
        total = add_scaled(total, block.first, -later[0])
        total = add_scaled(add_scaled(total, block.second, -later[1]), block.third, -later[2])
    inverse, lower = pivot.diagonal, pivot.lower
    third = total[2] * inverse[2]
    second = (total[1] - lower[2] * third) * inverse[1]
    pivot.backward = backward = (total[0] - lower[0] * second - lower[1] * third) * inverse[0], second, third
    return backward


@kernel
def push_term(w: World, t: int, pinned: bool, backward: Triple, motions: Table[Motion]) -> None:
    """Apply minus `backward` to the term's bodies."""
    term, (x, y, torque), a, b = w.terms[t], backward, w.jacobians[2 * t], w.jacobians[2 * t + 1]
    torque_a, torque_b = torque - a.arms[0] * x - a.arms[1] * y, torque + b.arms[0] * x + b.arms[1] * y
    if not pinned:
        x, y = rotate(b.nx, b.ny, x, y)
    push(motions[term.a], x, y, torque_a)
    push(motions[term.b], -x, -y, -torque_b)


@kernel
def push_joint(w: World, n: int, backward: Triple, motions: Table[Motion]) -> None:
    push_term(w, n, w.nodes[n].frame == PINNED, backward, motions)
    for t in range(w.nodes[n].first_term, w.nodes[n].last_term):
        push_term(w, t, False, backward, motions)


@stage
def apply_joint_impulses(w: World) -> None:
    """Bring the motions up to date with the residuals, which leaves none."""
    for number in range(w.counts[0].nodes - 1, -1, -1):
        n = node_at(w, number)
        pivot, backward = w.pivots[n], substitute_backward(w, n)
        pivot.impulse, pivot.residual = subtract(pivot.impulse, backward), (0.0, 0.0, 0.0)
        push_joint(w, n, backward, w.motions)


@stage
def preview_joint_impulses(w: World, into: Table[Motion]) -> None:
    """Write what `apply_joint_impulses` would make of the motions, and change nothing else."""
    for index in range(len(w.bodies)):
        into[index] = w.motions[index]
    for number in range(w.counts[0].nodes - 1, -1, -1):
        n = node_at(w, number)
        push_joint(w, n, substitute_backward(w, n), into)


@kernel
def list_path(w: World, row: Row, copies: int) -> None:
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
def _add_impulse(w: World, body: int, x: Lanes, y: Lanes, torque: Lanes) -> None:
    info, motion = w.body_infos[body], w.motions[body]
    if info.first_end < info.last_end:
        moving = x * motion.inverse_mass, y * motion.inverse_mass, torque * motion.inverse_inertia
        for index in range(info.first_end, info.last_end):
            end = w.body_ends[index]
            n = w.terms[end >> 1].node
            w.pivots[n].rhs = add(w.pivots[n].rhs, end_speed(w, n, end, moving))


@kernel
def _add_torque(w: World, body: int, sign: float) -> None:
    info, spin = w.body_infos[body], w.motions[body].inverse_inertia * sign
    for index in range(info.first_end, info.last_end):
        end = w.body_ends[index]
        pivot = w.pivots[w.terms[end >> 1].node]
        pivot.rhs = add_scaled(pivot.rhs, w.jacobians[end].arms, spin)


@kernel
def _extend_path(w: World, row: Row, body: int) -> None:
    """Merge the body's path into the row's, which is the last one listed."""
    n, place = w.body_infos[body].first_node, row.first_response
    while n < len(w.nodes):
        end = w.counts[0].responses
        while place < end and w.paths[place] < n:
            place += 1
        if place < end and w.paths[place] == n:
            break
        for later in range(end, place, -1):
            w.paths[later] = w.paths[later - 1]
        w.paths[place], w.counts[0].responses, row.path_length = n, end + 1, row.path_length + 1
        n = w.nodes[n].parent


@stage
def add_term_to_response(w: World, row: Row, t: int) -> None:
    """For the x row of a further term. Call it after `list_path` and before `compute_response`."""
    for side in range(2):
        body, end = w.terms[t].b if side else w.terms[t].a, w.jacobians[2 * t + side]
        _extend_path(w, row, body)
        _add_impulse(w, body, end.nx, end.ny, end.arms[0])


@kernel
def compute_response(w: World, row: Row, copy: int, nx: Lanes, ny: Lanes, arm_a: Lanes, arm_b: Lanes) -> None:
    """Work out the response of the row (-nx, -ny, -arm_a, nx, ny, arm_b)."""
    _add_impulse(w, row.a, -nx, -ny, -arm_a)
    _add_impulse(w, row.b, nx, ny, arm_b)
    _propagate(w, row, copy)


@kernel
def compute_torque_response(w: World, row: Row) -> None:
    _add_torque(w, row.a, -1.0)
    _add_torque(w, row.b, 1.0)
    _propagate(w, row, 0)


@kernel
def _propagate(w: World, row: Row, copy: int) -> None:
    first, length = row.first_response, row.path_length
    for k in range(first, first + length):
        w.responses[k + copy * length].change = substitute_node(w, w.paths[k])


@kernel
def substitute_node(w: World, n: int) -> Triple:
    """Substitute node n's `rhs` forward into the later nodes', and return the change to its own residual."""
    node, pivot = w.nodes[n], w.pivots[n]
    prefetch(w)
    change, pivot.rhs = _forward(pivot, pivot.rhs), (0.0, 0.0, 0.0)
    for index in range(node.first_entry, node.last_entry):
        later = w.pivots[w.entries[index].node]
        later.rhs = _less(later.rhs, w.blocks[index], change)
    return change


@kernel
def responses_at(w: World, row: Row, k: int, size: int) -> tuple[Triple, Triple, Triple]:
    """At one node of the row's path. `size` is 1 for a limit or motor, 2 for a point and its friction, or 3."""
    length = row.path_length if size > 1 else 0
    return w.responses[k].change, w.responses[k + length].change, w.responses[k + 2 * length].change


@kernel
def speeds_through_joints(w: World, row: Row, speeds: Triple, size: int) -> Triple:
    """r v - z·y, from r v."""
    for k in range(row.first_response, row.first_response + row.path_length):
        speeds = minus_dots(speeds, responses_at(w, row, k, size), w.pivots[w.paths[k]].residual)
    return speeds


@kernel
def push_through_joints(w: World, row: Row, impulse: Triple, size: int) -> None:
    """y += p z."""
    for k in range(row.first_response, row.first_response + row.path_length):
        pivot, (on_first, on_second, on_sliding) = w.pivots[w.paths[k]], responses_at(w, row, k, size)
        residual = add_scaled(pivot.residual, on_first, impulse[0])
        if size > 1:
            residual = add_scaled(residual, on_sliding, impulse[2])
        pivot.residual = add_scaled(residual, on_second, impulse[1]) if size > 2 else residual
