"""A win of the PID says what the budget had to do with it."""

import pickle
from dataclasses import replace

import pytest
from toy_task import write_task
from typer.testing import CliRunner

import fx2d_gym
from fx2d_gym.cli import app
from fx2d_gym.comparison import load_summary, wording
from fx2d_gym.comparison.budget import judge_budget

SHORT = {"steps": 3000, "seeds": 10, "episodes": 64, "robustness": False, "workers": 1, "hyper": {"step_size": 1e-3}}


@pytest.fixture(scope="module")
def puck(tmp_path_factory):
    """Its PID is good from the start, and cannot be tuned to be the best."""
    folder = write_task(tmp_path_factory.mktemp("tasks") / "puck")
    code = (folder / "task.py").read_text().replace("2.0, 1.0, 500.0", "8.0, 7.0, 9.0")
    (folder / "task.py").write_text(code.replace("1.0, 0.1, 100.0", "6.0, 5.0, 7.0"))
    return folder


def test_a_longer_agent_that_beats_the_pid_shows_that_the_budget_decided(puck, tmp_path):
    run = fx2d_gym.train(puck, out=tmp_path / "long", steps=200_000)
    result = fx2d_gym.compare(puck, out=tmp_path / "out", entries={"long": tmp_path / "long"}, **SHORT)
    assert (result.contests[0].winner, result.budget.finding) == ("pid", "decided")
    assert result.budget.rematch.score > result.estimates["pid"].high
    for text in (result.verdict, result.html(), pickle.loads(pickle.dumps(result)).verdict):
        assert "The budget decided this verdict." in text and f"trained for {run.steps:,} steps" in text
        assert "pass seconds=10." in text
    assert load_summary(tmp_path / "out")["budget"]["rematch"]["steps"] == run.steps

    unknown = fx2d_gym.compare(puck, entries={"long": run.controller}, **SHORT)
    assert unknown.budget.finding == "may have decided" and "whose budget is not known" in unknown.verdict
    weak = fx2d_gym.train(puck, steps=30_000, hyper={"step_size": 1e-6})
    held = fx2d_gym.compare(puck, entries={"long": weak}, **SHORT)
    assert held.budget.finding == "held" and "budget" not in held.verdict
    halfway = replace(held.budget.rematch, score=(held.estimates["ars"].value + held.estimates["pid"].value) / 2)
    assert "It closes 50% of the gap." in wording.budget(replace(held, budget=replace(held.budget, rematch=halfway)))


def test_a_rising_curve_casts_doubt_and_a_level_one_names_the_budget(puck):
    result = fx2d_gym.compare(puck, **SHORT)
    gap, start = abs(result.contests[0].difference.value), result.estimates["ars"].value

    def judged(rise):
        for run in result.contenders["ars"].runs:
            run.curve = [{"return": start + rise * (i == 8)} for i in range(9)]
        return wording.budget(replace(result, budget=judge_budget(result)))

    assert judged(gap / 2).startswith("The budget may have decided this verdict. ars was still improving")
    assert judged(0.0).endswith("no longer run was tried. To try one, pass seconds=180.")


def test_the_stored_agent_is_tried_without_being_entered(puck, tmp_path):
    (puck / "training.yaml").write_text((puck / "training.yaml").read_text().replace("40000", "200000"))
    runner, flags = CliRunner(), "--steps 3000 --seeds 7 --episodes 64 --no-robustness --workers 1"
    runner.invoke(app, f"reference {puck} --mode effort --only agent --workers 1", catch_exceptions=False)
    output = runner.invoke(app, f"compare {puck} {flags} --hyper step_size=0.001 --out {tmp_path}").output
    assert "The budget decided this verdict." in output and "the stored agent" in output
    assert "pass --seconds 10 and a new --out" in output
