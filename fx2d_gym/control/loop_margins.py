"""Gain and delay margins, measured by simulation, so that they apply to a network as they do to a PID."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from fx2d_gym.control.closed_loop import close_loop
from fx2d_gym.episode.conditions import LONGEST_DELAY, draw_between
from fx2d_gym.policies.lookup import find_controller
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.rollouts.results import RolloutResult
from fx2d_gym.rollouts.runner import rollout
from fx2d_gym.task.lookup import TaskLike
from fx2d_gym.task.named import Named
from fx2d_gym.task.task import Task
from fx2d_gym.task.world import World
from fx2d_sim.pickling import picklable

EPISODES = 32
KEPT = 0.8
"""A controller works while it keeps this share of its lead over doing nothing."""
CHATTER = 0.25
"""An unstable loop that saturates can chatter about its goal and still score well. So a controller also stops working
when its efforts change each step by this much more than usual, as a share of their caps, or when they keep swinging by
this much more."""
FLIPPING = 1.5
"""Efforts that change by this much at each step go from one cap to the other."""
DECIBELS = (1, 2, 3, 4, 6, 8, 10, 12, 15, 18)
DELAYS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16)
MOST = DECIBELS[-1], DECIBELS[-1], DELAYS[-1]
_WAYS = {(-1, 0): DECIBELS, (1, 0): DECIBELS, (0, 1): DELAYS}
_GAIN, _CASE = "margin_gain", "margin_case"


@picklable("fx2d_gym.Margins")
@dataclass(frozen=True)
class Margins:
    """How far the loop can change while the controller still works.

    It works while it keeps 80% of its lead over doing nothing, most episodes last, and its motors do not start to
    chatter or swing. A margin is the last whole dB or step before it fails, up to 18 dB and 16 steps.
    """

    gain_down: float | None
    """The fall in the actuators' gain, in dB. None if the actions are neither efforts nor targets for joints' PIDs."""
    gain_up: float | None
    """The rise in that gain, in dB."""
    delay_steps: int
    """The further delay of the actions, in steps."""
    delay: float
    """The same delay in s."""


def margins(task: TaskLike, policy: Any, episodes: int = EPISODES, *, seed: int = 0, **options: Any) -> Margins | None:
    """Measure a controller's gain and delay margins by simulation, which serves a gait too.

    A loop that does not work as it is has none: one that is no better than doing nothing, fails in most episodes, or
    oscillates about an unstable rest point.

    In effort mode the gain multiplies the commands, which still saturate. In position or velocity mode it multiplies
    the gains of the joints' PIDs. The delay is added to any `action_delay` in force.

    Args:
        task: A built-in task's name, a folder with a task.py, or a subclass of `Task`.
        policy: Any controller that `rollout` takes.
        episodes: The number of episodes at each level.
        seed: The first episode's seed. Every level has the same episodes.
        **options: Those of the environment.
    """
    found = measure(task, policy, episodes, seed, options)
    return found if isinstance(found, Margins) else None


def measure(
    task: TaskLike, policy: Any, episodes: int, seed: int, options: Mapping[str, Any], most: Sequence[int] = MOST
) -> Margins | str:
    """The margins, or why there are none. None is sought beyond `most`: dB down, dB up and steps."""
    ways = {
        way: [each for each in range(1, top + 1) if each in levels or each == top]
        for (way, levels), top in zip(_WAYS.items(), most, strict=True)
    }
    policy, options, _ = find_controller(task, policy, options)
    problem = Problem(task, options)
    trials = Trials(problem, policy, episodes, seed)
    changes = [(way[0] * level, way[1] * level) for way, levels in ways.items() for level in levels]
    usual, *scores = trials.run([(0, 0), *changes])
    if usual.lead <= 0.0:
        return "it is no better than doing nothing"
    if usual.fails:
        return "most of its episodes fail"
    if usual.roughness > FLIPPING:
        return "its motors flip from side to side at every step"
    if max(usual.roughness, usual.swing) > CHATTER:
        # A gait swings as much as an unstable loop does, but it has no rest point.
        with suppress(ValueError):
            if not close_loop(task, policy, seed, options).stable:
                return "it is unstable at its rest point"

    held = dict(zip(changes, (each.holds(usual) for each in scores), strict=True))
    # The levels are far apart, so those between the last that works and the first that does not are tried next.
    between = []
    for way, levels in ways.items():
        last = _last(levels, way, held)
        following = next((each for each in levels if each > last), last)
        between += [(way[0] * each, way[1] * each) for each in range(last + 1, following)]
    if between:
        held |= zip(between, (each.holds(usual) for each in trials.run(between)), strict=True)
    fall, rise, steps = (_last(range(1, top + 1), way, held) for way, top in zip(ways, most, strict=True))
    delay = round(steps * float(problem.interface.dt or 0), 9)
    return Margins(fall, rise, steps, delay) if has_gain(problem) else Margins(None, None, steps, delay)


class Score(NamedTuple):
    """How a controller does at one level. Efforts are shares of their caps, for the motor where each is greatest."""

    lead: float
    """Its mean return, less that of doing nothing."""
    fails: bool
    """Whether most episodes end early, in a task that is not solved by that."""
    roughness: float
    """The mean change of effort between steps."""
    swing: float
    """The median distance of the effort from its own median, which is small for a loop that settles."""

    def holds(self, usual: "Score") -> bool:
        """Whether the controller still works, beside its score with no change."""
        return self.excess(usual) <= 0.0

    def excess(self, usual: "Score") -> float:
        """How far past working it is, by the worst of the rules, as a share of its lead or of a motor's cap."""
        swings = self.swing - usual.swing - CHATTER if usual.swing < CHATTER else -CHATTER
        chatters, lost = self.roughness - usual.roughness - CHATTER, KEPT - self.lead / usual.lead
        return max(swings, chatters, lost, 1 - KEPT if self.fails else -1.0)


class Trials:
    """The same episodes under changes of gain and of delay."""

    def __init__(self, problem: Problem, policy: Any, episodes: int, seed: int) -> None:
        self._problem, self._policy, self._seeds = problem, policy, seed + np.arange(episodes)
        self._idle = rollout(problem.task, None, episodes, seed=seed, **problem.idle_options).returns.mean(dtype=float)

    def run(self, changes: Sequence[tuple[float, float]]) -> list[Score]:
        """Each change is (dB, further steps of delay). They all run in one batch."""
        decibels, delays = np.repeat(changes, len(self._seeds), axis=0).T
        kind, options = stressed(self._problem, decibels, delays)
        seeds = np.tile(self._seeds, len(changes))
        result = rollout(kind, self._policy, len(seeds), seed=seeds, record="effort_share", **options)
        return scores_of(kind, result, len(changes), self._idle)


def has_gain(problem: Problem) -> bool:
    """Whether the actions are efforts, or targets for joints' PIDs."""
    return any(_ways_in(problem))


def stressed(problem: Problem, decibels: Any, delays: Any) -> tuple[type[Task], dict[str, Any]]:
    """The task and its options with more gain and delay. Each is a number, one for each world, or a (low, high)."""
    options, kind, (servos, efforts) = dict(problem.options), problem.task_class, _ways_in(problem)
    factors = tuple(10.0 ** (end / 20.0) for end in _ends(decibels, 0))
    if servos:
        options["gains"] = tuple(a * b for a, b in zip(_ends(problem.conditions.get("gains"), 1), factors, strict=True))
    if efforts:
        kind, options[_GAIN] = _with_command_gain(kind), factors
    ends = zip(_ends(problem.conditions.get("action_delay"), 0), _ends(delays, 0), strict=True)
    return kind, options | {"action_delay": tuple(np.minimum(a + b, LONGEST_DELAY) for a, b in ends)}


def mixed(problem: Problem, changes: Sequence[tuple[float, float]]) -> Problem:
    """A problem whose episodes each have one of the `changes`, which are (dB, further steps of delay), at random."""
    kind, options = stressed(problem, *((min(each), max(each)) for each in zip(*changes, strict=True)))
    cases = [stressed(problem, *change)[1] for change in changes]
    changed = [name for name in options if options[name] is not problem.options.get(name)]

    def reset(task: Task, world: World) -> None:
        chosen = np.floor(world.drawn[_CASE]) % len(cases) == np.arange(len(cases))
        for name in changed:
            ends = chosen @ np.array([case[name] for case in cases], float)
            draw_between(world, name, ends, world.drawn[name].shape)
        kind.reset(task, world)

    return Problem(_extended(kind, {_CASE: (0, len(cases))}, reset=reset), options)


def scores_of(kind: type[Task], result: RolloutResult, levels: int, idle: float) -> list[Score]:
    """Of a rollout that has recorded `effort_share`, with the episodes of each level in turn."""
    returns = result.returns.reshape(levels, -1).mean(axis=1, dtype=float)
    ended = (result.diverged if kind.ends_in_success else result.terminated).reshape(levels, -1).mean(axis=1)
    # Some tasks end both ways, as a lander's does.
    fails = (ended > 0.5) & (returns < (np.inf if kind.solved is None else kind.solved))
    columns = returns - idle, fails, _roughness(result, levels), _swing(result, levels)
    return [Score(*each) for each in zip(*(column.tolist() for column in columns), strict=True)]


def _ways_in(problem: Problem) -> tuple[bool, bool]:
    """Whether a gain can multiply the joints' PIDs, and whether it can multiply efforts."""
    modes = problem.options["control_mode"]
    modes = set(modes.values()) if isinstance(modes, dict) else {modes}
    return problem.has_motors and modes != {"effort"}, "effort" in modes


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

    return _extended(kind, {_GAIN: (1.0, 1.0)}, act=act)


def _extended(kind: type[Task], ranges: Mapping[str, tuple[float, float]], **hooks: Any) -> type[Task]:
    extended: Any = type(kind.__name__, (kind,), {**hooks, "ranges": {**kind.ranges, **ranges}})
    extended.folder = kind.folder
    return extended


def _roughness(result: RolloutResult, levels: int) -> np.ndarray:
    """At each level, the mean change of effort between steps, for the motor where it is greatest."""
    changes = np.abs(np.diff(result.trajectories["effort_share"], axis=1))
    lived = np.arange(1, changes.shape[1] + 1) < result.lengths[:, None]
    sums = np.einsum("et,etm->em", lived.astype(changes.dtype), changes)
    sums = sums.reshape(levels, len(sums) // levels, sums.shape[1]).sum(axis=1)
    return sums.max(axis=1, initial=0.0) / np.maximum(lived.reshape(levels, -1).sum(axis=1), 1)


def _swing(result: RolloutResult, levels: int) -> np.ndarray:
    """Over the later half of the episodes, by when an oscillation has grown."""
    efforts = result.trajectories["effort_share"]
    efforts = efforts[:, efforts.shape[1] // 2 :]
    distances = np.median(abs(efforts - np.median(efforts, axis=1, keepdims=True)), axis=1)
    return distances.reshape(levels, len(distances) // levels, distances.shape[1]).mean(axis=1).max(axis=1, initial=0.0)


def _ends(given: Any, default: float) -> Sequence[float]:
    return given if isinstance(given, tuple | list) else (default if given is None else given,) * 2


def _last(levels: Iterable[int], way: tuple[int, int], held: Mapping[tuple[int, int], bool]) -> int:
    """The last level before the first at which it fails. One that was not tried lies between two that work."""
    return [0, *takewhile(lambda each: held.get((way[0] * each, way[1] * each), True), levels)][-1]
