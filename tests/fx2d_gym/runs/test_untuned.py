"""The defaults, on tasks that they were not chosen for."""

import pytest
from odd_tasks import Barge, Gantry, Lens, Pole, in_folder

import fx2d_gym
from fx2d_gym.learners.seeds import TEST


@pytest.mark.parametrize(
    ("kind", "algo"), [(Lens, "ppo"), (Barge, "ppo"), (Pole, "ppo"), (Gantry, "ppo"), (Lens, "sac"), (Barge, "sac")]
)
def test_an_agent_matches_a_pd_controller_at_any_scale(kind, algo, tmp_path):
    task = in_folder(kind, tmp_path)
    policies = None, "controller", fx2d_gym.train(task, algo, requirements={}).controller
    idle, controller, agent = (
        fx2d_gym.rollout(task, each, 64, seed=TEST).returns.mean(dtype=float) for each in policies
    )
    assert controller > idle
    assert agent - idle > 0.97 * (controller - idle)


def test_sac_balances_for_five_thousand_steps(tmp_path):
    task = in_folder(Pole, tmp_path)
    run = fx2d_gym.train(task, "sac", requirements={}, callback=lambda run: run.best > 4.99)
    assert fx2d_gym.rollout(task, run.controller, 64, seed=TEST).lengths.mean() > 0.97 * Pole.max_episode_steps
