"""Coulomb friction with a table, against closed forms."""

import math

import numpy as np
import pytest

import fx2d_gym
from fx2d_sim import Entity, PrismaticJoint, RevoluteJoint, Scene

MU, G = 0.4, 9.81


def table(*entities, substeps=None):
    scene = Scene(gravity=(0, 0), sleeping=False, substeps=substeps)
    for entity in entities:
        scene.add_entity(entity)
    return scene


def block(name="block", **keys):
    return Entity(name, **{"mass": 2, "table_friction": MU, "rectangle": (0.2, 0.2)} | keys)


@pytest.mark.parametrize("substeps", [None, 1])
@pytest.mark.parametrize("heading", [0, 0.3, math.pi / 4, 2])
def test_a_block_stops_after_the_same_distance_in_every_direction(heading, substeps):
    scene = table(it := block(init_velocity=(math.cos(heading), math.sin(heading), 0)), substeps=substeps)
    for _ in range(100):
        scene.step(0.01)
    assert it.pose == pytest.approx(
        np.array([math.cos(heading), math.sin(heading), 0]) / (2 * MU * G), abs=1e-3 / (2 * MU * G)
    )
    assert it.velocity == pytest.approx((0, 0, 0), abs=1e-6)


def test_a_disc_spins_down_under_two_thirds_of_its_radius():
    scene = table(disc := Entity("disc", circle=0.1, table_friction=MU, init_velocity=(0, 0, 20)))
    scene.step(1.0)
    assert disc.pose[2] == pytest.approx(20**2 / (2 * 4 / 3 * MU * G / 0.1), rel=1e-3)


def test_sliding_and_spinning_end_together():
    scene, speeds = table(it := block(init_velocity=(1, 0, 10))), []
    for _ in range(600):
        scene.step(0.001)
        speeds.append(it.velocity)
    moving = np.abs(speeds) > 1e-5
    assert abs(moving[:, 0].sum() - moving[:, 2].sum()) <= 2 and moving[:, 0].sum() > 1000 / (MU * G)


@pytest.mark.parametrize("share", [0.99, 1.1])
@pytest.mark.parametrize("joined", [False, True])
def test_two_blocks_break_away_at_their_whole_weight(joined, share):
    scene = table(first := block(), second := block("second", mass=6, pose=(0.2, 0, 0)))
    if joined:
        scene.add_joint(RevoluteJoint("pin", first, second, (0.1, 0)))
    for _ in range(100):
        first.apply_force((share * MU * 8 * G, 0))
        scene.step(0.01)
    assert second.pose[0] - 0.2 == pytest.approx(max(share - 1, 0) * MU * G / 2, rel=0.01, abs=3e-4)


def test_a_block_on_a_rail_feels_it_too():
    scene = table(it := block(init_velocity=(0.6, 0.8, 0)))
    scene.add_joint(PrismaticJoint("rail", None, it, (0.6, 0.8)))
    scene.step(1.0)
    assert math.hypot(*it.pose[:2]) == pytest.approx(1 / (2 * MU * G), rel=1e-3)


def test_each_world_has_its_own(tmp_path):
    table(block(table_friction=0, init_velocity=(1, 1, 0))).save(tmp_path / "scene.yaml")
    members = {
        "actions": lambda s, motors: {"unused": (-1, 1)},
        "act": lambda s, w, c: None,
        "observe": lambda s, w: w.body("block").position,
    }
    task = fx2d_gym.scene_task(tmp_path / "scene.yaml", lambda world: 0.0, **members)
    envs = fx2d_gym.make_vec(task, 20, vary={"block.table_friction": (frictions := np.linspace(0.2, 1, 20))})
    for _ in range(2):
        envs.reset(seed=0)
        places = [envs.step(np.zeros((20, 1)))[0] for _ in range(50)][-1]
        np.testing.assert_allclose(np.hypot(*places.T), 1 / (frictions * G), rtol=1e-3)
