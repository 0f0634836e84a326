"""The DeepMind tasks against dm_control."""

from functools import cache

import numpy as np
import pytest
from scipy import stats
from standard.dm_control_originals import DMOriginal, flat
from step_errors import check_step

import fx2d_gym

TASKS = fx2d_gym.task_names("dm_control")
original = cache(DMOriginal)


@pytest.mark.parametrize("name", TASKS)
def test_the_interface_is_the_originals(name):
    theirs, ours = original(name).env, fx2d_gym.make(name, observation_type="dict").unwrapped
    model, sizes = theirs.physics.model, {key: np.prod(spec.shape) for key, spec in theirs.observation_spec().items()}
    assert [(key, np.size(part)) for key, part in ours.reset(seed=0)[0].items()] == list(sizes.items())
    assert (ours.task.dt, ours.task.max_episode_steps) == pytest.approx((theirs.control_timestep(), theirs._step_limit))
    ranges = model.actuator_ctrlrange * model.actuator_gear[:, :1]
    np.testing.assert_allclose(list(ours.task.action_ranges.values()), ranges)
    limited = [joint for joint in original(name).shared if model.joint(joint).limited]
    for joint in limited:
        limits = ours.evaluate(lambda world, joint=joint: [world.joint(joint).lower, world.joint(joint).upper])
        np.testing.assert_allclose(limits, model.joint(joint).range, atol=1e-6)


@pytest.mark.parametrize("name", TASKS)
def test_the_same_states_give_the_same_observations_and_rewards_and_a_like_step(name):
    theirs = DMOriginal(name)
    found = theirs.parity(fx2d_gym.reference_policy(name), 400)
    np.testing.assert_allclose(*found.observations, atol=2e-5)
    np.testing.assert_allclose(*found.rewards, atol=2e-5)
    assert np.ptp(found.rewards.theirs) > 0.01
    check_step(theirs.task, theirs.physics.model.ptr, found, theirs.task.lead > 0 or theirs.domain == "reacher")


@pytest.mark.parametrize("name", TASKS)
def test_the_start_has_the_originals_distribution(name):
    theirs, envs = DMOriginal(name).env, fx2d_gym.make_vec(name, 2000, threads=1).unwrapped
    kept = [not each.startswith("touch") for each in envs.observation_names]
    expected = np.array([flat(theirs.reset().observation) for _ in range(200)])[:, kept]
    starts, varies = envs.reset(seed=0)[0][:, kept], np.ptp(expected, axis=0) > 1e-9
    np.testing.assert_allclose(starts[:, ~varies] - expected[0, ~varies], 0, atol=1e-6)
    starts, expected = starts[:, varies], expected[:, varies]
    if name == "DMCheetahRun":  # which matches only the mean and covariance
        assert (abs(starts.mean(0) - expected.mean(0)) < 0.25 * expected.std(0)).all()
        np.testing.assert_allclose(starts.std(0), expected.std(0), rtol=0.3)
    else:
        assert stats.ks_2samp(starts, expected, method="asymp").pvalue.min() > 1e-4
    np.testing.assert_allclose(np.corrcoef(starts.T), np.corrcoef(expected.T), atol=0.3)


@pytest.mark.parametrize("name", ["DMBallInCupCatch", "DMFingerSpin"])
def test_no_start_is_in_contact(name):
    theirs, envs = original(name), fx2d_gym.make_vec(name, 500, threads=1).unwrapped
    envs.reset(seed=0)
    starts, gaps = envs.evaluate(theirs.our_state), []
    for qpos, qvel in zip(starts["qpos"], starts["qvel"], strict=True):
        theirs.set_their_state(qpos, qvel)
        gaps += theirs.physics.data.contact.dist.tolist()
    assert min(gaps, default=0.0) >= 0


@pytest.mark.parametrize(("name", "factor"), [("DMFingerSpin", 2.5), ("DMHopperStand", 1.5)])
def test_touch_follows_the_originals(name, factor):
    theirs = DMOriginal(name)
    steps = theirs.visit(fx2d_gym.reference_policy(name), 600)
    ours, expected = theirs.repeat(steps)[1][:, -2:], steps.observations[:, -2:]
    assert ((ours > 0) == (expected > 0)).mean() > 0.85
    both = (ours > 0) & (expected > 0)
    assert both.sum() > 30
    assert np.median(abs(ours - expected)[both]) < np.log(factor)


def test_a_state_from_when_the_tasks_had_hints_still_loads():
    env = fx2d_gym.make("DMHopperHop").unwrapped
    env.reset(seed=0)
    state, retired = env.get_state(), ("ranges.hint[0]", "ranges.hint[1]", "drawn.hint", "drawn.stand_height")
    env.reset(seed=1)
    env.set_state(fx2d_gym.State(state.task, (*retired, *state.names), np.append(np.ones(4), state.values)))
    assert env.get_state() == state
