"""Find where a task can rest, and the action that holds it there.

Newton's method drives the change over one step to zero, with all speeds zero. Where that leaves a choice, the tracked
values go to their targets, and a set-point for a speed becomes zero. Failing that, the action is least.
"""

from contextlib import suppress
from typing import Any

import numpy as np

from fx2d_gym.derivatives.jacobians import Array
from fx2d_gym.derivatives.plant import Local, Plants
from fx2d_gym.derivatives.steps import NUDGE, Diverged

AT_REST = 2e-2
"""The fastest that any of x may change at a rest point, in SI units a second."""
WEAKEST = 1e-2
"""Newton's method ignores a direction that changes those rates, or a tracked value, by less than this for each unit."""
LONGEST_MOVE, SHORTEST_MOVE, MOST_MOVES = 0.5, 2e-4, 30
"""In rad or m."""
FAR = 0.1
"""A tracked value this far from its target, in SI units, is worth a word."""
SINKING_STEPS = (0, 10, 100, 1000)
"""A mechanism that starts above the ground is lowered onto it."""


class NoRestPoint(ValueError):
    """The task, or the loop that a controller closes around it, has no rest point at which a linear model holds."""


def find_rest(plants: Plants, state: Any) -> Local:
    """A rest point at the task's targets, or else one near the state."""
    for steps in SINKING_STEPS if len(plants.model.shape_body) > 1 else (0,):
        state = plants.lowered(state, plants.idle, steps) if steps else state
        for aims in (True, False):
            with suppress(Diverged):
                if (found := _search(plants, state, aims=aims)) is not None:
                    return refound(found)
    raise NoRestPoint(f"No rest point of {plants.name} was found near its start. Give a `point`, or a `start` near one")


def refound(local: Local) -> Local:
    """In the coordinates that hold where it now is."""
    plant = local.plant.plants.at(local.state, local.action)
    return local if plant is local.plant else plant.about(local.state, plant.step.read([local.state])[0], local.action)


def missed_targets(local: Local) -> str:
    """In words, the tracked values that are not at their targets."""
    errors = zip(local.plant.step.tracked, abs(_tracking(local)[0]), strict=True)
    return ", ".join(f"{name} by {error:.2g}" for name, error in errors if error > FAR)


def shortened(move: Array, positions: Any) -> Array:
    return move / max(1.0, abs(move[: len(positions)][positions]).max(initial=0) / LONGEST_MOVE)


def inverse(matrix: Array) -> Array:
    """The pseudo-inverse, without the directions that are too weak to trust."""
    left, sizes, right = np.linalg.svd(matrix, full_matrices=False)
    strong = sizes > max(WEAKEST, 1e-6 * sizes.max(initial=0))
    return right[strong].T / sizes[strong] @ left[:, strong].T


def _search(plants: Plants, state: Any, *, aims: bool) -> Local | None:
    plant = plants.at(state, plants.idle, motors_held=False)
    x = np.where(np.isin(plant.step.names, plant.speeds), 0.0, plant.step.read([state])[0])
    local = plant.about(state, x, plants.idle)
    if aims and not plant.step.tracked:
        return None
    # The pose comes first, or a pendulum would come to rest at the bottom.
    for _ in range(MOST_MOVES * aims):
        error, slopes = _tracking(local)
        positions = local.among(plant.positions)
        move = shortened(inverse(slopes * positions) @ error, positions)
        if abs(move).max() < NUDGE:
            break
        local = plant.about(local.state, local.x + move, local.action)
    worst = np.inf
    for count in range(MOST_MOVES):
        move, size = _move(local, aims=aims), len(local.x)
        rate = abs(local.drift[~local.set_points]).max(initial=0) / plants.dt
        # What is not in x must settle too, as a wheel does that starts just above the ground.
        state = plants.lowered(local.state, local.action)
        still = max(abs(move).max(), 10 * plants.distance(state, local.state)) < SHORTEST_MOVE
        if rate < AT_REST and (still or count > 8):
            return local
        if count % 4 == 3:
            if rate > max(0.9 * worst, AT_REST):
                break
            worst = rate
        action = np.clip(local.action + move[size:], NUDGE - 1, 1 - NUDGE)
        local = plant.about(state, local.x + move[:size], action)
    return None


def _move(local: Local, *, aims: bool) -> Array:
    """Of x and then of the action."""
    plant, size, fixed = local.plant, len(local.x), local.set_points
    changing = ~fixed & local.among(plant.step.names)
    # With no speed, the positions' equations only repeat those of the speeds.
    rows = changing & ~local.among(plant.positions)
    unknown = np.r_[changing & ~local.among(plant.speeds), np.ones(len(local.action), bool)]
    rates = np.hstack([local.a - np.eye(size), local.b])[rows] * unknown / plant.plants.dt
    solver = inverse(rates)
    move, positions = -solver @ local.drift[rows] / plant.plants.dt, local.among(plant.positions)
    free = np.diag(unknown) - solver @ rates
    if not aims:
        move -= free @ inverse(free[size:]) @ (local.action + move[size:])
    else:
        error, slopes = _tracking(local)
        wide = np.pad(slopes * positions, ((0, 0), (0, len(local.action))))
        move += free @ inverse(wide @ free) @ (error - wide @ move)
        of_speeds = (slopes * local.among(plant.speeds)).any(1) & (abs(wide).max(1) < WEAKEST)
        _, actual, target = local.parts(local.next_c)
        move[:size] += inverse((actual - target)[of_speeds] * fixed) @ error[of_speeds]
        # What the task copies from a set-point must be up to date, or it would count as an error again.
        move[:size] += ~fixed * ~local.among([*plant.positions, *plant.speeds]) * (local.a @ (move[:size] * fixed))
    return shortened(move, positions)


def _tracking(local: Local) -> tuple[Array, Array]:
    """The targets less the tracked values, and the slopes that close that gap."""
    (_, actual, target), (_, by_actual, by_target) = local.parts(local.signals), local.parts(local.c)
    return target - actual, by_actual - by_target
