"""Tasks at scales far from the suite's. Each has a PD controller to measure an agent against."""

import numpy as np
import yaml

from fx2d_gym import Task


def _rail(mass, travel, force):
    joint = {"type": "prismatic", "parent": "world", "child": "load", "max_effort": force}
    return {
        "scene": {"gravity": [0, 0]},
        "entities": {"load": {"physics": {"mass": mass}, "visual": {"geometry": {"circle": 0.1}}}},
        "joints": {"rail": joint | {"position_min": -travel, "position_max": travel}},
    }


class Lens(Task):
    """A 2 g lens is focused within 100 µm, at 10 kHz. Observations are about 1e-5, and rewards 1e-9."""

    dt, substeps, max_episode_steps, control_mode = 1e-4, 1, 120, "effort"
    motors = ("rail",)
    layout = _rail(0.002, 1.0, 0.05)

    def reset(self, world):
        world.motors.position = world.uniform(-1e-4, 1e-4, 1)

    def reward(self, world):
        return -(world.joint("rail").position ** 2)

    def control(self, seen, gains, memory):
        return -0.002 * (1500**2 * seen.rail_position + 2 * 1500 * seen.rail_speed)


class Barge(Task):
    """A 500 t barge docks from 300 m, in steps of 5 s. It sees its place on a chart, and earns about 1e5 a step."""

    dt, substeps, max_episode_steps, control_mode = 5.0, 5, 100, "effort"
    motors = ("rail",)
    layout = _rail(5e5, 5e4, 2e4)

    def reset(self, world):
        world.motors.position = world.uniform(-300, 300, 1)

    def observe(self, world):
        rail = world.joint("rail")
        return {"easting": 4e5 + rail.position, "speed": rail.speed, "draught": 3.0}

    def reward(self, world):
        return {"fee": 1e5, "distance": -10 * abs(world.joint("rail").position)}

    def control(self, seen, gains, memory):
        return -5e5 * (0.03**2 * (seen.easting - 4e5) + 2 * 0.03 * seen.speed)


class Pole(Task):
    """A pole is balanced at 1 kHz for 5,000 steps. It is seen in encoder counts, and only survival pays."""

    dt, substeps, max_episode_steps, control_mode = 1e-3, 1, 5000, "effort"
    motors = ("rail",)
    layout = {
        "entities": {
            "cart": {"physics": {"mass": 1}, "visual": {"geometry": {"rectangle": [0.3, 0.1]}}},
            "pole": {
                "pose": [0, 0.25, 0],
                "physics": {"mass": 0.1},
                "visual": {"geometry": {"rectangle": [0.02, 0.5]}},
            },
        },
        "joints": {
            "rail": {"type": "prismatic", "parent": "world", "child": "cart", "max_effort": 20},
            "hinge": {"type": "revolute", "parent": "cart", "child": "pole", "anchor": [0, 0]},
        },
    }

    def reset(self, world):
        world.joint("hinge").position = world.uniform(-0.1, 0.1)

    def observe(self, world):
        joints = world.joints("rail", "hinge")
        return {"counts": 2e4 * joints.position, "speeds": 1e-3 * joints.speed}

    def reward(self, world):
        return 0.001

    def terminated(self, world):
        return (abs(world.joint("hinge").position) > 0.3) | (abs(world.joint("rail").position) > 1)

    def control(self, seen, gains, memory):
        return np.array([3.0, -40.0]) @ seen.counts / 2e4 + np.array([5.0, -6.0]) @ seen.speeds / 1e-3


class Gantry(Task):
    """A 20 t bridge and a 5 g probe reach their goals in 15 steps. Each cost counts alike, in units far apart."""

    dt, substeps, max_episode_steps, control_mode = 1.0, 2, 15, "effort"
    motors = ("rail", "probe")
    layout = _rail(2e4, 1e3, 1e5)
    layout["entities"]["tip"] = {"physics": {"mass": 0.005}, "visual": {"geometry": {"circle": 0.01}}}
    layout["joints"]["probe"] = {"type": "prismatic", "parent": "world", "child": "tip", "max_effort": 1e-5}

    def reset(self, world):
        world.motors.position = world.uniform(-1, 1, 2) * np.array([20, 0.008])

    def reward(self, world):
        return -2000 * abs(world.motors.position) @ np.array([1 / 20, 1 / 0.008])

    def control(self, seen, gains, memory):
        errors = [0.5 * seen.rail_position + 1.1 * seen.rail_speed, 0.5 * seen.probe_position + 1.1 * seen.probe_speed]
        return -np.array([2e4, 0.005]) * np.hstack(errors)


def in_folder(kind, folder):
    """The task, with its scene written out and no training.yaml."""
    (folder / "scene.yaml").write_text(yaml.safe_dump(kind.layout))
    task = type(kind.__name__, (kind,), {})
    task.folder = folder
    return task
