"""A puck on a table that must reach a goal: a small task with every research hook."""

from pathlib import Path

import numpy as np

from fx2d_gym import Camera, Gain, Marker, Task

NEAR, LIMIT = 0.1, 1.0


class Errand(Task):
    scene = Path(__file__).with_name("errand.yaml")
    dt, substeps, max_episode_steps = 0.05, 1, 40
    requirements = {}
    camera = Camera(width=3.0)
    gains = {"p": Gain(8.0, 0.1, 50.0), "d": Gain(4.0, 0.1, 20.0)}

    def reset(self, world):
        world.vars.place = world.uniform(-1, 1, 2)

    def observe(self, world):
        return {"position": world.motors.position, "velocity": world.motors.speed}

    def goal(self, world):
        return world.motors.position, world.vars.place

    def goal_reward(self, achieved, desired):
        return (np.linalg.norm(achieved - desired) < NEAR) - 1.0

    def reward(self, world):
        return {"near": -np.linalg.norm(np.subtract(*self.goal(world)))}

    def success(self, world):
        return self.goal_reward(*self.goal(world)) == 0

    def costs(self, world):
        return {"speeding": np.linalg.norm(world.motors.speed) > LIMIT, "fuel": np.sum(abs(world.action))}

    def info(self, world):
        return {"time": world.time, "velocity": world.motors.speed, "east": world.motors.position[0] > 0}

    def markers(self, world):
        return [Marker(world.vars.place)]

    def control(self, seen, gains, memory):
        return gains.p * (seen.desired_goal - seen.position) - gains.d * seen.velocity


def arriving(folder):
    """An errand that ends at success and pays for every step, so that only its recipe's shaped reward teaches it."""

    class Arrive(Errand):
        ends_in_success, shaped, terminated = True, False, Errand.success

        def reward(self, world):
            return super().reward(world) if self.shaped else 1.0

    Arrive.folder = folder
    (folder / "training.yaml").write_text("training_options: {shaped: true}")
    return Arrive
