import numpy as np
import pytest
from toy_task import write_task

from fx2d_gym import rollout
from fx2d_gym.rollouts import metrics
from fx2d_gym.rollouts.measuring import RECORD, episode_metrics
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.task.lookup import find_task

DT = 0.01
TIME = np.arange(1001) * DT


def second_order(damping, frequency):
    damped = frequency * np.sqrt(1 - damping**2)
    decay = np.exp(-damping * frequency * TIME)
    return 1 - decay * np.sin(damped * TIME + np.arccos(damping)) / np.sqrt(1 - damping**2)


def step_response(response):
    return metrics.StepResponse(*(float(each[0]) for each in metrics.step_response(response[None], DT)))


def tracking(target, actual, lived=None, **fall):
    signals = (np.reshape(each, (1, len(each), -1)) for each in (target, actual))
    found = metrics.tracking(*signals, np.array([lived or len(target)]), DT, **fall)
    return {name: values[0] for name, values in found.items()}


def test_errors_of_a_sine():
    found = tracking(3 * np.sin(2 * np.pi * TIME[:-1]), 0 * TIME[:-1])
    assert (found["iae"], found["rmse"]) == pytest.approx((3 * 10 * 2 / np.pi, 3 / np.sqrt(2)), rel=1e-3)


def test_roughness_runs_from_constant_to_bang_bang():
    actions = np.array([np.full(11, 0.7), np.resize([1.0, -1.0], 11), np.linspace(0, 1, 11), np.ones(11)])[..., None]
    np.testing.assert_allclose(metrics.roughness(actions, np.array([11, 5, 11, 1])), [0, 2, 0.1, np.nan])


def test_first_order_lag():
    response = step_response(1 - np.exp(-TIME / 0.5))
    assert response == pytest.approx((0, 0.5 * np.log(9), 0.5 * np.log(20), 1), abs=1e-4)


@pytest.mark.parametrize("damping", [0.2, 0.5, 0.8])
def test_second_order_overshoot(damping):
    expected = np.exp(-np.pi * damping / np.sqrt(1 - damping**2))
    assert step_response(second_order(damping, 4.0)).overshoot == pytest.approx(expected, abs=1e-4)


def test_settling_is_the_last_entry_into_the_band():
    response = np.interp(TIME, [0, 1, 4, 5, 6], [0, 1, 1, 1.2, 1])
    assert step_response(response) == pytest.approx((0.2, 0.8, 5.75, 1))


def test_a_response_that_never_arrives_is_charged_the_whole_hold():
    assert step_response(np.minimum(TIME, 0.5)) == pytest.approx((0, 10, 10, 0))


def test_steps_of_any_sign_and_size_measure_alike_and_tiny_ones_are_skipped():
    shape = second_order(0.5, 4.0)
    target = np.repeat([3.0, -1.0, -1.01], len(TIME))
    actual = np.r_[1 + 2 * shape, 3 - 4 * shape, -1 + 0.1 * np.sin(TIME)]
    found = tracking(target, actual)
    assert [found[name] for name in metrics.StepResponse._fields] == pytest.approx(step_response(shape))


@pytest.mark.parametrize("target", [np.sin(TIME), np.zeros_like(TIME)], ids=["moving", "already there"])
def test_step_metrics_do_not_apply_without_a_step(target):
    assert np.isnan(tracking(target[:, None], np.zeros((len(TIME), 1)))["overshoot"])


def test_the_error_of_a_point_is_its_distance():
    found = tracking(np.tile([3.0, 4.0], (200, 1)), np.zeros((200, 2)))
    assert (found["rmse"], found["iae"]) == pytest.approx((5, 10))


def test_an_angle_that_wraps_has_a_settling_time_but_no_overshoot():
    angle = np.interp(TIME, [0, 5], [2, 2 * np.pi])
    found = tracking(np.zeros((len(TIME), 1)), np.angle(np.exp(1j * angle))[:, None])
    assert np.isnan([found["overshoot"], found["rise_time"]]).all()
    assert found["settling_time"] == pytest.approx(5 - 0.1 * 5 / (2 * np.pi - 2))


def test_a_fall_is_charged_for_the_time_that_it_missed():
    target, actual = np.ones(1000), np.r_[0.0, np.ones(99), np.zeros(900)]
    ended, fell = tracking(target, actual, 100), tracking(target, actual, 100, fell=True)
    assert (ended["iae"], ended["settled"]) == pytest.approx((DT, 1))
    assert (fell["iae"], fell["rmse"]) == pytest.approx((901 * DT, np.sqrt(0.901)))
    assert (fell["settled"], fell["settling_time"]) == pytest.approx((0, 999 * DT))
    assert tracking(target, actual, 100, fell=True, penalty=3.0)["iae"] == pytest.approx(2701 * DT)
    assert tracking(target, actual, 2, fell=True)["settled"] == 0
    assert np.isnan(tracking(TIME, 0 * TIME, 100, fell=True)["settled"])


def test_an_episode_measures_the_same_in_a_batch():
    rng = np.random.default_rng(0)
    target = np.repeat(rng.normal(size=(6, 4, 2)), 25, axis=1)
    actual, lived = target + 0.03 * rng.normal(size=target.shape), np.array([100, 3, 60, 0, 100, 26])
    together = metrics.tracking(target, actual, lived, DT, lived < 50)
    for i in range(6):
        alone = metrics.tracking(target[i : i + 1], actual[i : i + 1], lived[i : i + 1], DT, lived[i] < 50)
        np.testing.assert_allclose([each[0] for each in alone.values()], [each[i] for each in together.values()])


@pytest.mark.parametrize("offset", [0.0, 1.0])
def test_a_plant_that_is_kicked_off_its_set_point_has_no_step_response(tmp_path, offset):
    class Kicked(find_task(write_task(tmp_path / "puck"))):
        def reset(self, world):
            world.motors.position, world.motors.speed = np.array([offset]), np.array([-1.0])

        def tracking(self, world):
            return super().tracking(world) | {"action": (0.0, world.action)}

    result = rollout(Kicked, None, 3, record=RECORD)
    assert result.totals["start.rail.actual"] == pytest.approx([offset] * 3)
    # With no force it coasts at 1 m/s for 2 s. The first sample is at 0.05 s.
    expected = 1 / 0.95 if offset else np.nan
    found = episode_metrics(Problem(Kicked, {}), result, dict)
    np.testing.assert_allclose(found["overshoot:rail"], expected, rtol=1e-3)
