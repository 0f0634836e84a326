"""A task's classical controller with one set of gains."""

import copy
import inspect
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from fx2d_gym.advice import argument
from fx2d_gym.api.batch import Batch
from fx2d_gym.episode.actuation import controller_action
from fx2d_gym.episode.episode import Episode
from fx2d_gym.episode.options import Kind, given, of_kinds
from fx2d_gym.policies.interface import Interface
from fx2d_gym.policies.measuring import FEW, interface_of
from fx2d_gym.policies.policy import Policy, refuse_sampling
from fx2d_gym.policies.stepper import Stepper
from fx2d_gym.task.gains import GainsLike, read_gains, write_gains
from fx2d_gym.task.lookup import TaskReference
from fx2d_gym.task.named import Named, Value
from fx2d_gym.task.storage import Memory
from fx2d_gym.task.task import Gain
from fx2d_sim.pickling import picklable

FEEDBACK_BOUND = 5.0


@picklable("fx2d_gym.Baseline")
class Baseline(Policy):
    """A task's classical controller with one set of gains: its `control`, or linear feedback if it has no `gains`.

    It runs inside compiled rollouts, and has Stable-Baselines3's `predict`.

    Args:
        task: A built-in task's name, a folder with a task.py, or a subclass of `Task`.
        gains: A mapping, or the gains.json (or its folder) that `fx2d tune` wrote. Any left out are as in the task.
        **options: Those of the environment, such as `control_mode`. By default, those that the gains were tuned with.
    """

    def __init__(self, task: Any, gains: GainsLike | None = None, **options: Any) -> None:
        self._task, options, made = TaskReference(task), given(options), Interface()
        kind = self._task.kind
        if options.get("action_type", "targets") != "targets" or "controller_gains" in options:
            raise ValueError("action_type and controller_gains are for an agent: the controller itself takes neither")
        if gains is not None and not isinstance(gains, Mapping):
            gains, record = read_gains(gains, kind)
            made = Interface.from_record(record)
        # A task's `control` reads by name and commands in SI units. Linear feedback does neither.
        if kind.gains:
            made = replace(made, observation_names=None, action_names=None, action_ranges=None)
        changeable = {"dt", "control_mode", "history", "memory"} if kind.gains else {"dt"}
        asked: dict[str, Any] = dict.fromkeys(changeable & options.keys())
        made = replace(made, **asked)
        merged = {"control_mode": controller_modes(kind)[0]} | made.options_for(kind, options, "This controller")
        self._options = of_kinds(kind, merged, ~Kind.HOST)
        self.interface = replace(interface_of(self._episode, self._options), requirements=made.requirements)
        """What the controller was made for. Its `options` are a rollout's defaults."""
        made.check(self.interface, "This controller")
        if kind.gains:
            _check_mode(kind, self.interface.control_mode)
        self.parameters = self._checked(gains or {})

    @cached_property
    def _episode(self) -> Episode:
        """A copy or a pickle goes without, and makes it only if it is run."""
        return Batch(self._task, FEW, **self._options).episode

    @cached_property
    def _stepper(self) -> Stepper:
        return Stepper(self, self._episode)

    @property
    def bounds(self) -> dict[str, Gain]:
        """Each gain's starting value and range. The values in use are in `parameters`."""
        zeros: Any = np.zeros((len(self.interface.action_names or ()), len(self.interface.observation_names or ())))
        starts = {"feedback": zeros, "offset": zeros[:, 0]}
        linear = {name: Gain(start, -FEEDBACK_BOUND, FEEDBACK_BOUND) for name, start in starts.items()}
        return dict(self._task.kind.gains or linear)

    @property
    def description(self) -> str:
        """One line on what the controller does, for reports."""
        if not self._task.kind.gains:
            return "Linear feedback on every observation, since the task defines no controller."
        return inspect.cleandoc(self._task.kind.control.__doc__ or "The task's controller.").split("\n")[0]

    def function(self, seen: Named, gains: Named, memory: Memory) -> Value:
        """The function that is traced."""
        if self._task.kind.gains:
            return controller_action(self._episode.task, seen, gains, memory)
        return gains["feedback"] @ seen.vector + gains["offset"]

    def _checked(self, gains: Mapping[str, Any]) -> dict[str, np.ndarray]:
        checked, bounds = {}, self.bounds
        if unknown := [name for name in gains if name not in bounds]:
            raise ValueError(f"{self.interface.task} has no gain {unknown[0]!r}. Its gains are {', '.join(bounds)}")
        for name, bound in bounds.items():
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
        refuse_sampling(deterministic, "A classical controller")
        return self._stepper.predict(observation, state, episode_start)

    def save(self, path: str | Path) -> None:
        """Write the gains as JSON to a file, or to gains.json in an existing folder."""
        write_gains(path, self.parameters, self.interface.record())

    def __setstate__(self, released: dict[str, Any]) -> None:
        """From a pickle of 0.2."""
        self._task, self._options = released["problem"].task, dict(released["problem"].options)
        settings = of_kinds(self._task.kind, self._options, Kind.SETTING)
        self.interface = replace(Interface.from_record(released["about"]), settings=settings)
        self.parameters = released["parameters"]


def released_baseline(task: Any, gains: Mapping[str, Any], options: Mapping[str, Any]) -> Baseline:
    """From a pickle of 0.1."""
    return Baseline(task, gains, **options)


def controller_modes(task_class: Any) -> tuple[Any, ...]:
    """The control modes in which the baseline gives meaningful commands, its usual one first."""
    if task_class.gains:
        return tuple(dict.fromkeys([task_class.controller_mode, *task_class.controller_modes]))
    return tuple(sorted(task_class.control_modes, key=lambda mode: mode != task_class.controller_mode))


def _check_mode(task_class: Any, asked: Any) -> None:
    modes = controller_modes(task_class)
    if asked not in modes and not (isinstance(asked, Mapping) and all(mode in modes for mode in asked.values())):
        raise ValueError(
            f"{task_class.__name__}'s classical controller commands {' or '.join(map(str, modes))}, and cannot act in "
            f"{asked} mode. To change only the agent's mode in a comparison, use {argument('agent_mode')}"
        )
