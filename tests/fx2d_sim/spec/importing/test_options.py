"""`--motor`, `--lock` and `--plane`, and the errors that spell them out."""

import shlex

import numpy as np
import pytest
from beside_mujoco import MODELS
from pytest import approx
from typer.testing import CliRunner
from urdf_text import PENDULUM, joint, link, robot

import fx2d_gym
from fx2d_gym.cli import app
from fx2d_sim import SceneError, load_scene
from fx2d_sim.loading.files import load_spec

ARM = """<mujoco><worldbody><body name="arm" pos="0 0 1"><joint name="hinge" axis="0 1 0"/>
    <geom type="capsule" fromto="0 0 0 0.5 0 0" size="0.03"/><body name="hand" pos="0.5 0 0">{}
    <geom size="0.05" pos="0.1 0 0"/></body></body></worldbody>{}</mujoco>"""
WRIST = '<joint name="wrist" axis="0 1 0"/>'
FREE = """<mujoco><worldbody><body name="box" pos="1 2 3" euler="10 20 30"><freejoint/><geom size="0.1"/>
    <body><joint name="neck" type="ball"/><geom size="0.05" pos="0.2 0.2 0.2"/></body></body></worldbody></mujoco>"""


def actuated(kind):
    return ARM.format(WRIST, f'<actuator><{kind} joint="wrist"/></actuator>')


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(text):
        (path := tmp_path / ("my robot.urdf" if text.startswith("<robot") else "my robot.xml")).write_text(text)
        return path

    return write


def action_ranges(path, **keywords):
    envs = fx2d_gym.make_vec(fx2d_gym.scene_task(path, lambda world: 0.0, **keywords), 2)
    envs.reset(seed=0)
    assert np.isfinite(envs.step(np.ones(envs.action_space.shape, np.float32))[0]).all()
    return envs.unwrapped.task.action_ranges


UNUSABLE = {
    "no motors": ARM.format(WRIST, ""),
    **{f"a {kind} with no range": actuated(kind) for kind in ("motor", "position", "velocity")},
    "a twisting wrist": ARM.format('<joint axis="1 0 0"/>', ""),
    "free and ball joints": FREE,
    "no effort": robot(link("arm"), joint("it's", "world", "arm", inner='<limit effort="-1"/>')),
    "a floating base": robot(*PENDULUM, joint("free", "world", "base", "floating", inner="")),
    "a humanoid": MODELS["gymnasium-humanoid"],
}


@pytest.mark.filterwarnings("ignore:.*(overlap in the plane|friction between)")
@pytest.mark.parametrize("case", UNUSABLE)
def test_the_errors_lead_to_a_task_by_keywords_and_by_command(model, case):
    path, keywords, command = model(text) if isinstance(text := UNUSABLE[case], str) else text, {}, ""
    for _ in range(3):
        try:
            ranges = action_ranges(path, **keywords)
            break
        except ValueError as error:
            *_, command, _, written = str(error).splitlines()
            keywords = eval(f"dict({written})")
    words = shlex.split(command)
    assert CliRunner().invoke(app, words[1:]).exit_code == 0
    assert action_ranges(words[-1]) == ranges


@pytest.mark.parametrize(
    ("kind", "limit", "commands", "cap"),
    [
        ("motor", 30, (-30, 30), 30),
        ('motor ctrlrange="0 1"', "30", (-30, 30), 30),
        ("motor", (0, 4), (0, 4), 4),
        ('position ctrlrange="-1 2"', 30, (-1, 2), 30),
        ("velocity", "-3,5", (-3, 5), np.inf),
    ],
)
def test_a_motor_takes_a_cap_or_a_range(model, kind, limit, commands, cap):
    path, motor = model(actuated(kind)), {"wrist": limit, "hinge": 7}
    assert action_ranges(path, motor=motor) == {"hinge": (-7, 7), "wrist": commands}
    assert load_scene(path, motor=motor).describe().joints["wrist"].max_effort == cap


def test_a_locked_joint_is_as_if_the_file_fixed_it(model):
    assert load_spec(model(actuated("motor")), lock="wrist") == load_spec(model(ARM.format("", "")))
    roll = [
        robot(*PENDULUM, link("hand"), joint("roll", "arm", "hand", kind, "1 0 0")) for kind in ("revolute", "fixed")
    ]
    assert load_spec(model(roll[0]), lock=["roll"]) == load_spec(model(roll[1]))


@pytest.mark.parametrize(("locked", "other"), [("hinge", "wrist"), ("wrist", "hinge")])
@pytest.mark.parametrize(
    "text",
    [
        ARM.format(WRIST, '<equality><joint joint1="wrist" joint2="hinge" polycoef="0 2 0 0 0"/></equality>'),
        robot(
            *(link(name, center="0.3 0 0") for name in ("arm", "hand")),
            joint("hinge", "world", "arm"),
            joint("wrist", "arm", "hand", inner='<mimic joint="hinge" multiplier="2"/>'),
        ),
    ],
    ids=["mjcf", "urdf"],
)
def test_a_joint_that_is_geared_to_a_locked_one_stands_still(model, text, locked, other):
    scene = load_scene(model(text), lock=[locked])
    scene.step(0.2)
    assert scene.get_joint(other).get_theta() == approx(0, abs=1e-4)


@pytest.mark.parametrize(
    ("plane", "start", "fall"), [("xz", (1, 3), 0.04905), ("ZY", (2, 3), 0.04905), ("xy", (1, 2), 0)]
)
def test_a_free_body_falls_in_the_plane(model, plane, start, fall):
    floating = joint("box_free", "world", "box", "floating", origin='xyz="1 2 3" rpy="0.1 0.2 0.3"', inner="")
    for text, zero in (FREE, start[1]), (robot(link("box"), floating), 0):
        scene = load_scene(model(text), plane=plane)
        scene.step(0.1)
        assert scene.get_entity("box").pose[:2] == approx((start[0], start[1] - fall), abs=1e-3)
        assert scene.get_joint("box_free_y").get_position() == approx(zero - fall, abs=1e-3)


MISTAKES = {
    "motor: 'rist' is no joint that moves; did you mean 'wrist'": {"motor": {"rist": 1}},
    "lock: 'hing' is no joint that moves; did you mean 'hinge'": {"lock": ["hing"]},
    "motor: 'wrist' is no joint that moves": {"motor": {"wrist": 1}, "lock": ["wrist"]},
    **{
        f"motor.wrist: takes .* got {bad!r:.2}".replace("(", "."): {"motor": {"wrist": bad}}
        for bad in (0, -1, "a", (2, 1))
    },
    "motor: takes a limit for each": {"motor": 30},
    "plane: 'xx' is unknown": {"plane": "xx"},
    "joint 'hinge' turns 90° out of the xy plane": {"plane": "xy"},
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(model, message):
    with pytest.raises(SceneError, match=message):
        load_scene(model(ARM.format(WRIST, "")), **MISTAKES[message])


def test_a_scene_file_takes_no_options(tmp_path):
    (path := tmp_path / "scene.yaml").write_text("entities: {ball: {}}")
    with pytest.raises(SceneError, match="lock: is for an MJCF or URDF model"):
        load_scene(path, lock=["hinge"])
