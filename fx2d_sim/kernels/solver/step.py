"""One step: half a move, then substeps that each solve and move, the last by half.

    q += (h / 2) v,       then repeatedly:   v ← solve_substep(q, v),   q += h v

Poses and velocities so belong to the same instant between steps, and smooth motion is second order.
Source: the position form of Verlet's method (1967). refinement.py chooses h for each world.
A scene may take the steps of euler.py instead, which have no half moves.
"""

from fx2d_sim.kernels.collision.broad_phase import boxes_hold, empty_boxes, find_pairs
from fx2d_sim.kernels.collision.culling import cull_pairs, wake_pairs
from fx2d_sim.kernels.constants import CORRECTION_INTERVAL, FAR, TIME_TO_SLEEP
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import anywhere, first_lane, float32, floor, uniform, where
from fx2d_sim.kernels.solver.joints.jacobians import measure_joints
from fx2d_sim.kernels.solver.position_correction import notice_open_joints
from fx2d_sim.kernels.solver.stepping.checkpoint import back_up, restore, roll_back, save_checkpoint
from fx2d_sim.kernels.solver.stepping.error_estimate import fastest_link, take_stock
from fx2d_sim.kernels.solver.stepping.euler import damp_implicitly, follow_arcs
from fx2d_sim.kernels.solver.stepping.first_move import look_before_moving
from fx2d_sim.kernels.solver.stepping.integration import gather_loads, integrate_positions, invert_masses
from fx2d_sim.kernels.solver.stepping.islands import (
    WHOLE,
    keep_refinements,
    load_refinements,
    plan_parts,
    select_part,
)
from fx2d_sim.kernels.solver.stepping.refinement import finest_level, judge_substep, keep_refinement, likely_jolt
from fx2d_sim.kernels.solver.stepping.reports import close_reports, open_reports
from fx2d_sim.kernels.solver.stepping.sleep import count_rest, update_islands
from fx2d_sim.kernels.solver.stepping.switching import list_live
from fx2d_sim.kernels.solver.substep import solve_substep


@kernel
def _list_pairs(w: World, h: float) -> bool:
    if w.options[0].broad_phase:
        return find_pairs(w, h) and (not w.options[0].sleeping or update_islands(w, TIME_TO_SLEEP))
    if w.options[0].culling:
        cull_pairs(w, h)
        return True
    for index in range(len(w.fixed_pairs)):
        w.pair_infos[index] = w.fixed_pairs[index]
    return True


@kernel
def _try_part(w: World, part: int, dt: float, substeps: int, sweeps: int, level: int, finest: int) -> bool:
    """Return false if `pairs` is too short. Stop early once no world's try is valid."""
    h, rate, share = float32(dt / substeps), float32(substeps / dt), float32(1 / substeps)
    period, half = max(int(min(rate * CORRECTION_INTERVAL, substeps)), 3), float32(h / 2)
    euler = w.options[0].euler != 0
    renew = True
    for substep in range(substeps):
        first, last = substep == 0, substep == substeps - 1
        if first or (w.options[0].broad_phase != 0 and not boxes_hold(w, h)):
            if not _list_pairs(w, h + half if first else h):
                return False
            if part != WHOLE and not select_part(w, part):
                w.attempts[0].valid, w.counts[0].whole = 0.0, True
                break
            if first:
                invert_masses(w)
            gather_loads(w, h)
            renew = True
        elif w.options[0].culling:
            wake_pairs(w, h)
        if first:
            open_reports(w)
            w.progress[0].start, w.attempts[0].spin = 0.0, fastest_link(w)
            if not euler:
                look_before_moving(w, h)
                integrate_positions(w, half)
            if w.options[0].broad_phase:
                boxes_hold(w, h + half)
        correct, drift = (substeps - 1 - substep) % period == 0, half if last and not euler else h
        solve_substep(w, h, rate, drift, share, sweeps, first, renew, correct)
        if euler:
            damp_implicitly(w)
        judge_substep(w, h, level, finest)
        if not anywhere(w.attempts[0].valid > 0.0):
            break
        if euler:
            follow_arcs(w, h)
        integrate_positions(w, drift)
        renew = correct
    w.attempts[0].safe_time = min(where(w.progress[0].bouncing > 0.0, 0.0, half), w.attempts[0].safe_time)
    return True


@kernel
def _try_step(w: World, dt: float, substeps: int, sweeps: int, level: int, finest: int) -> bool:
    attempt, counts = w.attempts[0], w.counts[0]
    lasting = 0 if counts.whole else int(first_lane(attempt.refinement))
    parted = lasting > 0 and plan_parts(w, lasting)
    attempt.safe_time = FAR
    empty_boxes(w)
    for part in range(0 if parted else WHOLE, (lasting if parted else WHOLE) + 1):
        if (not parted or counts.parts >> part & 1) and anywhere(attempt.valid > 0.0):
            own = level - lasting + part if parted else level
            if not _try_part(w, part, dt, substeps << own, sweeps, own, finest):
                return False
    if parted:
        list_live(w)
    w.settings[0].safe_time = attempt.safe_time
    return True


@stage
def step(w: World, dt: float, substeps: int, sweeps: int, can_grow: bool) -> bool:
    """Return false, with the state as it was, if `pairs` is too short and the caller `can_grow` it.

    The worlds of a block take their tries in order of level. Those that sit one out are put back after it.
    """
    attempt, settings, finest = w.attempts[0], w.settings[0], finest_level(w, dt / substeps)
    w.counts[0].can_grow, level = can_grow, 0
    w.counts[0].whole = len(w.refinements) == 0
    list_live(w)
    if len(w.nodes):
        take_stock(w, dt)
    attempt.level = attempt.refinement = where(settings.refinement > 0.0, min(floor(settings.refinement), finest), 0.0)
    load_refinements(w)
    attempt.pending, attempt.agitated, attempt.nominal_rate = 1.0, 0.0, float32(substeps / dt)
    attempt.wanted_speed = likely_jolt(w)
    while anywhere(attempt.pending > 0.0):
        attempt.running = attempt.valid = where(attempt.level == level, attempt.pending, 0.0)
        if not anywhere(attempt.running > 0.0):
            level += 1
            continue
        shared, agitated = anywhere(attempt.running == 0.0), attempt.agitated
        if shared:
            back_up(w)
        # A loop's soft rows stiffen as the substep is halved, and their stretch would then throw the bodies.
        suspect = (settings.safe_time == 0.0) | (settings.halvings < level * w.options[0].has_loops)
        if anywhere(suspect | (settings.apart > 0.0)):
            notice_open_joints(w, float32(dt / substeps), suspect)
        save_checkpoint(w)
        attempt.speculative_speed = attempt.wanted_speed
        attempt.too_fast = attempt.agitated = attempt.work = 0.0
        if not _try_step(w, dt, substeps, sweeps, level, finest):
            roll_back(w, attempt.running > 0.0)
            return False
        attempt.substeps = where(attempt.valid > 0.0, float32(substeps << level), attempt.substeps)
        attempt.agitated = where(attempt.valid > 0.0, attempt.agitated, agitated)
        if anywhere(attempt.running > attempt.valid):
            roll_back(w, attempt.running > attempt.valid)
        if shared:
            restore(w, attempt.running == 0.0)
        attempt.pending -= attempt.valid
    keep_refinement(w, dt)
    keep_refinements(w, dt)
    if w.options[0].sleeping:
        count_rest(w, uniform(w, dt))
    measure_joints(w)
    close_reports(w)
    return True
