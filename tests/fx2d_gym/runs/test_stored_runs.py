"""Runs of the toy task that commit 3770aec wrote still open. They are never regenerated."""

import shutil
from pathlib import Path

import pytest
from toy_task import write_task

import fx2d_gym
from fx2d_gym.learners import seeds
from fx2d_gym.runs.run import Run

STORED = Path(__file__).parents[2] / "stored" / "runs_v1"


@pytest.fixture
def puck(tmp_path):
    return shutil.copytree(STORED, write_task(tmp_path / "puck"), dirs_exist_ok=True)


def test_a_residual_policy_still_corrects_the_untuned_gains(puck):
    fx2d_gym.load_policy(puck / "residual").save(puck / "again.npz")
    for path in (puck / "residual", puck / "again.npz"):
        run = Run.load(puck / "residual", fx2d_gym.load_policy(path))
        replayed = fx2d_gym.rollout(puck, run.controller, 32, seed=seeds.VALIDATION).returns.mean()
        assert replayed == pytest.approx(run.best, rel=1e-3)


def test_their_folders_are_not_taken_for_new_runs(puck):
    with pytest.raises(FileExistsError, match="still load"):
        fx2d_gym.train(puck, out=puck / "residual", action_type="residual", steps=4000)
    with pytest.raises(FileExistsError, match="still load"):
        fx2d_gym.compare(puck, out=puck / "comparison", seeds=1, episodes=4, robustness=False)
