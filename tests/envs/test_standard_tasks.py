"""What must hold for each standard task. benchmarks/standard/accuracy.py scores their agents in the originals."""

import pickle
import warnings
from unittest.mock import patch

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from typer.testing import CliRunner

import fx2d_gym
from fx2d_gym.cli import app
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.runs.references import reference_jobs, reference_modes

GROUPS = "gymnasium", "dm_control", "real_ai_gym", "gym_pusht"
TASKS = [name for group in GROUPS for name in fx2d_gym.task_names(group)]
# Of the tasks that share a scene, one stands for all where only the mechanism matters.
ONE_FOR_EACH_SCENE = list({fx2d_gym.find_task(name).folder: name for name in TASKS}.values())


def test_the_groups_hold_every_task_once():
    assert sorted(TASKS + fx2d_gym.task_names("suite")) == fx2d_gym.task_names()
    with pytest.raises(ValueError, match="The groups are suite, gymnasium, dm_control"):
        fx2d_gym.task_names("deepmind")


@pytest.mark.parametrize("name", TASKS)
def test_it_is_registered_and_passes_gymnasiums_checker(name):
    kind, env = fx2d_gym.find_task(name), gymnasium.make(f"fx2d_gym:Fx2D/{name}-v0")
    assert (env.spec.max_episode_steps, env.spec.reward_threshold) == (kind.max_episode_steps, kind.solved)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env.unwrapped, skip_render_check=True)


@pytest.mark.parametrize("name", TASKS)
def test_the_stored_agent_earns_its_stored_score(name):
    (mode,) = reference_modes(name)
    stored, episodes = fx2d_gym.reference_scores(name, mode), 16
    agent, lead = stored["agent"], stored["agent"]["return"] - stored["zero"]["return"]
    result = fx2d_gym.rollout(name, fx2d_gym.reference_policy(name), episodes, threads=1)
    if "success" in agent:  # PushT's return is higher for never finishing
        assert agent["success"] > 0.8 and result.success.mean() > 0.8
        return
    assert lead > 0
    assert result.returns.mean() > agent["return"] - 0.05 * lead - 4 * agent["std"] / episodes**0.5


@pytest.mark.parametrize("name", ONE_FOR_EACH_SCENE)
def test_random_and_bang_bang_actions_never_diverge_in_any_mode(name):
    for mode in fx2d_gym.find_task(name).control_modes:
        envs = fx2d_gym.make_vec(name, 16, control_mode=mode, threads=1)
        envs.reset(seed=0)
        actions = np.random.default_rng(0).uniform(-1, 1, (200, *envs.action_space.shape))
        actions[:, 8:] = np.sign(actions[:20, 8:]).repeat(10, 0)
        assert not any(envs.step(action)[4]["diverged"].any() for action in actions), mode


@pytest.mark.parametrize("name", ONE_FOR_EACH_SCENE)
def test_a_pickled_env_continues_identically_and_is_drawn(name):
    env = fx2d_gym.make(name, render_mode="rgb_array", render_size=(96, 72))
    env.reset(seed=0)
    twin, first = pickle.loads(pickle.dumps(env)), env.render()
    for _ in range(20):
        np.testing.assert_equal(*(each.step(np.ones(env.action_space.shape))[:4] for each in (env, twin)))
    assert (env.render() != first).any()


def test_the_commands_say_that_there_is_no_classical_controller(tmp_path):
    def output(*arguments):
        return " ".join(CliRunner().invoke(app, [*map(str, arguments)]).output.split())

    name = "InvertedPendulum"
    assert "only a stored agent" in output("play", name, "--policy=pid", "--video", tmp_path / "a.gif")
    assert "only a stored agent" in output("reference", name, "--only=pid")
    with patch("fx2d_gym.comparison.carry_out", side_effect=KeyboardInterrupt):
        assert '"pid" is linear feedback' in output("compare", name, "--out", tmp_path / "report")
    jobs = reference_jobs([Problem(name, {"control_mode": mode}) for mode in reference_modes(name)], ["agent", "pid"])
    assert [(job.method, job.problem.mode) for job in jobs] == [("ppo", "effort")]
