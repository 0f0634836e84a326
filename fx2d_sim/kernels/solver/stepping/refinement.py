"""Halve the substep, world by world, until it resolves the motion.

If error_estimate.py finds that it did not, the step is tried again at half the substep. That substep is then kept,
since the error stays bounded only at a constant one. Four things refine their own step alone: a shape that turns too
far for its manifold, a contact that is left deep, a limit that gives way under its load, and one that does work which
no damper or impact has paid for. Source: step-size control by rejection.

A step is also tried again if a body's speed changes by more than collision detection allowed for. A gait does that at
every landing, so a mechanism's allowance is chosen ahead, from its speed and its last few seconds.
"""

from fx2d_sim.kernels.constants import (
    CALM_KEPT,
    CALM_SUBSTEPS,
    CALM_TIME,
    ENERGY_LEAP,
    ENERGY_TOLERANCE,
    FAR,
    JOLT_HEADROOM,
    JOLT_MEMORY,
    LARGEST_JOLT,
    MAX_SINKING,
    SHORTEST_SUBSTEP,
    SPECULATIVE_SPEED,
    UNCAPPED,
)
from fx2d_sim.kernels.data.kinematics import offset
from fx2d_sim.kernels.data.tables import DYNAMIC, Failure, Stage
from fx2d_sim.kernels.data.world import World, enabled, scaled
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, anywhere, float32, uniform, where
from fx2d_sim.kernels.simd.triples import clamp
from fx2d_sim.kernels.solver.joints.geometric_stiffness import lacking_inertia
from fx2d_sim.kernels.solver.stepping.error_estimate import excess_error, twice_kinetic_energy


@kernel
def finest_level(w: World, h: float) -> int:
    level = 0
    while h >= SHORTEST_SUBSTEP * (2 << level) and enabled(w, Stage.REFINEMENT.value):
        level += 1
    return level


@kernel
def likely_jolt(w: World) -> Lanes:
    """The change of speed in a substep that a step's first try allows for. A link may be stopped dead."""
    jolt = w.settings[0].expected_jolt
    for index in range(0 if w.options[0].has_free_bodies else len(w.bodies)):
        jolt = max(abs(w.bodies[index].vx) + abs(w.bodies[index].vy), jolt)
    return clamp(jolt, scaled(w, SPECULATIVE_SPEED), scaled(w, LARGEST_JOLT))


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


@stage
def _stored_energy(w: World) -> Lanes:
    """Twice what weights and springs could have released since the last step."""
    total = 2.0 * _potential_range(w)
    for index in range(len(w.axes)):
        total += (
            w.axes[index].stiffness
            * (w.axes[index].position - w.axes[index].rest)
            * (w.axes[index].position - w.axes[index].rest)
        )
    return total


@kernel
def _check_limit_work(w: World) -> None:
    attempt, surplus = w.attempts[0], w.settings[0].surplus
    if anywhere(min(attempt.work, surplus) > 0.0):
        unpaid = min(attempt.work, surplus - (twice_kinetic_energy(w) + 2.0 * _potential_range(w)) * ENERGY_TOLERANCE)
        attempt.too_fast = max(unpaid, attempt.too_fast)


@stage
def judge_substep(w: World, h: float, level: int, finest: int) -> None:
    """End the try in the worlds that the substep just solved did not resolve, and say how to try next."""
    attempt, settings = w.attempts[0], w.settings[0]
    excess = excess_error(w, h, level) if w.counts[0].nodes else uniform(w, 0.0)
    _check_limit_work(w)
    harmless = settings.thickness * float32(MAX_SINKING / h)
    surprise = attempt.jolt - attempt.speculative_speed - harmless
    if not w.options[0].has_free_bodies:  # in a pile, the further pairs would cost more than the tries that they save
        expected = min(attempt.jolt * JOLT_HEADROOM - harmless, scaled(w, LARGEST_JOLT))
        settings.expected_jolt = max(expected, settings.expected_jolt)
    if anywhere(max(max(excess - 1.0, attempt.too_fast), surprise) > 0.0):
        # A world that has diverged is past help, and would hold up its block.
        valid = attempt.valid > 0.0
        refines = (uniform(w, level < finest) > settings.pinned) & (twice_kinetic_energy(w) < UNCAPPED)
        if level == finest:
            leapt = (excess > 1.0) & (twice_kinetic_energy(w) > (attempt.stake + _stored_energy(w)) * ENERGY_LEAP)
            settings.failure = where(leapt & (settings.failure == 0.0), Failure.TOO_FAST.value, settings.failure)
        lasting = valid & refines & (excess > 1.0)
        finer = lasting | (valid & refines & (attempt.too_fast > 0.0))
        wider = valid & (surprise > 0.0) & (attempt.jolt < FAR)
        attempt.refinement = where(lasting, max(attempt.refinement, float32(level + 1)), attempt.refinement)
        attempt.level = where(lasting, max(attempt.level, attempt.refinement), attempt.level + where(finer, 1.0, 0.0))
        attempt.wanted_speed = where(wider, JOLT_HEADROOM * attempt.jolt, attempt.wanted_speed)
        attempt.valid = where(finer | wider, 0.0, attempt.valid)
    attempt.too_fast = attempt.work = 0.0


@stage
def _turnover(w: World, dt: float) -> Lanes:
    """What motors and dampers move in a step, as a share of the energy at stake."""
    power = uniform(w, 0.0)
    for index in range(len(w.axis_infos)):
        axis = w.axes[3 * w.nodes[index // 3].joint + index % 3]
        power += abs(axis.effort * axis.speed) + axis.damping * axis.speed * axis.speed
    return power * (2 * dt) / (w.attempts[0].stake + 1e-30)


@kernel
def keep_refinement(w: World, dt: float) -> None:
    """After the last try. A world that has long been calm doubles its substep.

    Each change of substep shifts the energy a little, which counts for nothing once all of that has been replaced."""
    attempt, settings = w.attempts[0], w.settings[0]
    calm = (attempt.refinement > 0.0) & (attempt.agitated == 0.0) & (attempt.refinement == settings.refinement)
    passed = max(attempt.substeps * (CALM_TIME / CALM_SUBSTEPS), dt)
    if anywhere(calm):
        passed += _turnover(w, dt) * CALM_TIME
    calm_time = where(calm, settings.calm_time + passed, 0.0)
    doubles = (calm_time >= CALM_TIME) & (settings.pinned == 0.0)
    if anywhere(doubles):  # a link at rest under a great load is calm, and would ring at the longer substep
        doubles = doubles & (lacking_inertia(w, 2 * dt / attempt.substeps) == 0.0)
    jolt = settings.expected_jolt * float32(1 / (1 + dt / JOLT_MEMORY))
    settings.expected_jolt = where(jolt > scaled(w, SPECULATIVE_SPEED), jolt, 0.0)
    settings.halvings, settings.substeps_taken = attempt.level, attempt.substeps
    settings.refinement = attempt.refinement - where(doubles, 1.0, 0.0)
    settings.calm_time = where(doubles, CALM_TIME * CALM_KEPT, calm_time)
