import pickle

import numpy as np
import pytest
from exported import errors, needs_gcc
from loops import BALANCER, DT, MASS, SLIDER, Balancer, Slider, task_of
from scipy.linalg import solve_discrete_are

import fx2d_gym
from fx2d_gym import Gain, analyze, linearize, lqg, lqr
from fx2d_gym.control import kalman

A, B, C = np.array([[1, DT], [0, 1]]), np.array([[DT**2 / 2], [DT]]) / MASS, np.array([[1.0, 0]])
WEIGHTS = {"q": {"wheel.x": 30, "body.angle": 1}, "r": 3}


def final_errors(task, policy, name, **options):
    result = fx2d_gym.rollout(task, policy, 16, record="tracking", **options)
    assert not result.terminated.any()
    return abs(result.trajectories[f"{name}.actual"] - result.trajectories[f"{name}.target"])[:, -1]


def test_lqg_drives_a_balancer_that_lqr_refuses(tmp_path):
    task = task_of(tmp_path, BALANCER.replace("max_effort: 2", "max_effort: 2, motor_lag: 0.01"), Balancer)
    model = linearize(task)
    assert model.noise == pytest.approx([0.2, 0.2, 0.01, 0, 0])
    with pytest.raises(ValueError, match=r"does not determine .*body\.angle.*lqg"):
        lqr(model, **WEIGHTS)
    regulator = pickle.loads(pickle.dumps(lqg(model, **WEIGHTS)))
    assert final_errors(task, regulator, "x").max() < 0.02
    recorded = fx2d_gym.rollout(task, regulator, 2, record=("observation", "action")).trajectories
    for step in range(10):
        action = regulator.predict(recorded["observation"][:, step], episode_start=step == 0)[0]
        np.testing.assert_allclose(action, recorded["action"][:, step], atol=1e-4)


def test_the_poles_of_lqg_include_those_of_state_feedback(tmp_path):
    """This is the separation principle. Only the position is measured."""
    seeing = {"observe": lambda self, world: {"x": world.joint("rail").position, "goal": world.vars.goal}}
    task = task_of(tmp_path, SLIDER, Slider, **seeing)
    value = solve_discrete_are(A, B, np.diag([100.0, 1]), 0.01)
    wanted = np.linalg.eigvals(A - B @ (B.T @ value @ A) / (0.01 + B.T @ value @ B))
    poles = analyze(task, lqg(linearize(task), [100, 1], 0.01, noise={"x": 0.01})).poles
    assert abs(poles[:, None] - wanted).min(0).max() < 1e-3


@pytest.mark.parametrize("design", [lqr, lqg])
@pytest.mark.parametrize("options", [{}, {"action_delay": 1, "observation_delay": 2}, {"action_delay": 0.5}])
def test_a_regulator_follows_the_set_point(tmp_path, design, options):
    task = task_of(tmp_path, SLIDER, Slider)
    assert final_errors(task, design(linearize(task, **options), [100, 1], 0.01), "x", **options).max() < 1e-4


@pytest.mark.parametrize("design", [lqr, lqg])
def test_a_regulator_holds_a_speed_while_its_wheels_angle_wraps(design):
    regulator = design(linearize("Segway"), {"wheel.vx": 100, "frame.angle": 10}, 0.01)
    assert final_errors("Segway", regulator, "velocity").max() < 0.02


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"q": {"rail.positon": 1}}, "not among rail.position"),
        ({"q": [1, 1, 1]}, "a row for each"),
        ({"q": -1}, "not negative"),
        ({"noise": 0}, "above 0"),
        ({"disturbance": [1, 2]}, "one for each of rail"),
    ],
)
def test_bad_weights_are_named(tmp_path, given, message):
    with pytest.raises(ValueError, match=message):
        lqg(linearize(task_of(tmp_path, SLIDER, Slider)), **{"q": 1, "r": 1, **given})


@pytest.mark.parametrize("design", [lqr, lqg])
@pytest.mark.parametrize("when", [0, 2])
def test_a_bad_reading_is_not_remembered(tmp_path, design, when):
    regulator = design(linearize(task_of(tmp_path, SLIDER, Slider), action_delay=1), [100, 1], 0.01)
    readings = list(np.random.default_rng(0).normal(0, 0.01, (4, 3)))

    def actions(series):
        return [regulator.predict(each, episode_start=i == 0)[0] for i, each in enumerate(series)]

    spoilt = actions([*readings[:when], np.array([0, np.inf, 0]), *readings[when:]])
    assert np.isnan(spoilt.pop(when))
    np.testing.assert_array_equal(spoilt, actions(readings))


def test_a_kalman_filter_on_a_constant_is_the_running_mean():
    memory, readings, one = {}, np.random.default_rng(0).normal(size=20), np.ones((1, 1))
    estimates = [kalman(memory, "k", each, 0.0, one, one, one, 0.0, 1.0, spread=1e4)[0] for each in readings]
    np.testing.assert_allclose(estimates, np.cumsum(readings) / np.arange(1, 21), atol=1e-6)


def test_a_kalman_filters_covariance_settles_on_riccatis():
    memory, c, disturbance, noise = {}, np.array([[1.0, 0], [1, 1]]), np.array([0.01, 0.1]), np.array([0.05, 0.3])
    for _ in range(300):
        kalman(memory, "k", np.zeros(2), 0.0, A, B, c, disturbance, noise)
    p = solve_discrete_are(A.T, c.T, np.diag(disturbance**2), np.diag(noise**2))
    expected = p - p @ c.T @ np.linalg.solve(c @ p @ c.T + np.diag(noise**2), c @ p)
    np.testing.assert_allclose(memory["k_covariance"], expected, rtol=1e-6)


class Filtered(Slider):
    conditions = {"observation_noise": {"x": 0.001}}
    gains = Slider.gains | {"jolt": Gain(0.001, 1e-5, 1)}

    def control(self, seen, gains, memory):
        x, v = kalman(memory, "puck", seen.x, memory["force"], A, B, C, gains.jolt * np.array([0, 1]), 0.001)
        memory["force"] = np.clip(gains.p * (seen.goal - x) - gains.d * v, -20, 20)
        return memory["force"]


def test_a_kalman_filter_in_a_tasks_control(tmp_path):
    task = task_of(tmp_path, SLIDER, Filtered)
    assert final_errors(task, "untuned", "x").max() < 0.001
    wanted = np.linalg.eigvals(A - B @ [[60, 16]])
    assert abs(analyze(task, "untuned").poles[:, None] - wanted).min(0).max() < 1e-3


@needs_gcc
def test_both_export(tmp_path):
    balancer, slider = task_of(tmp_path, BALANCER, Balancer), task_of(tmp_path, SLIDER, Filtered)
    assert max(errors(tmp_path, balancer, lqg(linearize(balancer), **WEIGHTS))) < 1e-4
    assert max(errors(tmp_path, slider, fx2d_gym.Baseline(slider))) < 1e-4
