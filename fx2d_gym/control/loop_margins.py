"""Gain and delay margins, measured by simulation, so that they apply to a network as they do to a PID."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fx2d_gym.episode.conditions import LONGEST_DELAY
from fx2d_gym.policies.lookup import find_controller
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.rollouts.results import RolloutResult
from fx2d_gym.rollouts.runner import rollout
from fx2d_gym.task.lookup import TaskLike
from fx2d_gym.task.named import Named
from fx2d_gym.task.task import Task
from fx2d_gym.task.world import World
from fx2d_sim.pickling import picklable

KEPT = 0.8
"""A controller works while it keeps this share of its lead over doing nothing."""
CHATTER = 0.25
"""An unstable loop that saturates can chatter about its goal and still score well. So a controller also stops working
when its efforts change each step by this much more than usual, as a share of their caps."""
DECIBELS = (1, 2, 3, 4, 6, 8, 10, 12, 15, 18)
DELAYS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16)
_GAIN = "margin_gain"


@picklable("fx2d_gym.Margins")
@dataclass(frozen=True)
class Margins:
    """How far the loop can change while the controller still works.

    It works while it keeps 80% of its lead over doing nothing, and its motors do not start to chatter. A margin is the
    last level before the first at which it does not. Gains are tried up to 18 dB, and delays to 16 steps.
    """

    gain_down: float | None
    """The fall in the actuators' gain, in dB. None if the actions are neither efforts nor targets for joints' PIDs."""
    gain_up: float | None
    """The rise in that gain, in dB."""
    delay_steps: int
    """The further delay of the actions, in steps."""
    delay: float
    """The same delay in s."""


def margins(task: TaskLike, policy: Any, episodes: int = 32, *, seed: int = 0, **options: Any) -> Margins | None:
    """Measure a controller's gain and delay margins. One that is no better than doing nothing has none.

    In effort mode the gain multiplies the commands, which still saturate. In position or velocity mode it multiplies
    the gains of the joints' PIDs. The delay is added to any `action_delay` in force.

    Args:
        task: A built-in task's name, a folder with a task.py, or a subclass of `Task`.
        policy: Any controller that `rollout` takes.
        episodes: The number of episodes at each level.
        seed: The first episode's seed. Every level has the same episodes.
        **options: Those of the environment.
    """
    policy, options, _ = find_controller(task, policy, options)
    problem = Problem(task, options)
    kind, options = _with_command_gain(problem.task_class), dict(problem.options)
    changes = [(0, 0), *((sign * level, 0) for sign in (-1, 1) for level in DECIBELS), *((0, each) for each in DELAYS)]
    decibels, delays = np.repeat(changes, episodes, axis=0).T
    factors, modes = 10.0 ** (decibels / 20.0), problem.options["control_mode"]
    modes = set(modes.values()) if isinstance(modes, dict) else {modes}
    servos = problem.has_motors and modes != {"effort"}
    if servos:
        options["gains"] = tuple(end * factors for end in _ends(problem.conditions.get("gains"), 1.0))
    if "effort" in modes:
        options[_GAIN] = factors
    ends = _ends(problem.conditions.get("action_delay"), 0)
    options["action_delay"] = tuple(np.minimum(end + delays, LONGEST_DELAY) for end in ends)
    seeds = np.tile(seed + np.arange(episodes), len(changes))
    result = rollout(
        kind if "effort" in modes else task, policy, len(seeds), seed=seeds, record="effort_share", **options
    )

    idle = rollout(task, None, episodes, seed=seed, **problem.idle_options).returns
    nominal, *leads = result.returns.reshape(len(changes), episodes).mean(axis=1, dtype=float) - idle.mean(dtype=float)
    if nominal <= 0.0:
        return None
    usual, *roughness = _roughness(result, len(changes))
    works = (np.array(leads) >= KEPT * nominal) & (np.array(roughness) <= usual + CHATTER)
    down, up, late = np.split(works, [len(DECIBELS), 2 * len(DECIBELS)])
    steps = _last(DELAYS, late)
    fall, rise = (_last(DECIBELS, down), _last(DECIBELS, up)) if servos or "effort" in modes else (None, None)
    return Margins(fall, rise, steps, round(steps * result.dt, 9))


def _with_command_gain(kind: type[Task]) -> type[Task]:
    """The gain goes into the task and not the policy, so that it also scales a controller that an agent corrects."""

    def act(task: Task, world: World, command: Named) -> None:
        scaled = {
            name: np.clip(command[name] * world.drawn[_GAIN], *bounds)
            if task.modes.get(name, "effort") == "effort"
            else command[name]
            for name, bounds in task.action_ranges.items()
        }
        kind.act(task, world, Named("action", scaled))

    scaled: Any = type(kind.__name__, (kind,), {"act": act, "ranges": {**kind.ranges, _GAIN: (1.0, 1.0)}})
    scaled.folder = kind.folder
    return scaled


def _roughness(result: RolloutResult, levels: int) -> np.ndarray:
    """At each level, the mean change of effort between steps, for the motor where it is greatest."""
    changes = np.abs(np.diff(result.trajectories["effort_share"], axis=1))
    lived = np.arange(1, changes.shape[1] + 1) < result.lengths[:, None]
    sums = np.einsum("et,etm->em", lived.astype(changes.dtype), changes)
    sums = sums.reshape(levels, len(sums) // levels, sums.shape[1]).sum(axis=1)
    return sums.max(axis=1, initial=0.0) / np.maximum(lived.reshape(levels, -1).sum(axis=1), 1)


def _ends(given: Any, default: float) -> Sequence[float]:
    return given if isinstance(given, tuple | list) else (default if given is None else given,) * 2


def _last(levels: Sequence[int], works: np.ndarray) -> int:
    return (0, *levels)[int(np.cumprod(works).sum())]
