"""One step, as the list of its stages."""

from fx2d_sim.kernels.arcs import correct_aim
from fx2d_sim.kernels.bodies import (
    advance_bodies,
    keep_velocities,
    load_bodies,
    predict_motions,
    steady_bodies,
    weigh_bodies,
)
from fx2d_sim.kernels.broad import boxes_hold, empty_boxes, find_pairs
from fx2d_sim.kernels.compiling import kernel, stage
from fx2d_sim.kernels.contacts import finish_contacts, prepare_contacts, sweep_contacts
from fx2d_sim.kernels.factor import LOOP_GIVE, apply_joints, factorise, substitute_forward
from fx2d_sim.kernels.frames import measure_joints
from fx2d_sim.kernels.joints import find_overloads, finish_joints, prepare_joints
from fx2d_sim.kernels.lanes import Mask, anywhere, float32, uniform, where
from fx2d_sim.kernels.pairs import find_contacts
from fx2d_sim.kernels.push_out import aim_push_out
from fx2d_sim.kernels.reports import close_reports, open_reports
from fx2d_sim.kernels.sleep import TIME_TO_SLEEP, count_rest, settle_islands
from fx2d_sim.kernels.stops import prepare_stops, sweep_stops
from fx2d_sim.kernels.vectors import vector_count, vector_of, vectors_with
from fx2d_sim.kernels.world import World

SWEEPS = 64
"""The most sweeps over the stops and the contacts on mechanisms."""
PILE_SWEEPS = 8
"""The most sweeps over contacts between free bodies."""
SETTLED_SPEED = 0.02
SETTLED_PUSH = 5e-5
"""A world stops sweeping once no row changes by more: in m/s or rad/s, and while pushing out in m or rad."""
QUIET = 1e-3
"""A first sweep that changes no row by this share of that is also the last."""
PUSH_OUT_INTERVAL = 0.0101
"""s: overlaps are undone this often, and at the end of every step."""


@kernel
def _sweep_on(w: World, tolerance: float, sweep: int, sweeps: int, vectors_left: int) -> int:
    while sweep < sweeps and vectors_with(w.unsettled[0] > 0.0) > vectors_left:
        change = sweep_stops(w, False)
        change = max(change, sweep_contacts(w, False, sweep < PILE_SWEEPS))
        w.unsettled[0] = where(change > tolerance, 1.0, 0.0)
        sweep += 1
    return sweep


@stage
def _solve(w: World, tolerance: float, sweeps: int, taut: Mask, h: float) -> None:
    """The first two sweeps mirror each other: from a warm start, a one-way sweep alone can amplify a vibration."""
    w.unsettled[0] = 1.0
    change = sweep_contacts(w, True, True)
    w.unsettled[0] = where(taut | (max(change, sweep_stops(w, True)) > tolerance * QUIET), 1.0, 0.0)
    if anywhere(taut):
        correct_aim(w, taut, h)
    # Most worlds settle at once and a few take long, so those go on without the rest of their block.
    sweep = _sweep_on(w, tolerance, 1, sweeps, vector_count(w) // 2)
    if vector_count(w) > 1:
        for index in range(vector_count(w)):
            _sweep_on(vector_of(w, index), tolerance, sweep, sweeps, 0)
    apply_joints(w)


@kernel
def _push_out(w: World, h: float, sweeps: int) -> None:
    aim_push_out(w, h)
    for index in range(vector_count(w)):
        part = vector_of(w, index)
        if anywhere(part.unsettled[0] > 0.0):
            for n in range(len(part.nodes)):
                part.links[n].residual = (0.0, 0.0, 0.0)
            _solve(part, SETTLED_PUSH, sweeps, uniform(part, 0.0) > 0.0, h)


@kernel
def _solve_substep(w: World, h: float, rate: float, share: float, sweeps: int, renew: bool, push_out: bool) -> None:
    taut = steady_bodies(w, h)
    find_contacts(w, h, rate, renew)
    retry, again = False, True
    while again:
        predict_motions(w)
        prepare_joints(w, h, rate, retry)
        factorise(w, LOOP_GIVE)
        substitute_forward(w)
        prepare_stops(w, h, rate)
        if w.counts[0].contacts:
            prepare_contacts(w, h)
        _solve(w, SETTLED_SPEED, sweeps, taut, h)
        retry = again = find_overloads(w, h)
    keep_velocities(w)
    finish_joints(w, h, rate, share)
    finish_contacts(w, h, rate)
    if push_out:
        _push_out(w, h, sweeps)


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
    period = max(int(min(rate * PUSH_OUT_INTERVAL, substeps)), 1)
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
