"""Every attribute of a body, a joint or a terrain that a hook can set changes the motion, or raises.

The attributes come from the classes, so a new one fails here until it has a value.
"""

import numpy as np
import pytest
import yaml

import fx2d_gym
from fx2d_gym import Task
from fx2d_gym.task.views import Body, Joint, Terrain

BOX = {"geometry": {"rectangle": [1, 0.4]}}
ROUGH = {"dynamic_friction": 0.5}
MOTOR = {"pid": [30, 5, 2], "target": 0.3, "max_effort": 50, "stiffness": 3, "armature": 0.1}
RIDER = {"pose": [0.2, 0.4, 0], "init_velocity": [2, 0, 0], "physics": ROUGH, "collision": BOX}
BODIES = {
    "dynamic": {"physics": ROUGH, "init_velocity": [0.1, 0, 0.1]},
    "off centre": {"physics": {"center_of_mass": [0.2, 0.1], "inertia": 0.3, **ROUGH}},
    "static": {"physics": {"mass": 0, **ROUGH}},
    "kinematic": {"physics": {"mass": 0, **ROUGH}, "init_velocity": [0.1, 0, 0]},
    "unpushable": {"physics": {"external_forces_enabled": False, "gravity_scale": 0, **ROUGH}},
    "disabled": {"enabled": False},
}
BODY_VALUES = {
    **dict.fromkeys(["x", "y", "angle", "vx", "vy", "spin"], 0.15),
    **dict.fromkeys(["position", "velocity"], (0.1, 0.15)),
    **{"mass": 3, "inertia": 2, "gravity_scale": -3, "damping": 4, "friction": 0.1, "push": (30, 50)},
    **{"center_of_mass": (0.1, 0.1), "scale": 1.2, "stretch": (0.9, 1.3), "enabled": False},
}
JOINTS = {
    "motor": {"type": "revolute", "angle_min": -1, "angle_max": 1, **MOTOR},
    "passive": {"type": "revolute", "stiffness": 3},
    "slider": {"type": "prismatic", "position_min": -1, "position_max": 1, **MOTOR},
    "wheel": {"type": "wheel", "position_min": -1, **MOTOR},
    "weld": {"type": "weld"},
    "rod": {"type": "distance"},
    "rope": {"type": "distance", "rope": True},
    "spring": {"type": "spring"},
    "target": {"type": "target"},
    "generic": {"type": "generic", "x": {"min": -1, "max": 1, **MOTOR}},
}
JOINT_VALUES = {
    **{
        "position": 0.2,
        "speed": 1.7,
        "target": -0.5,
        "max_effort": 0.1,
        "p": 99,
        "i": 99,
        "d": 9,
        "anchor": (0.1, 0.2),
    },
    **{"stiffness": 99, "damping": 9, "rest": 0.4, "lower": 0.9, "upper": -0.3},
    **{"armature": 3, "dry_friction": 9, "no_load_speed": 0.01, "motor_lag": 0.1, "backlash": 0.1, "weights": (1, 2)},
}
PHYSICALLY_IDLE = {
    ("static", "damping"): "there is no velocity to damp",
    ("unpushable", "damping"): "there is no velocity to damp",
    ("disabled", "enabled"): "it is disabled already",
    ("rope", "rest"): "there is no stiffness",
    **{("rope", name): "it stays taut" for name in ("damping", "lower", "armature", "dry_friction")},
}


def writable(view):
    return {name for name, member in vars(view).items() if name[0] != "_" and getattr(member, "fset", None)}


def test_every_attribute_has_a_value():
    assert writable(Body) | {"push"} == set(BODY_VALUES)
    assert writable(Joint) == set(JOINT_VALUES)
    assert writable(Terrain) == {"heights"}


def task_on(folder, entities, joints=None, **hooks):
    (folder / "scene.yaml").write_text(yaml.safe_dump({"entities": entities, "joints": joints or {}}))
    members = {
        "scene": folder / "scene.yaml",
        "motors": (),
        "substeps": 4,
        "actions": lambda self, motors: {"unused": (-1, 1)},
        "act": lambda self, world, command: None,
        "observe": lambda self, world: [[*world.body(name).position, world.body(name).angle] for name in entities],
        "reward": lambda self, world: 0.0,
    }
    return type("Case", (Task,), members | hooks)


def motion(task, steps=10):
    env = fx2d_gym.make(task)
    env.reset(seed=0)
    return np.array([env.step([0])[0] for _ in range(steps)]).reshape(steps, -1, 3)


def idle_writes(task, view, values):
    """The attributes that are accepted and leave the motion as it was. An error must quote the line that writes."""
    plain, idle, accepted = motion(task), set(), set()
    for hook in "reset", "before_step":
        for name, value in values.items():

            def write(self, world, name=name, value=value):
                view(world).push(value) if name == "push" else setattr(view(world), name, value)

            try:
                changed = motion(type("Changed", (task,), {hook: write}))
            except ValueError as error:
                assert "setattr(view(world), name, value)" in str(error)
                continue
            accepted.add(name)
            idle |= {name} if np.allclose(changed, plain, rtol=0, atol=1e-5) else set()
    return idle, accepted


@pytest.mark.parametrize("kind", BODIES)
def test_a_write_to_a_body_counts_or_raises(tmp_path, kind):
    floor = {"pose": [0, -0.25, 0], "physics": {"mass": 0, "category": 2}, "collision": {"geometry": {"circle": 0.05}}}
    task = task_on(tmp_path, {"it": {"collision": BOX, **BODIES[kind]}, "rider": RIDER, "pivot": floor})
    idle, accepted = idle_writes(task, lambda world: world.body("it"), BODY_VALUES)
    assert idle == {name for case, name in PHYSICALLY_IDLE if case == kind}
    assert kind != "dynamic" or accepted == set(BODY_VALUES)


@pytest.mark.parametrize("kind", JOINTS)
def test_a_write_to_a_joint_counts_or_raises(tmp_path, kind):
    body = {"pose": [0.5, -0.5, 0], "init_velocity": [0.5, -0.5, 1], "collision": BOX}
    task = task_on(tmp_path, {"it": body}, {"joint": {"parent": "world", "child": "it", **JOINTS[kind]}})
    values = JOINT_VALUES | ({"upper": 2, "stiffness": 999} if kind == "rope" else {})
    idle, accepted = idle_writes(task, lambda world: world.joint("joint"), values)
    assert idle == {name for case, name in PHYSICALLY_IDLE if case == kind}
    assert kind != "motor" or accepted == set(JOINT_VALUES) - {"weights"}


@pytest.mark.parametrize("hook", ["reset", "before_step", "after_step"])
@pytest.mark.parametrize("velocity", [(1.0, 0.0, 0.0), (0.0, 0.5, 0.0), (0.0, 0.0, -0.1), (-0.3, -0.2, 0.05)])
def test_a_massless_platform_moves_as_told_and_carries_its_load(tmp_path, hook, velocity):
    def drive(self, world):
        world.body("it").velocity, world.body("it").spin = velocity[:2], velocity[2]

    platform = {"physics": {"mass": 0, "dynamic_friction": 1}, "collision": {"geometry": {"rectangle": [4, 0.4]}}}
    task = task_on(tmp_path, {"it": platform, "load": {"pose": [0, 0.4, 0], "collision": BOX}}, **{hook: drive})
    envs = fx2d_gym.make_vec(task, 2, max_episode_steps=50)
    envs.reset()
    for _ in range(2):
        platform, load = [envs.step(np.zeros((2, 1)))[0] for _ in range(51)][49][1].reshape(2, 3)
        np.testing.assert_allclose(platform, np.multiply(velocity, 0.98 if hook == "after_step" else 1), atol=1e-5)
        np.testing.assert_allclose(load - platform, (0, 0.4, 0), atol=0.08)


def test_a_static_body_cannot_start_to_move_once_the_environment_is_made(tmp_path):
    env = fx2d_gym.make(task_on(tmp_path, {"it": BODIES["static"]}))
    env.reset()
    with pytest.raises(ValueError, match="`init_velocity`"):
        env.unwrapped.modify(lambda world: setattr(world.body("it"), "vx", 1))


@pytest.mark.parametrize("factor", [0.01, 3, 500])
@pytest.mark.parametrize(
    ("physics", "order", "inertia"),
    [({}, "m", None), ({"inertia": 0.5}, "m", 0.5), ({}, "im", 0.25), ({}, "mi", 0.25)],
)
def test_inertia_follows_mass_unless_it_is_stated(tmp_path, factor, physics, order, inertia):
    def reset(self, world):
        for letter in order:
            setattr(world.body("it"), *{"m": ("mass", 2 * factor), "i": ("inertia", 0.25)}[letter])
        world.body("it").push(torque=1)

    env = fx2d_gym.make(task_on(tmp_path, {"it": {"physics": {"mass": 2, **physics}, "collision": BOX}}, reset=reset))
    for _ in range(2):
        env.reset()
        env.step([0])
        spin = env.unwrapped.evaluate(lambda world: world.body("it").spin)
        assert spin == pytest.approx(0.02 / (inertia or 2 * factor * (1 + 0.4**2) / 12), rel=1e-5)


@pytest.mark.parametrize("name", ["mass", "inertia"])
@pytest.mark.parametrize("value", [0, -1, np.nan])
def test_a_mass_must_be_positive(tmp_path, name, value):
    task = task_on(tmp_path, {"it": {}}, reset=lambda self, world: setattr(world.body("it"), name, value))
    with pytest.raises(ValueError, match="above 0"):
        fx2d_gym.make(task)


def test_a_terrain_reads_where_its_body_now_is_and_cannot_turn(tmp_path):
    def reset(self, world):
        world.terrain("hill").heights = 0.1 * np.arange(11)
        world.body("hill").position = 2, -3

    def observe(self, world):
        return [world.terrain("hill").height_at(5.5), -world.ray((5.5, 0), (0, -1), 9)]

    hill = {"physics": {"mass": 0}, "collision": {"geometry": {"terrain": {"spacing": 1, "start": 0, "count": 11}}}}
    task = task_on(tmp_path, {"hill": hill}, reset=reset, observe=observe)
    np.testing.assert_allclose(fx2d_gym.make(task).reset()[0], -2.65, atol=1e-5)
    with pytest.raises(ValueError, match="cannot be turned"):
        fx2d_gym.make(type("Turned", (task,), {"reset": lambda self, world: setattr(world.body("hill"), "angle", 1)}))


def test_a_command_cannot_be_set(tmp_path):
    with pytest.raises(ValueError, match="read but not set"):
        fx2d_gym.make(task_on(tmp_path, {"it": {}}, act=lambda self, world, command: setattr(command, "unused", 0)))
