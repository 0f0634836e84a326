import numpy as np

from fx2d_gym import Camera, Marker, Value, World
from fx2d_gym.envs.dm_control.suite import TARGET_COLOR, DMTask, tolerance

TARGET, TARGET_RADIUS = (0.0, 4.0), 0.2


class DMAcrobotSwingup(DMTask):
    """Swing two links up and balance them with a weak motor at the elbow, as in dm_control's acrobot-swingup.

    Actions: The motor at the elbow. Positive is clockwise.
    Observations:
        orientations: The sines of the two links' angles, clockwise from upright, then their cosines.
        velocity: Of the shoulder and the elbow, in rad/s.
    Reward:
        near: 1 with the tip within 0.2 m of its highest point, and 0.1 at a metre more.
    Start: At rest, with both joints at any angle.
    End: Never terminates.
    """

    dt = 0.01
    substeps = 2
    camera = Camera(width=6.0, center=(0.0, 2.05))

    def reset(self, world: World) -> None:
        world.joints("shoulder", "elbow").position = world.uniform(-np.pi, np.pi, 2)

    def observe(self, world: World) -> dict[str, Value]:
        upper, lower = world.body("upper_arm"), world.body("lower_arm")
        return {
            "orientations": np.stack([-upper.sin, -lower.sin, upper.cos, lower.cos]),
            "velocity": world.joints("shoulder", "elbow").speed,
        }

    def reward(self, world: World) -> dict[str, Value]:
        distance = np.linalg.norm(world.body("lower_arm").point((0.0, 1.0)) - TARGET)
        return {"near": tolerance(distance - TARGET_RADIUS, 1.0)}

    def markers(self, world: World) -> list[Marker]:
        return [Marker(TARGET, TARGET_RADIUS, color=TARGET_COLOR)]
