import numpy as np

from fx2d_gym import Memory, Named, Value, World
from fx2d_gym.envs.runner import Runner, gait_gains


class Hopper(Runner):
    """Hop forward on one leg without falling, as in Gymnasium's Hopper-v5."""

    dt = 0.008
    substeps = 4
    max_episode_steps = 1000
    solved = 3000.0

    def reward(self, world: World) -> dict[str, Value]:
        return super().reward(world) | {"survive": ~self.terminated(world)}

    def terminated(self, world: World) -> Value:
        torso = world.body("torso")
        speeds = np.hstack([torso.velocity, torso.spin, world.motors.speed])
        return (torso.y <= 0.7) | (abs(torso.angle) >= 0.2) | (np.max(abs(speeds)) >= 100)

    gains = gait_gains(frequency=2.0, bias=(-0.1, -0.2, 0.1), p=400.0, d=30.0)

    def control(self, seen: Named, gains: Named, memory: Memory) -> Value:
        """A periodic gait over a PD loop on each joint, with posture feedback from pitch and speed."""
        return self.gait(seen, gains, memory)
