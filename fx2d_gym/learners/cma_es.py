"""CMA-ES over a baseline's gains: one batch scores a whole generation."""

from collections.abc import Mapping
from typing import Any

import cma
import numpy as np

from fx2d_gym.control import Baseline
from fx2d_gym.control.requirements import MARGINS
from fx2d_gym.control.screening import Pressure, Screen
from fx2d_gym.learners.divergence import Tally
from fx2d_gym.learners.hyperparameters import CMA
from fx2d_gym.learners.seeds import training_seed
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.task.task import Gain

STALL = 60
"""Generations in which a search gains under 2%."""


class GainSpace:
    """Gains as one vector, in which 0 and 1 are each gain's bounds. Positive gains are on a log scale."""

    def __init__(self, gains: Mapping[str, Gain]) -> None:
        self.shapes = {name: np.shape(gain.value) for name, gain in gains.items()}
        columns = [np.reshape(np.broadcast_arrays(gain.value, gain.low, gain.high), (3, -1)) for gain in gains.values()]
        table = np.concatenate(columns, axis=1, dtype=float)
        self.logarithmic = table[1] > 0.0
        value, self.low, self.high = np.log(table, out=table, where=self.logarithmic)
        self.start = np.divide(value - self.low, self.high - self.low, where=self.high > self.low, out=0.0 * value)

    def gains(self, points: np.ndarray) -> dict[str, np.ndarray]:
        """Points beyond the bounds are mirrored back, so the search itself needs no constraints."""
        values = self.low + np.abs((points + 1.0) % 2.0 - 1.0) * (self.high - self.low)
        np.exp(values, out=values, where=self.logarithmic)
        ends = np.cumsum([np.prod(shape, dtype=int) for shape in self.shapes.values()])
        parts = zip(self.shapes.items(), np.split(values, ends[:-1], axis=-1), strict=True)
        return {name: part.reshape(points.shape[:-1] + shape) for (name, shape), part in parts}


class GainSearch:
    def __init__(
        self,
        problem: Problem,
        hyper: CMA,
        rng: np.random.Generator,
        threads: int | None,
        requirements: Mapping[str, float],
    ) -> None:
        self.hyper, self.rng = hyper, rng
        self.baseline = problem.baseline()
        self.space = GainSpace(self.baseline.bounds)
        self.strategy = self._begin(self.space.start)
        self.history: list[tuple[float, bool]] = []
        """Each generation's best score, and whether all its episodes ended early."""
        # Each episode is run again for each margin, so there are fewer of them.
        self.episodes = -(-hyper.episodes // 2) if requirements.keys() & MARGINS else hyper.episodes
        shape, varying = (hyper.population, self.episodes), tuple(self.baseline.bounds)
        self.screen = Screen(problem, requirements, self.baseline, shape, varying=varying, threads=threads)

    def _begin(self, start: np.ndarray) -> cma.CMAEvolutionStrategy:
        options: dict[str, Any] = {"popsize": self.hyper.population, "maxstd": 0.5, "verbose": -9, "seed": np.nan}
        options["randn"] = lambda *shape: self.rng.standard_normal(shape)
        # cma needs two dimensions or more: a spare one changes nothing.
        return cma.CMAEvolutionStrategy(np.resize(start, max(len(start), 2)), self.hyper.spread, options)

    def _gains(self, points: np.ndarray) -> dict[str, np.ndarray]:
        return self.space.gains(points[..., : len(self.space.start)])

    def improve(self, progress: float) -> Tally:
        hyper, points = self.hyper, self.strategy.ask()
        seeds = training_seed(self.rng) + np.arange(self.episodes)
        result, scores = self.screen.rank(seeds, hyper.ignored_terms, candidates=self._gains(np.array(points)))
        self.strategy.tell(points, list(-scores))
        self.history.append((scores.max(), bool(result.terminated.all())))
        if self._misled():
            self.strategy, self.history = self._begin(self.space.start), []
        elif self.strategy.stop().keys() & {"tolx", "conditioncov", "noeffectaxis", "noeffectcoord"}:
            self.strategy = self._begin(self.strategy.mean)
        return Tally.of(result, self.episodes)

    def press(self, pressure: Pressure) -> None:
        self.screen.press(pressure)

    def _misled(self) -> bool:
        """Whether ignoring terms has led to a dead end in which every candidate falls, such as a dive for distance."""
        if not self.hyper.ignored_terms or len(self.history) <= STALL:
            return False
        scores, fell = np.transpose(self.history)
        earlier = scores[:-STALL].max()
        return bool(scores[-STALL:].max() < earlier + 0.02 * abs(earlier) and fell[-STALL:].all())

    def controller(self) -> Baseline:
        return self.baseline.with_gains(self._gains(self.strategy.mean))

    def close(self) -> None:
        self.screen.close()
