"""A policy that the VM can run: a traced function and its parameters."""

from collections.abc import Callable, Collection, Mapping
from copy import copy
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from fx2d_gym.api.batch import Batch
from fx2d_gym.episode.actuation import controller_action, gain_values
from fx2d_gym.episode.episode import Episode
from fx2d_gym.episode.options import Kind, of_kinds, option_names
from fx2d_gym.policies.interface import Interface
from fx2d_gym.task.lookup import TaskReference
from fx2d_gym.task.named import Named, Value, unknown
from fx2d_gym.task.storage import Memory, Slots
from fx2d_gym.task.task import Task
from fx2d_sim.pickling import Form, picklable
from fx2d_sim.runtime.launch import Launch
from fx2d_sim.runtime.processor import Processor
from fx2d_sim.trace.errors import TraceError


@picklable("fx2d_gym.Policy")
class Policy:
    """A policy that runs inside a compiled rollout: a traced function and its parameters.

    Args:
        function: `function(seen, parameters, memory)` is written like a task's hooks. It gets the observations and the
            parameters by name, and returns actions from -1 to 1.
        parameters: Numbers or arrays by name. A rollout can change them, or vary them by world, with no new trace.
    """

    interface = Interface()
    """What the policy was made for. Its `options` are a rollout's defaults, and a task that differs is refused."""
    _act = None  # the pickles of 0.1 and 0.2 look this up

    def __init__(
        self, function: Callable[[Named, Named, Memory], Value], parameters: Mapping[str, Any] | None = None
    ) -> None:
        self.function = function
        """The function that is traced."""
        self.parameters = dict(parameters or {})
        """The values that a rollout uses unless it is given others."""

    @property
    def about(self) -> Mapping[str, Any]:
        """`interface` as plain data, which cannot be changed in place."""
        record = self.interface.record()
        return MappingProxyType(record | ({"options": options} if (options := self.interface.options) else {}))

    @about.setter
    def about(self, record: Mapping[str, Any]) -> None:
        self.interface = Interface.from_record(record)

    def __setstate__(self, released: dict[str, Any]) -> None:
        """From a pickle of 0.1 or 0.2."""
        if hasattr(type(self), "function"):
            del released["function"]
        self.about = released.pop("about", {})
        vars(self).update(released)
        if getattr(self.function, "func", None) is controller_action:  # whose task holds a scene in an old layout
            self.function = copy(TaskController(*released["function"].args)).function


@picklable("fx2d_gym.TaskController")
class TaskController(Policy):
    def __init__(self, task: Task, gains: Mapping[str, Any] | None = None) -> None:
        self.task, self.parameters = task, gain_values(task, gains)
        self.interface = Interface(type(task).__name__, control_mode=dict(task.modes) or None, dt=task.dt)

    def function(self, seen: Named, gains: Named, memory: Memory) -> Value:
        return controller_action(self.task, seen, gains, memory)

    def _to_form(self) -> Form:
        """The task goes as its class and its options."""
        options = of_kinds(self.task, vars(self.task), Kind.SETTING)
        options |= {"scene": self.task.scene, "control_mode": dict(self.task.modes) or self.task.control_mode}
        known = {name: options[name] for name in options.keys() & option_names(self.task)}
        return vars(self) | {"task": TaskReference(type(self.task)), "options": known}

    @classmethod
    def _from_form(cls, form: Form) -> Self:
        policy = cls(Batch(form.pop("task"), 1, **form.pop("options")).episode.task)
        vars(policy).update(form)
        return policy


def controller(task: Task) -> Policy:
    """The classical controller of a task instance, such as `env.unwrapped.task`, with its gains as parameters.

    The gains are those in the task's code. `reference_baseline` has the tuned ones.
    """
    return TaskController(task)


def refuse_sampling(deterministic: bool, subject: str) -> None:
    if not deterministic:
        raise ValueError(f"{subject} has no spread to sample from. Pass deterministic=True, and add noise of your own")


class TracedPolicy:
    """A policy within one program. Shared parameters are inputs, and those that vary lie in each world's state."""

    def __init__(self, policy: Policy, episode: Episode, slots: Slots, varying: Collection[str] = ()) -> None:
        if absent := [name for name in varying if name not in policy.parameters]:
            raise unknown("parameter", absent[0], policy.parameters)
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
        return self._episode.actuation.allowed(action)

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
