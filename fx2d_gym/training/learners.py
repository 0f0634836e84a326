"""What the training loop asks of a method."""

from typing import Any, Protocol

import numpy as np

from fx2d_gym.training.divergence import Tally


class Learner(Protocol):
    def improve(self, progress: float) -> Tally:
        """Do one round of work, `progress` of the way through the budget, and return what it simulated."""

    def controller(self) -> Any:
        """A copy of the current `Network` or `Baseline`."""

    def close(self) -> None: ...


def fitness(result: Any, ignored_terms: tuple[str, ...]) -> np.ndarray:
    """Each episode's return, less the named reward terms."""
    if unknown := [name for name in ignored_terms if name not in result.terms]:
        raise ValueError(f"ignored_terms names {unknown}, but the task's reward terms are {list(result.terms)}")
    return np.asarray(result.returns - sum(result.terms[name] for name in ignored_terms), float)
