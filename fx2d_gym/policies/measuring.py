"""The interface that an environment offers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fx2d_gym.episode.actuation import controller_action, gain_values
from fx2d_gym.episode.episode import Episode
from fx2d_gym.episode.options import Kind, of_kinds
from fx2d_gym.policies.interface import Interface
from fx2d_gym.policies.policy import Policy
from fx2d_gym.policies.stepper import Stepper
from fx2d_gym.task.task import Task
from fx2d_gym.versioned_json import plain

FEW = 2
"""The worlds that describe a task. A single one would need kernels of its own, which learning does not."""
PROBE_STEPS, PROBE_SIZES = 64, np.geomspace(1e-3, 10.0, 24)
"""Stored responses depend on these, so they never change. Small observations reach a controller that saturates."""


def mode_of(task: Task) -> str | dict[str, str]:
    # A task without motors may still read the mode that it was asked for.
    asked = task.control_mode if isinstance(task.control_mode, str) else task.control_modes[0]
    modes = set(task.modes.values()) or {asked}
    return modes.pop() if len(modes) == 1 else dict(task.modes)


def interface_of(episode: Episode, options: Mapping[str, Any], gains: Mapping[str, Any] | None = None) -> Interface:
    """`options` are those that made the episode. `gains` replace its own in the controller's response."""
    task, actuation, ranges = episode.task, episode.actuation, dict(episode.task.action_ranges)
    if actuation.kind == "gains":
        ranges |= {f"gains.{name}": (gain.low, gain.high) for name, gain in task.gains.items()}
    through, gains = actuation.through, actuation.gains if gains is None else gains
    return Interface(
        task=type(task).__name__,
        action_type=actuation.kind,
        levels=actuation.levels,
        history=episode.history_length,
        memory=episode.memory,
        control_mode=mode_of(task),
        observation_names=tuple(episode.observations.names),
        action_names=tuple(actuation.layout.names),
        action_ranges={name: [float(low), float(high)] for name, (low, high) in ranges.items()},
        dt=task.dt,
        settings=of_kinds(task, options, Kind.SETTING),
        residual_scale=plain(options.get("residual_scale")),
        # The numbers themselves, so that a policy keeps its meaning when the controller is tuned again.
        controller_gains=plain(actuation.gains) if through or options.get("controller_gains") is not None else None,
        controller_response=_response(episode, gains) if through else None,
    )


def _response(episode: Episode, gains: Mapping[str, Any]) -> tuple[float, ...]:
    """A controller is known by what it does, since a later release may record the same code as another program."""
    task, count = episode.task, len(episode.actuation.layout.names)
    random = np.random.RandomState(0)  # NumPy keeps this generator's stream fixed
    weights = random.uniform(0.5, 1.0, len(task.action_ranges)) / len(task.action_ranges)

    def summary(seen: Any, parameters: Any, memory: Any) -> Any:
        action = controller_action(task, seen, parameters, memory)
        return np.sum(weights * action / (1 + abs(action))) * np.ones(count)

    stepper = Stepper(Policy(summary, gain_values(task, gains)), episode, len(PROBE_SIZES))
    series = random.standard_normal((PROBE_STEPS, len(PROBE_SIZES), len(episode.observations.names)))
    series = series[0] + series / 4  # about a steady value, so that integrals build up
    actions = [stepper.predict(seen * PROBE_SIZES[:, None])[0][:, 0].copy() for seen in series]
    return tuple(np.nan_to_num(actions).mean(axis=0, dtype=float).round(7).tolist())
