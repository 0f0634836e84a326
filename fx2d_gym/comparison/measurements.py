"""A comparison's scores, and the statistics that follow from them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from fx2d_gym.comparison.contenders import PID, Contender
from fx2d_gym.comparison.robustness import Sweep
from fx2d_gym.comparison.statistics import Contest, Estimate, contest, estimate, interquartile_mean, worst_tenth


@dataclass(repr=False)
class Measurements:
    """The numbers of a comparison, from which its sentences, tables and plots are made."""

    task: str
    """The name of the task."""
    agent: str
    """The name of the trained contender."""
    settings: dict[str, Any]
    """All that decides the result: both sides' jobs, the numbers of seeds and episodes, and the entries."""
    contenders: dict[str, Contender]
    """Each side by name: "pid", the agent, any entries, "mpc" if it was asked for, and "zero"."""
    scores: dict[str, dict[str, np.ndarray]]
    """Contender -> metric -> [seeds, episodes]; NaN where the metric does not apply."""
    robustness: dict[str, Sweep]
    """By condition, how each side's return changes with it. A condition with no effect is left out."""

    @property
    def returns(self) -> dict[str, np.ndarray]:
        """Each contender's returns on the test episodes: [seeds, episodes]."""
        return {name: metrics["return"] for name, metrics in self.scores.items()}

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """The interquartile mean of each contender's return, with its 95% interval."""
        return {name: estimate(interquartile_mean, returns) for name, returns in self.returns.items()}

    @cached_property
    def contests(self) -> list[Contest]:
        """The comparison of every pair of contenders. The first is the agent against the PID."""
        names = dict.fromkeys([self.agent, PID, *self.contenders])
        return [contest(first, second, self.returns) for first, second in combinations(names, 2)]

    @cached_property
    def means(self) -> dict[str, dict[str, float | None]]:
        """Metric -> contender -> its mean over the episodes where it applies. Also the return's worst tenth."""
        means = {
            metric: {name: _mean(self.scores[name][metric]) for name in self.scores} for metric in self.scores[PID]
        }
        worst = {name: worst_tenth(returns) for name, returns in self.returns.items()}
        table: dict[str, Any] = {"return": means["return"], "worst_tenth": worst} | means
        return {metric: row for metric, row in table.items() if any(value is not None for value in row.values())}


def _mean(values: np.ndarray) -> float | None:
    return None if np.isnan(values).all() else float(np.nanmean(values))
