"""How closely a task follows its original: from the same states, and under policies that were trained here."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from timing import Row

import fx2d_gym
from fx2d_gym.learners.seeds import TEST
from fx2d_gym.runs.references import reference_modes
from standard.original import Original, Pair, originals

STATES = 1000


def largest_difference(pair: Pair) -> float:
    return float(np.abs(np.subtract(*pair)).max())


def differences(original: Original) -> dict[str, float]:
    found = original.parity(fx2d_gym.reference_policy(original.name), STATES)
    error, change = (np.abs(each - found.stepped.theirs).mean() for each in (found.stepped.ours, found.velocities))
    return {
        "observations": largest_difference(found.observations),
        "rewards": largest_difference(found.rewards),
        "step": float(error / change),
    }


def stored(original: Original) -> dict[str, Any]:
    """The stored agent is what `fx2d train TASK` gives."""
    record = fx2d_gym.reference_scores(original.name, *reference_modes(original.name))["agent"]
    theirs = original.returns(fx2d_gym.reference_policy(original.name), original.episodes, TEST)
    made = {"method": record["settings"]["method"], "steps": record["steps"], "cpu_seconds": record["cpu_seconds"]}
    return made | {"ours": record["return"], "theirs": round(float(np.mean(theirs)), 2)}


def parity(tasks: list[str] | None = None) -> Iterator[Row]:
    return ({"task": each.name, **differences(each)} for each in originals(tasks))


def transfer(tasks: list[str] | None = None) -> Iterator[Row]:
    return ({"task": each.name, "published": each.published, **stored(each)} for each in originals(tasks))
