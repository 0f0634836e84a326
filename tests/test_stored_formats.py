"""Files written by the first release still open. They are never regenerated."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

import fx2d_gym
from fx2d_gym.envs.arm.task import Arm
from fx2d_gym.envs.pendulum.task import Pendulum
from fx2d_sim import load_scene

STORED = Path(__file__).parent / "stored"
PICKLES = STORED / "pickles_v1"
OBSERVATIONS = json.loads((PICKLES / "observations.json").read_text())
"""What each pickled environment saw three steps later in that release, at 32 substeps to converge."""


def test_a_version_1_state_carries_on():
    env, state = fx2d_gym.make("Hopper", action_delay=1), fx2d_gym.State.load(STORED / "state_v1.npz")
    fx2d_gym.restore(env, state)
    assert env.unwrapped.scene.get_entity("torso").pose[1:] == pytest.approx((1.208221, 0.111329), abs=1e-6)
    env.step([0, 0, 0])
    # The delayed action was saved with the state.
    assert env.unwrapped.evaluate(lambda world: world.motors.effort) == pytest.approx([20, -20, 40])
    assert env.unwrapped.get_state()["episode.steps"] == 21


def test_a_version_1_scene_opens_whole():
    scene = load_scene(STORED / "scene_v1.yaml")
    hinge = scene.get_joint("hinge")
    assert (list(scene.entities), scene.get_entity("arm").mass) == (["ground", "arm", "ball"], 2)
    assert (hinge.get_pid(), hinge.get_target(), hinge.angle_max) == ((400, 0, 40), 0.5, 1)
    assert (scene.get_joint("rope").rope, scene.get_joint("rope").length) == (True, 1)


@pytest.fixture(autouse=True)
def substeps_as_recorded(monkeypatch):
    for task in Arm, Pendulum:
        monkeypatch.setattr(task, "substeps", 32)


def unpickled(name):
    return pickle.loads((PICKLES / f"{name}.pkl").read_bytes())


def three_steps_on(env):
    shape = (env.num_envs, *env.action_space.shape) if hasattr(env, "step_wait") else env.action_space.shape
    return [env.step(np.full(shape, 0.3, np.float32))[0] for _ in range(3)][-1]


@pytest.mark.parametrize("name", OBSERVATIONS)
def test_a_version_1_pickle_carries_on(name):
    again = pickle.loads(pickle.dumps(unpickled(name)))
    for env in (unpickled(name), again):
        np.testing.assert_allclose(three_steps_on(env), OBSERVATIONS[name], atol=2e-3)


def test_a_pickled_state_carries_on():
    env = fx2d_gym.make("Pendulum", action_delay=1, mass=(0.5, 2), observation_noise=0.1)
    fx2d_gym.restore(env, unpickled("state"))
    np.testing.assert_allclose(three_steps_on(env), OBSERVATIONS["env"], atol=2e-3)


def test_a_pickle_loads_before_anything_is_imported():
    program = "import pickle, sys; assert pickle.load(sys.stdin.buffer)['episode.steps'] == 5"
    subprocess.run([sys.executable, "-c", program], input=(PICKLES / "state.pkl").read_bytes(), check=True)


def test_a_stored_spec_makes_its_environment():
    env = gymnasium.make(EnvSpec.from_json((PICKLES / "spec.json").read_text()))
    assert np.array_equal(env.reset(seed=1)[0], fx2d_gym.make("Pendulum").reset(seed=1)[0])


def test_a_pickle_from_a_later_release_is_refused():
    with pytest.raises(ValueError, match="format 99, which needs a newer"):
        fx2d_gym.Env.__new__(fx2d_gym.Env).__setstate__({"version": 99})


def test_a_version_1_dataset_is_cloned_under_its_own_options():
    run = fx2d_gym.train("Pendulum", data=STORED / "dataset_v1", steps=1)
    assert run.controller.interface.options == {"control_mode": "effort", "history": 2}
