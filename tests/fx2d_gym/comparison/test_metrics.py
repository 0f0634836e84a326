import numpy as np
import pytest

from fx2d_gym.comparison import metrics

DT = 0.01
TIME = np.arange(1001) * DT


def second_order(damping, frequency):
    damped = frequency * np.sqrt(1 - damping**2)
    decay = np.exp(-damping * frequency * TIME)
    return 1 - decay * np.sin(damped * TIME + np.arccos(damping)) / np.sqrt(1 - damping**2)


def test_errors_of_a_sine():
    error = 3 * np.sin(2 * np.pi * TIME[:-1])
    assert metrics.integrated_absolute_error(error, DT) == pytest.approx(3 * 10 * 2 / np.pi, rel=1e-3)
    assert metrics.root_mean_square(error) == pytest.approx(3 / np.sqrt(2))


def test_roughness_runs_from_constant_to_bang_bang():
    assert metrics.roughness(np.full((50, 2), 0.7)) == 0
    assert metrics.roughness(np.resize([1.0, -1.0], 50)[:, None]) == 2
    assert metrics.roughness(np.linspace(0, 1, 11)[:, None]) == pytest.approx(0.1)
    assert np.isnan(metrics.roughness(np.zeros((1, 2))))


def test_first_order_lag():
    response = metrics.step_response(1 - np.exp(-TIME / 0.5), DT)
    assert response == pytest.approx((0, 0.5 * np.log(9), 0.5 * np.log(20), 1), abs=1e-4)


@pytest.mark.parametrize("damping", [0.2, 0.5, 0.8])
def test_second_order_overshoot(damping):
    expected = np.exp(-np.pi * damping / np.sqrt(1 - damping**2))
    assert metrics.step_response(second_order(damping, 4.0), DT).overshoot == pytest.approx(expected, abs=1e-4)


def test_settling_is_the_last_entry_into_the_band():
    response = np.interp(TIME, [0, 1, 4, 5, 6], [0, 1, 1, 1.2, 1])
    assert metrics.step_response(response, DT) == pytest.approx((0.2, 0.8, 5.75, 1))


def test_a_response_that_never_arrives_is_charged_the_whole_hold():
    assert metrics.step_response(np.minimum(TIME, 0.5), DT) == pytest.approx((0, 10, 10, 0))


def test_steps_of_any_sign_and_size_measure_alike_and_tiny_ones_are_skipped():
    shape = second_order(0.5, 4.0)
    target = np.repeat([3.0, -1.0, -1.01], len(TIME))
    actual = np.r_[1 + 2 * shape, 3 - 4 * shape, -1 + 0.1 * np.sin(TIME)]
    assert metrics.step_responses(target, actual, DT) == 2 * [pytest.approx(metrics.step_response(shape, DT))]


@pytest.mark.parametrize("target", [np.sin(TIME), np.zeros_like(TIME)], ids=["moving", "already there"])
def test_step_metrics_do_not_apply_without_a_step(target):
    assert np.isnan(metrics.tracking(target[:, None], np.zeros((len(TIME), 1)), DT)["overshoot"])


def test_the_error_of_a_point_is_its_distance():
    found = metrics.tracking(np.tile([3.0, 4.0], (200, 1)), np.zeros((200, 2)), DT)
    assert (found["rmse"], found["iae"]) == pytest.approx((5, 10))


def test_an_angle_that_wraps_has_a_settling_time_but_no_overshoot():
    angle = np.interp(TIME, [0, 5], [2, 2 * np.pi])
    found = metrics.tracking(np.zeros((len(TIME), 1)), np.angle(np.exp(1j * angle))[:, None], DT)
    assert np.isnan([found["overshoot"], found["rise_time"]]).all()
    assert found["settling_time"] == pytest.approx(5 - 0.1 * 5 / (2 * np.pi - 2))
