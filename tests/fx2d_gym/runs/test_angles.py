"""Observations that a network brings within ±π."""

import pickle

import numpy as np
import pytest
from exported import errors, needs_gcc

import fx2d_gym
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.runs.angles import periodic_observations
from fx2d_gym.runs.job import Job

SCENE = """
scene: {gravity: [0, 0]}
entities:
  hull: {physics: {mass: 1, inertia: 0.1}}
  wheel: {physics: {mass: 1, inertia: 0.1}}
joints: {axle: {type: revolute, parent: hull, child: wheel, anchor: [0, 0], max_effort: 4, control_mode: effort}}
"""


def satellite(folder, start=np.pi, pay=np.cos, ends=lambda angle: False):
    (path := folder / "satellite.yaml").write_text(SCENE)

    class Satellite(fx2d_gym.Task):
        scene, max_episode_steps, control_mode = path, 100, "effort"

        def reset(self, world):
            world.body("hull").angle = world.uniform(-start, start)

        def observe(self, world):
            return {"speed": world.body("hull").spin, "angle": world.body("hull").angle}

        def reward(self, world):
            return {"paid": pay(world.body("hull").angle)}

        def terminated(self, world):
            return ends(world.body("hull").angle)

    return Satellite


@pytest.mark.parametrize("options", [{}, {"observation_noise": 0.01, "observation_delay": 2, "memory": 0.1}])
def test_an_angle_whose_turns_change_nothing_is_found(tmp_path, options):
    assert periodic_observations(Problem(satellite(tmp_path), options)) == ("angle",)


@pytest.mark.parametrize(
    "changes",
    [
        {"pay": lambda angle: -(angle**2)},
        {"pay": lambda angle: np.cos(angle) + (angle > 1000)},
        {"pay": lambda angle: np.cos(angle / 2)},
        {"ends": lambda angle: angle > 1000},
        {"start": 0.1},
    ],
)
def test_an_angle_whose_turns_may_matter_stays_as_it_is(tmp_path, changes):
    assert periodic_observations(Problem(satellite(tmp_path, **changes), {})) == ()


def test_a_large_budget_finds_the_angles_unless_they_are_stated(tmp_path):
    problem = Problem(satellite(tmp_path), {})
    assert Job(problem, "ppo", seconds=180).hyper.angles == ("angle",)
    assert Job(problem, "ppo", seconds=180, hyper={"angles": []}).hyper.angles == ()
    with pytest.raises(ValueError, match="'angel'"):
        Job(problem, "ppo", hyper={"angles": "angel"})


def test_only_the_angles_are_wrapped():
    network = fx2d_gym.Network([(np.eye(3) / 10, np.zeros(3))], angles=[1])
    np.testing.assert_allclose(network.predict([7.0, 7.0, -4.0])[0], [0.7, (7 - 2 * np.pi) / 10, -0.4], rtol=1e-6)
    for angles in [3], [0, 0], [-1], ["angle"]:
        with pytest.raises(ValueError, match="angles must be"):
            fx2d_gym.Network([(np.eye(3), np.zeros(3))], angles=angles)


def test_an_agent_with_angles_learns_and_is_stored_and_goes_on(tmp_path):
    task = satellite(tmp_path)
    run = fx2d_gym.train(task, hyper={"angles": "angle"}, steps=200_000, threads=1, out=tmp_path / "run")
    assert run.best > 50
    played = fx2d_gym.rollout(task, run.controller, 4, record=["observation", "action"]).trajectories
    seen, actions = played["observation"][:, 0], played["action"][:, 0]
    for policy in fx2d_gym.load_policy(tmp_path / "run"), pickle.loads(pickle.dumps(run.controller)):
        np.testing.assert_allclose(policy.predict(seen + np.array([0, 4 * np.pi]))[0], actions, atol=1e-4)
    later = fx2d_gym.train(task, start=run, steps=5000, threads=1)
    assert later.curve[0]["return"] == pytest.approx(run.best)
    with pytest.raises(ValueError, match="`angles`"):
        fx2d_gym.train(task, "ars", start=run)


@needs_gcc
def test_an_exported_agent_wraps_its_angles(tmp_path):
    agent = fx2d_gym.Network([(np.array([[0.0, 0.3]]), np.zeros(1))], angles=[1])
    assert max(errors(tmp_path, satellite(tmp_path, start=20), agent)) < 1e-4
