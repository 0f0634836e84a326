import numpy as np
import pytest
from scipy.linalg import expm
from toy_task import write_task

import fx2d_gym
from fx2d_gym.control import lqr_gain
from fx2d_gym.planning.mpc import plan_episodes

DT, MASS, CAP = 0.05, 2.0, 40.0
ORIGIN = {"rail.position": 0, "rail.speed": 0}


@pytest.fixture(scope="module")
def puck(tmp_path_factory):
    return write_task(tmp_path_factory.mktemp("tasks") / "puck")


@pytest.fixture(scope="module")
def optimum(puck):
    """The regulator for the task's own cost, which no controller can beat while the motor is not saturated."""
    return fx2d_gym.lqr(fx2d_gym.linearize(puck, ORIGIN), q=[1, 0], r=0.1 / CAP**2)


def mean_return(task, policy):
    return fx2d_gym.rollout(task, policy, episodes=32, seed=7).returns.mean()


def test_a_free_mass_is_a_double_integrator(puck):
    model = fx2d_gym.linearize(puck, {"rail.position": 0.5, "rail.speed": 2.0}, substeps=100)
    np.testing.assert_allclose(model.a, [[1, DT], [0, 1]], atol=1e-3)
    np.testing.assert_allclose(model.b, [[DT**2 / 2 / MASS], [DT / MASS]], rtol=0.02)
    np.testing.assert_allclose(model.drift, [2 * DT, 0], atol=1e-4)


@pytest.mark.parametrize(("angle", "poles"), [(0, [-(15**0.5), 15**0.5]), (np.pi, [-(15**0.5) * 1j, 15**0.5 * 1j])])
def test_a_pendulum_has_its_textbook_poles_upright_and_hanging(angle, poles):
    model = fx2d_gym.linearize("Pendulum", {"hinge.position": angle, "hinge.speed": 0}, substeps=20)
    found = np.log(np.linalg.eigvals(model.a) + 0j) / model.dt
    np.testing.assert_allclose(sorted(found, key=lambda pole: pole.real + pole.imag), poles, atol=0.01)


@pytest.mark.parametrize("inertia", [1e-2, 1e-5, 1e-7])
def test_a_light_rotor_gains_speed_without_wrapping(tmp_path, inertia):
    rotor = f"{{physics: {{mass: 1, inertia: {inertia:.8f}}}}}"
    hinge = "{type: revolute, parent: world, child: rotor, max_effort: 1, control_mode: effort}"
    (tmp_path / "rotor.yaml").write_text(f"entities: {{rotor: {rotor}}}\njoints: {{hinge: {hinge}}}")
    task = fx2d_gym.scene_task(tmp_path / "rotor.yaml", lambda world: 0.0, dt=DT, substeps=100)
    model = fx2d_gym.linearize(task, {"hinge.position": np.pi, "hinge.speed": 0})
    np.testing.assert_allclose(model.b * inertia, [[DT**2 / 2], [DT]], rtol=0.02)
    np.testing.assert_allclose(model.c, np.eye(2), atol=1e-3)


def test_a_geared_drive_is_modelled_without_its_friction_and_play():
    hanging = {"motor.position": 0, "motor.speed": 0}
    model = fx2d_gym.linearize("GearedServo", hanging, motor_lag=0, payload=0, action_delay=0, substeps=20)
    inertia = 0.003 + 0.5 * 0.2**2 + 0.02
    flow = np.array([[0, 1, 0], [-0.5 * 9.81 * 0.2 / inertia, -0.02 / inertia, 1 / inertia], [0, 0, 0]])
    np.testing.assert_allclose(np.hstack([model.a[:2, :2], model.b[:2]]), expm(flow * model.dt)[:2], rtol=0.01)
    assert {"The dry_friction of motor (0.25)", "The backlash of motor (0.05)"} <= set(model.left_out)


def test_a_slider_and_a_magnified_observation_do_not_wrap(puck):
    class InMillimetres(fx2d_gym.find_task(puck)):
        def observe(self, world):
            return {"position": 1000 * world.joint("rail").position}

    model = fx2d_gym.linearize(InMillimetres, {"rail.position": 0, "rail.speed": 100})
    np.testing.assert_allclose(model.drift, [100 * DT, 0], atol=1e-3)
    np.testing.assert_allclose(model.c, [[1000, 0]], atol=0.1)


DELAYS = [{"action_delay": 3}, {"observation_delay": 2}, {"action_delay": 2, "observation_delay": 3}]


@pytest.mark.parametrize("delays", DELAYS)
def test_a_delayed_model_predicts_the_observations(puck, delays):
    model = fx2d_gym.linearize(puck, ORIGIN, **delays)
    actions = np.random.default_rng(0).uniform(-1, 1, (20, 1))
    seen = fx2d_gym.rollout(puck, actions, record="observation", **delays).trajectories["observation"][0]
    x = np.array([seen[0, 0] * name.startswith("rail.position") for name in model.names])
    for observation, action in zip(seen, actions, strict=True):
        np.testing.assert_allclose(model.c @ x, observation, atol=1e-3)
        x = model.a @ x + model.b @ (CAP * action)


@pytest.mark.parametrize("delays", DELAYS)
def test_a_delay_only_postpones_the_regulator(puck, delays):
    """The puck starts at rest, so the best that a regulator can do is what it would have done, later."""

    def commands(**options):
        regulator = fx2d_gym.lqr(fx2d_gym.linearize(puck, ORIGIN, **options), q=[1, 0], r=10 / CAP**2)
        recorded = fx2d_gym.rollout(puck, regulator, 4, record=("observation", "action"), **options).trajectories
        for _ in range(2):
            for step in range(8):
                action = regulator.predict(recorded["observation"][:, step], episode_start=step == 0)[0]
                np.testing.assert_allclose(action, recorded["action"][:, step], atol=1e-5)
        return recorded["action"]

    np.testing.assert_allclose(commands(**delays), commands(), atol=1e-3)


def test_noise_is_no_part_of_a_linear_model(puck):
    assert not fx2d_gym.linearize(puck, ORIGIN, observation_noise=0.1).observation.any()


def test_the_scalar_regulator_is_the_golden_ratio():
    assert lqr_gain([[1.0]], [[1.0]], 1, 1).item() == pytest.approx((5**0.5 - 1) / 2)


def test_lqr_balances_a_pendulum_from_its_observations():
    regulator = fx2d_gym.lqr(fx2d_gym.linearize("Pendulum", {"hinge.position": 0, "hinge.speed": 0}), [1, 0.1], 0.1)
    env = fx2d_gym.make("Pendulum").unwrapped
    env.reset(seed=0)

    def tilt(world):
        world.joint("hinge").position, world.joint("hinge").speed = 0.2, 0.0

    observation = np.ravel(env.modify(tilt))
    for _ in range(60):
        observation = env.step(regulator.predict(observation)[0])[0]
    assert abs(observation[env.observation_names.index("angle")]) < 1e-3


def test_tuning_reaches_the_optimal_regulator(puck, optimum):
    best = mean_return(puck, optimum)
    assert mean_return(puck, fx2d_gym.Baseline(puck)) < 2 * best
    assert mean_return(puck, fx2d_gym.tune(puck).controller) == pytest.approx(best, rel=0.03)


def test_a_task_with_no_controller_is_tuned_as_linear_feedback(puck, optimum, tmp_path):
    bare = write_task(tmp_path / "bare", controller=False)
    tuned = fx2d_gym.tune(bare, steps=150_000).controller
    assert mean_return(bare, tuned) == pytest.approx(mean_return(puck, optimum), rel=0.05)


def test_mpc_comes_close_to_the_optimal_regulator(puck, optimum):
    assert mean_return(puck, plan_episodes(puck, 32, 7, {})) == pytest.approx(mean_return(puck, optimum), rel=0.03)


def test_a_baseline_acts_alike_through_predict_and_in_a_rollout():
    baseline, env = fx2d_gym.Baseline("Arm", {"i": 500.0}), fx2d_gym.make("Arm")
    expected = fx2d_gym.rollout("Arm", baseline, seed=3, steps=40, record="action").trajectories["action"][0]
    for _ in range(2):
        observation, state = env.reset(seed=3)[0], None
        for step, wanted in enumerate(expected):
            action, state = baseline.predict(observation, state, episode_start=step == 0)
            np.testing.assert_array_equal(action, wanted)
            observation = env.step(action)[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"gains": {"kp": 1}}, "no gain 'kp'"),
        ({"gains": {"p": [1, 2]}}, "shaped"),
        ({"gains": {"p": np.nan}}, "finite"),
        ({"control_mode": "position"}, "cannot act in position"),
    ],
)
def test_a_baseline_refuses_what_it_cannot_use(arguments, message):
    with pytest.raises(ValueError, match=message):
        fx2d_gym.Baseline("Pendulum", **arguments)


def test_linearize_refuses_a_history():
    with pytest.raises(ValueError, match="takes no history"):
        fx2d_gym.linearize("Pendulum", {"hinge.position": 0.0, "hinge.speed": 0.0}, history=3)
