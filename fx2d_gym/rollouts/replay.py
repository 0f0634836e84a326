"""A rollout keeps no pictures. To show an episode, it is run again alone."""

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fx2d_gym.episode.options import for_worlds
from fx2d_gym.rollouts.results import RolloutResult

if TYPE_CHECKING:
    from fx2d_gym.rollouts.animation import Animation
    from fx2d_gym.rollouts.filming import RolloutFunction


class Replay(NamedTuple):
    """What it takes to run an episode again."""

    rollout: "RolloutFunction"
    task: Any
    policy: Any
    options: Mapping[str, Any]
    seed: Any
    parameters: Mapping[str, Any] | None
    per_world: Mapping[str, Any] | None
    start: Any

    def __reduce__(self) -> tuple[Any, ...]:
        """A policy may be a closure, so a pickled result goes without."""
        return type(None), ()

    def animation(self, result: RolloutResult, episode: int, **view: Any) -> "Animation":
        from fx2d_gym.rollouts.filming import film_episode  # imports Pillow and the rasteriser

        count = len(result.returns)
        if not -count <= episode < count:
            raise IndexError(f"There is no episode {episode} in a rollout of {count}")
        episode = int(episode) % count
        one, policy, start = slice(episode, episode + 1), self.policy, self.start
        if np.ndim(policy) == 3:
            if episode >= len(policy):
                raise IndexError(f"The actions of a Python policy are kept for only the first {len(policy)} episodes")
            policy = np.asarray(policy[episode].tolist())
        settings = for_worlds(self.task, self.options, count, lambda values: values[one])
        animation, again = film_episode(
            self.rollout,
            self.task,
            policy,
            seed=self.seed[one] if np.ndim(self.seed) else int(self.seed or 0) + episode,
            parameters=self.parameters,
            per_world={name: values[one] for name, values in (self.per_world or {}).items()},
            start=start[episode] if start and np.ndim(start.values) == 2 and len(start.values) > 1 else start,
            **settings | view,
        )
        if "seconds" not in view and not np.isclose(again.returns[0], result.returns[episode], rtol=1e-3, atol=1e-3):
            warnings.warn(
                "The episode went differently this time: its policy or inputs have changed since.", stacklevel=3
            )
        return animation
