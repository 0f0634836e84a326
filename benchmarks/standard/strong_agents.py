"""Whether agents that learn for minutes, with no randomising, keep their return in finer steps and in the original."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from timing import Row

import fx2d_gym
from fx2d_gym import Network
from fx2d_gym.learners.seeds import TEST
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.runs.job import Job
from fx2d_gym.runs.run import Run
from standard.original import Original, originals

RECIPE = {
    "layers": (64, 64),
    "n_envs": 256,
    "batch_size": 1024,
    "n_epochs": 3,
    "learning_rate": 0.002,
    "log_std_init": 0.0,
    "ent_coef": 0.005,
    "gamma": 0.98,
    "gae_lambda": 0.95,
}
TASKS = {
    "DMCheetahRun": (14, 2, {"max_episode_steps": 250}),
    "DMFingerSpin": (8, 1, {"hint": 1, "spin_speed": 18}),
    "DMHopperHop": (12, 2, {}),
    "DMHopperStand": (8, 2, {}),
    "GymHalfCheetah": (6, 1, {}),
    "GymHopper": (5, 3, {}),
    "GymWalker2d": (6, 2, {}),
}
"""Millions of steps, the task's steps that an action is held for in training, and further options for training."""
EPISODE_STEPS, EPISODES, THEIR_EPISODES, SEED = 200, 64, 32, 1


def train(task: str, seed: int, folder: Path) -> Run:
    (millions, held, options), kind = TASKS[task], fx2d_gym.find_task(task)
    job = Job(Problem(task, {}), "ppo", seed, millions * 10**6, hyper=RECIPE)
    options = {"dt": held * kind.dt, "substeps": held * kind.substeps, "max_episode_steps": EPISODE_STEPS} | options
    job.training, job.settings["training_options"] = Problem(task, options), options  # in place of the task's own
    return job.run_in(folder, threads=1)


def returns(original: Original, policy: Network, seed: int) -> list[float]:
    """Here, at eight times the substeps, and in the original."""
    usual = fx2d_gym.find_task(original.name).substeps
    ours = (fx2d_gym.rollout(original.name, policy, EPISODES, seed=seed, substeps=n * usual, threads=1) for n in (1, 8))
    return [*(each.returns.mean() for each in ours), np.mean(original.returns(policy, THEIR_EPISODES, seed))]


def kept(folder: Path, tasks: list[str] | None = None) -> Iterator[Row]:
    for original in originals(tasks or list(TASKS)):
        run = train(original.name, SEED, folder / original.name)
        usual, fine, theirs = returns(original, run.controller, TEST)
        yield {
            "Task": original.name,
            "Substeps": str(fx2d_gym.find_task(original.name).substeps),
            "Training": f"{run.steps / 1e6:.0f}M, {run.cpu_seconds:.0f} s",
            "Return": f"{usual:,.0f}",
            "At 8 times the substeps": f"{fine:,.0f} ({fine / usual:.0%})",
            "In the original": f"{theirs:,.0f} ({theirs / usual:.0%})",
        }
