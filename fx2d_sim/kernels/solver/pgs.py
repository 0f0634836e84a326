"""The order of the sweeps, and when a world stops.

Most worlds settle at once and a few take long, so those go on without the rest of their block.
"""

from fx2d_sim.kernels.data.scratch import ENGAGED
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Mask, anywhere, where
from fx2d_sim.kernels.simd.vectors import vector_count, vector_of, vectors_with
from fx2d_sim.kernels.solver.active_set import engage_missed
from fx2d_sim.kernels.solver.cholesky import apply_joints
from fx2d_sim.kernels.solver.contact_rows import prepare_contacts, sweep_contacts
from fx2d_sim.kernels.solver.curvature import correct_aim
from fx2d_sim.kernels.solver.limit_rows import prepare_stops, sweep_stops
from fx2d_sim.kernels.solver.speculative import set_aside_loads

PILE_SWEEPS = 8
"""The most sweeps over contacts between free bodies."""
QUIET = 1e-3
"""A first sweep that changes no row by this share of the tolerance is also the last."""


@kernel
def _unsettled(w: World) -> Mask:
    return w.progress[0].unsettled > 0.0


@stage
def _sweep(w: World, backward: bool, with_free_bodies: bool, least_part: float, tolerance: float) -> None:
    progress = w.progress[0]
    progress.visited = progress.unseen = 0.0
    for half in range(2):
        if half == backward:
            sweep_stops(w, backward, least_part)
        else:
            sweep_contacts(w, backward, with_free_bodies, least_part)
    progress.unsettled = where(progress.unseen > tolerance, 1.0, 0.0)


@kernel
def _sweep_on(w: World, tolerance: float, least_part: float, sweep: int, sweeps: int, vectors_left: int) -> int:
    while sweep < sweeps and vectors_with(_unsettled(w)) > vectors_left:
        _sweep(w, False, sweep < PILE_SWEEPS and least_part == ENGAGED, least_part, tolerance)
        sweep += 1
    return sweep


@stage
def settle(w: World, tolerance: float, least_part: float, sweeps: int) -> None:
    """Sweep the unsettled worlds' rows until none changes by more than the tolerance."""
    sweep = _sweep_on(w, tolerance, least_part, 1, sweeps, vector_count(w) // 2)
    if vector_count(w) > 1 and anywhere(_unsettled(w)):
        for index in range(vector_count(w)):
            _sweep_on(vector_of(w, index), tolerance, least_part, sweep, sweeps, 0)
    w.progress[0].unsettled = 0.0


@stage
def finish_solving(w: World, tolerance: float, sweeps: int, rate: float) -> None:
    """Settle, and again for as long as that violates a row that was left out."""
    while anywhere(_unsettled(w)):
        if len(w.nodes):
            prepare_stops(w, rate)
            prepare_contacts(w)
        w.progress[0].changing, busy = w.progress[0].unsettled, vectors_with(_unsettled(w))
        settle(w, tolerance, ENGAGED, sweeps)
        if not len(w.nodes):
            break
        if busy > vector_count(w) // 2:
            apply_joints(w)
            engage_missed(w)
        elif vector_count(w) > 1:
            for index in range(vector_count(w)):
                part = vector_of(w, index)
                if anywhere(part.progress[0].changing > 0.0):
                    apply_joints(part)
                    engage_missed(part)


@stage
def solve(w: World, tolerance: float, sweeps: int, taut: Mask, h: float, rate: float) -> None:
    """The first two sweeps mirror each other: from a warm start, a one-way sweep alone can amplify a vibration."""
    w.progress[0].unsettled = 1.0
    _sweep(w, True, True, ENGAGED, tolerance * QUIET)
    if len(w.nodes):
        if anywhere(taut):
            correct_aim(w, taut, h)
            w.progress[0].unsettled = where(taut, 1.0, w.progress[0].unsettled)
        if anywhere(_unsettled(w)):
            settle(w, tolerance, ENGAGED, sweeps)
        apply_joints(w)
        engage_missed(w)
        set_aside_loads(w)
    finish_solving(w, tolerance, sweeps, rate)
