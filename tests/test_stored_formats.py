"""Files written by the first release still open. They are never regenerated."""

from pathlib import Path

import pytest

import fx2d_gym
from fx2d_sim import load_scene

STORED = Path(__file__).parent / "stored"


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
