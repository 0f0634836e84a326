import csv
import json
import os
import pickle
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from shutil import copytree

import numpy as np
import pytest
from errand import Errand, arriving
from pages import check_layout, needs_chromium
from toy_task import write_task
from typer.testing import CliRunner
from watching import eventually

import fx2d_gym
from fx2d_gym.cli import app, shared
from fx2d_gym.learners.seeds import TEST
from fx2d_gym.sweeps.grid import settings_of

SMALL = {"algo": "ars", "steps": 20_000, "seeds": 3, "episodes": 16, "workers": 1}
GRID = {"hyper": {"step_size": [1e-5, 0.05]}, **SMALL}


@pytest.fixture(scope="module")
def puck(tmp_path_factory):
    return write_task(tmp_path_factory.mktemp("tasks") / "puck")


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("sweep")


@pytest.fixture(scope="module")
def result(puck, out):
    return fx2d_gym.sweep([puck, Errand], out=out, **GRID)


def test_a_row_is_what_train_and_a_rollout_give(result, puck):
    assert (result.best, result.tasks, len(result.runs)) == ("step_size=0.05", ["Puck", "Errand"], 12)
    rows = [row for row in result.runs if row["task"] == "Puck"]
    run = fx2d_gym.train(puck, seed=2, **result.settings[result.best])
    tested, idle = (fx2d_gym.rollout(puck, each, 16, seed=TEST).returns.mean() for each in (run.controller, None))
    score = (tested - idle) / (max(row["return"] for row in rows) - idle)
    found = [rows[-1][name] for name in ("validation_return", "return", "score")]
    assert found == pytest.approx([run.best, tested, score], rel=1e-5)
    assert result.aggregates["step_size=1e-05"]["iqm"].high < 0.1 < result.aggregates[result.best]["iqm"].low


def test_the_choice_sees_validation_and_requirements_and_no_test(result):
    assert replace(result, runs=[row | {"score": -row["score"]} for row in result.runs]).best == result.best
    flipped = [row | {"validation_score": -row["validation_score"]} for row in result.runs]
    assert replace(result, runs=flipped).best != result.best
    assert (
        replace(result, runs=[row | {"met": row["setting"] != result.best} for row in result.runs]).best != result.best
    )


def test_the_files_and_a_pickle_hold_the_result(result, out):
    for copy in fx2d_gym.load_sweep(out), pickle.loads(pickle.dumps(result)):
        assert (copy.runs, copy.aggregates, repr(copy)) == (result.runs, result.aggregates, repr(result))
        np.testing.assert_equal(copy.controllers["Errand"].parameters, result.controllers["Errand"].parameters)
    rows = list(csv.DictReader((out / "runs.csv").read_text().splitlines()))
    assert (rows[0]["cost.fuel"], rows[-1]["setting.step_size"]) == ("", "0.05")
    assert float(rows[-1]["cost.fuel"]) == pytest.approx(result.runs[-1]["cost.fuel"])
    assert "seeds=10" in repr(result) and "Success rate" in result._repr_html_().partition("</iframe>")[2]


def test_a_version_1_sweep_opens():
    stored = fx2d_gym.load_sweep(Path(__file__).parents[2] / "stored/sweep_v1.json")
    assert stored.best == "step_size=0.05" and stored.html().count("<img") == 6


@pytest.mark.slow
@needs_chromium
def test_the_report_fits_a_phone(result, out):
    check_layout(out / "report.html")


def test_a_sweep_may_grow_and_may_not_lose_a_run(result, puck, out, tmp_path):
    again = copytree(out, tmp_path / "again")
    for changes in {"seeds": 2}, {"seeds": 4, "steps": 10}:
        with pytest.raises(FileExistsError, match="Nothing was changed"):
            fx2d_gym.sweep([puck, Errand], out=again, **GRID | changes)
    assert len(list(again.glob("runs/*/*/*"))) == 12
    grown = fx2d_gym.sweep([Errand, puck], out=again, **GRID | {"seeds": 4})
    assert {row["seconds"] for row in result.runs} < {row["seconds"] for row in grown.runs}
    with pytest.raises(FileExistsError, match="a different run"):
        fx2d_gym.train(puck, out=again)


def test_a_run_that_diverges_scores_nothing_and_names_stay_text(puck, tmp_path):
    class Brittle(fx2d_gym.find_task(puck)):
        flaw = "none"

        def reward(self, world):
            return super().reward(world)["cost"] * (1.0 if self.flaw == "none" else np.inf)

    found = fx2d_gym.sweep(Brittle, flaw=["../<b>$x^$", "none"], out=tmp_path, **SMALL | {"seeds": 1})
    assert (found.best, found.runs[0]["score"]) == ("flaw=none", 0)
    assert "1 of 2 runs diverged" in repr(found) and "<b>$" not in found.html()
    assert len(list(tmp_path.glob("runs/Brittle/*/seed-0"))) == 2


def test_each_method_takes_only_its_own_hyper_parameters():
    found = settings_of(["ppo", "ars"], {"clip_range": [0.1, 0.2]}, {"mass": [1, (0.5, 2)], "push": 1})
    assert list(found)[3:] == ["algo=ppo clip_range=0.2 mass=0.5,2", "algo=ars mass=1", "algo=ars mass=0.5,2"]


def test_slashes_part_values_but_not_a_path(puck):
    found = shared.environment_options([f"scene={puck}", "mass=1/0.5,2", 'a="x/y"/z'], several=True)
    assert found == {"scene": [str(puck)], "mass": [1, (0.5, 2)], "a": ["x/y", "z"]}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--hyper gama=0.9/0.99", "gamma"),
        ("--hyper gamma=0.9/7", "gamma"),
        ("--hyper gamma=0.9/0.9", "different values"),
        ("--hyper gamma=0.9/", "empty value"),
        ("--algo ppo/dqn", "algo must be"),
        ("--set masss=1/2", "mass"),
        ("--seeds 0", "seeds must be"),
        ("Pendulum", "Two of the tasks"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(flags, message, tmp_path):
    found = CliRunner().invoke(app, f"sweep Pendulum {flags} --out {tmp_path}/out", catch_exceptions=False)
    assert found.exit_code == 1 and message in found.output and not list(tmp_path.iterdir())


def test_a_killed_sweep_resumes_without_redoing_finished_runs(puck, tmp_path):
    arguments = (
        f"sweep {puck} --out {tmp_path} --set mass=1/2 --seeds 2 --episodes 8 --steps 800000 --workers 1".split()
    )

    def finished():
        texts = (path.read_text() for path in tmp_path.glob("runs/*/*/*/run.json"))
        return {text for text in texts if json.loads(text)["progress"] == 1}

    with subprocess.Popen([sys.executable, "-m", "fx2d_gym.cli", *arguments], start_new_session=True) as job:
        eventually(lambda: bool(finished()))
        os.killpg(job.pid, signal.SIGKILL)
    early = finished()
    assert "is best on validation" in CliRunner().invoke(app, arguments, catch_exceptions=False).output
    assert early < finished() and len(finished()) == 4


def test_where_success_ends_an_episode_it_picks_the_setting(tmp_path):
    found = fx2d_gym.sweep(arriving(tmp_path), hyper={"learning_rate": [1e-7, 5e-3]}, steps=100_000, seeds=1, workers=1)
    idle, learned = found.runs
    assert learned["success"] > 0.5 > idle["success"] and learned["return"] < idle["return"]
    assert found.best == "learning_rate=0.005" and learned["score"] == 1
    assert "Success ends an episode of Arrive" in found.html() and max(point[1] for point in found.curves[1]) <= 1
    assert "No run succeeded" not in found.html()


def test_a_sweep_with_no_success_says_so_first():
    found = fx2d_gym.sweep("PushT", hyper={"gamma": [0.95, 0.99]}, steps=5_000, seeds=1, episodes=4, workers=1)
    assert not any(row["success"] for row in found.runs)
    assert "<h1>No run succeeded at PushT, so the scores there only compare returns." in found.html()
    assert "No run succeeded at PushT" in str(found).splitlines()[0]


def test_settings_that_end_differently_are_refused_before_any_run(tmp_path):
    with pytest.raises(ValueError, match="differ in `ends_in_success`"):
        fx2d_gym.sweep("PushT", ends_in_success=[True, False], out=tmp_path / "out", **SMALL)
    assert not (tmp_path / "out").exists()
