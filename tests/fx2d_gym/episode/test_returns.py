"""Sums of rewards stay exact to float32, however long the episode."""

import numpy as np
import pytest
from puck import Puck

import fx2d_gym


def paying(reward):
    return type("Paid", (Puck,), {"substeps": 1, "reward": lambda self, world: reward(world)})


@pytest.mark.parametrize("steps", [1, 31, 32, 33, 1000, 1_000_000])
def test_a_rollouts_sums(steps):
    task = paying(lambda world: {"alive": 0.1, "cost": -0.003})
    task.observe = lambda self, world: 0.7
    result = fx2d_gym.rollout(task, None, 1, max_episode_steps=steps, record=["observation_moments"])
    sums = [result.returns, *result.terms.values(), *result.totals.values()]
    np.testing.assert_allclose(
        np.hstack([*map(np.ravel, sums)]), steps * np.array([0.097, 0.1, -0.003, 0.7, 0.49]), 1e-6
    )
    assert result.lengths == steps


def test_episodes_of_any_length_sum_as_float64_does_and_alike_in_any_batch():
    task = paying(lambda world: world.uniform(0, 1) ** 8 * 1000)
    task.terminated = lambda self, world: world.uniform() < 0.002
    with fx2d_gym.Rollout(task, None, 40, max_episode_steps=3000, record=["reward"]) as runner:
        runner.run(seed=99)
        result = runner.run(seed=0)
    np.testing.assert_allclose(result.returns, result.trajectories["reward"].sum(1, dtype=float), 4e-7)
    alone = [fx2d_gym.rollout(task, None, 1, seed=seed, max_episode_steps=3000).returns[0] for seed in range(8)]
    np.testing.assert_array_equal(alone, result.returns[:8])


def test_the_return_in_a_state_and_in_sb3s_info():
    task, steps = paying(lambda world: 0.1), 20_000
    env = fx2d_gym.make(task, max_episode_steps=steps)
    env.reset()
    for _ in range(steps - 1):
        env.step(np.zeros(1))
    state = env.unwrapped.get_state()
    assert state["episode.return"] == pytest.approx(0.1 * (steps - 1), rel=2e-7)
    envs = fx2d_gym.sb3.make_vec_env(task, 2, max_episode_steps=steps)
    envs.set_state(state)
    assert envs.step(np.zeros((2, 1)))[3][1]["episode"]["r"] == pytest.approx(0.1 * steps, rel=2e-7)
    envs.step(np.zeros((2, 1)))
    assert envs.get_state()["episode.return"].tolist() == [np.float32(0.1)] * 2
