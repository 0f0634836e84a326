"""The sentences and the table that the terminal and the report share."""

from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

import numpy as np

from fx2d_gym.advice import argument, either, option
from fx2d_gym.comparison.contenders import BEST, PID, ZERO, Contender
from fx2d_gym.comparison.measurements import Measurements
from fx2d_gym.comparison.statistics import Contest, Estimate, fewest_runs
from fx2d_gym.control import Margins, loop_margins
from fx2d_gym.control.requirements import DELAY, EVENT_EPISODES, GAIN, MARGINS, mean_of, of_events
from fx2d_gym.episode.conditions import DELAYS
from fx2d_gym.learners import divergence
from fx2d_gym.planning.result import CAVEAT
from fx2d_gym.rollouts.measuring import COST
from fx2d_gym.runs.run import larger_budget, still_improving

FEWER_SUCCESSES = 0.05
"""A winner whose success rate is this far below the loser's is pointed out."""
ABSENT = "–"
# A run that keeps less than this share of the median run's lead over doing nothing has failed.
FAILED_RUN = 0.5


class Metric(NamedTuple):
    label: str
    better: int
    """1 if higher is better, -1 if lower is, 0 if neither."""
    percent: bool = False


METRICS = {
    "return": Metric("Return, mean", 1),
    "worst_tenth": Metric("Return, worst tenth", 1),
    "steps": Metric("Episode length (steps)", 0),
    "success": Metric("Success rate", 1, percent=True),
    "cost": Metric("Cost per episode", -1),
    "failed": Metric("Failure rate", -1, percent=True),
    "diverged": Metric("Diverged", -1, percent=True),
    "effort": Metric("Effort (RMS share of cap)", -1, percent=True),
    "roughness": Metric("Action change per step", -1),
    "iae": Metric("integrated error", -1),
    "rmse": Metric("RMS error", -1),
    "overshoot": Metric("overshoot", -1, percent=True),
    "rise_time": Metric("rise time (s)", -1),
    "settling_time": Metric("settling time (s)", -1),
    "settled": Metric("jumps that settle", 1, percent=True),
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


def duration(seconds: float) -> str:
    return f"{1000 * seconds:.4g} ms" if seconds < 1 else f"{seconds:.4g} s"


def outcome(contest: Contest) -> str:
    return f"{contest.winner} wins" if contest.winner else "equivalent" if contest.equivalent else "undecided"


def headline(contest: Contest) -> str:
    if contest.winner:
        return f"{contest.winner} beats {contest.second if contest.winner == contest.first else contest.first}."
    if contest.equivalent:
        return f"{contest.first} and {contest.second} are equivalent."
    return f"{contest.first} against {contest.second} is undecided."


def evidence(contest: Contest) -> str:
    """From the side of whichever is ahead, so that the gap is positive."""
    ahead, behind, gap = contest.first, contest.second, contest.difference
    if gap.value < 0:
        ahead, behind, gap = behind, ahead, Estimate(-gap.value, -gap.high, -gap.low)
    size = f"{number(gap.value)} ({percent(contest.confidence)} interval {interval(gap)})"
    if contest.winner:
        return f"Its return is higher by {size}."
    within = f"within the margin of {number(contest.margin)}"
    if contest.equivalent:
        return f"Their returns differ by {size} in {ahead}'s favour, which is {within}."
    return f"{ahead}'s return minus {behind}'s is {size}. That interval includes zero, and is not {within}."


def confidence(comparison: Measurements) -> str:
    level = comparison.contests[0].confidence
    return (
        f"The verdict's interval is stricter, at {percent(level)}, so that the verdicts on all pairs hold together "
        "with 95% confidence."
    )


def budget(comparison: Measurements) -> str:
    """What the budget had to do with a win of the PID. It is empty for any other verdict."""
    if not (found := comparison.budget):
        return ""
    agent, rematch = comparison.agent, found.rematch
    own = f"{number(fmean(run.steps for run in comparison.contenders[agent].runs))} steps"
    again = f"pass {argument('seconds', found.seconds)}{either(' and a new --out', '')}"
    if rematch:
        spent = f"trained for {number(rematch.steps)} steps" if rematch.steps else "whose budget is not known"
        scores = f"{number(rematch.score)} to {PID}'s {number(comparison.estimates[PID].value)}"
        words = {rematch.name: "a win", PID: "a loss", None: outcome(rematch.contest)}[rematch.contest.winner]
        reason = f"{agent} had {own}. On the same episodes, {rematch.name}, {spent}, scores {scores}, which is {words}."
    elif found.doubtful:
        reason = f"{agent} was still improving when its {own} ran out."
    else:
        return f"This verdict is for {agent} after {own}, and no longer run was tried. To try one, {again}."
    if rematch and not found.doubtful:
        start, goal = (comparison.estimates[name].value for name in (agent, PID))
        closed = (rematch.score - start) / (goal - start) if goal > start else 0.0
        gain = f" It closes {percent(closed)} of the gap. To try a still larger budget, {again}." if closed > 0 else ""
        return f"A larger budget has not changed this verdict. {reason}{gain}"
    decided = "decided" if found.finding == "decided" else "may have decided"
    return f"The budget {decided} this verdict. {reason} To compare with a larger budget, {again}."


def headroom(comparison: Measurements) -> str:
    """How far each trained side gets from doing nothing to the best plans, if there are any."""
    if not (closed := comparison.gap_closed):
        return ""
    sides = [name for name, each in comparison.contenders.items() if each.runs]
    shares = ", ".join(f"{name} closes {percent(closed[name])}" for name in sides)
    return f'Of the gap between doing nothing and "{BEST}", {shares}. {CAVEAT}'


def scope(comparison: Measurements) -> str:
    seeds, episodes = comparison.returns[PID].shape
    return (
        f'A return is the sum of an episode\'s rewards, and higher is better. "{ZERO}" is doing nothing. '
        f"Each side has {seeds} seed{'s' * (seeds > 1)}, scored on the same {episodes} unseen episodes of up to "
        f"{comparison.episode_steps:,} steps. A time step is {duration(comparison.dt)}."
    )


def conditions(comparison: Measurements) -> str:
    """The options that every side was tuned, trained and scored with, if any were set."""
    options = comparison.contenders[PID].problem.options
    known = {
        "action_delay": "an action delay of {} step" + "s" * (options.get("action_delay") != 1),
        "observation_noise": "observation noise of {}",
        "mass": "masses of {} times nominal",
    }
    parts = [
        known[name].format(_setting(value)) if name in known else f"{name} = {_setting(value)}"
        for name, value in options.items()
        if name not in ("control_mode", "units") and value is not None
    ]
    sentences = [f"Both sides were made and scored with: {'; '.join(parts)}."] if parts else []
    if required := [f"{each.name} {each.limit}" for each in comparison.contenders[PID].findings[0]]:
        sentences.append(f"Both sides had to meet: {'; '.join(required)}.")
        sentences += [] if missed(comparison) else ["Every seed does on the validation episodes."]
    return " ".join(sentences)


def missed(comparison: Measurements) -> list[str]:
    """A sentence for each requirement that a contender misses."""
    notes = []
    for name, contender in comparison.contenders.items():
        for seeds in zip(*contender.findings, strict=True):
            if count := sum(not each.met for each in seeds):
                worst = max(seeds, key=lambda each: each.shortfall)
                share = f" in {count} of {len(seeds)} seeds. At worst," if len(seeds) > 1 else ":"
                notes.append(f"{name} misses a requirement{share} {worst}.")
    return notes


def _missed_on_test(comparison: Measurements, side: Contender) -> Iterator[str]:
    """A checkpoint is chosen on the episodes that judge its requirements, so a narrow pass may not hold on others."""
    scores, measured = comparison.scores[side.name], {}
    if margins := comparison.margins.get(side.name):
        measured = {GAIN: margins.gain_up, DELAY: margins.delay_steps}
    for seeds in zip(*side.findings, strict=True):
        first = seeds[0]
        if of_events([first.name]) and scores["return"].shape[1] < EVENT_EPISODES:
            continue  # the run's own estimate is the better one
        if first.name in MARGINS:
            values = [measured.get(first.name)]
        else:
            values = mean_of(first.name, scores, scores["return"].shape).tolist()
        tested = [first._replace(value=value) for value in values if value is not None and np.isfinite(value)]
        if all(each.met for each in seeds) and (count := sum(not each.met for each in tested)):
            worst = max(tested, key=lambda each: each.shortfall)
            share = f", in {count} of {len(values)} seeds. At worst," if len(values) > 1 else ":"
            who = f"{side.name}'s median seed" if len(values) < len(seeds) else side.name
            yield f"{who} meets a requirement on the validation episodes but not on the test ones{share} {worst}."


def _setting(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{_setting(each)} for {name}" for name, each in value.items()) or "none"
    return " to ".join(map(str, value)) if isinstance(value, tuple | list) and len(value) == 2 else str(value)


def cautions(comparison: Measurements) -> list[str]:
    """What a reviewer would want to know before trusting the verdict."""
    pid, agent = comparison.contenders[PID], comparison.contenders[comparison.agent]
    notes, seeds = [], len(pid.runs)
    trained = [each for each in comparison.contenders.values() if each.runs]
    first, *others = (
        fewest_runs(1.0 - each.confidence)
        for each in comparison.contests
        if comparison.contenders[each.first].runs or comparison.contenders[each.second].runs
    )
    if seeds < first:
        notes.append(
            f"With {'one seed' if seeds == 1 else f'{seeds} seeds'}, luck in training cannot be ruled out. "
            f"A verdict needs {argument('seeds', first)} or more."
        )
    elif seeds < max(others):
        needed = argument("seeds", max(others))
        notes.append(f"The other contests share their risk, so a verdict in them needs {needed} or more.")
    if pid.acting != agent.acting:
        notes.append(f"The two sides do not act alike: {pid.name} {pid.acting}; {agent.name} {agent.acting}.")
    delayed = any(np.any(agent.problem.conditions.get(name, 0)) for name in DELAYS)
    if delayed and agent.problem.options.get("history") is None and not agent.problem.options.get("memory"):
        history = option("history", "N")
        notes.append(f"{agent.name} acts under a delay with no memory: try {history}, one more than the delay.")
    if (winner := comparison.contests[0].winner) and "success" in comparison.scores[winner]:
        rates = {name: float(comparison.scores[name]["success"].mean()) for name in (PID, agent.name)}
        if rates[winner] < max(rates.values()) - FEWER_SUCCESSES:
            notes.append(
                f"{winner} wins by its return, but succeeds in {percent(rates[winner])} of episodes against "
                f"{percent(max(rates.values()))}. Check that the reward pays for success."
            )
    for side in comparison.contenders.values():
        notes += _missed_on_test(comparison, side)
    for side in trained:
        notes += _learning_cautions(comparison, side)
    for name, metrics in comparison.scores.items():
        if count := int(np.sum(metrics.get("diverged", 0))):  # 0.1 did not count them
            notes.append(f"{count:,} of {name}'s test episodes diverged, and count with the return that they had then.")
    return notes


def _learning_cautions(comparison: Measurements, side: Contender) -> list[str]:
    idle, notes = comparison.estimates[ZERO].value, []
    leads = comparison.returns[side.name].mean(axis=1) - idle
    against_zero = next(each for each in comparison.contests if (each.first, each.second) == (side.name, ZERO))
    testable = len(leads) >= fewest_runs(1.0 - against_zero.confidence)
    if np.median(leads) <= 0.0 or (testable and against_zero.winner != side.name):
        notes.append(f"{side.name} is not clearly better than doing nothing.")
    elif still_improving(side.runs, idle) and not (comparison.budget and side.name == comparison.agent):
        more = argument("seconds", larger_budget(side.spent()["seconds"]))
        notes.append(f"{side.name} was still improving when its budget ran out: try {more}.")
    if np.median(leads) > 0.0 and (failed := int(np.sum(leads < FAILED_RUN * np.median(leads)))):
        notes.append(
            f"{failed} of {side.name}'s {len(leads)} seeds failed, with under half of its usual lead over doing "
            "nothing. The median hides that."
        )
    return [*notes, note] if (note := divergence.warning(side.name, side.runs)) else notes


def margin_cells(margins: Margins | None) -> tuple[str, str, str]:
    """The fall and the rise in gain, and the delay. A margin at the last level that was tried is a lower bound."""
    if margins is None:
        return ABSENT, ABSENT, ABSENT
    down, up = (
        ABSENT if gain is None else "≥" * (gain == loop_margins.DECIBELS[-1]) + f"{gain:g}"
        for gain in (margins.gain_down, margins.gain_up)
    )
    steps = margins.delay_steps
    delay = f"{steps} ({duration(margins.delay)})" if steps else "0"
    return down, up, "≥" * (steps == loop_margins.DELAYS[-1]) + delay


def card(comparison: Measurements, name: str) -> list[str]:
    """What stands under a contender's return."""
    means, met = {key: row[name] for key, row in comparison.means.items()}, _met(comparison.contenders[name])
    shown = {"success": percent, COST: number}
    lines = [f"{key} {show(mean)}" for key, show in shown.items() if (mean := means.get(key)) is not None]
    return [interval(comparison.estimates[name]), *lines, *[f"requirements met: {met}"] * bool(met)]


def _met(side: Contender) -> str:
    seeds = [all(each.met for each in seed) for seed in side.findings if seed]
    return f"{sum(seeds)} of {len(seeds)}" if seeds else ""


def table(comparison: Measurements) -> list[Row]:
    """Metrics down, contenders across."""
    names, estimates = list(comparison.contenders), comparison.estimates.values()
    rows = [
        Row("Return, median seed", [number(each.value) for each in estimates]),
        Row("95% interval, from", [number(each.low) for each in estimates]),
        Row("95% interval, to", [number(each.high) for each in estimates]),
        Row("Return, worst seed", [number(each.mean(axis=1).min()) for each in comparison.returns.values()]),
    ]
    if comparison.gap_closed:
        rows.append(Row("Gap closed, zero to best", [*map(percent, comparison.gap_closed.values())]))
    for key, values in comparison.means.items():
        kind, _, tracked = key.partition("." if key.startswith(COST) else ":")
        if kind == "diverged" and not any(values.values()):
            continue
        metric = METRICS[kind]
        show = percent if metric.percent else number
        cells = [ABSENT if value is None else show(value) for value in values.values()]
        # Doing nothing is always smooth and frugal, and a plan knows the future, so they do not compete.
        ranked = sorted(
            (metric.better * value, names.index(name))
            for name, value in values.items()
            if value is not None and name != ZERO and not (name == BEST and comparison.gap_closed)
        )
        clear = metric.better and len(ranked) > 1 and cells[ranked[-1][1]] != cells[ranked[-2][1]]
        label, unit = metric.label, comparison.units.get(tracked)
        if tracked:
            label = f"{label}: {tracked}" if kind == COST else f"{tracked}: {label}"
        if unit and kind in ("iae", "rmse"):
            label += f" ({unit}{' × s' * (kind == 'iae')})"
        rows.append(Row(label, cells, ranked[-1][1] if clear else None))
    if comparison.margins:
        labels = "Gain margin, down (dB)", "Gain margin, up (dB)", "Delay margin (steps)"
        columns = [margin_cells(comparison.margins.get(name)) for name in names]
        rows += [Row(label, list(cells)) for label, *cells in zip(labels, *columns, strict=True)]
    if comparison.contenders[PID].findings[0]:
        rows.append(Row("Meets the requirements", [_met(side) or ABSENT for side in comparison.contenders.values()]))
    spent = [contender.spent() for contender in comparison.contenders.values()]
    for label, cost in {"Spent per seed (steps)": "steps", "Spent per seed (CPU s)": "cpu_seconds"}.items():
        rows.append(Row(label, [number(each[cost]) if each else ABSENT for each in spent]))
    return rows
