import numpy as np

from fx2d_gym import Camera, Gain, Marker, Memory, Named, Range, Task, Value, World
from fx2d_gym.control import oscillator, servo, two_link_angles
from fx2d_gym.envs.ground import shape_ground

THIGH, SHIN = 0.35, 0.6
STANCE = {"front": (0.42, -0.42), "fore": (0.2, -0.42), "hind": (-0.2, -0.42), "rear": (-0.42, -0.42)}
"""Where each foot stands, from its hip, when its joints are at 0."""
STRIDE, LIFT = 0.25, 0.16
LOOK_AHEAD = np.linspace(-0.75, 1.5, 10)


def joint_angles(offsets: Value) -> Value:
    """The hip and knee angles that move each foot by its (x, y) from its stance, knees outward."""
    angles = []
    for stance, offset in zip(STANCE.values(), offsets.reshape(-1, 2), strict=True):
        side = np.sign(stance[0])
        mirror = np.array([side, 1.0])
        moved, still = (two_link_angles(mirror * (shift + stance), THIGH, SHIN, -1) for shift in (offset, np.zeros(2)))
        angles.append(side * (np.stack(moved) - np.stack(still)))
    return np.concatenate(angles)


class Spider(Task):
    """Walk over rough ground at a steady speed on four legs, and keep the body level.

    The spider weighs 7.6 kg and should hold `speed`, 1.5 m/s. Each episode has new ground: swells of 0.2 m and bumps
    of 0.06 m, times `roughness`, which is drawn from 0.5 to 1.

    Actions: The hip and knee of each leg, front to rear. With `foot_targets=True` they are each foot's x and y in
        the body's frame, within 0.25 and 0.16 m of its stance, which the joints follow in position mode.
    Observations:
        pitch, pitch_rate: Of the body, in rad and rad/s. Positive is nose down.
        velocity: Of the body, in m/s.
        angles, speeds: Of the joints, in rad and rad/s.
        touching: 1 for each foot that is on the ground.
        ground: Its height less the body's, in m, at ten points from 0.75 m behind to 1.5 m ahead.
    Reward:
        speed: 1 at the wanted speed, falling in a straight line to 0 at rest and at twice that speed.
        level: -0.5 times the squared pitch.
        effort: -0.05 times the sum of squared efforts, each as a share of its cap.
    Start: Standing on a flat metre, with each joint off by up to 0.05 rad.
    End: The body's centre comes within 0.15 m of the ground, or it pitches by 0.8 rad.
    """

    dt = 0.02
    substeps = 1
    max_episode_steps = 500
    solved = 350.0
    units = {"speed": "m/s", "pitch": "rad"}
    control_mode = "position"
    ranges = {"roughness": (0.5, 1.0)}
    camera = Camera(width=3.6, center=(0.4, 0.1), follow="body", follow_y=True)
    speed = 1.5
    foot_targets = False

    def actions(self, motors: dict[str, Range]) -> dict[str, Range]:
        if not self.foot_targets:
            return motors
        if set(self.modes.values()) != {"position"}:
            raise ValueError("foot_targets=True needs control_mode='position'")
        return {f"{leg}_{axis}": (-span, span) for leg in STANCE for axis, span in (("x", STRIDE), ("y", LIFT))}

    def act(self, world: World, command: Named) -> None:
        world.motors.target = joint_angles(command.vector) if self.foot_targets else command.vector

    def reset(self, world: World) -> None:
        roughness = world.drawn.roughness
        shape_ground(world, {5.0: 0.2 * roughness}, jitter=0.06 * roughness, level=1.0)
        world.motors.position = world.uniform(-0.05, 0.05, 8)

    def observe(self, world: World) -> dict[str, Value]:
        body, ground = world.body("body"), world.terrain("ground")
        return {
            "pitch": -body.angle,
            "velocity": body.velocity,
            "pitch_rate": -body.spin,
            "angles": world.motors.position,
            "speeds": world.motors.speed,
            "touching": np.stack([world.body(f"{leg}_shin").touching() for leg in STANCE]),
            "ground": ground.height_at(body.x + LOOK_AHEAD) - body.y,
        }

    def reward(self, world: World) -> dict[str, Value]:
        body = world.body("body")
        return {
            "speed": 1.0 - abs(body.displacement[0] / (self.dt * self.speed) - 1.0),
            "level": -0.5 * body.angle**2,
            "effort": -0.05 * np.sum(world.motors.effort_share**2),
        }

    def terminated(self, world: World) -> Value:
        body = world.body("body")
        return (body.y - world.terrain("ground").height_at(body.x) < 0.15) | (abs(body.angle) > 0.8)

    def tracking(self, world: World) -> dict[str, tuple[Value, Value]]:
        return {"speed": (self.speed, world.body("body").vx)}

    def markers(self, world: World) -> list[Marker]:
        places = world.body("body").x + LOOK_AHEAD
        return [Marker(np.stack([x, world.terrain("ground").height_at(x)]), radius=0.02) for x in places]

    controller_modes = ("position", "velocity", "effort")
    gains = {
        "frequency": Gain(1.5, 0.5, 4.0),
        "stride": Gain(0.16, 0.05, 0.4),
        "lift": Gain(0.2, 0.03, 0.4),
        "shift": Gain((0.0, 0.02), -0.2, 0.2),
        "lags": Gain((0.5, 0.0, 0.5), -0.25, 0.75),
        "pace": Gain(0.0, -0.2, 0.2),
        "lean": Gain(0.0, -1.0, 1.0),
        "p": Gain(80.0, 10.0, 400.0),
        "d": Gain(2.0, 0.2, 20.0),
        "lead": Gain(0.5, -1.0, 3.0),
    }

    def control(self, seen: Named, gains: Named, memory: Memory) -> Value:
        """A periodic gait of the feet, through inverse kinematics and joint PD loops, with speed and pitch feedback."""
        phase = oscillator(memory, "phase", self.dt, gains.frequency) - 2 * np.pi * np.hstack([0.0, gains.lags])
        stride = gains.stride + gains.pace * (self.speed - seen.velocity[0])
        righting = gains.lean * seen.pitch * np.array([x for x, _ in STANCE.values()])
        path = np.stack([-stride * np.cos(phase), gains.lift * np.maximum(np.sin(phase), 0.0) - righting], 1)
        offsets = (path + gains.shift).ravel()
        if self.foot_targets:
            return offsets
        target = joint_angles(offsets)
        rate = gains.lead * (target - memory.get("target", target)) / self.dt
        memory["target"] = target
        return servo(self, memory, target, seen.angles, seen.speeds, gains.p, d=gains.d, target_speed=rate)
