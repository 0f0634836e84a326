"""A box that starts at speed v slides v² / (2 μ g)."""

import pytest
from pytest import approx
from scenes import G, add, add_floor, awake_scene, run

from fx2d_sim import Entity, parse_scene


def slide(floor, box, speed=2.0):
    scene = awake_scene()
    add_floor(scene, **floor)
    add(scene, "box", 0, 0.1, rectangle=(0.8, 0.2), elasticity=0, init_velocity=(speed, 0, 0), **box)
    scene = parse_scene(scene.to_yaml(), sleeping=False)
    run(scene, 1.5)
    return scene.get_entity("box").pose[0]


@pytest.mark.parametrize("friction", [0.2, 0.6, 1.5])
@pytest.mark.parametrize("keys", [["static_friction"], ["dynamic_friction"], ["static_friction", "dynamic_friction"]])
def test_one_friction_on_either_surface_stops_a_slide(friction, keys):
    rough = dict.fromkeys(keys, friction)
    for floor, box in (rough, {}), ({}, rough), (rough, rough), (rough, {"static_friction": 2}):
        assert slide(floor, box) == approx(4 / (2 * friction * G), abs=3e-3)


@pytest.mark.parametrize("key", ["static_friction", "dynamic_friction"])
def test_an_explicit_zero_is_frictionless_and_so_is_a_pair_that_states_none(key):
    for floor, box in ({key: 0}, {"static_friction": 1}), ({"static_friction": 1}, {key: 0}), ({}, {}):
        assert slide(floor, box) == approx(3, abs=1e-4)


def test_a_shape_may_state_the_friction_that_its_body_leaves_out():
    shape = {"geometry": {"circle": 1}, "dynamic_friction": 0.3}
    (alone,) = Entity("a", collision=shape).spec.part().shapes
    (both,) = Entity("a", collision=shape, static_friction=0.5).spec.part().shapes
    assert [(each.static_friction, each.dynamic_friction) for each in (alone, both)] == [(0.3, 0.3), (0.5, 0.3)]


def test_the_attributes_read_what_acts():
    box = Entity("box")
    assert (box.static_friction, box.dynamic_friction) == (None, None)
    box.static_friction = 0.4
    assert (box.static_friction, box.dynamic_friction) == (0.4, 0.4)
