import csv

import numpy as np
import pytest
from pytest import approx
from scenes import SHARED, needs_shared_scenes, run

from fx2d_sim import ControlMode, Scene, load_scene, parse_scene
from fx2d_sim.spec.files import read_spec

pytestmark = needs_shared_scenes
NAMES = "angry_boxes bucket_fill chain_terrain joint_control_demo mixed_shapes stacked_boxes truck".split()  # noqa: SIM905


@pytest.mark.parametrize(("offset", "steps_per_row"), [(0, 1), (10_000, 1), (0, 10), (10_000, 10)])
def test_the_joint_control_demo_follows_its_recording(offset, steps_per_row):
    spec = read_spec(SHARED / "joint_control_demo.yml")
    moved = {name: body.edited(pose=np.add(body.pose, (offset, offset, 0))) for name, body in spec.entities.items()}
    scene = Scene.from_spec(spec.edited(entities=moved), size=(12 + offset, 8 + offset))
    arm, slider = scene.get_joint("arm_motor"), scene.get_joint("slider_motor")
    rows = []

    def phase(mode, arm_gains, slider_gains, set_targets):
        for joint, gains in ((arm, arm_gains), (slider, slider_gains)):
            joint.set_instant(False)
            joint.set_control_mode(mode)
            joint.set_pid(gains)
        set_targets()
        for _ in range(200):
            run(scene, 0.01, 0.01 / steps_per_row)
            rows.append((arm.get_theta(), arm.get_omega(), slider.get_position(), slider.get_velocity()))

    phase(ControlMode.POSITION, (6, 0.05, 3), (8, 0.2, 5), lambda: (arm.set_theta(1), slider.set_position(1)))
    phase(ControlMode.VELOCITY, (6, 0.2, 0), (8, 0.2, 0), lambda: (arm.set_omega(3.14), slider.set_velocity(0.5)))
    phase(ControlMode.EFFORT, (6, 0.2, 0), (8, 0.2, 0), lambda: (arm.set_torque(15), slider.set_force(-2)))

    with (SHARED / "joint_control_demo.csv").open() as file:
        error = np.array(rows) - np.array([row[2:] for row in csv.reader(file)][1:], float)
    error[:, 0] = np.angle(np.exp(1j * error[:, 0]))
    assert abs(error[:400]).max() < 0.02
    assert abs(error[400:, 2:]).max() < 0.02
    assert arm.get_omega() == approx(23.16, abs=0.05)


@pytest.mark.parametrize("name", NAMES)
def test_each_scene_runs_for_twenty_seconds_inside_its_bounds(name):
    scene = load_scene(SHARED / f"{name}.yml", sleeping=False)
    run(scene, 20)
    poses = np.array([entity.pose for entity in scene.entities.values()])
    speeds = np.array([entity.velocity[:2] for entity in scene.entities.values()])
    assert (poses[:, :2] >= -1e-4).all() and (poses[:, :2] <= np.add(scene.size, 1e-4)).all()
    assert abs(speeds).max() < 15


@pytest.mark.parametrize("sleeping", [False, True])
def test_the_tower_stands(sleeping):
    scene = load_scene(SHARED / "angry_boxes.yml", sleeping=sleeping)
    run(scene, 20)
    for name, entity in scene.entities.items():
        if name == "target":  # A ball on the top lintel, free to roll.
            assert entity.pose[:2] == approx(entity.spec.pose[:2], abs=0.02)
        elif name != "ball":
            assert entity.pose == approx(entity.spec.pose, abs=2e-3), name


@pytest.mark.parametrize("name", NAMES)
def test_saving_keeps_every_body(name):
    scene = load_scene(SHARED / f"{name}.yml")
    assert parse_scene(scene.to_yaml()).describe().entities == read_spec(SHARED / f"{name}.yml").entities


@pytest.mark.parametrize("name", NAMES)
def test_version_1_gives_the_friction_and_inertia_of_the_cpp_engine(name):
    text = (SHARED / f"{name}.yml").read_text()
    scene, written = parse_scene("version: 1\n" + text), read_spec(SHARED / f"{name}.yml")
    for key, body in written.entities.items():
        entity, physics = scene.get_entity(key), body.physics
        if body.collision:
            assert entity.static_friction == (physics.static_friction or 0)
            assert entity.dynamic_friction == (physics.dynamic_friction or 0)
        if body.visual and body.visual[0].geometry:
            assert entity.inertia == approx(body.edited(collision=None).inertia)
