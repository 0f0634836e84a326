"""Halve the substep, world by world, until it resolves the motion.

The leapfrog rule keeps an energy that differs from the true one by about

    error = (h² / 8) vᵀ K v = Σ |f·κ| h / 4 + Σ k (h u)² / 8

over the joints' forces f and springs k. A substep resolves the motion if that is under ENERGY_TOLERANCE
of the kinetic energy, or under what dampers and impacts are removing anyway. If it does not, the step
is tried again at half the substep. That substep is then kept, since the error stays bounded only at a
constant one. Three things refine their own step alone: a shape that turns too far for its manifold, a
contact that is left deep, and a limit that does work which no damper or impact has paid for.

Source: step-size control by rejection, and the modified energy of Hairer, Lubich and Wanner,
"Geometric Numerical Integration". docs/solver.md derives the estimate.
"""

from fx2d_sim.kernels.constants import (
    CALM_ERROR,
    CALM_KEPT,
    CALM_SUBSTEPS,
    CALM_TIME,
    CALM_TURN,
    ENERGY_TOLERANCE,
    FAR,
    LONGEST_TURN,
    MAX_SINKING,
    SHORTEST_SUBSTEP,
    STILL_TURN,
    UNCAPPED,
)
from fx2d_sim.kernels.data.kinematics import offset
from fx2d_sim.kernels.data.tables import DYNAMIC, Stage
from fx2d_sim.kernels.data.world import World, enabled
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, anywhere, uniform, where
from fx2d_sim.kernels.solver.joints.geometric_stiffness import lacking_inertia


@kernel
def finest_level(w: World, h: float) -> int:
    level = 0
    while h >= SHORTEST_SUBSTEP * (2 << level) and enabled(w, Stage.REFINEMENT.value):
        level += 1
    return level


@stage
def _twice_kinetic_energy(w: World) -> Lanes:
    """With a floor for each link under tension, below which its motion is rounding error."""
    total = uniform(w, 0.0)
    for mover in range(w.counts[0].movers):
        if w.body_infos[w.live_movers[mover]].kind == DYNAMIC:
            body = w.bodies[w.live_movers[mover]]
            turning = where(body.inertia < UNCAPPED, body.inertia * body.spin * body.spin, 0.0)
            total += body.mass * (body.vx * body.vx + body.vy * body.vy) + turning
            total += abs(body.tension) * (STILL_TURN**2 / 4 / ENERGY_TOLERANCE)
    return total


@stage
def _potential_range(w: World) -> Lanes:
    """A scale for the potential energy that the mechanisms can trade: their links' weight times their height."""
    mass = height = uniform(w, 0.0)
    for index in range(w.options[0].tree_length):
        link, parent = w.bodies[w.tree[index].child], w.tree[index].parent
        mass += link.mass * abs(link.gravity_scale)
        if w.body_infos[parent].kind == DYNAMIC:
            x, y = offset(w.bodies[parent], link)
            height = max(abs(x * w.settings[0].gravity_x + y * w.settings[0].gravity_y), height)
    return mass * height


@kernel
def _unresolved(w: World, h: float, level: int) -> Lanes:
    """Positive where the error in energy, or a link's turn, is too great. Also notes where it nearly is."""
    attempt, spin = w.attempts[0], uniform(w, 0.0)
    for mover in range(w.counts[0].movers if len(w.nodes) else 0):
        info = w.body_infos[w.live_movers[mover]]
        if info.first_end < info.last_end:
            spin = max(abs(w.bodies[w.live_movers[mover]].spin), spin)
    excess, overturn = attempt.error - attempt.dissipation, spin * h - LONGEST_TURN
    if level or anywhere(excess > 0.0):
        allowed = attempt.dissipation + _twice_kinetic_energy(w) * ENERGY_TOLERANCE
        excess = attempt.error - allowed
        agitated = max(attempt.error * CALM_ERROR - allowed, spin * (CALM_TURN * h) - LONGEST_TURN)
        attempt.agitated = where(agitated > 0.0, 1.0, attempt.agitated)
    return max(excess, overturn)


@kernel
def _check_limit_work(w: World) -> None:
    attempt = w.attempts[0]
    if anywhere(min(attempt.work, attempt.surplus) > 0.0):
        unpaid = min(
            attempt.work, attempt.surplus - (_twice_kinetic_energy(w) + 2.0 * _potential_range(w)) * ENERGY_TOLERANCE
        )
        attempt.too_fast = max(unpaid, attempt.too_fast)


@stage
def judge_substep(w: World, h: float, level: int, can_refine: bool) -> None:
    """End the try in the worlds that the substep just solved did not resolve, and say how to try next."""
    attempt, settings, unresolved = w.attempts[0], w.settings[0], _unresolved(w, h, level)
    _check_limit_work(w)
    surprise = (attempt.jolt - attempt.speculative_speed) * h - settings.thickness * MAX_SINKING
    if anywhere(max(max(unresolved, attempt.too_fast), surprise) > 0.0):
        # A world that has diverged is past help, and would hold up its block.
        valid = attempt.valid > 0.0
        refines = (uniform(w, can_refine) > settings.pinned) & (_twice_kinetic_energy(w) < UNCAPPED)
        lasting = valid & refines & (unresolved > 0.0)
        finer = lasting | (valid & refines & (attempt.too_fast > 0.0))
        wider = valid & (surprise > 0.0) & (attempt.jolt < FAR)
        attempt.level += where(finer, 1.0, 0.0)
        attempt.refinement = where(lasting, attempt.level, attempt.refinement)
        attempt.wanted_speed = where(wider, 2.0 * attempt.jolt, attempt.wanted_speed)
        attempt.valid = where(finer | wider, 0.0, attempt.valid)
    attempt.error = attempt.dissipation = attempt.too_fast = attempt.work = 0.0


@kernel
def keep_refinement(w: World, dt: float) -> None:
    """After the last try. A world that has long been calm doubles its substep."""
    attempt, settings = w.attempts[0], w.settings[0]
    calm = (attempt.refinement > 0.0) & (attempt.agitated == 0.0) & (attempt.refinement == settings.refinement)
    calm_time = where(calm, settings.calm_time + max(attempt.substeps * (CALM_TIME / CALM_SUBSTEPS), dt), 0.0)
    doubles = (calm_time >= CALM_TIME) & (settings.pinned == 0.0)
    if anywhere(doubles):  # a link at rest under a great load is calm, and would ring at the longer substep
        doubles = doubles & (lacking_inertia(w, 2 * dt / attempt.substeps) == 0.0)
    settings.halvings = attempt.level
    settings.refinement = attempt.refinement - where(doubles, 1.0, 0.0)
    settings.calm_time = where(doubles, CALM_TIME * CALM_KEPT, calm_time)
