"""Logs as small rigs give them, and fits that go wrong. The machines are integrated here, without the engine."""

import errno
from functools import cache

import numpy as np
import pandas as pd
import pytest

import fx2d_gym
from fx2d_gym.fitting import job

TRUTH = {"arm.mass": 0.4, "motor.damping": 0.01, "motor.dry_friction": 0.02}
DRAGS = ["motor.damping", "motor.dry_friction"]


def sines(time):
    return 0.12 * (np.sin(2 * time) + np.sin(5.3 * time) + np.sin(17 * time))


def steps(time):
    edges = np.cumsum(0.06 * np.random.default_rng(0).geometric(0.4, 200))
    index = np.searchsorted(edges, time + 1e-9)
    return (0.15 + 0.1 * np.sin(index)) * (-1.0) ** index


def is_on(time):
    return time % 1.6 < 1.1 - 1e-9


@cache
def _arm(torque, delay, switched, gain):
    time, angle, speed, angles = np.arange(16_000) * 5e-4, 0.0, 0.0, []
    asked, on = torque(time[::4]).repeat(4), is_on(time) | (not switched)
    for command, is_driven in zip(np.r_[np.zeros(round(delay / 5e-4)), asked].tolist(), on.tolist(), strict=False):
        angles.append(angle)
        effort = is_driven * (gain * (command - angle) if gain else command)
        speed += 5e-4 * (effort - 0.3924 * np.sin(angle) - 0.01 * speed) / 0.008
        speed -= min(max(speed, -5e-4 * 0.02 / 0.008), 5e-4 * 0.02 / 0.008)  # dry friction stops it, or slows it
        angle += 5e-4 * speed
    return time[::4], asked[::4], np.random.default_rng(0).normal(angles[::4], 0.001)


def arm(torque=sines, delay=0.0, switched=False, gain=0.0):
    """With a `gain`, the command is the target of a P servo."""
    names = "time", "motor.target" if gain else "motor.effort", "motor.position"
    return pd.DataFrame(dict(zip(names, _arm(torque, delay, switched, gain), strict=True)))


@pytest.fixture
def fit(tmp_path):
    def fit(log, free=(*TRUTH,), keys="control_mode: effort, max_effort: 2", mass=0.5, **options):
        (tmp_path / "guess.yaml").write_text(
            f"entities: {{arm: {{physics: {{mass: {mass}, inertia: 0.004, center_of_mass: [0, -0.1]}}}}}}\n"
            f"joints: {{motor: {{type: revolute, parent: world, child: arm, {keys}}}}}"
        )
        return fx2d_gym.fit(tmp_path / "guess.yaml", log, free=free, threads=1, **options)

    return fit


def assert_right(found, truth=TRUTH):
    assert (found.verdict, found.cautions) == ("good", [])
    assert found.values == pytest.approx(truth, rel=0.03)


def changed(log, name, change):
    return log.assign(**{f"motor.{name}": change(log[f"motor.{name}"])})


def rows(count, length=1):
    starts = np.random.default_rng(count).choice(np.arange(100, 3900, 100), count, replace=False)
    return np.isin(np.arange(4000), starts[:, None] + np.arange(length))


HABITS = {
    "rows twice": lambda log: log.loc[log.index.repeat(2)],
    "slow rows five times": lambda log: log.loc[log.index.repeat(1 + 4 * (log.index % 3 == 0))],
    "stale readings": lambda log: changed(log, "position", lambda angle: angle.where(log.index % 4 == 0).ffill()),
    "reads of 0": lambda log: changed(log, "position", lambda angle: angle.mask(rows(30), 0)),
    "bursts of -1": lambda log: changed(log, "position", lambda angle: angle.mask(rows(8, 3), -1)),
    "a sensor that hangs": lambda log: changed(log, "position", lambda angle: angle.mask(rows(1, 35), 9)),
    "wrapped, with 65535": lambda log: changed(log, "position", lambda a: (a % (2 * np.pi)).mask(rows(5), 65535)),
    "no command for a while": lambda log: changed(log, "effort", lambda u: u.mask(log.time.between(2, 4.3))),
    "no command at first": lambda log: changed(log, "effort", lambda u: u.mask(log.time < 1.2)),
    "no position for a while": lambda log: changed(log, "position", lambda a: a.mask(log.time.between(1, 3.1))),
}


@pytest.mark.parametrize("habit", HABITS)
def test_a_loggers_habit_changes_no_value(fit, habit):
    assert_right(fit(HABITS[habit](arm())))


@pytest.mark.parametrize("every", [1, 5, 15])
def test_a_command_may_be_logged_only_when_it_changes(fit, every):
    assert_right(fit(changed(arm(steps)[::every], "effort", lambda effort: effort.mask(effort.diff() == 0))))


@pytest.mark.parametrize(
    ("inertia", "damping", "guess", "period"), [(2e-4, 1e-3, 1, 0.02), (0.01, 0.02, 0.5, 0.01), (1e-5, 2e-4, 3, 0.005)]
)
def test_a_step_response_is_fitted_from_no_damping(tmp_path, inertia, damping, guess, period):
    (tmp_path / "rotor.yaml").write_text(
        f"entities: {{rotor: {{physics: {{mass: 0.1, inertia: {guess * inertia}}}}}}}\n"
        "joints: {shaft: {type: revolute, parent: world, child: rotor, control_mode: effort}}"
    )
    time = np.arange(0, 5, period)
    speed = np.random.default_rng(0).normal(80 * (1 - np.exp(-time * damping / inertia)), 0.5)
    log = {"shaft.effort": np.full_like(time, 80 * damping), "shaft.speed (rpm)": speed * 30 / np.pi}
    found = fx2d_gym.fit(
        tmp_path / "rotor.yaml", log, free=["rotor.inertia", "shaft.damping"], period=period, threads=1
    )
    assert_right(found, {"rotor.inertia": inertia, "shaft.damping": damping})


@pytest.mark.parametrize("limits", ["", ", angle_min: -2, angle_max: 2"])
@pytest.mark.parametrize("zero", [0, 1.7, np.pi, 5.5])
def test_an_absolute_encoder_may_have_its_zero_anywhere(fit, zero, limits):
    log = changed(arm(), "position", lambda angle: (angle + zero) % (2 * np.pi))
    found = fit(log, [*TRUTH, *["motor.position.offset"] * bool(zero)], f"control_mode: effort{limits}")
    assert {name: found.values[name] for name in TRUTH} == pytest.approx(TRUTH, rel=0.03)
    assert np.exp(1j * found.values.get("motor.position.offset[0]", 0)) == pytest.approx(np.exp(1j * zero), abs=0.005)


@pytest.mark.parametrize(
    ("name", "scale", "zero"),
    [("effort", 0.03, 0), ("effort", -0.002, 127), ("effort", 7e-4, 1500), ("position", -0.0015, 2048)],
)
def test_volts_pwm_and_counts_have_a_free_scale_and_offset(fit, name, scale, zero):
    log = changed(arm(), name, lambda value: value / scale + zero)
    free = {f"motor.{name}.scale": scale} | (
        {f"motor.{name}.offset{'[0]' * (name == 'position')}": zero} if zero else {}
    )
    found = fit(log, [*DRAGS, *free], mass=0.4)
    assert_right(found, {name: TRUTH[name] for name in DRAGS} | free)
    assert all(each.low < each.value < each.high for each in found.parameters.values())
    assert list(found.ranges()) == DRAGS


def test_a_scale_holds_over_many_turns(tmp_path):
    (tmp_path / "rotor.yaml").write_text(
        "entities: {rotor: {physics: {mass: 0.1, inertia: 0.002}}}\n"
        "joints: {shaft: {type: revolute, parent: world, child: rotor, control_mode: effort}}"
    )
    time = np.arange(0, 5, 0.005)
    counts = np.round(40 * (time - (1 - np.exp(-time))) / 0.003)
    log = {"time": time, "shaft.effort": np.full_like(time, 0.08), "shaft.position": counts}
    found = fx2d_gym.fit(tmp_path / "rotor.yaml", log, free=["shaft.damping", "shaft.position.scale"], threads=1)
    assert_right(found, {"shaft.damping": 0.002, "shaft.position.scale": 0.003})


@pytest.mark.parametrize(("gain", "keys"), [(0, "control_mode: effort"), (2, "pid: [2, 0, 0], max_effort: 5")])
def test_a_motor_that_is_not_enabled_coasts(fit, gain, keys):
    log = arm(switched=True, gain=gain)
    assert_right(fit(log.assign(**{"motor.enabled": is_on(log.time)}), keys=keys))
    assert fit(log[:2000], keys=keys).verdict != "good"


FAULTS = {
    "sign of motor.effort seems to be reversed": {"log": changed(arm(), "effort", np.negative)},
    "motor.position seems to be in deg": {"log": changed(arm(), "position", np.degrees)},
    "motor.effort seems to be in mNm": {"log": changed(arm(), "effort", lambda effort: 1000 * effort)},
    "motor.effort seems to need a factor of 0.33": {"log": changed(arm(), "effort", lambda effort: 3 * effort)},
    "Make motor.position.offset free": {"log": changed(arm(), "position", lambda angle: angle + 0.3)},
    "Raise motor.max_effort above 0.34": {"keys": "control_mode: effort, max_effort: 0.2"},
    "Widen the bounds of arm.mass": {"free": dict.fromkeys(TRUTH) | {"arm.mass": (0.44, 0.6)}},
    "Friction seems to be the cause": {"free": ["arm.mass"]},
    "Make delay free": {"log": arm(delay=0.02)},
}


@pytest.mark.parametrize("advice", FAULTS)
def test_a_poor_fit_determines_nothing_and_names_what_would_mend_it(fit, advice):
    options = {"log": arm()} | FAULTS[advice]
    found = fit(**options | {"log": options["log"][:2600]})
    assert found.verdict != "good"
    assert not any(each.determined for each in found.parameters.values())
    assert advice in next(each for each in found.cautions if "seems to" in each)


def test_a_fit_that_nothing_mends_is_bad_and_blames_nothing(fit, tmp_path):
    found = fit(changed(arm()[:2000], "effort", lambda effort: effort.to_numpy()[::-1]), out=tmp_path / "out")
    assert found.verdict == fx2d_gym.load_fit(tmp_path / "out").verdict == "bad"
    assert "seems" not in "".join(found.cautions)
    assert "does not predict the motion</h1>" in (tmp_path / "out/report.html").read_text("utf-8")


def test_a_fit_that_is_worse_than_its_guess_says_so(fit):
    keys = "control_mode: effort, damping: 0.01, dry_friction: 0.02"
    found = fit(changed(arm(), "effort", lambda effort: 0.8 * effort), ["arm.mass"], keys, 0.4, test=arm(steps))
    assert "worse than the guess" in " ".join(found.cautions)
    assert found.verdict != "good"


@pytest.mark.parametrize("room", range(3))
def test_a_full_disk_leaves_a_folder_that_can_be_used_again(fit, tmp_path, monkeypatch, room):
    def write(path, text):
        if len(list(path.parent.iterdir())) == room:
            raise OSError(errno.ENOSPC, "No space left on device")
        path.write_text(text, "utf-8")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(job, "write_atomically", write)
        patch.setattr(job.report, "render", lambda *parts: "")
        fit(arm()[:1500], out=tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())
