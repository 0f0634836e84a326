import copy
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import fx2d_gym
from fx2d_gym import State
from fx2d_gym.task.lookup import find_task

ACTIONS = np.random.default_rng(0).uniform(-0.1, 0.1, (60, 3))
OPTIONS = {"control_mode": "velocity", "action_delay": 2, "observation_noise": 0.01, "max_episode_steps": 60}


@pytest.fixture
def standing():
    env = fx2d_gym.make("Hopper", **OPTIONS)
    env.reset(seed=0)
    for action in ACTIONS[:30]:
        env.step(action)
    assert env.unwrapped.evaluate(lambda world: world.body("foot").touching("ground"))
    return env


def finish(env):
    return [*(env.step(action) for action in ACTIONS[30:]), env.reset()]


def test_a_saved_state_replays_from_mid_contact_with_its_time_limit(standing, tmp_path):
    standing.unwrapped.get_state().save(tmp_path / "state")
    other = fx2d_gym.make("Hopper", **OPTIONS)
    fx2d_gym.restore(other, State.load(tmp_path / "state"))
    twins = [other, copy.deepcopy(standing), pickle.loads(pickle.dumps(standing))]
    expected = finish(standing)
    assert [step[3] for step in expected[:-1]] == [False] * 29 + [True]
    for twin in twins:
        np.testing.assert_equal(finish(twin), expected)


def test_one_state_fills_a_batch(standing):
    envs = fx2d_gym.make_vec("Hopper", 20, **OPTIONS)
    envs.set_state(standing.unwrapped.get_state())
    for action in ACTIONS[30:]:
        observations, _, _, truncated, _ = envs.step(np.tile(action, (20, 1)))
        np.testing.assert_array_equal(observations, np.tile(standing.step(action)[0], (20, 1)))
    assert truncated.all()


def test_a_state_from_another_layout_of_the_solver_is_read_by_name(standing):
    state = standing.unwrapped.get_state()
    kept = [i for i, name in enumerate(state.names) if not name.endswith(".asleep")][::-1]
    older = State(state.task, (*(state.names[i] for i in kept), "bodies.torso.gone"), np.append(state.values[kept], 9))
    standing.reset()
    standing.unwrapped.set_state(older)
    assert standing.unwrapped.get_state() == state


def test_foreign_states_are_refused_and_change_nothing(standing):
    env, plain, arm = standing.unwrapped, fx2d_gym.make("Hopper").unwrapped, fx2d_gym.make("Arm").unwrapped
    plain.reset(), arm.reset()
    state, damaged = env.get_state(), env.get_state()
    damaged.values[damaged.names.index("settings.pair_count")] = 1e6
    for wrong, message in [
        (arm.get_state(), "belongs to Arm"),
        (plain.get_state(), "other options"),
        (replace(state, values=state.values[:-1]), "shape"),
        (replace(state, values=np.tile(state.values, (2, 1))), "shape"),
        (damaged, "damaged"),
        (state.values, "Expected a State"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            env.set_state(wrong)
    assert env.get_state() == state


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 cut short", pickle.dumps(print)])
def test_other_files_are_not_loaded(tmp_path, content):
    (tmp_path / "state").write_bytes(content)
    with pytest.raises(ValueError, match="not a saved Fx2D state"):
        State.load(tmp_path / "state")


def test_the_scene_is_a_live_view(standing):
    observation = standing.step(ACTIONS[0])[0]
    scene = standing.unwrapped.scene
    assert scene.get_entity("torso").pose[1] == pytest.approx(observation[0], abs=0.05)
    assert scene.get_joint("leg").get_theta() == standing.unwrapped.evaluate(lambda world: world.joint("leg").position)
    standing.reset(seed=0)
    assert scene.get_entity("torso").pose[1] == pytest.approx(1.25, abs=0.006)


def test_modify_places_each_world_from_its_own_row():
    def turn(world, angle):
        world.motors.position = angle * np.array([1, 0, 0])

    envs, angles = fx2d_gym.make_vec("Arm", 5), np.linspace(-1, 1, 5)
    envs.reset(seed=0)
    np.testing.assert_allclose(envs.modify(turn, angle=angles)[:, 0], angles, atol=1e-6)
    tips = envs.evaluate(lambda world: world.body("hand").position)
    np.testing.assert_allclose(tips, 1.2 * np.stack([np.cos(angles), np.sin(angles)], 1), atol=1e-6)


FITTED_ARM = """
entities:
  upper: {pose: [0, 1, 0], physics: {mass: 0.8, inertia: 0.005, center_of_mass: [0, -0.25]}}
  lower: {pose: [0, 0.5, 0], physics: {mass: 0.5, inertia: 0.005, center_of_mass: [0, -0.2]}}
joints:
  shoulder: {type: revolute, parent: world, child: upper, control_mode: effort, max_effort: 1}
  elbow: {type: revolute, parent: upper, child: lower, damping: 0.02}
"""


def test_a_state_from_before_centres_were_stored_takes_the_one_that_a_fit_drew(tmp_path):
    stored = Path(__file__).parents[2] / "stored"
    found = fx2d_gym.load_fit(stored / "fit_v1.json")
    (tmp_path / "arm.yaml").write_text(FITTED_ARM)

    class Arm(fx2d_gym.Task):
        scene, dt, ranges = tmp_path / "arm.yaml", 0.02, found.ranges(0.02, widen=100)

        def reset(self, world):
            found.apply(world)

        def reward(self, world):
            return 0.0

    env = fx2d_gym.make(Arm).unwrapped
    env.reset(seed=5)
    env.set_state(State.load(stored / "fitted_state_v1.npz"))
    seen_in_that_release = [-0.0120908, 0.99992687]
    assert env.evaluate(lambda world: world.body("upper").position) == pytest.approx(seen_in_that_release, abs=1e-6)


STORED = Path(__file__).parents[2] / "stored"
BEFORE_EULER = ["DMCheetahRun", "GymHalfCheetah"]


@pytest.mark.parametrize("folder", ["states_without_lag", "states_before_euler"])
@pytest.mark.parametrize("name", BEFORE_EULER)
def test_a_state_from_before_euler_steps_keeps_its_motion_and_drops_what_was_fitted(name, folder):
    stored = State.load(STORED / folder / f"{name}.npz")
    env = fx2d_gym.make(stored.task).unwrapped
    env.reset(seed=0)
    fresh = env.get_state()
    env.set_state(stored)
    loaded = env.get_state()
    for slot in loaded.names:
        of_the_scene = any(word in slot for word in ("soft", "creep", "impedances", "armature", "center_"))
        assert loaded[slot] == (fresh if of_the_scene or slot not in stored.names else stored)[slot], slot


@pytest.mark.parametrize("name", BEFORE_EULER)
def test_such_a_state_is_observed_as_it_was_with_no_lead(name):
    env = fx2d_gym.make(name).unwrapped
    env.reset(seed=0)
    env.set_state(State.load(STORED / f"states_before_euler/{name}.npz"))
    seen = np.hstack([np.ravel(part) for part in env.evaluate(env.task.observe).values()])
    np.testing.assert_allclose(seen, np.load(STORED / f"states_before_euler/{name}_seen.npy"), atol=1e-5)


def test_an_environment_and_a_policy_that_were_made_with_a_lead_still_run():
    env = pickle.loads((STORED / "states_before_euler/GymHalfCheetah.pkl").read_bytes())
    stored = State.load(STORED / "states_before_euler/GymHalfCheetah.npz")
    assert env.get_state()["bodies.torso.angle"] == stored["bodies.torso.angle"]
    policy = copy.deepcopy(fx2d_gym.reference_policy("GymHalfCheetah"))
    usual = fx2d_gym.rollout("GymHalfCheetah", policy, 1, seed=0).returns
    policy.interface = replace(policy.interface, settings={"lead": 0.0})
    assert fx2d_gym.rollout("GymHalfCheetah", policy, 1, seed=0).returns == usual


class OwnCheetah(find_task("DMCheetahRun")):
    pass


@pytest.mark.parametrize("task", [OwnCheetah.__base__, OwnCheetah])
def test_a_deepmind_cheetahs_state_from_before_its_scene_took_euler_steps_keeps_a_varied_softness(task):
    stored = State.load(STORED / "states_without_lag/DMCheetahRun.npz")
    soft = [name.endswith("softness") for name in stored.names]
    varied = State(task.__name__, stored.names, np.where(soft, 2 * stored.values, stored.values))
    assert varied.values[soft].any()
    env = fx2d_gym.make(task).unwrapped
    env.reset(seed=0)
    env.set_state(varied)
    loaded = env.get_state()
    assert [loaded[name] for name in np.array(stored.names)[soft]] == varied.values[soft].tolist()


def test_a_state_is_refused_by_a_scene_of_ones_own_that_has_gained_a_lag(tmp_path):
    def made(lag):
        path = tmp_path / f"{lag}.yaml"
        path.write_text(
            f"scene: {{centripetal_lag: {lag}}}\n"
            "entities: {rod: {pose: [1, 0, 0], collision: {geometry: {circle: 0.1}}}}\n"
            "joints: {pivot: {type: revolute, parent: rod, child: world, world_anchor: [0, 0], max_effort: 1,\n"
            "                 control_mode: effort}}\n"
        )

        class Rod(fx2d_gym.Task):
            scene = path

            def reward(self, world):
                return 0.0

        env = fx2d_gym.make(Rod).unwrapped
        env.reset(seed=0)
        return env

    with pytest.raises(ValueError, match="only one of the two has centripetal_lags"):
        made(0.005).set_state(made(0).get_state())
