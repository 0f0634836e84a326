"""Swing-ups that are planned for the performance leaderboard."""

from typing import Any

import numpy as np
import real_ai_judge

import fx2d_gym
from fx2d_gym import Task, World
from fx2d_gym.envs.real_ai_gym.double_pendulum.task import JOINTS, TIP

COARSE = {"dt": 0.01, "substeps": 2, "threads": 1}
HASTES = {"acrobot": (30.0, 15.0, 8.0, 4.0), "pendubot": (15.0, 8.0, 4.0)}
HORIZONS = {"acrobot": 160, "pendubot": 150}


def task_of(robot: str) -> Any:
    return fx2d_gym.find_task(f"RealAI{robot.title()}")


def linearised(robot: str) -> type[Task]:
    class Leaderboard(task_of(robot)):
        """The reward is the score, linearised about a good run. `haste` is a factor on the price of time."""

        troubles, haste = 0, 1.5

        def reset(self, world: World) -> None:
            world.vars.torque = world.vars.change = 0.0

        def privileged(self, world: World) -> Any:
            return {}

        def after_step(self, world: World) -> None:
            torque = real_ai_judge.CAP * world.action[0]
            world.vars.change, world.vars.torque = np.where(world.steps > 1, torque - world.vars.torque, 0.0), torque

        def reward(self, world: World) -> Any:
            drop, speeds = 0.5 - world.body("lower").point(TIP)[1], world.joints(*JOINTS).speed
            torque, speed = world.vars.torque, speeds[JOINTS.index(self.motors[0])]
            return {
                "time": -0.15 * self.haste * self.dt * drop / (drop + 0.16),
                "costs": -self.dt * (0.044 * abs(torque * speed) + 0.144 * torque**2 + 0.005 * np.sum(speeds**2)),
                "roughness": -0.0008 * world.vars.change**2 / self.dt,
            }

        def terminated(self, world: World) -> Any:
            """An early end would be the cheapest run of all."""
            return False

    return Leaderboard


def swing_up(robot: str, shortest: int = 300) -> Any:
    """A high price of time picks the swing with the fewest turns. Each lower price then refines the plan before it."""
    task, hastes = linearised(robot), HASTES[robot]
    search = {"fresh": 24, "horizon": HORIZONS[robot], "seed": 1}
    plan = fx2d_gym.plan(task, guesses=[], haste=hastes[0], max_episode_steps=shortest, **search, **COARSE)
    for haste in hastes:
        steps = max(shortest, round(1600 / haste))  # or else hanging still would cost less
        plan = fx2d_gym.plan(task, guesses=[plan.actions], fresh=0, haste=haste, max_episode_steps=steps, **COARSE)
    return plan
