"""What the training loop asks of a method."""

from typing import Any, Protocol, runtime_checkable

import numpy as np

from fx2d_gym.learners.divergence import Tally

CRITIC_LEAD = 0.05
"""After a warm start, the share of the budget in which only critics learn, so that they cannot mislead the actor."""


class Learner(Protocol):
    """It may also have a `log`, which maps names to figures of its last round, and a method `press(pressure)`."""

    def improve(self, progress: float) -> Tally:
        """Do one round of work, `progress` of the way through the budget, and return what it simulated."""

    def controller(self) -> Any:
        """A copy of the current `Network` or `Baseline`."""

    def close(self) -> None: ...


@runtime_checkable
class Resumable(Learner, Protocol):
    """A learner that can go on from a checkpoint."""

    rng: np.random.Generator

    def state(self) -> dict[str, np.ndarray]:
        """Its own arrays, not copies. With `rng`, they decide all that it does next."""
