"""Observations as a dict of vectors, for `observation_type="dict"`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fx2d_gym.episode.history import EARLIER_ACTION
from fx2d_gym.task.named import Layout

OBSERVATION_TYPES = ("vector", "dict")


def _key(name: str) -> str:
    """Libraries make a torch module of each key, whose name cannot have a dot."""
    return name.replace(".", "_") if name.startswith(EARLIER_ACTION) else name


def dict_spans(layout: Layout) -> dict[str, slice]:
    """Each key's part of the vector."""
    return {_key(name): span for name, span in layout.spans.items()}


def as_vector(observation: Any, names: Sequence[str] | None = None) -> Any:
    """One observation or a batch, of either type. Given the elements' `names`, a dict may be in any order."""
    if not isinstance(observation, Mapping):
        return observation
    keys = list(observation)
    if names is not None:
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
