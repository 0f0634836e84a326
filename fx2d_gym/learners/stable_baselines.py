"""Stable-Baselines3's PPO and SAC, unchanged, set up to spend the least time on a CPU."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecNormalize
from torch.distributions import Distribution

from fx2d_gym.api.sb3 import VecEnv
from fx2d_gym.control.screening import Pressure
from fx2d_gym.learners.divergence import Tally
from fx2d_gym.learners.hyperparameters import SB3PPO, SB3SAC
from fx2d_gym.learners.seeds import training_seed
from fx2d_gym.policies import Network, from_sb3
from fx2d_gym.policies.sb3_import import actor_modules
from fx2d_gym.rollouts.problem import Problem

SAC_ROUND = 32
LOGGED = {
    "policy_gradient_loss": "policy_loss",
    "actor_loss": "policy_loss",
    "value_loss": "value_loss",
    "critic_loss": "value_loss",
    "entropy": "entropy",
    "approx_kl": "kl",
    "clip_fraction": "clip_fraction",
    "ent_coef": "temperature",
    "learning_rate": "learning_rate",
}
"""From SB3's names to ours."""


class CountingVecEnv(VecEnv):
    """It counts the episodes that end, and those that diverge. It takes the costs' prices from the reward."""

    episodes = diverged = 0
    prices: Mapping[str, float] = {}

    def step_wait(self) -> Any:
        _, rewards, ended, infos = results = super().step_wait()
        for name, price in self.prices.items():
            rewards -= price * np.array([info[name.replace(".", "_", 1)] for info in infos])
        flags = [infos[i]["diverged"] for i in np.flatnonzero(ended)]
        self.episodes, self.diverged = self.episodes + len(flags), self.diverged + sum(flags)
        return results


class StaggeredVecEnv(CountingVecEnv):
    """The worlds begin at evenly spread points of the episode's clock.

    In step with each other, they would fill each batch with one phase of the task, at the cost of the others.
    """

    def reset(self) -> Any:
        observations = super().reset()
        state, limit = self.get_state(), self.batch.episode.limit
        state.values[:, state.names.index("episode.steps")] = np.arange(self.num_envs) * limit // self.num_envs
        self.set_state(state)
        return observations


class StableBaselines:
    def __init__(
        self,
        problem: Problem,
        hyper: SB3PPO | SB3SAC,
        rng: np.random.Generator,
        threads: int | None,
        start: Network | None = None,
    ) -> None:
        if problem.interface.levels:
            raise ValueError("sb3-ppo and sb3-sac take no discrete actions here. Use ppo or sac, or SB3 by itself")
        on_policy = isinstance(hyper, SB3PPO)
        kind = StaggeredVecEnv if hyper.stagger else CountingVecEnv
        self.worlds = kind(problem.task, hyper.n_envs, threads=1, **problem.options)
        self.env = VecNormalize(self.worlds, norm_reward=on_policy, gamma=hyper.gamma)
        self.progress = 0.0
        self.round = hyper.n_envs * (hyper.n_steps if isinstance(hyper, SB3PPO) else SAC_ROUND)
        arguments = hyper.model_dump(exclude={"steps", "n_envs", "stagger", "layers", "activation"})
        network: dict[str, Any] = {
            "net_arch": list(hyper.layers),
            "activation_fn": {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}[hyper.activation],
            "optimizer_kwargs": {"fused": True},
        }
        if on_policy:
            network["optimizer_kwargs"]["eps"] = 1e-5  # SB3's own, which it drops when given any other keyword
            network["log_std_init"] = arguments.pop("log_std_init")
        # SB3's own progress restarts with every call to `learn`, and knows nothing of a budget in seconds.
        arguments["learning_rate"] = lambda _: hyper.learning_rate * (1.0 - self.progress)
        with lean_torch():
            self.model: Any = (sb3.PPO if on_policy else sb3.SAC)(
                "MlpPolicy", self.env, policy_kwargs=network, seed=training_seed(rng), device="cpu", **arguments
            )
        self.model.set_logger(Logger(None, []))
        if start:
            self._begin_as(start)

    @property
    def log(self) -> dict[str, float]:
        values = {name.removeprefix("train/"): float(value) for name, value in self.model.logger.name_to_value.items()}
        if "entropy_loss" in values:
            values["entropy"] = -values["entropy_loss"]
        return {ours: values[theirs] for theirs, ours in LOGGED.items() if theirs in values}

    def improve(self, progress: float) -> Tally:
        self.progress, before = progress, self.model.num_timesteps
        self.worlds.episodes = self.worlds.diverged = 0
        with lean_torch():
            self.model.learn(self.round, log_interval=None, reset_num_timesteps=False)
        ended = self.worlds.episodes
        return Tally(self.model.num_timesteps - before, ended, self.worlds.diverged, seeds=ended)

    def press(self, pressure: Pressure) -> None:
        self.worlds.prices = pressure.prices

    def controller(self) -> Network:
        return from_sb3(self.model)

    def close(self) -> None:
        self.env.close()

    def _begin_as(self, start: Network) -> None:
        modules = actor_modules(self.model.policy)[0][::2]
        for module, (weight, bias) in zip(modules, start.layers, strict=True):
            module.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
        # With so large a count, the statistics stay those that the weights were made for.
        moments: Any = self.env.obs_rms
        moments.mean, moments.count = start.parameters["mean"].astype(float), 1e30
        moments.var = start.parameters["std"].astype(float) ** 2
        self.env.clip_obs, self.env.epsilon = float(start.parameters["clip"]), 1e-40


@contextmanager
def lean_torch() -> Iterator[None]:
    """On networks this small, torch's threads, oneDNN and argument checks cost more than they save."""
    threads, one_dnn = torch.get_num_threads(), torch.backends.mkldnn.enabled
    checking = Distribution._validate_args
    Distribution.set_default_validate_args(False)
    torch.set_num_threads(1)
    torch.backends.mkldnn.enabled = False  # type: ignore[assignment]
    try:
        yield
    finally:
        Distribution.set_default_validate_args(checking)
        torch.set_num_threads(threads)
        torch.backends.mkldnn.enabled = one_dnn
