"""Pendulum against its equation of motion, and the reward of Pendulum-v1."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import fx2d_gym


def test_pendulum_follows_its_equation_and_pays_as_pendulum_v1_does():
    env = fx2d_gym.make("Pendulum")
    for seed in range(8):
        _, _, speed, angle = env.reset(seed=seed)[0]
        exact = [angle, speed]
        for action in np.random.default_rng(seed).uniform(-1, 1, 20):
            (cos, sin, speed, angle), reward, *_ = env.step([action])
            motion = solve_ivp(
                lambda _, y, u=2 * action: [y[1], 15 * np.sin(y[0]) + 3 * u], (0, 0.05), exact, rtol=1e-9
            )
            exact = motion.y[:, -1]
            assert reward == pytest.approx(-(angle**2 + 0.1 * speed**2 + 0.001 * (2 * action) ** 2), rel=1e-5)
        np.testing.assert_allclose([cos, sin], [np.cos(exact[0]), np.sin(exact[0])], atol=0.05)
