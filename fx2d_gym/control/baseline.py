"""A task's classical controller with one set of gains."""

import copy
import inspect
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from fx2d_gym.episode.actuation import controller_action
from fx2d_gym.policies.policy import Policy
from fx2d_gym.policies.predictor import Predictor
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.task.gains import GAINS_FILE, GainsLike, read_gains
from fx2d_gym.task.lookup import find_task
from fx2d_gym.task.named import Named, Value
from fx2d_gym.task.storage import Memory
from fx2d_gym.task.task import Gain, Task
from fx2d_gym.versioned_json import file_in, plain, write_json

FEEDBACK_BOUND = 5.0


class Baseline(Policy):
    """A task's classical controller with one set of gains: its `control`, or linear feedback if it has no `gains`.

    It runs inside compiled rollouts, and has Stable-Baselines3's `predict`.

    Args:
        task: A built-in task's name, a folder with a task.py, or a subclass of `Task`.
        gains: A mapping, or the gains.json (or its folder) that `fx2d tune` wrote. Any left out are as in the task.
        **options: Those of the environment, such as `control_mode`.
    """

    bounds: dict[str, Gain]
    """Each gain's starting value and range. The values in use are in `parameters`."""
    description: str
    """One line on what the controller does, for reports."""

    def __init__(self, task: Any, gains: GainsLike | None = None, **options: Any) -> None:
        task_class = find_task(task)
        if options.get("action_type", "targets") != "targets" or options.get("controller_gains") is not None:
            raise ValueError("action_type and controller_gains are for an agent: the controller itself takes neither")
        mode = controller_modes(task_class)[0]
        if gains is not None and not isinstance(gains, Mapping):
            gains, mode = read_gains(gains, task_class)
        self.problem = Problem(task, {"control_mode": mode, **options})
        """The task with its options. It is internal, and may change."""
        self.about = self.problem.about_policy()
        """The task and the options that the controller was made for. The options become a rollout's defaults."""
        if task_class.gains:
            _check_mode(self.problem)
            self.bounds = dict(task_class.gains)
            self.description = (inspect.cleandoc(task_class.control.__doc__ or "The task's controller.")).split("\n")[0]
        else:
            zeros: Any = np.zeros((len(self.problem.action_names), len(self.problem.observation_names)))
            self.bounds = {
                "feedback": Gain(zeros, -FEEDBACK_BOUND, FEEDBACK_BOUND),
                "offset": Gain(zeros[:, 0], -FEEDBACK_BOUND, FEEDBACK_BOUND),
            }
            self.description = "Linear feedback on every observation, since the task defines no controller."
        super().__init__(_Law(self.problem), self._checked(gains or {}))
        self._predictor: Predictor | None = None

    def _checked(self, gains: Mapping[str, Any]) -> dict[str, np.ndarray]:
        if unknown := [name for name in gains if name not in self.bounds]:
            raise ValueError(f"{self.problem.name} has no gain {unknown[0]!r}. Its gains are {', '.join(self.bounds)}")
        checked = {}
        for name, bound in self.bounds.items():
            value, shape = np.asarray(gains.get(name, bound.value), np.float32), np.shape(bound.value)
            if value.shape not in ((), shape) or not np.isfinite(value).all():
                raise ValueError(f"The gain {name!r} must be finite and shaped {shape}, not {value.tolist()}")
            checked[name] = np.full(shape, value)
        return checked

    def with_gains(self, gains: Mapping[str, Any]) -> Self:
        """A copy with some gains replaced, and a fresh memory."""
        other = copy.copy(self)
        other.parameters = self._checked({**self.parameters, **gains})
        return other

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[np.ndarray, Any]:
        """Return the actions, from -1 to 1, for one observation or a batch, and the controller's memory as a state.

        Integrals and filters carry over from call to call, or through `state`. `episode_start` clears them.
        """
        self._predictor = self._predictor or Predictor(self.problem.task, self, **self.problem.options)
        return self._predictor.predict(observation, state, episode_start, deterministic)

    def save(self, path: str | Path) -> None:
        """Write the gains as JSON to a file, or to gains.json in an existing folder."""
        about = {"task": self.problem.name, "control_mode": self.problem.options["control_mode"]}
        write_json(file_in(path, GAINS_FILE), "gains", plain(about | {"gains": self.parameters}))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_predictor": None}


class _Law:
    """A baseline's function. It makes the task only when first traced, so that copies and pickles are cheap."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    @cached_property
    def task(self) -> Task:
        return self.problem.episode().task

    def __call__(self, seen: Named, gains: Named, memory: Memory) -> Value:
        if self.problem.task_class.gains:
            return controller_action(self.task, seen, gains, memory)
        return gains["feedback"] @ seen.vector + gains["offset"]

    def __getstate__(self) -> dict[str, Any]:
        return {"problem": self.problem}


def controller_modes(task_class: Any) -> tuple[Any, ...]:
    """The control modes in which the baseline gives meaningful commands, its usual one first."""
    if task_class.gains:
        return tuple(dict.fromkeys([task_class.controller_mode, *task_class.controller_modes]))
    return tuple(sorted(task_class.control_modes, key=lambda mode: mode != task_class.controller_mode))


def _check_mode(problem: Problem) -> None:
    modes = controller_modes(problem.task_class)
    asked = problem.options["control_mode"]
    if asked not in modes and not (isinstance(asked, Mapping) and all(mode in modes for mode in asked.values())):
        raise ValueError(
            f"{problem.name}'s classical controller commands {' or '.join(map(str, modes))}, and cannot act in {asked} "
            "mode. To change only the agent's mode in a comparison, use --agent-mode"
        )
