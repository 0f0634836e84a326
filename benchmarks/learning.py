"""Our PPO and SAC beside Stable-Baselines3's and SBX's, all on our environments."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from typing import Any

import numpy as np
from timing import ROUNDS, Row, case, duration, per_second, times

import fx2d_gym
from fx2d_gym.learners.hyperparameters import PPO, SAC
from fx2d_gym.learners.ppo import ProximalPolicyOptimization
from fx2d_gym.learners.sac import SoftActorCritic
from fx2d_gym.learners.seeds import TEST
from fx2d_gym.rollouts.problem import Problem

LAYERS = [64, 64]
PPO_WORLDS, PPO_SETTINGS = 128, {"n_steps": 32, "batch_size": 512, "n_epochs": 2, "gamma": 0.993, "target_kl": None}
SAC_SETTINGS = {"batch_size": 100, "learning_starts": 100, "buffer_size": 100_000}
PPO_STEPS, SAC_STEPS = 16 * 32 * PPO_WORLDS, 320
"""In one timed round."""
GOAL, GOAL_SEEDS = 3000, 10
EQUAL_TASKS, EQUAL_STEPS, EQUAL_SEEDS = ("Arm", "CartPole", "Segway", "HalfCheetah", "Walker2d"), 800_000, 3
SEARCHES, SEARCH_SEEDS = {"Hopper": (3000, 10), "Walker2d": (4000, 20)}, 5
"""The return to reach, and the seconds after which a search is stopped."""


@contextmanager
def one_core() -> Iterator[None]:
    """JAX has no setting for its threads, whose waiting would count as CPU time. Linux only."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def our_learner(algo: str, threads: int) -> Any:
    rng = np.random.default_rng(0)
    if algo == "ppo":
        hyper = PPO(n_envs=PPO_WORLDS, layers=LAYERS, **PPO_SETTINGS)
        return ProximalPolicyOptimization(Problem("Hopper", {}), hyper, rng, threads)
    return SoftActorCritic(
        Problem("Pendulum", {}), SAC(n_envs=1, gradient_steps=1, layers=LAYERS, **SAC_SETTINGS), rng, threads
    )


def our_round(learner: Any) -> Callable[[int], None]:
    def learn(steps: int) -> None:
        while steps > 0:
            steps -= learner.improve(0.5).steps

    learner.improve(0.0)
    return learn


def their_round(library: str, algo: str) -> Callable[[int], None]:
    """With the same networks and normalisation, and for torch the settings that `sb3-ppo` finds fastest."""
    import sbx
    import stable_baselines3 as sb3
    import torch
    from flax import linen
    from stable_baselines3.common.vec_env import VecNormalize

    from fx2d_gym.learners.stable_baselines import lean_torch

    module, relu = (sbx, linen.relu) if library == "SBX" else (sb3, torch.nn.ReLU)
    network = {"net_arch": LAYERS, "activation_fn": relu} | (
        {} if module is sbx else {"optimizer_kwargs": {"fused": True}}
    )
    task, worlds, settings = ("Hopper", PPO_WORLDS, PPO_SETTINGS) if algo == "ppo" else ("Pendulum", 1, SAC_SETTINGS)
    envs = VecNormalize(fx2d_gym.sb3.VecEnv(task, worlds, threads=1))
    model = getattr(module, algo.upper())("MlpPolicy", envs, policy_kwargs=network, seed=0, device="cpu", **settings)

    def learn(steps: int) -> None:
        with lean_torch():
            model.learn(steps, log_interval=None, reset_num_timesteps=False)

    return learn


def rates(learners: list[Callable[[int], None]], steps: int, clock: Callable[[], float]) -> list[float]:
    """The median of rounds that take turns, after one in which everything compiles."""

    def rate(learn: Callable[[int], None]) -> float:
        began = clock()
        learn(steps)
        return steps / (clock() - began)

    rounds = [[rate(learn) for learn in learners] for _ in range(ROUNDS + 1)]
    return [median(column) for column in zip(*rounds[1:], strict=True)]


def updates() -> Iterator[Row]:
    """PPO and SAC at equal settings, against SBX and Stable-Baselines3"""
    for algo, what, steps in ("ppo", "PPO steps", PPO_STEPS), ("sac", "SAC updates", SAC_STEPS):
        with one_core(), closing(our_learner(algo, 1)) as learner:
            peers = {library: their_round(library, algo) for library in ("SBX", "SB3")}
            ours, *theirs = rates([our_round(learner), *peers.values()], steps, process_time)
        shown = per_second if algo == "ppo" else "{:,.0f}/s".format
        for library, peer in zip(peers, theirs, strict=True):
            yield case(f"{what} per CPU second vs {library}", shown(ours), shown(peer), times(ours / peer))
        with closing(our_learner(algo, 2)) as two, closing(our_learner(algo, 1)) as one:
            both, single = rates([our_round(two), our_round(one)], 4 * steps, perf_counter)
        yield case(f"{what} per second, two threads vs one", shown(both), shown(single), times(both / single))


def seconds_to_goal(algo: str, seed: int) -> float:
    run = fx2d_gym.train("Hopper", algo, seed=seed, threads=1, callback=lambda run: run.best >= GOAL)
    return run.cpu_seconds if run.best >= GOAL else np.inf


def score(task: str, algo: str, seed: int) -> float:
    policy = fx2d_gym.train(task, algo, steps=EQUAL_STEPS, seed=seed, threads=1).controller
    return float(fx2d_gym.rollout(task, policy, 256, seed=TEST, threads=1).returns.mean())


def peak_megabytes(task: str, algo: str) -> float:
    """Of the whole command. Linux only."""
    with TemporaryDirectory() as out:
        command = [sys.executable, "-m", "fx2d_gym.cli", "train", task, "--algo", algo, "--out", out]
        # Through a small process, because a child's peak starts at its parent's.
        probe = f"import resource, subprocess; subprocess.run({command}, check=True, capture_output=True)\n"
        probe += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        return int(subprocess.run([sys.executable, "-c", probe], check=True, capture_output=True).stdout) / 1024


def learning() -> Iterator[Row]:
    """`ppo` against `sb3-ppo`, each with the task's own settings"""
    ours, theirs = (median(map(partial(seconds_to_goal, algo), range(GOAL_SEEDS))) for algo in ("ppo", "sb3-ppo"))
    what = f"CPU time for Hopper to reach {GOAL:,}, median of {GOAL_SEEDS} seeds"
    yield case(what, duration(ours), duration(theirs), times(theirs / ours))
    for task in EQUAL_TASKS:
        ours, theirs = (median(map(partial(score, task, algo), range(EQUAL_SEEDS))) for algo in ("ppo", "sb3-ppo"))
        what = f"{task}'s return after {EQUAL_STEPS:,} steps, median of {EQUAL_SEEDS} seeds"
        yield case(what, f"{ours:,.0f}", f"{theirs:,.0f}", times(ours / theirs))
    ours, theirs = (peak_megabytes("Spider", algo) for algo in ("ppo", "sb3-ppo"))
    yield case("Peak memory of `fx2d train Spider`", f"{ours:.0f} MB", f"{theirs:.0f} MB", times(theirs / ours))


def policy_search(tasks: list[str] | None = None) -> Iterator[Row]:
    """The time of ARS's first checkpoint whose mean validation return reaches the goal."""
    for task in tasks or SEARCHES:
        goal, limit = SEARCHES[task]
        curves = (fx2d_gym.train(task, "ars", seconds=limit, seed=seed).curve for seed in range(SEARCH_SEEDS))
        found = [next((point["seconds"] for point in curve if point["return"] >= goal), np.inf) for curve in curves]
        middle, *each = (f"{one:.1f}" if one < np.inf else f"over {limit}" for one in (median(found), *found))
        yield {"Task": task, "Return": f"{goal:,}", "Median time": f"{middle} s", "Each seed": f"{', '.join(each)} s"}
