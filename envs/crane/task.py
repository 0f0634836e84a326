import numpy as np

from fx2d_gym import Camera, Gain, Marker, Memory, Named, Value, World, closeness
from fx2d_gym.control import pid
from fx2d_gym.envs.set_points import SetPointTask

ROPE = 1.5


class Crane(SetPointTask):
    """Carry a load on a rope from place to place, and stop it without sway.

    A 3 kg trolley carries 1 kg on 1.5 m of rope, and nothing but the trolley damps the swing. The set-point jumps
    every `hold_steps` steps. An unseen `payload`, in kg, adds to the load.

    Actions: The trolley's motor.
    Observations:
        position, velocity: Of the trolley, in m and m/s.
        sway, sway_speed: The rope's angle from the vertical, in rad and rad/s, positive with the load to the right.
        target: The set-point of the load's x, in m.
        error: The set-point less the load's x.
    Reward:
        near: Up to 0.3, halved at an error of 0.5 m.
        precise: Up to 0.7, halved by each of 0.08 m of error and 0.1 rad of sway.
        effort: Down to -0.05, with the square of the force.
    Start: At rest, with up to 0.1 rad of sway. The trolley and each set-point lie within 1.5 m of the middle.
    End: Never terminates.
    """

    dt = 0.05
    substeps = 2
    max_episode_steps = 300
    solved = 210.0
    units = {"load": "m", "sway": "rad"}
    control_mode = "effort"
    ranges = {"payload": (0.0, 2.0)}
    pushed = "load"
    camera = Camera(width=6.2, center=(0.0, -0.9))
    span = 1.5

    def reset(self, world: World) -> None:
        start, sway, load = self.draw(world), world.uniform(-0.1, 0.1), world.body("load")
        world.joint("rail").position = start
        load.position = start + ROPE * np.sin(sway), -ROPE * np.cos(sway)
        load.mass += world.drawn.payload
        super().reset(world)

    def sway(self, world: World) -> tuple[Value, Value]:
        """The rope's angle and its rate."""
        trolley, load = world.body("trolley"), world.body("load")
        (x, y), (vx, vy) = load.position - trolley.position, load.velocity - trolley.velocity
        return np.arctan2(x, -y), (x * vy - y * vx) / ROPE**2

    def observe(self, world: World) -> dict[str, Value]:
        rail, (sway, sway_speed) = world.joint("rail"), self.sway(world)
        return {
            "position": rail.position,
            "velocity": rail.speed,
            "sway": sway,
            "sway_speed": sway_speed,
            "target": world.vars.target,
            "error": world.vars.target - world.body("load").x,
        }

    def reward(self, world: World) -> dict[str, Value]:
        error = world.vars.scored - world.body("load").x
        return {
            "near": 0.3 * closeness(error, 0.5),
            "precise": 0.7 * closeness(error, 0.08) * closeness(self.sway(world)[0], 0.1),
            "effort": -0.05 * world.joint("rail").effort_share ** 2,
        }

    def tracking(self, world: World) -> dict[str, tuple[Value, Value]]:
        return {"load": (world.vars.scored, world.body("load").x)}

    def markers(self, world: World) -> list[Marker]:
        return [Marker((world.vars.target, -ROPE - 0.17), size=(0.4, 0.04))]

    gains = {
        "load_p": Gain(4.0, 0.1, 30.0),
        "load_d": Gain(2.0, -2.0, 10.0),
        "reach": Gain(3.0, 0.2, 20.0),
        "sway_p": Gain(7.5, 0.1, 60.0),
        "speed_p": Gain(25.0, 2.0, 200.0),
        "speed_i": Gain(0.3, 0.003, 300.0),
    }

    def control(self, seen: Named, gains: Named, memory: Memory) -> Value:
        """A cascade: a PD on the load and feedback of the sway ask for a trolley speed, and a PI holds that speed."""
        error = gains.reach * np.tanh(seen.error / gains.reach)
        rate = -seen.velocity - ROPE * np.cos(seen.sway) * seen.sway_speed
        speed = pid(memory, "load", self.dt, error, gains.load_p, d=gains.load_d, rate=rate) + gains.sway_p * seen.sway
        cap = self.action_ranges["rail"][1]
        return pid(memory, "speed", self.dt, speed - seen.velocity, gains.speed_p, gains.speed_i, limit=cap)
