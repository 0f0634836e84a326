"""What a soft contact's law overlooks if it is written in joint coordinates, as MuJoCo's is.

    MuJoCo:  J q̈ = a_ref            so a link's centre has  a = a_ref + J̇ q̇

J̇ q̇ is its acceleration while no joint accelerates. Down the tree, with r from a centre to the joint's anchor and u the
anchor's sliding, it is  a_child = a_parent - ω_parent² r_parent + 2 ω_parent × u + ω_child² r_child.
In a running leg it is several g, and a gait that was learned without it falls over in MuJoCo.

Source: the first pass of recursive Newton-Euler (Featherstone, 2008), and MuJoCo's "Computation" chapter.
"""

from fx2d_sim.kernels.data.kinematics import offset
from fx2d_sim.kernels.data.scratch import Row
from fx2d_sim.kernels.data.tables import DYNAMIC, Branch
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, where
from fx2d_sim.kernels.simd.triples import rotate, unrotate
from fx2d_sim.kernels.solver.joints.jacobians import holds


@kernel
def branch_arms(w: World, branch: Branch) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """To the joint's anchor, from the child's centre and from the parent's."""
    node, parent, child = w.nodes[branch.node], w.bodies[branch.parent], w.bodies[branch.child]
    joint = w.joints[node.joint]
    anchor = (joint.anchor_bx, joint.anchor_by) if branch.child == node.b else (joint.anchor_ax, joint.anchor_ay)
    (x, y), (dx, dy) = rotate(child.cos, child.sin, anchor[0], anchor[1]), offset(parent, child)
    return x, y, x + dx, y + dy


@kernel
def branch_sliding(w: World, branch: Branch, arms: tuple[Lanes, Lanes, Lanes, Lanes]) -> tuple[Lanes, Lanes]:
    """The velocity of the child's anchor, less that of the parent at the same point."""
    parent, child, (x, y, far_x, far_y) = w.bodies[branch.parent], w.bodies[branch.child], arms
    return (
        child.vx - child.spin * y - parent.vx + parent.spin * far_y,
        child.vy + child.spin * x - parent.vy - parent.spin * far_x,
    )


@stage
def find_bias_accelerations(w: World) -> None:
    """A floating mechanism turns about the frame of its first body."""
    for index in range(len(w.bias_accelerations)):
        body, frame, own = w.bodies[index], w.frames[index], w.bias_accelerations[index]
        x, y = rotate(body.cos, body.sin, frame.center_x, frame.center_y)
        pull = -body.spin * body.spin * (1.0 if w.body_infos[index].kind == DYNAMIC else 0.0)
        own.x, own.y = pull * x, pull * y
    for index in range(w.options[0].tree_length):
        branch = w.tree[index]
        inner, outer = w.bodies[branch.parent].spin, w.bodies[branch.child].spin
        above, own = w.bias_accelerations[branch.parent], w.bias_accelerations[branch.child]
        x, y, far_x, far_y = arms = branch_arms(w, branch)
        (slide_x, slide_y), held = branch_sliding(w, branch, arms), holds(w, branch.node) > 0.0
        own.x = where(held, above.x - inner * (inner * far_x + 2.0 * slide_y) + outer * outer * x, own.x)
        own.y = where(held, above.y - inner * (inner * far_y - 2.0 * slide_x) + outer * outer * y, own.y)


@kernel
def overlooked(w: World, row: Row) -> tuple[Lanes, Lanes]:
    """A contact's part of them: opening, and sliding."""
    pair, a, b = w.pairs[row.index], w.bias_accelerations[row.a], w.bias_accelerations[row.b]
    return unrotate(pair.nx, pair.ny, b.x - a.x, b.y - a.y)
