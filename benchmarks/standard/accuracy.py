"""How closely a task follows its original: from the same states, and under policies that were trained here."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from timing import Row

import fx2d_gym
from fx2d_gym.learners.seeds import TEST
from fx2d_gym.runs.references import EPISODES
from standard.original import Original, Pair, originals

STATES, SEEDS = 1000, 3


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


def trained(original: Original) -> list[dict[str, Any]]:
    """For each seed, what `fx2d train TASK --seed K` gives."""
    runs = []
    for seed in range(SEEDS):
        run = fx2d_gym.train(original.name, seed=seed, threads=1)
        ours = fx2d_gym.rollout(original.name, run.controller, EPISODES, seed=TEST, threads=1).returns
        theirs = original.returns(run.controller, original.episodes, TEST)
        returns = {"ours": round(float(ours.mean()), 2), "theirs": round(float(np.mean(theirs)), 2)}
        runs.append({"method": run.settings["method"], "steps": run.steps, "cpu_seconds": round(run.cpu_seconds, 1)})
        runs[-1] |= returns
    return runs


def parity(tasks: list[str] | None = None) -> Iterator[Row]:
    return ({"task": each.name, **differences(each)} for each in originals(tasks))


def transfer(tasks: list[str] | None = None) -> Iterator[Row]:
    return ({"task": each.name, "published": each.published, "runs": trained(each)} for each in originals(tasks))
