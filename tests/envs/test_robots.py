"""Hopper, Walker2d and HalfCheetah against Gymnasium's v5 environments in MuJoCo."""

import mujoco
import numpy as np
import pytest
from robots import NAMES, WORLDS, contact_errors, flight_errors, placed, random_states, servo_error, stock
from scipy import stats

import fx2d_gym

pytestmark = pytest.mark.parametrize("name", NAMES)


def body_names(model):
    return [model.body(index).name for index in range(1, model.nbody)]


def test_bodies_joints_and_friction_are_mujocos(name):
    theirs = stock(name)
    model, data = theirs.model, theirs.data
    qpos, qvel = random_states(theirs, (2, 3), 3, 1)
    envs, _ = placed(name, qpos, qvel)
    theirs.set_state(qpos[0], qvel[0])
    assert envs.task.dt == pytest.approx(theirs.dt)

    def fields(view, names):
        return envs.evaluate(lambda world: [getattr(view(world), field) for field in names.split()])[0]

    for body in body_names(model):
        axes, geom = data.body(body).ximat.reshape(3, 3), model.body(body).geomadr[0]
        expected = [*data.body(body).xipos[[0, 2]], model.body(body).mass[0], axes[1] ** 2 @ model.body(body).inertia]
        expected.append(max(model.geom_friction[geom, 0], model.geom("floor").friction[0]))
        np.testing.assert_allclose(
            fields(lambda w, b=body: w.body(b), "x y mass inertia friction"), expected, atol=2e-6
        )
    expected = [*model.jnt_range[3:].T, model.jnt_stiffness[3:], model.dof_damping[3:], model.actuator_gear[:, 0]]
    np.testing.assert_allclose(
        fields(lambda w: w.motors, "lower upper stiffness damping max_effort"), expected, atol=1e-6
    )


def test_the_outline_is_mujocos(name):
    theirs = stock(name)
    qpos, qvel = random_states(theirs, (3, 4), 3, 1)
    envs, _ = placed(name, qpos, qvel)

    def above(world):
        return world.body("torso").position + np.array([0.15, 2.5])

    origins = envs.evaluate(above)
    expected = []
    for state, (x, z) in zip(qpos, origins, strict=True):
        theirs.set_state(state, qvel[0])
        expected.append(mujoco.mj_ray(theirs.model, theirs.data, [x, 0, z], [0, 0, -1], None, True, -1, None))
    assert np.mean(expected < origins[:, 1] - 0.1) > 0.3
    np.testing.assert_allclose(envs.evaluate(lambda world: world.ray(above(world), (0, -1), 20.0)), expected, atol=1e-3)


def test_the_same_state_gives_the_same_observation(name):
    theirs = stock(name)
    qpos, qvel = random_states(theirs, (0, 2), 7, 15)
    for observation, *state in zip(placed(name, qpos, qvel)[1], qpos, qvel, strict=True):
        theirs.set_state(*state)
        np.testing.assert_allclose(observation, theirs._get_obs(), atol=2e-5)


def test_episodes_end_and_pay_for_survival_where_mujocos_do(name):
    theirs = stock(name)
    qpos, qvel = random_states(theirs, (0.5, 2.3), 0.3 if name == "Hopper" else 1.3, 1)
    qvel[:2, 0] = 101
    envs, _ = placed(name, qpos, qvel)
    observations, _, ended, _, info = envs.step(np.zeros(envs.action_space.shape))
    speeds, healthy = envs.evaluate(lambda w: np.hstack([w.body("torso").velocity, 0.0, w.motors.speed])), []
    for observation, speed in zip(observations, speeds, strict=True):
        theirs.set_state(np.r_[0, observation[: len(speed) - 1]], speed)
        healthy.append(getattr(theirs, "is_healthy", True))
    np.testing.assert_array_equal(~ended, healthy)
    if name != "HalfCheetah":
        assert 10 < ended.sum() < WORLDS - 10
        np.testing.assert_array_equal(info["reward_survive"], healthy)


def test_the_start_has_mujocos_distribution(name):
    theirs = stock(name)
    expected = np.array([theirs.reset()[0] for _ in range(2000)])
    starts = fx2d_gym.make_vec(name, 2000).reset(seed=0)[0]
    assert stats.ks_2samp(starts, expected).pvalue.min() > 1e-4
    assert abs(np.corrcoef(starts.T) - np.eye(starts.shape[1])).max() < 0.1


def test_in_the_air_motion_and_rewards_follow_mujoco(name):
    errors = flight_errors(name)
    assert errors["positions"].max() <= 0.01
    assert errors["forward"].max() <= 0.001
    assert errors["ctrl"].max() <= 1e-4


def test_soft_masses_and_creep_are_mujocos(name):
    """From its regulariser: (1 - impedance) / impedance times a weight, on each of a pyramid's four edges."""
    model, scene = stock(name).model, fx2d_gym.make(name).unwrapped.scene
    for body in map(model.body, body_names(model)):
        geom, entity = model.geom(body.geomadr[0]), scene.get_entity(body.name)
        friction = max(geom.friction[0], model.geom("floor").friction[0])
        edge = 2 * friction**2 * (1 + friction**2) * body.invweight0[0] * (1 - geom.solimp[1])
        assert (entity.soft_mass, entity.creep) == pytest.approx((4 / edge, 2 / friction**2), rel=0.005)
    masses = [joint.spec.limit_soft_mass for joint in scene.joints.values()]
    assert masses == pytest.approx(1 / (model.dof_invweight0[3:] * (1 - model.jnt_solimp[3:, 1])), rel=0.005)


def test_on_the_ground_a_soft_step_follows_mujocos(name):
    """From where random actions lead in MuJoCo, a step must give nine tenths of its change of velocity."""
    soft, rigid = contact_errors(name)
    assert soft < min(0.1, 0.7 * rigid)


@pytest.mark.parametrize("mode", ["position", "velocity", "effort"])
def test_motors_and_limits_change_neither_momentum_nor_angular_momentum(name, mode):
    theirs = stock(name)
    qpos, qvel = random_states(theirs, (20, 21), 3, 1)
    envs, _ = placed(name, qpos, qvel, endless=True, control_mode=mode)

    def momenta(world):
        bodies, centre = [world.body(body) for body in body_names(theirs.model)], world.center_of_mass
        mass = sum(body.mass for body in bodies)
        velocity = sum(body.mass * body.velocity for body in bodies) / mass
        turning = 0.0
        for body in bodies:
            (x, y), (vx, vy) = body.position - centre, body.velocity - velocity
            turning += body.inertia * body.spin + body.mass * (x * vy - y * vx)
        return np.hstack([velocity - world.gravity * world.time, turning / mass])

    before = envs.evaluate(momenta)
    for action in np.random.default_rng(1).uniform(-1, 1, (round(1 / theirs.dt), *envs.action_space.shape)):
        envs.step(action)
    np.testing.assert_allclose(envs.evaluate(momenta), before, atol=1e-3)


def test_in_the_air_servos_follow_mujocos(name):
    """Each step must give 97% of its change of speed."""
    assert servo_error(name) < 0.03


def test_softness_and_servos_get_substeps_that_resolve_them_unless_told_otherwise(name):
    def substeps(**options):
        return fx2d_gym.make(name, **options).unwrapped.substeps

    for options in {"softness": 0.02}, {"control_mode": "position"}, {"control_mode": "velocity"}:
        assert fx2d_gym.find_task(name).dt / substeps(**options) <= 0.008
    assert (substeps(), substeps(softness=0.02, substeps=5)) == (fx2d_gym.find_task(name).substeps, 5)
