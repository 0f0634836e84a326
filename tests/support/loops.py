"""Small tasks whose loops are known in closed form."""

import numpy as np

import fx2d_gym
from fx2d_gym import Gain
from fx2d_gym.control import pid

DT, MASS = 0.02, 2.0
RAIL = "{type: prismatic, parent: world, child: %s, control_mode: effort, max_effort: 20}"
SLIDER = f"""
scene: {{gravity: [0, 0]}}
entities: {{puck: {{physics: {{mass: 2}}}}}}
joints: {{rail: {RAIL % "puck"}}}
"""
BALANCER = """
entities:
  ground: {physics: {mass: 0, static_friction: 0.9}, collision: {geometry: plane}}
  body: {pose: [0, 0.1, 0], physics: {mass: 1, center_of_mass: [0, 0.3], inertia: 0.02}}
  wheel: {pose: [0, 0.1, 0], physics: {mass: 0.4, inertia: 0.002}, collision: {geometry: {circle: 0.1}}}
joints:
  axle: {type: revolute, parent: body, child: wheel, multi_turn: true, control_mode: effort, max_effort: 2}
"""
POLE = """
entities: {bob: {physics: {mass: 1, inertia: 1e-4, center_of_mass: [0, 0.5]}}}
joints: {hinge: {type: revolute, parent: world, child: bob, control_mode: effort, max_effort: 5}}
"""


def task_of(folder, scene, base=fx2d_gym.Task, **members):
    path = folder / f"scene{len(list(folder.iterdir()))}.yaml"
    path.write_text(scene)
    usual = {} if base is not fx2d_gym.Task else {"dt": DT, "reward": lambda self, world: {"alive": 1.0}}
    return type("Mine", (base,), {"scene": str(path), "control_mode": "effort", **usual, **members})


class Slider(fx2d_gym.Task):
    """A PID takes a mass to a goal."""

    dt = DT
    max_episode_steps = 600
    gains = {"p": Gain(60.0, 1, 1e4), "i": Gain(0.0, 0, 1e3), "d": Gain(16.0, 1, 1e3)}

    def reset(self, world):
        world.vars.goal = world.uniform(0.01, 0.02)

    def observe(self, world):
        return {"x": world.joint("rail").position, "v": world.joint("rail").speed, "goal": world.vars.goal}

    def reward(self, world):
        return {"near": fx2d_gym.closeness(world.vars.goal - world.joint("rail").position, 0.01)}

    def tracking(self, world):
        return {"x": (world.vars.goal, world.joint("rail").position)}

    def control(self, seen, gains, memory):
        return pid(memory, "x", self.dt, seen.goal - seen.x, gains.p, gains.i, gains.d, rate=-seen.v)


def slider_loop(p=60.0, i=0.0, d=16.0, delay=0):
    """The numerator and denominator of L(z), for a mass behind a zero-order hold."""
    position, speed = DT**2 / 2 / MASS * np.array([1, 1]), DT / MASS * np.array([1, -1])
    top, bottom = p * position + d * speed, np.array([1, -2, 1] + [0] * delay)
    if i:
        return np.polyadd(np.polymul(top, [1, -1]), i * DT * np.r_[position, 0]), np.polymul(bottom, [1, -1])
    return top, bottom


class Balancer(fx2d_gym.Task):
    """It has an accelerometer, a gyro and an encoder, and drives to a goal."""

    dt = 0.01
    max_episode_steps = 600
    conditions = {"action_delay": 1, "observation_noise": {"accel": 0.2, "gyro": 0.01}}

    def reset(self, world):
        world.body("body").angle = world.uniform(-0.03, 0.03)
        world.vars.goal = world.uniform(-0.3, 0.3)

    def observe(self, world):
        body = world.body("body")
        sensors = {"accel": body.accelerometer((0, 0.05)), "gyro": body.gyro}
        return sensors | {"encoder": world.joint("axle").position, "goal": world.vars.goal}

    def reward(self, world):
        return {"near": fx2d_gym.closeness(world.vars.goal - world.body("wheel").x, 0.05)}

    def terminated(self, world):
        return abs(world.body("body").angle) > 0.8

    def tracking(self, world):
        return {"x": (world.vars.goal, world.body("wheel").x)}
