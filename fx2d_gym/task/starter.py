"""A working task folder to start from."""

from os import PathLike
from pathlib import Path

from fx2d_gym.task.catalog import task_names

SCENE = """\
# SI units and radians. A joint with a `pid` has a motor, and so an action.
scene: {gravity: [0, -9.81]}

entities:
  arm:
    pose: [0.4, 0, 0]
    physics: {mass: 1}
    visual: {geometry: {capsule: [0.8, 0.05]}, texture: [230, 126, 34, 255]}

joints:
  shoulder:
    type: revolute
    parent: world
    child: arm
    anchor: [0, 0]
    angle_min: -2     # the range of actions in position mode
    angle_max: 2
    max_speed: 6      # in velocity mode
    max_effort: 12    # in effort mode
    damping: 0.1
    pid: [60, 100, 6]
"""

TASK = '''\
import numpy as np

from fx2d_gym import Gain, Marker, Task, closeness
from fx2d_gym.control import pid


class NAME(Task):
    """Turn an arm to a goal angle and hold it there, against gravity."""

    dt = 0.02
    substeps = 4
    max_episode_steps = 200
    solved = 170.0
    units = {"angle": "rad"}
    control_mode = "effort"
    # What tune, train and compare must meet, and export checks: dB, steps, and the action's mean change in a step.
    requirements = {"gain_margin": 6, "delay_margin": 1, "roughness": 0.1}

    # Each method is written for one world, in NumPy. Use np.where in place of `if` on a world's values.

    def reset(self, world):
        world.joint("shoulder").position = world.uniform(-1.5, 1.5)
        world.vars.goal = world.uniform(-1.5, 1.5)

    def observe(self, world):
        shoulder = world.joint("shoulder")
        return {"angle": shoulder.position, "speed": shoulder.speed, "goal": world.vars.goal}

    def reward(self, world):
        shoulder = world.joint("shoulder")
        return {
            "near": closeness(world.vars.goal - shoulder.position, 0.15),
            "effort": -0.02 * shoulder.effort_share**2,
        }

    def tracking(self, world):
        return {"angle": (world.vars.goal, world.joint("shoulder").position)}

    def markers(self, world):
        return [Marker((0.8 * np.cos(world.vars.goal), 0.8 * np.sin(world.vars.goal)))]

    # The baseline that `fx2d tune` tunes and `fx2d compare` sets against an agent.

    gains = {"p": Gain(40.0, 1.0, 400.0), "i": Gain(60.0, 0.1, 1000.0), "d": Gain(4.0, 0.1, 40.0)}

    def control(self, seen, gains, memory):
        """PID on the angle."""
        error = seen.goal - seen.angle
        return pid(memory, "shoulder", self.dt, error, gains.p, gains.i, gains.d, rate=-seen.speed, limit=12.0)
'''


def new_task(folder: str | PathLike[str]) -> Path:
    """Write a working scene.yaml and task.py into a folder, whose name gives the task's, and return its path.

    Raises:
        FileExistsError: The folder exists and is not empty.
    """
    folder = Path(folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileExistsError(f"{folder} already exists and is not an empty folder")
    words = "".join(c if c.isascii() and c.isalnum() else " " for c in folder.resolve().name).split()
    name = "".join(word[0].upper() + word[1:] for word in words)
    if not name.isidentifier() or name in ("Task", "Gain", "Marker", "None", "True", "False", *task_names()):
        name = f"My{name or 'Task'}"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "scene.yaml").write_text(SCENE, encoding="utf-8")
    (folder / "task.py").write_text(TASK.replace("NAME", name), encoding="utf-8")
    return folder
