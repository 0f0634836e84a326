"""PushT against closed forms, shapely, and a recording of gym-pusht whose `credit` names its source."""

import numpy as np
import pytest
import shapely
from scipy.stats import ks_2samp
from shapely.affinity import rotate, translate
from standard.pusht import RECORDING, Placed, replay

import fx2d_gym

RECORDED = dict(np.load(RECORDING))
GOAL = np.array([256, 256, np.pi / 4])


@pytest.fixture(scope="module")
def env():
    return fx2d_gym.make(Placed)


def hold(env, pose):
    """A step with the pusher out of the way."""
    env.reset(options={"observation": np.array([-200, -200, *pose])})
    return env.step(np.array([-1, -1]))


def tee(x, y, angle):
    shape = shapely.box(-60, 0, 60, 30) | shapely.box(-15, 30, 15, 120)
    return translate(rotate(shape, angle, (0, 0), use_radians=True), x, y)


def test_the_coverage_is_the_exact_overlap(env):
    rng = np.random.default_rng(0)
    poses = GOAL + rng.normal(size=(300, 3)) * (30, 30, 2) * rng.uniform(size=(300, 1))
    parallel = [GOAL + np.array([x, x, turns * np.pi / 2]) for x in (0, 10) for turns in range(4)]
    for pose in *poses, *parallel:
        expected = (tee(*pose) & tee(*GOAL)).area / 6300
        assert hold(env, pose)[4]["coverage"] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("shift", "done"), [(0, True), (2.6, True), (2.7, False)])
def test_it_succeeds_and_ends_above_95_percent(env, shift, done):
    # Sliding along the stem uncovers a strip as wide as the bar.
    _, reward, terminated, _, info = hold(env, GOAL + shift * np.array([-1, 1, 0]) / 2**0.5)
    assert reward == pytest.approx(min((1 - 120 * shift / 6300) / 0.95, 1), abs=1e-4)
    assert terminated == info["is_success"] == done


def test_the_rewards_are_the_originals(env):
    poses, rewards = RECORDED["observations"][:, 1:, 2:].reshape(-1, 3), RECORDED["rewards"].ravel()
    assert np.count_nonzero(rewards) > 100
    np.testing.assert_allclose([hold(env, pose)[1] for pose in poses], rewards, atol=1e-4)


def test_the_pusher_follows_the_originals_law_and_passes_through_walls(env):
    actions = np.repeat([(1, -1), (-1, -1), (0, -0.9)], 6, axis=0)
    position, velocity, expected = np.array([100.0, 50.0]), 0, []
    for action in actions:
        for _ in range(10):
            velocity += 0.01 * (100 * (256 * (action + 1) - position) - 20 * velocity)
            position = position + 0.01 * velocity
        expected.append(position)
    np.testing.assert_allclose(replay(env, np.array([100, 50, 256, 300, 0]), actions)[1:, :2], expected, atol=0.01)


def test_the_block_moves_as_in_the_original(env):
    """The bound is that of the other standard tasks, but over 20 steps."""
    theirs = RECORDED["observations"]
    ours = np.array([replay(env, *each) for each in zip(theirs[:, 0], RECORDED["actions"], strict=True)])
    for measure in (lambda d: np.linalg.norm(d[:, 2:4], axis=1)), (lambda d: abs(fx2d_gym.wrap(d[:, 4]))):
        error, change = measure(ours[:, -1] - theirs[:, -1]), measure(theirs[:, -1] - theirs[:, 0])
        assert np.median(error) < 0.02 * np.median(change)


def test_the_starts_are_the_originals():
    def drawn(starts):
        x, y, angle = starts[:, 2:].T
        return np.column_stack([starts[:, :2], x - 45 * np.sin(angle), y - 45 * (1 - np.cos(angle)), angle])

    ours, theirs = drawn(fx2d_gym.make_vec("PushT", 4096).reset(seed=0)[0]), drawn(RECORDED["starts"])
    for each in ours, theirs:
        np.testing.assert_allclose(each[:, :4], each[:, :4].round(), atol=1e-3)
    np.testing.assert_allclose(np.quantile(ours[:, :4], (0, 1), 0), [[50, 50, 100, 100], [449, 449, 399, 399]], 1e-4)
    assert ks_2samp(ours, theirs).pvalue.min() > 0.001


def test_the_stored_agent_succeeds_with_the_originals_observations_and_reward():
    policy = fx2d_gym.reference_policy("PushT")
    result = fx2d_gym.rollout("PushT", policy, 128, threads=1)
    assert (policy.inputs, list(result.terms)) == (5, ["coverage"])
    assert result.success.mean() > 0.8
