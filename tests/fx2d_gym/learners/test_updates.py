"""The compiled networks against torch's autograd, and whole updates against Stable-Baselines3's."""

import math
from contextlib import closing

import numpy as np
import pytest
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.type_aliases import ReplayBufferSamples
from torch import nn

import fx2d_gym
from fx2d_gym.learners import mlp
from fx2d_gym.learners.hyperparameters import PPO, SAC
from fx2d_gym.learners.ppo import ProximalPolicyOptimization
from fx2d_gym.learners.sac import SoftActorCritic, look_ahead
from fx2d_gym.learners.soap import Part
from fx2d_gym.rollouts.problem import Problem

ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh}
ADAM = {"betas": mlp.BETAS, "eps": mlp.EPSILON}


def linear_layers(*modules):
    return [layer for module in modules for layer in module.modules() if isinstance(layer, nn.Linear)]


def pairs(layers, grad=False):
    return [[(p.grad if grad else p).detach().numpy().copy() for p in (layer.weight, layer.bias)] for layer in layers]


def load(layers, values):
    for layer, (weight, bias) in zip(layers, values, strict=True):
        layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})


def assert_same(ours, theirs, atol):
    for our_layer, their_layer in zip(ours, theirs, strict=True):
        for a, b in zip(our_layer, their_layer, strict=True):
            np.testing.assert_allclose(a, b, atol=atol, rtol=0)


def pass_through(net, count, wanted_inputs, rate, max_norm):
    mlp.forward(net, count)
    mlp.backward(net, count, wanted_inputs)
    if rate:
        mlp.adam(net, rate, max_norm)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(
    ("sizes", "count"), [((11, 64, 64, 3), 64), ((1, 1), 1), ((70, 5, 33, 14, 17), 37), ((3, 100, 9), 6)]
)
def test_outputs_gradients_and_clipped_adam_steps_are_those_of_torch(sizes, count, activation):
    rng = np.random.default_rng(0)
    net = mlp.new_mlp(sizes, activation, rng, 1.0)
    net.assign([(weight, rng.normal(0, 0.3, len(bias))) for weight, bias in net.layers])
    layers = [nn.Linear(n, m) for n, m in net.shapes[:-1]]
    load(layers, net.layers)
    model = nn.Sequential(*[part for layer in layers for part in (layer, ACTIVATIONS[activation]())][:-1])
    optimizer, run = (
        torch.optim.Adam(model.parameters(), 0.01, **ADAM),
        mlp.bind(pass_through, net, later=(0, 0, 0.0, 0.0)),
    )
    for max_norm in (math.inf, 0.5, 1e3):
        x, delta = (rng.standard_normal((count, size), np.float32) for size in (sizes[0], sizes[-1]))
        net.activations[0, :count, : sizes[0]], net.deltas[-1, :count, : sizes[-1]] = x, delta
        optimizer.zero_grad()
        (y := model(x := torch.tensor(x, requires_grad=True))).backward(torch.tensor(delta))

        run(count, sizes[0], 0.0, 0.0)
        np.testing.assert_allclose(net.activations[-1, :count, : sizes[-1]], y.detach(), atol=2e-5)
        np.testing.assert_allclose(net.deltas[0, :count, : sizes[0]], x.grad, atol=2e-5)
        assert not net.gradient.any()
        run(count, 0, 0.0, 0.0)
        assert_same(net._replace(weights=net.gradient).layers, pairs(layers, grad=True), 1e-4)
        run(0, 0, 0.01, max_norm)
        nn.utils.clip_grad_norm_(model.parameters(), max_norm)
        optimizer.step()
        assert_same(net.layers, pairs(layers), 2e-5)


def descend(net, rate):
    mlp.adam(net, rate, math.inf)


def test_soap_is_adam_in_the_gradients_eigenbases():
    rng, (n, m) = np.random.default_rng(0), (7, 5)
    net = mlp.new_mlp((n, m), "relu", rng, 1.0, soap=True)
    left, right = (np.linalg.qr(rng.normal(size=(size, size)))[0] for size in (n, m))
    scales, step = np.outer(0.5 ** np.arange(n), 0.5 ** np.arange(m)), mlp.bind(descend, net, later=(0.0,))
    for _ in range(1000):
        net.gradient[0, :n, :m] = left @ (scales * rng.normal(size=(n, m))) @ right.T
        step(0.0)
    ours = [net.bases[0, side, Part.COLUMNS, :size, :size].astype(float) for side, size in enumerate((n, m))]
    for found, true in zip(ours, (left, right), strict=True):
        np.testing.assert_allclose(found.T @ found, np.eye(len(true)), atol=1e-3)
        assert abs(np.diag(found.T @ true))[:3].min() > 0.95
    # With no moments, Adam's step is the rate times the gradient's sign.
    net.moments[:], net.updates[:], before = 0, 0, net.layers[0][0].T.copy()
    signs = rng.choice([-1.0, 1.0], (n, m))
    net.gradient[0, :n, :m] = ours[0] @ (signs * rng.uniform(1, 100, (n, m))) @ ours[1].T
    step(0.01)
    np.testing.assert_allclose(before - net.layers[0][0].T, 0.01 * ours[0] @ signs @ ours[1].T, atol=1e-5)


def normalized(observations, scale):
    return np.clip((observations - scale[0]) / scale[1], -scale[2], scale[2])


def spaces(worlds):
    return fx2d_gym.sb3.VecEnv("Hopper", worlds)


@pytest.mark.filterwarnings("ignore:You have specified a mini-batch size")
@pytest.mark.parametrize(("activation", "target_kl"), [("relu", None), ("tanh", None), ("tanh", 0.003)])
def test_a_round_of_ppo_is_that_of_stable_baselines(activation, target_kl, monkeypatch):
    # SB3 clips the two networks' gradients as one, so the clip is left out here. The last minibatch is a short one.
    shared = {"n_steps": 25, "batch_size": 150, "n_epochs": 3, "gamma": 0.97, "gae_lambda": 0.9, "ent_coef": 0.01}
    shared |= {"learning_rate": 3e-3, "max_grad_norm": 1e9, "target_kl": target_kl}
    hyper, rng = (
        PPO(n_envs=16, optimizer="adam", bound_coef=0.0, layers=(32, 20), activation=activation, **shared),
        np.random.default_rng(0),
    )
    problem = Problem("Hopper", {"max_episode_steps": 30, "control_mode": "effort"})
    with closing(ProximalPolicyOptimization(problem, hyper, rng, 1)) as ours:
        for progress in (0.0, 0.1, 0.2):
            ours.improve(progress)
        ours.collector.collect(ours._parameters())
    steps, rate = ours.steps, hyper.learning_rate
    steps.value_scale[:] = 0.0, 1.0
    for net in ours.actor, ours.critic:
        net.moments[:] = net.updates[:] = 0

    network = {"net_arch": [32, 20], "activation_fn": ACTIVATIONS[activation], "optimizer_kwargs": ADAM}
    model = sb3.PPO("MlpPolicy", spaces(16), policy_kwargs=network, device="cpu", **shared)
    model.set_logger(Logger(None, []))
    policy, buffer = model.policy, model.rollout_buffer
    actor = linear_layers(policy.mlp_extractor.policy_net, policy.action_net)
    critic = linear_layers(policy.mlp_extractor.value_net, policy.value_net)
    load(actor, ours.actor.layers)
    load(critic, ours.critic.layers)
    policy.log_std.data[:] = torch.tensor(ours.actor.free)
    seen, following = (torch.tensor(normalized(rows, steps.scale)) for rows in (steps.observation, steps.following))
    with torch.no_grad():
        values, log_probabilities, _ = policy.evaluate_actions(seen, torch.tensor(steps.action))
        later = policy.predict_values(following)[:, 0]
    timed_out = steps.ended * (1 - steps.terminated)
    assert timed_out.any() and steps.terminated.any()
    rewards, starts = steps.reward + hyper.gamma * timed_out * later.numpy(), np.roll(steps.ended, 1)
    for t in range(25):
        buffer.add(*(rows[t::25] for rows in (seen.numpy(), steps.action, rewards, starts, values, log_probabilities)))
    buffer.compute_returns_and_advantage(later[24::25], steps.ended[24::25])
    orders = iter(ours.order)
    monkeypatch.setattr(np.random, "permutation", lambda size: next(orders))
    before = pairs(actor)
    model.train()

    ours.collector.together(*ours._estimates)
    np.testing.assert_allclose(steps.advantage, buffer.advantages[:, 0], atol=1e-4)
    ours._actor_side(rate)
    assert abs(before[0][0] - pairs(actor)[0][0]).max() > rate / 2
    assert (ours.actor.updates[0] < 9) == (target_kl is not None)
    assert_same([*ours.actor.layers, [ours.actor.free]], [*pairs(actor), [policy.log_std.detach()]], 2e-5)
    if target_kl is None:  # SB3's stop ends the critic's training too
        ours._critic_side(rate)
        assert_same(ours.critic.layers, pairs(critic), 2e-5)


def test_rescaling_the_critic_changes_no_value():
    with closing(ProximalPolicyOptimization(Problem("Hopper", {}), PPO(), np.random.default_rng(0), 1)) as ours:
        ours.improve(0.0)
        ours.improve(0.1)
        ours.collector.together(*ours._estimates)
        before, scale = ours.steps.value.copy(), ours.steps.value_scale.copy()
        ours._rescale_values(5 * before + 20)
        ours.collector.together(*ours._estimates)
    assert (ours.steps.value_scale > 1.5 * scale).all()
    np.testing.assert_allclose(ours.steps.value, before, atol=1e-4 * before.std() + 1e-5 * abs(before).max())


@pytest.mark.parametrize("ent_coef", ["auto_0.3", 0.2])
def test_updates_of_sac_are_those_of_stable_baselines(ent_coef, monkeypatch):
    shared = {"batch_size": 100, "gamma": 0.97, "tau": 0.05, "ent_coef": ent_coef, "learning_rate": 3e-3}
    hyper = SAC(
        n_envs=16, train_freq=1, gradient_steps=1, layers=(32, 20), buffer_size=2000, learning_starts=10**6, **shared
    )
    rng = np.random.default_rng(0)
    with closing(SoftActorCritic(Problem("Hopper", {"control_mode": "effort"}), hyper, rng, 1)) as ours:
        for _ in range(150):
            ours.improve(0.0)
    replay = ours.replay
    replay.reward_scale[:] = 0.0, 1.0, 0.0
    assert replay.terminated.mean() > 0.01

    network = {"net_arch": [32, 20], "optimizer_kwargs": ADAM}
    model = sb3.SAC("MlpPolicy", spaces(1), buffer_size=1, policy_kwargs=network, device="cpu", **shared)
    model.set_logger(Logger(None, []))
    if model.ent_coef_optimizer:
        model.ent_coef_optimizer.param_groups[0].update(ADAM)

    def as_actor():
        *hidden, (weight, bias) = ours.actor.layers
        return [*hidden, (weight[:3], bias[:3]), (weight[3:], bias[3:])]

    def as_critics(nets):  # SB3's take the action last
        return [(np.roll(w, -3 * (i == 0), 1), b) for net in nets for i, (w, b) in enumerate(net.layers)]

    actor, critics, targets = map(linear_layers, (model.actor, model.critic, model.critic_target))
    load(actor, as_actor())
    load(critics, as_critics(ours.critics))
    load(targets, as_critics(ours.targets))
    for _ in range(4):
        ours.picks[:], ours.noise[:] = rng.integers(2000, size=100), rng.standard_normal(ours.noise.shape)
        rows, draws = ours.picks[0], iter(torch.tensor(ours.noise[::-1, 0].copy()))
        seen, following = (normalized(table[rows], replay.scale) for table in (replay.observation, replay.following))
        batch = seen, replay.action[rows], following, replay.terminated[rows, None], replay.reward[rows, None]
        samples = ReplayBufferSamples(*map(torch.tensor, batch))
        monkeypatch.setattr(model.replay_buffer, "sample", lambda *_, samples=samples, **__: samples)
        monkeypatch.setattr(torch.distributions.normal, "_standard_normal", lambda *_, draws=draws, **__: next(draws))
        model.train(1, 100)
        # In SB3's order, the actor meets critics that have already taken their step.
        ours._hold()
        ours._critic_side(hyper.learning_rate)
        ours._hold()
        ours._actor_side(hyper.learning_rate)

    assert_same(as_actor(), pairs(actor), 3e-5)
    assert_same(as_critics(ours.critics), pairs(critics), 3e-5)
    assert_same(as_critics(ours.targets), pairs(targets), 3e-5)
    temperature = model.log_ent_coef.exp().item() if model.ent_coef_optimizer else ent_coef
    assert ours.log["temperature"] == pytest.approx(temperature, rel=1e-5)


def test_a_target_of_sac_sums_rewards_until_the_episode_or_the_round_ends():
    steps = np.arange(10, dtype=np.float32)  # two worlds, of five steps each
    records = {"observation": steps, "action": -steps, "following": steps + 1, "reward": 10**steps}
    records["costs"] = np.outer(records["reward"], [1, 2])
    rows = look_ahead(records | {"terminated": steps == 1, "ended": (steps == 1) | (steps == 8)}, 5, 3, 0.5)
    counts = np.array([2, 1, 3, 2, 1, 3, 3, 2, 1, 1])
    np.testing.assert_array_equal(rows["following"], steps + counts)
    np.testing.assert_array_equal(rows["terminated"], steps < 2)
    np.testing.assert_allclose(rows["reward"], 10**steps * np.array([1, 6, 31])[counts - 1], rtol=1e-6)
    np.testing.assert_allclose(rows["costs"], np.outer(rows["reward"], [1, 2]), rtol=1e-6)
    np.testing.assert_allclose(1 - 0.5 * rows["span"], 0.5**counts)
