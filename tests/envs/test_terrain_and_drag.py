"""Spider, Truck and Drag against statics and geometry, and against finer substeps."""

import numpy as np
import pytest

import fx2d_gym
from fx2d_gym.envs.spider.task import LIFT, LOOK_AHEAD, STANCE, STRIDE, joint_angles
from fx2d_gym.envs.truck.task import BEAMS, REACH

G = 9.81


def settled(name, action, steps, **options):
    envs = fx2d_gym.make_vec(name, 16, max_episode_steps=steps + 1, **options).unwrapped
    envs.reset(seed=0)
    for _ in range(steps):
        envs.step(np.broadcast_to(action, envs.action_space.shape))
    return envs


@pytest.mark.parametrize("name", ["Spider", "Truck"])
def test_each_episode_has_its_own_ground_with_a_flat_start(name):
    envs = settled(name, 0.0, 0)
    first = envs.evaluate(lambda world: world.terrain("ground").heights)
    envs.reset()
    second = envs.evaluate(lambda world: world.terrain("ground").heights)
    assert len(np.unique([*first[:, -1], *second[:, -1]])) == 32
    assert not envs.evaluate(lambda world: world.terrain("ground").height_at(np.linspace(-1, 0.8, 9))).any()


def test_the_spiders_feet_go_where_their_targets_say():
    offsets = np.random.default_rng(0).uniform(-0.7, 0.7, (16, 4, 2)) * [STRIDE, LIFT]
    envs, hips = settled("Spider", 0.0, 0), np.array([[0.25, 0], [0.1, 0], [-0.1, 0], [-0.25, 0]])

    def pose(world, offsets):
        world.motors.position = joint_angles(offsets)

    envs.modify(pose, offsets=offsets)
    feet = envs.evaluate(lambda w: np.stack([w.body("body").local(w.body(f"{leg}_shin").position) for leg in STANCE]))
    np.testing.assert_allclose(feet, hips + list(STANCE.values()) + offsets, atol=5e-4)


def test_foot_targets_crouch_the_spider_and_need_position_mode():
    low, high = (settled("Spider", [0.0, y] * 4, 100, foot_targets=True, gains=20.0) for y in (0.5, -0.5))
    heights = [envs.evaluate(lambda world: world.body("body").y) for envs in (low, high)]
    np.testing.assert_allclose(heights[1] - heights[0], LIFT, atol=0.01)
    assert low.action_names[:2] == ("front_x", "front_y")
    with pytest.raises(ValueError, match="control_mode='position'"):
        fx2d_gym.make("Spider", foot_targets=True, control_mode="effort")


def test_the_spiders_feet_carry_its_weight_and_it_sees_the_ground():
    envs = settled("Spider", 0.0, 150)
    carried = envs.evaluate(lambda world: sum(world.body(f"{leg}_shin").contact_force() for leg in STANCE))
    np.testing.assert_allclose(carried, 7.6 * G, rtol=0.01)
    x, y = envs.evaluate(lambda world: world.body("body").position).T
    heights = envs.evaluate(lambda world: world.terrain("ground").heights)
    expected = [np.interp(at + LOOK_AHEAD, -4 + 0.4 * np.arange(66), row) for at, row in zip(x, heights, strict=True)]
    seen = envs.evaluate(lambda world: envs.task.observe(world)["ground"])
    np.testing.assert_allclose(seen, expected - y[:, None], atol=1e-5)


def test_the_truck_sags_by_its_weight_and_its_lidar_meets_flat_ground():
    envs = settled("Truck", 0.0, 100, roughness=0.0)
    seen, sag = envs.evaluate(envs.task.observe), 260 * G / (2 * 12000)
    np.testing.assert_allclose(seen["travel"], sag, atol=1e-3)
    expected = np.minimum((1.03 - sag) / np.maximum(np.sin(-BEAMS), 1e-9), REACH)
    np.testing.assert_allclose(seen["lidar"], np.tile(expected, (16, 1)), rtol=2e-3)


@pytest.mark.parametrize(("mode", "spin"), [("effort", 0.3 * 700 / 25), ("velocity", 0.3 * 28 * 200 / (200 + 25))])
def test_the_truck_rolls_forward_as_fast_as_its_drag_allows(mode, spin):
    envs = settled("Truck", 0.3, 250, roughness=0.0, control_mode=mode)
    np.testing.assert_allclose(envs.evaluate(lambda world: world.body("chassis").vx), 0.4 * spin, rtol=0.01)


def test_the_crate_hangs_below_the_target_by_its_weight():
    payload, stiffness = np.linspace(0, 1.5, 16), 2 * (2 * np.pi * 1.5) ** 2
    envs = settled("Drag", [-0.6, 0.5], 600, payload=payload)
    stretch = envs.evaluate(envs.task.observe)["stretch"]
    np.testing.assert_allclose(stretch[:, 1], (2 + payload) * G / stiffness, rtol=0.05)


def test_the_wall_stops_a_crate_dragged_along_the_floor():
    envs = settled("Drag", [0.3, -0.9], 100, wall_height=1.3)
    assert (envs.evaluate(lambda world: world.body("crate").x) < -0.35).all()


@pytest.mark.parametrize("name", ["Spider", "Truck", "Drag"])
def test_the_tuned_baseline_scores_the_same_at_eight_times_the_substeps(name):
    baseline, task = fx2d_gym.reference_baseline(name), fx2d_gym.find_task(name)
    default, finer = (
        np.median(fx2d_gym.rollout(name, baseline, 32, control_mode=task.controller_mode, substeps=substeps).returns)
        for substeps in (task.substeps, 8 * task.substeps)
    )
    assert finer == pytest.approx(default, rel=0.1)
