"""Hopper against Hopper-v5 in MuJoCo, and Pendulum against its equation of motion."""

import gymnasium
import mujoco
import numpy as np
import pytest
from scipy import stats
from scipy.integrate import solve_ivp

import fx2d_gym


def put(world, qpos, qvel):
    torso = world.body("torso")
    torso.position, torso.angle, torso.velocity, torso.spin = qpos[:2], -qpos[2], qvel[:2], -qvel[2]
    world.motors.position, world.motors.speed = qpos[3:], qvel[3:]


def hoppers(qpos, qvel):
    ours, theirs = fx2d_gym.make("Hopper").unwrapped, gymnasium.make("Hopper-v5").unwrapped
    ours.reset(seed=0), theirs.reset(seed=0)
    theirs.set_state(np.array(qpos, float), np.array(qvel, float))
    np.testing.assert_allclose(ours.modify(put, qpos=qpos, qvel=qvel), theirs._get_obs(), atol=1e-6)
    return ours, theirs


@pytest.mark.parametrize("seed", range(3))
def test_hopper_in_the_air_follows_mujoco(seed):
    random = np.random.default_rng(seed)
    ours, theirs = hoppers([0, 5, 0, -0.8, -0.8, 0], random.uniform(-1, 1, 6))
    theirs.model.opt.timestep, theirs.frame_skip = 1e-4, 80
    assert ours.task.dt == pytest.approx(theirs.dt)
    for action in random.uniform(-0.1, 0.1, (25, 3)):
        mine, expected = ours.step(action), theirs.step(action)
        np.testing.assert_allclose(mine[0][:5], expected[0][:5], atol=0.01)
        np.testing.assert_allclose(mine[0][5:], expected[0][5:], atol=0.02)
        assert mine[2] == expected[2]
        for term, tolerance in {"reward_forward": 0.02, "reward_ctrl": 1e-9, "reward_survive": 0}.items():
            assert mine[4][term] == pytest.approx(expected[4][term], abs=tolerance)


def test_hoppers_bodies_and_limits_are_mujocos():
    ours, theirs = hoppers([1, 2, 0.1, -0.5, -1.0, 0.4], [20, 0, 0, -15, 0, 0])
    mujoco.mj_forward(theirs.model, theirs.data)
    for name in ("torso", "thigh", "leg", "foot"):
        entity, body = ours.scene.get_entity(name), theirs.model.body(name)
        expected = [*theirs.data.body(name).xipos[[0, 2]], body.mass[0], body.inertia[1]]
        np.testing.assert_allclose([*entity.pose[:2], entity.mass, entity.inertia], expected, atol=1e-6)
    limits = ours.evaluate(lambda world: np.column_stack([world.motors.lower, world.motors.upper]))
    np.testing.assert_allclose(limits, theirs.model.jnt_range[3:], atol=1e-6)


@pytest.mark.parametrize(
    ("height", "pitch", "speed", "ends"),
    [(1.3, 0.19, 0, False), (1.3, 0.21, 0, True), (1.3, -0.21, 0, True), (0.69, 0, 0, True), (3, 0, 101, True)],
)
def test_hopper_ends_as_hopper_v5_does(height, pitch, speed, ends):
    for env in hoppers([0, height, pitch, -1.5, 0, 0], [speed, 0, 0, 0, 0, 0]):
        assert env.step(np.zeros(3))[2] == ends


def test_hoppers_start_is_uniform_noise_about_standing():
    noise = fx2d_gym.make_vec("Hopper", 2000).reset(seed=0)[0] - 1.25 * np.eye(11)[0]
    assert min(stats.kstest(column, stats.uniform(-0.005, 0.01).cdf).pvalue for column in noise.T) > 0.001
    assert abs(np.corrcoef(noise.T) - np.eye(11)).max() < 0.08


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
