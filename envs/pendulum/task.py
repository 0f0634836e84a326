import numpy as np

from fx2d_gym import Camera, Gain, Memory, Named, Task, Value, World
from fx2d_gym.control import pid


class Pendulum(Task):
    """Swing a pendulum up and hold it there, with a motor too weak to lift it directly.

    The rod, torque cap, step and reward weights are those of Gymnasium's Pendulum-v1. Unlike Pendulum-v1, it does
    not clip its speed at 8 rad/s, it also observes the angle, and it scores the state after a step, not before.

    Actions: The motor at the hinge.
    Observations:
        cos, sin: Of the angle.
        speed: In rad/s.
        angle: In rad, anticlockwise from upright, within ±π.
    Reward:
        upright: Minus the square of the angle.
        still: -0.1 times the square of the speed.
        effort: Down to -0.004, with the square of the torque.
    Start: At any angle, turning at up to 1 rad/s. As in Pendulum-v1, `reset(options={"x_init": a, "y_init": v})`
        starts one episode within ±a rad of upright and ±v rad/s.
    End: Never terminates.
    """

    dt = 0.05
    substeps = 4
    max_episode_steps = 200
    solved = -200.0
    units = {"angle": "rad"}
    requirements = {}  # as in the published benchmark, only the return counts
    control_mode = "effort"
    reset_options = {"x_init": np.pi, "y_init": 1.0}
    camera = Camera(width=3.2)
    gains = {
        "pump": Gain(1.0, 0.05, 100.0),
        "surplus": Gain(0.0, -2.0, 2.0),
        "catch_angle": Gain(0.5, 0.1, 1.5),
        "p": Gain(15.0, 5.0, 150.0),
        "d": Gain(3.0, 0.3, 20.0),
    }

    def reset(self, world: World) -> None:
        hinge, options = world.joint("hinge"), world.options
        hinge.position = world.uniform(-options.x_init, options.x_init)
        hinge.speed = world.uniform(-options.y_init, options.y_init)

    def observe(self, world: World) -> dict[str, Value]:
        rod, hinge = world.body("rod"), world.joint("hinge")
        return {"cos": rod.cos, "sin": rod.sin, "speed": hinge.speed, "angle": hinge.position}

    def reward(self, world: World) -> dict[str, Value]:
        hinge = world.joint("hinge")
        return {
            "upright": -(hinge.position**2),
            "still": -0.1 * hinge.speed**2,
            "effort": -0.004 * hinge.effort_share**2,
        }

    def tracking(self, world: World) -> dict[str, tuple[Value, Value]]:
        return {"angle": (0.0, world.joint("hinge").position)}

    def control(self, seen: Named, gains: Named, memory: Memory) -> Value:
        """Energy shaping to swing up, and a PD controller to catch and balance."""
        # Zero at rest on top: the rod's inertia about the hinge is 1/3, and its weight's moment 5.
        energy = seen.speed**2 / 6 + 5 * (seen.cos - 1)
        swing = gains.pump * (gains.surplus - energy) * np.sign(seen.speed)
        balance = pid(memory, "balance", self.dt, -seen.angle, gains.p, d=gains.d, rate=-seen.speed)
        return np.where(abs(seen.angle) < gains.catch_angle, balance, swing)
