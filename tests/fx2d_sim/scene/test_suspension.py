"""A suspension of frequency f sags by g / (2πf)², whatever it carries."""

from math import tau

import numpy as np
import pytest
from pytest import approx
from scenes import G, add, add_floor, awake_scene, join, run

from fx2d_sim import RevoluteJoint, WeldJoint, WheelJoint
from fx2d_sim.spec.lowering import lower


def mount(scene, chassis, x, reverse=False, **keys):
    wheel = add(scene, f"wheel {x}", x, 0.3, circle=0.3, mass=4, elasticity=0)
    ends = (wheel, chassis) if reverse else (chassis, wheel)
    return join(scene, WheelJoint(wheel.name, *ends, world_anchor=(x, 0.3), **keys))


def car(mass, places, reverse=False, center=(0, 0), **keys):
    scene = awake_scene()
    add_floor(scene, static_friction=1)
    chassis = add(scene, "chassis", 0, 1, rectangle=(4, 0.3), mass=mass, center_of_mass=center)
    return scene, chassis, [mount(scene, chassis, x, reverse, **keys) for x in places]


def assert_sag(scene, wheels, frequency=4):
    run(scene, 2)
    assert [abs(wheel.get_travel()) for wheel in wheels] == approx([G / (tau * frequency) ** 2] * len(wheels), rel=0.02)


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(("mass", "frequency"), [(1, 4), (200, 4), (3000, 2)])
@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_any_car_sags_by_its_frequency(count, mass, frequency, reverse):
    places = (np.arange(count) - (count - 1) / 2).tolist()
    scene, _, wheels = car(mass, places, reverse, frequency=frequency)
    assert_sag(scene, wheels, frequency)


@pytest.mark.parametrize("places", [(-1, 1), (-1.5, 0.7, 1.5)])
@pytest.mark.parametrize("center", [(0.5, 0), (-0.6, 0.3)])
def test_a_car_that_is_heavy_at_one_end_stands_level(places, center):
    scene, _, wheels = car(200, places, center=center)
    assert_sag(scene, wheels)


def test_it_follows_cargo_that_is_added_changed_and_let_go():
    scene, chassis, wheels = car(100, (-1, 1))
    run(scene, 1)
    cargo = add(scene, "cargo", 0.6, 1.5, 0.7, mass=400)
    weld = join(scene, WeldJoint("weld", cargo, chassis))
    assert_sag(scene, wheels)
    cargo.mass = 50
    assert_sag(scene, wheels)
    weld.deactivate()
    assert_sag(scene, wheels)
    for wheel in wheels:
        wheel.frequency = 3
    assert_sag(scene, wheels, 3)


def test_cars_in_one_scene_are_sized_apart_and_an_environment_sizes_them_alike():
    scene, _, wheels = car(100, (-1, 1))
    front, back = add(scene, "front", 11, 1, mass=300), add(scene, "back", 9, 1, mass=300)
    join(scene, RevoluteJoint("hitch", front, back, anchor=(-1, 0), angle_min=0, angle_max=0))
    wheels += mount(scene, front, 11.5), mount(scene, back, 8.5)
    springs = [joint.axes[0].stiffness for joint in lower(scene.describe()).blueprint.joints if joint.suspension]
    assert springs == approx([mass * (tau * 4) ** 2 for mass in (50, 50, 300, 300)])
    assert_sag(scene, wheels)


@pytest.mark.parametrize("keys", [{"sprung_mass": 400}, {"suspension_stiffness": 400 * (tau * 4) ** 2}])
def test_a_stated_mass_or_stiffness_is_kept(keys):
    scene, _, wheels = car(200, (-1, 1), **keys)
    assert_sag(scene, wheels, 8)
