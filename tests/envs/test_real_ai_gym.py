"""The double pendulums against the leaderboard's own equations of motion."""

import numpy as np
import pytest
import real_ai_judge
from real_ai import scores, training

import fx2d_gym

ROBOTS = "acrobot", "pendubot"


@pytest.mark.parametrize("robot", ROBOTS)
def test_without_troubles_it_moves_as_in_the_judge(robot, monkeypatch):
    torques = 2 * np.sin(np.arange(400) / 50)
    monkeypatch.setattr(real_ai_judge, "STEPS", len(torques))
    given = iter(torques)
    states = real_ai_judge.simulate(robot, lambda _: np.full(1, next(given)), [{}])[0][:-1, :, 0]
    actions = torques[:, None] / real_ai_judge.CAP
    seen = fx2d_gym.rollout(f"RealAI{robot.title()}", actions, troubles=0, record="observation").trajectories
    expected = np.hstack([np.cos(states[:, :2]), np.sin(states[:, :2]), states[:, 2:]])
    assert (abs(seen["observation"][0] - expected).max(axis=0) < 0.01 * np.ptp(expected, axis=0)).all()


@pytest.mark.parametrize("robot", ROBOTS)
def test_the_stored_agent_swings_up_and_stays_in_the_judge(robot):
    policy = fx2d_gym.reference_policy(f"RealAI{robot.title()}")

    def torque(x):
        return real_ai_judge.CAP * policy.predict(scores.observation(x))[0][:, 0]

    assert real_ai_judge.performance(robot, torque)["score"] > 0


@pytest.mark.parametrize("robot", ROBOTS)
def test_the_ten_minute_agent_beats_the_published_performance_there_and_here(robot, tmp_path):
    task, agent, file = f"RealAI{robot.title()}", scores.AGENTS / f"{robot}.npz", tmp_path / "agent.onnx"
    fx2d_gym.export(task, agent, file)
    judged = real_ai_judge.performance(robot, scores.exported(file))["score"]
    here = training.performance(fx2d_gym.rollout(task, agent, troubles=0, record={"scored": training.scored}))
    assert judged > scores.LEADERBOARD[robot][0]
    assert here == pytest.approx([judged], rel=0.01)
