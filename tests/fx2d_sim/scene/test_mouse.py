from math import tau

import pytest
from pytest import approx
from scenes import G, add, awake_scene, run, weightless

from fx2d_sim import Scene, SceneError, parse_scene


@pytest.mark.parametrize("mass", [0.1, 50])
@pytest.mark.parametrize("frequency", [5, 2])
def test_the_sag_is_the_same_for_any_mass(mass, frequency):
    scene = Scene()
    body, mouse = add(scene, "body", 3, 4, circle=0.5, mass=mass), scene.mouse_joint()
    assert (mouse.frequency_hz, mouse.damping_ratio, mouse.max_force_per_kg) == (5, 0.7, 1000)
    mouse.frequency_hz = frequency
    assert mouse.attach(scene.entity_at_point((3, 4)), (3, 4))
    run(scene, 5)
    assert 4 - body.pose[1] == approx(G / (tau * frequency) ** 2, rel=0.01)
    assert not body.sleeping


def test_the_force_is_capped_per_kilogram():
    scene = weightless()
    body, mouse = add(scene, "body", circle=0.5, mass=4), scene.mouse_joint()
    mouse.max_force_per_kg = 10
    mouse.attach(body, (0, 0))
    mouse.set_target((300, 400))
    run(scene, 0.5)
    assert body.velocity[:2] == approx((3, 4), rel=0.01)


def test_a_body_cannot_be_dragged_through_a_wall():
    scene = weightless()
    add(scene, "wall", 1, mass=0, rectangle=(0.2, 10))
    body, mouse = add(scene, "body", rectangle=(1, 1)), scene.mouse_joint()
    mouse.attach(body, (0, 0))
    mouse.set_target((50, 0))
    run(scene, 1)
    assert body.pose[0] == approx(0.4, abs=0.01)


@pytest.mark.parametrize(
    "keys", [{"mass": 0}, {"enabled": False}, {"sensor": True}, {"external_forces_enabled": False}]
)
def test_only_dynamic_bodies_can_be_grabbed(keys):
    scene = awake_scene()
    mouse = scene.mouse_joint()
    assert not mouse.attach(add(scene, "body", circle=1, **keys), (0, 0))
    assert not mouse.attach(None, (0, 0))
    assert not mouse.attach(add(awake_scene(), "foreign"), (0, 0))
    assert not mouse.attached and scene.mouse_joint() is mouse


@pytest.mark.parametrize(
    "action",
    [
        lambda scene, body: scene.mouse_joint().release(),
        lambda scene, body: scene.reset(),
        lambda scene, body: scene.delete_entity("body"),
        lambda scene, body: [setattr(body, "enabled", enabled) for enabled in (False, True)],
    ],
)
def test_what_releases_it(action):
    scene = awake_scene()
    body, mouse = add(scene, "body", circle=1), scene.mouse_joint()
    mouse.attach(body, (0, 0))
    run(scene, 1)
    assert mouse.entity is body and scene.joint_count() == 0 and not scene.describe().joints
    action(scene, body)
    run(scene, 0.5)
    assert not mouse.attached and mouse.band is None
    assert not body.exists() or body.pose[1] < -1


def test_a_press_grabs_a_hold_drags_and_a_release_lets_go():
    scene = parse_scene("scene: {gravity: [0, 0], mouse_drag: true}")
    body, mouse = add(scene, "body", circle=0.5, vel_damping=3), scene.mouse_joint()
    add(scene, "zone", mass=0, sensor=True, circle=2)
    scene.set_pointer((3, 0), True)
    scene.set_pointer((0, 0), True)
    assert not mouse.attached
    scene.set_pointer((0, 0), False)
    scene.set_pointer((0.2, 0), True)
    scene.set_pointer((2, 1), True)
    run(scene, 2)
    assert body.to_world((0.2, 0)) == approx((2, 1), abs=1e-3)
    scene.set_pointer((2, 1), False)
    assert not mouse.attached
    scene.enable_mouse_drag(False)
    scene.set_pointer(body.pose[:2], True)
    assert not mouse.attached


def test_a_hovering_pointer_leaves_a_scripted_drag_alone():
    scene = awake_scene(mouse_drag=True)
    mouse = scene.mouse_joint()
    mouse.attach(add(scene, "body", circle=0.5), (0, 0))
    scene.set_pointer((5, 5), False)
    with pytest.raises(SceneError, match="frequency_hz"):
        mouse.frequency_hz = 0
    assert mouse.band == ((0, 0), (0, 0)) and mouse.frequency_hz == 5
