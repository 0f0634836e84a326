"""Estimates and 95% intervals from scores shaped (seeds, episodes), where column j is the same episode for everyone.

Scores vary for two reasons: the luck of a training run, and the luck of the episodes. Each source is bootstrapped
on its own. A percentile interval over three or four seeds is far too narrow, so the variances are added and the
interval takes Student's t, with Welch's degrees of freedom.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

CONFIDENCE = 0.95
RESAMPLES = 500


@dataclass(frozen=True)
class Estimate:
    """A statistic with its 95% interval, which covers the luck of both training and the episodes."""

    value: float
    """The statistic of the scores as they are."""
    low: float
    """The lower end of the interval."""
    high: float
    """The upper end of the interval."""


@dataclass(frozen=True)
class Contest:
    """One contender against another, on the same episodes."""

    first: str
    """The name of one contender."""
    second: str
    """The name of the other."""
    difference: Estimate
    """The first's interquartile mean return, minus the second's."""
    probability: Estimate
    """The chance that a run of the first beats a run of the second on one episode. A tie counts half."""
    winner: str | None
    """The better one's name, or None where the interval of `difference` includes zero."""


def interquartile_mean(scores: np.ndarray) -> float:
    """The mean of the middle half."""
    return _mean_between(scores, 0.25, 0.75)


def worst_tenth(scores: np.ndarray) -> float:
    """The mean of the lowest 10%."""
    return _mean_between(scores, 0.0, 0.1)


def probability_of_improvement(first: np.ndarray, second: np.ndarray) -> float:
    """The chance that a random run of `first` beats a random run of `second` on one episode. A tie counts half."""
    return float(np.sign(first[:, None] - second[None]).mean() + 1.0) / 2.0


def estimate(statistic: Callable[..., float], *scores: np.ndarray) -> Estimate:
    """`statistic(*scores)` and its interval. Episodes are resampled together, and each side's seeds apart."""
    from scipy import stats

    rng = np.random.default_rng(0)

    def variance(count: int, resampled: Callable[[np.ndarray], list[np.ndarray]]) -> tuple[float, int]:
        values = [statistic(*resampled(picks)) for picks in rng.integers(count, size=(RESAMPLES, count))]
        return float(np.var(values)) * count / (count - 1), count - 1

    episodes = scores[0].shape[1]
    sources = [variance(episodes, lambda picks: [table[:, picks] for table in scores])] if episodes > 1 else []
    for side, table in enumerate(scores):
        if len(table) > 1:
            others = scores[:side], scores[side + 1 :]
            sources.append(variance(len(table), lambda picks, t=table, o=others: [*o[0], t[picks], *o[1]]))  # type: ignore[misc]
    value, total = statistic(*scores), sum(part for part, _ in sources)
    if total == 0.0:
        return Estimate(value, value, value)
    freedom = 1.0 / sum((part / total) ** 2 / degrees for part, degrees in sources)
    margin = float(stats.t.ppf((1.0 + CONFIDENCE) / 2.0, freedom) * np.sqrt(total))
    return Estimate(value, value - margin, value + margin)


def contest(first: str, second: str, scores: dict[str, np.ndarray]) -> Contest:
    """Name a winner only if the interval of the difference between interquartile means leaves out zero."""
    pair = scores[first], scores[second]
    difference = estimate(lambda a, b: interquartile_mean(a) - interquartile_mean(b), *pair)
    chance = estimate(probability_of_improvement, *pair)
    winner = first if difference.low > 0.0 else second if difference.high < 0.0 else None
    # A clean sweep has no variance, yet is no certainty: this is the exact binomial bound for one.
    doubt = 1.0 - ((1.0 - CONFIDENCE) / 2.0) ** (1.0 / pair[0].shape[1])
    probability = Estimate(chance.value, min(max(chance.low, 0.0), 1.0 - doubt), max(min(chance.high, 1.0), doubt))
    return Contest(first, second, difference, probability, winner)


def _mean_between(scores: np.ndarray, low: float, high: float) -> float:
    """The mean between two quantiles; a score that straddles one counts in part."""
    ordered = np.sort(scores, axis=None)
    weights = np.diff(np.clip(np.arange(ordered.size + 1) / ordered.size, low, high))
    return float(weights @ ordered / (high - low))
