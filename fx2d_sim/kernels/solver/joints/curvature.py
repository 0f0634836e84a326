"""Correct the curvature terms κ with the velocities that the solve has found.

    J v' = bias - κ(v')

κ is first taken from the last substep's velocities. Unless dampers hide it, that lag makes the energy
drift, so the chord method follows: y += G⁻¹ (κ(v') - κ), with the same factorisation, until κ holds still.
Source: the iteration of SHAKE (Ryckaert, Ciccotti and Berendsen, 1977).
"""

from fx2d_sim.kernels.constants import CURVATURE_GAIN, CURVATURE_TOLERANCE, FREE_COMPLIANCE
from fx2d_sim.kernels.data.kinematics import set_velocity, velocity
from fx2d_sim.kernels.data.tables import SUM
from fx2d_sim.kernels.data.world import World, node_at, tightened
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, uniform, where
from fx2d_sim.kernels.simd.triples import add, add_scaled
from fx2d_sim.kernels.solver.joints.cholesky import preview_joint_impulses, substitute_node
from fx2d_sim.kernels.solver.joints.drivetrain import rigid_armature
from fx2d_sim.kernels.solver.joints.jacobians import coupling_curvature, joint_curvature


@kernel
def _correct_row(w: World, n: int, k: int, change: Lanes) -> Lanes:
    """Return by how much the row's bias falls."""
    info, row, limit = w.axis_infos[3 * n + k], w.joint_rows[3 * n + k], w.limits[3 * n + k]
    row.curvature += change
    if info.locked:
        return change
    if info.limited:
        limit.min_speed, limit.max_speed = limit.min_speed - change, limit.max_speed - change
    armature = rigid_armature(w, n, k)
    fall = where(row.compliance < row.inverse_mass * FREE_COMPLIANCE, armature * row.compliance * change, 0.0)
    row.bias, limit.passive_impulse = row.bias - fall, limit.passive_impulse - armature * change
    return fall


@stage
def correct_curvature(w: World, h: float, rate: float) -> None:
    """In the worlds that are `lagging`. Those that need another correction stay so."""
    lagging, zero = w.progress[0].lagging > 1.0, uniform(w, 0.0)
    preview_joint_impulses(w, w.trials)
    for index in range(len(w.bodies) if w.counts[0].bounced else 0):
        set_velocity(w.trials[index], add_scaled(velocity(w.trials[index]), velocity(w.shifts[index]), zero + rate))
    size = change = zero
    for number in range(w.counts[0].nodes):
        n = node_at(w, number)
        pivot, node = w.pivots[n], w.nodes[n]
        if node.frame == SUM:
            x, y = coupling_curvature(w, n, False), zero
        else:
            x, y = joint_curvature(w, n, velocity(w.trials[node.a]), velocity(w.trials[node.b]), h)
        size += abs(x) + abs(y)
        x = where(lagging, x - w.joint_rows[3 * n].curvature, 0.0)
        y = where(lagging, y - w.joint_rows[3 * n + 1].curvature, 0.0)
        change += abs(x) + abs(y)
        pivot.rhs = add(pivot.rhs, (_correct_row(w, n, 0, x), _correct_row(w, n, 1, y), zero))
        pivot.residual = add(pivot.residual, substitute_node(w, n))
    progress = w.progress[0]
    converging = (change <= progress.last_correction) & (change > tightened(w, size * CURVATURE_TOLERANCE))
    progress.lagging = where(converging, progress.lagging / CURVATURE_GAIN, 0.0)
    progress.last_correction = change
