import numpy as np

from fx2d_gym import Memory, Named, Value, World
from fx2d_gym.envs.runner import Runner, gait_gains


class Hopper(Runner):
    """Hop forward on one leg without falling, as in Gymnasium's Hopper-v5.

    In effort mode a policy runs in the MuJoCo environment unchanged. [Fidelity](../fidelity.md) says how well.

    Actions: The hip, knee and ankle.
    Observations:
        height: Of the torso's centre, in m.
        pitch, pitch_rate: Of the torso, in rad and rad/s. Positive leans forward.
        angles, speeds: Of the joints, in rad and rad/s.
        velocity: Of the torso, in m/s. It and the other rates are clipped to ±10.
    Reward:
        forward: The torso's mean speed over the step, in m/s.
        ctrl: -0.001 times the sum of squared efforts, each as a share of its cap.
        survive: 1 for each step that does not end the episode.
    Start: Upright and at rest, with every coordinate and rate off by up to `reset_noise`, 0.005.
    End: The torso sinks to 0.7 m or pitches by 0.2 rad, or a rate reaches 100.
    """

    dt = 0.008
    substeps = 1
    max_episode_steps = 1000
    solved = 3800.0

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
