import numpy as np

from fx2d_gym import Camera, Value, World
from fx2d_gym.envs.dm_control.suite import DMTask

HEIGHT = 0.7
RUN_SPEED = 10.0
START = np.array(
    [
        [-0.1008, 0.0054, 0.0088, -0.0004, -0.0005, -0.0002],
        [0.0342, -0.0042, -0.0060, 0.0001, -0.0001, 0.0015],
        [-0.0347, -0.0138, -0.0270, 0.0016, -0.0035, -0.0037],
        [0.0073, -0.0128, -0.0240, 0.0012, -0.0032, -0.0018],
        [-0.0701, -0.0099, -0.0214, 0.0015, -0.0023, -0.0053],
        [0.0010, 0.0063, 0.0099, 0.0003, -0.0093, 0.0006],
        [-0.0469, 0.0225, 0.0353, -0.0015, 0.0036, -0.0037],
        [-0.0345, 0.0244, 0.0370, -0.0017, 0.0042, -0.0051],
        [0.0182, -0.0245, 0.0135, -0.0032, 0.0003, 0.0000],
        [0.0016, -0.0077, 0.0042, 0.0023, 0.0002, 0.0003],
        [-0.0078, 0.0169, -0.0070, -0.0004, 0.0010, 0.0004],
        [0.0276, -0.0296, 0.0189, -0.0028, 0.0003, 0.0000],
        [0.0173, -0.0117, 0.0094, -0.0033, 0.0003, -0.0011],
        [0.0331, -0.0454, 0.0257, -0.0014, -0.0002, 0.0011],
        [0.0098, -0.0180, -0.0026, -0.0221, -0.0014, 0.0002],
        [0.0137, -0.0471, 0.0260, 0.0153, -0.0002, 0.0009],
        [0.0232, -0.0596, 0.0361, 0.0221, -0.0007, -0.0022],
    ]
)
"""For each observation: its mean at the original's start, then its part in five principal components."""


class DMCheetahRun(DMTask):
    """Run on two sprung legs, as in dm_control's cheetah-run.

    Actions: The thigh, shin and foot of the back leg, then of the front one. Positive is clockwise.
    Observations:
        position: The height of the spine's middle in m above 0.7, then the pitch and the joints in rad, clockwise.
        velocity: The x and y of the spine's middle in m/s, then the pitch and the joints in rad/s.
    Reward:
        run: The forward speed of the centre of mass, as a share of 10 m/s, from 0 to 1.
    Start: Standing, and rocking slightly. The original drops a random pose and waits for 2 s. This draws from a normal
        distribution with the mean and covariance of the result.
    End: Never terminates.
    """

    dt = 0.01
    substeps = 1
    camera = Camera(width=3.2, center=(0.0, 0.8), follow="torso")

    def reset(self, world: World) -> None:
        torso, start = world.body("torso"), START[:, 0] + START[:, 1:] @ world.normal(size=5)
        position, velocity = start[:8], start[8:]
        torso.y, torso.angle, torso.spin = HEIGHT + position[0], -position[1], -velocity[2]
        torso.velocity += velocity[:2] - torso.point_velocity((0.0, 0.0))
        world.motors.position, world.motors.speed = position[2:], velocity[3:]

    def observe(self, world: World) -> dict[str, Value]:
        return self.planar_state(world, HEIGHT)

    def reward(self, world: World) -> dict[str, Value]:
        return {"run": self.pace(world, RUN_SPEED)}
