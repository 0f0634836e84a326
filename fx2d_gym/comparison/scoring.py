"""Every metric of every test episode, for one contender."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np

from fx2d_gym.comparison.contenders import Contender
from fx2d_gym.learners.seeds import TEST
from fx2d_gym.rollouts.measuring import RECORD, episode_metrics, idle_errors
from fx2d_gym.rollouts.results import RolloutResult
from fx2d_gym.rollouts.runner import Rollout

# Episodes recorded at once, so that memory does not grow with their number.
CHUNK = 256


def score(contender: Contender, episodes: int) -> dict[str, np.ndarray]:
    """Metric -> [seeds, episodes]. Episode j is seeded TEST + j for everyone, whatever else is run."""
    problem, chunks = contender.problem, []
    penalties = cache(partial(idle_errors, problem, TEST))
    for first in range(0, episodes, CHUNK):
        results = play(contender, np.arange(first, min(first + CHUNK, episodes)), record=RECORD)
        chunks.append([episode_metrics(problem, result, penalties) for result in results])
    return {name: np.hstack([np.array([row[name] for row in rows], float) for rows in chunks]) for name in chunks[0][0]}


def play(contender: Contender, episodes: np.ndarray, test_seed: int = TEST, **settings: Any) -> Iterator[RolloutResult]:
    """Run the test episodes with these numbers under each of a contender's controllers, with one trace for all."""
    problem, first = contender.problem, contender.controllers[0]
    policy = first[episodes] if isinstance(first, np.ndarray) else first
    with Rollout(problem.task, policy, len(episodes), **problem.options | settings) as runner:
        for controller in contender.controllers:
            yield runner.run(test_seed + episodes, parameters=controller.parameters if contender.runs else None)
