"""Tasks whose best actions, and whose gradients, have closed forms."""

import numpy as np
from puck import Puck

from fx2d_gym import Task

MASS, CAP = 2.0, 100.0


class Regulated(Task):
    """A quadratic reward, with a cross term. Its optimum never reaches the cap."""

    scene, control_mode, dt, substeps, max_episode_steps = Puck.scene, "effort", 0.02, 2, 100
    q, r = np.array([[1.0, 0.08], [0.08, 0.01]]), 2.0

    def reset(self, world):
        world.joint("rail").position, world.joint("rail").speed = world.uniform(-1, 1, 2)

    def reward(self, world):
        x = np.stack([world.joint("rail").position, world.joint("rail").speed])
        return {"cost": -x @ self.q @ x - self.r * world.action[0] ** 2}

    @classmethod
    def optimum(cls, starts):
        """By Riccati's recursion, for the exact motion under a held force."""
        a, b = np.array([[1, cls.dt], [0, 1]]), np.array([[cls.dt**2 / 2], [cls.dt]]) * CAP / MASS
        value = np.zeros((2, 2))
        for _ in range(cls.max_episode_steps):
            s = value + cls.q
            value = a.T @ s @ a - a.T @ s @ b @ np.linalg.solve(cls.r + b.T @ s @ b, b.T @ s @ a)
        return -np.einsum("ei,ij,ej->e", starts, value, starts)


class Hurried(Task):
    """Stop at 0 as soon as possible. The reward is flat."""

    scene, control_mode, dt, substeps, max_episode_steps = Puck.scene, "effort", 0.01, 2, 100

    def reset(self, world):
        world.joint("rail").position = world.uniform(-4, -1)

    def reward(self, world):
        return {"time": -1.0}

    def terminated(self, world):
        return (abs(world.joint("rail").position) < 0.002) & (abs(world.joint("rail").speed) < 0.02)

    @classmethod
    def fewest_steps(cls, starts):
        """Full force for half of the way, and full braking for the rest."""
        return 2 * np.sqrt(abs(starts) * MASS / CAP) / cls.dt


class Pushed(Task):
    """The return is the final position: Σ u_t (CAP / m) dt² (T - t - 1/2)."""

    scene, control_mode, dt, substeps, max_episode_steps = Puck.scene, "effort", 0.02, 2, 40

    def reward(self, world):
        return {"way": world.body("puck").displacement[0]}

    @classmethod
    def levers(cls):
        return CAP / MASS * cls.dt**2 * (cls.max_episode_steps - np.arange(cls.max_episode_steps) - 0.5)
