"""A task's `goal_reward` for goals from outside, as hindsight experience replay asks (Andrychowicz et al., 2017)."""

from typing import Any

import numpy as np

from fx2d_gym.episode.episode import GOALS, Episode
from fx2d_sim.model.model import Model
from fx2d_sim.runtime.launch import Launch
from fx2d_sim.runtime.processor import Processor
from fx2d_sim.runtime.worlds import Worlds
from fx2d_sim.spec.parts import Blueprint
from fx2d_sim.trace.tape import Tape

ROWS = 512
"""The pairs in one run of the program: a usual minibatch or more."""


class GoalRewards:
    """It runs in the VM, so that a pair which a step met gives that step's reward to the bit."""

    def __init__(self, episode: Episode) -> None:
        empty, self._shape = Model(Blueprint()), episode.present.shapes[GOALS[0]]
        tape = Tape(empty.slots)
        tape.output("reward", episode.goal_reward(*(tape.input(name, self._shape) for name in GOALS)))
        self._launch = Launch(Worlds(empty, ROWS, np.zeros(empty.slots, np.float32), Processor(ROWS, 1)), tape)

    def __call__(self, achieved_goal: Any, desired_goal: Any, info: Any = None) -> Any:
        if any(np.shape(each)[-1:] != self._shape for each in (achieved_goal, desired_goal)):
            shapes = f"{np.shape(achieved_goal)} and {np.shape(desired_goal)}"
            raise ValueError(f"A goal has {self._shape[0]} numbers, along the last axis. These are shaped {shapes}")
        pair = np.broadcast_arrays(achieved_goal, desired_goal)
        tables, rewards = [each.reshape(-1, *self._shape) for each in pair], np.empty(pair[0].shape[:-1], np.float32)
        for first in range(0, rewards.size, ROWS):
            count = min(ROWS, rewards.size - first)
            for name, table in zip(GOALS, tables, strict=True):
                self._launch.inputs[name][:count] = table[first : first + count]
            rewards.reshape(-1)[first : first + count] = self._launch.run()["reward"][:count]
        return rewards[()]
