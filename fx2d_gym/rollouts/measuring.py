"""From the trajectories of a rollout to the metrics of its episodes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fx2d_gym.rollouts import metrics
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.rollouts.results import RolloutResult
from fx2d_gym.rollouts.runner import rollout

# `world.action` is what reaches the task, so it includes the share of a controller that an agent corrects.
ACTING = ("effort_share", {"applied": lambda world: world.action})
RECORD = (*ACTING, "tracking")
IDLE_EPISODES = 64
COST = "cost"
"""The metric of all of a task's costs together. `cost.NAME` is that of one."""


def tracked_names(result: RolloutResult) -> list[str]:
    return [name.removesuffix(".target") for name in result.trajectories if name.endswith(".target")]


def signal(result: RolloutResult, name: str) -> np.ndarray:
    """[episodes, steps, components]."""
    values = result.trajectories[name]
    return values.reshape(*values.shape[:2], int(np.prod(values.shape[2:])))


def tracked_pair(result: RolloutResult, name: str) -> tuple[np.ndarray, ...]:
    """The set-point and the actual value, in one shape."""
    return tuple(np.broadcast_arrays(signal(result, f"{name}.target"), signal(result, f"{name}.actual")))


def recorded_steps(result: RolloutResult) -> np.ndarray:
    """The step in which an episode diverges leaves no record."""
    return result.lengths - result.diverged


def ends_in_success(problem: Problem) -> bool:
    return bool(problem.options.get("ends_in_success", problem.task_class.ends_in_success))


def worth(problem: Problem, result: RolloutResult) -> np.ndarray:
    """What ranks controllers, for each episode. It is the return, unless a `success` ends the episode.

    Then a reward at every step would pay for never quite succeeding. So success ranks them, and next its speed. The
    return only orders those that never succeed.
    """
    if result.success is None or not ends_in_success(problem):
        return result.returns
    slight = np.where(result.success, 0.1 * (1 - result.lengths / problem.limit), 0.0)
    return np.asarray(result.success + slight + 1e-4 * np.tanh(result.returns / problem.limit))


def episode_metrics(
    problem: Problem, result: RolloutResult, penalties: Callable[[], dict[str, float]]
) -> dict[str, Any]:
    """By name, with a value for each episode. `penalties` gives `idle_errors`, and is called only if one fell."""
    failed, lived = result.diverged | (result.terminated != ends_in_success(problem)), recorded_steps(result)
    found = {
        "return": result.returns,
        "steps": result.lengths,
        "failed": failed,
        "diverged": result.diverged,
        "effort": metrics.root_mean_square(signal(result, "effort_share"), lived),
        "roughness": metrics.roughness(signal(result, "applied"), lived),
    }
    found |= {} if result.success is None else {"success": result.success}
    found |= {COST: sum(result.costs.values())} if result.costs else {}
    found |= {f"{COST}.{name}": cost for name, cost in result.costs.items()}
    fell = failed & result.terminated
    for name in tracked_names(result):
        (target, actual), penalty = tracked_pair(result, name), penalties()[name] if fell.any() else 0.0
        began = result.totals[f"start.{name}.actual"].reshape(len(lived), -1)
        tracking = metrics.tracking(target, actual, lived, result.dt, fell, penalty, began)
        found |= {f"{metric}:{name}": values for metric, values in tracking.items()}
    return found


def idle_errors(problem: Problem, seed: int) -> dict[str, float]:
    """The largest error of each tracked signal under zero actions: the least that a step after a fall is charged."""
    result = rollout(problem.task, None, IDLE_EPISODES, seed=seed, record="tracking", **problem.idle_options)
    pairs = {name: tracked_pair(result, name) for name in tracked_names(result)}
    return {name: float(metrics.errors(a, b, recorded_steps(result)).max()) for name, (a, b) in pairs.items()}
