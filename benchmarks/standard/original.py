"""What the benchmark needs from the original of a standard task."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from fx2d_gym import Network, task_names

GROUPS = "gymnasium", "dm_control"


class Published(NamedTuple):
    score: float
    method: str
    """The algorithm and its budget, such as "SAC, 1M"."""
    source: str
    """The label of a link that docs/originals.md defines."""


class Pair(NamedTuple):
    """Arrays with a row for each state."""

    ours: Any
    theirs: Any


class Parity(NamedTuple):
    observations: Pair
    """Of the same states."""
    rewards: Pair
    """Of the same states and actions."""
    velocities: Any
    """The original's, in states from which both engines take one step with the same action."""
    stepped: Pair
    """The velocities after that step."""
    inputs: tuple[Any, Any]
    """The original's positions before that step, and its actions."""


class Original(ABC):
    name: str
    """Of our task."""
    envpool_id: str
    published: Published
    episodes = 20
    """How many each policy is scored on."""

    @abstractmethod
    def parity(self, policy: Network, count: int) -> Parity:
        """Compare `count` of the states that the original visits under `explore(policy, ...)`, with fixed seeds."""

    @abstractmethod
    def returns(self, policy: Network, episodes: int, seed: int) -> list[float]:
        """The policy's returns in the unmodified original."""


def explore(policy: Network, observation: Any, rng: np.random.Generator) -> Any:
    """The policy's action with noise, so that the states differ even where it would hold still."""
    action = policy.predict(observation)[0]
    return np.clip(rng.normal(action, 0.2), -1, 1)


def originals(tasks: list[str] | None) -> Iterator[Original]:
    """Of these standard tasks, or of all."""
    groups = {name: group for group in GROUPS for name in task_names(group)}
    if unknown := set(tasks or ()) - set(groups):
        raise ValueError(f"{min(unknown)} is not a standard task")
    return (import_module(f"standard.{groups[name]}_originals").original(name) for name in tasks or groups)
