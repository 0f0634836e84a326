"""Estimates, intervals and verdicts from returns shaped [runs, episodes]. Column j is the same episode for everyone.

The unit is the run, and its score is its mean return. Runs can fail outright, and no interval made from their variance
allows for the failures that a few seeds happen to miss. So the luck of training gets the sign test's interval for a
median, which holds for any distribution. The luck of the episodes gets Student's. The two are joined by adding the
squares of their half-widths, at each end apart (Zou and Donner's method of variance estimates recovery).
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from fx2d_sim.pickling import picklable

RISK = 0.05
"""The chance that an estimate's interval misses, and that any interval among all the contests does."""
MARGIN = 0.02
UNTRAINED_WEIGHT = 0.1
"""A contest with no runs in it rests on hundreds of episodes, and so needs little of the risk."""

Returns = Mapping[str, np.ndarray]


@picklable("fx2d_gym.comparison.Estimate")
@dataclass(frozen=True)
class Estimate:
    """A statistic with its interval, which covers the luck of both training and the episodes."""

    value: float
    """The statistic of the scores as they are."""
    low: float
    """The lower end of the interval."""
    high: float
    """The upper end of the interval."""


@picklable("fx2d_gym.comparison.Contest")
@dataclass(frozen=True)
class Contest:
    """One contender against another, on the same episodes. With no `winner`, it is `equivalent` or undecided."""

    first: str
    """The name of one contender."""
    second: str
    """The name of the other."""
    difference: Estimate
    """The median, over all pairs of runs, of the first's mean return minus the second's."""
    probability: Estimate
    """The chance that a run of the first beats a run of the second on one episode. A tie counts half."""
    winner: str | None
    """The better one's name, if the interval of `difference` leaves out zero and the two are not equivalent."""
    equivalent: bool
    """Whether the whole interval of `difference` lies within `margin` of zero."""
    margin: float
    """The largest difference in return that counts as none."""
    confidence: float
    """The level of both intervals. It is above 95% where several contests share the risk."""


def worst_tenth(scores: np.ndarray) -> float:
    """The mean of the lowest 10%. A score that straddles that share counts in part."""
    ordered = np.sort(scores, axis=None)
    return float(np.diff(np.minimum(10.0 * np.arange(ordered.size + 1) / ordered.size, 1.0)) @ ordered)


def fewest_runs(risk: float) -> int:
    """How many runs an interval needs: all n fall on one side of their median with the chance 2^(1 - n)."""
    return math.ceil(1.0 - math.log2(risk))


def estimate(name: str, returns: Returns, trained: Collection[str] | None = None) -> Estimate:
    """The median of a contender's runs, with its 95% interval.

    `trained` names those whose rows are a sample of runs: by default, all that have several rows. With too few runs,
    the interval is the whole range of `returns`.
    """
    table, runs = returns[name], _runs([name], returns, trained)
    limits = _extremes(returns.values() if runs and runs < fewest_runs(RISK) else [table])
    return _median_gap(table, np.zeros((1, table.shape[1])), runs, RISK, limits)


def contest(
    first: str,
    second: str,
    returns: Returns,
    trained: Collection[str] | None = None,
    margin: float = 0.0,
    risk: float = RISK,
) -> Contest:
    """`margin` is in units of return. See `estimate` for the rest."""
    pair, runs = (returns[first], returns[second]), _runs([first, second], returns, trained)
    width = float(np.ptp(_extremes(returns.values())))
    gap = _median_gap(*pair, runs, risk, (-width, width))
    equivalent = -margin <= gap.low and gap.high <= margin
    winner = None if equivalent else first if gap.low > 0.0 else second if gap.high < 0.0 else None
    return Contest(first, second, gap, _probability(*pair, runs, risk), winner, equivalent, margin, 1.0 - risk)


def contests(returns: Returns, trained: Collection[str], idle: float, share: float = MARGIN) -> list[Contest]:
    """Every pair, with Bonferroni's correction: the first pair takes half of the risk, and the others share the rest.

    A pair's margin is `share` of the better side's lead over `idle`, the return of doing nothing.
    """
    pairs = list(combinations(returns, 2))
    weights = np.array([1.0 if set(pair) & set(trained) else UNTRAINED_WEIGHT for pair in pairs[1:]])
    risks = [RISK / 2, *(RISK / 2 * weights / weights.sum()).tolist()]
    leads = {name: max(float(np.median(table.mean(axis=1))) - idle, 0.0) for name, table in returns.items()}
    return [
        contest(first, second, returns, trained, share * max(leads[first], leads[second]), risk)
        for (first, second), risk in zip(pairs, risks, strict=True)
    ]


def _runs(names: list[str], returns: Returns, trained: Collection[str] | None) -> int | None:
    """The size of the smallest sample of runs, or None if no side is one."""
    trained = [name for name in names if len(returns[name]) > 1] if trained is None else trained
    return min((len(returns[name]) for name in names if name in trained), default=None)


def _extremes(tables: Collection[np.ndarray]) -> tuple[float, float]:
    return min(float(table.min()) for table in tables), max(float(table.max()) for table in tables)


def _median_gap(a: np.ndarray, b: np.ndarray, runs: int | None, risk: float, limits: tuple[float, float]) -> Estimate:
    """Hodges and Lehmann's estimate.

    Its usual interval assumes that both sides vary alike, but a tuned PID hardly varies. So the ends are taken at the
    sign test's quantiles, which are exact if one side is constant.
    """
    from scipy.special import bdtr

    gaps = np.sort(np.subtract.outer(a.mean(axis=1), b.mean(axis=1)), axis=None)
    value, end = float(np.median(gaps)), 0
    if runs:
        rank = int(np.sum(2.0 * bdtr(np.arange(runs), runs, 0.5) <= risk))
        if rank == 0:
            return Estimate(value, *limits)
        end = rank * len(gaps) // runs - 1
    episodes = _middle_runs(a) - _middle_runs(b)
    below = math.hypot(value - gaps[end], _shortfall(episodes, risk))
    above = math.hypot(gaps[-1 - end] - value, _shortfall(-episodes, risk))
    return Estimate(value, max(value - below, limits[0]), min(value + above, limits[1]))


def _middle_runs(table: np.ndarray) -> np.ndarray:
    """Each episode's mean return over the middle half of the runs."""
    cut = len(table) // 4
    return table[np.argsort(table.mean(axis=1))[cut : len(table) - cut]].mean(axis=0)


def _shortfall(episodes: np.ndarray, risk: float) -> float:
    """How far the true mean may lie below the sample's. The worst episode counts twice, to allow for rare falls."""
    from scipy.special import stdtrit

    padded = np.append(episodes, episodes.min())
    error = padded.std(ddof=1) / math.sqrt(len(padded))
    return float(episodes.mean() - padded.mean() + stdtrit(max(len(episodes) - 1, 1), 1.0 - risk / 2) * error)


def _probability(a: np.ndarray, b: np.ndarray, runs: int | None, risk: float) -> Estimate:
    """As if each run won all its episodes or none: the most that runs can vary."""
    value = float(np.mean([np.sign(row - b).mean() for row in a]) + 1.0) / 2.0
    return chance(value, 1.0 / (1.0 / a.shape[1] + (1.0 / runs if runs else 0.0)), risk)


def chance(value: float, trials: float, risk: float = RISK) -> Estimate:
    """A share of some trials, with Clopper and Pearson's interval."""
    from scipy.special import betaincinv

    wins, losses = value * trials, (1.0 - value) * trials
    low = betaincinv(wins, losses + 1.0, risk / 2) if wins else 0.0
    high = betaincinv(wins + 1.0, losses, 1.0 - risk / 2) if losses else 1.0
    return Estimate(value, float(low), float(high))
