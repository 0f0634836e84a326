import numpy as np

from fx2d_gym import Memory, Named, Value, World
from fx2d_gym.envs.runner import Runner, gait_gains


class Walker2d(Runner):
    """Run forward on two legs without falling, as in Gymnasium's Walker2d-v5."""

    dt = 0.008
    substeps = 4
    max_episode_steps = 1000
    solved = 3000.0

    def reward(self, world: World) -> dict[str, Value]:
        return super().reward(world) | {"survive": ~self.terminated(world)}

    def terminated(self, world: World) -> Value:
        torso = world.body("torso")
        return (torso.y <= 0.8) | (torso.y >= 2.0) | (abs(torso.angle) >= 1.0)

    gains = gait_gains(frequency=1.5, bias=(-0.2, -0.2, 0.1), p=150.0, d=3.0)

    def control(self, seen: Named, gains: Named, memory: Memory) -> Value:
        """A periodic gait, the legs half a cycle apart, over joint PD loops, with feedback from pitch and speed."""
        return self.gait(seen, gains, memory, lags=(0.0, np.pi))
