import numpy as np
import pytest
from toy_task import write_task

import fx2d_gym
from fx2d_gym.control import loop_margins, margins

P, D, MASS, DT = 60.0, 16.0, 2.0, 0.05


@pytest.fixture(scope="module")
def puck(tmp_path_factory):
    return write_task(tmp_path_factory.mktemp("tasks") / "puck")


def by_hand(observations):
    return -(P * observations[:, :1] + D * observations[:, 1:]) / 40


def stable(decibels=0, delay=0):
    """The poles of a PD on a mass, with a zero-order hold."""
    feedback = np.polyadd(P * DT**2 / 2 * np.array([1, 1]), D * DT * np.array([1, -1])) * 10 ** (decibels / 20) / MASS
    return np.abs(np.roots(np.polyadd([1, -2, 1] + [0] * delay, feedback))).max() < 1


def test_a_linear_loop_has_the_margins_of_its_poles(puck):
    found = margins(puck, by_hand, max_episode_steps=400)
    assert found.gain_up == max(each for each in range(19) if stable(decibels=each)) == 13
    assert found.delay_steps == max(each for each in loop_margins.DELAYS if stable(delay=each)) == 2
    assert found.delay == pytest.approx(2 * DT)
    assert margins(puck, by_hand, max_episode_steps=400, action_delay=1).delay_steps == 1


def test_the_gain_also_scales_the_controller_under_a_residual_agent(puck):
    gains = {"p": P, "d": D}
    alone = margins(puck, fx2d_gym.Baseline(puck, gains))
    assert margins(puck, None, action_type="residual", controller_gains=gains) == alone


def test_in_position_mode_the_gain_is_that_of_the_joints_pids():
    assert 0 < margins("Arm", fx2d_gym.reference_baseline("Arm", control_mode="position"), 8, gains=0.2).gain_down < 18


def test_what_has_no_margin(puck):
    assert margins(puck, lambda seen: -by_hand(seen)) is None
    assert margins("Drag", fx2d_gym.reference_baseline("Drag"), 4).gain_up is None
