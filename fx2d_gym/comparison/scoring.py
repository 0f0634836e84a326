"""Every metric of every test episode, for one contender."""

from typing import Any

import numpy as np

from fx2d_gym.comparison import metrics
from fx2d_gym.comparison.contenders import Contender
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.rollouts.runner import rollout
from fx2d_gym.training.seeds import TEST

RECORD = ("action", "reward", "effort_share", "tracking")
# Episodes recorded at once, so that memory does not grow with their number.
CHUNK = 256


def score(contender: Contender, episodes: int) -> dict[str, np.ndarray]:
    """Metric -> [seeds, episodes]. Episode j is seeded TEST + j for everyone, whatever else is run."""
    problem, rows = contender.problem, []
    for controller in contender.controllers:
        for first in range(0, episodes, CHUNK):
            result = play(problem, controller, first, min(CHUNK, episodes - first))
            failed = result.diverged | (result.terminated != problem.task_class.ends_in_success)
            rows += [_episode(result, i, failed[i]) for i in range(len(failed))]
    return {name: np.reshape([row[name] for row in rows], (-1, episodes)).astype(float) for name in rows[0]}


def play(problem: Problem, controller: Any, first: int, count: int) -> Any:
    """Record the test episodes from number `first` on."""
    if isinstance(controller, np.ndarray):
        controller = controller[first : first + count]
    return rollout(problem.task, controller, episodes=count, seed=TEST + first, record=RECORD, **problem.options)


def tracked_names(result: Any) -> list[str]:
    return [name.removesuffix(".target") for name in result.trajectories if name.endswith(".target")]


def signal(result: Any, name: str, episode: int) -> np.ndarray:
    """[steps lived, components]."""
    length = result.lengths[episode]
    return result.trajectories[name][episode, :length].reshape(length, -1).astype(float)


def _episode(result: Any, i: int, failed: bool) -> dict[str, float]:
    effort = signal(result, "effort_share", i)
    row = {
        "return": result.returns[i],
        "steps": result.lengths[i],
        "failed": failed,
        "diverged": result.diverged[i],
        "effort": metrics.root_mean_square(effort) if effort.size else np.nan,
        "roughness": metrics.roughness(signal(result, "action", i)),
    }
    # An episode cut short by failure has had less time to gather error, and would look better for it.
    cut_short = result.diverged[i] or (failed and result.terminated[i])
    for name in tracked_names(result):
        target, actual = signal(result, f"{name}.target", i), signal(result, f"{name}.actual", i)
        for metric, value in metrics.tracking(target, actual, result.dt).items():
            row[f"{metric}:{name}"] = np.nan if cut_short else value
    return row
