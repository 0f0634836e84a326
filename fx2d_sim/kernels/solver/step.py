"""One step, as the list of its stages."""

from fx2d_sim.kernels.collision.broad_phase import boxes_hold, empty_boxes, find_pairs
from fx2d_sim.kernels.collision.manifolds import find_contacts
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import float32, uniform
from fx2d_sim.kernels.solver.cholesky import LOOP_GIVE, factorise, substitute_forward
from fx2d_sim.kernels.solver.contact_bias import aim_contacts
from fx2d_sim.kernels.solver.contact_rows import finish_contacts, prepare_contacts, start_contacts
from fx2d_sim.kernels.solver.impacts import finish_landings
from fx2d_sim.kernels.solver.integration import (
    advance_bodies,
    keep_velocities,
    load_bodies,
    predict_motions,
    steady_bodies,
    weigh_bodies,
)
from fx2d_sim.kernels.solver.jacobians import measure_joints
from fx2d_sim.kernels.solver.joint_rows import find_overloads, finish_joints, prepare_joints
from fx2d_sim.kernels.solver.limit_rows import list_stops, prepare_stops, start_stops
from fx2d_sim.kernels.solver.pgs import solve
from fx2d_sim.kernels.solver.position_correction import undo_overlaps
from fx2d_sim.kernels.solver.reports import close_reports, open_reports
from fx2d_sim.kernels.solver.sleep import TIME_TO_SLEEP, count_rest, settle_islands

SWEEPS = 64
"""The most sweeps over the stops and the contacts on mechanisms."""
SETTLED_SPEED = 0.02
SETTLED_ACCELERATION = 4.0
"""A world stops sweeping once no row changes by more than this speed, or than this acceleration gives in a substep."""
PUSH_OUT_INTERVAL = 0.0101
"""s: overlaps are undone this often but at most in every third substep, and at the end of every step."""


@kernel
def _solve_substep(w: World, h: float, rate: float, share: float, sweeps: int, renew: bool, push_out: bool) -> None:
    taut = steady_bodies(w, h)
    find_contacts(w, h, renew)
    retry, again = False, True
    while again:
        prepare_joints(w, h, rate, retry)
        factorise(w, LOOP_GIVE)
        w.counts[0].responses, w.progress[0].approach = 0, 0.0
        list_stops(w)
        aim_contacts(w, rate)
        prepare_stops(w, rate)
        prepare_contacts(w)
        landed = finish_landings(w, sweeps)
        predict_motions(w)
        start_stops(w, h, landed)
        start_contacts(w, h, landed)
        substitute_forward(w)
        solve(w, max(SETTLED_SPEED, SETTLED_ACCELERATION * h), sweeps, taut, h, rate)
        retry = again = find_overloads(w, h)
    keep_velocities(w)
    finish_joints(w, h, rate, share)
    finish_contacts(w, h, rate)
    if push_out:
        undo_overlaps(w, h, rate, sweeps)


@kernel
def _list_pairs(w: World, h: float) -> bool:
    if w.options[0].broad_phase:
        return find_pairs(w, h) and (not w.options[0].sleeping or settle_islands(w, TIME_TO_SLEEP))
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
    period = max(int(min(rate * PUSH_OUT_INTERVAL, substeps)), 3)
    weigh_bodies(w)
    if centred:
        advance_bodies(w, float32(h / 2))
    empty_boxes(w)
    pushed = False
    for substep in range(done, substeps):
        relist = substep == done or (w.options[0].broad_phase != 0 and not boxes_hold(w, h))
        if relist:
            if not _list_pairs(w, h):
                w.settings[0].substeps_left = substeps - substep
                return
            load_bodies(w, h)
        if substep == 0:
            open_reports(w)
        renew, pushed = relist or pushed, (substeps - 1 - substep) % period == 0
        _solve_substep(w, h, rate, share, sweeps, renew, pushed)
        advance_bodies(w, float32(h / 2) if centred and substep == substeps - 1 else h)
    if w.options[0].sleeping:
        count_rest(w, uniform(w, dt))
    measure_joints(w)
    close_reports(w)


@kernel
def step(w: World, dt: float, substeps: int, sweeps: int) -> None:
    """A whole centred step, as environments take."""
    resume_step(w, dt, substeps, sweeps, 0, True)
