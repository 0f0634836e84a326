"""A mechanism that needs short substeps, beside loose bodies that do not."""

import math
from dataclasses import replace

import numpy as np
import pytest
from random_scenes import energies, energy_range, histories, pile

from fx2d_sim import parse_scene
from fx2d_sim.model.model import Model
from fx2d_sim.runtime.single_world import SingleWorld
from fx2d_sim.spec.parts import LOCKED, WORLD, AxisPart, FrameKind, JointPart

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
