"""Real drives and couplings, as a task sets and randomises them."""

import numpy as np
import pytest

import fx2d_gym
from fx2d_gym import Task

SCENE = """
scene: {gravity: [0, 0]}
entities:
  a: {physics: {inertia: 1}}
  b: {pose: [1, 0, 0], physics: {inertia: 1}}
  c: {pose: [2, 0, 0], physics: {inertia: 1}}
  d: {pose: [3, 0, 0], physics: {inertia: 1}}
joints:
  a: {type: revolute, parent: world, child: a, control_mode: effort, max_effort: 4, KEYS}
  b: {type: revolute, parent: world, child: b, anchor: [1, 0]}
  c: {type: revolute, parent: world, child: c, anchor: [2, 0]}
  d: {type: revolute, parent: world, child: d, anchor: [3, 0]}
couplings:
  second: {joints: {c: 1, d: 4}}
  first: {joints: {b: 1, c: -2}}
  MORE
"""
NUMBERS = {
    "dry_friction": 1.0,
    "no_load_speed": 2.0,
    "motor_lag": 0.2,
    "backlash": 0.1,
    "armature": 0.7,
    "damping": 2.0,
}


def task(path, keys="", more="", reset=lambda world: None, **members):
    path.mkdir(exist_ok=True)
    (path / "scene.yaml").write_text(SCENE.replace("KEYS", keys).replace("MORE", more))
    hooks = {
        "reset": lambda self, world: reset(world),
        "observe": lambda self, world: {"q": (joints := world.joints(*"abcd")).position, "u": joints.speed},
        "reward": lambda self, world: 0.0,
    }
    return type("Wheels", (Task,), {"scene": str(path / "scene.yaml"), "dt": 0.1, **hooks, **members})


def motion(kind, worlds=2, **options):
    envs = fx2d_gym.make_vec(kind, worlds, **options)
    start = envs.reset(seed=0)[0]
    return np.array([start, *(envs.step(np.ones(envs.action_space.shape, "f4"))[0] for _ in range(5))])


@pytest.mark.parametrize("key", NUMBERS)
def test_each_number_acts_alike_from_a_file_a_hook_and_a_condition(key, tmp_path):
    value, base = NUMBERS[key], "" if key == "armature" else "armature: 0.3, "
    from_file = motion(task(tmp_path / "file", f"{base}{key}: {value}"))
    assert np.abs(from_file - motion(task(tmp_path / "plain", base))).max() > 0.01

    def reset(world):
        setattr(world.joint("a"), key, value)

    assert motion(task(tmp_path / "hook", base, reset=reset)) == pytest.approx(from_file, abs=1e-6)
    halved, condition = task(tmp_path / "half", f"{base}{key}: {value / 2}"), key.replace("damping", "joint_damping")
    assert motion(halved, **{condition: 2}) == pytest.approx(from_file, abs=1e-6)
    assert len(np.unique(motion(halved, 8, **{condition: (1, 2)})[-1, :, 0])) == 8


def test_a_factor_on_what_the_scene_lacks_is_refused(tmp_path):
    with pytest.raises(ValueError, match="this scene has no joint with `backlash`"):
        motion(task(tmp_path, "dry_friction: 1"), backlash=(1, 2))


def test_a_tasks_own_range_or_setting_keeps_its_name(tmp_path):
    def reset(world):
        world.joint("a").position = world.drawn.backlash

    kind = task(tmp_path, reset=reset, ranges={"backlash": (0.1, 0.2)}, armature=1.0)
    assert motion(kind, backlash=0.5, armature=3.0)[0, :, 0] == pytest.approx(0.5)


@pytest.mark.parametrize(("name", "value"), [("b", 16), ("c", 8), ("d", -2)])
def test_gears_follow_the_joint_that_a_reset_sets(name, value, tmp_path):
    def reset(world):
        world.joint(name).position, world.joint(name).speed = value, value / 2

    first, *_, last = motion(task(tmp_path, reset=reset))[:, 0]
    assert first[[1, 2, 3, 5, 6, 7]] == pytest.approx([16, 8, -2, 8, 4, -1], abs=1e-5)
    assert last[1:4] == pytest.approx([20, 10, -2.5], abs=1e-4)


def test_weights_can_be_set_and_drawn_and_the_gears_stay_in_mesh(tmp_path):
    def reset(world):
        world.joint("first").weights = [1, -3]
        world.joint("b").position, world.joint("b").speed = 3, 3

    assert motion(task(tmp_path, reset=reset))[-1, 0, 1:3] == pytest.approx([4.5, 1.5], abs=1e-4)
    drawn = motion(task(tmp_path, reset=reset), 8, coupling_weights=(0.9, 1.1))
    assert drawn[0, :, 1:3] == pytest.approx(np.tile([3, 1], (8, 1)), abs=1e-5)
    assert drawn[-1, :, 5] == pytest.approx(drawn[0, :, 5], abs=1e-3)
    assert len(np.unique((drawn[-1, :, 5] / drawn[-1, :, 6]).round(3))) == 8


def test_a_coupling_with_a_motor_is_an_action_and_its_state_is_kept(tmp_path):
    tendon = "tendon: {joints: {a: 1, b: 1}, control_mode: effort, max_effort: 2, motor_lag: 0.3}"
    env = fx2d_gym.make(task(tmp_path, more=tendon)).unwrapped
    env.reset(seed=0)
    assert env.action_names == ("a", "tendon")
    env.step(np.array([0, 1], "f4"))
    state = env.get_state()
    assert state["drivetrains.tendon.x.lagged_effort"] == pytest.approx(2 * (1 - np.exp(-1 / 3)), rel=1e-4)
    assert env.scene.couplings["tendon"].get_target() == 2
    later = env.step(np.array([0, 1], "f4"))[0]
    assert later[4] == pytest.approx(2 * (0.2 + 0.3 * np.expm1(-2 / 3)), rel=1e-4)
    env.set_state(state)
    assert (env.step(np.array([0, 1], "f4"))[0] == later).all()
