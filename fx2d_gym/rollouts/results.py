"""What a rollout keeps and returns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from fx2d_sim.pickling import picklable

if TYPE_CHECKING:
    from fx2d_gym.rollouts.animation import Animation


class Replayable(Protocol):
    """A rollout that can run one of its episodes again, and draw it."""

    def animation(self, result: "RolloutResult", episode: int, **view: Any) -> "Animation": ...


@picklable("fx2d_gym.RolloutResult")
@dataclass(frozen=True, slots=True)
class RolloutResult:
    """What a rollout returns. Every array has a row per episode. A notebook shows the first episode."""

    returns: NDArray[np.float32]
    """The sum of each episode's rewards, undiscounted."""
    lengths: NDArray[np.int64]
    """The number of steps that each episode ran."""
    terminated: NDArray[np.bool_]
    """Whether it ended by the task's `terminated` or by diverging, and not by running out of steps."""
    diverged: NDArray[np.bool_]
    """Whether it ended because the solver failed or a value passed all bounds."""
    terms: dict[str, NDArray[np.float32]]
    """Each reward term, summed over the episode."""
    totals: dict[str, NDArray[np.float32]]
    """With "observation_moments" recorded, the episode's sums of `observation` and `observation_squared`.

    With "tracking", `start.NAME.target` and `start.NAME.actual` are the values before the first step.
    """
    trajectories: dict[str, Any]
    """What `record` asked for, by name: [episode, step, ...], and zero after an episode's end."""
    dt: float
    """The length of one step, in s."""
    replay: Replayable | None = field(default=None, repr=False, compare=False)
    """What `animation` needs to run an episode again. A copied or unpickled result has None."""
    costs: dict[str, NDArray[np.float32]] = field(default_factory=dict)
    """Each of the task's `costs`, summed over the episode."""
    success: NDArray[np.bool_] | None = None
    """The task's `success` at the episode's last step, or None if it has no such hook."""

    def animation(self, episode: int = 0, **view: Any) -> "Animation":
        """Run one episode again and draw it. `view` takes `animate`'s `seconds`, `size`, `camera` and `overlay`.

        It warns if the return comes out differently. Of a policy that is a Python function, only the first 16 episodes
        can be shown.
        """
        if self.replay is None:
            raise ValueError("A copied or unpickled result cannot be animated. Use fx2d_gym.animate with its seed")
        return self.replay.animation(self, episode, **view)

    def _repr_html_(self) -> str:
        summary = (
            f"Episode 0 of {len(self.returns):,}: return {self.returns[0]:,.1f}. Mean: {self.returns.mean():,.1f}."
        )
        return f"{self.animation()._repr_html_() if self.replay else ''}<p>{summary}</p>"
