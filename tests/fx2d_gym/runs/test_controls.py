"""Hyper-parameters, callbacks, warm starts, checkpoints and the log."""

import subprocess
import sys

import numpy as np
import pytest
from toy_task import write_task
from typer.testing import CliRunner

import fx2d_gym
from fx2d_gym.cli import app
from fx2d_gym.learners.seeds import VALIDATION
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.runs.recipes import load_recipe

SMALL = {
    "ppo": {"steps": 60_000, "n_envs": 32, "n_steps": 16},
    "sac": {
        "steps": 12_000,
        "gradient_steps": 4,
        "layers": (16, 16),
        "batch_size": 64,
        "learning_starts": 500,
        "buffer_size": 5000,
    },
    "ars": {},
    "sb3-ppo": {"steps": 1024, "n_envs": 16, "n_steps": 16, "batch_size": 128},
    "sb3-sac": {"steps": 1024, "n_envs": 16, "learning_starts": 256, "batch_size": 32},
}


@pytest.fixture
def puck(tmp_path):
    return write_task(tmp_path / "puck")


def untimed(run):
    return [{name: value for name, value in point.items() if "seconds" not in name} for point in run.curve]


def test_our_agents_need_no_torch(puck):
    train = f"[fx2d_gym.train({str(puck)!r}, algo, steps=5000) for algo in ('ppo', 'sac')]"
    subprocess.run(
        [sys.executable, "-c", f"import sys, fx2d_gym; {train}; assert 'torch' not in sys.modules"], check=True
    )


@pytest.mark.parametrize("algo", ["ppo", "sac"])
def test_a_seed_decides_the_result_whatever_the_threads(puck, algo):
    def curve(seed, threads):
        return untimed(fx2d_gym.train(puck, algo, hyper=SMALL[algo], seed=seed, threads=threads))

    assert curve(1, 1) == curve(1, 2) != curve(2, 1)


@pytest.mark.parametrize("algo", ["ppo", "sac", "ars"])
def test_a_stopped_run_goes_on_as_if_it_had_never_stopped(puck, tmp_path, algo):
    def train(**arguments):
        return fx2d_gym.train(puck, algo, hyper=SMALL[algo], **arguments)

    whole, out, seen = train(), tmp_path / "run", []
    for checkpoints in (1, 4, 13):
        part = train(out=out, callback=lambda run, checkpoints=checkpoints: len(run.curve) == checkpoints)
        assert (len(part.curve), part.finished) == (checkpoints, False)
    rest = train(out=out, callback=lambda run: seen.append(len(run.curve)))
    assert seen == list(range(14, len(whole.curve) + 1))
    assert untimed(rest) == untimed(whole)
    assert (rest.episodes, rest.controller.interface) == (whole.episodes, whole.controller.interface)
    np.testing.assert_equal(fx2d_gym.load_policy(out).spread, whole.controller.spread)
    np.testing.assert_equal(fx2d_gym.load_policy(out).parameters, whole.controller.parameters)
    assert not (out / "checkpoint.npz").exists()


def test_a_damaged_checkpoint_is_named(puck, tmp_path):
    fx2d_gym.train(puck, out=tmp_path / "run", callback=lambda run: True)
    (tmp_path / "run" / "checkpoint.npz").write_bytes(b"half a file")
    with pytest.raises(ValueError, match=r"checkpoint\.npz cannot be continued"):
        fx2d_gym.train(puck, out=tmp_path / "run")


@pytest.mark.parametrize("algo", SMALL)
def test_a_warm_start_begins_where_the_earlier_run_was_best(puck, tmp_path, algo):
    hyper = SMALL[ours := algo.removeprefix("sb3-")] | ({} if ours == "ars" else {"layers": (24,)})
    first = fx2d_gym.train(puck, ours, hyper=hyper, out=tmp_path / "first")
    hyper = {name: value for name, value in SMALL[algo].items() if name != "layers"}
    second = fx2d_gym.train(puck, algo, hyper=hyper, start=tmp_path / "first", seed=1)
    assert second.curve[0]["return"] == pytest.approx(first.best, rel=1e-5)
    assert second.curve[0]["return"] > first.curve[0]["return"] / 2
    assert second.curve[-1]["return"] != second.curve[0]["return"]


def test_a_warm_start_adapts_to_new_conditions_in_its_own_control_mode():
    start = fx2d_gym.reference_policy("Arm", "velocity")
    run = fx2d_gym.train("Arm", "ppo", steps=150_000, start=start, action_delay=4)
    assert run.settings["options"]["control_mode"] == "velocity"
    assert run.best > run.curve[0]["return"] + 10


def test_history_overcomes_a_delay_and_is_kept_with_the_policy(tmp_path):
    options = {"control_mode": "effort", "action_delay": 6}
    plain, run = (fx2d_gym.train("JointControl", steps=300_000, history=n, requirements={}, **options) for n in (1, 7))
    assert run.best > plain.best + 20
    run.controller.save(tmp_path)
    assert (
        fx2d_gym.rollout("JointControl", fx2d_gym.load_policy(tmp_path), 32, seed=VALIDATION, **options).returns.mean()
        == run.best
    )


def test_a_start_that_does_not_suit_is_refused(puck, tmp_path):
    start = fx2d_gym.train(puck, "ppo", steps=1000)
    cases = {
        "made for Puck": {"task": "Arm"},
        "control_mode='effort'": {"control_mode": "position"},
        "history=1": {"history": 3},
        "action_type='targets'": {"action_type": "residual"},
        "Use ppo": {"algo": "sac"},
        "linear policy": {"algo": "ars"},
        "has layers": {"hyper": {"layers": (8,)}},
        "no policy at": {"start": tmp_path},
        "start must be": {"start": 3},
    }
    for message, arguments in cases.items():
        with pytest.raises((ValueError, FileNotFoundError), match=message):
            fx2d_gym.train(**{"task": puck, "algo": "ppo", "start": start, "out": tmp_path / "run"} | arguments)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("algo", "names"),
    [
        ("ppo", "policy_loss value_loss entropy kl clip_fraction"),
        ("sb3-ppo", "policy_loss value_loss entropy kl clip_fraction"),
        ("sac", "policy_loss value_loss entropy temperature"),
        ("sb3-sac", "policy_loss value_loss temperature"),
    ],
)
def test_the_log_has_the_losses_and_each_reward_term(algo, names):
    last = fx2d_gym.train("Pendulum", algo, hyper=SMALL[algo]).curve[-1]
    assert np.isfinite([last[name] for name in names.split()]).all()
    assert last["reward_upright"] + last["reward_still"] + last["reward_effort"] == pytest.approx(last["return"])


def test_the_command_takes_hyper_parameters_and_a_start(puck, tmp_path):
    def train(out, *flags):
        arguments = ["train", str(puck), "--algo=ppo", "--steps=5000", f"--out={tmp_path / out}", *flags]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    assert train("a", "--hyper=layers=12", "--hyper=gamma=0.9").exit_code == 0
    assert train("b", f"--start={tmp_path / 'a'}").exit_code == 0
    assert fx2d_gym.load_policy(tmp_path / "b").layers[0][0].shape == (12, 2)
    assert "gamma is 0.9 there and 0.8 here" in train("a", "--hyper=layers=12", "--hyper=gamma=0.8").output
    assert "'gamma'" in train("c", "--hyper=gama=0.9").output
    assert "gamma: Input should be less" in train("c", "--hyper=gamma=2").output
    assert "only once" in train("c", "--hyper=steps=9").output
    assert not (tmp_path / "c").exists()


@pytest.mark.parametrize(
    ("algo", "hyper", "message"),
    [
        ("ppo", {"learning_rate": 1e6}, "lower `learning_rate`"),
        ("sac", {"learning_rate": 1e12}, "lower `learning_rate`"),
        ("sac", {"ent_coef": "auto_0"}, "ent_coef.*a number from 0 up"),
        ("sac", {"ent_coef": -1}, "ent_coef.*a number from 0 up"),
    ],
)
def test_hyper_parameters_that_cannot_work_are_named(algo, hyper, message):
    with pytest.raises(ValueError, match=message):
        fx2d_gym.train("Arm", algo, steps=50_000, hyper=hyper)


def test_stable_baselines_reads_the_plain_sections_unless_it_has_its_own(puck):
    (puck / "training.yaml").write_text(
        "ppo: {gamma: 0.5, critic_layers: [8]}\nsac: {tau: 0.5}\nsb3-sac: {gamma: 0.25}"
    )
    recipe = load_recipe(Problem(puck, {}))
    assert (recipe.ppo.gamma, recipe.sb3_ppo.gamma, recipe.sb3_ppo.n_envs) == (0.5, 0.5, 256)
    assert (recipe.sac.tau, recipe.sb3_sac.tau, recipe.sb3_sac.gamma) == (0.5, 0.02, 0.25)


def test_tune_takes_hyper_parameters_from_the_command_line(tmp_path):
    def tune(population):
        arguments = ["tune", "Pendulum", "--steps=1000", f"--hyper=population={population}", f"--out={tmp_path}"]
        return CliRunner().invoke(app, arguments)

    assert tune(8).exit_code == 0
    assert "population is 8 there and 12 here" in tune(12).output


def test_training_options_change_what_is_learned_from_and_not_the_validation(puck):
    def train(**options):
        return fx2d_gym.train(puck, "ppo", hyper=SMALL["ppo"] | {"steps": 4096}, **options)

    plain = train()
    (puck / "training.yaml").write_text("training_options: {max_episode_steps: 2, push: [0, 1]}")
    short = train()
    assert short.settings["training_options"] == {"max_episode_steps": 2, "push": [0, 1]}
    assert short.episodes - plain.episodes > 1500
    validation = fx2d_gym.rollout(puck, short.controller, 32, seed=VALIDATION)
    assert short.best == pytest.approx(validation.returns.mean())
    assert train(push=0).settings["training_options"] == {"max_episode_steps": 2}

    (puck / "training.yaml").write_text("training_options: {dt: 0.5, substeps: 10}")
    longer = train()
    assert longer.settings["training_options"] == {"dt": 0.5, "substeps": 10}
    assert longer.controller.interface.dt == plain.controller.interface.dt
    assert "training_options" not in train(history=2).settings

    (puck / "training.yaml").write_text("training_options: {history: 2}")
    with pytest.raises(ValueError, match="training_options called 'history'"):
        train()
