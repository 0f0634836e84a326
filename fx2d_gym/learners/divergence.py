"""A diverged episode ends with no reward. If that is common, the failure shapes the search, and not the task."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

COMMON = 0.1
"""The share of diverged episodes above which a run stops."""
FEWEST_SEEDS = 100
"""Training is judged on this many different episodes or more, since a round's candidates may share a bad one."""
ADVICE = (
    "An episode diverges when the solver fails, or when its observations, speeds or reward are not finite or add up to "
    "1e6. Look for a division by zero, a root or logarithm of a negative number, or an unbounded force, or try more "
    "`substeps`"
)


def warning(subject: str, runs: Iterable[Any]) -> str | None:
    """A sentence on the diverged episodes of some runs, if there were any."""
    diverged, episodes = map(sum, zip(*((run.diverged, run.episodes) for run in runs), strict=True))
    return f"{diverged:,} of {episodes:,} episodes diverged while {subject} was learning." if diverged else None


class DivergenceError(ValueError):
    """So many episodes diverge that the result would mean nothing."""


def check_losses(log: Mapping[str, float], subject: str) -> None:
    if names := [name for name, value in log.items() if not math.isfinite(value)]:
        raise DivergenceError(
            f"{subject} was stopped, because its {min(names)} is {log[min(names)]}. Try a lower `learning_rate`, or "
            "hyper-parameters nearer the defaults"
        )


class Tally(NamedTuple):
    """The steps that were simulated, the episodes that ended, and those of them that diverged."""

    steps: int = 0
    episodes: int = 0
    diverged: int = 0
    seeds: int = 0
    """How many of the episodes differ in more than the candidate that met them."""

    @classmethod
    def of(cls, result: Any, seeds: int) -> "Tally":
        return cls(int(result.lengths.sum()), len(result.lengths), int(result.diverged.sum()), seeds)

    @classmethod
    def of_steps(cls, records: Mapping[str, Any]) -> "Tally":
        ended = int(records["ended"].sum())
        return cls(int(records["taken"].sum(dtype=float)), ended, int(records["diverged"].sum()), ended)

    def plus(self, other: "Tally") -> "Tally":
        return Tally(*map(sum, zip(self, other, strict=True)))

    def check(self, subject: str, kind: str) -> None:
        if self.diverged > COMMON * self.episodes:
            raise DivergenceError(
                f"{subject} was stopped, because {self.diverged:,} of its last {self.episodes:,} {kind} episodes "
                f"diverged. {ADVICE}"
            )
