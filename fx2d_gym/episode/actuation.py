"""What an action means: the task's own targets, a correction to its controller, or that controller's gains."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fx2d_gym.task.gains import GainsLike, chosen_gains
from fx2d_gym.task.named import Layout, Named, Value, unknown
from fx2d_gym.task.storage import Memory
from fx2d_gym.task.task import Task
from fx2d_sim.trace.errors import TraceError

ACTION_TYPES = ("targets", "residual", "gains")


def action_scaling(ranges: Iterable[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The middle and the half width of each (low, high), so that `command = middle + half * action`."""
    low, high = np.array(list(ranges), float).T
    return (high + low) / 2, (high - low) / 2


def command_of(task: Task, action: Value) -> Named:
    middle, half = action_scaling(task.action_ranges.values())
    return Named("action", dict(zip(task.action_ranges, middle + half * action, strict=True)))


def controller_action(task: Task, seen: Named, gains: Named, memory: Memory) -> Value:
    """Run the task's classical controller, and scale its commands to actions."""
    command = seen.vector.tape.lift(task.control(seen, gains, memory)).ravel()
    if wrong := set(task.modes.values()) - {task.controller_mode, *task.controller_modes}:
        raise ValueError(f"The controller of this task needs control_mode={task.controller_mode!r}, not {min(wrong)!r}")
    middle, half = action_scaling(task.action_ranges.values())
    if command.shape != middle.shape:
        raise TraceError(f"This must return {len(middle)} commands, one per action, not {command.size}.", task.control)
    return (command - middle) / half


def gain_values(task: Task, chosen: Mapping[str, Any] | None = None) -> dict[str, NDArray[np.float64]]:
    values = {name: np.array(gain.value, float) for name, gain in task.gains.items()}
    for name, value in (chosen or {}).items():
        if name not in values:
            raise unknown("gain", name, values)
        values[name][...] = value
    if wrong := [name for name, value in values.items() if not np.isfinite(value).all()]:
        raise ValueError(f"The gain {wrong[0]!r} must be finite, not {values[wrong[0]]}")
    return values


def _residual_scale(kind: str, given: Any) -> float:
    if given is None:
        return 0.5
    if kind != "residual":
        raise ValueError(f"residual_scale needs action_type='residual', not {kind!r}")
    if not (isinstance(given, Real) and np.isfinite(float(given))):
        raise ValueError(f"residual_scale must be a finite number, not {given!r}")
    return float(given)


class Actuation:
    def __init__(self, task: Task, kind: str, residual_scale: float | None, gains: GainsLike | None) -> None:
        if kind not in ACTION_TYPES:
            raise unknown("action_type", kind, ACTION_TYPES)
        if kind == "gains" and not task.gains:
            raise ValueError(f"action_type='gains' needs a task with `gains`, and {type(task).__name__} has none")
        gains = chosen_gains(task, kind, gains)
        self.residual_scale = _residual_scale(kind, residual_scale)
        self.task, self.kind, self.gains = task, kind, gain_values(task, gains)
        shapes = {name: value.shape for name, value in self.gains.items()}
        self.layout = Layout("action", shapes if kind == "gains" else dict.fromkeys(task.action_ranges, ()))

    def resolve(self, action: Value, seen: Named, memory: Memory) -> Value:
        """From the agent's action to one for the task."""
        if self.kind == "targets":
            return action
        gains = {name: action.tape.lift(value) for name, value in self.gains.items()}
        if self.kind == "gains":
            gains = {name: self._scheduled(name, self.layout.split(action)[name]) for name in gains}
        base = np.clip(controller_action(self.task, seen, Named("gain", gains), memory), -1, 1)
        return np.clip(base + self.residual_scale * action, -1, 1) if self.kind == "residual" else base

    def _scheduled(self, name: str, action: Value) -> Value:
        """0 keeps the gain, and -1 and 1 take it to the ends of its range."""
        value, (_, low, high) = self.gains[name], self.task.gains[name]
        end = np.where(action < 0, low, high)
        if low > 0 and (value > 0).all():
            return value * (end / value) ** abs(action)
        return value + (end - value) * abs(action)
