import pickle

import numpy as np
import pytest
from toy_task import write_task

import fx2d_gym

TUNED = {"p": 60.0, "d": 15.0}


@pytest.fixture
def puck(tmp_path):
    return write_task(tmp_path / "puck")


def returns(task, policy=None, **options):
    return fx2d_gym.rollout(task, policy, episodes=8, **options).returns


def store_reference(task, gains):
    (task / "effort").mkdir(exist_ok=True)
    fx2d_gym.Baseline(task, gains).save(task / "effort")


@pytest.mark.parametrize("action_type", ["residual", "gains"])
@pytest.mark.parametrize(("task", "mode"), [("Hopper", "effort"), ("Arm", "position")])
def test_an_action_of_zero_is_the_tuned_controller(task, mode, action_type):
    tuned = returns(task, fx2d_gym.reference_baseline(task, control_mode=mode), steps=100)
    np.testing.assert_allclose(returns(task, action_type=action_type, control_mode=mode, steps=100), tuned, rtol=1e-3)


def test_a_derived_task_keeps_the_tuned_gains_until_it_changes_the_controller(puck):
    store_reference(puck, TUNED)

    class Shorter(fx2d_gym.find_task(puck)):
        max_episode_steps = 20

    class Other(Shorter):
        def control(self, seen, gains, memory):
            return -gains.p * seen.rail_position

    for task, gains in {Shorter: TUNED, Other: {}}.items():
        expected = returns(task, fx2d_gym.Baseline(task, gains))
        np.testing.assert_allclose(returns(task, action_type="residual"), expected, rtol=1e-5)


def test_gains_may_be_a_folder_a_file_or_a_baseline(puck, tmp_path):
    baseline = fx2d_gym.Baseline(puck, TUNED)
    baseline.save(tmp_path)
    for given in (TUNED, baseline, tmp_path, str(tmp_path), tmp_path / "gains.json"):
        options = {"action_type": "residual", "controller_gains": given}
        np.testing.assert_allclose(returns(puck, **options), returns(puck, baseline), rtol=1e-5)
        np.testing.assert_array_equal(returns(puck, "controller", controller_gains=given), returns(puck, baseline))
        env = pickle.loads(pickle.dumps(fx2d_gym.make(puck, **options)))
        assert env.unwrapped.batch.episode.actuation.gains == TUNED


def test_a_trained_policy_keeps_its_gains_when_the_controller_is_tuned_again(puck, tmp_path):
    store_reference(puck, TUNED)
    run = fx2d_gym.train(puck, steps=2000, action_type="residual", out=tmp_path / "run")
    before = returns(puck, run.controller)
    store_reference(puck, {"p": 5.0})
    np.testing.assert_array_equal(returns(puck, fx2d_gym.load_policy(tmp_path / "run")), before)


def test_gains_that_do_not_fit_are_refused(puck, tmp_path):
    wrong = {
        "for Arm, not for Puck": fx2d_gym.Baseline("Arm"),
        "control_mode='position'": fx2d_gym.Baseline(puck, control_mode="position"),
        "no gains at": tmp_path,
        "a mapping, a Baseline": [1.0, 2.0],
    }
    for message, given in wrong.items():
        with pytest.raises((ValueError, FileNotFoundError, TypeError), match=message):
            fx2d_gym.make(puck, action_type="residual", controller_gains=given)
    with pytest.raises(ValueError, match="for an agent"):
        fx2d_gym.tune(puck, action_type="residual")
