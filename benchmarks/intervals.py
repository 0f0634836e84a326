"""How often a comparison's intervals hold the truth, and how often it reaches a verdict, on simulated returns."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
from timing import Row

from fx2d_gym.comparison.statistics import contest, contests, estimate

EPISODES, TRIALS = 256, 1000
Runs = Callable[[np.random.Generator, int], np.ndarray]


def failing(share: float) -> Runs:
    return lambda rng, n: np.where(rng.random(n) < share, 10.0, 100.0) + rng.normal(0.0, 2.0, n)


# Each gives the true mean return of n runs. Doing nothing scores 0.
RUNS: dict[str, Runs] = {
    "Normal": lambda rng, n: rng.normal(100.0, 2.0, n),
    "All alike": lambda rng, n: rng.normal(100.0, 0.01, n),
    "Long lower tail": lambda rng, n: 103.0 - rng.lognormal(1.0, 1.2, n),
    "10% fail": failing(0.1),
    "30% fail": failing(0.3),
    "45% fail": failing(0.45),
}


def returns(rng: np.random.Generator, runs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Some episodes are hard for all and some for one side. In 3% of them a side falls, with all its runs."""
    shared, tables = rng.normal(0.0, 5.0, EPISODES), {}
    for name, means in runs.items():
        own = rng.normal(0.0, 1.0, EPISODES) - 20.0 * ((rng.random(EPISODES) < 0.03) - 0.03)
        tables[name] = means[:, None] + shared + own + rng.normal(0.0, 1.0, (len(means), EPISODES))
    return tables | {"zero": np.zeros((1, EPISODES))}


@cache
def truth(first: str, second: str | None = None) -> float:
    rng = np.random.default_rng(0)
    return float(np.median(RUNS[first](rng, 10**6) - (RUNS[second](rng, 10**6) if second else 0.0)))


def coverage(kind: str, seeds: int, trials: int) -> tuple[float, ...]:
    """Of the 95% intervals of a side's median, and of its difference from a steady side and from one like itself."""
    rng, held = np.random.default_rng(1), []
    for _ in range(trials):
        kinds = {"a": kind, "steady": "All alike", "twin": kind}
        tables = returns(rng, {name: RUNS[each](rng, seeds) for name, each in kinds.items()})
        found = [estimate("a", tables), *(contest("a", other, tables).difference for other in ("steady", "twin"))]
        true = truth(kind), truth(kind, "All alike"), 0.0
        held.append([each.low <= value <= each.high for each, value in zip(found, true, strict=True)])
    return tuple(np.mean(held, axis=0).tolist())


def false_wins(kind: str, trials: int) -> float:
    """How often any contest among four equal methods names a winner."""
    rng, count = np.random.default_rng(2), 0
    for _ in range(trials):
        tables = returns(rng, {name: RUNS[kind](rng, 10) for name in "abcd"})
        count += any(each.winner for each in contests(tables, "abcd", 0.0, 0.0) if each.second != "zero")
    return count / trials


def power(gap: float, spread: float, trials: int) -> float:
    """How often ten seeds decide against a steady PID. `gap` and the agent's `spread` are in % of the lead."""
    rng, count = np.random.default_rng(3), 0
    for _ in range(trials):
        tables = returns(rng, {"agent": rng.normal(100.0 - gap, spread, 10), "pid": rng.normal(100.0, 0.1, 10)})
        first = contests(tables, ("agent", "pid"), 0.0)[0]
        count += first.equivalent or first.winner == "pid"
    return count / trials


def intervals() -> Iterator[Row]:
    for kind in RUNS:
        held = {f"{seeds} seeds": f"{min(coverage(kind, seeds, TRIALS)):.1%}" for seeds in (3, 7, 10, 20)}
        yield {"Runs": kind, **held, "A false win": f"{false_wins(kind, TRIALS):.1%}"}


def verdicts() -> Iterator[Row]:
    for spread in 0.5, 1, 2, 4:
        decided = {f"Gap {gap}%": f"{power(gap, spread, TRIALS):.0%}" for gap in (0, 1, 2, 5)}
        yield {"Spread between seeds": f"{spread}%", **decided}
