"""Contacts against closed forms."""

import math
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from mechanisms import (
    G,
    advance,
    ball,
    box,
    chain,
    column,
    energy,
    fixture,
    plane,
    rectangle,
    run,
    segments,
    surface,
    terrain,
    world,
)

from fx2d_sim.model.model import Model
from fx2d_sim.runtime.single_world import SingleWorld
from fx2d_sim.spec.parts import LOCKED, Blueprint, BodyKind, BodyPart, JointPart, ShapePart

FLAT = [(x / 2, 0.0) for x in range(-10, 31)]
FLOORS = {
    "plane": lambda **more: [plane(**more)],
    "slab": lambda **more: [rectangle(40, 1, y=-0.5, **more)],
    "tiles": lambda **more: [rectangle(1, 1, x=x, y=-0.5, **more) for x in range(-5, 15)],
    "edge": lambda **more: segments([FLAT[0], FLAT[-1]], **more),
    "chain": lambda **more: segments(FLAT, **more),
    "terrain": lambda **more: [terrain(FLAT, **more)],
    "capsule": lambda **more: [ShapePart(((-9, -0.3), (19, -0.3)), 0.3, **surface(**more))],
}
SHAPES = {
    "circle": ShapePart(((0, 0),), 0.25),
    "capsule": ShapePart(((-0.4, 0), (0.4, 0)), 0.25),
    "box": rectangle(0.9, 0.5),
    "rounded": replace(rectangle(0.9, 0.3), radius=0.1),
    "triangle": ShapePart(((-0.6, -0.25), (0.6, -0.25), (0, 0.5))),
}


def floor(kind="slab", **more):
    return fixture(*FLOORS[kind](**more))


def sinkage(bodies, seconds=20):
    sim = world([floor(friction=0.6), *bodies])
    x, y = column(sim, "x"), column(sim, "y")
    deepest = max((y - column(sim, "y")).max() for _ in run(sim, seconds))
    assert np.abs(column(sim, "x") - x).max() < 0.02
    return deepest


@pytest.mark.parametrize("elasticity", [0.0, 0.1, 1.0])
def test_a_column_stands(elasticity):
    assert sinkage([box(0, 0.5 + i, friction=0.6, elasticity=elasticity) for i in range(20)]) < 0.02


@pytest.mark.parametrize(("size", "pitch"), [(1.0, 1.0), (0.4, 0.45)])
def test_a_pyramid_stands(size, pitch):
    rows = [(pitch * (j + i / 2 - 10), size * (0.5 + i)) for i in range(20) for j in range(20 - i)]
    assert sinkage([box(x, y, size, size, friction=0.6) for x, y in rows]) < 0.02


def test_a_box_carries_one_a_hundred_times_heavier():
    assert sinkage([box(0, 0.5, friction=0.6), box(0, 1.5, mass=100, friction=0.6)]) < 0.01


def test_no_ball_leaves_a_bucket():
    walls = rectangle(3.2, 0.1, y=-0.05), rectangle(0.1, 12, -1.55, 6), rectangle(0.1, 12, 1.55, 6)
    jitter = np.random.default_rng(0).uniform(-0.02, 0.02, 200)
    balls = [ball(i % 8 * 0.35 - 1.2 + jitter[i], 1 + i // 8 * 0.4, 0.14, elasticity=0.3) for i in range(200)]
    sim = world([fixture(*walls), *balls])
    start = energy(sim)
    for _ in run(sim, 10):
        assert np.abs(column(sim, "x")[1:]).max() < 1.5 - 0.12 and column(sim, "y")[1:].min() > 0.12
        assert energy(sim) < start * (1 + 1e-6)  # free fall keeps it, to rounding


@pytest.mark.parametrize(("shape", "ground"), list(product(SHAPES, FLOORS)))
def test_every_shape_comes_to_rest_on_every_floor(shape, ground):
    body = BodyPart((0.1, 1, 0.2), inertia=0.1, damping=1.0, shapes=(SHAPES[shape],))
    sim = advance(world([floor(ground), body]), 4)
    assert sim.pose(1)[1] == pytest.approx(0.25, abs=5e-4)
    assert sum(sum(contact.normal_impulses) for contact in sim.contacts()) == pytest.approx(G * 0.01, rel=0.01)


@pytest.mark.parametrize(("first", "second"), list(product(SHAPES, SHAPES)))
def test_every_pairing_bounces_with_its_momentum_and_no_new_energy(first, second):
    shapes = [(replace(SHAPES[name], elasticity=0.5),) for name in (first, second)]
    bodies = [BodyPart((-1, 0.1, 0.4), (3, 0, 0), inertia=0.1, shapes=shapes[0]), BodyPart(mass=2, shapes=shapes[1])]
    sim = advance(world([bodies[0], replace(bodies[1], pose=(0.5, 0, -1.0))], gravity=(0, 0)), 1)
    assert column(sim, "vx") @ (1, 2) == pytest.approx(3, rel=1e-4)
    assert column(sim, "vx")[1] > 0.1
    assert 1.5 < energy(sim) < 4.5


@pytest.mark.parametrize(("share", "slides"), [(0.99, False), (1.01, True)])
def test_a_box_starts_to_slide_at_the_angle_of_static_friction(share, slides):
    angle, rough = share * math.atan(0.5), {"static_friction": 0.5, "dynamic_friction": 0.3}
    ramp = fixture(rectangle(200, 1, y=-0.5, **rough), pose=(0, 0, angle))
    crate = box(-0.25 * math.sin(angle), 0.25 * math.cos(angle), 1, 0.5, angle=angle, **rough)
    travelled = math.dist(advance(world([ramp, crate]), 3).pose(1)[:2], crate.pose[:2])
    assert travelled > 1 if slides else travelled < 1e-3


@pytest.mark.parametrize("ground", FLOORS)
def test_stopping_distance_whatever_the_seams(ground):
    rough = {"static_friction": 0.6, "dynamic_friction": 0.3}
    sim = advance(world([floor(ground, **rough), box(0, 0.25, 1, 0.5, velocity=(6, 0, 0), **rough)]), 3)
    assert sim.pose(1)[0] == pytest.approx(36 / (2 * 0.3 * G), rel=0.01)


@pytest.mark.parametrize("ground", ["plane", "chain", "terrain"])
def test_a_sliding_disc_ends_rolling_at_two_thirds_of_its_speed(ground):
    sim = advance(world([floor(ground, friction=0.5), ball(0, 0.25, velocity=(3, 0, 0), friction=0.5)]), 3)
    assert (column(sim, "vx")[1], column(sim, "spin")[1]) == pytest.approx((2, -8), rel=0.01)


@pytest.mark.parametrize("make", [ball, lambda x, y, **more: box(x, y, 0.5, 0.5, **more)])
@pytest.mark.parametrize(("height", "elasticity"), list(product([0.3, 1.0, 5.0], [0.4, 0.8, 1.0])))
def test_bounce_height(make, height, elasticity):
    sim = advance(world([floor(), make(0, height + 0.25, elasticity=elasticity)]), math.sqrt(2 * height / G) + 0.01)
    peak = max(sim.pose(1)[1] for _ in run(sim, 1.2))
    assert peak - 0.25 == pytest.approx(elasticity**2 * height, rel=0.01)


@pytest.mark.parametrize("heading", np.linspace(-0.6, 0.6, 7))
@pytest.mark.parametrize("wall", ["thin", "straight", "bent"])
def test_a_fast_ball_does_not_cross_a_wall(wall, heading):
    shapes = {
        "thin": [rectangle(0.02, 400, x=5)],
        "straight": segments([(5, y / 4) for y in range(-200, 201)]),
        "bent": segments([(5 + 0.3 * (y % 2), y / 2) for y in range(-200, 201)]),
    }[wall]
    velocity = 500 * math.cos(heading), 500 * math.sin(heading), 0
    sim = world([fixture(*shapes), ball(0, 0, 0.05, velocity=velocity, elasticity=0.5)], gravity=(0, 0))
    assert max(sim.pose(1)[0] for _ in run(sim, 0.1)) < 5.3


def test_overlap_is_undone_without_speed():
    sim = advance(world([floor(), box(0, 0.2)], gravity=(0, 0)), 1)
    assert sim.pose(1)[1] == pytest.approx(0.5, abs=1e-3)
    assert energy(sim) == 0


def test_a_light_foot_lands_with_the_whole_mechanism_behind_it():
    heavy = BodyPart((0, 1.3, 0), (0, -4, 0), mass=1000, inertia=100)
    weld = JointPart(1, 2, (0, 1), axes=(LOCKED, LOCKED, LOCKED))
    sim = world([floor("plane"), ball(0, 0.3, velocity=(0, -4, 0)), heavy], [weld])
    assert min(sim.pose(1)[1] for _ in run(sim, 0.5)) > 0.25 - 1e-3


def test_a_falling_chain_stays_above_the_ground_and_loses_energy():
    capsule = ShapePart(((-0.2, 0), (0.2, 0)), 0.05, **surface(0.5))
    bodies, joints = chain(30, origin=(0, 0.5), angle=0.5, shapes=(capsule,))
    sim = world([*bodies, floor("plane", friction=0.5)], joints[1:])
    start = energy(sim)
    for _ in run(sim, 5):
        assert column(sim, "y")[:-1].min() > 0.045 and energy(sim) < start * (1 + 1e-6)
    assert np.abs(column(sim, "vy")).max() < 0.05


def test_a_soft_floor_stops_a_ball_like_a_critically_damped_spring():
    sim = world([floor("plane", softness=0.05), ball(0, 0.25, velocity=(0, -1, 0))], gravity=(0, 0))
    assert 0.25 - min(sim.pose(1)[1] for _ in run(sim, 0.5)) == pytest.approx(0.05 / math.e, rel=0.1)


def test_an_overlap_decays_at_its_own_rate_in_long_substeps():
    sim = world([floor("plane", softness=0.02, soft_mass=1e6), ball(0, 0.24)])  # its weight keeps it pressed
    for time in 0.4 * np.arange(1, 12):  # in time constants
        sim.step(0.008, 1)
        assert 0.25 - sim.pose(1)[1] == pytest.approx(0.01 * (1 + time) * math.exp(-time), abs=3e-4)


@pytest.mark.parametrize("mass", [1, 4])
def test_a_soft_mass_sets_how_far_a_weight_sinks(mass):
    sim = advance(world([floor("plane", softness=0.05, soft_mass=10), ball(0, 0.25, mass=mass)]), 2)
    assert 0.25 - sim.pose(1)[1] == pytest.approx(mass * G * 0.05**2 / 10, rel=0.01)


@pytest.mark.parametrize("kind", sorted(set(FLOORS) - {"plane"}))
def test_a_weight_does_not_sink_through_a_floor_sized_for_a_feather(kind):
    sim = world([floor(kind, softness=0.05, soft_mass=0.01, creep=1), ball(0.1, 1, mass=100)])
    assert min(sim.pose(1)[1] for _ in run(sim, 3)) > -0.2


@pytest.mark.parametrize("creep", [0, 0.5, 2])
def test_a_box_on_a_gentle_slope_creeps_at_a_steady_speed(creep):
    ground = floor("plane", friction=1, softness=0.1, soft_mass=10, creep=creep)
    sim = advance(world([ground, box(0, 0.1, height=0.2, friction=1)], gravity=(2, -G)), 3)
    # Each corner is a damper of 2 * soft_mass / (softness * creep).
    assert column(sim, "vx")[1] == pytest.approx(2 * 0.1 * creep / 40, rel=0.01, abs=1e-5)


def test_a_kinematic_belt_carries_a_box():
    belt = replace(floor(friction=0.5), kind=BodyKind.KINEMATIC, gravity_scale=0, velocity=(1, 0, 0))
    sim = advance(world([belt, box(0, 0.5, friction=0.5)]), 2)
    assert sim.pose(1)[0] == pytest.approx(2 - 1 / G, rel=0.01)


def test_centres_stay_inside_the_scene():
    sim = world([ball(1, 1, velocity=(40, 25, 0), elasticity=0.9)], size=(4, 3))
    x, y, _ = np.array([sim.pose(0) for _ in run(sim, 5)]).T
    assert -1e-3 < x.min() < 0.3 and 3.7 < x.max() < 4.001 and -1e-3 < y.min() < 0.3 and y.max() < 3.001


def test_the_broad_phase_and_a_fixed_list_agree():
    bodies = (floor(friction=0.4), *(box(0.3 * i, 0.6 + 1.1 * i, friction=0.4, angle=0.1 * i) for i in range(4)))
    fixed, broad = (
        SingleWorld(Model(Blueprint(bodies), broad_phase=choice, pair_capacity=1)) for choice in (False, True)
    )
    assert column(advance(broad, 1), "x") == pytest.approx(column(advance(fixed, 1), "x"), abs=0.01)


def test_a_pile_sleeps_and_wakes_before_it_is_hit():
    bodies = floor(), box(0, 0.5), box(0, 1.5), ball(-6, 1.5, velocity=(2, 0, 0), elasticity=1)
    sim = SingleWorld(Model(Blueprint((*bodies[:3], replace(bodies[3], gravity_scale=0))), sleeping=True))
    assert column(advance(sim, 2), "asleep").tolist() == [0, 1, 1, 0]
    assert len(sim.contacts()) == 2
    assert column(advance(sim, 0.7), "vx")[2:] == pytest.approx([2, 0], abs=0.02)


def test_friction_does_not_jam_a_rod_that_skims_the_floor():
    """Painlevé's rod: sticking fast would also satisfy the contact, though nothing presses it down."""
    rod = ShapePart(((-0.5, 0), (0.5, 0)), 0.01, **surface(3.0))
    skimming = BodyPart((0, 0.5 * math.sin(1.1) + 0.0102, 1.1), (-5, 0, 0), inertia=1 / 12, shapes=(rod,))
    sim = advance(world([floor("plane", friction=3.0), skimming], gravity=(0, 0)), 0.1)
    assert column(sim, "vx")[1] == -5
