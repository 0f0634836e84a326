"""Each option against the closed form of a puck on a rail."""

import numpy as np
import pytest
from puck import Puck
from scipy import stats

import fx2d_gym

WORLDS = 400


def started(task=Puck, **options):
    envs = fx2d_gym.make_vec(task, WORLDS, **options)
    return envs, envs.reset(seed=0)[0]


def drive(envs, *actions):
    return np.array([envs.step(np.tile(action, (WORLDS, 1)))[0] for action in actions])


@pytest.mark.parametrize(("mode", "target"), [("position", 200), ("velocity", 2.5), ("effort", 50)])
def test_actions_span_the_range_of_the_mode(mode, target):
    envs, _ = started(control_mode={"rail": mode})
    drive(envs, 0.5)
    np.testing.assert_array_equal(envs.evaluate(lambda world: world.joint("rail").target), target)


def test_velocity_mode_takes_its_gain_from_the_position_loops_d():
    envs, _ = started(control_mode="velocity", substeps=1000)
    np.testing.assert_allclose(drive(envs, 0.2)[0, :, 1], 1 - np.exp(-20 / 2 * 0.1), rtol=1e-3)


def test_mass_is_drawn_per_world_and_episode_and_follows_a_curriculum():
    envs, _ = started(mass=(0.5, 2))
    factors = 5 / drive(envs, 1)[0, :, 1]
    assert stats.kstest(factors, stats.uniform(0.5, 1.5).cdf).pvalue > 0.01
    envs.set_ranges(mass=np.linspace(1, 5, WORLDS))
    np.testing.assert_allclose(10 / drive(envs, 1)[0, :, 1], factors, rtol=1e-5)
    envs.reset()
    np.testing.assert_allclose(5 / drive(envs, 1)[0, :, 1], np.linspace(1, 5, WORLDS), rtol=1e-5)


@pytest.mark.parametrize(("mode", "action", "speed"), [("effort", 0.5, 1.25), ("position", 1, 2.5)])
def test_a_weak_motor(mode, action, speed):
    envs, _ = started(motor_strength=0.5, control_mode=mode)
    np.testing.assert_allclose(drive(envs, action)[0, :, 1], speed, rtol=1e-5)


def test_gains_friction_and_softness_reach_the_solver_without_compounding():
    envs = fx2d_gym.make_vec("Hopper", 2, control_mode="position", gains=2, friction=0.25, softness=0.02)
    envs.reset(), envs.reset()
    state, plain = envs.get_state()[0], fx2d_gym.make_vec("Hopper", 2)
    plain.reset()
    assert state["axes.leg.angle.d"] == 2 * plain.get_state()[0]["axes.leg.angle.d"]
    assert state["shapes.0.static_friction"] == state["shapes.4.dynamic_friction"] == 0.5
    assert state["shapes.4.softness"] == state["axes.leg.angle.limit_softness"] == np.float32(0.02)


def test_delays_are_whole_steps_and_do_not_cross_episodes():
    envs, _ = started(action_delay=(0, 3))
    for _ in range(2):
        waits = (drive(envs, *[1] * 5)[:, :, 1] == 0).sum(0)
        np.testing.assert_array_equal(waits, envs.evaluate(lambda world: world.drawn.action_delay))
        assert stats.chisquare(np.bincount(waits)).pvalue > 0.01
        envs.reset()
    envs, _ = started(observation_delay=2)
    np.testing.assert_allclose(drive(envs, *[1] * 5)[:, 0, 1], [0, 0, 5, 10, 15], rtol=1e-5)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_history_is_what_was_seen_and_done_in_this_episode(mode):
    options = {"observation_noise": 0.1, "observation_delay": (0, 2), "action_delay": 1, "max_episode_steps": 5}
    (plain, seen), (envs, stacked) = (started(autoreset_mode=mode, history=n, **options) for n in (1, 3))
    size = seen.shape[1]
    assert envs.observation_names[size : size + 2] == ("agent.action[-1]_0", f"{plain.observation_names[0]}[-1]")
    past, fresh = [], True
    for step, action in enumerate(np.random.default_rng(0).uniform(-1.5, 1.5, (14, WORLDS, 1)).astype(np.float32), 1):
        past = [np.zeros_like(action), seen] * 2 if fresh else past
        np.testing.assert_array_equal(stacked, np.hstack([seen, *past]))
        past = [action.clip(-1, 1), seen, *past[:2]]
        seen, stacked = plain.step(action)[0], envs.step(action)[0]
        fresh = step % (6 if mode == "NextStep" else 5) == 0


def test_noise_is_normal_and_independent():
    envs, _ = started(observation_noise=0.3)
    noise = drive(envs, *[0] * 20)[..., :2] / 0.3
    assert stats.kstest(noise.ravel(), "norm").pvalue > 0.01
    for first, second in [(noise[1:], noise[:-1]), (noise[:, 1:], noise[:, :-1]), (noise[..., 0], noise[..., 1])]:
        assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.04


def test_one_push_in_two_seconds_from_any_direction():
    envs, _ = started(push=3.0)
    kicks = np.diff(drive(envs, *[0] * 20)[..., 1], axis=0, prepend=0)
    np.testing.assert_array_equal((abs(kicks) > 1e-5).sum(0), 1)
    assert stats.kstest(kicks.sum(0), stats.arcsine(-3, 6).cdf).pvalue > 0.01
    assert len(set(abs(kicks).argmax(0))) == 20


def test_options_do_not_change_the_start():
    np.testing.assert_array_equal(started("Arm")[1], started("Arm", mass=(1, 2), push=1, action_delay=(0, 2))[1])


@pytest.mark.parametrize(
    ("options", "action", "force"),
    [
        ({"action_type": "residual"}, 0.2, 14),
        ({"action_type": "residual", "residual_scale": 0.1, "controller_gains": {"p": 8}}, -1, -2),
        ({"action_type": "gains"}, (0, 0), 4),
        ({"action_type": "gains"}, (0.5, 0.5), 16 + 3),
        ({"action_type": "gains"}, (-1, -0.5), 1 - 1),
    ],
)
def test_actions_around_the_controller(options, action, force):
    envs, _ = started(**options)
    np.testing.assert_allclose(drive(envs, action)[0, :, 1], force / 2 * 0.1, atol=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {"mass": 0},
        {"mass": (2, 1)},
        {"friction": -1},
        {"push": np.nan},
        {"gains": np.ones(3)},
        {"action_delay": -0.5},
        {"observation_noise": {"spede": 0.1}},
        {"observation_resolution": {"x": -1}},
        {"observation_bias": {"x": "much"}},
        {"mass": {"puck": 2}},
        {"observation_delay": 10**9},
        {"substeps": 0},
        {"max_episode_steps": 2.5},
        {"action_type": "torque"},
        {"autoreset_mode": "never"},
        {"device": "tpu"},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        started(**options)


def test_a_bad_curriculum_changes_nothing():
    envs, _ = started(mass=1, action_delay=(0, 2))
    state = envs.get_state()
    for name, value in {"action_delay": 3, "friction": 1}.items():
        with pytest.raises(ValueError, match=name):
            envs.set_ranges(mass=2, **{name: value})
    assert envs.get_state() == state
