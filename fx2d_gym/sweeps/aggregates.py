"""Scores over tasks and seeds, from tables shaped [..., tasks, seeds].

Source: Agarwal, Schwarzer, Castro, Courville and Bellemare, "Deep reinforcement learning at the edge of the statistical
precipice" (2021). An interval is the percentile one of a stratified bootstrap, which redraws each task's seeds.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from fx2d_gym.comparison.statistics import RISK, Estimate, chance

DRAWS = 2000
FEWEST_SEEDS = 3
"""Fewer give a bootstrap next to nothing to redraw."""


def interquartile_mean(scores: np.ndarray) -> Any:
    """The mean of the middle half of all runs, as `scipy.stats.trim_mean(scores, 0.25)`."""
    runs = np.sort(scores.reshape(*scores.shape[:-2], -1))
    cut = runs.shape[-1] // 4
    return runs[..., cut : runs.shape[-1] - cut].mean(axis=-1)


AGGREGATES: dict[str, Callable[[np.ndarray], Any]] = {
    "iqm": interquartile_mean,
    "median": lambda scores: np.median(scores.mean(axis=-1), axis=-1),
    "mean": lambda scores: scores.mean(axis=(-2, -1)),
    "optimality_gap": lambda scores: 1.0 - np.minimum(scores, 1.0).mean(axis=(-2, -1)),
}


def improvement(first: np.ndarray, second: np.ndarray) -> Estimate:
    """The chance that a run of the first beats one of the second on a random task. A tie counts half.

    A bootstrap would call a clean sweep of three seeds certain. So the interval is that of one trial for each run,
    whose variance is the most that this statistic can have (van Dantzig's bound).
    """
    return chance(float(np.sign(first[:, :, None] - second[:, None]).mean() + 1.0) / 2.0, first.size)


def profile(scores: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The share of runs whose score is above each level: [..., levels]."""
    return np.stack([(scores > level).mean(axis=(-2, -1)) for level in levels], axis=-1)


def with_interval(statistic: Callable[[np.ndarray], Any], scores: np.ndarray) -> tuple[Any, Any, Any]:
    """The statistic and the ends of its 95% interval, which are NaN with too few seeds."""
    value, seeds = statistic(scores), scores.shape[-1]
    if seeds < FEWEST_SEEDS:
        return value, value * np.nan, value * np.nan
    drawn = np.take_along_axis(scores[None], np.random.default_rng(0).integers(seeds, size=(DRAWS, *scores.shape)), -1)
    low, high = np.quantile(statistic(drawn), [RISK / 2, 1.0 - RISK / 2], axis=0)
    return value, low, high
