"""A sweep's runs, and the statistics that follow from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fx2d_gym.comparison.statistics import Estimate
from fx2d_gym.sweeps.aggregates import AGGREGATES, improvement, interquartile_mean, with_interval


@dataclass(repr=False)
class Scores:
    """The numbers of a sweep, from which its sentences, tables and plots are made."""

    settings: dict[str, dict[str, Any]]
    """By its label, each setting as keywords of `train`."""
    runs: list[dict[str, Any]]
    """One row a run, ready for `pandas.DataFrame`: the content of runs.csv."""
    curves: list[list[list[float]]]
    """For each of the `runs`, its [steps, validation return] at every checkpoint."""
    scales: dict[str, dict[str, float]]
    """By task, the test returns that score 0 (`low`) and 1 (`high`), and that of doing nothing (`idle`)."""
    episodes: int
    """The number of test episodes."""

    @property
    def tasks(self) -> list[str]:
        """Their names."""
        return list(self.scales)

    def measure(self, task: str) -> str:
        """What a task's `scales` and `curves` hold: "return", or "success" where that ends its episodes."""
        return "success" if any(row["task"] == task and "worth" in row for row in self.runs) else "return"

    def table(self, column: str = "score") -> dict[str, np.ndarray]:
        """By setting, a column of `runs` as [tasks, seeds], with NaN where a run has no value."""
        values = np.array([row.get(column) for row in self.runs], float).reshape(
            len(self.tasks), len(self.settings), -1
        )
        return dict(zip(self.settings, values.swapaxes(0, 1), strict=True))

    @cached_property
    def validation(self) -> dict[str, float]:
        """Each setting's IQM on the validation episodes."""
        return {name: float(interquartile_mean(each)) for name, each in self.table("validation_score").items()}

    @cached_property
    def ranking(self) -> list[str]:
        """The settings by `validation`, best first. Those whose runs mostly miss the requirements come last."""
        met = {name: bool(np.sum(each == 1) >= np.sum(each == 0)) for name, each in self.table("met").items()}
        return sorted(self.settings, key=lambda name: (met[name], self.validation[name]), reverse=True)

    @property
    def best(self) -> str:
        """The label of the setting that was picked. No test episode bore on that."""
        return self.ranking[0]

    @cached_property
    def aggregates(self) -> dict[str, dict[str, Estimate]]:
        """Setting -> "iqm", "median", "mean" or "optimality_gap" of its test scores, with a 95% interval."""
        return {
            name: {kind: Estimate(*map(float, with_interval(how, scores))) for kind, how in AGGREGATES.items()}
            for name, scores in self.table().items()
        }

    @cached_property
    def improvements(self) -> dict[str, Estimate]:
        """For each other setting, the chance that a run of `best` beats one of its runs on the test episodes."""
        scores = self.table()
        return {name: improvement(scores[self.best], scores[name]) for name in self.ranking[1:]}
