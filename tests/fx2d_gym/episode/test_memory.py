"""The option `memory`: a bank of low-pass filters on the observations and the actions."""

import numpy as np
import pytest
from scipy.signal import lfilter

import fx2d_gym


@pytest.mark.parametrize("history", [1, 3])
def test_the_bands_are_differences_of_first_order_filters(history):
    plain, env = fx2d_gym.make("Pendulum"), fx2d_gym.make("Pendulum", memory=1.0, history=history)
    dt, actions = env.unwrapped.task.dt, np.random.default_rng(0).uniform(-1, 1, (60, 1)).astype(np.float32)
    env.reset(seed=1)
    env.step(actions[0])  # which the next episode must forget
    present, seen = (np.array([e.reset(seed=0)[0], *(e.step(a)[0] for a in actions[:-1])]) for e in (plain, env))
    inputs, start = np.hstack([actions, present]), np.hstack([0.0, present[0]])
    levels = [np.hstack([0 * actions, present])]
    for time_constant in (each for each in 4.0 ** np.arange(-5, 1) if each >= dt):
        kept = np.exp(-dt / time_constant)
        levels.append(start + lfilter([0, 1 - kept], [1, -kept], inputs - start, axis=0))
    bands = np.hstack(-np.diff(levels, axis=0))
    assert seen.shape[1] == history * len(start) - 1 + bands.shape[1]
    np.testing.assert_allclose(seen[:, -bands.shape[1] :], bands, atol=1e-4)


def test_a_policy_keeps_its_memory_and_refuses_another(tmp_path):
    fx2d_gym.train("Pendulum", steps=10_000, memory=0.5, out=tmp_path)
    policy = fx2d_gym.load_policy(tmp_path)
    assert policy.interface.options["memory"] == 0.5
    assert np.isfinite(fx2d_gym.rollout("Pendulum", policy).returns).all()
    with pytest.raises(ValueError, match=r"memory=0\.5"):
        fx2d_gym.rollout("Pendulum", policy, memory=0.6)


@pytest.mark.parametrize("memory", [-1, np.nan, 1e9, "1", True])
def test_a_memory_must_be_a_time(memory):
    with pytest.raises(ValueError, match="memory must be"):
        fx2d_gym.make("Pendulum", memory=memory)
