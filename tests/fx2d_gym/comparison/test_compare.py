import csv
import json
import os
import signal
import subprocess
import sys
import time
from html.parser import HTMLParser

import numpy as np
import pytest
from toy_task import write_task
from typer.testing import CliRunner

import fx2d_gym
from fx2d_gym.cli import app
from fx2d_gym.comparison import Plan, scoring

HOSTILE = '=SUM(1,2)<script>alert("$x^$")</script>[/bold]'
SMALL = {"seeds": 2, "episodes": 24, "workers": 1}


def by_hand(observations):
    return -2.0 * observations[:, :1] - 0.4 * observations[:, 1:]


@pytest.fixture(scope="module")
def puck(tmp_path_factory):
    return write_task(tmp_path_factory.mktemp("tasks") / "puck")


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("comparison")


@pytest.fixture(scope="module")
def comparison(puck, out):
    return fx2d_gym.compare(puck, out=out, entries={HOSTILE: by_hand}, **SMALL)


def read_episodes(folder):
    with (folder / "episodes.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_every_controller_meets_the_same_episodes_and_any_row_can_be_replayed(comparison, puck, out):
    rows = read_episodes(out)
    groups = {(row["controller"], row["run"]): [] for row in rows}
    for row in rows:
        groups[row["controller"], row["run"]].append(row["seed"])
    assert list(groups) == [("pid", "0"), ("pid", "1"), ("ars", "0"), ("ars", "1"), (f"'{HOSTILE}", ""), ("zero", "")]
    assert len(set(map(tuple, groups.values()))) == 1

    row = [row for row in rows if row["controller"] == "ars"][-1]
    policy, env = fx2d_gym.load_policy(out / "runs" / "ars-1"), fx2d_gym.make(puck)
    observation, total = env.reset(seed=int(row["seed"]))[0], 0.0
    for _ in range(int(row["steps"])):
        observation, reward, *_ = env.step(policy.predict(observation)[0])
        total += reward
    assert float(row["return"]) == pytest.approx(total, rel=1e-4)


def test_the_metrics_of_a_puck_left_alone(comparison):
    idle = comparison.scores["zero"]
    distance = np.sqrt(-idle["return"] / 40)
    np.testing.assert_allclose(idle["rmse:rail"], distance, rtol=1e-4)
    np.testing.assert_allclose(idle["iae:rail"], 2 * distance, rtol=1e-4)
    assert not np.any([idle[metric] for metric in ("effort", "roughness", "failed", "overshoot:rail", "settled:rail")])


def test_scores_do_not_depend_on_how_episodes_are_grouped(comparison, monkeypatch):
    monkeypatch.setattr(scoring, "CHUNK", 7)
    np.testing.assert_equal(scoring.score(comparison.contenders["pid"], 24), comparison.scores["pid"])


def test_the_summary_has_the_verdict_the_costs_and_the_curves(comparison, out):
    summary = json.loads((out / "summary.json").read_text())
    winners = {(each["first"], each["second"]): each["winner"] for each in summary["contests"]}
    assert (winners["pid", "zero"], winners["ars", "zero"]) == ("pid", "ars")
    assert summary["verdict"] == comparison.verdict
    pid = summary["controllers"]["pid"]
    assert pid["spent"]["steps"] == 24 * 64 * 40 + len(pid["runs"][0]["curve"]) * 32 * 40
    assert "friction" not in summary["robustness"]
    delayed = np.mean(summary["robustness"]["action_delay"]["returns"]["pid"], axis=0)
    assert (np.diff(delayed) < 0).all()


def test_the_report_stands_alone_and_names_stay_text(comparison, out):
    class Page(HTMLParser):
        def handle_starttag(self, tag, attributes):
            assert tag not in ("script", "link")
            sources.extend(value for name, value in attributes if name in ("src", "href"))

        def handle_data(self, data):
            texts.append(data)

    sources, texts = [], []
    Page().feed((out / "report.html").read_text("utf-8"))
    assert HOSTILE in texts
    assert len(sources) > 8
    assert sources[0].startswith("data:image/gif")
    assert all(source.startswith("data:") for source in sources)


def test_a_different_comparison_does_not_overwrite_the_folder(comparison, puck, out):
    before = (out / "summary.json").read_bytes()
    with pytest.raises(FileExistsError, match="entries"):
        fx2d_gym.compare(puck, out=out, entries={HOSTILE: lambda seen: -by_hand(seen)}, **SMALL)
    assert (out / "summary.json").read_bytes() == before


def test_both_sides_share_the_plant_the_mode_and_a_given_budget():
    plan = Plan("Arm", steps=1000, action_delay=2, payload=(0.0, 0.5))
    pid, agent = plan.settings["pid"], plan.settings["ppo"]
    assert pid["options"] == {"control_mode": "effort", "action_delay": 2, "payload": [0, 0.5]}
    assert all(pid[key] == agent[key] for key in ("options", "task_checksum", "steps", "seed"))


def test_a_task_without_joints_can_be_compared(tmp_path):
    (tmp_path / "scene.yaml").write_text("scene: {gravity: [0, 0]}\nentities: {puck: {physics: {mass: 1}}}")

    class Shove(fx2d_gym.Task):
        scene, substeps, max_episode_steps = tmp_path / "scene.yaml", 1, 50
        gains = {"p": fx2d_gym.Gain(5.0, 1.0, 50.0)}

        def actions(self, motors):
            return {"push": (-5.0, 5.0)}

        def act(self, world, command):
            world.body("puck").push((command.push, 0.0))

        def observe(self, world):
            return {"x": world.body("puck").x, "vx": world.body("puck").vx}

        def reward(self, world):
            return -abs(world.body("puck").x - 1.0)

        def control(self, seen, gains, memory):
            return gains.p * (1.0 - seen.x) - 3.0 * seen.vx

    result = fx2d_gym.compare(Shove, "ars", steps=2000, **SMALL | {"seeds": 1})
    assert result.estimates["pid"].value > result.estimates["zero"].value == -50
    assert "joints" not in result.contenders["pid"].acting


def test_a_residual_agent_corrects_the_controller_that_it_is_compared_with(puck, tmp_path):
    arguments = {"action_type": "residual", "residual_scale": 1e-6, "steps": 20_000, "robustness": False, **SMALL}
    result = fx2d_gym.compare(puck, out=tmp_path, **arguments | {"seeds": 1})
    np.testing.assert_allclose(result.returns["ars"], result.returns["pid"], rtol=1e-3)
    saved = fx2d_gym.load_policy(tmp_path / "runs" / "ars-0").about["options"]["controller_gains"]
    assert saved == result.contenders["pid"].typical.parameters != fx2d_gym.Baseline(puck).parameters


def test_an_entry_for_another_task_is_refused_before_training(comparison):
    with pytest.raises(ValueError, match="made for Puck"):
        Plan("Arm", entries={"mine": comparison.contenders["ars"].typical})


def test_the_command_enters_files_and_labels_an_uneven_pairing(comparison, puck, out, tmp_path):
    (tmp_path / "mine.py").write_text("def still(observations):\n    return 0 * observations[:, :1]\n")
    entries = {"[/x]": f"{tmp_path / 'mine.py'}:still", "old": out / "runs" / "ars-0", "gains": out / "runs" / "pid-0"}
    arguments = f"compare {puck} --out {tmp_path}/out --seeds 1 --episodes 24 --workers 1 --no-robustness --mpc".split()
    added = [f"--add={name}={path}" for name, path in entries.items()]
    result = CliRunner().invoke(app, [*arguments, "--pid-mode", "position", *added], catch_exceptions=False)

    assert "[/x]" in result.output
    assert "do not act alike: pid commands positions" in result.output
    assert "With one seed" in result.output
    returns = {}
    for row in read_episodes(tmp_path / "out"):
        returns.setdefault(row["controller"], []).append(np.float32(row["return"]))
    for name, same in {"[/x]": "zero", "old": "ars", "gains": "pid"}.items():
        np.testing.assert_array_equal(returns[name], comparison.returns[same][0])
    assert np.mean(returns["mpc"]) > np.mean(returns["[/x]"]) / 3


def test_a_killed_comparison_resumes_without_redoing_finished_runs(puck, tmp_path):
    arguments = f"compare {puck} --out {tmp_path} --seeds 3 --episodes 8 --steps 400000 --no-robustness".split()

    def finished():
        texts = {path: path.read_text() for path in tmp_path.glob("runs/*/run.json")}
        return {path: text for path, text in texts.items() if json.loads(text)["progress"] == 1}

    with subprocess.Popen(
        [sys.executable, "-m", "fx2d_gym.cli", *arguments, "--workers=2"], start_new_session=True
    ) as job:
        while job.poll() is None and not finished():
            time.sleep(0.01)
        os.killpg(job.pid, signal.SIGKILL)
    early = finished()
    assert 0 < len(early) < 6

    assert CliRunner().invoke(app, [*arguments, "--workers=1"], catch_exceptions=False).exit_code == 0
    assert len(finished()) == 6
    assert early.items() <= finished().items()
