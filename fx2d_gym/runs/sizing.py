"""PPO's settings for a budget beyond a few seconds. They follow from its size and from the task's time scale."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fx2d_gym.episode.actuation import nearest_level
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.rollouts.runner import Rollout, rollout
from fx2d_gym.runs.angles import periodic_observations

MOST_REPEATS = 8
HORIZON, CREDIT, EPISODE = 80, 10, 200
"""In actions: 1 / (1 - gamma), 1 / (1 - lambda), and the length of most training episodes."""
PROBE_EPISODES, PROBE_STEPS = 32, 240
SPARSE_BUDGET = 6_000_000


class Size(NamedTuple):
    steps: float
    seconds: float
    """A budget takes these settings if it is larger than either."""
    settings: dict[str, Any]
    decorrelation: float
    """An action is held until the observations have lost this share of their correlation."""
    finds_angles: bool


_MEDIUM = {"layers": (64, 64), "n_envs": 256, "batch_size": 1024, "n_epochs": 1, "learning_rate": 4e-3}
_MEDIUM |= {"log_std_init": 0.0, "ent_coef": 0.005, "population": 4, "promising_restarts": 0.02, "lucky_restarts": 0.03}
_LARGE = _MEDIUM | {"layers": (64, 64, 64), "population": 8}
SIZES = Size(40e6, 60.0, _LARGE, 0.22, True), Size(5e6, 5.0, _MEDIUM, 0.35, False)


def settings_for(problem: Problem, steps: float | None, seconds: float | None, stated: Mapping[str, Any]) -> Any:
    """Those that are not `stated`. A small budget gets none, and so keeps the defaults.

    With no budget at all, a task that pays nothing for random actions gets the medium one, since it needs exploring.
    """
    steps = None if seconds else steps or stated.get("steps")
    size = next((each for each in SIZES if (steps or 0) > each.steps or (seconds or 0) > each.seconds), None)
    if not (steps or seconds) and sparse(problem):
        size = SIZES[-1]._replace(settings=_MEDIUM | {"steps": SPARSE_BUDGET})
    if size is None:
        return {}
    measured, terminates = probe(problem, size.decorrelation)
    repeat = stated.get("action_repeat", measured)
    # An ending decides all that follows it, so it must be seen from further away.
    horizon = min(HORIZON * repeat * (2 if terminates else 1), max(problem.limit / 2, 2))
    found = size.settings | {
        "action_repeat": repeat,
        "episode_steps": min(EPISODE * repeat, problem.limit),
        "gamma": round(1 - 1 / horizon, 5),
        "gae_lambda": round((1 - 1 / CREDIT) ** (1 / repeat), 4),
        "angles": periodic_observations(problem) if size.finds_angles and "angles" not in stated else (),
    }
    return {name: value for name, value in found.items() if name not in stated}


def sparse(problem: Problem) -> bool:
    """Whether every step under random actions has the same reward."""
    steps = min(problem.limit, PROBE_STEPS)
    result = rollout(problem.task, _draws(problem)[:, :steps], PROBE_EPISODES, record="reward", **problem.options)
    return bool(np.ptp(result.trajectories["reward"]) == 0 and not result.terminated.any())


def _draws(problem: Problem) -> np.ndarray:
    draws = np.random.default_rng(0).standard_normal((PROBE_EPISODES, PROBE_STEPS, len(problem.action_names)))
    return nearest_level(np.clip(draws, -1, 1), levels) if (levels := problem.interface.levels) else draws


def probe(problem: Problem, decorrelation: float) -> tuple[int, bool]:
    """The steps for which an action may be held, and whether random actions terminate any episode.

    Under random actions held for k steps, the loss of correlation is the mean over the observations of
    E[(o[t + k] - o[t])²] / (2 var o). An episode must still have room for `EPISODE` actions.
    """
    most = min(max(problem.limit // EPISODE, 1), MOST_REPEATS)
    draws = _draws(problem)
    with Rollout(problem.task, draws, PROBE_EPISODES, record="observation", threads=1, **problem.options) as runner:
        for repeat in range(2, most + 2):
            result = runner.run(actions=draws[:, np.arange(PROBE_STEPS) // repeat])
            seen = result.trajectories["observation"][:, ::repeat, : len(runner.batch.episode.present.names)]
            live = np.arange(0, PROBE_STEPS, repeat) < result.lengths[:, None]
            changes, variance = np.diff(seen, axis=1)[live[:, 1:]].astype(float), seen[live].var(axis=0, dtype=float)
            losses = changes[:, variance > 0] ** 2 / (2 * variance[variance > 0])
            if not losses.size or losses.mean() > decorrelation:
                break
    return repeat - 1, bool(result.terminated.any())
