"""Projected Gauss-Seidel (PGS) over the limit, motor and contact rows. Each row in turn takes

    λ ← project(λ + W⁻¹ (bias - u)),       u = r v - z·y

onto its bounds, starting from its impulse in the last substep. Source: Catto, "Iterative dynamics with
temporal coherence" (2005). Most worlds converge at once, so the few others go on without their block.
"""

from fx2d_sim.kernels.constants import (
    CURVATURE_ITERATIONS,
    FINAL_SWEEPS,
    PLAIN_JOINTED_SWEEPS,
    PLAIN_SWEEPS,
    QUIET_SHARE,
    SLOW_SWEEP,
    UNCAPPED,
)
from fx2d_sim.kernels.data.kinematics import contact_speeds
from fx2d_sim.kernels.data.prefetch import prefetch
from fx2d_sim.kernels.data.scratch import ACTIVE, READY, Row
from fx2d_sim.kernels.data.tables import STATIC, Stage
from fx2d_sim.kernels.data.world import World, enabled
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, Mask, anywhere, where
from fx2d_sim.kernels.simd.vectors import vector_count, vector_of, vectors_with
from fx2d_sim.kernels.solver.active_set import activate_violated
from fx2d_sim.kernels.solver.conjugate_gradient import extrapolate
from fx2d_sim.kernels.solver.contacts.contact_rows import prepare_contacts, project_contact, push_contact
from fx2d_sim.kernels.solver.contacts.speculative import commit_loaded_rows
from fx2d_sim.kernels.solver.contacts.table_friction import sweep_table
from fx2d_sim.kernels.solver.joints.cholesky import apply_joint_impulses, push_through_joints, speeds_through_joints
from fx2d_sim.kernels.solver.joints.curvature import correct_curvature
from fx2d_sim.kernels.solver.joints.limit_rows import limit_speed, prepare_limits, project_limit, push_limit


@kernel
def _unconverged(w: World) -> Mask:
    return w.progress[0].unconverged > 0.0


@kernel
def _visit(w: World, row: Row, active: Lanes, min_status: float, size: int) -> None:
    """`size` is a constant, as in `responses_at`, so each copy has only the arithmetic that it needs."""
    if size == 1:
        speed = limit_speed(w, row.node, row.axis, w.motions)
        speeds = speed, speed, speed
    else:
        speeds = contact_speeds(w, row, w.motions)
    speeds = speeds_through_joints(w, row, speeds, size)
    if size == 1:
        impulse, error, changed = project_limit(w, row, speeds[0], active, min_status)
        change = impulse, impulse, impulse
    else:
        change, error, changed = project_contact(w, row, speeds, active > 0.0, size == 3)
    if changed:
        push_limit(w, row, change[0]) if size == 1 else push_contact(w, row, change)
        push_through_joints(w, row, change, size)
        w.progress[0].largest_change = max(error, w.progress[0].largest_change)


@kernel
def _sweep_rows(w: World, limits: bool, backward: bool, static_only: bool, min_status: float) -> None:
    """Over the limits and motors, or else the contacts. `limits` is a constant too."""
    progress = w.progress[0]
    rows, count = (w.limit_rows, w.counts[0].limits) if limits else (w.contact_rows, w.counts[0].contacts)
    for index in range(count):
        row = rows[count - 1 - index if backward else index]
        if row.response != READY or (
            static_only and w.body_infos[row.a].kind != STATIC and w.body_infos[row.b].kind != STATIC
        ):
            continue
        status = w.limits[row.index].status if limits else w.contacts[row.index].status
        active = where(status >= min_status, progress.unconverged, 0.0)
        if not (backward or anywhere(active > 0.0)):
            continue
        prefetch(w)
        if limits:
            _visit(w, row, active, min_status, 1)
        elif row.second_response == READY and anywhere(active * w.contacts[row.index].two_points > 0.0):
            _visit(w, row, active, min_status, 3)
        else:
            _visit(w, row, active, min_status, 2)
        progress.visited = max(progress.visited, active)


@stage
def _sweep(w: World, backward: bool, static_only: bool, min_status: float) -> None:
    progress = w.progress[0]
    before = progress.largest_change
    progress.visited = progress.largest_change = 0.0
    if w.counts[0].rubbing and not backward:
        sweep_table(w)
    for half in range(2):
        if half == backward:
            _sweep_rows(w, True, backward, static_only, min_status)
        else:
            _sweep_rows(w, False, backward, static_only, min_status)
    if w.counts[0].rubbing and backward:
        sweep_table(w)
    # Where a light link passes a heavy load on, each sweep changes little although much is left.
    weight = where(progress.largest_change > before * SLOW_SWEEP, progress.link_weight, progress.weight)
    goes_on = progress.largest_change * weight > progress.tolerance
    progress.unconverged, progress.weight = where(goes_on, 1.0, 0.0), where(goes_on, weight, 1.0)
    progress.largest_change = where(goes_on, progress.largest_change, UNCAPPED)


@kernel
def _sweep_on(w: World, min_status: float, sweep: int, sweeps: int, vectors_left: int) -> int:
    """A world that cannot converge ends on its contacts with static shapes, so that those at least hold."""
    plain = PLAIN_SWEEPS if w.options[0].has_free_bodies else PLAIN_JOINTED_SWEEPS
    while sweep < sweeps and vectors_with(_unconverged(w)) > vectors_left:
        if plain <= sweep < sweeps - FINAL_SWEEPS - 1 and enabled(w, Stage.CONJUGATE_GRADIENT.value):
            extrapolate(w, min_status, sweep == plain)
        _sweep(w, False, sweep >= sweeps - FINAL_SWEEPS, min_status)
        sweep += 1
    return sweep


@stage
def iterate(w: World, min_status: float, sweeps: int) -> None:
    """Sweep the unconverged worlds' rows until none changes by more than the tolerance."""
    if w.counts[0].limits + w.counts[0].contacts + w.counts[0].rubbing:
        sweep = _sweep_on(w, min_status, 1, sweeps, vector_count(w) // 2)
        if vector_count(w) > 1 and anywhere(_unconverged(w)):
            for index in range(vector_count(w)):
                _sweep_on(vector_of(w, index), min_status, sweep, sweeps, 0)
    w.progress[0].unconverged, w.progress[0].largest_change, w.progress[0].weight = 0.0, UNCAPPED, 1.0


@stage
def finish_solving(w: World, sweeps: int) -> None:
    """Iterate, and again for as long as that violates a row that was left out."""
    while anywhere(_unconverged(w)):
        if w.counts[0].nodes:
            prepare_limits(w)
            prepare_contacts(w)
        w.progress[0].iterating, busy = w.progress[0].unconverged, vectors_with(_unconverged(w))
        iterate(w, ACTIVE, sweeps)
        if not w.counts[0].nodes:
            break
        if busy > vector_count(w) // 2:
            apply_joint_impulses(w)
            activate_violated(w)
        elif vector_count(w) > 1:
            for index in range(vector_count(w)):
                vector = vector_of(w, index)
                if anywhere(vector.progress[0].iterating > 0.0):
                    apply_joint_impulses(vector)
                    activate_violated(vector)


@stage
def solve(w: World, tolerance: Lanes, sweeps: int, h: float, rate: float) -> None:
    """The first two sweeps mirror each other: from a warm start, a one-way sweep alone can amplify a vibration."""
    progress = w.progress[0]
    progress.unconverged, progress.tolerance = 1.0, tolerance * QUIET_SHARE
    _sweep(w, True, False, ACTIVE)
    progress.tolerance, progress.last_correction = tolerance, UNCAPPED
    if w.counts[0].nodes:
        for correction in range(CURVATURE_ITERATIONS):
            if anywhere(progress.lagging > 1.0) and enabled(w, Stage.CURVATURE_CORRECTION.value):
                progress.unconverged = where(progress.lagging > 1.0, 1.0, progress.unconverged)
                correct_curvature(w, h, rate)
            elif correction:
                break
            if anywhere(_unconverged(w)):
                iterate(w, ACTIVE, sweeps)
        apply_joint_impulses(w)
        activate_violated(w)
        if enabled(w, Stage.SPECULATIVE_COMMIT.value):
            commit_loaded_rows(w)
    finish_solving(w, sweeps)
