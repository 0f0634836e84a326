"""Every entry point finds a controller in the same way, runs it as it was made, and refuses a task that differs."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from puck import Puck

import fx2d_gym
from fx2d_gym import Network, load_policy
from fx2d_gym.comparison.plan import Plan
from fx2d_gym.control import margins, pid
from fx2d_gym.viewing.live import open_live

STORED = Path(__file__).parents[2] / "stored"


class Scaled(Puck):
    scale = 1.0

    def observe(self, world):
        return super().observe(world) | {"x": self.scale * world.joint("rail").position}

    def reward(self, world):
        return {"near": -abs(world.joint("rail").position - 1)}


class Linear(Scaled):
    gains = {}


def edited(kind, **members):
    """The task after its author has changed it."""
    return type(kind.__name__, (kind,), members)


EDITS = {
    "observation_names x, speed, time": {"observe": lambda self, w: dict(reversed(Scaled.observe(self, w).items()))},
    "from -100 to 100, .* from -50 to 50": {"actions": lambda self, motors: {"rail": (-50, 50)}},
    r"a step of 0\.1 s, .* steps by 0\.2 s": {"dt": 0.2},
}
ENTRY_POINTS = {
    "rollout": fx2d_gym.rollout,
    "Predictor": fx2d_gym.Predictor,
    "animate": fx2d_gym.animate,
    "play and the widget": open_live,
    "margins": margins,
    "export": lambda task, policy, **options: fx2d_gym.export(task, policy, "it.h", **options),
    "compare": lambda task, policy, **options: Plan(task, entries={"mine": policy}, robustness=False, **options),
    "warm start": lambda task, policy, **options: fx2d_gym.train(task, "ars", start=policy, steps=500, **options),
}
everywhere = pytest.mark.parametrize("enter", ENTRY_POINTS.values(), ids=ENTRY_POINTS)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder, quick = tmp_path_factory.mktemp("made"), {"steps": 2000, "threads": 1}
    fx2d_gym.train(Scaled, "ars", out=folder / "agent", **quick)
    fx2d_gym.train(Scaled, "ars", out=folder / "residual", action_type="residual", **quick)
    fx2d_gym.train(Scaled, "ars", out=folder / "set", scale=50.0, dt=0.05, **quick)
    fx2d_gym.tune(Scaled, out=folder / "gains", scale=2.0, dt=0.05, **quick)
    fx2d_gym.Baseline(Linear, {"feedback": [[-1, -0.5, 0]]}).save(folder / "linear.json")
    return folder


@everywhere
@pytest.mark.parametrize("cause", EDITS)
def test_an_edited_task_is_refused(made, enter, cause):
    for kind, policy in (Scaled, made / "agent"), (Scaled, load_policy(made / "agent")), (Linear, made / "linear.json"):
        with pytest.raises(ValueError, match=cause):
            enter(edited(kind, **EDITS[cause]), policy)
    assert not Path("it.h").exists()


@everywhere
@pytest.mark.parametrize("option", [{"history": 2}, {"action_type": "residual"}, {"dt": 0.2}])
def test_an_option_that_changes_the_meaning_is_refused(made, enter, option):
    if enter is ENTRY_POINTS["compare"] and "dt" not in option:  # these two are then the trained agent's alone
        assert enter(Scaled, made / "agent", **option).entries[0].problem.options == {"control_mode": "effort"}
    else:
        with pytest.raises(ValueError, match="was made for"):
            enter(Scaled, made / "agent", **option)


@everywhere
def test_a_residual_agent_notices_an_edit_to_its_controller(made, enter):
    stiffer = edited(Scaled, control=lambda self, seen, gains, memory: 1.1 * gains.p * (1 - seen.x) + gains.bias)
    with pytest.raises(ValueError, match="now gives other commands"):
        enter(stiffer, made / "residual")


def test_an_edit_to_an_integral_term_is_noticed():
    def with_integral(i):
        return edited(Scaled, control=lambda self, seen, gains, memory: pid(memory, "x", 0.1, -seen.x, gains.p, i))

    policy = ENTRY_POINTS["warm start"](with_integral(1.0), None, action_type="residual").controller
    with pytest.raises(ValueError, match="now gives other commands"):
        fx2d_gym.rollout(with_integral(1.1), policy)


def test_a_controller_that_is_only_spelt_differently_is_accepted(made):
    same = edited(Scaled, control=lambda self, seen, gains, memory: gains.bias + gains.p - seen.x * gains.p)
    then, now = (fx2d_gym.rollout(task, made / "residual").returns for task in (Scaled, same))
    assert now == pytest.approx(then, rel=1e-4)


@everywhere
def test_pid_never_means_untuned_gains(enter):
    with pytest.raises(FileNotFoundError, match='"untuned" names the gains'):
        enter(Scaled, "pid")


@pytest.mark.parametrize(("name", "scale"), [("set", 50.0), ("gains", 2.0)])
def test_a_controller_runs_with_the_settings_that_it_was_made_with(made, name, scale):
    path, told = made / name, {"scale": scale, "dt": 0.05}
    expected = fx2d_gym.rollout(Scaled, path, **told).returns
    assert fx2d_gym.rollout(Scaled, path).returns == expected != fx2d_gym.rollout(Scaled, path, scale=1.0).returns
    live = open_live(Scaled, path)
    assert (live.dt, live.env.task.scale, fx2d_gym.animate(Scaled, path).dt) == (0.05, scale, 0.05)
    fx2d_gym.export(Scaled, path, "it.h")
    assert "FX2D_DT 0.05f" in Path("it.h").read_text()
    # Other contenders would be scored on another task.
    with pytest.raises(ValueError, match="give scale to the comparison"):
        ENTRY_POINTS["compare"](Scaled, path, dt=0.05)
    assert ENTRY_POINTS["compare"](Scaled, path, **told).entries[0].problem.options.items() >= told.items()


def test_a_warm_start_keeps_the_settings(made):
    run = ENTRY_POINTS["warm start"](Scaled, made / "set")
    assert run.controller.interface == load_policy(made / "set").interface


def test_a_file_keeps_each_settings_type_or_asks_for_it_again():
    network = Network([(np.zeros((1, 3)), np.zeros(1))])
    for value in (1, 2.5), [1, (2,)], {3: np.inf}, "text", np.arange(4.0).reshape(2, 2):
        network.interface = fx2d_gym.Interface(settings={"scale": value})
        network.save("it.npz")
        assert repr(load_policy("it.npz").interface.settings["scale"]) == repr(value)
    network.interface = fx2d_gym.Interface(settings={"scale": np.sin})
    network.save("it.npz")
    with pytest.raises(ValueError, match="`scale` that its file cannot hold"):
        fx2d_gym.rollout(Scaled, "it.npz")
    with pytest.raises(ValueError, match="`scale`, which Puck lacks"):
        fx2d_gym.rollout(Puck, "it.npz")
    assert fx2d_gym.rollout(Scaled, "it.npz", scale=2.0).lengths == 50


def test_the_names_stand_for_the_stored_controllers():
    objects = fx2d_gym.reference_baseline, fx2d_gym.Baseline, fx2d_gym.reference_policy
    for name, make in zip(("pid", "untuned", "agent"), objects, strict=True):
        assert fx2d_gym.rollout("Pendulum", name).returns == fx2d_gym.rollout("Pendulum", make("Pendulum")).returns


def test_a_check_can_be_lifted_on_purpose(made):
    policy = load_policy(made / "agent")
    assert (policy.about["dt"], policy.about["options"]) == (0.1, {"control_mode": "effort"})
    policy.interface = replace(policy.interface, dt=None)
    assert fx2d_gym.rollout(Scaled, policy, dt=0.2).dt == 0.2


def test_an_older_file_records_no_step_and_runs():
    policy = load_policy(STORED / "policy_v2.npz")
    assert (policy.interface.task, policy.interface.dt) == ("Pendulum", None)
    assert fx2d_gym.rollout("Pendulum", policy, 8, dt=0.04).returns.mean() > -400


def test_mpc_follows_its_environment():
    options = {"control_mode": "velocity", "dt": 0.05, "scale": 3.0}
    envs = fx2d_gym.make_vec(Scaled, 2, mass=np.array([1.0, 2.0]), **options)
    seen, _ = envs.reset(seed=0)
    told, untold = (fx2d_gym.MPC(Scaled, envs, **given) for given in (options, {}))
    np.testing.assert_array_equal(untold.predict(seen)[0], told.predict(seen)[0])
    assert untold.interface.options == options
    for wrong in {"control_mode": "effort"}, {"dt": 0.1}:
        with pytest.raises(ValueError, match="This planner was made for"):
            fx2d_gym.MPC(Scaled, envs, **wrong)


@pytest.mark.parametrize(("squash", "undo"), [("clip", np.asarray), ("tanh", np.arctanh)])
def test_predict_samples_with_the_stored_spread(squash, undo):
    log_std = np.array([[1.0], [0.0]]), np.log([0.01, 0.1])
    Network([(np.array([[0.1], [0.0]]), np.zeros(2))], squash=squash, log_std=log_std).save("it.npz")
    policy = load_policy("it.npz")
    policy.rng = np.random.default_rng(0)
    drawn = undo(policy.predict(np.ones((10_000, 1)), deterministic=False)[0])
    assert drawn.mean(axis=0) == pytest.approx([0.1, 0.0], abs=0.004)  # four standard errors
    assert drawn.std(axis=0) == pytest.approx([0.01 * np.e, 0.1], rel=0.03)
    assert undo(policy.predict([1.0])[0]) == pytest.approx([0.1, 0.0])


@pytest.mark.parametrize("algo", ["ppo", "sac"])
def test_a_trained_agent_samples(algo):
    fx2d_gym.train(Scaled, algo, steps=1000, out="run", threads=1)
    for policy in load_policy("run"), fx2d_gym.Predictor(Scaled, "run"):
        assert policy.predict(np.zeros((100, 3)), deterministic=False)[0].std() > 0.05


def test_what_has_no_spread_says_so(made):
    planner = fx2d_gym.MPC(Scaled, fx2d_gym.make(Scaled))
    for policy in load_policy(made / "agent"), fx2d_gym.Baseline(Scaled), fx2d_gym.Predictor(Scaled), planner:
        with pytest.raises(ValueError, match="no spread"):
            policy.predict(np.zeros(3), deterministic=False)


def test_a_pickle_names_no_module_and_acts_the_same():
    point = {"hinge.position": 0.0, "hinge.speed": 0.0}
    regulators = [fx2d_gym.lqr(fx2d_gym.linearize("Pendulum", point, action_delay=n), 1.0, 0.1) for n in (0, 1)]
    for policy in fx2d_gym.reference_policy("Pendulum"), fx2d_gym.reference_baseline("Pendulum"), *regulators:
        copy = pickle.loads(pickled := pickle.dumps(policy))
        assert b"fx2d_gym.policies" not in pickled and b"fx2d_gym.control" not in pickled
        assert copy.interface == policy.interface
        assert fx2d_gym.rollout("Pendulum", copy).returns == fx2d_gym.rollout("Pendulum", policy).returns
    predictor, seen = fx2d_gym.Predictor("Arm"), np.full((2, 12), 0.01)
    predictor.predict(seen)
    copy = pickle.loads(pickle.dumps(predictor))
    np.testing.assert_array_equal(copy.predict(seen)[0], predictor.predict(seen)[0])


@pytest.mark.parametrize("file", sorted((STORED / "controllers").glob("*.pkl")), ids=lambda file: file.stem)
def test_a_released_pickle_scores_as_it_did(file):
    """returns.json holds each one's task, options and mean return in the release that wrote it."""
    task, options, expected = json.loads(file.with_name("returns.json").read_text())[file.stem]
    policy = pickle.loads(file.read_bytes())
    for each in policy, pickle.loads(pickle.dumps(policy)):
        assert fx2d_gym.rollout(task, each, 16, **options).returns.mean() == pytest.approx(expected, rel=0.02)
