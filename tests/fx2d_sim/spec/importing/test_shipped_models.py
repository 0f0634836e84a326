"""Every model that Gymnasium and dm_control ship either moves as it does in MuJoCo, or is refused as not planar."""

import shutil
from importlib import import_module
from importlib.util import find_spec

import mujoco
import numpy as np
import pytest
from beside_mujoco import MODELS, PLANAR_MODELS, SPATIAL, errors, without_contact

from fx2d_sim import Scene, SceneError, load_scene
from fx2d_sim.spec.files import parse_spec
from fx2d_sim.spec.importing.models import import_model

pytestmark = pytest.mark.filterwarnings("ignore:.*the friction between")


@pytest.mark.parametrize("name", PLANAR_MODELS)
def test_out_of_contact_a_planar_model_follows_mujoco(name, tmp_path):
    error, moved = errors(*without_contact(PLANAR_MODELS[name], tmp_path))
    assert error.max() < min(0.01, 0.01 * moved.max())


@pytest.mark.parametrize("name", [name for name in SPATIAL if name != "dm_control-dog"])  # It compiles for seconds.
def test_another_is_refused_with_the_joints_name(name):
    with pytest.raises(
        SceneError, match=r"joint '(root|r_shoulder_lift_joint)'.* not planar|'yaw_front_left' has filter"
    ):
        load_scene(MODELS[name])


@pytest.mark.skipif(not find_spec("dm_control"), reason="needs dm_control")
@pytest.mark.parametrize("name", ["swimmer", "lqr", "cartpole"])
def test_so_do_the_models_that_dm_control_builds(name, tmp_path, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "disable")
    module = import_module(f"dm_control.suite.{name}")
    arguments = {"swimmer": (6,), "lqr": (6, 2, np.random.RandomState(0)), "cartpole": (3,)}[name]
    shutil.copytree(MODELS["dm_control-lqr"].parent / "common", tmp_path / "common")
    (path := tmp_path / "model.xml").write_bytes(module.get_model_and_assets(*arguments)[0])
    model = mujoco.MjModel.from_xml_path(str(path))
    if name == "lqr":  # Its motors have no range.
        model.actuator_ctrlrange = -1, 1
        path.write_text(path.read_text().replace("<motor ", '<motor ctrlrange="-1 1" '))
    error, moved = errors(path, model, spread=0.3)
    assert error.max() < min(0.01, 0.01 * moved.max())


@pytest.mark.parametrize("name", PLANAR_MODELS)
def test_with_its_contacts_it_stays_in_one_piece_and_its_text_is_the_same_scene(name):
    spec, text = import_model(PLANAR_MODELS[name])
    assert parse_spec(text) == spec
    scene = Scene.from_spec(spec)
    scene.step(0.3)
    assert max(np.hypot(*entity.velocity[:2]) for entity in scene.entities.values()) < 10
