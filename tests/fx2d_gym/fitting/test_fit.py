import json
import math
import pickle
from dataclasses import replace
from functools import cache
from pathlib import Path

import machines
import numpy as np
import pandas as pd
import pytest
from machines import ARM, SERVO, SLIDER
from pages import check_layout, needs_chromium
from threadpoolctl import threadpool_info, threadpool_limits
from typer.testing import CliRunner

import fx2d_gym
from fx2d_gym.cli import app
from fx2d_sim import load_scene


@cache
def exact(name):
    return getattr(machines, name).exact_log()


@pytest.fixture
def fit(tmp_path):
    def fit(machine, log, **options):
        options = {"free": list(machine.guess), "window": machine.window, "threads": 1} | options
        return fx2d_gym.fit(machine.write_guess(tmp_path / "guess.yaml"), log, **options)

    return fit


def test_linear_algebra_has_one_thread_during_a_fit_and_its_own_number_after(fit, monkeypatch):
    def threads(*_):
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    monkeypatch.setattr("fx2d_gym.fitting.job.Job.run", threads)
    with threadpool_limits(2, "blas"):
        assert fit(ARM, exact("ARM")) == {1}
        assert threads() == {2}


@pytest.mark.parametrize("name", ["ARM", "CRANE", "SLIDER", "SERVO", "FOUR_BAR", "SEGWAY", "WHEEL", "GEARED", "DRIVE"])
def test_noisy_logs_give_the_true_values_within_2_percent(fit, name):
    machine = getattr(machines, name)
    found = fit(machine, machine.noisy(exact(name)))
    assert found.values == pytest.approx(machine.truth, rel=0.02)
    assert (found.verdict, found.undetermined, found.cautions) == ("good", [], [])
    assert all(error.after < error.before for error in found.errors.values())


def test_an_unlogged_joint_may_stick_and_a_doubtful_fit_of_one_says_so(fit):
    crane = replace(
        machines.CRANE,
        scene=machines.CRANE.scene.replace("damping: 3", "damping: 3, dry_friction: 0.3"),
        noise={"hinge.position": 0.002},
        guess={"load.center_of_mass.y": -0.4, "rail.dry_friction": 0.1},
    )
    log = crane.log(6)
    found = fit(crane, log)
    assert found.values["load.center_of_mass.y"] == pytest.approx(-0.3, rel=0.02)
    assert (found.errors["hinge.position"].after < 0.003, found.cautions) == (True, [])
    assert "in no log" in " ".join(fit(crane, log, free=["hinge.damping"]).cautions)


def test_a_cap_that_the_guess_never_reaches_is_found(fit):
    servo = replace(SERVO, guess=SERVO.guess | {"servo.p": 2.0, "servo.max_effort": 3.0})
    assert fit(servo, SERVO.noisy(exact("SERVO"))).values == pytest.approx(SERVO.truth, rel=0.02)


def test_each_log_has_its_own_encoder_offsets(fit):
    log = pd.DataFrame(ARM.noisy(exact("ARM")))
    parts = [log[850 * i :][:850].copy() for i in range(3)]
    for part, offset in zip(parts, (0.1, -0.05, 0.2), strict=True):
        part["elbow.position"] += offset
    arm = replace(ARM, guess={"upper.mass": 0.8, "elbow.damping": 0.0})
    found = fit(arm, parts[:2], test=parts[2], free=[*arm.guess, "elbow.position.offset"])
    offsets = {"elbow.position.offset[0]": 0.1, "elbow.position.offset[1]": -0.05}
    assert found.values == pytest.approx(arm.truth | offsets, rel=0.02)
    assert found.errors["elbow.position"].after < 0.003 < 0.05 < found.errors["elbow.position"].without_offset
    assert list(found.ranges()) == list(arm.guess)


def test_a_links_length_is_found_and_the_fitted_scene_is_closed(fit, tmp_path):
    short = replace(ARM, scene=ARM.scene.replace("[0, -0.3", "[0, -0.25"), guess={"upper.mass": 0.6})
    found = fit(short, ARM.noisy(exact("ARM")), free=["elbow.anchor.y"], out=tmp_path / "out")
    assert found.values == pytest.approx({"elbow.anchor.y": -0.3}, rel=0.002)
    assert load_scene(tmp_path / "out/scene.yaml").get_entity("lower").pose == pytest.approx((0, -0.3, 0), abs=1e-3)


def test_a_links_stretch_is_found(fit, tmp_path):
    short = ARM.scene.replace("[0, -0.25]", "[0, -0.2]").replace("[0, -0.3", "[0, -0.24")
    short = replace(ARM, scene=short, guess={"upper.mass": 0.6})
    found = fit(short, ARM.noisy(exact("ARM")), free=["upper.stretch.y"], out=tmp_path / "out")
    assert found.values == pytest.approx({"upper.stretch.y": 1.25}, rel=0.002)
    assert load_scene(tmp_path / "out/scene.yaml").get_entity("lower").pose == pytest.approx((0, -0.3, 0), abs=1e-3)


def test_a_fit_survives_jitter_lost_rows_and_glitches(fit):
    random, log = np.random.default_rng(0), pd.DataFrame(ARM.noisy(exact("ARM")))
    log["time"] += random.uniform(-3e-4, 3e-4, len(log))
    log.loc[random.choice(len(log), 8), "elbow.position"] += 1.0
    log.loc[random.choice(len(log), 200), "shoulder.position"] = np.nan
    kept = (random.uniform(size=len(log)) > 0.05) & ~log.time.between(4.1, 4.4)
    assert fit(ARM, log[kept]).values == pytest.approx(ARM.truth, rel=0.02)


def drifting(seed):
    """The sensor drifts by three times its noise."""
    log = SLIDER.noisy(exact("SLIDER"), seed)
    return log | {"rail.position": log["rail.position"] + 3e-5 * machines.wander(seed, len(log["time"]))}


def disturbed(seed):
    """A force that no log shows adds 2% to the commands."""
    commands = exact("SLIDER")["rail.effort"]
    pushes = 0.02 * commands.std() * machines.wander(seed, len(commands), 1)
    return SLIDER.noisy(SLIDER.exact_log(pushes=pushes), seed)


@pytest.mark.parametrize(("logged", "seeds", "least"), [(drifting, 10, 0.9), (disturbed, 40, 0.93)])
def test_intervals_cover_the_truth_though_errors_are_correlated(fit, logged, seeds, least):
    covered, margins, misses = [], [], []
    for seed in range(seeds):
        found = fit(SLIDER, logged(seed)).parameters
        covered += [found[name].low <= value <= found[name].high for name, value in SLIDER.truth.items()]
        margins.append([(each.high - each.low) / 2 for each in found.values()])
        misses.append([found[name].value - value for name, value in SLIDER.truth.items()])
    assert np.mean(covered) >= least
    assert np.all(np.mean(margins, 0) < 5 * np.sqrt(np.mean(np.square(misses), 0)))


def test_what_the_logs_cannot_determine_is_named(fit):
    """A pendulum shows only its moment m c, and its inertia about the hinge, I + m c²."""
    free = ["upper.mass", "upper.inertia", "upper.center_of_mass.y", "elbow.damping", "elbow.p"]
    found = fit(replace(ARM, guess={"upper.mass": 0.8}), ARM.noisy(exact("ARM")), free=free)
    mass, inertia, center = (found.values[name] for name in free[:3])
    assert (mass * center, inertia + mass * center**2) == pytest.approx((-0.15, 0.0425), rel=0.005)
    link, gain = found.undetermined
    assert (list(link), list(gain)) == (free[:3], ["elbow.p"])
    assert link[free[2]] / link[free[0]] == pytest.approx(-center / mass, rel=0.02)
    assert [each.determined for each in found.parameters.values()] == [False, False, False, True, False]
    estimate = found.parameters["upper.mass"]
    assert (estimate.low, estimate.high) == (0, math.inf)
    assert estimate.range == pytest.approx((mass, mass), rel=0.02)
    assert 0.5 < mass < 1.0


def test_values_stay_physical_and_within_their_bounds(fit):
    undamped = replace(SLIDER, scene=SLIDER.scene.replace("damping: 0.8", "damping: 0"))
    log = undamped.log(4)
    assert 0 <= fit(undamped, log).parameters["rail.damping"].low < 1e-3
    assert fit(undamped, log, free={"rail.stiffness": (50, 190), "rail.rest": None}).values["rail.stiffness"] <= 190


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"free": ["arm.mas"]}, "no number 'arm.mas' to fit; did you mean 'arm.mass'"),
        ({}, {"free": []}, "Name a parameter"),
        ({}, {"free": ["servo.break_force"]}, "is inf, from where no search can start"),
        ({}, {"free": {"arm.mass": (-2, -1)}}, "no values that a scene can have"),
        ({}, {"columns": {"sevro.position": "servo.position"}}, "no signal 'sevro.position'"),
        ({}, {"window": 4}, "a fit needs 5"),
        ({}, {"window": 0}, "window must be above 0"),
        ({"time": 1000}, {}, "as in time=ms"),
        ({"servo.position": 57.3}, {}, "beyond the joint's limits"),
        ({"servo.position": 0}, {}, "Nothing moves"),
    ],
)
def test_a_mistake_is_named(fit, change, options, message):
    log = exact("SERVO")
    with pytest.raises(ValueError, match=message):
        fit(SERVO, log | {name: log[name] * factor for name, factor in change.items()}, **options)


def test_a_speed_in_another_unit_is_noticed(fit):
    log = exact("SERVO")
    with pytest.raises(ValueError, match=r"servo.speed is 57\.\d times the rate"):
        fit(SERVO, log | {"servo.speed": np.degrees(np.gradient(log["servo.position"], 0.004))})


def test_a_poor_fit_and_a_missing_command_are_pointed_out(fit):
    log = {name: values for name, values in exact("ARM").items() if name != "elbow.effort"}
    cautions = " ".join(fit(ARM, log, free=["upper.mass"]).cautions)
    assert "explains little of shoulder.position and elbow.position" in cautions
    assert "no command for elbow" in cautions


def test_limits_a_turn_apart_give_way_to_the_logs(fit, tmp_path):
    log = machines.WHEEL.exact_log(3)
    log["motor.position"] = np.r_[0, np.cumsum(log["motor.speed"][1:] + log["motor.speed"][:-1]) * 0.002]
    limited = replace(machines.WHEEL, scene=machines.WHEEL.scene.replace("max_effort", "limited: true, max_effort"))
    found = fit(limited, log, out=tmp_path / "out")
    assert found.values["wheel.inertia"] == pytest.approx(0.01, rel=0.02)
    assert "leaves them out" in found.cautions[0]
    assert "limited" not in (tmp_path / "out/scene.yaml").read_text()


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    """The command, on a spreadsheet's file, with names that would be markup."""
    folder, log = tmp_path_factory.mktemp("fit"), SERVO.noisy(exact("SERVO"))
    table = pd.DataFrame({"ms": log["time"] * 1e3, "<i>": np.degrees(log["servo.position"]), "u": log["servo.target"]})
    for name, part in (("<b>.csv", table[:1800]), ("test.csv", table[1800:])):
        (folder / name).write_text("Servo rig\n\n" + part.to_csv(sep=";", decimal=",", index=False))
    arguments = ["fit", SERVO.write_guess(folder / "guess.yaml"), folder / "<b>.csv", "--test", folder / "test.csv"]
    arguments += ["--column=time=ms", "--column=servo.position=<i>", "--column=servo.target=u", "--threads=1"]
    arguments += ["--unit=time=ms", "--unit=position=deg", "--free=servo.pid", "--free=servo.max_effort"]

    def run(*more, out=folder / "out"):
        return CliRunner().invoke(app, [*map(str, arguments), "--free=delay=0,0.1", f"--out={out}", *more])

    result = run()
    assert result.exit_code == 0, result.output
    assert result.stdout.startswith("A good fit")
    assert "servo.max_effort" in result.output
    return run, folder / "out"


def test_the_command_writes_the_scene_and_the_summary(command):
    found = fx2d_gym.load_fit(out := command[1])
    assert found.values == pytest.approx(SERVO.truth, rel=0.02)
    assert [found.errors["servo.position"].after, found.noise["servo.position"]] == pytest.approx([0.002] * 2, rel=0.15)
    assert [each.unit for each in found.parameters.values()] == ["N m/rad", "N m/(rad s)", "N m s/rad", "N m", "s"]
    assert load_scene(out / "scene.yaml").get_joint("servo").get_pid() == tuple(found.values.values())[:3]
    assert json.loads((out / "fit.json").read_text())["version"] == 2


def test_nothing_in_the_folder_is_overwritten(command):
    run, out = command
    scene = (out / "scene.yaml").read_text() + "# edited\n"
    (out / "scene.yaml").write_text(scene)
    assert run().exit_code == 0
    assert "already holds a different fit" in run("--free=arm.mass").output
    assert (out / "scene.yaml").read_text() == scene
    (out.parent / "scene.yaml").write_text("mine")
    assert "already holds scene.yaml" in run(out=out.parent).output


def test_the_report_stands_alone_and_names_stay_text(command):
    page = (command[1] / "report.html").read_text("utf-8")
    assert "&lt;b&gt;.csv" in page
    assert "= &lt;i&gt;" in page
    assert page.count('src="data:image/svg+xml') == page.count("src=") == 3


@pytest.mark.slow
@needs_chromium
def test_the_report_fits_a_phone(command):
    check_layout(command[1] / "report.html")


def test_a_notebook_shows_the_report_and_a_pickle_leaves_out_its_plots(command):
    found = fx2d_gym.load_fit(command[1])
    shown = [each._repr_html_() for each in (found, pickle.loads(pickle.dumps(found)))]
    assert [each.count("data:image/svg") for each in shown] == [3, 0]
    assert all("A good fit" in each.partition("</iframe>")[2] and "<b>.csv" not in each for each in shown)


def test_a_version_1_fit_opens_whole():
    found = fx2d_gym.load_fit(Path(__file__).parents[2] / "stored/fit_v1.json")
    assert found.parameters["elbow.damping"].value == pytest.approx(0.02, rel=0.01)
    assert (found.parameters["upper.mass"].high, found.verdict) == (math.inf, None)
    assert (list(found.undetermined[0]), found.errors["elbow.position"].unit) == (list(found.values)[:3], "rad")


def test_a_task_draws_its_worlds_from_the_intervals(fit, tmp_path):
    """A world moves just as the scene with its drawn values does, the centre of mass included."""
    found = fit(ARM, ARM.noisy(exact("ARM")), free=[*ARM.guess, "delay"], out=tmp_path / "out")

    class Arm(fx2d_gym.Task):
        scene = tmp_path / "out/scene.yaml"
        dt = 0.02
        ranges = found.ranges(dt, widen=100)

        def reset(self, world):
            world.joint("shoulder").position = 1.0
            found.apply(world)

        def reward(self, world):
            return 0.0

    assert found.ranges(0.02)["action_delay"] == pytest.approx(np.divide(found.parameters["delay"].range, 0.02))
    envs = fx2d_gym.make_vec(Arm, 8, threads=1, action_delay=0)
    envs.reset(seed=0)
    drawn = {name: envs.unwrapped.evaluate(lambda world, name=name: world.drawn[name]) for name in ARM.guess}
    assert all(Arm.ranges[name][0] <= each.min() < each.max() <= Arm.ranges[name][1] for name, each in drawn.items())
    angles = [envs.step(np.zeros((8, 2), np.float32))[0][:, :2] for _ in range(40)][-1]
    assert np.ptp(angles[:, 1]) > 0.01
    scene = load_scene(
        replace(ARM, guess={name: each[3] for name, each in drawn.items()}).write_guess(tmp_path / "3.yml")
    )
    scene.get_joint("shoulder").set_theta(1.0)
    for _ in range(40):
        scene.step(0.02)
    assert angles[3] == pytest.approx([scene.get_joint(name).get_theta() for name in ("shoulder", "elbow")], abs=1e-4)
    for name, entity in scene.entities.items():
        frames = envs.unwrapped.evaluate(lambda world, name=name: world.body(name).position)
        assert frames[3] == pytest.approx(entity.pose[:2], abs=1e-4)
    with pytest.raises(ValueError, match="Pass the task's dt"):
        found.ranges()
