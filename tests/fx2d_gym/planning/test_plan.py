import csv
import pickle

import numpy as np
import pytest
from exported import errors, needs_gcc
from optimal import Hurried, Regulated
from toy_task import write_task
from typer.testing import CliRunner

import fx2d_gym
from fx2d_gym.cli import app
from fx2d_gym.planning.mpc import plan_episodes


@pytest.fixture(scope="module")
def swing_up():
    return fx2d_gym.plan("CartPole", 2, seed=3, guesses=[], fresh=2)


def test_a_linear_plant_gets_riccatis_optimum():
    plan = fx2d_gym.plan(Regulated, 4, fresh=0)
    np.testing.assert_allclose(plan.returns, Regulated.optimum(plan.observations[:, 0]), rtol=1e-3)


class Staying(Hurried):
    """The same goal, as a reward for each step spent there."""

    def reward(self, world):
        return {"away": np.where(Hurried.terminated(self, world), 0.0, -1.0)}

    def terminated(self, world):
        return False


@pytest.mark.parametrize(("task", "unpaid"), [(Hurried, 0), (Staying, 1)])
def test_a_flat_reward_gets_the_minimum_time(task, unpaid):
    plan = fx2d_gym.plan(task, 2, fresh=1)
    np.testing.assert_allclose(unpaid - plan.returns, np.ceil(task.fewest_steps(plan.observations[:, 0, 0])), atol=1)


def test_a_swing_up_from_nothing_replays_exactly(swing_up):
    assert (swing_up.returns > fx2d_gym.find_task("CartPole").solved).all()
    np.testing.assert_array_equal(fx2d_gym.rollout("CartPole", swing_up.actions, seed=3).returns, swing_up.returns)


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("Hopper", {"max_episode_steps": 120}),
        ("GearedServo", {"max_episode_steps": 60}),
        ("Arm", {"max_episode_steps": 40, "action_delay": 2, "push": 0.5, "mass": np.array([0.8, 1.3])}),
    ],
)
def test_a_plan_beats_the_stored_controllers(task, options):
    plan = fx2d_gym.plan(task, seed=[5, 1], fresh=0, **options)
    for name in "pid", "agent":
        stored = fx2d_gym.rollout(task, name, seed=[5, 1], **options).returns
        np.testing.assert_array_equal(plan.guesses[name], stored)
        assert (plan.returns > stored).all()


def test_a_guess_may_be_short_actions_or_a_function():
    guesses = {"short": np.ones((3, 1)), "pd": lambda seen: -seen[:, :1] - 0.2 * seen[:, 1:]}
    plan = fx2d_gym.plan(Regulated, 2, guesses=guesses, fresh=0)
    assert list(plan.guesses) == ["short", "pd"]
    assert (plan.returns > plan.guesses["pd"]).all()


def test_the_controller_gives_the_plan_and_holds_it_where_the_actions_alone_fall(swing_up):
    tracker = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(swing_up)).controller(1)))
    own = fx2d_gym.rollout("CartPole", tracker, seed=[4, 4], record="action").trajectories["action"][0]
    np.testing.assert_array_equal(own, swing_up.actions[1])
    heavier = {"seed": [4, 4], "mass": 1.05, "max_episode_steps": 400}
    assert fx2d_gym.rollout("CartPole", swing_up.actions[1], **heavier).returns[0] < swing_up.returns[1] / 2
    result = fx2d_gym.rollout("CartPole", tracker, record=("observation", "action"), **heavier)
    assert result.returns[0] > swing_up.returns[1] + 100  # It goes on balancing after the plan's end.
    for seen, action in zip(*(each[0, :50] for each in result.trajectories.values()), strict=True):
        np.testing.assert_allclose(tracker.predict(seen)[0], action, atol=1e-4)


@needs_gcc
def test_the_controller_exports(tmp_path):
    tracker = fx2d_gym.plan(Regulated, 2, fresh=0).controller()
    assert max(errors(tmp_path, Regulated, tracker)) < 1e-4


def test_a_plan_that_the_observations_cannot_track_is_refused():
    class Blind(fx2d_gym.find_task("CartPole")):
        swing_up = False

        def observe(self, world):
            return {"position": world.joint("rail").position, "velocity": world.joint("rail").speed}

    with pytest.raises(ValueError, match=r"does not determine hinge\.position"):
        fx2d_gym.plan(Blind, 2, guesses=[], fresh=1).controller()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"fresh": -1}, "fresh must be"),
        ({"horizon": 0}, "horizon must be"),
        ({"seed": None}, "given episodes"),
        ({"device": "cuda"}, "on the processor"),
        ({"max_episode_steps": -1}, "max_episode_steps must be"),
        ({"guesses": ["agent"], "dt": 0.01}, "The guess 'agent' was made for a step"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        fx2d_gym.plan("Pendulum", 2, **arguments)


def test_mpc_swings_up_at_its_defaults():
    actions = plan_episodes("CartPole", 2, 0, {})
    ours, pid = (fx2d_gym.rollout("CartPole", each, 2).returns for each in (actions, "pid"))
    assert (ours > 0.95 * pid).all()


def test_mpc_starts_anew_with_each_episode():
    envs = fx2d_gym.make_vec(Regulated, 2, max_episode_steps=30)
    planner, (seen, _) = fx2d_gym.control.MPC(Regulated, envs), envs.reset(seed=0)
    for _ in range(31):
        seen, *_ = envs.step(planner.predict(seen)[0])
    np.testing.assert_allclose(planner.predict(seen)[0], fx2d_gym.MPC(Regulated, envs).predict(seen)[0], atol=0.01)


def test_the_command_writes_actions_that_replay(tmp_path):
    task, out = write_task(tmp_path / "puck"), tmp_path / "out"
    command = ["plan", str(task), "--out", str(out), "--episodes", "2", "--fresh", "1"]
    assert "does not exist" in CliRunner().invoke(app, [*command, "--guess", "nowhere"]).output
    assert "not a proven optimum" in CliRunner().invoke(app, command, catch_exceptions=False).output
    with (out / "trajectory.csv").open() as file:
        table = np.array([(row["action.rail"], row["reward"]) for row in csv.DictReader(file)], np.float32)
    again = fx2d_gym.rollout(task, table[:, :1].reshape(2, -1, 1), record="reward").trajectories["reward"]
    np.testing.assert_array_equal(again.ravel(), table[:, 1])
    assert (out / "plot.png").stat().st_size > 0 < (out / "film.gif").stat().st_size
    assert "holds a different run" in CliRunner().invoke(app, [*command, "--seed", "1"]).output


def test_a_comparison_says_how_much_of_the_gap_each_side_closes(tmp_path):
    task, small = write_task(tmp_path / "puck"), {"seeds": 2, "episodes": 4, "workers": 1, "robustness": False}
    found = fx2d_gym.compare(task, out=tmp_path / "out", best=True, steps=4000, **small)
    best, zero = found.returns["best"], found.returns["zero"]
    assert all((best >= returns).all() for returns in found.returns.values())
    share = (np.median(found.returns["pid"].mean(1)) - zero.mean()) / (best.mean() - zero.mean())
    assert found.summary()["controllers"]["pid"]["gap_closed"] == pytest.approx(share)
    assert f"pid closes {round(100 * share, 1):g}%" in (tmp_path / "out" / "report.html").read_text("utf-8")
    assert all("best" not in (each.first, each.second) for each in found.contests)
