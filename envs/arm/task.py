import numpy as np

from fx2d_gym import Camera, Gain, Marker, Memory, Named, Task, Value, World, closeness
from fx2d_gym.control import servo, two_link_angles

LENGTHS = np.array([0.5, 0.4, 0.3])
CARRIED = np.array([2.25, 1.0, 0.5])
"""The mass that weighs on the far end of each link, without the payload."""


class Arm(Task):
    """Follow a moving point with the tip of three links, under gravity and with an unknown payload.

    The links are 0.5, 0.4 and 0.3 m long. An unseen `payload`, in kg, adds to the 0.5 kg at the tip.

    Actions: The motors at the three joints.
    Observations:
        angles, speeds: Of the joints, in rad and rad/s.
        goal, goal_velocity: Of the point to follow, in m and m/s.
        error: The goal less the tip, in m.
    Reward:
        near: Up to 0.3, halved at 0.3 m from the goal.
        precise: Up to 0.7, halved at 0.05 m from the goal.
        effort: Down to -0.02 for each motor, with the square of its torque.
    Start: At rest, with each joint within 0.3 rad of a bent pose. The goal follows a Lissajous curve with a random
        centre, size, rate and phase.
    End: Never terminates.
    """

    dt = 0.02
    substeps = 3
    max_episode_steps = 250
    solved = 175.0
    units = {"tip": "m"}
    control_mode = "effort"
    ranges = {"payload": (0.0, 1.0)}
    pushed = "hand"
    camera = Camera(width=3.2, center=(0.4, 0.0))
    controller_modes = ("position", "velocity")
    gains = {
        "p": Gain((150.0, 75.0, 25.0), 5.0, 3000.0),
        "i": Gain((200.0, 100.0, 50.0), 1.0, 10000.0),
        "d": Gain((10.0, 4.0, 1.5), 0.2, 100.0),
        "payload": Gain(0.5, 0.0, 1.5),
        "wrist": Gain(0.7, 0.0, 1.5),
    }

    def reset(self, world: World) -> None:
        world.motors.position = world.uniform(-0.3, 0.3, 3) + np.array([-0.8, 1.0, 0.7])
        world.body("hand").mass += world.drawn.payload
        world.vars.center = world.uniform((0.6, -0.2), (0.8, 0.2))
        world.vars.reach = world.uniform(0.1, (0.2, 0.3))
        world.vars.rate = world.uniform(0.8, 2.5, 2)
        world.vars.phase = world.uniform(-np.pi, np.pi, 2)

    def goal(self, world: World) -> tuple[Value, Value]:
        """The position and velocity of a point on a Lissajous curve."""
        path = world.vars
        phase = path.phase + path.rate * world.time
        return path.center + path.reach * np.sin(phase), path.reach * path.rate * np.cos(phase)

    def observe(self, world: World) -> dict[str, Value]:
        goal, goal_velocity = self.goal(world)
        return {
            "angles": world.motors.position,
            "speeds": world.motors.speed,
            "goal": goal,
            "goal_velocity": goal_velocity,
            "error": goal - world.body("hand").position,
        }

    def reward(self, world: World) -> dict[str, Value]:
        distance = np.linalg.norm(self.goal(world)[0] - world.body("hand").position)
        return {
            "near": 0.3 * closeness(distance, 0.3),
            "precise": 0.7 * closeness(distance, 0.05),
            "effort": -0.02 * np.sum(world.motors.effort_share**2),
        }

    def tracking(self, world: World) -> dict[str, tuple[Value, Value]]:
        return {"tip": (self.goal(world)[0], world.body("hand").position)}

    def markers(self, world: World) -> list[Marker]:
        return [Marker(self.goal(world)[0], radius=0.04)]

    def control(self, seen: Named, gains: Named, memory: Memory) -> Value:
        """Inverse kinematics, then a PID on each joint with speed feed-forward and gravity compensation."""
        # Holding the wrist at one angle leaves two links.
        x, y = LENGTHS[1] + LENGTHS[2] * np.cos(gains.wrist), LENGTHS[2] * np.sin(gains.wrist)

        def angles(point: Value) -> Value:
            shoulder, elbow = two_link_angles(point, LENGTHS[0], np.hypot(x, y))
            return np.stack([shoulder, elbow - np.arctan2(y, x), gains.wrist])

        target = angles(seen.goal)
        speed = (angles(seen.goal + self.dt * seen.goal_velocity) - target) / self.dt
        moments = 9.81 * (CARRIED + gains.payload) * LENGTHS * np.cos(np.cumsum(seen.angles))
        gravity = np.cumsum(moments[::-1])[::-1]
        pid = gains.p, gains.i, gains.d
        return servo(self, memory, target, seen.angles, seen.speeds, *pid, target_speed=speed, feed_forward=gravity)
