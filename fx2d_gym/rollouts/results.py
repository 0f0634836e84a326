"""What a rollout keeps and returns."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from fx2d_gym.rollouts.animation import Animation


class Replayable(Protocol):
    """A rollout that can run one of its episodes again, and draw it."""

    def animation(self, result: "RolloutResult", episode: int, **looks: Any) -> Animation: ...


@dataclass(frozen=True, slots=True)
class RolloutResult:
    """Every array has a row per episode."""

    returns: NDArray[np.float32]
    lengths: NDArray[np.int64]
    terminated: NDArray[np.bool_]
    diverged: NDArray[np.bool_]
    terms: dict[str, NDArray[np.float32]]
    """Each reward term, summed over the episode."""
    totals: dict[str, NDArray[np.float32]]
    trajectories: dict[str, Any]
    """[episode, step, ...], and zero after an episode's end."""
    dt: float
    replay: Replayable | None = field(default=None, repr=False, compare=False)

    def animation(self, episode: int = 0, **looks: Any) -> Animation:
        """`looks` are the `seconds`, `size`, `camera` and `overlay` of `fx2d_gym.animate`."""
        if self.replay is None:
            raise ValueError("A copied or unpickled result cannot be animated. Use fx2d_gym.animate with its seed")
        return self.replay.animation(self, episode, **looks)

    def _repr_html_(self) -> str:
        summary = (
            f"Episode 0 of {len(self.returns):,}: return {self.returns[0]:,.1f}. Mean: {self.returns.mean():,.1f}."
        )
        return f"{self.animation()._repr_html_() if self.replay else ''}<p>{summary}</p>"
