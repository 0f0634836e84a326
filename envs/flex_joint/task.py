import numpy as np

from fx2d_gym import Camera, Gain, Marker, Memory, Named, Value, World, closeness
from fx2d_gym.control import pid
from fx2d_gym.envs.set_points import SetPointTask


class FlexJoint(SetPointTask):
    """Point an arm that its motor drives only through springs, without letting it ring.

    The motor turns a hub, and two springs join the hub to a 0.6 m arm with a load welded to its tip. The pair rings
    at about 1.4 Hz with almost no damping. The set-point jumps every `hold_steps` steps. An unseen `payload`, in kg,
    adds to the load.

    Actions: The hub's motor.
    Observations:
        hub, hub_speed: The hub's angle, in rad and rad/s.
        flex, flex_speed: The arm's angle from the hub, in rad and rad/s.
        target: The set-point of the arm's whole angle, in rad.
        error: The set-point less that angle.
    Reward:
        near: Up to 0.3, halved at an error of 0.3 rad.
        precise: Up to 0.7, halved at an error of 0.04 rad.
        effort: Down to -0.05, with the square of the torque.
    Start: At rest with the springs relaxed. The angle and each set-point lie within 0.8 rad of 0.
    End: Never terminates.
    """

    dt = 0.025
    substeps = 2
    max_episode_steps = 300
    solved = 210.0
    units = {"angle": "rad", "flex": "rad"}
    control_mode = "effort"
    ranges = {"payload": (0.0, 0.2)}
    pushed = "load"
    camera = Camera(width=1.8, center=(0.25, 0.0))
    span = 0.8

    def reset(self, world: World) -> None:
        world.joint("motor").position = self.draw(world)
        world.body("load").mass += world.drawn.payload
        super().reset(world)

    def observe(self, world: World) -> dict[str, Value]:
        motor, flex = world.joint("motor"), world.joint("flex")
        return {
            "hub": motor.position,
            "hub_speed": motor.speed,
            "flex": flex.position,
            "flex_speed": flex.speed,
            "target": world.vars.target,
            "error": world.vars.target - world.body("arm").angle,
        }

    def reward(self, world: World) -> dict[str, Value]:
        error = world.vars.scored - world.body("arm").angle
        return {
            "near": 0.3 * closeness(error, 0.3),
            "precise": 0.7 * closeness(error, 0.04),
            "effort": -0.05 * world.joint("motor").effort_share ** 2,
        }

    def tracking(self, world: World) -> dict[str, tuple[Value, Value]]:
        return {"angle": (world.vars.scored, world.body("arm").angle)}

    def markers(self, world: World) -> list[Marker]:
        return [Marker(0.7 * np.stack([np.cos(world.vars.target), np.sin(world.vars.target)]), radius=0.025)]

    gains = {
        "p": Gain(28.0, 0.5, 300.0),
        "i": Gain(0.1, 0.001, 100.0),
        "d": Gain(7.5, 0.1, 60.0),
        "flex_p": Gain(14.0, 0.1, 300.0),
        "flex_d": Gain(1.2, 0.02, 20.0),
        "reach": Gain(1.4, 0.1, 10.0),
    }

    def control(self, seen: Named, gains: Named, memory: Memory) -> Value:
        """PID on the arm's angle with a limited approach speed, plus feedback of the flex to damp the ringing."""
        error = gains.reach * np.tanh(seen.error / gains.reach)
        damping = gains.flex_p * seen.flex + gains.flex_d * seen.flex_speed
        rate, cap = -seen.hub_speed - seen.flex_speed, self.action_ranges["motor"][1]
        return pid(memory, "arm", self.dt, error, gains.p, gains.i, gains.d, rate=rate, feed_forward=damping, limit=cap)
