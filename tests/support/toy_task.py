"""A user's task with dynamics known in closed form: a 2 kg puck on a rail, which must be brought to a goal."""

SCENE = """
scene: {gravity: [0, 0]}
entities:
  puck: {physics: {mass: 2}, visual: {geometry: {circle: 0.1}}}
joints:
  rail:
    {type: prismatic, parent: world, child: puck, position_min: -9, position_max: 9, max_effort: 40, pid: [200, 0, 40]}
"""
TASK = """
import numpy as np
from fx2d_gym import Gain, Task
from fx2d_gym.control import servo

class Puck(Task):
    dt = 0.05
    substeps = 10
    max_episode_steps = 40
    control_mode = "effort"
    control_modes = ("effort", "position")

    def reset(self, world):
        world.motors.position = world.uniform(-1, 1, 1)

    def reward(self, world):
        rail = world.joint("rail")
        return {"cost": -(rail.position**2) - 0.1 * rail.effort_share**2}

    def tracking(self, world):
        return {"rail": (0.0, world.joint("rail").position)}
"""
CONTROLLER = '''
    controller_modes = ("position",)
    requirements = {}
    gains = {"p": Gain(2.0, 1.0, 500.0), "d": Gain(1.0, 0.1, 100.0)}

    def control(self, seen, gains, memory):
        """A PD."""
        return servo(self, memory, np.zeros(1), seen.rail_position, seen.rail_speed, gains.p, d=gains.d)
'''
RECIPE = """
algo: ars
ars: {steps: 40000, directions: 16, elite: 8, noise: 0.1, step_size: 0.05}
cma: {steps: 60000, population: 16, episodes: 4}
"""


def write_task(folder, controller=True):
    folder.mkdir()
    (folder / "scene.yaml").write_text(SCENE)
    (folder / "task.py").write_text(TASK + CONTROLLER * controller)
    (folder / "training.yaml").write_text(RECIPE)
    return folder
