"""Observations as a dict of vectors, for `observation_type="dict"` and `"goal"`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fx2d_gym.episode.episode import GOALS, Episode
from fx2d_gym.episode.history import EARLIER_ACTION

OBSERVATION_TYPES = ("vector", "dict", "goal")
GOAL_KEYS = ("observation", *GOALS)
"""Gymnasium-Robotics' keys, in the order of the vector."""
PIXELS = "pixels"


def _key(name: str) -> str:
    """Libraries make a torch module of each key, whose name cannot have a dot."""
    return name.replace(".", "_") if name.startswith(EARLIER_ACTION) else name


def dict_spans(episode: Episode, observation_type: str | None) -> dict[str, slice] | None:
    """Each key's part of the vector."""
    spans = episode.observations.spans
    if observation_type != "goal":
        return {_key(name): span for name, span in spans.items()} if observation_type == "dict" else None
    if not episode.has_goals:
        name = type(episode.task).__name__
        raise ValueError(f"observation_type='goal' needs the hooks `goal` and `goal_reward`, and {name} lacks them")
    if episode.history:
        raise ValueError("observation_type='goal' takes no `history` or `memory`, which would keep the earlier goal")
    return goal_spans(len(episode.observations.names), *episode.observations.shapes[GOALS[0]])


def goal_spans(size: int, goal_size: int) -> dict[str, slice]:
    ends = [size - 2 * goal_size, size - goal_size, size]
    return dict(zip(GOAL_KEYS, map(slice, [0, *ends], ends), strict=False))


def as_vector(observation: Any, names: Sequence[str] | None = None) -> Any:
    """One observation or a batch, of either type. Given the elements' `names`, a dict may be in any order."""
    if not isinstance(observation, Mapping):
        return observation
    keys = [key for key, value in observation.items() if key != PIXELS or np.ndim(value) < 3]
    if set(keys) == set(GOAL_KEYS):
        keys = list(GOAL_KEYS)
    elif names is not None:
        keys = list(dict.fromkeys(_holder(_key(name), keys) for name in names))
    return np.concatenate([np.atleast_1d(observation[key]) for key in keys], axis=-1)


def _holder(element: str, keys: Sequence[str]) -> str:
    """The key of an element such as "angle", "speeds_1" or "grid_0_2"."""
    name = element
    while name not in keys:
        name, _, index = name.rpartition("_")
        if not index.isdigit():
            raise ValueError(f"The observation has no {element!r}. Its keys are {', '.join(keys)}")
    return name
