"""Noise, bias and resolution by name, and a task's own conditions."""

import numpy as np
import pytest
from puck import Puck
from scipy import stats

import fx2d_gym
from fx2d_sim.trace.errors import TraceError

WORLDS = 400


class Gauges(Puck):
    def observe(self, world):
        return {"x": world.joint("rail").position, "levels": np.array([0.26, -0.26, 7.0])}


class Rig(Gauges):
    conditions = {"observation_resolution": {"levels": 0.5}, "action_delay": 0.5}


def readings(task=Gauges, steps=5, **options):
    envs = fx2d_gym.make_vec(task, WORLDS, **options)
    first = envs.reset(seed=0)[0]
    return envs, np.array([first, *(envs.step(np.zeros((WORLDS, 1)))[0] for _ in range(steps))])


def test_noise_goes_to_the_observation_or_the_element_that_is_named():
    errors = readings(observation_noise={"levels_1": 0.5, "levels": 0.1})[1] - readings()[1]
    np.testing.assert_allclose(errors.std(axis=(0, 1)), [0, 0.1, 0.5, 0.1], rtol=0.05)


def test_a_bias_lasts_an_episode_and_is_each_elements_own():
    envs, seen = readings(observation_bias={"levels": (-1, 1), "x": np.arange(WORLDS)})
    errors = seen - readings()[1]
    assert not np.ptp(errors, axis=0).any()
    np.testing.assert_array_equal(errors[0, :, 0], np.arange(WORLDS))
    assert stats.kstest(errors[0, :, 1:].ravel(), "uniform", (-1, 2)).pvalue > 0.01
    assert abs(np.corrcoef(errors[0, :, 1], errors[0, :, 2])[0, 1]) < 0.15
    envs.set_ranges(observation_bias={"x": -3})
    following = envs.reset()[0]
    assert (following[:, 0] == -3).all() and (following[:, 1] != seen[0, :, 1]).all()
    with pytest.raises(ValueError, match=r"observation_bias\.levels_0"):
        envs.set_ranges(observation_bias={"levels_0": 1})


def test_resolution_rounds_after_bias_and_noise():
    steps = np.where(np.arange(WORLDS) % 2, 0.5, 0)
    seen = readings(observation_resolution=steps, observation_bias={"x": 0.8})[1]
    np.testing.assert_allclose(seen[0, :2], [[0.8, 0.26, -0.26, 7], [1, 0.5, -0.5, 7]])
    noisy = readings(observation_resolution=0.25, observation_noise=1)[1]
    assert not (noisy % 0.25).any()
    np.testing.assert_allclose(noisy.mean(axis=(0, 1)), [0, 0.26, -0.26, 7], atol=0.07)


def test_a_task_declares_defaults_that_a_keyword_replaces():
    def first_step(**options):
        env = fx2d_gym.make(Rig, substeps=8, **options)
        env.reset(seed=0)
        return env.step([1.0])[0]

    np.testing.assert_allclose(first_step(), [25 * 0.05**2, 0.5, -0.5, 7], rtol=1e-5)
    np.testing.assert_allclose(first_step(action_delay=0, observation_resolution=0), [0.25, 0.26, -0.26, 7], rtol=1e-5)
    assert first_step(pixels=16).shape == (16, 16, 3)
    with pytest.raises(TraceError, match="action_delay"):
        first_step(conditions={"action_dealy": 1})
