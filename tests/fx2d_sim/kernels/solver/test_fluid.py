"""A fluid's drag, against closed forms and MuJoCo."""

import math

import mujoco
import pytest
import yaml
from mechanisms import G

from fx2d_sim import Entity, Scene, WeldJoint, parse_scene


def after(scene, seconds, dt=0.01):
    for _ in range(round(seconds / dt)):
        scene.step(dt)
    return scene


def test_a_plate_reaches_its_terminal_speed():
    scene, plate = Scene(fluid={"density": 1000}), Entity("plate", mass=3, fluid_box=(0.5, 0.01, 0.2))
    scene.add_entity(plate)
    terminal = math.sqrt(2 * 3 * G / (1000 * 0.5 * 0.2))
    for time in 0.05, 0.1, 0.15, 0.2:
        assert -after(scene, 0.05).entities["plate"].velocity[1] == pytest.approx(
            terminal * math.tanh(G * time / terminal), rel=1e-4
        )


@pytest.mark.parametrize("mass", [1, 1e-3, 1e-6])
def test_stokes_drag_is_right_however_stiff(mass):
    scene = Scene(fluid={"viscosity": 2}, sleeping=False, gravity=(0, -G / mass))
    scene.add_entity(Entity("cube", mass=mass, rectangle=(0.3, 0.3)))
    assert -after(scene, 3).entities["cube"].velocity[1] == pytest.approx(G / (3 * math.pi * 0.3 * 2), rel=1e-3)


def test_a_heavy_body_feels_all_the_drag_of_a_light_fin():
    scene = Scene(fluid={"viscosity": 10})
    body, fin = Entity("body", mass=10, fluid_box=(0, 0, 0)), Entity("fin", mass=0.005, fluid_box=(1, 1, 1))
    assert scene.add_entity(body) and scene.add_entity(fin) and scene.add_joint(WeldJoint("weld", body, fin))
    after(scene, 2)
    assert -body.velocity[1] == pytest.approx(10.005 * G / (30 * math.pi), rel=1e-3)


@pytest.mark.parametrize(
    ("geometry", "geom"),
    [
        (
            {"capsule": {"from": [0, 0], "to": [0, 0.5], "radius": 0.05}},
            'type="capsule" fromto="0 0 0 0 0.5 0" size="0.05"',
        ),
        ({"rectangle": [0.1, 0.6]}, 'type="box" size="0.05 0.3 0.05"'),
    ],
)
@pytest.mark.parametrize(("density", "viscosity"), [(4000, 0.1), (0, 3)])
def test_a_swimmer_matches_mujoco(geometry, geom, density, viscosity):
    root = '<joint type="slide" axis="1 0 0"/><joint type="slide" axis="0 1 0"/><joint/>'
    shape = f'<geom {geom} contype="0"/>'
    model = mujoco.MjModel.from_xml_string(
        f'<mujoco><option timestep="2e-4" integrator="RK4" density="{density}" viscosity="{viscosity}"/>'
        f'<worldbody><body>{root}{shape}<body pos="0.4 0.3 0"><joint/>{shape}</body></body></worldbody></mujoco>'
    )
    physics = {"mass": float(model.body_mass[1]), "inertia": float(max(model.body_inertia[1])), "center_of_mass": None}
    links = {
        name: {"pose": pose, "physics": physics, "visual": {"geometry": geometry}}
        for name, pose in (("a", [0, 0, 0]), ("b", [0.4, 0.3, 0]))
    }
    hinge = {"type": "revolute", "parent": "a", "child": "b", "anchor": [0.4, 0.3], "control_mode": "effort"}
    text = yaml.safe_dump({"entities": links, "joints": {"hinge": hinge}})
    scene = parse_scene(text, gravity=(0, 0), fluid={"density": density, "viscosity": viscosity})
    data = mujoco.MjData(model)
    for index in range(20):
        data.qfrc_applied[3] = effort = 2 * math.cos(index / 2)
        scene.joints["hinge"].set_torque(effort)
        scene.step(0.05)
        mujoco.mj_step(model, data, 250)
    assert [*scene.entities["a"].pose, scene.joints["hinge"].get_theta()] == pytest.approx(data.qpos, abs=1e-4)


def test_drag_follows_a_force_that_jumps_at_every_step():
    """Each step is one substep, and a fifth of the drag's time constant."""
    scene, damper, dt, speed = Scene(gravity=(0, 0), fluid={"viscosity": 2}, substeps=1), 3 * math.pi * 0.3 * 2, 0.01, 0
    scene.add_entity(cube := Entity("cube", mass=5 * damper * dt, rectangle=(0.3, 0.3)))
    for force in 4, -7, 9, 0, -3:
        cube.apply_force((force, 0))
        scene.step(dt)
        speed += (force / damper - speed) * (1 - math.exp(-0.2))
        assert cube.velocity[0] == pytest.approx(speed, abs=1e-4)
