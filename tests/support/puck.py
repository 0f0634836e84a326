"""A 2 kg puck on a rail with no gravity, whose every motion has a closed form."""

from pathlib import Path

from fx2d_gym import Gain, Task


class Puck(Task):
    scene = Path(__file__).with_suffix(".yaml")
    dt = 0.1
    substeps = 2
    max_episode_steps = 50
    control_mode = "effort"
    requirements = {}
    gains = {"p": Gain(4.0, 1.0, 64.0), "bias": Gain(0.0, -2.0, 6.0)}

    def observe(self, world):
        return {"x": world.joint("rail").position, "speed": world.joint("rail").speed, "time": world.time}

    def reward(self, world):
        return {"force": world.joint("rail").effort, "alive": 1.0}

    def control(self, seen, gains, memory):
        return gains.p * (1 - seen.x) + gains.bias
