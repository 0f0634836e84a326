"""What three minutes of the one learner reach, beside the best published scores."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from timing import Row

import fx2d_gym
from fx2d_gym.learners.seeds import TEST
from standard.original import Original, originals

SECONDS, EPISODES = 180, 64
SEEDS, FIRST_EPISODE = (341, 342, 343), TEST + 80_000
"""No setting was chosen on these."""
DEEPMIND = {
    "DMAcrobotSwingup": (363, 663),
    "DMCheetahRun": (757, 896),
    "DMFingerSpin": (741, 991),
    "DMFingerTurnHard": (927, 977),
    "DMHopperHop": (286, 449),
    "DMHopperStand": (859, 955),
    "DMWalkerRun": (570, 877),
}
"""DreamerV3's and TD-MPC2's means after about 4M steps, from the results in nicklashansen/tdmpc2."""
RUNNERS = "GymHopper", "GymWalker2d", "GymHalfCheetah"
CHEETAHS = "DMCheetahRun", "GymHalfCheetah"


def leapfrog(folder: Path, tasks: list[str] | None = None) -> Iterator[Row]:
    """The tasks that have the usual integrator."""
    return _records(folder, tasks or [name for name in (*DEEPMIND, *RUNNERS) if name not in CHEETAHS])


def euler(folder: Path, tasks: list[str] | None = None) -> Iterator[Row]:
    """Those that take MuJoCo's Euler steps."""
    return _records(folder, tasks or [*CHEETAHS])


def _records(folder: Path, names: list[str]) -> Iterator[Row]:
    """Everything is trained before anything is scored, so that each run has the cores to itself."""
    runs = {
        (name, seed): fx2d_gym.train(name, seconds=SECONDS, seed=seed, out=folder / name / str(seed))
        for seed, name in product(SEEDS, names)
    }
    for original in originals(names):
        name, own = original.name, [runs[original.name, seed] for seed in SEEDS]
        usual, fine, theirs = np.transpose([_returns(original, run.controller) for run in own])
        dreamer, best = DEEPMIND.get(name, (None, original.published.score))
        yield {
            "Task": name,
            "Steps": f"{median(run.steps for run in own) / 1e6:.0f}M",
            "Return here": f"{median(usual):,.0f}",
            "Kept at 8 times the substeps": f"{median(fine / usual):.0%}",
            "Kept in the original": f"{median(theirs / usual):.0%}",
            "Each seed in the original": "; ".join(f"{each:,.0f}" for each in theirs),
            "In the original": f"{median(theirs):,.0f}",
            "DreamerV3": f"{dreamer:,.0f}" if dreamer else "–",
            "Best published": f"{best:,.0f}",
        }


def _returns(original: Original, policy: Any) -> list[float]:
    """The mean return here, at 8 times the substeps, and in the original."""
    substeps = fx2d_gym.find_task(original.name).substeps
    here = (
        fx2d_gym.rollout(original.name, policy, EPISODES, seed=FIRST_EPISODE, substeps=n * substeps) for n in (1, 8)
    )
    theirs = original.returns(policy, original.episodes, FIRST_EPISODE)
    return [*(float(each.returns.mean()) for each in here), float(np.mean(theirs))]
