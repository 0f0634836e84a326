"""The conditions of a real machine, for any task: delay, noisy sensors and uncertain masses."""

from typing import Any

import numpy as np

from fx2d_gym.learners.seeds import VALIDATION
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.rollouts.runner import rollout

DELAY, MASS = 1, (0.8, 1.2)
NOISE = 0.02
"""As a share of each observation's own standard deviation, so that it suits a task of any size."""
HISTORY = 2
"""The agent sees the action that is still on its way, as a controller with memory can."""
EPISODES = 32


def realistic_options(problem: Problem) -> dict[str, Any]:
    """Sizes are measured under the untuned classical controller, whose options `problem` must hold.

    A condition that the task declares is its own machine's, and stays.
    """
    controller = problem.baseline()
    result = rollout(problem.task, controller, EPISODES, seed=VALIDATION, record="observation", **problem.options)
    observations = result.trajectories["observation"]
    spreads = observations[np.arange(observations.shape[1]) < result.lengths[:, None]].std(axis=0, dtype=float)
    sizes = zip(problem.observation_names, NOISE * spreads, strict=True)
    noise = {name: float(f"{size:.1g}") for name, size in sizes if size > 0.0}
    realistic = {"action_delay": DELAY, "observation_noise": noise, "mass": MASS}
    return {name: value for name, value in realistic.items() if name not in problem.conditions}
