"""What it costs to meet the default requirements, on the suite's tasks that have them."""

import warnings
from collections.abc import Iterator
from statistics import median
from time import process_time
from typing import Any

from timing import Row

import fx2d_gym
from fx2d_gym.control.requirements import Given, assess, has_requirements, misses
from fx2d_gym.learners.seeds import TEST
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.runs.run import Run

SEEDS, FIRST_EPISODE = range(221, 231), TEST + 20_000
"""No setting was chosen on these."""
EPISODES, FREE_SEEDS, KEPT = 128, 3, 0.9


def pid(tasks: list[str] | None = None) -> Iterator[Row]:
    return rows(fx2d_gym.tune, tasks)


def agent(tasks: list[str] | None = None) -> Iterator[Row]:
    return rows(fx2d_gym.train, tasks)


def rows(side: Any, tasks: list[str] | None) -> Iterator[Row]:
    side("Pendulum", steps=1, threads=1)  # loads the kernels
    for task in tasks or [name for name in fx2d_gym.task_names("suite") if has_requirements(fx2d_gym.find_task(name))]:
        _, free_leads, free_costs = zip(*(measured(side, task, seed, {}) for seed in SEEDS[:FREE_SEEDS]), strict=True)
        runs, leads, costs = zip(*(measured(side, task, seed, None) for seed in SEEDS), strict=True)
        shares, met = [lead / median(free_leads) for lead in leads], [all(run.met.values()) for run in runs]
        counts = {
            "Meet them": met,
            f"And keep {KEPT:.0%}": [meets and share >= KEPT for meets, share in zip(met, shares, strict=True)],
            "Meet them on test episodes": [holds(task, run) for run in runs],
        }
        yield {
            "Task": task,
            **{title: f"{sum(each)} of {len(each)}" for title, each in counts.items()},
            "Lead kept, median": f"{median(shares):.0%}",
            "Least": f"{min(shares):.0%}",
            "Cost": f"{median(costs) / median(free_costs):.1f}x",
        }


def measured(side: Any, task: str, seed: int, requirements: Given) -> tuple[Run, float, float]:
    """A run, its lead over doing nothing on test episodes, and its CPU time with setting up."""
    began = process_time()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        run = side(task, seed=seed, requirements=requirements, threads=1)
    seconds, options = process_time() - began, run.settings["options"] | {"seed": FIRST_EPISODE, "threads": 1}
    ours, idle = (fx2d_gym.rollout(task, each, EPISODES, **options).returns.mean() for each in (run.controller, None))
    return run, float(ours - idle), seconds


def holds(task: str, run: Run) -> bool:
    problem = Problem(task, run.settings["options"])
    return not misses(assess(problem, run.controller, run.settings["requirements"], FIRST_EPISODE).findings)
