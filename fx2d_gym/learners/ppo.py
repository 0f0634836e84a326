"""Proximal policy optimisation (Schulman et al., 2017), with a Gaussian policy and a critic of its own.

A round collects steps in the VM, estimates their advantages, and then trains the actor on one thread and the critic on
another. The two share nothing, so the result is the same on one thread.
"""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fx2d_gym.control.screening import Pressure
from fx2d_gym.learners import restarts
from fx2d_gym.learners.divergence import Tally
from fx2d_gym.learners.hyperparameters import PPO
from fx2d_gym.learners.learner import CRITIC_LEAD
from fx2d_gym.learners.mlp import CHUNK, MLP, adam, backward, bind, forward, new_mlp
from fx2d_gym.learners.normalization import RESOLUTION, Moments, load_normalized
from fx2d_gym.learners.seeds import training_seed
from fx2d_gym.learners.smoothness import add_smoothness
from fx2d_gym.policies.network import Network, layer_parameters, unsquashed
from fx2d_gym.rollouts.collector import Collector
from fx2d_gym.rollouts.problem import Problem
from fx2d_sim.kernels.simd.compiling import stage

TARGET_MEMORY = 0.8
"""How much of the value targets' statistics a round keeps."""


class Steps(NamedTuple):
    """One round's experience, a row to a step."""

    observation: np.ndarray
    action: np.ndarray
    log_probability: np.ndarray
    """Of the action when it was taken, without the constant."""
    reward: np.ndarray
    following: np.ndarray
    terminated: np.ndarray
    ended: np.ndarray
    scale: np.ndarray
    """Of the observations."""
    value_scale: np.ndarray
    """The mean and standard deviation that turn the critic's output into a value."""
    value: np.ndarray
    advantage: np.ndarray


class ProximalPolicyOptimization:
    def __init__(
        self, problem: Problem, hyper: PPO, rng: np.random.Generator, threads: int | None, start: Network | None = None
    ) -> None:
        self.hyper, self.rng, self.warm, self.smoothness = hyper, rng, start is not None, 0.0
        self.angles = [problem.observation_names.index(name) for name in hyper.angles]
        observations, actions = len(problem.observation_names), len(problem.action_names)
        new = partial(new_mlp, activation=hyper.activation, rng=rng, soap=hyper.optimizer == "soap")
        self.actor = new((observations, *hyper.layers, actions), last_gain=0.01, free=actions)
        known = observations + problem.privileged_count
        self.critic = new((known, *(hyper.critic_layers or hyper.layers), 1), last_gain=0.0)
        self.actor.free[:] = hyper.log_std_init
        self.moments = Moments(observations, problem.privileged_count)
        if start:
            self.actor.assign(start.layers)
            self.moments.freeze_as(start)
        self.collector = Collector(
            problem,
            self._explore,
            self._parameters(),
            worlds=hyper.n_envs,
            steps=hyper.n_steps,
            seed=training_seed(rng),
            stagger=hyper.stagger,
            threads=threads,
            repeat=hyper.action_repeat,
            episode_steps=hyper.episode_steps,
            rewinds=hyper.lucky_restarts > 0,
            angles=self.angles,
        )
        size, records = hyper.n_envs * hyper.n_steps, self.collector.records
        own = {"scale": self.moments.scale, "value_scale": np.array([0.0, 1.0])}
        own |= {"value": np.zeros(size), "advantage": np.zeros(size)}
        self.steps = steps = Steps(**{name: (records | own)[name] for name in Steps._fields})
        self.order = np.tile(np.arange(size), (hyper.n_epochs, 1))
        self.log: dict[str, float] = {}
        self.prices = np.zeros(len(problem.cost_names))

        # Each half of the worlds is valued on its own thread, with its own room for activations.
        critics = self.critic, self.critic._replace(activations=self.critic.activations.copy())
        halves = np.split(np.arange(size), [hyper.n_envs // 2 * hyper.n_steps])
        discounting = hyper.n_steps, hyper.gamma**hyper.action_repeat, hyper.gae_lambda**hyper.action_repeat
        self._estimates = [
            bind(estimate_advantages, critic, steps, rows, rows.copy(), *discounting)
            for critic, rows in zip(critics, halves, strict=True)
        ]
        shared = steps, self.order, hyper.batch_size, hyper.max_grad_norm
        limits = hyper.clip_range, hyper.ent_coef, hyper.bound_coef, hyper.target_kl or math.inf
        self._train_actor = bind(train_actor, self.actor, *shared, np.zeros(actions), *limits, later=(0.0, 0.0))
        self._train_critic = bind(train_critic, self.critic, *shared, later=(0.0,))

    def improve(self, progress: float) -> Tally:
        hyper, steps, collector = self.hyper, self.steps, self.collector
        seen, repeat = collector.collect(self._parameters()), hyper.action_repeat
        if self.prices.any():
            steps.reward[:] -= collector.records["costs"] @ self.prices
        if progress == 0.0:
            # The first round only finds the scales. A steady reward r is worth r / (1 - gamma (1 - p(termination))).
            lasting = hyper.gamma**repeat * (1 - steps.terminated.mean())
            worth = steps.reward.mean(dtype=float) / max(1 - lasting, repeat / collector.batch.episode.limit)
            steps.value_scale[:] = worth, 0.0
        else:
            collector.together(*self._estimates)
            self._rescale_values(steps.value + steps.advantage)
            self.rng.permuted(self.order, axis=1, out=self.order)
            rate = hyper.learning_rate * (1 - progress)
            waits = self.warm and progress < CRITIC_LEAD
            collector.together(partial(self._actor_side, 0.0 if waits else rate), partial(self._critic_side, rate))
            if hyper.std_floor:
                # Left alone, the noise dies early, and the policy keeps the first habit that it finds.
                np.maximum(self.actor.free, hyper.log_std_init + math.log(1 - progress), out=self.actor.free)
            self._restart()
        self.moments.add(len(steps.reward), *seen)
        return Tally.of_steps(collector.records)

    def press(self, pressure: Pressure) -> None:
        self.smoothness = pressure.smoothness
        self.prices = pressure.price_list(self.collector.batch.episode.cost_names)

    def controller(self) -> Network:
        scaling, layers = self.moments.parameters(), self.actor.layers
        return Network(layers, activation=self.hyper.activation, angles=self.angles, log_std=self.actor.free, **scaling)

    def state(self) -> dict[str, np.ndarray]:
        arrays = self.collector.state() | self.actor.state("actor") | self.critic.state("critic")
        return arrays | self.moments.state("moments") | {"order": self.order, "value_scale": self.steps.value_scale}

    def close(self) -> None:
        self.collector.close()

    def _parameters(self) -> dict[str, Any]:
        return self.moments.parameters() | layer_parameters(self.actor.layers) | {"log_std": self.actor.free}

    def _explore(self, observation: Any, parameters: Mapping[str, Any], noise: Any) -> dict[str, Any]:
        mean, log_std = unsquashed(observation, parameters, self.hyper.activation), parameters["log_std"]
        return {"action": mean + np.exp(log_std) * noise, "log_probability": -np.sum(noise**2 / 2 + log_std)}

    def _restart(self) -> None:
        hyper, steps = self.hyper, self.steps
        reward, value, ended = (each.reshape(hyper.n_envs, -1) for each in (steps.reward, steps.value, steps.ended))
        last = (steps.following[hyper.n_steps - 1 :: hyper.n_steps] - steps.scale[0]) / steps.scale[1]
        starts = restarts.lucky(reward, value, ended, hyper.gamma**hyper.action_repeat, hyper.lucky_restarts)
        promising = restarts.promising(value, ended, hyper.promising_restarts)
        ends = np.append(promising, restarts.rare(reward, last, ended, hyper.rare_restarts))
        if len(starts) + len(ends):
            self.collector.branch(starts, ends, self.rng)

    def _rescale_values(self, targets: np.ndarray) -> None:
        """Follow the targets' scale, and change the last layer so that no value changes (van Hasselt et al., 2016)."""
        old_mean, old_std = self.steps.value_scale
        share, shift = 1 - TARGET_MEMORY if old_std else 1.0, targets.mean() - old_mean
        mean = old_mean + share * shift
        variance = (1 - share) * (old_std**2 + share * shift**2) + share * targets.var()
        std = max(math.sqrt(variance), RESOLUTION * abs(mean), 1e-20)
        weight, bias = self.critic.layers[-1]
        weight *= old_std / std
        bias[:] = (old_std * bias + old_mean - mean) / std
        self.critic.refresh()
        self.steps.value_scale[:] = mean, std

    def _actor_side(self, rate: float) -> None:
        loss, kl, clipped = self._train_actor(rate, self.smoothness)
        entropy = float(np.sum(self.actor.free + math.log(2 * math.pi * math.e) / 2))
        self.log.update(policy_loss=loss, entropy=entropy, kl=kl, clip_fraction=clipped, learning_rate=rate)

    def _critic_side(self, rate: float) -> None:
        self.log["value_loss"] = self._train_critic(rate)


@stage
def _evaluate(critic: MLP, steps: Steps, table: Any, rows: Any, values: Any) -> None:
    for first in range(0, len(rows), CHUNK):
        picks = rows[first : first + CHUNK]
        load_normalized(critic, 0, 0, table, picks, steps.scale)
        forward(critic, len(picks))
        for i in range(len(picks)):
            values[picks[i]] = steps.value_scale[0] + steps.value_scale[1] * critic.activations[-1, i, 0]


def estimate_advantages(
    critic: MLP, steps: Steps, rows: Any, ends: Any, length: int, gamma: float, gae_lambda: float
) -> None:
    """A[t] = r[t] + gamma V[t + 1] - V[t] + gamma lambda A[t + 1] (Schulman et al., 2016).

    Where a world's `length` steps or its time run out, the critic values what would have followed.
    """
    count = 0
    for row in rows:
        if steps.ended[row] or (row + 1) % length == 0:
            ends[count], count = row, count + 1
    _evaluate(critic, steps, steps.observation, rows, steps.value)
    _evaluate(critic, steps, steps.following, ends[:count], steps.advantage)
    for row in rows[::-1]:
        if count and row == ends[count - 1]:
            future, count = 0.0 if steps.terminated[row] else steps.advantage[row], count - 1
        else:
            future = steps.value[row + 1] + gae_lambda * steps.advantage[row + 1]
        steps.advantage[row] = steps.reward[row] + gamma * future - steps.value[row]


@stage
def _mean_and_std(values: Any, rows: Any) -> tuple[float, float]:
    total = squares = 0.0
    for row in rows:
        total, squares = total + values[row], squares + values[row] ** 2
    mean = total / len(rows)
    return (mean, math.sqrt(max(squares - total * mean, 0.0) / (len(rows) - 1))) if len(rows) > 1 else (0.0, 1.0)


def train_actor(
    actor: MLP,
    steps: Steps,
    order: Any,
    batch_size: int,
    max_norm: float,
    precision: Any,
    clip_range: float,
    ent_coef: float,
    bound_coef: float,
    target_kl: float,
    rate: float,
    smoothness: float,
) -> tuple[float, float, float]:
    """Minimise -mean(min(ratio A, clip(ratio) A)) - ent_coef entropy, with A standardised in each minibatch.

    Past ±1, every action is clipped alike and no gradient leads back, so a mean there costs bound_coef excess² / 2.
    Stop at a minibatch whose KL divergence from the collecting policy passes 1.5 `target_kl`. Return the means of the
    loss, of that divergence and of the share of ratios that are clipped. `precision` is room for each action's 1 / std.
    """
    actions, means, deltas = steps.action.shape[1], actor.activations[-1], actor.deltas[-1]
    log_std, log_std_gradient = actor.weights[-1, -1], actor.gradient[-1, -1]
    loss = kl = clipped = seen = 0.0
    for epoch in range(len(order)):
        for start in range(0, order.shape[1], batch_size):
            rows = order[epoch, start : start + batch_size]
            mean, std = _mean_and_std(steps.advantage, rows)
            factor, share, kl_before, log_stds = 1 / (std + 1e-8 * steps.value_scale[1]), 1 / len(rows), kl, 0.0
            for j in range(actions):
                precision[j], log_std_gradient[j] = math.exp(-log_std[j]), -ent_coef
                log_stds += log_std[j]
            for first in range(0, len(rows), CHUNK):
                picks = rows[first : first + CHUNK]
                load_normalized(actor, 0, 0, steps.observation, picks, steps.scale)
                forward(actor, len(picks))
                for i in range(len(picks)):
                    row = picks[i]
                    log_ratio = -log_stds - steps.log_probability[row]
                    for j in range(actions):
                        deltas[i, j] = z = (steps.action[row, j] - means[i, j]) * precision[j]
                        log_ratio -= z * z / 2
                    ratio, advantage = math.exp(min(log_ratio, 20.0)), (steps.advantage[row] - mean) * factor
                    bounded = min(max(ratio, 1 - clip_range), 1 + clip_range)
                    loss -= min(ratio * advantage, bounded * advantage)
                    kl, clipped = kl + ratio - 1 - log_ratio, clipped + (ratio != bounded)
                    # The loss's derivative by the log-probability.
                    slope = -share * ratio * advantage * (ratio * advantage <= bounded * advantage)
                    for j in range(actions):
                        z, excess = deltas[i, j], means[i, j] - min(max(means[i, j], -1.0), 1.0)
                        deltas[i, j] = slope * z * precision[j] + share * bound_coef * excess
                        log_std_gradient[j] += slope * (z * z - 1)
                backward(actor, len(picks), 0)
            seen += len(rows)
            if (kl - kl_before) * share > 1.5 * target_kl:
                actor.gradient.fill(0.0)
                return loss / seen, kl / seen, clipped / seen
            if smoothness:
                add_smoothness(actor, steps.observation, steps.following, rows, steps.scale, actions, smoothness)
            adam(actor, rate, max_norm)
    return loss / seen, kl / seen, clipped / seen


def train_critic(critic: MLP, steps: Steps, order: Any, batch_size: int, max_norm: float, rate: float) -> float:
    """Minimise mean((V - target)²) / 2, in units of the targets' spread. Return the mean squared error."""
    values, deltas = critic.activations[-1], critic.deltas[-1]
    mean, factor, loss = steps.value_scale[0], 1 / steps.value_scale[1], 0.0
    for epoch in range(len(order)):
        for start in range(0, order.shape[1], batch_size):
            rows = order[epoch, start : start + batch_size]
            share = 1 / len(rows)
            for first in range(0, len(rows), CHUNK):
                picks = rows[first : first + CHUNK]
                load_normalized(critic, 0, 0, steps.observation, picks, steps.scale)
                forward(critic, len(picks))
                for i in range(len(picks)):
                    error = values[i, 0] - (steps.value[picks[i]] + steps.advantage[picks[i]] - mean) * factor
                    deltas[i, 0], loss = share * error, loss + error * error
                backward(critic, len(picks), 0)
            adam(critic, rate, max_norm)
    return loss / order.size
