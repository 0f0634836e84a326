"""The mouse and the keys as a task's actions, and the episodes that they record."""

import os
import signal

import numpy as np
import pytest
from errand import Errand
from minari import MinariDataset
from typer.testing import CliRunner

import fx2d_gym
from fx2d_gym.api.rendering.window import pygame
from fx2d_gym.cli import app
from fx2d_gym.datasets.recording import Recording
from fx2d_gym.viewing.by_hand import LiveByHand
from fx2d_gym.viewing.player import Player


def point(live, place, pressed=True):
    live.picture((320, 240))
    x, y = np.subtract(place, live.viewpoint.in_world((0, 0))) * live.viewpoint.scale
    live.point((x, -y), pressed)


def drag(live, body, local, goal, steps):
    point(live, live.scene.get_entity(body).to_world(local))
    point(live, goal)
    for _ in range(steps):
        live.step()


@pytest.mark.parametrize(
    "options", [{"control_mode": mode} for mode in ("effort", "velocity", "position")] + [{"action_delay": 2}]
)
def test_the_motors_bring_the_dragged_point_to_the_pointer(options):
    live = LiveByHand("Arm", **options)
    hand = live.scene.get_entity("hand")
    goal = np.array(hand.to_world((0, 0))) @ [[0.7, 0.35], [-0.35, 0.7]]
    drag(live, "hand", (0, 0), goal, 100)
    assert hand.to_world((0, 0)) == pytest.approx(goal, abs=0.01)
    assert not live.scene.mouse_joint().attached and not live.gains


def test_a_drag_gets_through_backlash_and_dry_friction():
    live = LiveByHand("GearedServo")
    drag(live, "arm", (0, -0.05), (0.25 * np.sin(1), -0.25 * np.cos(1)), 100)
    assert live.scene.get_entity("arm").to_world((0, -0.05))[0] == pytest.approx(0.25 * np.sin(1), abs=0.01)


def test_where_the_actions_are_a_place_the_pointer_is_the_action():
    live = LiveByHand("Drag")
    live.advance(0.1)
    assert (live.time, live.status()) == (0, "press to start")
    point(live, (1.5, 2.25))
    live.step()
    assert live._taken[0] == pytest.approx([0.5, 0.5], abs=1e-6)


def test_an_arm_in_position_mode_stays_where_it_starts_until_a_key_moves_it():
    player = Player(live := LiveByHand("Arm", control_mode="position"))
    start = live.env.evaluate(lambda world: world.motors.position)
    assert [slider.get() for slider in live.targets] == pytest.approx(start, abs=0.1)
    player.handle(pygame.Event(pygame.KEYDOWN, key=pygame.K_RIGHT))
    for _ in range(10):
        player.advance(0.02)
    moved = live.env.evaluate(lambda world: world.motors.position) - start
    assert moved[0] > 0.1 > abs(moved[1:]).max()


@pytest.mark.parametrize(
    ("task", "body", "options"),
    [
        ("Arm", "hand", {"observation_noise": 0.01, "push": 0.2}),
        ("Drag", "crate", {}),
        ("Reacher", "forearm", {"action_type": "discrete", "levels": 5}),
        ("Crane", "trolley", {"action_type": "discrete", "pixels": 16}),
    ],
)
def test_the_dataset_holds_exactly_what_was_seen(task, body, options, tmp_path):
    live, seen = LiveByHand(task, 7, tmp_path, 2, max_episode_steps=20, **options), []
    drag(live, body, (0, 0), (0.3, 0.6), 5)
    live.reset()  # which throws that episode away
    step = live.env.step
    live.env.step = lambda action: seen.append(step(action)) or seen[-1]
    for _ in range(3):
        point(live, (0, 0), False)
        drag(live, body, (0, 0), (0.1, 0.5), 25)
    assert live.finished and len(seen) == 40 and live.status() == "finished   2 of 2 recorded"
    episodes = list(MinariDataset(tmp_path / "data"))
    np.testing.assert_array_equal(np.concatenate([each.rewards for each in episodes]), [each[1] for each in seen])
    assert np.ptp(episodes[1].actions) > 0 or task == "Crane"
    if "pixels" not in options:
        np.testing.assert_array_equal(episodes[1].observations[1:], [each[0] for each in seen[20:]])


def test_ctrl_c_keeps_an_episode_that_has_just_finished(tmp_path, monkeypatch):
    live, add = LiveByHand(Errand, out=tmp_path), Recording.add
    monkeypatch.setattr(Recording, "add", lambda *given: (os.kill(os.getpid(), signal.SIGINT), add(*given)))
    with pytest.raises(KeyboardInterrupt):
        drag(live, "puck", (0, 0), (0.5, 0.5), 40)
    assert LiveByHand(Errand, out=tmp_path).status().endswith("1 recorded")


def test_what_cannot_be_recorded_by_hand_is_refused(tmp_path):
    with pytest.raises(ValueError, match='the policy "mouse"'):
        fx2d_gym.live_widget("Arm", "pid", out=tmp_path)
    with pytest.raises(ValueError, match="call play"):
        fx2d_gym.record("Arm", "mouse", out=tmp_path)
    assert (
        "are for a controller" in CliRunner().invoke(app, f"record Arm --policy keys --noise 1 --out {tmp_path}").output
    )
    fx2d_gym.record("Arm", "pid", 1, out=tmp_path)
    with pytest.raises(FileExistsError, match="policy is pid there and mouse here"):
        fx2d_gym.live_widget("Arm", "mouse", out=tmp_path)
