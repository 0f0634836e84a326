"""The player's keys and pointer, with no window."""

import numpy as np
import pytest

import fx2d_gym
from fx2d_gym.api.rendering.window import pygame
from fx2d_gym.viewing.live import open_live
from fx2d_gym.viewing.player import Player
from fx2d_sim import parse_scene
from fx2d_sim.spec.planar import to_world

SERVOS = """
scene: {gravity: [0, 0]}
entities:
  arm: {pose: [0.5, 0, 0], collision: {geometry: {capsule: [1, 0.05]}}}
  cart: {pose: [0, -2, 0], collision: {geometry: {circle: 0.2}}}
joints:
  hinge: {type: revolute, parent: world, child: arm, angle_min: -1, angle_max: 1, pid: [100, 0, 12]}
  rail: {type: generic, parent: world, child: cart, angle: locked, x: {control_mode: effort, max_effort: 3}}
"""


def press(player, key, seconds=0.0):
    player.handle(pygame.Event(pygame.KEYDOWN, key=key))
    run(player, seconds)
    player.handle(pygame.Event(pygame.KEYUP, key=key))


def run(player, seconds):
    for _ in range(round(seconds / 0.02)):
        player.advance(0.02)


@pytest.fixture
def player():
    return Player(open_live(parse_scene(SERVOS)))


def test_pause_single_step_slow_motion_and_reset(player):
    for key, expected in (pygame.K_x, 1.0), (pygame.K_SPACE, 1.0), (pygame.K_n, 1.01), (pygame.K_SPACE, 2.01):
        press(player, key, 1.0)
        assert player.live.scene.time == pytest.approx(expected)
    press(player, pygame.K_r)
    press(player, pygame.K_s, 1.0)
    assert player.live.scene.time == pytest.approx(0.25, abs=0.011)


def test_a_position_target_stays_and_an_effort_springs_back(player):
    press(player, pygame.K_RIGHT, 0.5)
    run(player, 1.5)
    assert player.live.plot.latest[:2] == pytest.approx((0.5, 0.5), abs=0.01)
    press(player, pygame.K_DOWN)
    press(player, pygame.K_LEFT, 1.0)
    run(player, 1.0)
    assert player.live.plot.y.title == "rail.x (N)"
    assert player.live.scene.get_entity("cart").velocity[0] == pytest.approx(-3.0, abs=0.05)
    press(player, pygame.K_TAB)
    assert player.live.plot.y.title == "hinge (rad)"


@pytest.mark.parametrize("task", fx2d_gym.task_names("suite"))
def test_every_task_plays_as_its_rollout_does(task):
    live = open_live(task, "controller", seed=2)
    for _ in range(10):
        live.step()
    assert live._return == pytest.approx(fx2d_gym.rollout(task, "controller", seed=2, steps=10).returns[0], abs=0.01)
    assert live.picture((64, 48)).std() > 1
    assert all(slider.low - 1e-6 <= slider.get() <= slider.high + 1e-6 for slider in live.targets + live.gains)


def test_a_key_overrules_the_policy_only_while_it_is_down():
    player = Player(open_live("JointControl", "pid"))
    press(player, pygame.K_RIGHT, 1.0)
    assert player.live.plot.latest.actual == pytest.approx(2.0, abs=0.01)  # the hinge's limit
    run(player, 0.9)
    target, actual, _ = player.live.plot.latest
    assert actual == pytest.approx(target, abs=0.1)


def test_a_gain_slider_changes_the_controller_and_leaves_the_users_alone():
    baseline = fx2d_gym.Baseline("Pendulum")
    before, (first, second) = baseline.parameters["pump"].copy(), (open_live("Pendulum", baseline) for _ in range(2))
    next(slider for slider in second.gains if slider.name == "pump").set(0.05)
    for _ in range(20):
        first.step(), second.step()
    assert first.plot.latest != second.plot.latest and baseline.parameters["pump"] == before


def test_a_held_body_follows_the_pointer_while_the_camera_waits_and_the_episode_goes_on():
    live = open_live("Hopper", camera=fx2d_gym.Camera(4.0, (0.0, 1.25), follow="torso"))
    live.picture((400, 300))
    live.point((200, 150), True)
    live.point((300, 100), True)
    for _ in range(60):
        live.advance(0.05)
        live.picture((400, 300))
        live.point((300, 100), True)
    assert np.array(live.scene.get_entity("torso").pose[:2]) == pytest.approx((1.0, 1.75), abs=0.1)
    live.point((300, 100), False)
    assert not live.scene.mouse_joint().attached


@pytest.mark.parametrize("task", fx2d_gym.task_names("suite"))
def test_every_moving_body_of_every_task_can_be_grabbed_where_it_is_drawn(task):
    player, size = Player(open_live(task)), (960, 600)
    live, mouse = player.live, player.live.scene.mouse_joint()
    live.picture(size)
    for entity in [entity for entity in live.scene.entities.values() if entity.is_dynamic][::-1]:
        if not live.env.evaluate(lambda world, name=entity.name: world.body(name).enabled):
            continue
        geometry, pose, _ = entity._spec.drawn_shapes()[0]
        middle = np.array(to_world(entity.pose, np.mean(geometry.outline(pose)[0], axis=0)))
        pixel = (middle - live.viewpoint._centre) * (1, -1) * live.camera.scale(size) + np.divide(size, 2)
        player.handle(pygame.Event(pygame.MOUSEBUTTONDOWN, button=1, pos=pixel.round().tolist()))
        assert mouse.entity is entity
        player.handle(pygame.Event(pygame.MOUSEBUTTONUP, button=1, pos=(0, 0)))
        entity.pose = 0, 100, 0  # to uncover those behind it
