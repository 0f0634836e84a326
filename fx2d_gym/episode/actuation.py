"""What an action means: the task's own targets or levels of them, a correction to its controller, or its gains."""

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

THROUGH = ("residual", "gains")
"""The action types that act through the task's classical controller."""
ACTION_TYPES = ("targets", "discrete", *THROUGH)
LEVELS, MOST_LEVELS = 3, 1000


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


def _levels(kind: str, given: Any) -> int | None:
    if kind != "discrete" and given is not None:
        raise ValueError(f"levels needs action_type='discrete', not {kind!r}")
    if not (given is None or (isinstance(given, int | np.integer) and 2 <= given <= MOST_LEVELS)):
        raise ValueError(f"levels must be a whole number from 2 to {MOST_LEVELS:,}, not {given!r}")
    return int(given or LEVELS) if kind == "discrete" else None


def nearest_level(action: Value, levels: int) -> Value:
    """Level 0 is the action -1, and the last is 1."""
    return np.floor((action + 1) * ((levels - 1) / 2) + 0.5)


def as_taken(actions: Any, levels: int | None) -> Any:
    """Actions from -1 to 1, [..., actions], as an environment takes them: as they are, or in its discrete space."""
    if not levels:
        return actions
    if np.isnan(actions).any():
        raise ValueError("The policy gave NaN, which is no discrete action. Look for a NaN in its observation")
    chosen = nearest_level(np.clip(actions, -1, 1), levels).astype(np.int64)
    return chosen[..., 0] if chosen.shape[-1] == 1 else chosen


class Actuation:
    """Within a program, every action runs from -1 to 1. A discrete one is its level's number only outside."""

    def __init__(
        self, task: Task, kind: str, levels: int | None, residual_scale: float | None, gains: GainsLike | None
    ) -> None:
        if kind not in ACTION_TYPES:
            raise unknown("action_type", kind, ACTION_TYPES)
        if kind == "gains" and not task.gains:
            raise ValueError(f"action_type='gains' needs a task with `gains`, and {type(task).__name__} has none")
        self.through, self.levels = kind in THROUGH, _levels(kind, levels)
        gains = chosen_gains(task, self.through, gains)
        self.residual_scale = _residual_scale(kind, residual_scale)
        self.task, self.kind, self.gains = task, kind, gain_values(task, gains)
        shapes = {name: value.shape for name, value in self.gains.items()}
        self.layout = Layout("action", shapes if kind == "gains" else dict.fromkeys(task.action_ranges, ()))

    def allowed(self, action: Value) -> Value:
        """The nearest action that can be taken."""
        action = np.clip(action, -1, 1)
        return self._of_level(nearest_level(action, self.levels)) if self.levels else action

    def recorded(self, action: Value) -> Value:
        """As a rollout's sequences have it."""
        action = np.clip(action, -1, 1)
        return nearest_level(action, self.levels) if self.levels else action

    def from_levels(self, actions: Any) -> Any:
        """An array of actions from outside, as a program takes them."""
        if not self.levels:
            return actions
        if (wrong := (actions < 0) | (actions >= self.levels) | (actions % 1 != 0)).any():
            raise ValueError(
                f"A discrete action is a whole number from 0 to {self.levels - 1}, not {actions[wrong][0]}. "
                "No step was taken."
            )
        return self._of_level(actions)

    def require_slopes(self) -> None:
        if self.levels:
            raise ValueError("Discrete actions have no derivatives, which planning and linear analysis need")

    def _of_level(self, level: Any) -> Any:
        return level * 2.0 / ((self.levels or 2) - 1) - 1.0

    def resolve(self, action: Value, seen: Named, memory: Memory) -> Value:
        """From the agent's action to one for the task."""
        if not self.through:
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
