"""A comparison's scores, and the statistics that follow from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from fx2d_gym.comparison import statistics
from fx2d_gym.comparison.contenders import BEST, PID, ZERO, Contender
from fx2d_gym.comparison.robustness import Sweep
from fx2d_gym.comparison.scoring import play
from fx2d_gym.comparison.statistics import Contest, Estimate, worst_tenth
from fx2d_gym.control import Margins
from fx2d_gym.learners.seeds import RETIRED, TEST
from fx2d_sim.pickling import picklable


@picklable("fx2d_gym.comparison.Rematch")
@dataclass(frozen=True)
class Rematch:
    """One other agent, against the same PID on the same test episodes."""

    name: str
    """That of the entry, or "the stored agent"."""
    steps: float | None
    """How long it was trained, if that is known."""
    score: float
    """Its mean return."""
    contest: Contest
    """With the PID first."""


@picklable("fx2d_gym.comparison.Budget")
@dataclass(frozen=True)
class Budget:
    """What the agent's budget had to do with a win of the PID."""

    finding: Literal["decided", "may have decided", "held", "untried"]
    """Whether an agent that was trained for longer undoes the win, may do so, loses too, or was not to be had."""
    seconds: int
    """The budget to try next."""
    rematch: Rematch | None = None
    """The other agent that the finding rests on, if any."""

    @property
    def doubtful(self) -> bool:
        """Whether the budget decided the verdict, or may have."""
        return self.finding.endswith("decided")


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
    """Each side by name: "pid", the agent, "residual", any entries, "mpc", "untuned", "best" and "zero", if present."""
    scores: dict[str, dict[str, np.ndarray]]
    """Contender -> metric -> [seeds, episodes]; NaN where the metric does not apply."""
    robustness: dict[str, Sweep]
    """By condition, how each side's return changes with it. A condition with no effect is left out."""
    margins: dict[str, Margins | None]
    """The gain and delay margins of each contender's median seed. None for a loop that does not work as it is."""
    margin_share: float
    """A contest's `margin`, as a share of the better side's lead over "zero"."""
    dt: float
    """The length of one step, in s."""
    episode_steps: int
    """The most steps in an episode."""
    units: dict[str, str]
    """The task's `units`."""
    budget: Budget | None = None
    """If the PID wins, whether the agent's budget decided that."""

    @cached_property
    def test_seed(self) -> int:
        """The seed of the first test episode."""
        # Only a pickle from before 0.8 lacks it. Its seeds are those that give its scores for doing nothing.
        stored = self.returns[ZERO][0, :16]

        def error(seed: int) -> float:
            (replayed,) = play(self.contenders[ZERO], np.arange(len(stored)), seed)
            return float(np.abs(replayed.returns - stored).sum())

        return min((*RETIRED, TEST), key=error)

    @property
    def returns(self) -> dict[str, np.ndarray]:
        """Each contender's returns on the test episodes: [seeds, episodes]."""
        return {name: metrics["return"] for name, metrics in self.scores.items()}

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """The median over each contender's runs of their mean return, with its 95% interval."""
        return {name: statistics.estimate(name, self.returns, self._trained) for name in self.contenders}

    @cached_property
    def contests(self) -> list[Contest]:
        """The comparison of every pair of contenders. The first is the agent against the PID."""
        returns = {name: self.returns[name] for name in (self.agent, PID, *self.contenders) if name != self._best}
        return statistics.contests(returns, self._trained, self.estimates[ZERO].value, self.margin_share)

    @cached_property
    def gap_closed(self) -> dict[str, float]:
        """Each contender's median return, as a share of the way from "zero" to "best". It is empty without "best"."""
        idle = self.estimates[ZERO].value
        lead = self.estimates[BEST].value - idle if self._best else 0.0
        return {name: (each.value - idle) / lead for name, each in self.estimates.items()} if lead > 0 else {}

    @property
    def _best(self) -> str | None:
        """An entry may have that name too."""
        return BEST if BEST in self.contenders and self.contenders[BEST].planned else None

    @property
    def _trained(self) -> list[str]:
        return [name for name, contender in self.contenders.items() if contender.runs]

    @cached_property
    def means(self) -> dict[str, dict[str, float | None]]:
        """Metric -> contender -> its mean over the episodes where it applies. Also the return's worst tenth."""
        means = {
            metric: {name: mean_where_known(self.scores[name][metric]) for name in self.scores}
            for metric in self.scores[PID]
        }
        worst = {name: worst_tenth(returns) for name, returns in self.returns.items()}
        table: dict[str, Any] = {"return": means["return"], "worst_tenth": worst} | means
        return {metric: row for metric, row in table.items() if any(value is not None for value in row.values())}


def mean_where_known(values: np.ndarray) -> float | None:
    return None if np.isnan(values).all() else float(np.nanmean(values))
