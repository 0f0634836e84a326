"""One substep's solve, as the list of its stages.

    M (v' - v) = h f + Jᵀ λ

J has one row for each joint axis, limit, motor, contact point and friction direction. This is the
velocity-level time stepping of Stewart and Trinkle (1996), in maximal coordinates.
"""

from fx2d_sim.kernels.collision.manifolds import find_contacts
from fx2d_sim.kernels.constants import ACCELERATION_TOLERANCE, LOOP_COMPLIANCE, SPEED_TOLERANCE, UNCAPPED
from fx2d_sim.kernels.data.tables import Stage
from fx2d_sim.kernels.data.world import World, enabled, scaled, tightened
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import anywhere, float32, where
from fx2d_sim.kernels.solver.contacts.contact_bias import set_contact_biases
from fx2d_sim.kernels.solver.contacts.contact_rows import finish_contacts, prepare_contacts, warm_start_contacts
from fx2d_sim.kernels.solver.contacts.table_friction import finish_rubbing, start_rubbing
from fx2d_sim.kernels.solver.impacts import resolve_impacts
from fx2d_sim.kernels.solver.joints.cholesky import factorise, substitute_forward
from fx2d_sim.kernels.solver.joints.geometric_stiffness import add_stabilising_inertia
from fx2d_sim.kernels.solver.joints.joint_rows import find_saturated, finish_joints, prepare_joints
from fx2d_sim.kernels.solver.joints.limit_rows import list_limits, prepare_limits, warm_start_limits
from fx2d_sim.kernels.solver.pgs import solve
from fx2d_sim.kernels.solver.position_correction import correct_positions
from fx2d_sim.kernels.solver.restitution import (
    add_shifts,
    allow_for_bounces,
    apply_bounces,
    report_bounces,
    resolve_bounces,
)
from fx2d_sim.kernels.solver.stepping.centripetal_lag import add_lag, note_spin_growth
from fx2d_sim.kernels.solver.stepping.euler import remove_bias_accelerations
from fx2d_sim.kernels.solver.stepping.fluid import find_drag, note_forced_change
from fx2d_sim.kernels.solver.stepping.integration import integrate_velocities, store_velocities


@stage
def _prepare_rows(w: World, rate: float) -> None:
    w.counts[0].rubbing = 0
    w.counts[0].responses, w.progress[0].approach = 0, 0.0
    list_limits(w)
    set_contact_biases(w, rate)
    prepare_limits(w)
    prepare_contacts(w)


@kernel
def solve_substep(
    w: World, h: float, rate: float, drift: float, share: float, sweeps: int, first: bool, renew: bool, correct: bool
) -> None:
    """Leave the new velocities in the bodies, and in `motions` what to add to their move, which lasts `drift`."""
    progress, counts = w.progress[0], w.counts[0]
    lagging, early = add_stabilising_inertia(w, h), where(progress.start < 0.0, 1.0, 0.0)
    progress.bouncing, progress.largest_change, progress.weight = early, UNCAPPED, 1.0
    find_contacts(w, h, renew or not enabled(w, Stage.MANIFOLD_REUSE.value), early)
    if len(w.drags):
        find_drag(w, h)
    retry, again, guessed = False, True, first and len(w.drags) > 0
    while again:
        progress.lagging = lagging
        prepare_joints(w, h, rate, retry)
        factorise(w, LOOP_COMPLIANCE)
        _prepare_rows(w, rate)
        counts.bounced = anywhere(progress.bouncing > 0.0)
        if counts.bounced:
            resolve_bounces(w, h, rate, drift, sweeps)
            _prepare_rows(w, rate)
            allow_for_bounces(w, rate, drift)
        impact_share = resolve_impacts(w, sweeps)
        integrate_velocities(w)
        if len(w.centripetal_lags):
            add_lag(w, h)
        if w.options[0].euler:
            remove_bias_accelerations(w, h)
        carried = h if enabled(w, Stage.WARM_START.value) else float32(0)
        warm_start_limits(w, carried, impact_share)
        warm_start_contacts(w, carried, impact_share)
        if counts.bounced:
            apply_bounces(w)
        if len(w.table_frictions):
            start_rubbing(w, h)
        substitute_forward(w)
        solve(w, tightened(w, scaled(w, max(SPEED_TOLERANCE, ACCELERATION_TOLERANCE * h))), sweeps, h, rate)
        retry = again = find_saturated(w, h)
        if guessed and not again:  # The last step's forces say little about this one's.
            note_forced_change(w)
            find_drag(w, h)
            retry, again, guessed = True, True, False
    if counts.rubbing:
        finish_rubbing(w, rate)
        counts.rubbing = 0
    if len(w.drags):
        note_forced_change(w)
    if len(w.centripetal_lags):
        note_spin_growth(w, rate)
    store_velocities(w)
    finish_joints(w, h, rate, share)
    if counts.bounced:
        report_bounces(w)
    finish_contacts(w, h, rate, drift)
    if correct and enabled(w, Stage.POSITION_CORRECTION.value):
        correct_positions(w, h, sweeps)
    if counts.bounced:
        add_shifts(w)
    progress.start = 0.0
