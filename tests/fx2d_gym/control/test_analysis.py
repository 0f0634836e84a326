"""Poles and margins against the polynomials of loops that are known in closed form."""

import pickle

import numpy as np
import pytest
from loops import DT, MASS, POLE, RAIL, SLIDER, Slider, slider_loop, task_of
from pages import check_layout, needs_chromium
from typer.testing import CliRunner

import fx2d_gym
from fx2d_gym import Baseline, Network, analyze
from fx2d_gym.cli import app
from fx2d_gym.control import NoRestPoint, margins

PAIR = f"""
scene: {{gravity: [0, 0]}}
entities: {{a: {{physics: {{mass: {MASS}}}}}, b: {{physics: {{mass: {MASS}}}}}}}
joints: {{first: {RAIL % "a"}, second: {RAIL % "b"}}}
"""


@pytest.fixture
def slider(tmp_path):
    return task_of(tmp_path, SLIDER, Slider)


def exact(top, bottom):
    """The largest pole, and the gain (down, up), phase, delay and disk margins, by brute force."""

    def largest(gain):
        return abs(np.roots(np.polyadd(bottom, gain * top))).max()

    levels = np.arange(0, 60, 0.02)
    gains = [next((each for each in levels if largest(10 ** (way * each / 20)) > 1), np.inf) for way in (-1, 1)]
    angles = np.geomspace(1e-3, np.pi, 100_000)
    loop = np.polyval(top, np.exp(1j * angles)) / np.polyval(bottom, np.exp(1j * angles))
    cross = abs(abs(loop) - 1).argmin()
    phase = np.angle(-loop[cross])
    return largest(1), *gains, np.degrees(phase), phase / angles[cross] * DT, 1 / abs(1 / (1 + loop) - 0.5).max()


def found(loop):
    return abs(loop.poles[0]), *loop.gain_margin, loop.phase_margin, loop.delay_margin, loop.disk_margin


@pytest.mark.parametrize(
    ("gains", "options"),
    [
        ({}, {}),
        ({"i": 80.0}, {}),
        ({}, {"action_delay": 2}),
        ({"i": 80.0}, {"action_delay": 1, "observation_delay": 1}),
        ({"p": 4000.0, "d": 120.0}, {}),  # which saturates 5 mm from its goal
    ],
)
def test_a_pid_on_a_mass(slider, gains, options):
    loop = analyze(slider, Baseline(slider, gains), **options)
    assert loop.stable and not loop.cautions
    assert found(loop) == pytest.approx(exact(*slider_loop(**gains, delay=sum(options.values()))), rel=5e-3)
    closed = loop.plant.feedback(loop.controller, 1)
    assert abs(closed.poles()).max() == pytest.approx(abs(loop.poles[0]))


@pytest.mark.parametrize("delay", ["action_delay", "observation_delay"])
def test_a_fraction_of_a_step_uses_up_that_much_of_the_delay_margin(slider, delay):
    spent = analyze(slider, "untuned").delay_margin - analyze(slider, "untuned", **{delay: 1.4}).delay_margin
    assert spent == pytest.approx(1.4 * DT, rel=0.02)


def test_an_upright_pole_falls_where_the_gain_no_longer_beats_gravity(tmp_path):
    loop = analyze(task_of(tmp_path, POLE), lambda seen: -(20 * seen[:, :1] + 3 * seen[:, 1:]) / 5)
    assert loop.gain_margin[0] == pytest.approx(20 * np.log10(20 / (9.81 * 0.5)), abs=0.02)


def test_a_network_has_the_margins_of_its_slopes(slider):
    hidden = np.array([[-30.0, 0, 30], [0, -2, 0]]), np.zeros(2)
    network = Network([hidden, (np.array([[60 / 30, 16 / 2]]) / 20, np.zeros(1))], squash="tanh")
    assert found(analyze(slider, network)) == pytest.approx(exact(*slider_loop()), rel=5e-3)


def test_a_history_and_a_controller_beneath_are_part_of_the_memory(slider):
    """The agent adds P on the position of the step before."""
    weights = np.zeros((1, 7))
    weights[0, [4, 6]] = -30 / 20, 30 / 20
    options = {"action_type": "residual", "residual_scale": 1.0, "controller_gains": {"i": 80.0}, "history": 2}
    top, bottom = slider_loop(i=80.0)
    top = np.polyadd(np.r_[top, 0], np.polymul(slider_loop(p=30.0, d=0.0)[0], [1, -1]))
    loop = analyze(slider, Network([(weights, np.zeros(1))]), **options)
    assert found(loop) == pytest.approx(exact(top, np.r_[bottom, 0]), rel=5e-3)


def test_two_motors_have_the_margins_of_the_worse(tmp_path):
    loop = analyze(task_of(tmp_path, PAIR), lambda seen: -([60, 900] * seen[:, :2] + [16, 50] * seen[:, 2:]) / 20)
    both = np.array([exact(*slider_loop()), exact(*slider_loop(p=900.0, d=50.0))])
    assert found(loop)[1:] == pytest.approx(both.min(0)[1:], rel=5e-3)
    assert [each.phase_margin for each in loop.motors.values()] == pytest.approx(both[:, 3], rel=5e-3)


def test_a_stronger_motor_does_not_change_the_last_action_that_a_task_shows(tmp_path):
    class Echoing(Slider):
        def reset(self, world):
            super().reset(world)
            world.vars.sent = 0.0

        def after_step(self, world):
            world.vars.sent = world.action[0]

        def observe(self, world):
            return super().observe(world) | {"sent": world.vars.sent}

        def control(self, seen, gains, memory):
            return 0.5 * super().control(seen, gains, memory) + 0.5 * 20 * seen.sent

    top, bottom = slider_loop()
    loop = analyze(task_of(tmp_path, SLIDER, Echoing), "untuned")
    assert found(loop) == pytest.approx(exact(np.r_[top / 2, 0], np.polymul(bottom, [1, -0.5])), rel=5e-3)


UNSTABLE = [({"p": 2000.0, "d": 300.0}, 0), ({}, 9), ({"p": 600.0, "d": 4.0}, 0), ({"p": -5.0}, 0)]


@pytest.mark.parametrize(("gains", "delay"), UNSTABLE)
def test_an_unstable_loop_has_no_margins_of_either_kind(slider, gains, delay):
    controller = Baseline(slider, gains)
    loop = analyze(slider, controller, action_delay=delay)
    assert abs(loop.poles[0]) == pytest.approx(exact(*slider_loop(**gains, delay=delay))[0], rel=1e-3)
    assert not loop.stable and not any(found(loop)[1:]) and "unstable" in str(loop)
    assert margins(slider, controller, 4, action_delay=delay) is None


def test_no_feedback_is_not_stability(slider):
    loop = analyze(slider, None)
    assert not loop.stable and "open" in loop.cautions[0]


def test_a_controller_that_always_falls_has_no_margins(tmp_path):
    """It is too weak, but it falls later than no controller does."""

    def reset(self, world):
        world.joint("hinge").position = 0.01

    task = task_of(tmp_path, POLE, reset=reset, terminated=lambda self, w: abs(w.joint("hinge").position) > 0.5)
    assert margins(task, lambda seen: -(4 * seen[:, :1] + 0.5 * seen[:, 1:]) / 5, 2) is None


@pytest.mark.parametrize(("gains", "delay"), [({}, 1), ({}, 3), ({"p": 400.0, "i": 900.0, "d": 40.0}, 0)])
def test_simulated_and_linear_margins_agree_for_small_motions(slider, gains, delay):
    controller = Baseline(slider, gains)
    loop, simulated = (each(slider, controller, action_delay=delay) for each in (analyze, margins))
    assert simulated.gain_up == pytest.approx(loop.gain_margin[1], abs=1)
    assert simulated.delay == pytest.approx(loop.delay_margin, abs=DT)


def released(folder, scene):
    """Its joints start just off 0, and should return there."""

    def reset(self, world):
        world.motors.position = world.uniform(0.01, 0.02, len(self.modes))

    def reward(self, world):
        return -np.sum(abs(world.motors.position))

    return task_of(folder, scene, reset=reset, reward=reward)


@pytest.mark.parametrize("options", [{"action_delay": 1}, {"action_delay": 0.5, "observation_delay": 1}])
def test_they_agree_for_a_smooth_network_on_an_unstable_plant(tmp_path, options):
    task = released(tmp_path, POLE)
    network = Network([(np.diag([1.0, 0.1]), np.zeros(2)), (np.array([[-20.0, -25.0]]) / 5, np.zeros(1))])
    loop, simulated = analyze(task, network, **options), margins(task, network, 4, **options)
    assert simulated.gain_up == pytest.approx(loop.gain_margin[1], abs=1)
    assert simulated.delay == pytest.approx(loop.delay_margin, abs=DT)


def test_coupled_motors_have_the_simulated_margin_of_all_their_gains_at_once(tmp_path):
    """When the two masses move together, each has 1.8 times the gain that it has alone."""
    task, coupling = released(tmp_path, PAIR), np.array([[1, 0.8], [0.8, 1]])
    network = Network([(-np.hstack([60 * coupling, 16 * coupling]) / 20, np.zeros(2))])
    together = exact(*slider_loop(p=1.8 * 60, d=1.8 * 16, delay=1))[2]
    assert margins(task, network, 4, action_delay=1).gain_up == pytest.approx(together, abs=1)
    assert analyze(task, network, action_delay=1).gain_margin[1] > together + 1


def test_a_vehicle_that_holds_a_speed_is_stable_wherever_it_is():
    loop, simulated = analyze("Segway", "pid", payload=1.0), margins("Segway", "pid", 8, payload=1.0, span=0.2)
    assert loop.stable and simulated.gain_up == pytest.approx(loop.gain_margin[1], abs=1)


def test_what_cannot_be_analysed_says_why(slider):
    calls = iter(range(10**6))
    with pytest.raises(ValueError, match="memory of its own"):
        analyze(slider, lambda seen: -seen[:, :1] - seen[:, 1:2] + next(calls) % 2 * 1e-3)
    with pytest.raises(ValueError, match="closes no loop"):
        analyze(slider, np.zeros((5, 1)))
    with pytest.raises(NoRestPoint, match="gait"):
        analyze("Hopper", "agent")


def test_a_loop_with_no_slope_at_rest_is_not_passed_off_as_linear(slider, tmp_path):
    def relay(seen):
        error = seen[:, 2:] - seen[:, :1]
        return (60 * np.where(error > 0, error, 3 * error) - 16 * seen[:, 1:2]) / 20

    assert "corner" in analyze(slider, relay).cautions[0]

    def observe(self, world):
        speed = world.joint("rail").speed
        return Slider.observe(self, world) | {"flow": np.sign(speed) * np.sqrt(abs(speed))}

    with pytest.raises(NoRestPoint, match="from its linear model"):
        analyze(task_of(tmp_path, SLIDER, Slider, observe=observe), "untuned")


def test_the_page_keeps_names_as_text_and_spares_other_reports(slider, tmp_path):
    slider.__name__ = "<b>Mine"
    loop = pickle.loads(pickle.dumps(analyze(slider, "untuned")))
    for _ in range(2):
        page = loop.save(tmp_path / "out").read_text("utf-8")
    assert "<b>Mine" not in page and page.count("<img") == 6 and f"{loop.phase_margin:.1f}°" in page
    (tmp_path / "report.html").write_text("A comparison")
    with pytest.raises(ValueError, match="another kind of report"):
        loop.save(tmp_path)


@pytest.mark.parametrize(("task", "words"), [("Pendulum", "Phase margin"), ("Acrobot", "margins are simulated")])
def test_the_command(tmp_path, task, words):
    result = CliRunner().invoke(app, ["analyze", task, "--policy", "pid", "--out", str(tmp_path)])
    assert result.exit_code == 0 and words in result.output and words in (tmp_path / "report.html").read_text("utf-8")
    assert fx2d_gym.find_task(task).__name__ in result.output


@pytest.mark.slow
@needs_chromium
def test_the_page_fits_a_phone(tmp_path):
    check_layout(analyze("Arm", "pid").save(tmp_path))
