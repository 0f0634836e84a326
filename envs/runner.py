"""What Hopper, Walker2d and HalfCheetah share: Gymnasium's v5 start, observations and reward, and a gait."""

import numpy as np

from fx2d_gym import Camera, Gain, Memory, Named, Range, Task, Value, World
from fx2d_gym.control import oscillator, servo


def gait_gains(frequency: float, bias: tuple[float, ...], p: float, d: float) -> dict[str, Gain]:
    """Starting values for `Runner.gait`, with as many joints as `bias` has."""
    count = len(bias)
    spans = {"sine": 1.5, "cosine": 1.5, "lean": 3.0, "sway": 0.5, "pace": 0.3}
    return {
        "frequency": Gain(frequency, 0.5, 8.0),
        "bias": Gain(bias, -1.5, 1.5),
        **{name: Gain((0.0,) * count, -span, span) for name, span in spans.items()},
        "p": Gain((p,) * count, p / 10, p * 10),
        "d": Gain((d,) * count, d / 30, d * 10),
    }


class Runner(Task):
    requirements = {}  # as in the published benchmark, only the return counts
    control_mode = "effort"
    controller_modes = ("position", "velocity", "effort")
    camera = Camera(width=3.2, center=(0.0, 0.9), follow="torso")
    units = {"velocity": "m/s", "pitch": "rad"}
    reset_noise = 0.005
    ctrl_cost = 0.001
    speed_clip = 10.0

    def actions(self, motors: dict[str, Range]) -> dict[str, Range]:
        """A knee or hip that bends only one way gets a range about 0 in position mode, so that action 0 stands."""
        folding = [name for name, (_, high) in motors.items() if self.modes[name] == "position" and high == 0.0]
        return motors | dict.fromkeys(folding, (-1.0, 1.0))

    def reset(self, world: World) -> None:
        torso, noise, count = world.body("torso"), self.reset_noise, len(self.modes)
        torso.position += world.uniform(-noise, noise, 2)
        torso.angle += world.uniform(-noise, noise)
        torso.velocity = world.uniform(-noise, noise, 2)
        torso.spin = world.uniform(-noise, noise)
        world.motors.position += world.uniform(-noise, noise, count)
        world.motors.speed = world.uniform(-noise, noise, count)

    def root(self, world: World) -> tuple[Value, Value]:
        """The height and velocity that are observed."""
        return world.body("torso").y, world.body("torso").velocity

    def advance(self, world: World) -> Value:
        return world.body("torso").displacement[0]

    def observe(self, world: World) -> dict[str, Value]:
        # Pitch is positive when leaning forward, which is clockwise.
        torso, (height, velocity) = world.body("torso"), self.root(world)
        rates = {"velocity": velocity, "pitch_rate": -torso.spin, "speeds": world.motors.speed}
        clipped = {name: np.clip(rate, -self.speed_clip, self.speed_clip) for name, rate in rates.items()}
        return {"height": height, "pitch": -torso.angle, "angles": world.motors.position, **clipped}

    def reward(self, world: World) -> dict[str, Value]:
        return {
            "forward": self.advance(world) / self.dt,
            "ctrl": -self.ctrl_cost * np.sum(world.motors.effort_share**2),
        }

    def gait(self, seen: Named, gains: Named, memory: Memory, lags: tuple[float, ...] = (0.0,)) -> Value:
        """Sine waves for the joints' PD loops. Each lag repeats the gains for one more leg, that much later."""
        phase = oscillator(memory, "phase", self.dt, gains.frequency)
        posture = gains.bias + gains.lean * seen.pitch + gains.sway * seen.pitch_rate + gains.pace * seen.velocity[0]
        waves = [gains.sine * np.sin(phase - lag) + gains.cosine * np.cos(phase - lag) for lag in lags]
        target = np.concatenate([posture + wave for wave in waves])
        p, d = (np.concatenate([gain] * len(lags)) for gain in (gains.p, gains.d))
        return servo(self, memory, target, seen.angles, seen.speeds, p, d=d)
