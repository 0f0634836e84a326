import json
import shutil
from pathlib import Path

import pytest
from toy_task import write_task
from typer.testing import CliRunner

import fx2d_gym
from fx2d_gym.cli import app
from fx2d_gym.learners import seeds

STORED = Path(__file__).parents[2] / "stored" / "runs_v1" / "effort"
CONTROLLERS = {"gains.json", "policy.npz"}


@pytest.fixture
def puck(tmp_path):
    return write_task(tmp_path / "puck")


@pytest.fixture
def stored(puck):
    """The task, with the references that an earlier engine made."""
    shutil.copytree(STORED, puck / "effort")
    return puck


def reference(task, *flags):
    """What the command printed, and the files that it wrote."""

    def times():
        return {path.name: path.stat().st_mtime_ns for path in task.glob("effort/*")}

    before, command = times(), ["reference", str(task), "--mode=effort", "--workers=1", *flags]
    output = CliRunner().invoke(app, command, catch_exceptions=False).output
    return output, {name for name, time in times().items() if before.get(name) != time}


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def assert_scores_are_true(task):
    scores = fx2d_gym.reference_scores(task, "effort")
    controllers = {"pid": fx2d_gym.reference_baseline(task), "agent": fx2d_gym.reference_policy(task), "zero": None}
    for side, controller in controllers.items():
        replayed = fx2d_gym.rollout(task, controller, 256, seed=seeds.TEST).returns.mean()
        assert scores[side]["return"] == pytest.approx(replayed, abs=0.01)


def test_references_are_stored_with_the_task_and_redone_only_when_stale(puck):
    reference(puck)
    assert_scores_are_true(puck)
    assert reference(puck)[1] == set()
    # As if a release had added a hyper-parameter since.
    scores = json.loads((path := puck / "effort/scores.json").read_text())
    scores["agent"]["settings"]["hyperparameters"].popitem()
    path.write_text(json.dumps(scores))
    assert reference(puck)[1] == {"scores.json"}
    edit(puck / "training.yaml", "60000", "70000")
    assert reference(puck)[1] == {"gains.json", "scores.json"}
    # The stored controllers would score better than before, but are not the best for the new reward.
    edit(puck / "task.py", "0.1 * rail", "0.01 * rail")
    assert reference(puck)[1] == {*CONTROLLERS, "scores.json"}


def test_a_new_engine_keeps_what_still_reaches_its_score(stored):
    assert reference(stored)[1] == {"scores.json"}
    assert_scores_are_true(stored)
    assert reference(stored)[1] == set()


def test_what_falls_short_is_scored_truly_and_then_redone(stored):
    scores = json.loads((stored / "effort" / "scores.json").read_text())
    scores["pid"]["return"] = 0.0
    (stored / "effort" / "scores.json").write_text(json.dumps(scores))
    for _ in range(2):
        output, written = reference(stored, "--score-only")
        assert written == {"scores.json"}
        assert "out of date: Puck's pid" in output
        assert "Puck's agent" not in output
    assert_scores_are_true(stored)
    assert reference(stored)[1] == {"gains.json", "scores.json"}


def test_references_do_not_overwrite_a_users_own_run(puck):
    fx2d_gym.train(puck, out=puck / "effort")
    assert "not a reference result" in reference(puck)[0]


def test_again_remakes_what_is_up_to_date(puck):
    reference(puck)
    assert reference(puck)[1] == set()
    assert reference(puck, "--again", "--only=pid")[1] == {"gains.json", "scores.json"}
    assert "only one" in reference(puck, "--again", "--score-only")[0]
    assert "not both" in reference(puck, "--all")[0]
