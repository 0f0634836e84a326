"""One step, as the list of its stages.

Each substep of length h solves for the new velocities v' and the impulses λ, and then moves:

    M (v' - v) = h f + Jᵀ λ          q' = q + h v'

with one row of J for each joint axis, limit, motor, contact point and friction direction. This is
the velocity-level time stepping of Stewart and Trinkle (1996), in maximal coordinates.
"""

from fx2d_sim.kernels.collision.broad_phase import boxes_hold, empty_boxes, find_pairs
from fx2d_sim.kernels.collision.manifolds import find_contacts
from fx2d_sim.kernels.constants import (
    ACCELERATION_TOLERANCE,
    CORRECTION_INTERVAL,
    LOOP_COMPLIANCE,
    SPEED_TOLERANCE,
    TIME_TO_SLEEP,
)
from fx2d_sim.kernels.data.tables import Stage
from fx2d_sim.kernels.data.world import World, enabled
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import float32, uniform
from fx2d_sim.kernels.solver.cholesky import factorise, substitute_forward
from fx2d_sim.kernels.solver.contact_bias import set_contact_biases
from fx2d_sim.kernels.solver.contact_rows import finish_contacts, prepare_contacts, warm_start_contacts
from fx2d_sim.kernels.solver.geometric_stiffness import add_stabilising_inertia
from fx2d_sim.kernels.solver.impacts import resolve_impacts
from fx2d_sim.kernels.solver.integration import (
    gather_loads,
    integrate_positions,
    integrate_velocities,
    invert_masses,
    store_velocities,
)
from fx2d_sim.kernels.solver.jacobians import measure_joints
from fx2d_sim.kernels.solver.joint_rows import find_saturated, finish_joints, prepare_joints
from fx2d_sim.kernels.solver.limit_rows import list_limits, prepare_limits, warm_start_limits
from fx2d_sim.kernels.solver.pgs import solve
from fx2d_sim.kernels.solver.position_correction import correct_positions
from fx2d_sim.kernels.solver.reports import close_reports, open_reports
from fx2d_sim.kernels.solver.sleep import count_rest, update_islands


@kernel
def _solve_substep(w: World, h: float, rate: float, share: float, sweeps: int, renew: bool, correct: bool) -> None:
    stiffened = add_stabilising_inertia(w, h)
    find_contacts(w, h, renew or not enabled(w, Stage.MANIFOLD_REUSE.value))
    retry, again = False, True
    while again:
        prepare_joints(w, h, rate, retry)
        factorise(w, LOOP_COMPLIANCE)
        w.counts[0].responses, w.progress[0].approach = 0, 0.0
        list_limits(w)
        set_contact_biases(w, rate)
        prepare_limits(w, rate)
        prepare_contacts(w)
        impact_share = resolve_impacts(w, sweeps)
        integrate_velocities(w)
        carried = h if enabled(w, Stage.WARM_START.value) else float32(0)
        warm_start_limits(w, carried, impact_share)
        warm_start_contacts(w, carried, impact_share)
        substitute_forward(w)
        solve(w, max(SPEED_TOLERANCE, ACCELERATION_TOLERANCE * h), sweeps, stiffened, h, rate)
        retry = again = find_saturated(w, h)
    store_velocities(w)
    finish_joints(w, h, rate, share)
    finish_contacts(w, h, rate)
    if correct and enabled(w, Stage.POSITION_CORRECTION.value):
        correct_positions(w, h, rate, sweeps)


@kernel
def _list_pairs(w: World, h: float) -> bool:
    if w.options[0].broad_phase:
        return find_pairs(w, h) and (not w.options[0].sleeping or update_islands(w, TIME_TO_SLEEP))
    w.counts[0].pairs = len(w.fixed_pairs)
    for index in range(len(w.fixed_pairs)):
        w.pair_infos[index] = w.fixed_pairs[index]
    return True


@stage
def resume_step(w: World, dt: float, substeps: int, sweeps: int, done: int, centred: bool) -> None:
    """Run the substeps from `done` on. If `pairs` is too short, stop and set `substeps_left`.

    A substep changes the velocities and then moves by them. A `centred` step leaves the second half
    of its last move to the next step. Poses then belong to the same instant as velocities, and smooth
    motion is of second order, but that half move is made blind: it suits a fixed dt and no bullets.
    """
    h, rate, share = float32(dt / substeps), float32(substeps / dt), float32(1 / substeps)
    period = max(int(min(rate * CORRECTION_INTERVAL, substeps)), 3)
    invert_masses(w)
    if centred:
        integrate_positions(w, float32(h / 2))
    empty_boxes(w)
    corrected = False
    for substep in range(done, substeps):
        relist = substep == done or (w.options[0].broad_phase != 0 and not boxes_hold(w, h))
        if relist:
            if not _list_pairs(w, h):
                w.settings[0].substeps_left = substeps - substep
                return
            gather_loads(w, h)
        if substep == 0:
            open_reports(w)
        renew, corrected = relist or corrected, (substeps - 1 - substep) % period == 0
        _solve_substep(w, h, rate, share, sweeps, renew, corrected)
        integrate_positions(w, float32(h / 2) if centred and substep == substeps - 1 else h)
    if w.options[0].sleeping:
        count_rest(w, uniform(w, dt))
    measure_joints(w)
    close_reports(w)


@kernel
def step(w: World, dt: float, substeps: int, sweeps: int) -> None:
    """A whole centred step, as environments take."""
    resume_step(w, dt, substeps, sweeps, 0, True)
