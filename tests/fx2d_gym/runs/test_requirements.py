"""Requirements, on a loop with a closed form: speed' = speed + a (goal - speed), where a = p dt / mass.

It overshoots by a - 1, is stable for a < 2, and with one more step of delay for a < 1.
"""

import pickle
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from puck import Puck
from typer.testing import CliRunner

import fx2d_gym
from fx2d_gym import Gain, Task
from fx2d_gym.cli import app
from fx2d_gym.control.requirements import Only, RequirementWarning, assess, has_requirements, misses, requirements_of
from fx2d_gym.control.screening import AT_MARGINS, pressure_after, training_problem
from fx2d_gym.learners.seeds import VALIDATION
from fx2d_gym.policies.lookup import find_controller
from fx2d_gym.rollouts.problem import Problem

MARGINS = {"gain_margin": 6, "delay_margin": 1}
DEFAULT = MARGINS | {"roughness": 0.1}
BENCHMARKS = {"Acrobot", "CartPole", "Pendulum", "HalfCheetah", "Hopper", "Walker2d"}
HELD = sorted(set(fx2d_gym.task_names("suite")) - BENCHMARKS)
QUICK = {"steps": 60_000, "threads": 1, "hyper": {"population": 8, "episodes": 2}}


class Cruise(Puck):
    """The reward pays for passing the goal, so with no requirement the gain goes to the edge of stability."""

    max_episode_steps = 60
    gains = {"p": Gain(8.0, 1.0, 39.0)}

    def observe(self, world):
        return {"error": 0.1 - world.joint("rail").speed}

    def reward(self, world):
        return {"quick": np.where(world.time < 0.15, 100 * world.joint("rail").speed, 0.0)}

    def tracking(self, world):
        return {"speed": (0.1, world.joint("rail").speed)}

    def control(self, seen, gains, memory):
        return gains.p * seen.error


class Strict(Cruise):
    requirements = {"overshoot": 0.2}


def loop_gain(run):
    return float(run.controller.parameters["p"]) * 0.1 / 2


class Silent(Cruise):
    """It states nothing."""

    requirements = Task.requirements

    def reward(self, world):
        """The quickest loop, with a = 1, is the best."""
        return {"near": -abs(0.1 - world.joint("rail").speed)}


class Uncontrolled(Silent):
    gains, control = {}, Task.control


@pytest.mark.parametrize(
    ("task", "options", "expected"),
    [
        (Silent, {}, DEFAULT),
        (Silent, {"max_episode_steps": 1}, {}),
        (Uncontrolled, {}, {}),
        (Strict, {}, {"overshoot": 0.2}),
        ("Drag", {}, {"delay_margin": 1, "roughness": 0.1}),
    ],
)
def test_a_task_with_a_controller_gets_as_much_of_the_default_as_applies(task, options, expected):
    assert requirements_of(Problem(task, options)) == expected


def test_the_default_keeps_a_tuned_loop_a_step_of_delay_from_instability():
    run = fx2d_gym.tune(Silent, **QUICK)
    assert run.met == dict.fromkeys(DEFAULT, True)
    assert fx2d_gym.analyze(Silent, run.controller, action_delay=1).stable


def test_only_the_tasks_that_follow_a_benchmark_require_nothing():
    held = [name for name in fx2d_gym.task_names() if has_requirements(fx2d_gym.find_task(name))]
    assert sorted(held) == HELD


@pytest.mark.parametrize("side", ["pid", "agent"])
@pytest.mark.parametrize("task", HELD)
def test_the_stored_controllers_meet_their_requirements(task, side):
    problem = Problem(task, find_controller(task, side, {}).options)
    assert not misses(assess(problem, side, requirements_of(problem), VALIDATION).findings)


def test_tuning_goes_as_far_as_the_requirement_allows():
    free, held = (fx2d_gym.tune(Strict, requirements=each, **QUICK) for each in ({}, None))
    assert (free.met, held.met) == ({}, {"overshoot": True})
    assert loop_gain(free) > 1.8
    assert 1.1 < loop_gain(held) <= 1.2
    assert held.findings[0].value == pytest.approx(loop_gain(held) - 1, abs=1e-3)


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    return str(fx2d_gym.new_task(tmp_path_factory.mktemp("tasks") / "arm"))


def test_tuned_margins_are_those_of_the_linear_loop(arm):
    run = fx2d_gym.tune(arm, requirements={"gain_margin": 10, "delay_margin": 2}, steps=600_000, threads=1)
    assert list(run.met) == [*MARGINS, "roughness"]
    loop = fx2d_gym.analyze(arm, run.controller)
    assert all(run.met.values())
    assert loop.gain_margin[1] >= 9  # the two kinds of margin agree to 1 dB
    assert loop.delay_margin >= 2 * 0.02


def test_a_phase_margin_is_met():
    """The loop a / (z - 1) has a phase margin of 90° - asin(a / 2)."""
    run = fx2d_gym.tune(Cruise, requirements={"phase_margin": 20}, **QUICK)
    assert run.met == {"phase_margin": True}
    assert run.findings[0].value == pytest.approx(90 - np.degrees(np.arcsin(loop_gain(run) / 2)), abs=0.1)


@pytest.mark.parametrize("algo", ["ppo", "sac"])
def test_training_makes_an_agent_smooth(arm, algo):
    """The last checkpoint counts, so that choosing among them cannot be what does it."""
    budget = {"steps": 200_000 if algo == "ppo" else 30_000, "threads": 1, "observation_noise": 0.05}
    only = dict.fromkeys(MARGINS)
    free = fx2d_gym.train(arm, algo, requirements=only | {"roughness": 2}, **budget).curve[-1]
    held = fx2d_gym.train(arm, algo, requirements=only | {"roughness": free["measured_roughness"] / 2}, **budget)
    assert held.curve[-1]["measured_roughness"] < 0.7 * free["measured_roughness"]
    assert held.met["roughness"]


def test_a_loop_that_does_not_work_yet_is_not_held_back():
    falling, weak = ([{"steps": i} | point for i in range(5)] for point in ({}, {"measured_gain_margin": 0.0}))
    first = pressure_after(MARGINS, falling[:1]).smoothness
    assert pressure_after(MARGINS, falling).smoothness < first < pressure_after(MARGINS, weak).smoothness
    assert pressure_after({"overshoot": 0.1}, weak).smoothness == 0


def test_a_margin_that_is_missed_with_no_chatter_asks_for_no_more_smoothness():
    def weight(count, **point):
        return pressure_after(DEFAULT, [{"measured_gain_margin": 0.0, **point}] * count).smoothness

    assert weight(5, **{AT_MARGINS: 0.03}) == weight(1) < weight(5, **{AT_MARGINS: 0.5})
    assert weight(5, **{AT_MARGINS: 0.03}, measured_roughness=0.2) > weight(1)


@pytest.mark.parametrize(("mode", "gain"), [("effort", "margin_gain"), ("position", "gains")])
def test_an_agent_trains_half_as_the_task_is_and_a_quarter_at_each_margin(mode, gain):
    problem = training_problem(
        Problem("Arm", {"control_mode": mode, "action_delay": (2, 3)}), MARGINS | {"delay_margin": 2}
    )
    envs = fx2d_gym.make_vec(problem.task, 4000, **problem.options).unwrapped
    envs.reset(seed=0)
    gains, delays = envs.evaluate(lambda world: [np.max(world.drawn[gain]), world.drawn.action_delay]).T
    cases, counts = np.unique(np.column_stack([np.round(20 * np.log10(gains), 2), delays]), axis=0, return_counts=True)
    assert cases.tolist() == [[0, 2], [0, 3], [0, 4], [0, 5], [6, 2], [6, 3]]
    np.testing.assert_allclose(counts / 4000, [0.25, 0.25, 0.125, 0.125, 0.125, 0.125], atol=0.03)


def test_a_search_weighs_only_the_bound_that_is_missed():
    curve = [{"steps": steps, "measured_overshoot": 0.3, "measured_effort": 0.3} for steps in range(4)]
    first, later = (pressure_after({"overshoot": 0.1, "effort": 0.5}, curve[:count]).weights for count in (1, 4))
    assert later["overshoot"] > first["overshoot"] == first["effort"] == later["effort"]


def test_a_bound_that_costs_much_return_is_still_met():
    """Each hundredth of overshoot earns 3% more, which outweighs the search's first weight."""

    class Greedy(Cruise):
        def reward(self, world):
            return np.where(world.time < 0.15, np.exp(30 * world.joint("rail").speed), 0.0)

    run = fx2d_gym.tune(Greedy, requirements={"overshoot": 0.5}, **QUICK)
    assert run.met == {"overshoot": True}
    assert loop_gain(run) > 1.4


@pytest.mark.parametrize("algo", ["ppo", "ars"])
@pytest.mark.filterwarnings("ignore:The closest controller")
def test_a_stopped_run_goes_on_as_if_it_had_not_stopped(algo, tmp_path):
    given = {"steps": 60_000, "threads": 1, "requirements": MARGINS | {"roughness": 0.001}}
    fx2d_gym.train(Cruise, algo, out=tmp_path, callback=lambda run: run.progress > 0.3, **given)
    resumed, whole = fx2d_gym.train(Cruise, algo, out=tmp_path, **given), fx2d_gym.train(Cruise, algo, **given)
    np.testing.assert_equal(resumed.controller.parameters, whole.controller.parameters)
    assert resumed.findings == whole.findings == fx2d_gym.train(Cruise, algo, out=tmp_path, **given).findings
    with pytest.raises(FileExistsError, match="requirements"):
        fx2d_gym.train(Cruise, algo, out=tmp_path, **given | {"requirements": MARGINS})


def test_what_cannot_be_met_gives_the_closest_and_says_so():
    with pytest.warns(RequirementWarning, match=r"misses a requirement: return is [\d.]+, and must be at least 100"):
        run = fx2d_gym.tune(Strict, requirements={"return": 100, "overshoot": None}, **QUICK)
    assert run.met == {"return": False}
    assert loop_gain(run) > 1.8


@pytest.mark.parametrize(
    ("task", "requirements", "message"),
    [
        (Cruise, {"gain_margn": 6}, "gain_margin"),
        (Cruise, {"overshoot:sped": 0.1}, "overshoot:speed"),
        (Cruise, {"gain_margin": 40}, "from 0 to 18"),
        (Cruise, {"failed": 5}, "from 0 to 1"),
        (Cruise, {"roughness": "low"}, "finite number"),
        (Cruise, {"roughness": float("nan")}, "finite number"),
        (Cruise, ["roughness"], "must map names"),
        (Puck, {"overshoot": 0.1}, "no `tracking`"),
        ("Drag", {"gain_margin": 6}, "has no gain_margin"),
    ],
)
def test_a_bad_requirement_is_refused_before_any_work(task, requirements, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        fx2d_gym.tune(task, requirements=requirements, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_export_refuses_a_miss_unless_forced(tmp_path):
    header, (calm, wild) = tmp_path / "cruise.h", (fx2d_gym.Baseline(Strict).with_gains({"p": p}) for p in (10, 30))
    with pytest.raises(ValueError, match=r"overshoot is 0.5, and must be at most 0.2"):
        fx2d_gym.export(Strict, wild, header)
    assert not header.exists()
    fx2d_gym.export(Strict, wild, header, force=True)
    assert "MISSED: overshoot is 0.5" in header.read_text()
    fx2d_gym.export(Strict, calm, header)
    assert "Met: overshoot is 0," in header.read_text()
    assert "Simulated margins: gain 1 dB down" in header.read_text()  # 1 dB keeps 89% of the reward, and 2 dB 79%
    fx2d_gym.export(Strict, wild, header, requirements={})
    assert "overshoot" not in header.read_text()


@pytest.mark.parametrize("make", [fx2d_gym.tune, partial(fx2d_gym.train, algo="ars")], ids=["gains", "policy"])
@pytest.mark.filterwarnings("ignore:The closest controller")
def test_export_checks_what_a_run_added_or_tightened(make, tmp_path):
    header, folder = tmp_path / "cruise.h", tmp_path / "run"
    run = make(Strict, requirements={"return": 100, "overshoot": 5}, out=folder, steps=1, threads=1)
    for controller in folder, pickle.loads(pickle.dumps(run.controller)):
        with pytest.raises(ValueError, match="must be at least 100"):
            fx2d_gym.export(Strict, controller, header)
    fx2d_gym.export(Strict, folder, header, requirements={"return": None}, force=True)
    assert "at most 0.2" in header.read_text()
    assert "at least 100" not in header.read_text()
    assert requirements_of(Problem(Strict, {}), stored={"overshoot": 0.1}) == {"overshoot": 0.1}
    assert requirements_of(Problem(Strict, {}), Only(effort=1), {"return": 100}) == {"effort": 1}


def test_a_comparison_holds_both_sides_and_checks_its_entries():
    wild = fx2d_gym.Baseline(Strict).with_gains({"p": 30})
    comparison = fx2d_gym.compare(
        Strict, "ars", seeds=1, episodes=2, steps=100_000, robustness=False, workers=1, entries={"wild": wild}
    )
    assert [comparison.contenders[name].runs[0].met for name in ("pid", "ars")] == [{"overshoot": True}] * 2
    note, page = "wild misses a requirement: overshoot is 0.5, and must be at most 0.2.", comparison.html()
    assert pickle.loads(pickle.dumps(comparison)).verdict.startswith(note)
    assert page.index(note) < page.index("<h1>")


def test_a_comparison_warns_of_a_requirement_that_holds_only_on_the_validation_episodes():
    required = {"gain_margin": 3, "overshoot": 1.0}
    comparison = fx2d_gym.compare(Strict, "ars", seeds=2, episodes=2, steps=100_000, workers=1, requirements=required)

    def notes():
        return [note for note in comparison.summary()["cautions"] if note.startswith("pid") and "test ones" in note]

    assert not notes()
    (overshoot,) = (table for name, table in comparison.scores["pid"].items() if name.startswith("overshoot"))
    overshoot[1] = 1.0, 2.0
    comparison.margins["pid"] = replace(comparison.margins["pid"], gain_up=2)
    only = "meets a requirement on the validation episodes but not on the test ones"
    assert sorted(notes()) == [
        f"pid {only}, in 1 of 2 seeds. At worst, overshoot is 1.5, and must be at most 1.",
        f"pid's median seed {only}: gain_margin is 2 dB, and must be at least 3 dB.",
    ]


def test_the_commands_put_a_miss_first(arm, tmp_path):
    def call(*arguments):
        return CliRunner().invoke(app, [*arguments[:1], arm, *arguments[1:]])

    required = "--require", "none", "--require", "steps=100", "--require", "roughness=1"
    tuned = call("tune", "--out", str(tmp_path / "run"), "--steps", "1", *required)
    lines = tuned.stdout.splitlines()
    assert lines[0] == "MISSED: steps is 200, and must be at most 100."
    assert lines[1].startswith("Met: roughness is")
    export = "export", "--policy", str(tmp_path / "run"), "--out", str(tmp_path / "arm.h"), *required
    assert call(*export).exit_code != 0
    assert call(*export, "--force").exit_code == 0
