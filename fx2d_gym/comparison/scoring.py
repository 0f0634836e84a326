"""Every metric of every test episode, for one contender."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np

from fx2d_gym.comparison import metrics
from fx2d_gym.comparison.contenders import Contender
from fx2d_gym.learners.seeds import TEST
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.rollouts.results import RolloutResult
from fx2d_gym.rollouts.runner import Rollout, rollout

# `world.action` is what reaches the task, so it includes the share of a controller that an agent corrects.
RECORD = ("effort_share", "tracking", {"applied": lambda world: world.action})
# Episodes recorded at once, so that memory does not grow with their number.
CHUNK = 256
IDLE_EPISODES = 64


def score(contender: Contender, episodes: int) -> dict[str, np.ndarray]:
    """Metric -> [seeds, episodes]. Episode j is seeded TEST + j for everyone, whatever else is run."""
    problem, chunks = contender.problem, []
    penalties = cache(partial(_idle_errors, problem))
    for first in range(0, episodes, CHUNK):
        results = play(contender, np.arange(first, min(first + CHUNK, episodes)), record=RECORD)
        chunks.append([_metrics(problem, result, penalties) for result in results])
    return {name: np.hstack([np.array([row[name] for row in rows], float) for rows in chunks]) for name in chunks[0][0]}


def play(contender: Contender, episodes: np.ndarray, **settings: Any) -> Iterator[RolloutResult]:
    """Run the test episodes with these numbers under each of a contender's controllers, with one trace for all."""
    problem, first = contender.problem, contender.controllers[0]
    policy = first[episodes] if isinstance(first, np.ndarray) else first
    with Rollout(problem.task, policy, len(episodes), **problem.options | settings) as runner:
        for controller in contender.controllers:
            yield runner.run(TEST + episodes, parameters=controller.parameters if contender.runs else None)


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


def _metrics(problem: Problem, result: RolloutResult, penalties: Callable[[], dict[str, float]]) -> dict[str, Any]:
    succeeds = problem.options.get("ends_in_success", problem.task_class.ends_in_success)
    failed, lived = result.diverged | (result.terminated != succeeds), recorded_steps(result)
    found = {
        "return": result.returns,
        "steps": result.lengths,
        "failed": failed,
        "diverged": result.diverged,
        "effort": metrics.root_mean_square(signal(result, "effort_share"), lived),
        "roughness": metrics.roughness(signal(result, "applied"), lived),
    }
    fell = failed & result.terminated
    for name in tracked_names(result):
        (target, actual), penalty = tracked_pair(result, name), penalties()[name] if fell.any() else 0.0
        tracking = metrics.tracking(target, actual, lived, result.dt, fell, penalty)
        found |= {f"{metric}:{name}": values for metric, values in tracking.items()}
    return found


def _idle_errors(problem: Problem) -> dict[str, float]:
    """The largest error of each tracked signal under zero actions: the least that a step after a fall is charged."""
    result = rollout(problem.task, None, IDLE_EPISODES, seed=TEST, record="tracking", **problem.idle_options)
    pairs = {name: tracked_pair(result, name) for name in tracked_names(result)}
    return {name: float(metrics.errors(a, b, recorded_steps(result)).max()) for name, (a, b) in pairs.items()}
