"""A policy that the VM can run: a traced function and its parameters."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np

from fx2d_gym.episode.actuation import controller_action, gain_values
from fx2d_gym.episode.episode import Episode
from fx2d_gym.task.lookup import TaskLike, find_task
from fx2d_gym.task.named import Named, Value, unknown
from fx2d_gym.task.storage import Memory, Slots
from fx2d_gym.task.task import Task
from fx2d_sim.runtime.launch import Launch
from fx2d_sim.runtime.processor import Processor
from fx2d_sim.trace.errors import TraceError

ROUNDING = 1e-6
"""Steps and ranges that differ by less than this share are the same."""


class Policy:
    """A policy that runs inside a compiled rollout: a traced function and its parameters.

    Args:
        function: `function(seen, parameters, memory)` is written like a task's hooks. It gets the observations and the
            parameters by name, and returns actions from -1 to 1.
        parameters: Numbers or arrays by name. A rollout can change them, or vary them by world, with no new trace.
    """

    about: Mapping[str, Any] = {}
    """`about["options"]` holds the options that the policy was made for, which become the defaults."""

    def __init__(
        self, function: Callable[[Named, Named, Memory], Value], parameters: Mapping[str, Any] | None = None
    ) -> None:
        self.function = function
        """The function that is traced."""
        self.parameters = dict(parameters or {})
        """The values that a rollout uses unless it is given others."""


def controller(task: Task) -> Policy:
    """The classical controller of a task instance, such as `env.unwrapped.task`, with its gains as parameters.

    The gains are those in the task's code. `reference_baseline` has the tuned ones.
    """
    policy = Policy(partial(controller_action, task), gain_values(task))
    policy.about = {"options": {"control_mode": dict(task.modes) or None}}
    return policy


def named_controller(episode: Episode) -> Policy:
    """What the name "controller" stands for, with any `controller_gains`."""
    if episode.actuation.kind != "targets":
        raise ValueError(f"The controller is already inside action_type={episode.actuation.kind!r}. Pass no policy.")
    return Policy(controller(episode.task).function, episode.actuation.gains)


def options_for(task: TaskLike, policy: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """The given options, on top of those that the policy needs."""
    if isinstance(policy, str):
        if policy != "controller":
            raise ValueError(f"The only policy with a name is 'controller', not {policy!r}")
        defaults = {"control_mode": find_task(task).controller_mode}
    else:
        defaults = policy.about.get("options", {}) if isinstance(policy, Policy) else {}
    return {**defaults, **{name: value for name, value in options.items() if value is not None}}


def stated_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """With the defaults of the options that change what a network's inputs and outputs are."""
    return {"action_type": "targets", "history": 1} | {
        name: value for name, value in options.items() if value is not None
    }


class TracedPolicy:
    """A policy within one program. Shared parameters are inputs, and those that vary lie in each world's state."""

    def __init__(self, policy: Policy, episode: Episode, slots: Slots, varying: Collection[str] = ()) -> None:
        if absent := [name for name in varying if name not in policy.parameters]:
            raise unknown("parameter", absent[0], policy.parameters)
        check_scaling(policy, episode)
        self.policy, self._episode, self._slots, self._varying = policy, episode, slots, varying
        self._shapes = {name: np.shape(value) for name, value in policy.parameters.items()}

    def act(self, observation: Value, first: Value) -> Value:
        tape, count = observation.tape, len(self._episode.actuation.layout.names)
        parameters = {
            name: tape.load(self._slots.reserve(f"parameters.{name}", shape))
            if name in self._varying
            else tape.input(f"parameters.{name}", shape, shared=True)
            for name, shape in self._shapes.items()
        }
        seen, memory = self._episode.observations.split(observation), Memory(tape, self._slots, "memory.", first)
        action = tape.lift(self.policy.function(seen, Named("parameter", parameters), memory)).ravel()
        if len(action) != count:
            raise TraceError(f"This must return {count} actions, not {len(action)}.", self.policy.function)
        return np.clip(action, -1, 1)

    def load(self, launch: Launch, shared: Mapping[str, Any], per_world: Mapping[str, Any]) -> None:
        """Parameters that are not named take the policy's own values."""
        if absent := [name for name in (*shared, *per_world) if name not in self._shapes]:
            raise unknown("parameter", absent[0], self._shapes)
        if fixed := [name for name in per_world if name not in self._varying]:
            raise ValueError(f"To give {fixed[0]!r} a value per world, list it in `varying`")
        floats = launch.device.floats
        for name, shape in self._shapes.items():
            if name in per_world:
                count = launch.worlds.count
                values = checked_parameter(name, per_world[name], (count, *shape), floats).reshape(count, -1)
            else:
                values = checked_parameter(name, shared.get(name, self.policy.parameters[name]), shape, floats)
            if name in self._varying:
                slots = self._slots[f"parameters.{name}"].ravel()
                launch.worlds.write(slice(slots[0], slots[-1] + 1), values if name in per_world else values.ravel())
            else:
                launch.inputs[f"parameters.{name}"][...] = values


def checked_parameter(name: str, given: Any, shape: tuple[int, ...], floats: Any = Processor.floats) -> Any:
    """`floats` is that of the device that the values are for."""
    values = floats(given)
    if values.shape != shape:
        raise ValueError(f"The parameter {name!r} must have shape {shape}, not {tuple(values.shape)}")
    if (values != values).any():
        raise ValueError(f"The parameter {name!r} has a NaN")
    return values


def scaling_of(episode: Episode) -> dict[str, Any]:
    """The step, and the ranges onto which actions are scaled. A policy means something else under any others."""
    task, ranges = episode.task, dict(episode.task.action_ranges)
    if episode.actuation.kind == "gains":
        ranges |= {f"gains.{name}": (gain.low, gain.high) for name, gain in task.gains.items()}
    return {"dt": task.dt, "action_ranges": {name: [float(low), float(high)] for name, (low, high) in ranges.items()}}


def check_scaling(policy: Policy, episode: Episode) -> None:
    """Refuse a policy that says it was made for another step or other ranges."""
    about, ours, task = policy.about, scaling_of(episode), type(episode.task).__name__
    if not math.isclose(dt := about.get("dt", ours["dt"]), ours["dt"], rel_tol=ROUNDING):
        raise ValueError(
            f"This policy was made for a step of {dt:g} s, and here {task} steps by {ours['dt']:g} s. "
            f"Give the option dt={dt:g}, or make the policy again"
        )
    theirs = about.get("action_ranges", ours["action_ranges"])
    for name in {**theirs, **ours["action_ranges"]}:
        made, now = theirs.get(name), ours["action_ranges"].get(name)
        if made is None or now is None or not np.allclose(made, now, rtol=ROUNDING, atol=0.0):
            raise ValueError(
                f"This policy was made for {_ranged(name, made)}, and here {task} has {_ranged(name, now)}. "
                "Use the control mode, options and scene that it was made with, or make it again"
            )


def _ranged(name: str, ends: Sequence[float] | None) -> str:
    return f"the action {name!r} from {ends[0]:g} to {ends[1]:g}" if ends else f"no action {name!r}"


class NamedSpaces(Protocol):
    """A batch, or a problem."""

    @property
    def observation_names(self) -> Sequence[str]: ...

    @property
    def action_names(self) -> Sequence[str]: ...


def check_fit(policy: Any, spaces: NamedSpaces, task: str, subject: str = "This policy") -> None:
    """Refuse a policy that says it was made for other observations or actions than those of `task`."""
    about = getattr(policy, "about", {})
    for names in ("observation_names", "action_names"):
        if names in about and tuple(about[names]) != tuple(getattr(spaces, names)):
            raise ValueError(f"{subject} was made for {about['task']}, whose {names} differ from those of {task}")
