"""The standard tasks from Gymnasium against their originals. Box2D's two need the `bench` extra."""

from importlib.util import find_spec
from unittest.mock import Mock, patch

import numpy as np
import pytest
from scipy import stats
from standard.gymnasium_originals import original
from step_errors import SMOOTH, check_step

import fx2d_gym

needs_box2d = pytest.mark.skipif(not find_spec("Box2D"), reason="Box2D is not installed")
RUNNERS = ["GymHopper", "GymWalker2d", "GymHalfCheetah"]
MUJOCO = ["InvertedPendulum", "InvertedDoublePendulum", "Swimmer", *RUNNERS]
LANDER, WALKER = (pytest.param(name, marks=needs_box2d) for name in ("LunarLanderContinuous", "BipedalWalker"))
REWARD_ROUNDING = 3e-4  # ten of float32's steps at 400, which the lander's potential reaches


@pytest.mark.parametrize("name", [*MUJOCO, LANDER, WALKER])
def test_limits_observations_rewards_and_one_step_are_the_originals(name):
    theirs, kind = original(name), fx2d_gym.find_task(name)
    spec, found = theirs.wrapped.spec, theirs.parity(fx2d_gym.reference_policy(name), 150)
    assert (kind.max_episode_steps, kind.solved) == (spec.max_episode_steps, spec.reward_threshold)
    np.testing.assert_allclose(*found.observations, atol=1e-5)
    np.testing.assert_allclose(*found.rewards, atol=REWARD_ROUNDING)
    if name in MUJOCO:
        check_step(theirs.task, theirs.env.model, found)
    if name == "BipedalWalker":  # Only a guard against change. Its limits follow Box2D's long steps, so none converges.
        error, change = (abs(each - found.stepped.theirs).mean() for each in (found.stepped.ours, found.velocities))
        assert error < 0.6 * change


@needs_box2d
def test_the_landers_step_is_that_of_box2d_with_short_steps():
    theirs, parts = original("LunarLanderContinuous"), 20
    whole_step = theirs.step

    def step(action):
        world = theirs.env.world
        if isinstance(world, Mock):  # a replay, with no physics
            return whole_step(action)
        fine = Mock(wraps=world, Step=lambda dt, *sweeps: [world.Step(dt / parts, *sweeps) for _ in range(parts)])
        with patch.object(theirs.env, "world", fine):
            return whole_step(action)

    theirs.step = step
    found = theirs.parity(fx2d_gym.reference_policy(theirs.name), 150)
    error, change = (np.abs(each - found.stepped.theirs).mean(1) for each in (found.stepped.ours, found.velocities))
    flying = ~found.observations.ours[:, 6:].any(1)
    assert error[flying].mean() < SMOOTH * change[flying].mean()
    assert error[~flying].mean() < 0.08  # at rest nothing changes, so this is the solver's tolerance, in m/s


@pytest.mark.parametrize("name", [*MUJOCO[:2], *RUNNERS[:2], LANDER, WALKER])
def test_a_failure_ends_and_pays_as_in_the_original(name):
    theirs, agent = original(name), fx2d_gym.reference_policy(name)
    weight, bias = agent.layers[-1]
    pushing = fx2d_gym.Network([(np.zeros((len(bias), agent.inputs)), -np.ones(len(weight)))])
    found = theirs.parity(pushing, 100)
    np.testing.assert_allclose(*found.rewards, atol=REWARD_ROUNDING)
    lengths = fx2d_gym.rollout(name, pushing, 16, threads=1).lengths
    assert lengths.mean() == pytest.approx(np.mean([length(theirs, pushing, seed) for seed in range(16)]), rel=0.2)


def length(theirs, policy, seed):
    observation, ended, steps = theirs.wrapped.reset(seed=seed)[0], False, 0
    while not ended:
        (observation, _, ended), steps = theirs.step(policy.predict(observation)[0]), steps + 1
    return steps


@pytest.mark.parametrize("name", [*MUJOCO, LANDER])
def test_the_start_has_the_originals_distribution(name):
    env = original(name).wrapped
    expected = np.array([env.reset(seed=seed)[0] for seed in range(500)])
    assert stats.ks_2samp(fx2d_gym.make_vec(name, 500).reset(seed=0)[0], expected).pvalue.min() > 1e-4


@pytest.mark.parametrize("name", [LANDER, WALKER])
def test_the_ground_has_the_originals_distribution(name):
    theirs, envs = original(name), fx2d_gym.make_vec(name, 150).unwrapped
    expected = np.array([theirs.wrapped.reset(seed=seed) and theirs.heights() for seed in range(150)])
    envs.reset(seed=0)
    heights = envs.evaluate(lambda world: world.terrain("ground").heights + world.body("ground").y)
    np.testing.assert_allclose(heights.mean(0), expected.mean(0), atol=1e-5 + 0.5 * expected.std(0).max())
    np.testing.assert_array_equal(heights.std(0) < 1e-5, expected.std(0) < 1e-5)
    for measure in np.std, lambda each: np.diff(each).std(), lambda each: np.mean(np.diff(each) == 0):
        assert measure(heights) == pytest.approx(measure(expected), rel=0.1)


@pytest.mark.parametrize("side", [-1.0, 1.0])
def test_the_cart_feels_the_end_of_the_rail_as_in_mujoco(side):
    theirs, env = original("InvertedDoublePendulum"), fx2d_gym.make("InvertedDoublePendulum").unwrapped
    state = {"positions": np.array([0.991 * side, 0.0, 0.0]), "velocities": np.zeros(3)}
    env.reset(seed=0), env.modify(theirs.place, **state)
    theirs.start(0), theirs.env.set_state(*state.values())
    assert env.step([0.2 * side])[0][-1] == theirs.step(np.array([0.2 * side]))[0][-1] == -10 * side


def test_the_stored_lander_comes_to_rest_and_an_idle_one_crashes():
    name = "LunarLanderContinuous"
    assert np.median(fx2d_gym.rollout(name, fx2d_gym.reference_policy(name), 16).terms["end"]) == 100
    assert (fx2d_gym.rollout(name, None, 16).terms["end"] == -100).all()


def test_the_walkers_action_sets_a_speed_by_its_sign_and_a_torque_by_its_size():
    def lift(world):
        world.body("hull").y += 20.0
        world.motors.lower, world.motors.upper = -10.0, 10.0

    envs = fx2d_gym.make_vec("BipedalWalker", 2, motor_strength=0.5).unwrapped
    envs.reset(seed=0), envs.modify(lift)
    for _ in range(10):
        envs.step([[1.0, -1.0, -1.0, 1.0], [0.01, -0.01, -0.01, 0.01]])
    speeds, efforts = envs.evaluate(lambda world: [world.motors.speed, world.motors.effort]).swapaxes(0, 1)
    np.testing.assert_allclose(speeds[0], [4, -6, -4, 6], atol=0.1)
    np.testing.assert_allclose(efforts[1], [0.4, -0.4, -0.4, 0.4], rtol=1e-4)
