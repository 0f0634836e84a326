"""How requirements steer a run: the merit of its checkpoints and candidates, and the pressure on its learner.

    merit = idle + lead / penalty

`lead` is the return less `idle`, that of doing nothing. Since the penalty is a factor on the lead, it needs no scale,
and never makes doing nothing the best choice. With s the share by which each bound is missed, it is

    2^(bounds missed) (1 + STEEPNESS Σ s)    for a checkpoint, so that one that meets them all is kept
    Π (1 + s)^weight                         for a search's candidate

A search needs the gentler one: behind a cliff, it flees to sluggish controllers and spends its budget on the way back.
A weight rises only while the checkpoints miss its bound. One that is out of reach is no reason to give up another.

A learner from steps pays for its costs instead, as in Lagrangian relaxation (Altman, 1999; Tessler et al., 2019):

    reward - Σ price cost,    price = weight (span of the returns so far) / (largest cost so far)
"""

import math
from collections.abc import Mapping, Sequence
from functools import cache, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fx2d_gym.control.loop_margins import CHATTER, EPISODES, FLIPPING, Score, mixed, scores_of, stressed
from fx2d_gym.control.requirements import (
    DELAY,
    EVENT_EPISODES,
    GAIN,
    MARGINS,
    MEASURED,
    PHASE,
    Finding,
    excess,
    levels_of,
    mean_of,
    means,
    of_events,
    of_signals,
    phase_margin,
)
from fx2d_gym.rollouts.measuring import ACTING, COST, RECORD, episode_metrics, idle_errors, worth
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.rollouts.results import RolloutResult
from fx2d_gym.rollouts.runner import Rollout, rollout

STEEPNESS = 5.0
SPARE = 0.05
"""A search aims this far inside each bound, since its result is judged on other episodes."""
FIRST_SMOOTHNESS, SMOOTHNESS_RANGE, RISE, FALL = 0.1, (0.01, 10.0), 1.6, 1.25
"""The weight of an agent's smoothness loss, and the factors by which a checkpoint changes it."""
AT_MARGINS = "roughness_at_margins"
"""A curve's name for the greatest roughness at the margins that are required."""
WEIGHT_RANGE = 1.0, 8.0
"""A search's weights start at the least. They change by the same factors."""
FIRST_LAG, LAG_RISE = 0.25, 1.4
FIRST_PRICE, PRICE_STEPS, PRICE_AIM = 0.3, (0.8, 2.0), 0.7
"""A price's weight at the first miss. A checkpoint multiplies it by its cost over a share of the bound, within ends."""


class Pressure(NamedTuple):
    """What the checkpoints so far ask of a learner."""

    smoothness: float = 0.0
    """The weight of the loss on the change of a policy's action."""
    lag: float = 0.0
    """The delay, in steps, that a search must survive in place of a phase margin, which is slow to find."""
    weights: Mapping[str, float] = {}
    """Of each requirement, in the penalty on a search's candidates."""
    stress: bool = False
    """Whether a margin has been missed. Until then, training at other gains and delays would only cost return."""
    prices: Mapping[str, float] = {}
    """The reward that a unit of each bounded cost takes away."""

    def price_list(self, costs: Sequence[str]) -> np.ndarray:
        return np.array([self.prices.get(f"{COST}.{name}", 0.0) + self.prices.get(COST, 0.0) for name in costs])


def pressure_after(required: Mapping[str, float], curve: Sequence[Mapping[str, float]]) -> Pressure:
    """Each multiplier rises while its requirement is missed, as in dual ascent. It is a function of the curve alone."""
    smooths = required.keys() & {"roughness", *MARGINS}
    smoothness, lag, weights = FIRST_SMOOTHNESS, 0.0, dict.fromkeys(required, WEIGHT_RANGE[0])
    stress = False
    for point in curve[1:]:
        found = [Finding(name, bound, point.get(MEASURED + name)) for name, bound in required.items()]
        # A loop that does not work yet has no margins, and needs to learn, not to be held back.
        missed = {each.name for each in found if each.value is not None and not each.met}
        # If a margin is missed with no chatter, more would meet it only by leaving the agent less return to lose.
        if not missed & smooths or "roughness" in missed or point.get(AT_MARGINS, math.inf) > CHATTER:
            smoothness = _adapted(smoothness, bool(missed & smooths), SMOOTHNESS_RANGE)
        weights = {name: _adapted(weight, name in missed, WEIGHT_RANGE) for name, weight in weights.items()}
        stress |= bool(missed & MARGINS.keys())
        if PHASE in missed:
            lag = min(lag * LAG_RISE + FIRST_LAG, MARGINS[DELAY][1])
    prices = {name: _price(name, bound, curve) for name, bound in required.items() if name.partition(".")[0] == COST}
    return Pressure(smoothness if smooths else 0.0, lag, weights, stress, prices)


def _price(name: str, bound: float, curve: Sequence[Mapping[str, float]]) -> float:
    weight, costs = 0.0, [point.get(MEASURED + name, 0.0) for point in curve]
    for before, cost in pairwise(costs):
        past = cost / (PRICE_AIM * bound) if bound else math.inf if cost > 0 else 0.0
        # While a cost falls fast, the price is enough. More would overshoot, and the agent would give the task up.
        most = 1.0 if cost < before / 2 else PRICE_STEPS[1]
        weight = weight * min(max(past, PRICE_STEPS[0]), most) if weight else FIRST_PRICE * (past > 1)
    return weight and weight * (float(np.ptp([point["return"] for point in curve])) or 1.0) / max(costs)


def _adapted(weight: float, missed: bool, ends: tuple[float, float]) -> float:
    return min(weight * RISE, ends[1]) if missed else max(weight / FALL, ends[0])


def training_problem(problem: Problem, required: Mapping[str, float]) -> Problem:
    """An agent that learns from steps does so where it is judged: half as the task is, and a quarter at each margin.

    Gains and delays that were spread evenly up to the margins would suit it to the middle ones."""
    decibels, delay = levels_of(required)
    return mixed(problem, [(0, 0), (0, 0), (decibels, 0), (0, delay)]) if decibels or delay else problem


class Screen:
    """Runs `shape` = (controllers, episodes) in one batch: as the task is, and again at each margin that is required.

    `settings` go to `Rollout`.
    """

    def __init__(
        self, problem: Problem, required: Mapping[str, float], policy: Any, shape: tuple[int, int], **settings: Any
    ) -> None:
        self._problem, self._required, self._policy, self._settings = problem, required, policy, settings
        self._count, self._episodes = shape
        self._penalties = cache(partial(idle_errors, problem, 0))
        shared = {name: settings.get(name) for name in ("steps", "threads")}
        self._idle = cache(partial(rollout, problem.task, None, EPISODES, **problem.idle_options, **shared))
        self._lag, self._weights = 0.0, pressure_after(required, ()).weights
        self._trace()

    def _trace(self) -> None:
        problem, required, settings = self._problem, self._required, dict(self._settings)
        decibels, delay = levels_of(required)
        asked = {GAIN: (decibels, 0), DELAY: (0, delay), PHASE: (0, self._lag)}
        self._changes = {name: each for name, each in asked.items() if any(each)}
        self._shape = self._count, 1 + len(self._changes), self._episodes
        task, options = problem.task_class, problem.options
        if self._changes:
            levels = np.repeat([(0, 0), *self._changes.values()], self._episodes, axis=0)
            task, options = stressed(problem, *np.tile(levels, (self._count, 1)).T)
        if required:
            recorded = RECORD if of_signals(problem, required) else ACTING
            settings["record"] = (*settings.get("record", ()), *recorded)
        self._runner = Rollout(task, self._policy, math.prod(self._shape), **options, **settings)

    def press(self, pressure: Pressure) -> None:
        self._weights = pressure.weights
        if pressure.lag != self._lag:
            self._lag = pressure.lag
            self._runner.close()
            self._trace()

    def rank(
        self,
        seeds: np.ndarray,
        ignored_terms: tuple[str, ...],
        candidates: Mapping[str, np.ndarray],
        parameters: Mapping[str, Any] | None = None,
    ) -> tuple[RolloutResult, np.ndarray]:
        """The merit of each row of `candidates`. `seeds` are those of the episodes, for all or with a row for each."""
        seeds = np.broadcast_to(seeds, (self._count, self._episodes))
        per_world = {name: np.repeat(rows, math.prod(self._shape[1:]), axis=0) for name, rows in candidates.items()}
        result = self._run(seeds, parameters=parameters, per_world=per_world)
        returns = self._nominal(_fitness(result, ignored_terms))
        if not self._required:
            return result, returns
        idle = self._idle(seed=0)
        excesses = self._excesses(result, idle.returns.mean(dtype=float))[1]
        penalty = math.prod((1 + _shortfall(each + SPARE)) ** self._weights[name] for name, each in excesses.items())
        return result, _merit(returns, _fitness(idle, ignored_terms).mean(), penalty)

    def validate(self, controller: Any, seed: int, best: float) -> tuple[RolloutResult, dict[str, float], int]:
        """One controller's episodes, its figures for a learning curve, and the steps of any further episodes.

        A margin is the one required if it holds there, or else 0. Only a controller that would beat the merit `best`
        is worth the many episodes that rare events need.
        """
        seeds, further = seed + np.arange(self._episodes)[None], 0
        result, usual = self._run(seeds, parameters=controller.parameters), slice(self._episodes)
        figures = {"return": float(result.returns[usual].mean())}
        figures |= {f"reward_{name}": float(term[usual].mean()) for name, term in result.terms.items()}
        figures |= {} if result.success is None else {"success": float(result.success[usual].mean())}
        if (scores := worth(self._problem, result)) is not result.returns:
            figures["merit"] = float(scores[usual].mean())
        if self._required:
            idle = self._idle(seed=seed)
            values, excesses = self._excesses(result, idle.returns.mean(dtype=float))
            if self._changes:
                levels = scores_of(self._problem.task_class, result, self._shape[1], 0.0)
                figures[AT_MARGINS] = max(each.roughness for each in levels[1:])
            if PHASE in self._required:
                values[PHASE] = np.array([phase_margin(self._problem, controller, seed)])
                excesses[PHASE] = excess(PHASE, self._required[PHASE], values[PHASE])
            least = worth(self._problem, idle).mean(dtype=float)
            merit = partial(_checkpoint_merit, float(scores[usual].mean()), least)
            if (events := of_events(self._required)) and merit(excesses) > best:
                threads = self._settings.get("threads")
                found, further = means(self._problem, controller, events, EVENT_EPISODES, seed, threads)
                values |= {name: np.array([value]) for name, value in found.items()}
                excesses |= {name: excess(name, self._required[name], values[name]) for name in events}
            figures["merit"] = merit(excesses)
            figures |= {MEASURED + name: float(value[0]) for name, value in values.items() if np.isfinite(value[0])}
        return result, figures, further

    def close(self) -> None:
        self._runner.close()

    def _run(self, seeds: np.ndarray, **given: Any) -> RolloutResult:
        return self._runner.run(np.broadcast_to(seeds[:, None], self._shape).ravel(), **given)

    def _nominal(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(self._shape)[:, 0].mean(axis=1)

    def _excesses(self, result: RolloutResult, idle: float) -> tuple[dict[str, Any], dict[str, Any]]:
        """By requirement, each controller's value, and how far that is past the bound. NaN is a miss."""
        values, excesses = {}, {}
        if names := [name for name in self._required if name not in MARGINS]:
            metrics = episode_metrics(self._problem, result, self._penalties)
            values = {name: mean_of(name, metrics, self._shape) for name in names}
            excesses = {name: excess(name, self._required[name], values[name]) for name in names}
        if self._changes:
            levels = self._shape[1]
            scores = scores_of(self._problem.task_class, result, self._count * levels, idle)
            for level, name in enumerate(self._changes, 1):
                pairs = zip(scores[::levels], scores[level::levels], strict=True)
                past = np.array([changed.excess(usual) if _works(usual) else np.nan for usual, changed in pairs])
                excesses[name] = past
                values[name] = np.where(np.isnan(past), np.nan, self._required[name] * (past <= 0))
        return values, excesses


def _works(usual: Score) -> bool:
    return usual.lead > 0 and not usual.fails and usual.roughness <= FLIPPING


def _shortfall(excess: np.ndarray) -> np.ndarray:
    return np.maximum(np.nan_to_num(excess, nan=1.0), 0.0)


def _merit(returns: np.ndarray, idle: float, penalty: Any) -> np.ndarray:
    return np.where((penalty > 1) & (returns > idle), idle + (returns - idle) / penalty, returns)


def _checkpoint_merit(score: float, idle: float, excesses: Mapping[str, np.ndarray]) -> float:
    shortfalls = _shortfall(np.array([*excesses.values()]))
    penalty = 2.0 ** np.count_nonzero(shortfalls) * (1 + STEEPNESS * shortfalls.sum())
    return float(_merit(np.array(score), idle, penalty))


def _fitness(result: RolloutResult, ignored_terms: tuple[str, ...]) -> np.ndarray:
    """Each episode's return, less the named reward terms."""
    if unknown := [name for name in ignored_terms if name not in result.terms]:
        raise ValueError(f"ignored_terms names {unknown}, but the task's reward terms are {list(result.terms)}")
    return np.asarray(result.returns - sum(result.terms[name] for name in ignored_terms), float)
