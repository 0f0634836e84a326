import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from toy_task import write_task
from typer.testing import CliRunner

import fx2d_gym
from fx2d_gym import extras
from fx2d_gym.cli import app
from fx2d_gym.learners import seeds


@pytest.fixture
def puck(tmp_path):
    return write_task(tmp_path / "puck")


def mean_return(task, policy, **options):
    return fx2d_gym.rollout(task, policy, episodes=64, seed=seeds.TEST, **options).returns.mean()


def fx2d(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_ppo_learns_arm_and_the_tuned_pid_tracks_it():
    idle = mean_return("Arm", None)
    assert mean_return("Arm", fx2d_gym.train("Arm", "ppo", steps=400_000).controller) > idle + 120
    tuned = fx2d_gym.tune("Arm", steps=500_000, requirements={}).controller
    assert mean_return("Arm", tuned) > idle + 190
    paths = fx2d_gym.rollout("Arm", tuned, episodes=64, record="tracking").trajectories
    assert np.linalg.norm(paths["tip.target"] - paths["tip.actual"], axis=2)[:, 50:].mean() < 0.01


def test_a_tuner_that_has_learned_to_dive_for_distance_starts_again():
    tuned = fx2d_gym.tune("Hopper", control_mode="position", seed=3).controller
    assert fx2d_gym.rollout("Hopper", tuned, episodes=16, control_mode="position").returns.mean() > 2000


@pytest.mark.parametrize(("algo", "steps"), [("ars", None), ("sac", 32_000), ("sb3-ppo", 80_000), ("sb3-sac", 32_000)])
def test_the_other_agents_learn(puck, algo, steps):
    assert mean_return(puck, fx2d_gym.train(puck, algo, steps=steps).controller) > mean_return(puck, None) / 3


def test_the_kept_policy_is_the_best_checkpoint_and_knows_its_control_mode(puck, tmp_path):
    run = fx2d_gym.train(puck, out=tmp_path / "run", control_mode="position")
    replayed = fx2d_gym.rollout(puck, fx2d_gym.load_policy(tmp_path / "run"), 32, seed=seeds.VALIDATION).returns.mean()
    assert replayed == run.best == max(point["return"] for point in run.curve)


@pytest.mark.parametrize("search", [fx2d_gym.train, fx2d_gym.tune])
def test_a_seed_decides_the_result_whatever_the_threads(puck, search):
    def returns(**arguments):
        return [point["return"] for point in search(puck, **arguments).curve]

    assert returns(seed=1, threads=1) == returns(seed=1, threads=2) != returns(seed=2)


def test_a_finished_run_is_not_redone_and_an_edited_task_is_another_run(puck, tmp_path):
    first = fx2d_gym.tune(puck, out=tmp_path / "run")
    assert fx2d_gym.tune(puck, out=tmp_path / "run").record() == first.record()
    source = (puck / "task.py").read_text()
    (puck / "task.py").write_text(source + "# A comment changes nothing.\n")
    assert fx2d_gym.tune(puck, out=tmp_path / "run").seconds == first.seconds
    (puck / "task.py").write_text(source.replace("0.1 * rail", "0.2 * rail"))
    with pytest.raises(FileExistsError, match="task_checksum"):
        fx2d_gym.tune(puck, out=tmp_path / "run")


def test_ctrl_c_keeps_the_best_policy_so_far(puck, tmp_path):
    command = [sys.executable, "-m", "fx2d_gym.cli", "train", puck, "--steps", "20000000", "--out", tmp_path / "run"]
    record = tmp_path / "run" / "run.json"
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (record.exists() and json.loads(record.read_text())["steps"]):
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert "best policy so far" in process.stderr.read()
    assert process.returncode == 130
    assert json.loads(record.read_text())["progress"] < 1
    assert mean_return(puck, fx2d_gym.load_policy(tmp_path / "run")) > mean_return(puck, None) / 3


def test_a_budget_in_seconds_logs_its_curve_to_tensorboard(puck, tmp_path):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    run = fx2d_gym.train(puck, seconds=0.2, out=tmp_path / "run", tensorboard=True)
    logged = events.EventAccumulator(str(tmp_path / "run" / "tensorboard")).Reload().Scalars("validation/return")
    assert run.seconds >= 0.2
    assert [(event.step, event.value) for event in logged] == [(point["steps"], point["return"]) for point in run.curve]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train Hoper", "Did you mean Hopper"),
        ("train Arm --steps 10 --seconds 1", "not both"),
        ("train Arm --steps 0", "positive"),
        ("tune Arm --seconds nan", "positive and finite"),
        ("tune Arm --seed -1", "seed must be"),
        ("tune Arm --set mass", "NAME=VALUE"),
        ("tune Arm --set mas=2", "mas"),
        ("tune Arm --set mass=2,1", "low no greater than high"),
        ("tune Arm --set out=2", "--set out"),
        ("compare Arm --seeds 0", "seeds must be"),
        ("compare Arm --episodes 1000000000", "episodes must be"),
        ("compare Arm Arm", "Two of the tasks"),
        ("compare Arm --add mine=nowhere", "nowhere does not exist"),
        ("compare Pendulum --pid-mode position", "cannot act in position"),
    ],
)
def test_bad_arguments_are_named_before_anything_is_written(arguments, message, tmp_path):
    result = fx2d(*arguments.split(), "--out", tmp_path / "run")
    assert result.exit_code == 1
    assert message in result.output
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [("position: {ppo: {gama: 0.9}}", "ppo.gama"), ("ppo: [", "not valid YAML"), ("- 1", "mapping")],
)
def test_a_mistake_in_the_recipe_is_named(puck, text, message):
    (puck / "training.yaml").write_text(text)
    with pytest.raises(ValueError, match=rf"training\.yaml.*{message}"):
        fx2d_gym.train(puck)


def test_a_recipe_saved_on_windows_reads_the_same(puck):
    (puck / "training.yaml").write_bytes("\ufeffalgo: ars\r\nars: {steps: 2e3, noise: 1e-1}\r\n".encode())
    settings = fx2d_gym.train(puck).settings
    assert (settings["steps"], settings["hyperparameters"]["noise"]) == (2000, 0.1)


def test_a_missing_extra_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setattr(extras, "find_spec", lambda module: None)
    assert 'pip install "fx2d-gym[train]"' in fx2d("train", "Arm", "--algo=sb3-ppo", "--out", tmp_path).output


def test_list_shows_every_task():
    output = fx2d("list").output
    assert all(name in output for name in fx2d_gym.task_names())
