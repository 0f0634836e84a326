"""What it costs to meet the requirements of `fx2d new`, on the suite's tasks that follow no published benchmark."""

import warnings
from collections.abc import Iterator
from statistics import median
from time import process_time
from typing import Any

from timing import Row

import fx2d_gym
from fx2d_gym.learners.seeds import TEST

REQUIRED = {"gain_margin": 6, "delay_margin": 1, "roughness": 0.1}
TASKS = "Arm BallBeam Crane Drag FlexJoint GearedServo JointControl Reacher Segway Spider Truck"
SEEDS, EPISODES = (101, 102, 103), 128
"""No setting was chosen on these seeds."""


def suite(tasks: list[str] | None = None) -> Iterator[Row]:
    for side in fx2d_gym.tune, fx2d_gym.train:  # loads the kernels
        side("Arm", steps=1, threads=1)
    for task in tasks or TASKS.split():
        # Drag pulls with a mouse joint, which has no gain to raise.
        required, row = REQUIRED | ({"gain_margin": None} if task == "Drag" else {}), {"Task": task}
        for title, side in {"PID": fx2d_gym.tune, "Agent": fx2d_gym.train}.items():
            _, lead, seconds = measured(side, task, SEEDS[0], {})
            met, leads, costs = zip(*(measured(side, task, seed, required) for seed in SEEDS), strict=True)
            row[f"{title}: seeds that meet them"] = f"{sum(met)} of {len(met)}"
            row[f"{title}: lead kept"] = ", ".join(f"{each / lead:.0%}" for each in leads)
            row[f"{title}: cost"] = f"{median(costs) / seconds:.1f}x"
        yield row


def measured(side: Any, task: str, seed: int, required: dict[str, Any]) -> tuple[bool, float, float]:
    """Whether a run meets them, its lead over doing nothing on test episodes, and its CPU time with setting up."""
    began = process_time()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        run = side(task, seed=seed, requirements=required, threads=1)
    seconds, options = process_time() - began, run.settings["options"]
    ours, idle = (
        fx2d_gym.rollout(task, each, EPISODES, seed=TEST, threads=1, **options) for each in (run.controller, None)
    )
    return all(run.met.values()), float(ours.returns.mean() - idle.returns.mean()), seconds
