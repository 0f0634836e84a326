"""How returns fall when one condition at a time leaves the training distribution."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fx2d_gym.comparison.contenders import Contender
from fx2d_gym.comparison.scoring import play
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.runs.recipes import load_recipe
from fx2d_sim.pickling import picklable

EPISODES = 16
LEVELS = {
    "mass": (0.5, 0.75, 1.0, 1.25, 1.5, 2.0),
    "friction": (0.25, 0.5, 0.75, 1.0, 1.5),
    "action_delay": (0, 1, 2, 3, 4),
    "observation_noise": (0.0, 0.01, 0.02, 0.05, 0.1),
    "push": (0.0, 0.25, 0.5, 1.0, 2.0),
}


@picklable("fx2d_gym.comparison.Sweep")
@dataclass(frozen=True)
class Sweep:
    """How the contenders' returns change as one condition is varied, with no retraining or retuning."""

    levels: tuple[float, ...]
    """The values of the condition that were tried."""
    returns: dict[str, np.ndarray]
    """Contender -> mean return [seeds, levels]."""

    @property
    def matters(self) -> bool:
        """Whether any return changed. It is False for friction in a task with no contact, say."""
        return any(np.ptp(table, axis=1).any() for table in self.returns.values())


def levels_of(problem: Problem) -> dict[str, tuple[float, ...]]:
    """A task with a payload is tried up to twice the heaviest that it trains with."""
    ranges = problem.task_class.ranges
    payload = (
        {"payload": tuple(np.linspace(0.0, 2.0 * ranges["payload"][1], 5).tolist())} if "payload" in ranges else {}
    )
    own = load_recipe(problem).robustness
    for name, levels in own.items():
        for level in levels:
            # Refuse a bad one now, and not after the training.
            Problem(problem.task, problem.options | {name: level})
    return {name: levels for name, levels in (payload | LEVELS | own).items() if levels}


def sweep(contenders: Sequence[Contender], condition: str, levels: tuple[float, ...]) -> Sweep:
    # The planner's actions were worked out for the test episodes as they are.
    tried = [each for each in contenders if each.featured and not each.planned]
    return Sweep(levels, {each.name: _returns(each, condition, levels) for each in tried})


def _returns(contender: Contender, condition: str, levels: tuple[float, ...]) -> np.ndarray:
    option: dict[str, Any] = {condition: np.repeat(levels, EPISODES)}
    results = play(contender, np.tile(np.arange(EPISODES), len(levels)), **option)
    return np.array([result.returns.reshape(len(levels), -1).mean(axis=1, dtype=float) for result in results])
