"""What each optional stage of the solver costs, and what a trained agent's return is without it.

python benchmarks/stages.py [TASK ...]
"""

import sys
from collections.abc import Iterator
from unittest.mock import patch

from publishing.tables import table
from timing import Row, case, race, random_actions, times

import fx2d_gym
from fx2d_sim.kernels.data.tables import Stage
from fx2d_sim.model.model import Model

WORLDS, EPISODES = 1024, 64


def without_each(task: str) -> Iterator[Row]:
    agent, steps, returns = fx2d_gym.reference_policy(task), [], []
    for stage in (Stage(0), *Stage):
        with patch.object(Model, "_disabled", stage):
            envs = fx2d_gym.make_vec(task, WORLDS, threads=1)
            returns.append(fx2d_gym.rollout(task, agent, EPISODES).returns.mean())
        envs.reset(seed=0)
        steps.append(random_actions(envs.action_space.shape, envs.step))
    whole, *rates = race(*steps)
    for stage, rate, score in zip(Stage, rates, returns[1:], strict=True):
        yield case(f"Without {stage.name}; with", f"{score:,.1f}", f"{returns[0]:,.1f}", times(rate / whole))


if __name__ == "__main__":
    for name in sys.argv[1:] or ["Hopper", "HalfCheetah"]:
        print(f"\n{name}: the stored agent's return, and the ratio of the speeds\n\n{table(without_each(name))}")
