"""Stable-Baselines3's PPO on our environments."""

from collections.abc import Iterator
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecEnv, VecNormalize, sync_envs_normalization
from timing import Row, duration, per_second, times

import fx2d_gym

WORLDS, GOAL, SEEDS, PATIENCE = 1024, 2000, 3, 7
ZOO_HOPPER: dict[str, Any] = {
    "batch_size": 32,
    "n_steps": 512,
    "gamma": 0.999,
    "learning_rate": 9.80828e-05,
    "ent_coef": 0.00229519,
    "n_epochs": 5,
    "gae_lambda": 0.99,
    "max_grad_norm": 0.7,
    "vf_coef": 0.835671,
    "policy_kwargs": {"log_std_init": -2, "ortho_init": False, "activation_fn": torch.nn.ReLU, "net_arch": [256, 256]},
}
"""RL Baselines3 Zoo's tuned PPO settings for Hopper."""


class Idle(fx2d_gym.sb3.VecEnv):
    """Hopper's spaces, and no work."""

    def reset(self) -> Any:
        self.seen, self.infos = super().reset(), [{} for _ in range(self.num_envs)]
        return self.seen

    def step_async(self, actions: Any) -> None:
        pass

    def step_wait(self) -> Any:
        return self.seen, np.zeros(self.num_envs, np.float32), np.zeros(self.num_envs, bool), self.infos


def ppo_rate(envs: VecEnv) -> float:
    model, steps = PPO("MlpPolicy", envs, n_steps=32, batch_size=4096, seed=0, device="cpu"), 3 * 32 * WORLDS
    began = perf_counter()
    model.learn(steps)
    return steps / (perf_counter() - began)


def our_time_to_goal(seed: int) -> float:
    curve = fx2d_gym.train("Hopper", "ppo", seed=seed).curve
    return next((point["seconds"] for point in curve if point["return"] >= GOAL), np.inf)


def their_time_to_goal(seed: int, limit: float) -> float:
    """Evaluations are not counted."""
    envs, trial = (VecNormalize(make_vec_env("Hopper-v5", seed=seed + i), gamma=0.999, training=not i) for i in (0, 1))
    model, spent = PPO("MlpPolicy", envs, seed=seed, device="cpu", **ZOO_HOPPER), 0.0
    while spent < limit:
        began = perf_counter()
        model.learn(4096, reset_num_timesteps=False)
        spent += perf_counter() - began
        sync_envs_normalization(envs, trial)
        if evaluate_policy(model, trial, n_eval_episodes=3)[0] >= GOAL:
            return spent
    return np.inf


def ppo() -> Iterator[Row]:
    """Stable-Baselines3's PPO on Hopper, with one torch thread"""
    torch.set_num_threads(1)
    rounds = [(ppo_rate(fx2d_gym.sb3.VecEnv("Hopper", WORLDS)), ppo_rate(Idle("Hopper", WORLDS))) for _ in range(3)]
    ours, idle = map(median, zip(*rounds, strict=True))
    yield Row(
        "1,024 worlds vs an environment that does nothing", per_second(ours), per_second(idle), times(ours / idle)
    )

    ours = median(map(our_time_to_goal, range(SEEDS)))
    limit = min(PATIENCE * ours, 600)
    theirs = median(their_time_to_goal(seed, limit) for seed in range(SEEDS))
    over = "" if theirs < np.inf else "over "
    theirs = min(theirs, limit) if over else theirs
    what = f"Time to a return of {GOAL:,}, median of {SEEDS} seeds vs Hopper-v5 with RL Zoo's settings"
    yield Row(what, duration(ours), over + duration(theirs), over + times(theirs / ours))
