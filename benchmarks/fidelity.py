"""Do trained policies depend on this solver? python benchmarks/fidelity.py OUT [--tasks Hopper] [--only transfer]

`substeps` scores each policy again at eight times the substeps. `transfer` trains with randomisation about
MuJoCo's softness, and scores in Gymnasium's own v5 environment.
Run it again after a kill, and it carries on.
"""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, Literal, NamedTuple

import gymnasium
import numpy as np
import typer

import fx2d_gym
from fx2d_gym.learners.seeds import TEST
from fx2d_gym.policies import Network
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.runs.job import Job
from fx2d_gym.runs.many import run_many

MUJOCO_SOFTNESS = 0.02
MILD = {
    "softness": (0.015, 0.025),
    "mass": (0.8, 1.2),
    "friction": (0.7, 1.3),
    "motor_strength": (0.8, 1.1),
    "observation_noise": (0.0, 0.01),
    "push": (0.0, 0.5),
}
ROUGH = MILD | {"softness": (0.008, 0.025), "observation_noise": (0.0, 0.1), "push": (0.0, 2.0)}
"""Stock HalfCheetah's Euler steps are themselves off by about 1 rad/s a step, which a policy must put up with."""
EPISODES, MUJOCO_EPISODES = 64, 10


def here(task: str, policy: Network, **options: Any) -> float:
    return float(fx2d_gym.rollout(task, policy, EPISODES, seed=TEST, threads=1, **options).returns.mean())


def in_mujoco(task: str, policy: Network) -> float:
    with closing(gymnasium.make_vec(f"{task}-v5", MUJOCO_EPISODES, vectorization_mode="sync")) as envs:
        observations, _ = envs.reset(seed=0)
        returns, running = np.zeros(MUJOCO_EPISODES), np.ones(MUJOCO_EPISODES, bool)
        while running.any():
            observations, rewards, terminated, truncated, _ = envs.step(policy.predict(observations)[0])
            returns += rewards * running
            running &= ~(terminated | truncated)
    return float(returns.mean())


def finer(task: str, policy: Network) -> tuple[float, float]:
    return here(task, policy), here(task, policy, substeps=8 * (fx2d_gym.find_task(task).substeps or 1))


def transferred(task: str, policy: Network) -> tuple[float, float]:
    return here(task, policy, softness=MUJOCO_SOFTNESS), in_mujoco(task, policy)


class Check(NamedTuple):
    training: dict[str, tuple[str, dict[str, Any]]]
    """For each task, the method and the conditions."""
    score: Callable[[str, Network], tuple[float, float]]
    columns: tuple[str, str]


CHECKS = {
    "substeps": Check(
        {task: ("ars", {}) for task in ("Hopper", "Walker2d", "HalfCheetah", "Spider")},
        finer,
        ("Returns", "At 8 times the substeps"),
    ),
    "transfer": Check(
        {"Hopper": ("ars", MILD), "Walker2d": ("ars", MILD), "HalfCheetah": ("ppo", ROUGH)},
        transferred,
        ("Returns here", "In MuJoCo"),
    ),
}


def main(
    out: Path,
    tasks: list[str] | None = None,
    only: Literal["substeps", "transfer"] | None = None,
    algo: Literal["ars", "ppo", "sac"] | None = None,
    seeds: int = 5,
    workers: int | None = None,
) -> None:
    for name in [only] if only else CHECKS:
        check = CHECKS[name]
        rows = [["Task", "Method", *check.columns, "Median share kept"], ["---"] * 5]
        for task in (task for task in check.training if not tasks or task in tasks):
            usual, conditions = check.training[task]
            job = Job(Problem(task, conditions), algo or usual)
            jobs = {out / name / task / f"{job.method}_{seed}": job.with_seed(seed) for seed in range(seeds)}
            runs = run_many(jobs, workers, progress=True).values()
            before, after = np.array([check.score(task, run.controller) for run in runs]).T
            cells = ("; ".join(f"{score:,.0f}" for score in scores) for scores in (before, after))
            rows.append([task, job.method, *cells, f"{np.median(after / before):.0%}"])
        print("".join(f"| {' | '.join(cells)} |\n" for cells in rows))


if __name__ == "__main__":
    typer.run(main)
