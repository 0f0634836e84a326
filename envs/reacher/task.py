import numpy as np

from fx2d_gym import Camera, Gain, Marker, Memory, Named, Task, Value, World
from fx2d_gym.control import servo, two_link_angles

LINKS = (0.1, 0.11)
FINGERTIP = (0.05368421, 0.0)
"""In the forearm's frame."""


class Reacher(Task):
    """Bring the tip of two links to a point within a second, as in Gymnasium's Reacher-v5.

    The arm lies flat, so gravity plays no part. The first ten observations are Gymnasium's, in its order.

    Actions: The motors at the shoulder and the elbow.
    Observations:
        cos, sin: Of the shoulder's and the elbow's angle.
        goal: The point to reach, in m.
        speeds: Of the two joints, in rad/s.
        offset: The fingertip less the goal, in m.
        angles: Of the two joints, in rad.
    Reward:
        dist: Minus the distance from the fingertip to the goal, in m.
        ctrl: Minus the sum of the squared torques, as shares of the cap.
    Start: The arm is nearly still, with each joint within 0.1 rad of 0. The goal is anywhere within 0.2 m of the
        shoulder.
    End: Never terminates.
    """

    dt = 0.02
    substeps = 1
    max_episode_steps = 50
    solved = -3.75
    units = {"tip": "m"}
    control_mode = "effort"
    camera = Camera(width=0.75)

    def reset(self, world: World) -> None:
        world.motors.position = world.uniform(-0.1, 0.1, 2)
        world.motors.speed = world.uniform(-0.005, 0.005, 2)
        radius, bearing = 0.2 * np.sqrt(world.uniform(0, 1)), world.uniform(-np.pi, np.pi)
        world.vars.goal = radius * np.stack([np.cos(bearing), np.sin(bearing)])

    def fingertip(self, world: World) -> Value:
        return world.body("forearm").point(FINGERTIP)

    def observe(self, world: World) -> dict[str, Value]:
        joints = world.motors
        return {
            "cos": np.cos(joints.position),
            "sin": np.sin(joints.position),
            "goal": world.vars.goal,
            "speeds": joints.speed,
            "offset": self.fingertip(world) - world.vars.goal,
            "angles": joints.position,
        }

    def reward(self, world: World) -> dict[str, Value]:
        return {
            "dist": -np.linalg.norm(self.fingertip(world) - world.vars.goal),
            "ctrl": -np.sum(world.motors.effort_share**2),
        }

    def tracking(self, world: World) -> dict[str, tuple[Value, Value]]:
        return {"tip": (world.vars.goal, self.fingertip(world))}

    def markers(self, world: World) -> list[Marker]:
        return [Marker(world.vars.goal, radius=0.009)]

    controller_modes = ("position", "velocity", "effort")
    gains = {
        "p": Gain((70.0, 90.0), 1.0, 1000.0),
        "i": Gain(0.1, 0.001, 100.0),
        "d": Gain((12.0, 12.0), 0.2, 100.0),
        "reach": Gain((2.0, 1.2), 0.1, 6.0),
    }

    def control(self, seen: Named, gains: Named, memory: Memory) -> Value:
        """Inverse kinematics with the elbow on the nearer side, then a PID on each joint with a speed limit."""
        pose = np.stack(two_link_angles(seen.goal, *LINKS, bend=np.where(seen.goal[1] < 0, -1.0, 1.0)))
        target = seen.angles + gains.reach * np.tanh((pose - seen.angles) / gains.reach)
        return servo(self, memory, target, seen.angles, seen.speeds, gains.p, gains.i, gains.d)
