import numpy as np
import pytest

from fx2d_gym.control import low_pass, oscillator, pid, two_link_angles

DT = 0.01


def test_each_term_of_the_pid():
    memory = {}
    outputs = [pid(memory, "x", DT, error, 2.0, 10.0, 0.5, feed_forward=7.0) for error in (1.0, 1.0, 3.0)]
    assert outputs == pytest.approx([2 + 0.1 + 7, 2 + 0.2 + 7, 6 + 0.5 + 0.5 * 2 / DT + 7])


def test_a_measured_rate_gives_no_kick_when_the_target_steps():
    memory = {}
    outputs = [pid(memory, "x", DT, error, 2.0, d=5.0, rate=0.0) for error in (0.0, 1.0)]
    assert outputs == [0, 2]


def test_the_derivative_filter_keeps_slopes_and_drops_noise():
    def late_outputs(errors):
        memory = {}
        return np.array([pid(memory, "x", DT, error, 0.0, d=1.0, filter_time=0.1) for error in errors])[-20:]

    assert late_outputs(3 * DT * np.arange(200)) == pytest.approx(3)
    # The raw rate is ±200; the filter's gain at that frequency is a / (2 - a), with a = dt / (dt + time).
    assert np.abs(late_outputs(np.resize([1.0, -1.0], 200))) == pytest.approx(200 / 21, rel=1e-4)


@pytest.mark.parametrize("stall", [100, 10_000])
def test_the_integral_stops_where_the_output_saturates(stall):
    memory, sign = {}, np.array([1.0, -1.0])
    for _ in range(stall):
        output = pid(memory, "x", DT, sign, 1.0, 20.0, limit=5.0)
    assert output == pytest.approx(5 * sign)
    assert pid(memory, "x", DT, -sign, 1.0, 20.0, limit=5.0) == pytest.approx((4 - 0.2 - 1) * sign)


def test_saturation_by_the_proportional_term_does_not_drag_the_integral_backwards():
    memory = {}
    pid(memory, "x", DT, 100.0, 1.0, 20.0, limit=5.0)
    assert pid(memory, "x", DT, 0.0, 1.0, 20.0, limit=5.0) == 0


def test_a_low_pass_covers_63_percent_of_a_step_in_its_time_constant():
    memory = {}
    outputs = [low_pass(memory, "x", 1e-3, value, 0.5) for value in [2.0] + [3.0] * 500]
    assert (outputs[0], outputs[-1]) == pytest.approx((2, 3 - np.exp(-1)), abs=1e-3)


def test_an_oscillator_turns_at_its_frequency():
    memory = {}
    phases = [oscillator(memory, "x", DT, 2.0) for _ in range(200)]
    assert np.sin(phases) == pytest.approx(np.sin(4 * np.pi * DT * np.arange(200)))


@pytest.mark.parametrize("bend", [1, -1])
def test_two_links_reach_the_point_or_stretch_towards_it(bend):
    def tip(point):
        first, second = two_link_angles(point, 1.0, 0.6, bend)
        assert bend * second >= 0
        return np.exp(1j * first) + 0.6 * np.exp(1j * (first + second))

    assert tip((-0.5, 0.9)) == pytest.approx(-0.5 + 0.9j)
    assert tip((0.0, -4.0)) == pytest.approx(-1.6j)
