"""Delays of a fraction of a step, against closed forms and against whole delays of a shorter step."""

import numpy as np
import pytest
from puck import Puck
from scipy import stats

import fx2d_gym
from fx2d_sim.trace.errors import TraceError

DELAYS = np.array([0.0, 0.1, 0.25, 0.5, 0.93, 1.0, 1.375, 2.6])
ACTIONS = np.random.default_rng(0).uniform(-1, 1, 6)
FULL = 50.0
"""The puck's acceleration under an action of 1."""


def run(task, actions=ACTIONS, worlds=None, **options):
    envs = fx2d_gym.make_vec(task, worlds or len(DELAYS), **options)
    envs.reset(seed=[0] * envs.num_envs)
    steps = [envs.step(np.broadcast_to(action, envs.action_space.shape)) for action in actions]
    return np.array([step[0] for step in steps]), np.array([step[1] for step in steps])


def exact(times):
    """The undelayed puck's position and speed, with times in steps: a sum of responses to each change of action."""
    since = np.maximum(times[..., None] - np.arange(len(ACTIONS)), 0) * Puck.dt
    jumps = FULL * np.diff(ACTIONS, prepend=0)
    return since**2 / 2 @ jumps, since @ jumps


class Thruster(Puck):
    def act(self, world, command):
        world.vars.thrust = command.rail

    def reset(self, world):
        world.vars.thrust = 0.0

    def before_step(self, world):
        world.body("puck").push((world.vars.thrust, 0))


@pytest.mark.parametrize("task", [Puck, Thruster])
@pytest.mark.parametrize("substeps", [1, 8, 20])
def test_the_old_command_acts_for_the_fraction(task, substeps):
    seen, rewards = run(task, action_delay=DELAYS, substeps=substeps)
    position, speed = exact(np.arange(1, 7)[:, None] - DELAYS)
    np.testing.assert_allclose(seen[..., 1], speed, atol=1e-5)
    longest = Puck.dt * np.ceil(substeps / 8) / substeps
    np.testing.assert_allclose(seen[..., 0], position, atol=FULL * longest**2 / 8)
    if substeps == 8:
        np.testing.assert_allclose(seen[..., 0][:, [2, 3, 6]], position[:, [2, 3, 6]], atol=1e-6)
    if task is Puck:  # the effort is the mean over the whole step
        np.testing.assert_allclose(rewards - 1, 2 * np.diff(speed, axis=0, prepend=0) / Puck.dt, atol=1e-3)


def test_an_observation_is_of_its_moment_within_the_step():
    seen, _ = run(Puck, observation_delay=DELAYS, action_delay=0.5, substeps=8)
    times = np.arange(1, 7)[:, None] - DELAYS
    position, speed = exact(times - 0.5)
    np.testing.assert_allclose(seen[..., 1], speed, atol=1e-5)
    np.testing.assert_allclose(seen[..., 0], position, atol=FULL * (Puck.dt / 8) ** 2 / 8)
    np.testing.assert_allclose(seen[..., 2], np.floor(np.maximum(times, 0)) * Puck.dt, atol=1e-6)


def test_hooks_run_once_and_other_forces_last_the_whole_step():
    class Windy(Puck):
        def act(self, world, command):
            world.motors.target += command.vector

        def before_step(self, world):
            world.body("puck").push((4, 0))

    seen, _ = run(Windy, [0.1] * 3, 1, action_delay=0.25)
    np.testing.assert_allclose(seen[:, 0, 1], np.cumsum([7.5 + 4, 17.5 + 4, 27.5 + 4]) / 2 * Puck.dt, rtol=1e-5)


def test_a_fraction_is_a_whole_delay_of_a_shorter_step():
    """The pendulum whirls, so both its angle and its target wrap."""

    class Whirl(fx2d_gym.find_task("Pendulum")):
        def observe(self, world):
            body = world.body(world.task_model.dynamic_bodies[0])
            return {"joint": world.motors.position, "body": [body.angle, body.cos, body.sin, body.x, body.spin]}

    actions = fx2d_gym.wrap(np.arange(40) * 0.3) / np.pi
    options = {"worlds": 1, "control_mode": "position", "motor_strength": 20}
    seen, _ = run(Whirl, actions, action_delay=1.25, observation_delay=0.75, substeps=16, **options)
    fine, _ = run(Whirl, actions.repeat(4), action_delay=5, observation_delay=3, substeps=4, dt=Whirl.dt / 4, **options)
    assert np.ptp(seen[..., 1]) > 2 * np.pi
    np.testing.assert_allclose(seen, fine[3::4], atol=2e-3)


GEARS = """
scene: {gravity: [0, 0], fluid: {density: 50, viscosity: 0.1}}
entities:
  pinion: {physics: {mass: 1, inertia: 0.01}}
  wheel: {pose: [2, 0, 0], collision: {geometry: {capsule: [0.5, 0.05]}}}
joints:
  motor: {type: revolute, parent: world, child: pinion, anchor: [0, 0], control_mode: effort, max_effort: 2,
          motor_lag: 0.03, no_load_speed: 60, dry_friction: 0.1, armature: 0.01}
  load: {type: revolute, parent: world, child: wheel, anchor: [2, 0]}
couplings:
  gear: {joints: {motor: 1, load: -3}}
  tendon: {joints: {load: 0.1}, control_mode: effort, max_effort: 5}
"""


def test_so_it_is_for_real_drives_and_couplings(tmp_path):
    (tmp_path / "gears.yaml").write_text(GEARS)
    task = fx2d_gym.scene_task(tmp_path / "gears.yaml", lambda world: world.joint("tendon").effort, dt=0.02)
    actions = np.random.default_rng(0).uniform(0, 1, (40, 2))
    seen, efforts = run(task, actions, 1, action_delay=0.25, observation_delay=0.5, substeps=16)
    fine, fine_efforts = run(task, actions.repeat(4, 0), 1, action_delay=1, observation_delay=2, substeps=4, dt=0.005)
    assert seen[-1, 0, 0] > 2 * np.pi
    np.testing.assert_allclose(seen, fine[3::4], atol=2e-3)
    np.testing.assert_allclose(efforts[:, 0], fine_efforts.reshape(-1, 4).mean(1), atol=1e-4)


def test_contacts_are_reported_over_the_whole_step():
    def weight_carried(world):
        return world.body("foot").contact_force()

    options = {"record": {"force": weight_carried}, "steps": 30, "substeps": 8, "control_mode": "position"}
    whole, sliced = (fx2d_gym.rollout("Hopper", action_delay=delay, **options) for delay in (0, 0.5))
    assert whole.trajectories["force"].sum() > 1000
    np.testing.assert_allclose(sliced.trajectories["force"].sum(), whole.trajectories["force"].sum(), rtol=0.01)


def test_only_a_pair_of_whole_numbers_draws_whole_steps():
    envs = fx2d_gym.make_vec(Puck, 400, action_delay=(0.5, 2))
    envs.reset(seed=0)
    assert stats.kstest(envs.evaluate(lambda world: world.drawn.action_delay), "uniform", (0.5, 1.5)).pvalue > 0.01
    envs.set_ranges(action_delay=(0, 2))
    envs.reset()
    assert set(envs.evaluate(lambda world: world.drawn.action_delay)) == {0, 1, 2}
    with pytest.raises(ValueError, match="whole steps"):
        fx2d_gym.make_vec(Puck, action_delay=1).set_ranges(action_delay=0.5)


def test_a_state_carries_the_waiting_command():
    env, other = (fx2d_gym.make(Puck, action_delay=0.3, observation_delay=1.5).unwrapped for _ in range(2))
    env.reset(seed=0), env.step([1.0])
    other.set_state(env.get_state())
    for _ in range(3):
        np.testing.assert_array_equal(env.step([-0.5])[0], other.step([-0.5])[0])


def test_what_cannot_take_a_fraction_says_so():
    class Kicked(Puck):
        def act(self, world, command):
            world.body("puck").vx += command.rail

    with pytest.raises(TraceError, match="whole steps"):
        fx2d_gym.make(Kicked, action_delay=0.5)
