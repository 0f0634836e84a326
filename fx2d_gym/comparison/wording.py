"""The sentences and the table that the terminal and the report share."""

from typing import NamedTuple

import numpy as np

from fx2d_gym.comparison.contenders import PID, ZERO
from fx2d_gym.comparison.measurements import Measurements
from fx2d_gym.comparison.statistics import Contest, Estimate
from fx2d_gym.training import divergence

ABSENT = "–"
# A learning curve that gains this share of its height over doing nothing in its last quarter has not levelled off.
STILL_RISING = 0.05


class Metric(NamedTuple):
    label: str
    better: int
    """1 if higher is better, -1 if lower is, 0 if neither."""
    percent: bool = False


METRICS = {
    "return": Metric("Return, mean", 1),
    "worst_tenth": Metric("Return, worst tenth", 1),
    "steps": Metric("Episode length (steps)", 0),
    "failed": Metric("Failure rate", -1, percent=True),
    "diverged": Metric("Diverged", -1, percent=True),
    "effort": Metric("Effort (RMS share of cap)", -1, percent=True),
    "roughness": Metric("Action change per step", -1),
    "iae": Metric("IAE", -1),
    "rmse": Metric("RMSE", -1),
    "overshoot": Metric("overshoot", -1, percent=True),
    "rise_time": Metric("rise time (s)", -1),
    "settling_time": Metric("settling time (s)", -1),
    "settled": Metric("steps that settle", 1, percent=True),
}


class Row(NamedTuple):
    label: str
    cells: list[str]
    best: int | None = None
    """The column to stress."""


def number(value: float) -> str:
    """At least three significant digits, with no exponent at ordinary sizes."""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.1f}" if abs(value) >= 10 else f"{value:.3g}"


def percent(value: float) -> str:
    """Only an exact 0 or 1 reads as 0% or 100%."""
    return "<0.1%" if 0 < value < 0.001 else ">99.9%" if 0.999 < value < 1 else f"{round(100 * value, 1):g}%"


def interval(estimate: Estimate) -> str:
    return f"{number(estimate.low)} to {number(estimate.high)}"


def outcome(contest: Contest) -> str:
    return "cannot tell them apart" if contest.winner is None else f"{contest.winner} is better"


def headline(contest: Contest) -> str:
    if contest.winner is None:
        return f"These data cannot tell {contest.first} and {contest.second} apart."
    return f"{contest.winner} beats {contest.second if contest.winner == contest.first else contest.first}."


def evidence(contest: Contest) -> str:
    gap, chance = contest.difference, contest.probability
    return (
        f"In interquartile mean return, {contest.first} minus {contest.second} is {number(gap.value)} "
        f"(95% interval {interval(gap)}). On one episode, {contest.first} does better with probability "
        f"{chance.value:.2f} ({chance.low:.2f} to {chance.high:.2f})."
    )


def scope(comparison: Measurements) -> str:
    seeds, episodes = comparison.returns[PID].shape
    text = f"{seeds} seed{'s' * (seeds > 1)} a side, each scored on the same {episodes} unseen episodes."
    return text + " --seeds 10 gives a firmer answer." * (seeds < 10)


def cautions(comparison: Measurements) -> list[str]:
    """What a reviewer would want to know before trusting the verdict."""
    pid, agent = comparison.contenders[PID], comparison.contenders[comparison.agent]
    notes = []
    if pid.acting != agent.acting:
        notes.append(f"The two sides do not act alike: {pid.name} {pid.acting}; {agent.name} {agent.acting}.")
    first = comparison.contests[0]
    if first.winner is None and not first.probability.low <= 0.5 <= first.probability.high:
        ahead = first.first if first.probability.value > 0.5 else first.second
        notes.append(
            f"{ahead} does better on most episodes, but the size of the gap is too uncertain to name a winner."
        )
    if len(pid.runs) == 1:
        notes.append("With one seed, the intervals cover only the luck of the episodes, and not the luck of training.")
    idle = comparison.returns[ZERO].mean()
    for side in (pid, agent):
        against_zero = next(each for each in comparison.contests if (each.first, each.second) == (side.name, ZERO))
        curves = [np.maximum.accumulate([point["return"] for point in run.curve]) for run in side.runs]
        earlier, last = np.mean([(curve[(len(curve) - 1) * 3 // 4], curve[-1]) for curve in curves], axis=0)
        if against_zero.winner != side.name:
            notes.append(f"{side.name} is not clearly better than doing nothing.")
        elif last - earlier > STILL_RISING * (last - idle):
            notes.append(f"{side.name} was still improving when its budget ran out: try more --steps or --seconds.")
        if note := divergence.warning(side.name, side.runs):
            notes.append(note)
    for name, metrics in comparison.scores.items():
        if count := int(metrics["diverged"].sum()):
            notes.append(f"{count:,} of {name}'s test episodes diverged, and count with the return that they had then.")
    return notes


def table(comparison: Measurements) -> list[Row]:
    """Metrics down, contenders across."""
    names, estimates = list(comparison.contenders), comparison.estimates.values()
    rows = [
        Row("Return, interquartile mean", [number(each.value) for each in estimates]),
        Row("95% interval", [interval(each) for each in estimates]),
    ]
    for key, values in comparison.means.items():
        kind, _, tracked = key.partition(":")
        if kind == "diverged" and not any(values.values()):
            continue
        metric = METRICS[kind]
        show = percent if metric.percent else number
        cells = [ABSENT if value is None else show(value) for value in values.values()]
        # Doing nothing is always smooth and frugal, so it does not compete.
        ranked = sorted(
            (metric.better * value, names.index(name))
            for name, value in values.items()
            if value is not None and name != ZERO
        )
        clear = metric.better and len(ranked) > 1 and cells[ranked[-1][1]] != cells[ranked[-2][1]]
        rows.append(
            Row(f"{tracked}: {metric.label}" if tracked else metric.label, cells, ranked[-1][1] if clear else None)
        )
    spent = [contender.spent() for contender in comparison.contenders.values()]
    for label, cost in {"Spent per seed (steps)": "steps", "Spent per seed (CPU s)": "cpu_seconds"}.items():
        rows.append(Row(label, [number(each[cost]) if each else ABSENT for each in spent]))
    return rows
