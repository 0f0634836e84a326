import numpy as np

from fx2d_gym import Camera, Gain, Marker, Memory, Named, Task, Value, World, closeness
from fx2d_gym.control import pid

FALL_RATE_SQUARED = 14.7
"""3g / 2l for a rod of length l, in 1/s²."""


class CartPole(Task):
    """Swing a pole up from a cart and balance it in the middle of the rail.

    The cart, pole and force are those of Gymnasium's CartPole-v1, but the action is continuous. With
    `swing_up=False` the pole starts upright and only has to stay there.

    Actions: The cart's motor.
    Observations:
        position, velocity: Of the cart, in m and m/s.
        angle, speed: Of the pole, in rad and rad/s, anticlockwise from upright.
        cos, sin: Of that angle.
    Reward:
        upright: From 0 hanging to 0.5 upright, with the cosine of the angle, and halved at a spin of 4 rad/s.
        balanced: Up to 0.5, halved by each of 0.3 rad of lean, 4 rad/s of spin and 0.5 m from the middle.
        effort: Down to -0.05, with the square of the force.
    Start: The cart is at rest within 0.5 m of the middle. The pole is within 0.2 rad and 0.2 rad/s of hanging still,
        or of standing still without `swing_up`.
    End: Fails when the cart is 2.3 m from the middle and, without `swing_up`, when the pole leans by 0.8 rad.
    """

    dt = 0.04
    substeps = 2
    max_episode_steps = 250
    solved = 175.0
    units = {"angle": "rad", "cart": "m"}
    requirements = {}  # as in the published benchmark, only the return counts
    control_mode = "effort"
    pushed = "pole"
    camera = Camera(width=5.8)
    swing_up = True

    def reset(self, world: World) -> None:
        hinge = world.joint("hinge")
        world.joint("rail").position = world.uniform(-0.5, 0.5)
        hinge.position = world.uniform(-0.2, 0.2) + (np.pi if self.swing_up else 0.0)
        hinge.speed = world.uniform(-0.2, 0.2)

    def observe(self, world: World) -> dict[str, Value]:
        rail, hinge, pole = world.joint("rail"), world.joint("hinge"), world.body("pole")
        return {
            "position": rail.position,
            "velocity": rail.speed,
            "angle": hinge.position,
            "speed": hinge.speed,
            "cos": pole.cos,
            "sin": pole.sin,
        }

    def reward(self, world: World) -> dict[str, Value]:
        rail, hinge = world.joint("rail"), world.joint("hinge")
        steady = closeness(hinge.speed, 4.0)
        return {
            "upright": 0.25 * steady * (1 + world.body("pole").cos),
            "balanced": 0.5 * steady * closeness(hinge.position, 0.3) * closeness(rail.position, 0.5),
            "effort": -0.05 * rail.effort_share**2,
        }

    def terminated(self, world: World) -> Value:
        crashed = abs(world.joint("rail").position) > 2.3
        return crashed if self.swing_up else crashed | (abs(world.joint("hinge").position) > 0.8)

    def tracking(self, world: World) -> dict[str, tuple[Value, Value]]:
        return {"angle": (0.0, world.joint("hinge").position), "cart": (0.0, world.joint("rail").position)}

    def markers(self, world: World) -> list[Marker]:
        return [Marker((0.0, 1.12))]

    gains = {
        "pump": Gain(45.0, 0.3, 300.0),
        "surplus": Gain(-0.09, -0.5, 1.0),
        "center": Gain((10.5, 7.5), 0.03, 50.0),
        "catch": Gain(0.85, 0.2, 1.5),
        "cart_p": Gain(0.2, 0.01, 2.0),
        "cart_d": Gain(0.2, 0.01, 2.0),
        "pole_p": Gain(110.0, 10.0, 500.0),
        "pole_d": Gain(28.0, 1.0, 100.0),
    }

    def control(self, seen: Named, gains: Named, memory: Memory) -> Value:
        """Energy shaping to swing up, then a cascade: a PD on the cart asks for a lean, and a second PD holds it."""
        energy = 0.5 * seen.speed**2 / FALL_RATE_SQUARED + seen.cos - 1
        cap = self.action_ranges["rail"][1]
        pump = np.clip(gains.pump * (gains.surplus - energy) * seen.speed * seen.cos, -2 * cap, 2 * cap)
        swing = pump - gains.center[0] * seen.position - gains.center[1] * seen.velocity

        lean = pid(memory, "cart", self.dt, seen.position, gains.cart_p, d=gains.cart_d, rate=seen.velocity)
        hold = pid(memory, "pole", self.dt, lean - seen.angle, gains.pole_p, d=gains.pole_d, rate=-seen.speed)
        return np.where(abs(seen.angle) < gains.catch, hold, swing)
