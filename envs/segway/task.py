import numpy as np

from fx2d_gym import Camera, Gain, Marker, Memory, Named, Value, World, closeness
from fx2d_gym.control import pid
from fx2d_gym.envs.set_points import SetPointTask


class Segway(SetPointTask):
    """Balance on one axle and drive at the speed asked for, with a parcel on a sprung mount.

    A 10 kg frame stands on a wheel of radius 0.2 m, which can slip. The 2 kg parcel on top gives both sideways and
    downwards. The set-point jumps every `hold_steps` steps. An unseen `payload`, in kg, adds to the parcel.

    Actions: The motor between the wheel and the frame. Positive drives to the right.
    Observations:
        lean, lean_speed: Of the frame, in rad and rad/s, positive to the right.
        axle, axle_speed: The motor's angle, within ±π, and its speed in rad/s.
        mount, mount_speed: The parcel's travel across and along the frame, in m and m/s.
        velocity: Of the axle over the ground, in m/s.
        target: The set-point of that velocity.
        error: The set-point less the velocity.
    Reward:
        near: Up to 0.5, halved at an error of 1 m/s.
        precise: Up to 0.5, halved by each of 0.1 m/s of error and 0.15 rad of lean.
        effort: Down to -0.1, with the square of the torque.
    Start: At rest, leaning by up to 0.1 rad. Each set-point is up to 1.5 m/s either way.
    End: Fails when the frame leans by 0.8 rad.
    """

    dt = 0.025
    substeps = 3
    max_episode_steps = 360
    solved = 252.0
    units = {"velocity": "m/s", "lean": "rad"}
    control_mode = "effort"
    control_modes = ("velocity", "effort")
    ranges = {"payload": (0.0, 2.0)}
    pushed = "frame"
    camera = Camera(width=3.0, center=(0.0, 0.65), follow="wheel")
    span = 1.5
    hold_steps = 120

    def reset(self, world: World) -> None:
        world.joint("axle").position = world.uniform(-0.1, 0.1)
        world.body("parcel").mass += world.drawn.payload
        super().reset(world)

    def observe(self, world: World) -> dict[str, Value]:
        frame, wheel, axle = world.body("frame"), world.body("wheel"), world.joint("axle")
        mount = [world.joint("mount", axis) for axis in "xy"]
        return {
            "lean": -frame.angle,
            "lean_speed": -frame.spin,
            "axle": axle.position,
            "axle_speed": axle.speed,
            "mount": np.stack([axis.position for axis in mount]),
            "mount_speed": np.stack([axis.speed for axis in mount]),
            "velocity": wheel.vx,
            "target": world.vars.target,
            "error": world.vars.target - wheel.vx,
        }

    def reward(self, world: World) -> dict[str, Value]:
        error = world.vars.scored - world.body("wheel").vx
        return {
            "near": 0.5 * closeness(error, 1.0),
            "precise": 0.5 * closeness(error, 0.1) * closeness(world.body("frame").angle, 0.15),
            "effort": -0.1 * world.joint("axle").effort_share ** 2,
        }

    def terminated(self, world: World) -> Value:
        return abs(world.body("frame").angle) > 0.8

    def tracking(self, world: World) -> dict[str, tuple[Value, Value]]:
        return {"velocity": (world.vars.scored, world.body("wheel").vx)}

    def markers(self, world: World) -> list[Marker]:
        """Where the set-point would take the axle in 0.7 s."""
        return [Marker((world.body("wheel").x + 0.7 * world.vars.target, 0.2), radius=0.04)]

    gains = {
        "speed_p": Gain(0.3, 0.01, 3.0),
        "speed_i": Gain(0.001, 1e-05, 1.0),
        "lean": Gain(0.6, 0.05, 3.0),
        "lean_p": Gain(160.0, 10.0, 1500.0),
        "lean_d": Gain(40.0, 3.0, 300.0),
        "mount_p": Gain(100.0, -500.0, 800.0),
        "mount_d": Gain(25.0, -50.0, 100.0),
    }

    def control(self, seen: Named, gains: Named, memory: Memory) -> Value:
        """A cascade: a PI on the speed asks for a lean, and a PD holds it, with feedback of the parcel's travel."""
        lean = pid(memory, "speed", self.dt, seen.error, gains.speed_p, gains.speed_i, limit=gains.lean)
        hold = pid(memory, "lean", self.dt, seen.lean - lean, gains.lean_p, d=gains.lean_d, rate=seen.lean_speed)
        return hold + gains.mount_p * seen.mount[0] + gains.mount_d * seen.mount_speed[0]
