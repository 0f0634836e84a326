"""What three minutes of the one learner reach, beside the best published scores."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np
from timing import Row

import fx2d_gym
from fx2d_gym.learners.seeds import TEST
from standard.original import Original, originals

SECONDS, EPISODES = 180, 64
SEEDS, FIRST_EPISODE = (331, 332, 333), TEST + 80_000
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


def records(folder: Path, tasks: list[str] | None = None) -> Iterator[Row]:
    """Everything is trained before anything is scored, so that each run has the cores to itself."""
    names = tasks or [*DEEPMIND, *RUNNERS]
    runs = {
        (name, seed): fx2d_gym.train(name, seconds=SECONDS, seed=seed, out=folder / name / str(seed))
        for seed, name in product(SEEDS, names)
    }
    scores, row = [], {}
    for original in originals(names):
        name, own = original.name, [runs[original.name, seed] for seed in SEEDS]
        usual, fine, theirs = np.transpose([_returns(original, run.controller) for run in own])
        dreamer, best = DEEPMIND.get(name, (None, original.published.score))
        scores += [(median(theirs), dreamer, best)] if dreamer else []
        row = {
            "Task": name,
            "Steps": f"{median(run.steps for run in own) / 1e6:.0f}M",
            "Return here": f"{median(usual):,.0f}",
            "Kept at 8 times the substeps": f"{median(fine / usual):.0%}",
            "Kept in the original": f"{median(theirs / usual):.0%}",
            "Each seed in the original": "; ".join(f"{each:,.0f}" for each in theirs),
            **_published(median(theirs), dreamer, best),
        }
        yield row
    if len(scores) == len(DEEPMIND):
        means = _published(*map(mean, zip(*scores, strict=True)))
        yield dict.fromkeys(row, "") | {"Task": "Mean of DeepMind's seven"} | means


def _returns(original: Original, policy: Any) -> list[float]:
    """The mean return here, at 8 times the substeps, and in the original."""
    substeps = fx2d_gym.find_task(original.name).substeps
    here = (
        fx2d_gym.rollout(original.name, policy, EPISODES, seed=FIRST_EPISODE, substeps=n * substeps) for n in (1, 8)
    )
    theirs = original.returns(policy, original.episodes, FIRST_EPISODE)
    return [*(float(each.returns.mean()) for each in here), float(np.mean(theirs))]


def _published(ours: float, dreamer: float | None, best: float) -> Row:
    cells = f"{ours:,.0f}", f"{dreamer:,.0f}" if dreamer else "–", f"{best:,.0f}"
    return dict(zip(("In the original", "DreamerV3", "Best published"), cells, strict=True))
