"""What a sweep costs beyond its runs, and how often its intervals hold the truth."""

from collections.abc import Iterator
from itertools import product
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any

import numpy as np
from timing import Row

import fx2d_gym
from fx2d_gym.sweeps.aggregates import interquartile_mean, with_interval

GAMMAS, TRIALS = [0.95, 0.99], 1000
CASES = [("Pendulum", 10_000, 25), ("Pendulum", None, 5), ("Hopper", None, 3)]
"""The task, the budget in steps, and the seeds."""


def overhead() -> Iterator[Row]:
    """In CPU time on one core, against a loop of `train` that neither tests nor writes anything."""
    with TemporaryDirectory() as out:  # loads the kernels and the libraries
        fx2d_gym.sweep("Pendulum", steps=1, seeds=1, threads=1, out=out)
    for task, steps, seeds in CASES:
        shared: dict[str, Any] = {"steps": steps, "threads": 1}
        clock = [process_time()]
        for gamma, seed in product(GAMMAS, range(seeds)):
            run = fx2d_gym.train(task, seed=seed, hyper={"gamma": gamma}, **shared)
        with TemporaryDirectory() as out:
            for _ in range(2):
                clock.append(process_time())
                fx2d_gym.sweep(task, hyper={"gamma": GAMMAS}, seeds=seeds, out=out, **shared)
            bare, whole, again = np.diff([*clock, process_time()])
        cells = {"Task": task, "Runs": len(GAMMAS) * seeds, "Steps of a run": f"{run.steps:,}"}
        yield cells | {"`train` alone": f"{bare:.1f} s", "Sweep": f"{whole:.1f} s", "Sweep again": f"{again:.1f} s"}


def coverage() -> Iterator[Row]:
    """The runs' scores are normal, about means that differ by task."""
    rng = np.random.default_rng(0)
    for tasks in 1, 5:
        means, row = np.linspace(0.6, 0.9, tasks)[:, None], {"Tasks": str(tasks)}
        truth = interquartile_mean(rng.normal(means, 0.1, (tasks, 200_000)))
        for seeds in 3, 5, 10, 20:
            ends = [with_interval(interquartile_mean, rng.normal(means, 0.1, (tasks, seeds))) for _ in range(TRIALS)]
            row[f"{seeds} seeds"] = f"{np.mean([low <= truth <= high for _, low, high in ends]):.0%}"
        yield row
