import numpy as np

from fx2d_gym import Camera, Gain, Marker, Memory, Named, Task, Value, World

TIP = (0.0, -0.5)


class Acrobot(Task):
    """Swing the tip of two hanging links above a line, with a weak motor at the elbow alone.

    The links are those of Gymnasium's Acrobot-v1, each 1 m long. The torque is continuous, and the line is
    `goal_height` m above the shoulder.

    Actions: The elbow's motor.
    Observations:
        angles, speeds: Of the shoulder and the elbow, in rad and rad/s. Both angles are 0 when it hangs straight.
        cos, sin: Of those angles.
    Reward:
        time: -0.5 for each step.
        height: From -0.5 hanging to 0 with the tip on the line.
        effort: Down to -0.05, with the square of the torque.
    Start: Each angle and speed is within 0.1 of 0.
    End: Succeeds when the tip is above the line.
    """

    dt = 0.1
    substeps = 4
    max_episode_steps = 300
    solved = -100.0
    units = {"angles": "rad"}
    ends_in_success = True
    requirements = {}  # as in the published benchmark, only the return counts
    control_mode = "effort"
    camera = Camera(width=6.0)
    goal_height = 1.5

    def reset(self, world: World) -> None:
        joints = world.joints("shoulder", "elbow")
        joints.position = world.uniform(-0.1, 0.1, 2)
        joints.speed = world.uniform(-0.1, 0.1, 2)

    def observe(self, world: World) -> dict[str, Value]:
        joints = world.joints("shoulder", "elbow")
        angles = joints.position
        return {"angles": angles, "speeds": joints.speed, "cos": np.cos(angles), "sin": np.sin(angles)}

    def shortfall(self, world: World) -> Value:
        return self.goal_height - world.body("lower").point(TIP)[1]

    def reward(self, world: World) -> dict[str, Value]:
        return {
            "time": -0.5,
            "height": -0.5 * np.maximum(self.shortfall(world), 0) / (self.goal_height + 2),
            "effort": -0.05 * world.joint("elbow").effort_share ** 2,
        }

    def terminated(self, world: World) -> Value:
        return self.shortfall(world) < 0

    def markers(self, world: World) -> list[Marker]:
        return [Marker((0.0, self.goal_height), size=(4.0, 0.03))]

    gains = {
        "pump": Gain(50.0, 1.0, 10000.0),
        "energy": Gain(47.0, 25.0, 100.0),
        "swing": Gain(-0.35, -1.5, 1.5),
        "lean": Gain(1.7, -1.0, 5.0),
        "bend": Gain(0.6, -2.0, 3.0),
    }

    def control(self, seen: Named, gains: Named, memory: Memory) -> Value:
        """Energy shaping, plus feedback that keeps the elbow in time with the shoulder's swing."""
        (shoulder, elbow), (upper, bending) = seen.angles, seen.speeds
        lower = upper + bending
        kinetic = 1.125 * upper**2 + 0.625 * lower**2 + 0.5 * seen.cos[1] * upper * lower
        energy = kinetic + 14.7 * (1 - seen.cos[0]) + 4.9 * (1 - np.cos(shoulder + elbow))
        timing = gains.swing * upper + gains.lean * seen.sin[0] + gains.bend * seen.sin[1]
        return gains.pump * ((1 - energy / gains.energy) * bending + timing)
