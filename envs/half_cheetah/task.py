import numpy as np

from fx2d_gym import Camera, Memory, Named, Value, World
from fx2d_gym.envs.runner import Runner, gait_gains

ROOT = (-0.1523899, -0.0253983)
"""The middle of the spine, from the torso's centre of mass. MuJoCo observes and rewards this point."""
START_HEIGHT = 0.7


class HalfCheetah(Runner):
    """Gallop forward on two sprung legs, as in Gymnasium's HalfCheetah-v5.

    In effort mode a policy runs in the MuJoCo environment unchanged. [Fidelity](../fidelity.md) says how well.

    Actions: The thigh, shin and foot of the back leg, then of the front one. Positive is clockwise.
    Observations:
        height: Of the middle of the spine, in m above 0.7.
        pitch, pitch_rate: Of the torso, in rad and rad/s. Positive is nose down.
        angles, speeds: Of the joints, in rad and rad/s.
        velocity: Of the middle of the spine, in m/s.
    Reward:
        forward: The mean speed of the middle of the spine over the step, in m/s.
        ctrl: -0.1 times the sum of squared efforts, each as a share of its cap.
    Start: Level, with every coordinate off by up to `reset_noise`, 0.1, and normal rates of that deviation.
    End: Never terminates.
    """

    dt = 0.05
    substeps = 3
    fine_substeps = 7
    max_episode_steps = 1000
    solved = 4800.0
    camera = Camera(width=3.2, center=(0.0, 0.8), follow="torso")
    reset_noise = 0.1
    ctrl_cost = 0.1
    speed_clip = np.inf
    _spine = ROOT

    def reset(self, world: World) -> None:
        torso, noise = world.body("torso"), self.reset_noise
        torso.angle, torso.spin = world.uniform(-noise, noise), world.normal(0.0, noise)
        torso.position += world.uniform(-noise, noise, 2) + np.array([0.0, START_HEIGHT]) - torso.point(self._spine)
        torso.velocity += world.normal(0.0, noise, 2) - torso.point_velocity(self._spine)
        world.motors.position = world.uniform(-noise, noise, 6)
        world.motors.speed = world.normal(0.0, noise, 6)
        self.before_step(world)

    def before_step(self, world: World) -> None:
        world.vars.root_ahead = self.root_ahead(world)

    def root_ahead(self, world: World) -> Value:
        torso = world.body("torso")
        return torso.cos * ROOT[0] - torso.sin * ROOT[1]

    def root(self, world: World) -> tuple[Value, Value]:
        torso = world.body("torso")
        return torso.point(self._spine)[1] - START_HEIGHT, torso.point_velocity(self._spine)

    def advance(self, world: World) -> Value:
        return super().advance(world) + self.root_ahead(world) - world.vars.root_ahead

    gains = gait_gains(frequency=3.0, bias=(0.0,) * 6, p=60.0, d=1.0)

    def control(self, seen: Named, gains: Named, memory: Memory) -> Value:
        """A periodic gait over a PD loop on each joint, with posture feedback from pitch and speed."""
        return self.gait(seen, gains, memory)
