"""What a controller must achieve besides its return: the names, and the one judge of whether it does."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fx2d_gym.control import loop_margins
from fx2d_gym.control.analysis import analyze
from fx2d_gym.control.loop_margins import EPISODES, Margins
from fx2d_gym.extras import require
from fx2d_gym.policies.interface import Interface
from fx2d_gym.rollouts.measuring import ACTING, COST, RECORD, episode_metrics, idle_errors, tracked_names
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.rollouts.runner import rollout
from fx2d_gym.task.named import unknown
from fx2d_gym.task.task import Task, has_hook
from fx2d_sim.pickling import picklable

Given = Mapping[str, float | None] | None
"""Changes to a task's requirements. None as a value drops one, and an empty mapping drops all."""
GAIN, DELAY, PHASE = "gain_margin", "delay_margin", "phase_margin"
MARGINS = {GAIN: (" dB", loop_margins.DECIBELS[-1]), DELAY: (" steps", loop_margins.DELAYS[-1]), PHASE: ("°", 180)}
"""The unit of each, and the most that can be measured."""
OF_EPISODES = ("return", "steps", "failed", "diverged", "success", "effort", "roughness")
OF_SIGNALS = ("iae", "rmse", "overshoot", "rise_time", "settling_time", "settled")
"""`overshoot` is that of the worst tracked signal, and `overshoot:angle` that of one."""
AT_LEAST = (*MARGINS, "return", "success", "settled")
OF_EVENTS, EVENT_EPISODES = (COST, "failed", "diverged", "success"), 1024
"""A rare episode, such as one with a jam, can decide these means. The usual 32 would often hold none."""
MEASURED = "measured_"
"""Begins a requirement's name in a learning curve."""


class RequirementWarning(RuntimeWarning):
    """A run's controller misses a requirement."""


@picklable("fx2d_gym.Finding")
class Finding(NamedTuple):
    """A requirement, and what a controller reaches. The value is None where there is nothing to measure."""

    name: str
    """Such as "gain_margin" or "overshoot:angle"."""
    bound: float
    """The least or the most that is allowed."""
    value: float | None
    """On the validation episodes. A run follows its gain and delay margins only as far as their bounds."""

    @property
    def met(self) -> bool:
        """Whether the value is within the bound."""
        return self.shortfall == 0.0

    @property
    def shortfall(self) -> float:
        """The share of the bound by which it is missed."""
        return math.inf if self.value is None else max(excess(self.name, self.bound, self.value), 0.0)

    @property
    def limit(self) -> str:
        """The bound in words, such as "at least 6 dB"."""
        return f"{'at least' if _at_least(self.name) else 'at most'} {self._amount(self.bound)}"

    def __str__(self) -> str:
        if self.name in (GAIN, DELAY) and self.met:
            return f"{self.name} is {self.limit}"
        if self.value is not None:
            return f"{self.name} is {self._amount(self.value)}, and must be {self.limit}"
        why = dict.fromkeys((GAIN, DELAY), "the loop does not work as it is") | {PHASE: "the loop has no rest point"}
        return f"{self.name} must be {self.limit}, but {why.get(self.name, 'no episode has a jump that shows it')}"

    def _amount(self, value: float) -> str:
        timed = self.name.partition(":")[0].endswith("_time")
        unit = MARGINS[self.name][0] if self.name in MARGINS else " s" * timed
        # A near miss must not read as the bound itself.
        digits = 6 if f"{value:.3g}" == f"{self.bound:.3g}" or abs(value) >= 1000 else 3
        return f"{value:.{digits}g}{unit.replace('steps', 'step') if value == 1 else unit}"


class Assessment(NamedTuple):
    findings: list[Finding]
    margins: Margins | None = None


class Only(dict[str, float | None]):
    """Requirements that replace all others."""


def has_requirements(kind: type[Task]) -> bool:
    """Whether the task states any, or has a `control` method and so the default."""
    return kind.control is not Task.control if kind.requirements is Task.requirements else bool(kind.requirements)


def requirements_of(problem: Problem, given: Given = None, stored: Given = None) -> dict[str, float]:
    """The task's own with the given changes, checked against what the task can show.

    `stored` are those that a controller has from its run. They add to the task's, and never loosen one.
    """
    own, changes = _of_task(problem), {} if given is None else given
    for stated in own, changes:
        if not isinstance(stated, Mapping):
            raise ValueError(f"requirements must map names to bounds, such as {{'gain_margin': 6}}, not {stated!r}")
    alone = isinstance(given, Only) or (given is not None and not given)
    stated = changes if alone else {**own, **_beyond(own, stored or {}), **changes}
    names = [*MARGINS, *OF_EPISODES, *OF_SIGNALS, *cost_metrics(problem)]
    for name, hook in {COST: "costs", "success": "success"}.items():
        asked = [each for each, bound in stated.items() if str(each).partition(".")[0] == name and bound is not None]
        if asked and not has_hook(problem.task_class, hook):
            raise ValueError(f"The requirement {asked[0]} needs the hook `{hook}`, which {problem.name} lacks")
    if of_signals(problem, stated):
        tracked = tracked_names(rollout(problem.task, steps=1, record="tracking", **problem.options))
        names += [f"{metric}:{signal}" for metric in OF_SIGNALS for signal in tracked]
        if not tracked and (idle := [name for name in OF_SIGNALS if stated.get(name) is not None]):
            raise ValueError(f"The requirement {idle[0]} needs a set-point, and {problem.name} has no `tracking`")
    if absent := [name for name in stated if name not in names]:
        raise unknown("requirement", str(absent[0]), names)
    required = {name: _checked(name, bound) for name, bound in stated.items() if bound is not None}
    if GAIN in required and not loop_margins.has_gain(problem):
        raise ValueError(f"{problem.name} has no {GAIN}: its actions are neither efforts nor targets for joints' PIDs")
    if PHASE in required:
        require("analyze", f"The requirement {PHASE}")
    return required


def cost_metrics(problem: Problem) -> list[str]:
    """That of each of the task's costs, in their order, and last that of their sum."""
    return [f"{COST}.{name}" for name in problem.cost_names] + [COST] * bool(problem.cost_names)


def of_signals(problem: Problem, names: Iterable[str]) -> bool:
    """Whether any of these needs the tracked signals."""
    return bool(set(names) - {*MARGINS, *OF_EPISODES, *cost_metrics(problem)})


def of_events(names: Iterable[str]) -> list[str]:
    return [name for name in names if name.partition(".")[0] in OF_EVENTS]


def means(
    problem: Problem, controller: Any, names: list[str], episodes: int, seed: int, threads: int | None = None
) -> tuple[dict[str, float], int]:
    """Each metric's mean over the episodes from `seed`, and the steps that they took."""
    record = RECORD if of_signals(problem, names) else ACTING
    result = rollout(problem.task, controller, episodes, seed=seed, record=record, threads=threads, **problem.options)
    metrics = episode_metrics(problem, result, partial(idle_errors, problem, seed))
    return {name: float(mean_of(name, metrics, (1, episodes))[0]) for name in names}, int(result.lengths.sum())


def remembered(interface: Interface, problem: Problem, required: Mapping[str, float]) -> Interface:
    """With what a run requires beyond its task, so that `export` can check that too."""
    return replace(interface, requirements=_beyond(_of_task(problem), required) or None)


def assess(
    problem: Problem, controller: Any, required: Mapping[str, float], seed: int, *, with_margins: bool = False
) -> Assessment:
    """Measure what is required of a controller, on the episodes from `seed`.

    Only `with_margins` are the gain and delay margins followed past their bounds, which takes several times as long.
    """
    values: dict[str, float] = {}
    margins = None
    events = of_events(required)
    others = [name for name in required if name not in (*MARGINS, *events)]
    for names, episodes in (events, EVENT_EPISODES), (others, EPISODES):
        values |= means(problem, controller, names, episodes, seed)[0] if names else {}
    if with_margins or required.keys() & {GAIN, DELAY}:
        most = loop_margins.MOST if with_margins else (0, *levels_of(required))
        found = loop_margins.measure(problem.task, controller, EPISODES, seed, problem.options, most)
        margins = found if isinstance(found, Margins) else None
        values |= {GAIN: margins.gain_up or 0.0, DELAY: margins.delay_steps} if margins else {}
    if PHASE in required:
        values[PHASE] = phase_margin(problem, controller, seed)
    known = {name: value for name, value in values.items() if math.isfinite(value)}
    return Assessment([Finding(name, bound, known.get(name)) for name, bound in required.items()], margins)


def levels_of(required: Mapping[str, float]) -> tuple[int, int]:
    """The dB and the steps of delay that the loop must take. Margins are found in whole ones."""
    return math.ceil(required.get(GAIN, 0)), math.ceil(required.get(DELAY, 0))


def phase_margin(problem: Problem, controller: Any, seed: int) -> float:
    """NaN for a loop with no rest point."""
    with suppress(ValueError):
        return min(analyze(problem.task, controller, seed=seed, **problem.options).phase_margin, MARGINS[PHASE][1])
    return math.nan


def mean_of(name: str, metrics: Mapping[str, Any], shape: tuple[int, ...]) -> np.ndarray:
    """For each controller, the mean over its first episodes where the metric applies, of the worst signal.

    The episodes lie as [controller, ..., episode], and only the first row of each controller counts.
    """
    tables = [values for key, values in metrics.items() if name in (key, key.partition(":")[0])]
    table = np.array(tables, float).reshape(len(tables), shape[0], -1)[..., : shape[-1]]
    counts = np.isfinite(table).sum(axis=2)
    means = np.divide(np.nansum(table, axis=2), counts, where=counts > 0, out=np.full(counts.shape, np.nan))
    return (np.fmin if _at_least(name) else np.fmax).reduce(means)


def excess(name: str, bound: float, value: Any) -> Any:
    """How far a value is on the wrong side of its bound, as a share of the bound."""
    return (bound - value if _at_least(name) else value - bound) / (abs(bound) or 1.0)


def misses(findings: Iterable[Finding]) -> str:
    """The end of a sentence about a controller. It is empty if every requirement is met."""
    missed = [str(each) for each in findings if not each.met]
    count = "a requirement" if len(missed) == 1 else f"{len(missed)} requirements"
    return f"misses {count}: {'; '.join(missed)}" if missed else ""


def _of_task(problem: Problem) -> Mapping[str, float]:
    """What a task states is checked later. Of the default, it gets what applies to it."""
    kind = problem.task_class
    if kind.requirements is not Task.requirements:
        return kind.requirements
    # An episode of one step closes no loop.
    if not has_requirements(kind) or problem.limit < 2:
        return {}
    return {name: bound for name, bound in kind.requirements.items() if name != GAIN or loop_margins.has_gain(problem)}


def _beyond(own: Mapping[str, Any], others: Mapping[str, Any]) -> dict[str, float]:
    """Those of `others` that `own` does not imply."""
    return {name: to for name, to in others.items() if own.get(name) is None or excess(name, to, own[name]) > 0}


def _at_least(name: str) -> bool:
    return name.partition(":")[0] in AT_LEAST


def _checked(name: str, bound: Any) -> float:
    if isinstance(bound, bool) or not isinstance(bound, Real) or not math.isfinite(bound):
        raise ValueError(f"The requirement {name} must be a finite number, not {bound!r}")
    shares = ("failed", "diverged", "success", "effort", "settled")
    most = MARGINS[name][1] if name in MARGINS else 1 if name.partition(":")[0] in shares else math.inf
    if name != "return" and not 0 <= float(bound) <= most:
        span = "0 or more" if most == math.inf else f"from 0 to {most}"
        raise ValueError(f"The requirement {name} must be {span}, not {bound}")
    return float(bound)
