import os
import signal
import threading

import numpy as np
import pytest
from puck import Puck

import fx2d_gym
from fx2d_gym import Policy, Predictor, Rollout, rollout

RANDOM = np.random.default_rng(0)
LAYERS = {"w0": RANDOM.normal(0, 0.2, (8, 11)), "b0": RANDOM.normal(0, 0.1, 8), "w1": RANDOM.normal(0, 0.2, (3, 8))}


def network(seen, layers, memory):
    return layers.w1 @ np.tanh(layers.w0 @ seen.vector + layers.b0)


def counting(seen, parameters, memory):
    memory["count"] = memory.get("count", 2.0) + 1
    return memory["count"] / 100


def test_a_rollout_is_the_first_episode_of_an_env():
    options = {"observation_noise": 0.01, "observation_delay": 1, "mass": (0.9, 1.1)}
    policy, record = Policy(network, LAYERS), ["observation", "action", "reward", "observation_moments"]
    result = rollout("Hopper", policy, 20, seed=4, record=record, **options)
    env, predictor = fx2d_gym.make("Hopper", **options), Predictor("Hopper", policy)
    observation, steps, terminated = env.reset(seed=4 + 19)[0], [], False
    while not terminated:
        action = predictor.predict(observation)[0]
        following, reward, terminated, _, info = env.step(action)
        steps.append((observation, action, reward, info["reward_forward"]))
        observation = following
    observations, actions, rewards, forward = map(np.array, zip(*steps, strict=True))
    assert (result.lengths[19], result.terminated[19], result.diverged[19]) == (len(steps), True, False)
    for name, expected in {"observation": observations, "action": actions, "reward": rewards}.items():
        np.testing.assert_array_equal(result.trajectories[name][19, : len(steps)], expected)
        assert not result.trajectories[name][19, len(steps) :].any()
    np.testing.assert_allclose([result.returns[19], result.terms["forward"][19]], [rewards.sum(), forward.sum()], 1e-5)
    np.testing.assert_allclose(result.totals["observation_squared"][19], (observations**2).sum(0), rtol=1e-5)
    hidden = np.tanh(observations @ LAYERS["w0"].T + LAYERS["b0"])
    np.testing.assert_allclose(actions, np.clip(hidden @ LAYERS["w1"].T, -1, 1), atol=1e-6)


def test_every_kind_of_policy_gives_the_same_episodes():
    policy = Policy(network, LAYERS)
    expected, predictor = rollout("Hopper", policy, 20, steps=50, record="action"), Predictor("Hopper", policy)
    for other in (expected.trajectories["action"], predictor, lambda seen: predictor.predict(seen)[0]):
        result = rollout("Hopper", other, 20, steps=50)
        np.testing.assert_equal((result.returns, result.lengths), (expected.returns, expected.lengths))


def test_parameters_per_world_match_shared_ones_and_runs_do_not_leak():
    weights = RANDOM.normal(0, 0.2, (20, 8, 11))
    with Rollout("Hopper", Policy(network, LAYERS), 20, varying=["w0"]) as varied:
        returns = varied.run(np.full(20, 3), per_world={"w0": weights}).returns
        shared = Rollout("Hopper", Policy(network, LAYERS), 2)
        assert [shared.run(3, parameters={"w0": w}).returns[0] for w in weights] == returns.tolist()
        assert varied.run(3).returns[0] == shared.run(3).returns[0]


def test_memory_starts_afresh_with_each_episode():
    runner = Rollout(Puck, Policy(counting), 2, steps=3)
    for _ in range(2):
        np.testing.assert_allclose(runner.run().terms["force"], 3 + 4 + 5, rtol=1e-6)
    predictor, seen = Predictor(Puck, Policy(counting)), np.zeros((2, 3))
    _, state = predictor.predict(seen)
    np.testing.assert_allclose(predictor.predict(seen, episode_start=[True, False])[0], [[0.03], [0.04]])
    np.testing.assert_allclose(predictor.predict(seen, state)[0], [[0.04], [0.04]])


def test_the_tasks_controller_with_a_gain_per_world():
    result = rollout(Puck, "controller", per_world={"p": [1.0, 2.0, 3.0]}, steps=1, record=["effort", "pose"])
    np.testing.assert_allclose(result.trajectories["effort"][:, 0, 0], [1, 2, 3], rtol=1e-6)
    assert result.trajectories["pose"].shape == (3, 1, 1, 3)
    assert rollout(Puck, "controller", steps=1, controller_gains={"p": 7}).terms["force"] == pytest.approx(7)
    with pytest.raises(ValueError, match="control_mode='effort'"):
        rollout(Puck, "controller", control_mode="position")


def test_starting_from_a_state_and_then_from_a_reset_again():
    env = fx2d_gym.make(Puck, mass=2.0)
    env.reset()
    for _ in range(48):
        env.step([0.5])
    runner = Rollout(Puck, np.ones((5, 1)), 2, record={"speed": lambda world: world.joint("rail").speed}, mass=1.0)
    result = runner.run(start=env.unwrapped.get_state(), actions=-np.ones((5, 1)))
    np.testing.assert_allclose(result.trajectories["speed"], [[57.5, 55, 0, 0, 0]] * 2, rtol=1e-4)
    np.testing.assert_allclose(runner.run().trajectories["speed"], [[5, 10, 15, 20, 25]] * 2, rtol=1e-5)


def test_a_policy_that_gives_nan_diverges_with_a_finite_score():
    result = rollout(Puck, Policy(lambda seen, *_: np.sqrt(0.25 - seen.time)), 2, record=["action", "pose"])
    assert result.diverged.all()
    assert result.lengths.tolist() == [4, 4]
    assert all(np.isfinite(values).all() for values in (result.returns, *result.trajectories.values()))


def test_ctrl_c_stops_a_long_rollout():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
    runner = Rollout(Puck, None, 4096, max_episode_steps=10**7)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        runner.run()


@pytest.mark.parametrize(
    ("policy", "settings", "message"),
    [
        (np.zeros((5, 2)), {}, "shape"),
        (np.full((5, 1), np.nan), {}, "NaN"),
        (lambda seen: np.zeros(7), {}, "shape"),
        ("controller", {"action_type": "residual"}, "already inside"),
        ("controller", {"parameters": {"bais": 1}}, "did you mean 'bias'"),
        ("controller", {"per_world": {"p": np.ones((2, 2))}}, "shape"),
        (None, {"record": "actions"}, "did you mean 'action'"),
        (Policy(lambda seen, *_: seen.vector), {}, "must return 1 actions"),
    ],
)
def test_mistakes_are_named(policy, settings, message):
    with pytest.raises(ValueError, match=message):
        rollout(Puck, policy, **settings)


def test_trajectories_too_large_for_memory_are_refused():
    with pytest.raises(MemoryError, match="GB"):
        rollout(Puck, None, 10_000, max_episode_steps=10**7, record="observation")
