"""Starting up, memory, and the calls other than `step`."""

import os
import subprocess
import sys
import tracemalloc
from collections.abc import Iterator
from itertools import count, cycle
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from scenes import pyramid
from timing import Row, case, duration, rate

import fx2d_gym
from fx2d_sim import Entity, RevoluteJoint, Scene

FIRST_STEPS = {
    "One environment": "import gymnasium; e = gymnasium.make('fx2d_gym:Fx2D/Hopper-v0'); e.reset(); e.step([0, 0, 0])",
    "A batch": "import fx2d_gym; e = fx2d_gym.make_vec('Hopper', 64); e.reset(); e.step(e.action_space.sample())",
}
WORLDS = 4096


def start_up() -> Iterator[Row]:
    """A whole process that takes one step of Hopper"""
    for what, program in FIRST_STEPS.items():
        with TemporaryDirectory() as cache:
            for state in "cold", "warm":
                began, variables = perf_counter(), os.environ | {"FX2D_CACHE_DIR": cache}
                subprocess.run([sys.executable, "-c", program], env=variables, check=True, capture_output=True)
                yield case(f"{what}, {state} cache", duration(perf_counter() - began))


def traced_growth(worlds: int) -> int:
    tracemalloc.start()
    envs = fx2d_gym.make_vec("Hopper", worlds)
    envs.reset(seed=0)
    envs.step(np.zeros(envs.action_space.shape, np.float32))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def calls() -> Iterator[Row]:
    """Other calls"""
    traced_growth(16)
    size = (traced_growth(2 * WORLDS) - traced_growth(WORLDS)) / WORLDS
    yield case("Memory for each Hopper of a batch", f"{size / 1e3:.1f} KB")

    envs, env = fx2d_gym.make_vec("Hopper", WORLDS).unwrapped, fx2d_gym.make("Hopper", render_mode="rgb_array")
    envs.reset(seed=0)
    env.reset(seed=0)
    state, actions = envs.get_state(), np.zeros((100, 3), np.float32)
    plain, tape = (
        fx2d_gym.Rollout("Hopper", actions, WORLDS, record=names) for names in ((), ("observation", "reward"))
    )

    scene, names = Scene(sleeping=False), count()
    scene.add_entity(Entity("ground", plane=(0, 1), mass=0))
    for place in pyramid(20):
        scene.add_entity(Entity(f"box{next(names)}", pose=(*place, 0), rectangle=(1, 1)))
    scene.add_entity(arm := Entity("arm", pose=(-5, 5, 0), capsule=(1, 0.1)))
    scene.add_joint(hinge := RevoluteJoint("hinge", None, arm, anchor=(-5.5, 5)))
    modes, angles = cycle(("velocity", "position")), cycle((0.1, 0.2))

    def add_and_delete() -> None:
        scene.add_entity(Entity("extra", pose=(-9, 9, 0), circle=0.1))
        scene.step(0.01)
        scene.delete_entity("extra")

    def aim_and_ask() -> None:
        hinge.set_theta(0.1, instant=False)
        hinge.get_target()

    for what, call in {
        "4,096 Hoppers: `make_vec` and first `reset`": lambda: fx2d_gym.make_vec("Hopper", WORLDS).reset(seed=0),
        "4,096 Hoppers: `reset()`": envs.reset,
        "4,096 Hoppers: `reset(seed=0)`": lambda: envs.reset(seed=0),
        "4,096 Hoppers: `get_state`": envs.get_state,
        "4,096 Hoppers: `set_state`": lambda: envs.set_state(state),
        "4,096 Hoppers: a rollout of 100 steps": plain.run,
        "4,096 Hoppers: the same with observations and rewards kept": tape.run,
        "One Hopper: `get_state`": env.unwrapped.get_state,
        "One Hopper: `render`": env.render,
        "212 bodies: `step`": lambda: scene.step(0.01),
        "212 bodies: add a body, `step`, delete it": add_and_delete,
        "212 bodies: `raycast`": lambda: scene.raycast((10, 30), (0, -1)),
        "212 bodies: `contacts`": scene.contacts,
        "212 bodies: `contacts` of one": lambda: scene.contacts("box30"),
        "212 bodies: `begin_contact_events`": scene.begin_contact_events,
        "Reading `pose`": lambda: arm.pose,
        "Setting `pose`": lambda: setattr(arm, "pose", (-5, 5, 0)),
        "`get_theta`": hinge.get_theta,
        "`set_theta(instant=False)`": lambda: hinge.set_theta(0.1, instant=False),
        "`set_theta(instant=False)` and `get_target`": aim_and_ask,
        "`set_theta`, which snaps": lambda: hinge.set_theta(next(angles)),
        "`set_control_mode`": lambda: hinge.set_control_mode(next(modes)),
        "`set_limit`": lambda: hinge.set_limit(-1, 1),
        "Reading `inertia`": lambda: arm.inertia,
        "Setting `mass`": lambda: setattr(arm, "mass", 2.0),
        "Setting `dynamic_friction`": lambda: setattr(arm, "dynamic_friction", 0.5),
        "Setting `damping`": lambda: setattr(hinge, "damping", 0.1),
        "Setting `compliance`, which is not written in place": lambda: setattr(hinge, "compliance", 1e-6),
    }.items():
        call()
        yield case(what, duration(1 / rate(call)))
