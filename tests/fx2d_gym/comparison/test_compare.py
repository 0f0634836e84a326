import base64
import csv
import json
import os
import re
import signal
import subprocess
import sys
import time
from html.parser import HTMLParser
from pathlib import Path
from shutil import copytree

import numpy as np
import pytest
from pages import check_layout, needs_chromium
from toy_task import write_task
from typer.testing import CliRunner

import fx2d_gym
from fx2d_gym.cli import app
from fx2d_gym.comparison import Plan, figures, load_summary, scoring, wording
from fx2d_gym.comparison.contenders import Contender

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
    return fx2d_gym.compare(puck, out=out, entries={HOSTILE: by_hand}, episodes=24, workers=1, units={"rail": "m"})


def read_episodes(folder):
    with (folder / "episodes.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_every_controller_meets_the_same_episodes_and_any_row_can_be_replayed(comparison, puck, out):
    rows = read_episodes(out)
    groups = {(row["controller"], row["run"]): [] for row in rows}
    for row in rows:
        groups[row["controller"], row["run"]].append(row["seed"])
    trained = [(name, str(seed)) for name in ("pid", "ars") for seed in range(10)]
    assert list(groups) == [*trained, (f"'{HOSTILE}", ""), ("untuned", ""), ("zero", "")]
    assert len(set(map(tuple, groups.values()))) == 1

    row = [row for row in rows if row["controller"] == "ars"][-1]
    policy, env = fx2d_gym.load_policy(out / "runs" / "ars-9"), fx2d_gym.make(puck)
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
    assert winners["pid", "untuned"] == "pid"
    assert summary["verdict"] == comparison.verdict
    first, best = summary["contests"][0], max(each.value for each in comparison.estimates.values())
    assert first["margin"] == pytest.approx(0.02 * (best - comparison.estimates["zero"].value))
    assert (first["winner"], first["equivalent"]) == (summary["winner"], summary["equivalent"])
    assert load_summary(out) == comparison.summary()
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


def test_the_report_says_what_its_numbers_mean(comparison, out):
    page = (out / "report.html").read_text("utf-8")
    for words in (
        "higher is better",
        "is doing nothing",
        "A time step is 50 ms",
        "is stricter, at 97.5%",
        "RMS error (m)",
        "Delay margin",
    ):
        assert words in page


def test_a_legend_lists_only_what_is_drawn(comparison):
    colors = figures.colors(comparison)
    for draw in (figures.responses, figures.learning_curves, figures.robustness_curves, figures.distributions):
        for panel in draw(comparison):
            picture = base64.b64decode(panel.source.partition(",")[2]).decode()
            assert set(panel.drawn) == {name for name, color in colors.items() if color in picture}


@pytest.mark.slow
@needs_chromium
def test_nothing_is_cut_off_in_a_browser(comparison, out, tmp_path):
    page = (out / "report.html").read_text("utf-8")
    spent = wording.number(comparison.contenders["pid"].spent()["steps"])
    (tmp_path / "long.html").write_text(page.replace(spent, "112,600,000"), "utf-8")
    check_layout(tmp_path / "long.html")


def test_advice_names_keywords_in_python(puck):
    result = fx2d_gym.compare(puck, steps=1, action_delay=1, robustness=False, **SMALL)
    shown = result._repr_html_()
    assert "needs seeds=7 or more" in shown and "try history=N" in shown
    assert not re.search(r" --[a-z]", shown)
    with pytest.raises(ValueError, match="use `agent_mode`"):
        Plan("Crane", control_mode="position")


def test_another_margin_judges_the_same_runs_again(comparison, puck, out, tmp_path):
    again = copytree(out, tmp_path / "again")
    arguments = {"entries": {HOSTILE: by_hand}, "episodes": 24, "units": {"rail": "m"}}
    result = fx2d_gym.compare(puck, out=again, margin=0.9, **arguments)
    assert result.verdict.startswith("ars and pid are equivalent.")
    assert result.contenders["ars"].spent() == comparison.contenders["ars"].spent()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"margin": -0.1}, "margin"),
        ({"margin": np.nan}, "margin"),
        ({"margin": 2}, "margin"),
        ({"units": {"tpi": "m"}}, "tip"),
        ({"residual": True, "action_type": "residual"}, "an action_type of its own"),
        ({"residual": True, "entries": {"residual": by_hand}}, "another name"),
    ],
)
def test_bad_arguments_are_refused_before_training(arguments, message):
    with pytest.raises(ValueError, match=message):
        Plan("Arm", "ars", **arguments)


def test_a_summary_of_the_first_release_opens_whole():
    folder = Path(__file__).parents[2] / "stored" / "runs_v1" / "comparison"
    stored, loaded = json.loads((folder / "summary.json").read_text()), load_summary(folder)
    for old, new in zip(stored.pop("contests"), loaded["contests"], strict=True):
        assert new == old | {"equivalent": False, "margin": None, "confidence": 0.95}
    assert (stored.pop("format"), stored.pop("version")) == ("fx2d-comparison", 1)
    assert stored.items() <= loaded.items()


def test_realistic_conditions_reach_every_side_and_give_way_to_the_users():
    plan = Plan("Reacher", "ars", realistic=True, residual=True, mass=(0.5, 2.0))
    for side in ("pid", "ars", "residual"):
        options = plan.settings[side]["options"]
        assert (options["action_delay"], options["mass"]) == (1, [0.5, 2])
        assert options["observation_noise"] == plan.settings["pid"]["options"]["observation_noise"]
        assert min(options["observation_noise"].values()) > 0


def test_under_realistic_conditions_the_agents_get_a_history_and_an_entry_does_not(puck):
    arguments = {"realistic": True, "residual": True, "residual_scale": 0.1, "steps": 5000, "robustness": False}
    result = fx2d_gym.compare(puck, entries={"mine": by_hand}, **arguments | SMALL)
    options = {name: each.problem.options for name, each in result.contenders.items()}
    assert {name for name in options if options[name].get("history") == 2} == {"ars", "residual"}
    assert options["residual"]["residual_scale"] == 0.1
    assert "an action delay of 1 step;" in result.html()


def test_realistic_noise_follows_the_size_of_each_observation(puck):
    class Millimetres(fx2d_gym.find_task(puck)):
        def observe(self, world):
            seen = super().observe(world)
            return seen | {"rail_position": 1000 * seen["rail_position"]}

        def control(self, seen, gains, memory):
            return -(gains.p * seen.rail_position / 1000 + gains.d * seen.rail_speed)

    metres, large = (Plan(each, realistic=True).classical.options["observation_noise"] for each in (puck, Millimetres))
    assert large == pytest.approx(metres | {"rail_position": 1000 * metres["rail_position"]})
    own = Plan(puck, realistic=True, conditions={"action_delay": 0.5}).classical
    assert own.conditions["action_delay"] == 0.5


def test_falling_early_does_not_shrink_the_tracking_error():
    problem = Plan("Segway", "ars").classical
    sides = {"stands": fx2d_gym.reference_baseline("Segway"), "falls": None}
    stands, falls = (scoring.score(Contender(name, "", problem, [each]), 16) for name, each in sides.items())
    assert (falls["failed"] > stands["failed"]).all()
    for metric in ("iae:velocity", "rmse:velocity", "settling_time:velocity"):
        assert (falls[metric] > stands[metric]).all()


def test_a_different_comparison_does_not_overwrite_the_folder(comparison, puck, out):
    before = (out / "summary.json").read_bytes()
    with pytest.raises(FileExistsError, match="entries"):
        other = {HOSTILE: lambda seen: -by_hand(seen)}
        fx2d_gym.compare(puck, out=out, entries=other, episodes=24, units={"rail": "m"})
    assert (out / "summary.json").read_bytes() == before


def test_both_sides_share_the_plant_the_mode_and_a_given_budget():
    plan = Plan("Arm", steps=1000, action_delay=2, payload=(0.0, 0.5))
    pid, agent = plan.settings["pid"], plan.settings["ppo"]
    assert pid["options"] == {"control_mode": "effort", "action_delay": 2, "payload": [0, 0.5]}
    assert all(pid[key] == agent[key] for key in ("options", "task_checksum", "steps", "seed"))


def test_hyper_parameters_reach_every_agent():
    settings = Plan("Pendulum", hyper={"gamma": 0.5}, residual=True).settings
    assert [settings[side]["hyperparameters"]["gamma"] for side in ("ppo", "residual")] == [0.5, 0.5]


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


def test_the_residual_row_starts_from_the_tuned_controller(puck):
    result = fx2d_gym.compare(puck, residual=True, steps=20_000, **SMALL)
    assert list(result.contenders) == ["pid", "ars", "residual", "untuned", "zero"]
    pid, residual = result.contenders["pid"], result.contenders["residual"]
    assert residual.runs[0].curve[0]["return"] == pytest.approx(min(run.best for run in pid.runs), rel=1e-4)
    assert result.margins["residual"].gain_up < 18
    assert "undecided" in result.verdict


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
    assert "With one seed" in result.output and "needs --seeds 7 or more" in result.output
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
