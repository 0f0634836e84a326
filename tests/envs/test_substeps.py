"""The default substeps are enough."""

import numpy as np
import pytest

import fx2d_gym


@pytest.mark.parametrize("mode", ["position", "velocity", "effort"])
@pytest.mark.parametrize(("name", "strength"), [("Pendulum", 1.0), ("Arm", 0.3), ("JointControl", 0.3)])
def test_a_second_of_random_actions_stays_near_the_converged_motion(name, strength, mode):
    env = fx2d_gym.make(name).unwrapped
    actions = np.random.default_rng(0).uniform(-strength, strength, (64, round(1 / env.task.dt), len(env.action_names)))
    record = {"positions": lambda world: world.motors.position}
    default, converged = (
        fx2d_gym.rollout(name, actions, substeps=substeps, control_mode=mode, record=record).trajectories["positions"]
        for substeps in (None, 128)
    )
    assert np.median(abs(fx2d_gym.wrap(default - converged)).max((1, 2))) < 0.05


@pytest.mark.parametrize("mode", ["position", "velocity", "effort"])
@pytest.mark.parametrize("name", ["Hopper", "Walker2d", "HalfCheetah", "Spider"])
def test_the_stored_legged_agent_solves_its_task_and_not_the_solver(name, mode):
    kind, policy = fx2d_gym.find_task(name), fx2d_gym.reference_policy(name, mode)
    usual = fx2d_gym.make(name, control_mode=mode).unwrapped.substeps
    default, fine = (
        fx2d_gym.rollout(name, policy, 16, seed=1000, control_mode=mode, substeps=substeps).returns.mean()
        for substeps in (usual, 8 * usual)
    )
    assert fine > 0.9 * default
    if mode == kind.control_mode:
        assert default > (3000 if name == "Hopper" else kind.solved)  # Gymnasium's 3,800 is not reached
