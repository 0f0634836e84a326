"""How closely the legged tasks follow MuJoCo, and whether trained policies depend on this solver."""

import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from timing import Row

import fx2d_gym
from fx2d_gym.learners.seeds import TEST
from fx2d_gym.policies import Network
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.runs.job import Job
from fx2d_gym.runs.many import run_many

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
import robots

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
EPISODES, MUJOCO_EPISODES, SEEDS = 64, 10, 5
LEGGED = [(task, method, {}) for method in ("ars", "ppo") for task in (*robots.NAMES, "Spider")]
STANDARD_LEGGED = """BipedalWalker GymHalfCheetah GymHopper GymWalker2d
DMCheetahRun DMHopperHop DMHopperStand DMWalkerRun DMWalkerStand DMWalkerWalk"""
RANDOMISED = [
    ("Hopper", "ars", MILD),
    ("Walker2d", "ars", MILD),
    ("HalfCheetah", "ppo", ROUGH),
    ("HalfCheetah", "ars", ROUGH),
]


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
    return here(task, policy), here(task, policy, substeps=8 * fx2d_gym.make(task).unwrapped.substeps)


def transferred(task: str, policy: Network) -> tuple[float, float]:
    return here(task, policy, softness=MUJOCO_SOFTNESS), in_mujoco(task, policy)


def kept(
    cases: list[tuple[str, str, Any]],
    score: Callable[[str, Network], tuple[float, float]],
    columns: tuple[str, str],
    folder: Path,
    tasks: list[str] | None,
) -> Iterator[Row]:
    for task, method, conditions in (each for each in cases if not tasks or each[0] in tasks):
        job = Job(Problem(task, conditions), method)
        jobs = {folder / task / f"{method}_{seed}": job.with_seed(seed) for seed in range(SEEDS)}
        before, after = np.array([score(task, run.controller) for run in run_many(jobs, progress=True).values()]).T
        cells = ("; ".join(f"{each:,.0f}" for each in scores) for scores in (before, after))
        shares = {"Median share kept": f"{np.median(after / before):.0%}", "Least": f"{min(after / before):.0%}"}
        yield {"Task": task, "Method": method, **dict(zip(columns, cells, strict=True)), **shares}


def substeps(folder: Path, tasks: list[str] | None = None) -> Iterator[Row]:
    return kept(LEGGED, finer, ("Returns", "At 8 times the substeps"), folder, tasks)


def standard_substeps(tasks: list[str] | None = None) -> Iterator[Row]:
    for task in tasks or STANDARD_LEGGED.split():
        usual, fine = finer(task, fx2d_gym.reference_policy(task))
        returns = {"Return": f"{usual:,.0f}", "At 8 times the substeps": f"{fine:,.0f}"}
        yield {"Task": task, **returns, "Kept": f"{fine / usual:.0%}"}


def transfer(folder: Path, tasks: list[str] | None = None) -> Iterator[Row]:
    """Trained with randomisation about MuJoCo's softness, and scored in Gymnasium's own v5 environment."""
    return kept(RANDOMISED, transferred, ("Returns in Fx2D", "In MuJoCo"), folder, tasks)


def flight(tasks: list[str] | None = None) -> Iterator[Row]:
    for task in tasks or robots.NAMES:
        kind, angles = fx2d_gym.find_task(task), robots.flight_errors(task)["positions"][..., 1:]
        yield {
            "Task": task,
            "Substeps": f"{kind.substeps} of {1e3 * kind.dt / kind.substeps:.3g} ms",
            "Worst angle error": f"{np.format_float_positional(angles.max(), 1, fractional=False)} rad",
            "Servos' error": f"{robots.servo_error(task):.1%}",
        }


def contacts(tasks: list[str] | None = None) -> Iterator[Row]:
    for task in tasks or robots.NAMES:
        soft, rigid = (f"{100 * error:.2g}%" for error in robots.contact_errors(task))
        yield {"Task": task, "`softness=0`, which is rigid": rigid, "`softness=0.02`": soft}
