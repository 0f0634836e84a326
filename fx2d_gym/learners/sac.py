"""Soft actor-critic (Haarnoja et al., 2018), with two critics and a learned temperature.

A round collects steps in the VM, and then trains the critics on one thread and the actor on another. Each side sees the
other as it was when the round began, as in Li et al. (2023), so the result is the same on one thread.
"""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fx2d_gym.control.screening import Pressure
from fx2d_gym.learners.divergence import Tally
from fx2d_gym.learners.hyperparameters import SAC
from fx2d_gym.learners.learner import CRITIC_LEAD
from fx2d_gym.learners.mlp import CHUNK, MLP, adam, backward, bind, blend, forward, new_mlp
from fx2d_gym.learners.normalization import Moments, load_normalized
from fx2d_gym.learners.seeds import training_seed
from fx2d_gym.learners.smoothness import add_smoothness
from fx2d_gym.policies.network import LOG_STD_RANGE, Network, layer_parameters, unsquashed
from fx2d_gym.rollouts.collector import Collector
from fx2d_gym.rollouts.problem import Problem
from fx2d_sim.kernels.simd.compiling import stage

WARM_LOG_STD = -1.5
"""The noise about a policy that has been trained already."""
SQUASH_FLOOR = 1e-6
"""Keeps the logarithm of tanh's slope finite."""


class Replay(NamedTuple):
    """The latest steps, a row to each. A row's outcome is that of the `n_steps` steps that begin with it."""

    observation: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    following: np.ndarray
    terminated: np.ndarray
    span: np.ndarray
    """The sum of those steps' discounts, 1 + gamma + ..., by which `reward` is also weighted."""
    scale: np.ndarray
    """Of the observations."""
    reward_scale: np.ndarray
    """What is subtracted from a reward, what it is then divided by, and the value of having terminated."""


STORED = Replay._fields[:6]


class SoftActorCritic:
    def __init__(
        self, problem: Problem, hyper: SAC, rng: np.random.Generator, threads: int | None, start: Network | None = None
    ) -> None:
        self.hyper, self.rng, self.warm = hyper, rng, start is not None
        observations, self.actions = len(problem.observation_names), len(problem.action_names)
        # The actor gives means and then log standard deviations, and its free parameter is the temperature's logarithm.
        self.actor = new_mlp((observations, *hyper.layers, 2 * self.actions), hyper.activation, rng, 0.01, free=1)
        self.actor.free[:] = math.log(max(hyper.temperature, 1e-30))
        # A critic takes the action first, since only that part of its input needs a gradient.
        sizes = self.actions + observations + problem.privileged_count, *(hyper.critic_layers or hyper.layers), 1
        self.critics = tuple(new_mlp(sizes, hyper.activation, rng, 0.1) for _ in range(2))
        self.moments, self.reward_moments = Moments(observations, problem.privileged_count), Moments(2)
        if start:
            self.actor.assign(start.layers)
            self.actor.layers[-1][1][self.actions :] = WARM_LOG_STD
            self.moments.freeze_as(start)
        self.targets, self.held_critics = (tuple(critic.copy() for critic in self.critics) for _ in range(2))
        self.held_actor = self.actor.copy()
        self.collector = Collector(
            problem,
            self._explore,
            self._parameters(),
            worlds=hyper.n_envs,
            steps=hyper.round,
            seed=training_seed(rng),
            stagger=hyper.stagger,
            threads=threads,
        )
        rows = look_ahead(self.collector.records, hyper.round, 1, hyper.gamma)
        tables = (np.zeros((hyper.buffer_size, *rows[name].shape[1:]), np.float32) for name in STORED)
        self.replay = Replay(*tables, self.moments.scale, np.array([0.0, 1.0, 0.0]))  # type: ignore[call-arg]
        self.collected = np.zeros(1, np.int64)
        self.prices = np.zeros(len(problem.cost_names))
        self.costs = np.zeros((hyper.buffer_size, len(self.prices)), np.float32)
        """Of each row, so that its reward can follow the prices."""
        self.picks = np.zeros((hyper.round * hyper.gradient_steps, hyper.batch_size), np.int64)
        self.noise = np.zeros((2, *self.picks.shape, self.actions), np.float32)
        self.log: dict[str, float] = {}
        self.smoothness = 0.0

        critic_side = self.critics, self.targets, self.held_actor, self.replay, self.picks, self.noise[0]
        actor_side = self.actor, self.held_critics, self.replay, self.picks, self.noise[1]
        adapts = isinstance(hyper.ent_coef, str)
        self._train_critics = bind(train_critics, *critic_side, np.zeros(CHUNK), hyper.gamma, hyper.tau, later=(0.0,))
        self._train_actor = bind(train_actor, *actor_side, np.zeros(CHUNK), adapts, later=(0.0, 0.0))

    def improve(self, progress: float) -> Tally:
        hyper, records = self.hyper, self.collector.records
        seen = self.collector.collect(self._parameters())
        self.moments.add(len(records["reward"]), *seen)
        self._remember(records)
        if self.collected[0] >= hyper.learning_starts:
            self.picks[:] = self.rng.integers(min(self.collected[0], hyper.buffer_size), size=self.picks.shape)
            self.rng.standard_normal(dtype=np.float32, out=self.noise)
            self._hold()
            rate, waits = hyper.learning_rate * (1 - progress), self.warm and progress < CRITIC_LEAD
            self.collector.together(partial(self._critic_side, rate), partial(self._actor_side, 0.0 if waits else rate))
        return Tally.of_steps(records)

    def press(self, pressure: Pressure) -> None:
        self.smoothness = pressure.smoothness
        if (change := pressure.price_list(self.collector.batch.episode.cost_names) - self.prices).any():
            self.replay.reward[:] -= self.costs @ change
            self.prices += change

    def controller(self) -> Network:
        *hidden, (weight, bias) = self.actor.layers
        layers = [*hidden, (weight[: self.actions], bias[: self.actions])]
        log_std = weight[self.actions :], bias[self.actions :]
        return Network(
            layers, activation=self.hyper.activation, squash="tanh", log_std=log_std, **self.moments.parameters()
        )

    def state(self) -> dict[str, np.ndarray]:
        arrays = {"collected": self.collected} | self.collector.state() | self.actor.state("actor")
        for i in range(2):
            arrays |= self.critics[i].state(f"critic_{i}") | {f"target_{i}": self.targets[i].weights}
        arrays |= {name: getattr(self.replay, name)[: self.collected[0]] for name in STORED}
        arrays |= {"costs": self.costs[: self.collected[0]], "prices": self.prices} if len(self.prices) else {}
        return arrays | self.moments.state("moments") | self.reward_moments.state("reward_moments")

    def close(self) -> None:
        self.collector.close()

    def _parameters(self) -> dict[str, Any]:
        return self.moments.parameters() | layer_parameters(self.actor.layers)

    def _explore(self, observation: Any, parameters: Mapping[str, Any], noise: Any) -> dict[str, Any]:
        mean, log_std = unsquashed(observation, parameters, self.hyper.activation).reshape(2, -1)
        return {"action": np.tanh(mean + np.exp(np.clip(log_std, *LOG_STD_RANGE)) * noise)}

    def _remember(self, records: Mapping[str, np.ndarray]) -> None:
        """Store the steps, and follow the rewards' scale.

        Rewards are centred (Naik et al., 2024). A terminated episode then goes on paying minus their mean for ever, so
        that the best policy stays the same, and that loss counts in the spread.
        """
        count, gamma = len(records["reward"]), self.hyper.gamma
        rows = (self.collected[0] + np.arange(count)) % self.hyper.buffer_size
        self.collected += count
        records["reward"][:] -= records["costs"] @ self.prices
        for name, values in look_ahead(records, self.hyper.round, self.hyper.n_steps, gamma).items():
            (self.costs if name == "costs" else getattr(self.replay, name))[rows] = values
        outcomes = np.array([records["reward"], records["terminated"]], float)
        self.reward_moments.add(count, outcomes.mean(axis=1), outcomes.var(axis=1))
        _, (mean, _), (variance, end_variance) = self.reward_moments.totals
        end = -mean / max(1 - gamma, 1 / self.collector.batch.episode.limit)
        spread = max(math.sqrt(variance + end_variance * (gamma * end) ** 2), 1e-3 * abs(mean)) or 1.0
        self.replay.reward_scale[:] = mean, spread, end / spread

    def _hold(self) -> None:
        """Give each side its copy of the other's networks."""
        for held, net in zip((self.held_actor, *self.held_critics), (self.actor, *self.critics), strict=True):
            held.weights[:], held.transposed[:] = net.weights, net.transposed

    def _critic_side(self, rate: float) -> None:
        self.log["value_loss"] = self._train_critics(rate)

    def _actor_side(self, rate: float) -> None:
        loss, entropy = self._train_actor(rate, self.smoothness)
        self.log.update(
            policy_loss=loss, entropy=entropy, temperature=math.exp(min(self.actor.free[0], 100)), learning_rate=rate
        )


def look_ahead(records: Mapping[str, np.ndarray], length: int, most: int, gamma: float) -> dict[str, np.ndarray]:
    """Multi-step returns (Hessel et al., 2018), cut short where an episode or a world's `length` steps end."""
    last = np.arange(len(records["reward"]))
    reward, costs, span = records["reward"].copy(), records["costs"].copy(), np.ones(len(last))
    for k in range(1, min(most, length)):
        goes_on = ((last + 1) % length > 0) & (records["ended"][last] == 0)
        last += goes_on
        reward += goes_on * gamma**k * records["reward"][last]
        costs += goes_on[:, None] * gamma**k * records["costs"][last]
        span += goes_on * gamma**k
    ends = {name: records[name][last] for name in ("following", "terminated")} | {"costs": costs}
    return {"observation": records["observation"], "action": records["action"], "reward": reward, "span": span, **ends}


@stage
def _act(
    actor: MLP, critics: tuple[MLP, MLP], replay: Replay, table: Any, rows: Any, noise: Any, log_probability: Any
) -> None:
    """Draw a = tanh(mean + std noise) for some observations, and have both critics value it."""
    actions, outputs, inputs = noise.shape[1], actor.activations[-1], critics[0].activations[0]
    load_normalized(actor, 0, 0, table, rows, replay.scale)
    load_normalized(critics[0], 0, actions, table, rows, replay.scale)
    forward(actor, len(rows))
    for i in range(len(rows)):
        total = -actions * math.log(2 * math.pi) / 2
        for j in range(actions):
            log_std = min(max(outputs[i, actions + j], LOG_STD_RANGE[0]), LOG_STD_RANGE[1])
            inputs[i, j] = action = math.tanh(outputs[i, j] + math.exp(log_std) * noise[i, j])
            total -= noise[i, j] ** 2 / 2 + log_std + math.log(1 - action * action + SQUASH_FLOOR)
        log_probability[i] = total
    _forward_both(critics, len(rows))


@stage
def _forward_both(critics: tuple[MLP, MLP], count: int) -> None:
    """Both take the inputs that lie in the first."""
    inputs, copies = critics[0].activations[0], critics[1].activations[0]
    for j in range(critics[0].shapes[0, 0]):
        for i in range(count):
            copies[i, j] = inputs[i, j]
    for critic in critics:
        forward(critic, count)


def train_critics(
    critics: tuple[MLP, MLP],
    targets: tuple[MLP, MLP],
    actor: MLP,
    replay: Replay,
    picks: Any,
    noise: Any,
    log_probability: Any,
    gamma: float,
    tau: float,
    rate: float,
) -> float:
    """Minimise mean((Q(s, a) - y)²) / 2 for each critic, where y = r + gamma (min Q'(s', a') - alpha log p(a' | s')).

    Over k steps, r is their discounted sum and gamma becomes gamma^k = 1 - (1 - gamma) span.
    Each row of `picks` is a minibatch, after which the targets Q' move `tau` of the way to the critics.
    """
    alpha, share, loss = math.exp(actor.weights[-1, -1, 0]), 1 / picks.shape[1], 0.0
    actions, inputs = noise.shape[2], critics[0].activations[0]
    for update in range(len(picks)):
        for first in range(0, picks.shape[1], CHUNK):
            rows = picks[update, first : first + CHUNK]
            _act(actor, targets, replay, replay.following, rows, noise[update, first:], log_probability)
            load_normalized(critics[0], 0, actions, replay.observation, rows, replay.scale)
            for i in range(len(rows)):
                for j in range(actions):
                    inputs[i, j] = replay.action[rows[i], j]
            _forward_both(critics, len(rows))
            for i in range(len(rows)):
                future = min(targets[0].activations[-1, i, 0], targets[1].activations[-1, i, 0])
                future = replay.reward_scale[2] if replay.terminated[rows[i]] else future - alpha * log_probability[i]
                span = replay.span[rows[i]]
                reward = (replay.reward[rows[i]] - span * replay.reward_scale[0]) / replay.reward_scale[1]
                target = reward + (1 - (1 - gamma) * span) * future
                first_error = critics[0].activations[-1, i, 0] - target
                second_error = critics[1].activations[-1, i, 0] - target
                critics[0].deltas[-1, i, 0], critics[1].deltas[-1, i, 0] = share * first_error, share * second_error
                loss += (first_error**2 + second_error**2) / 2
            for critic in critics:
                backward(critic, len(rows), 0)
        for k in range(2):
            adam(critics[k], rate, math.inf)
            blend(targets[k], critics[k], tau)
    return loss / picks.size


def train_actor(
    actor: MLP,
    critics: tuple[MLP, MLP],
    replay: Replay,
    picks: Any,
    noise: Any,
    log_probability: Any,
    adapts: bool,
    rate: float,
    smoothness: float,
) -> tuple[float, float]:
    """Minimise mean(alpha log p(a | s) - min Q(s, a)), and return it and the entropy.

    If it `adapts`, alpha rises while the entropy is below -1 for each action, and falls while it is above.
    """
    actions, outputs, deltas = noise.shape[2], actor.activations[-1], actor.deltas[-1]
    share, loss, entropy = 1 / picks.shape[1], 0.0, 0.0
    for update in range(len(picks)):
        alpha, excess = math.exp(actor.weights[-1, -1, 0]), 0.0
        for first in range(0, picks.shape[1], CHUNK):
            rows, draws = picks[update, first : first + CHUNK], noise[update, first:]
            _act(actor, critics, replay, replay.observation, rows, draws, log_probability)
            for i in range(len(rows)):
                values = critics[0].activations[-1, i, 0], critics[1].activations[-1, i, 0]
                critics[0].deltas[-1, i, 0], critics[1].deltas[-1, i, 0] = values[0] <= values[1], values[0] > values[1]
                loss, entropy = loss + alpha * log_probability[i] - min(values), entropy - log_probability[i]
                excess += actions - log_probability[i]
            for critic in critics:
                backward(critic, len(rows), actions)
            for i in range(len(rows)):
                for j in range(actions):
                    action, log_std = critics[0].activations[0, i, j], outputs[i, actions + j]
                    squash, gain = 1.0 - action * action, critics[0].deltas[0, i, j] + critics[1].deltas[0, i, j]
                    # The loss's derivative by the action before tanh.
                    slope = squash * (2 * alpha * action / (squash + SQUASH_FLOOR) - gain)
                    free = LOG_STD_RANGE[0] <= log_std <= LOG_STD_RANGE[1]
                    deltas[i, j] = share * slope
                    deltas[i, actions + j] = share * (slope * math.exp(log_std) * draws[i, j] - alpha) if free else 0.0
            backward(actor, len(rows), 0)
        if smoothness:
            add_smoothness(
                actor, replay.observation, replay.following, picks[update], replay.scale, actions, smoothness
            )
        actor.gradient[-1, -1, 0] = share * excess * adapts
        adam(actor, rate, math.inf)
    return loss / picks.size, entropy / picks.size
