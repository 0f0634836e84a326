"""A mechanism that needs short substeps, beside loose bodies and other mechanisms that do not."""

import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
from random_scenes import energies, energy_range, geared, histories, linkage, pile, room

from fx2d_sim import parse_scene
from fx2d_sim.model.model import Model
from fx2d_sim.runtime.single_world import SingleWorld
from fx2d_sim.spec.parts import FREE, LOCKED, WORLD, AxisPart, Blueprint, BodyPart, FrameKind, JointPart

G = 9.81
SCENE = """
scene: {sleeping: %s}
entities:
  floor: {physics: {mass: 0, static_friction: 0.5, elasticity: 0}, collision: {geometry: plane}}
  block: {pose: [3, 0.1, 0], init_velocity: [2, 0, 0], collision: {geometry: {rectangle: [0.4, 0.2]}}}
  ball:
    pose: [%g, 1, 0]
    init_velocity: [-2, 0, 0]
    physics: {gravity_scale: 0, elasticity: 1}
    collision: {geometry: {circle: 0.1}}
  hammer: {pose: [0, 1, 0], physics: {gravity_scale: 0, elasticity: 1}, collision: {geometry: {circle: 0.1}}}
  bob: {pose: [-5, 1, 0], init_velocity: [4, 0, 0]}
joints:
  rail: {type: prismatic, parent: world, child: hammer}
  reed: {type: prismatic, parent: world, child: bob, stiffness: 1e6}"""


@pytest.mark.parametrize("sleeping", ["true", "false"])
@pytest.mark.parametrize("dt", [0.004, 0.01, 0.05])
@pytest.mark.parametrize("start", [0.7, 0.7131])
def test_each_island_moves_as_it_should_and_they_still_meet(start, dt, sleeping):
    scene = parse_scene(SCENE % (sleeping, start))
    block, ball, hammer, bob = map(scene.get_entity, ["block", "ball", "hammer", "bob"])
    for _ in range(round(0.6 / dt)):
        scene.step(dt)
        assert scene.substeps_taken >= 4 * dt / 1e-3
        assert bob.velocity[0] == pytest.approx(4 * math.cos(1000 * scene.time), abs=0.04)
        (contact,) = scene.contacts(block)
        assert contact.normal_impulse / dt == pytest.approx(G, rel=0.01)
    assert block.pose[0] - 3 == pytest.approx(2**2 / (2 * 0.5 * G), rel=0.01)
    np.testing.assert_allclose([ball.velocity[0], hammer.velocity[0]], [0, -2], atol=0.01)
    assert hammer.pose[0] == pytest.approx(-2 * (0.6 - (start - 0.2) / 2), abs=0.002)


@pytest.mark.parametrize("seed", range(10))
def test_an_elastic_pile_keeps_its_energy_around_a_ringing_mechanism(seed):
    loose = pile(seed, elastic=True).model.blueprint
    peg = replace(loose.bodies[0], velocity=(3, 0, 0), mass=max(body.mass for body in loose.bodies[:-1]))
    rail = AxisPart(stiffness=1e6 * peg.mass), LOCKED, LOCKED
    reed = JointPart(WORLD, 0, peg.pose[:2], axes=rail, reference_angle=peg.pose[2], frame=FrameKind.FIXED)
    sim = SingleWorld(Model(replace(loose, bodies=(peg, *loose.bodies[1:]), joints=(reed,)), broad_phase=True))
    for values in histories(sim, 1e-3, 1, energies, batch=seed % 3 == 0):
        assert np.abs(energy_range(values)).max() < 0.01


def with_reeds(blueprint, stiffnesses):
    """Further bodies of 1 kg, which have no shapes and slide on springs."""
    count = len(blueprint.bodies)
    bobs = [BodyPart((0, 0, 0), (4, 0, 0), mass=1, inertia=1)] * len(stiffnesses)
    reeds = [
        JointPart(WORLD, body, axes=(AxisPart(stiffness=stiffness), LOCKED, LOCKED), frame=FrameKind.FIXED)
        for body, stiffness in enumerate(stiffnesses, count)
    ]
    both = replace(blueprint, bodies=(*blueprint.bodies, *bobs), joints=(*blueprint.joints, *reeds))
    return SingleWorld(Model(both, broad_phase=True))


MACHINES = """
entities:
  floor: {physics: {mass: 0}, collision: {geometry: plane}}
  wheel: {pose: [0, 1, 0]}
  pinion: {pose: [1, 1, 0]}
  arm: {pose: [3, 0.5, 0], collision: {geometry: {rectangle: [1.4, 0.1]}}}
  flap: {pose: [6, 2, 0], collision: {geometry: {rectangle: [1, 0.1]}}}
  fruit: {pose: [8, 1, 0], collision: {geometry: {circle: 0.1}}}
  bob: {pose: [-5, 1, 0], init_velocity: [4, 0, 0]}
joints:
  servo: {type: revolute, parent: world, child: wheel, control_mode: position, target: 1, pid: [8, 2, 1],
          backlash: 0.05, armature: 0.01, dry_friction: 0.1}
  axle: {type: revolute, parent: world, child: pinion}
  shoulder: {type: revolute, parent: world, child: arm, world_anchor: [2.3, 0.5]}
  hinge: {type: revolute, parent: world, child: flap, world_anchor: [5.5, 2], angle_min: -0.5, angle_max: 0.5}
  stalk: {type: distance, parent: world, child: fruit, anchor: [7.5, 1], break_force: 15}
  reed: {type: prismatic, parent: world, child: bob, stiffness: %g}
couplings:
  mesh: {joints: {servo: 2, axle: 1}}"""


def test_calm_mechanisms_take_the_steps_that_they_would_without_a_stiff_one():
    alone, beside = parse_scene(MACHINES % 0), parse_scene(MACHINES % 1e7)
    for _ in range(100):
        alone.step(0.01)
        beside.step(0.01)
        assert alone.substeps_taken == 10 < beside.substeps_taken / 8
        for name in "wheel", "pinion", "arm", "flap", "fruit":
            np.testing.assert_array_equal(beside.get_entity(name).pose, alone.get_entity(name).pose, name)
    assert beside.get_joint("stalk").broken


def test_each_spring_has_the_substep_that_it_needs():
    """With the energy of four at stake, a spring fails at ωh = 0.28. Each is refined if it passes half of that."""
    frequencies = np.array([30, 500, 2000, 8000])
    sim = with_reeds(Blueprint((), gravity=(0, 0)), frequencies**2.0)
    for step in range(1, 21):
        sim.step(0.005, 5)
        np.testing.assert_allclose(sim.rows("bodies")["vx"][:4], 4 * np.cos(frequencies * 0.005 * step), atol=0.08)
    phases = frequencies * 1e-3 / 2 ** np.ceil(sim.rows("joints")["refinement"])
    assert phases[0] == 0.03
    assert np.all((phases[1:] > 0.28 / 4) & (phases[1:] < 0.28))


def test_a_link_that_is_snatched_taut_is_not_refined_for_another_islands_error():
    links = [BodyPart((x, 0, 0), mass=mass, inertia=mass * 1e-3) for x, mass in ((0, 1), (0.2, 0.02), (0.4, 1))]
    links[2] = replace(links[2], velocity=(1, 0, 0))
    hinges = tuple(JointPart(a, a + 1, (0.1, 0), (-0.1, 0), axes=(LOCKED, LOCKED, FREE)) for a in (0, 1))
    sim = with_reeds(Blueprint(tuple(links), hinges, gravity=(0, 0)), [1e6])
    sim.step(0.01, 10)
    assert sim.rows("bodies")["vx"][:3] == pytest.approx(1 / 2.02, rel=1e-3)
    assert list(sim.rows("joints")["refinement"] > 0) == [False, False, True]


MEETING = """
scene: {gravity: [0, 0]}
entities:
  anvil: {init_velocity: [0, 4, 0], collision: {geometry: {rectangle: [0.2, 2]}}, physics: &smooth
          {elasticity: 1, static_friction: 0, dynamic_friction: 0}}
  hammer: {pose: [1.2, 0, 0], init_velocity: [-2, 0, 0], collision: {geometry: {circle: 0.1}}, physics: *smooth}
joints:
  reed: {type: prismatic, parent: world, child: anvil, axis: [0, 1], stiffness: 1e6}
  rail: {type: prismatic, parent: world, child: hammer}"""


def test_a_mechanism_shares_the_short_substep_from_a_meeting_until_it_has_been_calm():
    scene, levels = parse_scene(MEETING), []
    for _ in range(500):
        scene.step(0.01)
        levels.append(np.ceil(scene._simulation.world.rows("joints")["refinement"]))
        assert scene.get_entity("hammer").pose[0] == pytest.approx(0.2 + 2 * abs(scene.time - 0.5), abs=0.002)
    reed, rail = np.transpose(levels)
    assert reed.min() > 0
    np.testing.assert_array_equal(rail[50:240], reed[50:240])
    assert rail[:30].max() == rail[400:].max() == 0


def test_a_pickle_carries_on_with_each_islands_substep():
    scene = parse_scene(MEETING)
    for _ in range(100):
        scene.step(0.01)
    twin = pickle.loads(pickle.dumps(scene))
    for _ in range(300):
        scene.step(0.01)
        twin.step(0.01)
        np.testing.assert_array_equal(*(each._simulation.world.state for each in (scene, twin)))


def together(sims, stiffnesses):
    """The mechanisms in one world, each 1.2 m above the last. Solid ones share a room, and strike each other."""
    bodies, joints = [], []
    for number, sim in enumerate(sims):
        first, lift = len(bodies), 1.2 * number
        for index, body in enumerate(body for body in sim.model.blueprint.bodies if body.kind):
            (x, y, angle), row = sim.pose(index), sim.rows("bodies")[index]
            shapes = tuple(replace(shape, group=number + 1) for shape in body.shapes)
            velocity = tuple(float(row[field]) for field in ("vx", "vy", "spin"))
            bodies.append(replace(body, pose=(x, y + lift * bool(shapes), angle), velocity=velocity, shapes=shapes))
        terms = len(joints)
        for joint in sim.model.blueprint.joints:
            a, b = (side if side == WORLD else side + first for side in (joint.a, joint.b))
            moved = tuple(term._replace(joint=term.joint + terms) for term in joint.terms)
            joints.append(replace(joint, a=a, b=b, terms=moved))
    return with_reeds(Blueprint((*bodies, room(elasticity=1.0)), tuple(joints), gravity=(0, -G)), stiffnesses)


@pytest.mark.parametrize("solid", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_lossless_mechanisms_with_substeps_of_their_own_keep_their_energy(seed, solid):
    sims = [linkage(3 * seed + k, solid=True) if solid else geared(3 * seed + k) for k in range(3)]
    for values in histories(together(sims, [1e7]), 1e-3, 1.5, energies, batch=seed % 4 == 0):
        assert np.abs(energy_range(values)).max() < 0.01
