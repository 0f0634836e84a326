"""A rollout keeps no pictures. To show an episode, it is run again alone."""

import warnings
from typing import Any

import numpy as np

from fx2d_gym.rollouts.results import RolloutResult
from fx2d_gym.viewing.animation import Animation
from fx2d_gym.viewing.filming import film_episode


def replay(result: RolloutResult, episode: int, **looks: Any) -> Animation:
    count, recipe = len(result.returns), result.recipe
    if recipe is None:
        raise ValueError("A copied or unpickled result cannot be animated. Use fx2d_gym.animate with its seed")
    if not -count <= episode < count:
        raise IndexError(f"There is no episode {episode} in a rollout of {count}")
    episode = int(episode) % count
    one, policy, start = slice(episode, episode + 1), recipe.policy, recipe.start
    if np.ndim(policy) == 3:
        if episode >= len(policy):
            raise IndexError(f"The actions of a Python policy are kept for only the first {len(policy)} episodes")
        policy = np.asarray(policy[episode].tolist())
    settings: dict[str, Any] = {
        name: value[one] if isinstance(value, np.ndarray) and len(value) == count else value
        for name, value in recipe.options.items()
    }
    animation, again = film_episode(
        recipe.task,
        policy,
        seed=recipe.seed[one] if np.ndim(recipe.seed) else int(recipe.seed or 0) + episode,
        parameters=recipe.parameters,
        per_world={name: values[one] for name, values in (recipe.per_world or {}).items()},
        start=start[episode] if start and np.ndim(start.values) == 2 and len(start.values) > 1 else start,
        **settings | looks,
    )
    if "seconds" not in looks and not np.isclose(again.returns[0], result.returns[episode], rtol=1e-3, atol=1e-3):
        warnings.warn("The episode went differently this time: its policy or inputs have changed since.", stacklevel=3)
    return animation
