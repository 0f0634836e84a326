"""Whether the PID won only because the agent's budget was small."""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from fx2d_gym.comparison import statistics
from fx2d_gym.comparison.contenders import PID, ZERO, Contender, entry
from fx2d_gym.comparison.measurements import Budget, Measurements, Rematch
from fx2d_gym.comparison.scoring import score
from fx2d_gym.control.requirements import assess
from fx2d_gym.learners.seeds import VALIDATION
from fx2d_gym.policies.network import Network
from fx2d_gym.policies.sb3_import import NormalizedModel
from fx2d_gym.runs.references import reference_scores
from fx2d_gym.runs.run import larger_budget, last_quarter, still_improving

STORED = "the stored agent"
LONGER = 2.0
"""An agent counts as trained for longer from this many times the steps. Below that, luck explains as much."""
CATCHING_UP = 0.25
"""The share of the PID's lead that an agent's last quarter must gain: it would draw level in twice the budget."""
LONG_SECONDS = 180


def judge_budget(comparison: Measurements) -> Budget | None:
    if (first := comparison.contests[0]).winner != PID:
        return None
    agent, found = comparison.contenders[comparison.agent], []
    more = larger_budget(agent.spent()["seconds"])
    for other in _longer_agents(comparison, agent):
        rematch, spent = _rematch(comparison, other), other.made
        seconds = 10 * math.ceil(spent["cpu_seconds"] / 10) if spent else more  # Each run gets one core.
        if rematch.contest.winner != PID:
            undone = spent and (rematch.contest.winner or rematch.contest.equivalent)
            found.append(Budget("decided" if undone else "may have decided", seconds, rematch))
        elif spent:
            found.append(Budget("held", larger_budget(spent["cpu_seconds"]), rematch))
    if found:
        return max(
            found, key=lambda each: (each.finding == "decided", each.doubtful, each.rematch and each.rematch.score)
        )
    earlier, last = last_quarter(agent.runs)
    catching_up = last - earlier > CATCHING_UP * abs(first.difference.value)
    if catching_up or still_improving(agent.runs, comparison.estimates[ZERO].value):
        return Budget("may have decided", more)
    return Budget("untried", max(more, LONG_SECONDS))


def _longer_agents(comparison: Measurements, agent: Contender) -> Iterator[Contender]:
    """Those that act as the agent does and meet the requirements. An entry of unknown cost may be one."""
    least = LONGER * np.mean([run.steps for run in agent.runs])
    others = [each for each in comparison.contenders.values() if not each.runs and each.acting == agent.acting]
    settings, stored = agent.runs[0].settings, reference_scores(agent.problem.task, agent.problem.mode).get("agent")
    if stored and stored["steps"] >= least and stored["settings"]["options"] == settings["options"]:
        with suppress(ValueError, FileNotFoundError):  # The task has changed since it was stored.
            other = entry(STORED, "agent", agent.problem)
            other.checked = assess(other.problem, other.typical, settings.get("requirements", {}), VALIDATION).findings
            others.append(other)
    for each in others:
        learned = isinstance(each.typical, Network | NormalizedModel)
        if learned and (not each.made or each.made["steps"] >= least) and all(it.met for it in each.checked):
            yield each


def _rematch(comparison: Measurements, other: Contender) -> Rematch:
    returns, name = comparison.returns, other.name
    if comparison.contenders.get(name) is other:
        contest = next(each for each in comparison.contests if (each.first, each.second) == (PID, name))
    else:
        returns = returns | {name: score(other, returns[PID].shape[1])["return"]}
        first = comparison.contests[0]
        contest = statistics.contest(PID, name, returns, [PID], first.margin, 1.0 - first.confidence)
    return Rematch(name, other.made["steps"] if other.made else None, float(returns[name].mean()), contest)
