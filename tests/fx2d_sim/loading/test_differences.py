"""The check beside MuJoCo refuses a wrong conversion wherever a model is taken, and passes a right one."""

import pytest
from beside_mujoco import PLANAR_MODELS
from random_models import random_mjcf, random_urdf
from typer.testing import CliRunner
from urdf_text import joint, link, robot

import fx2d_gym
from fx2d_gym.cli import app
from fx2d_sim import SceneError, load_scene
from fx2d_sim.loading import differences
from fx2d_sim.loading.files import load_spec
from fx2d_sim.runtime import processor, single_world_entries
from fx2d_sim.spec.importing import models

AXES = '<joint name="x" type="slide" axis="1 0 0"/><joint name="z" type="slide"/><joint name="turn" axis="0 1 0"/>'
MODEL = f"""<mujoco><worldbody><geom name="floor" type="plane" size="1 1 1"/>
    <body name="arm" pos="0 0 2" gravcomp="0.5"><joint name="hinge" axis="0 1 0" armature="0.1" damping="0.5"
        stiffness="3"/><geom type="capsule" fromto="0 0 0 0.5 0 0" size="0.03"/></body>
    <body name="ball" pos="2 0 1">{AXES}<geom size="0.1" solref="-10000 -10"/></body>
    </worldbody><actuator><motor joint="hinge" gear="5" ctrlrange="-1 1"/></actuator></mujoco>"""
ROBOT = robot(link("arm", center="0.3 0 0"), joint("hinge", "world", "arm"))
ARM, BALL = "out of contact: .* joint 'hinge' of body 'arm' is off by [0-9.]+ rad", "in contact: .* of body 'ball'"
FAULTS = {
    "no armature": (MODEL, ARM, "joints.hinge.armature", 0),
    "no damping": (MODEL, ARM, "joints.hinge.damping", 0),
    "no spring": (MODEL, ARM, "joints.hinge.stiffness", 0),
    "a weak motor": (MODEL, ARM, "joints.hinge.max_effort", 0.5),
    "no gravity compensation": (MODEL, ARM, "entities.arm.physics.gravity_scale", 1),
    "no bounce": (MODEL, BALL, "entities.ball.physics.softness_damping", 1),
    "no floor": (MODEL, BALL, "entities.floor.physics.mask", 0),
    "no friction": (MODEL, BALL, "entities.ball.physics.static_friction", 0),
    "a centre of mass that is 20% out": (ROBOT, ARM, "entities.arm.physics.center_of_mass", [0.24, 0]),
}


@pytest.fixture
def spoiled(tmp_path, monkeypatch):
    """Write a model, and have the importer get one of its numbers wrong."""
    flatten = models.flatten
    monkeypatch.setattr(differences, "_known", {})

    def write(text, _, key, value):
        def wrongly(*arguments):
            block = blocks = flatten(*arguments)
            *outer, last = key.split(".")
            for name in outer:
                block = block[name]
            block[last] = value
            if last == "softness_damping":
                block["softness"] = 0.01
            return blocks

        monkeypatch.setattr(models, "flatten", wrongly)
        (path := tmp_path / ("model.urdf" if text is ROBOT else "model.xml")).write_text(text)
        return path

    return write


@pytest.mark.parametrize("worlds", [None, 2])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_number_is_refused_with_the_joint_and_the_error(spoiled, fault, worlds):
    with pytest.raises(SceneError, match=FAULTS[fault][1]):
        load_spec(spoiled(*FAULTS[fault]), worlds)


def test_a_scene_a_task_and_the_command_refuse_it_unless_the_user_accepts(spoiled, tmp_path):
    path, out = spoiled(*FAULTS["no armature"]), tmp_path / "scene.yaml"

    def make(path, **options):
        return fx2d_gym.make_vec(fx2d_gym.scene_task(path, lambda world: 0.0, **options), 2)

    for load in load_scene, make:
        with pytest.raises(SceneError, match="--accept-difference"):
            load(path)
        with pytest.warns(UserWarning, match=ARM):
            load(path, accept_difference=True)
    command = ["import", str(path), "--out", str(out)]
    assert (CliRunner().invoke(app, command).exit_code, out.exists()) == (1, False)
    assert CliRunner().invoke(app, [*command, "--accept-difference"]).exit_code == 0
    assert "# Note: the scene parts from MuJoCo" in out.read_text()


@pytest.mark.parametrize("caller", ["scene", 1, 8])
def test_it_needs_no_kernel_but_its_callers(spoiled, monkeypatch, caller):
    path, used, entry, step = spoiled(MODEL, "", "version", 2), set(), processor._entry, single_world_entries.step
    monkeypatch.setattr(processor, "_entry", lambda width: used.add(width) or entry(width))
    monkeypatch.setattr(single_world_entries, "step", lambda: used.add("scene") or step())
    if caller == "scene":
        load_scene(path).step(0.01)
    else:
        fx2d_gym.make_vec(fx2d_gym.scene_task(path, lambda world: 0.0), caller).reset(seed=0)
    assert differences._known
    assert len(used) == 1


@pytest.mark.filterwarnings("ignore:.*the friction between")
@pytest.mark.parametrize("name", PLANAR_MODELS)
def test_every_shipped_model_passes(name, monkeypatch):
    monkeypatch.setattr(differences, "_known", {})
    assert load_spec(PLANAR_MODELS[name], worlds=2).joints


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(100, 115))
def test_random_models_pass(tmp_path, seed):
    for suffix, make in (".xml", random_mjcf), (".urdf", random_urdf):
        (path := tmp_path / f"model{suffix}").write_text(make(seed))
        assert load_spec(path).joints


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("option", ['timestep="0.05"', 'integrator="RK4" timestep="0.01"', 'iterations="1"'])
def test_neither_chaos_nor_mujocos_own_error_is_a_difference(tmp_path, option):
    chain = ""
    for _ in range(6):
        chain = f'<body pos="0.05 0 0"><joint axis="0 1 0"/><geom size="0.01" pos="0.05 0 0"/>{chain}</body>'
    (path := tmp_path / "chain.xml").write_text(f"<mujoco><option {option}/><worldbody>{chain}</worldbody></mujoco>")
    assert len(load_spec(path).joints) == 6


def test_a_stray_knock_among_many_bodies_is_no_difference(tmp_path):
    ball = f'<body>{AXES}<geom size="0.1"/></body>'
    bodies = f'<replicate count="100" offset="0.25 0 0">{ball}</replicate>'
    (path := tmp_path / "balls.xml").write_text(f"<mujoco><worldbody>{bodies}</worldbody></mujoco>")
    assert len(load_spec(path).entities) == 100


def test_a_fit_refuses_a_wrong_guess_before_it_starts(spoiled, tmp_path):
    (log := tmp_path / "log.csv").write_text("time,hinge.position,hinge.effort\n0,0,0\n0.01,0,0\n")
    with pytest.raises(SceneError, match=ARM):
        fx2d_gym.fit(spoiled(*FAULTS["a centre of mass that is 20% out"]), [log], free=["arm.mass"])
